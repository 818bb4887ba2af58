//! A TCP stream whose small reads and writes happen together with those of the thread's other streams.
//!
//! A write to a sleeping peer pays to wake it, and writes that come back to back find it awake. And tasks
//! run faster with no system call between them to push their code out of the caches. A write waits only
//! for the tasks that are ready to run already.

mod reads;
mod writes;

use std::{
    cell::RefCell,
    io,
    pin::Pin,
    rc::Rc,
    task::{Context, Poll, ready},
};

use tokio::{
    io::{AsyncRead, AsyncWrite, Interest, ReadBuf},
    net::TcpStream,
};

pub struct Socket(Shared);

type Shared = Rc<RefCell<State>>;

struct State {
    tcp: TcpStream,
    inbox: reads::Inbox,
    outbox: writes::Outbox,
}

impl Socket {
    pub fn new(tcp: TcpStream) -> io::Result<Self> {
        tcp.set_nodelay(true)?;
        Ok(Self(Rc::new_cyclic(|state| {
            let inbox = reads::Inbox::new(&tcp, state.clone());
            RefCell::new(State { tcp, inbox, outbox: writes::Outbox::new() })
        })))
    }

    #[inline]
    pub fn begin_message(&self) {
        self.0.borrow_mut().outbox.has_written = false;
    }

    /// Whether a write has failed before any byte of the message went out, so that none ever will.
    pub fn has_refused_message(&self) -> bool {
        let outbox = &self.0.borrow().outbox;
        outbox.has_failed && !outbox.has_written
    }

    /// Whether the runtime has heard of anything to read, the end of the stream included.
    #[inline]
    pub fn is_readable(&self) -> bool {
        let state = self.0.borrow();
        !state.inbox.is_empty() || state.tcp.try_io(Interest::READABLE, || Ok(())).is_ok()
    }
}

impl AsyncRead for Socket {
    #[inline]
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let State { tcp, inbox, outbox } = &mut *self.0.borrow_mut();
        // After a failed write there is still the peer's last word to read, or else the end.
        let _ = outbox.poll_flush(tcp, context);
        inbox.poll_read(tcp, context, buffer)
    }
}

impl AsyncWrite for Socket {
    #[inline]
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        writes::poll_write(&self.0, context, bytes)
    }

    #[inline]
    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let State { tcp, outbox, .. } = &mut *self.0.borrow_mut();
        outbox.poll_flush(tcp, context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let State { tcp, outbox, .. } = &mut *self.0.borrow_mut();
        ready!(outbox.poll_write_held(tcp, context))?;
        Pin::new(tcp).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpListener,
    };

    use super::*;

    #[test]
    fn a_message_is_refused_only_if_none_of_it_went_out() {
        crate::transport::runtime().unwrap().block_on(async {
            for (begins_before_the_reset, size) in [(false, 10), (false, 100_000), (true, 10)] {
                let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
                let tcp = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
                let (mut socket, (mut peer, _)) =
                    (Socket::new(tcp).unwrap(), listener.accept().await.unwrap());
                socket.write_all(b"a").await.unwrap();
                peer.read_u8().await.unwrap();
                if !begins_before_the_reset {
                    socket.begin_message();
                }
                peer.write_all(b"last word").await.unwrap();
                rustix::net::sockopt::set_socket_linger(&peer, Some(Default::default())).unwrap();
                drop(peer);
                std::thread::sleep(std::time::Duration::from_millis(50));
                let _ = socket.write_all(&vec![0; size]).await;
                tokio::task::yield_now().await;
                let mut heard = Vec::new();
                let _ = socket.read_to_end(&mut heard).await;
                assert_eq!(heard, b"last word");
                assert_eq!(socket.has_refused_message(), !begins_before_the_reset);
            }
        });
    }
}
