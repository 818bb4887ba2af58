//! A TCP or TLS connection with an input and an output buffer, which its thread's event loop fills and empties.

mod async_io;
mod event_loop;
mod state;
mod stream;

use std::{
    cell::RefCell,
    future::poll_fn,
    io,
    net::SocketAddr,
    rc::Rc,
    task::{Context, Poll, ready},
    time::Instant,
};

use event_loop::EventLoop;
use rustls::ClientConnection;
use state::State;
use stream::Stream;

use crate::system::poller::TcpStream;

/// One task at a time may wait on it.
pub struct Socket {
    state: Rc<RefCell<State>>,
    event_loop: Rc<RefCell<EventLoop>>,
    token: usize,
}

impl Socket {
    pub async fn connect(address: SocketAddr) -> io::Result<Self> {
        let socket = Self::watched(TcpStream::connect(address)?)?;
        socket
            .retry(|stream| {
                if !stream.is_writable() {
                    return Err(io::ErrorKind::WouldBlock.into());
                }
                let tcp = stream.tcp();
                match tcp.take_error()? {
                    Some(error) => Err(error),
                    // With no listener, a loopback connection can be given its own port, and meet itself.
                    None if tcp.local_addr()? == address => {
                        Err(io::ErrorKind::ConnectionRefused.into())
                    }
                    None => tcp.set_nodelay(true),
                }
            })
            .await?;
        Ok(socket)
    }

    pub fn accepted(tcp: tokio::net::TcpStream) -> io::Result<Self> {
        tcp.set_nodelay(true)?;
        Self::watched(TcpStream::from_std(tcp.into_std()?))
    }

    fn watched(tcp: TcpStream) -> io::Result<Self> {
        let event_loop = EventLoop::current();
        let (token, state) = event_loop.borrow_mut().add(tcp)?;
        Ok(Self { state, event_loop, token })
    }

    /// Makes the TLS handshake, and returns the protocol that the server chose by ALPN.
    pub async fn start_tls(&self, tls: ClientConnection) -> io::Result<Option<Vec<u8>>> {
        self.state.borrow_mut().stream.tls = Some(Box::new(tls));
        self.retry(|stream| {
            loop {
                stream.flush()?;
                if let Some(tls) = stream.tls.as_ref().filter(|tls| !tls.is_handshaking()) {
                    return Ok(tls.alpn_protocol().map(Vec::from));
                }
                if stream.read_records()? == 0 {
                    return Err(io::Error::other("the server closed the connection"));
                }
            }
        })
        .await
    }

    /// Tries `step` at each event, until it no longer blocks.
    async fn retry<T>(&self, mut step: impl FnMut(&mut Stream) -> io::Result<T>) -> io::Result<T> {
        poll_fn(|context| {
            let state = &mut *self.state.borrow_mut();
            let outcome = step(&mut state.stream);
            state.wait_if_blocked(context, outcome)
        })
        .await
    }

    /// Waits for more input, and shows `parse` all of it that is not yet taken, with the time when
    /// it was read. `parse` returns how many bytes it takes. `None` is the end of the stream.
    #[inline]
    pub fn poll_read<T>(
        &self,
        context: &mut Context<'_>,
        parse: impl FnOnce(&[u8], Instant) -> (usize, T),
    ) -> Poll<io::Result<Option<T>>> {
        let state = &mut *self.state.borrow_mut();
        if ready!(state.poll_read(context))? == 0 {
            return Poll::Ready(Ok(None));
        }
        let (taken, parsed) = parse(state.input.rest(), state.read_at);
        state.input.consume(taken);
        Poll::Ready(Ok(Some(parsed)))
    }

    /// Has `append` add to the output, which is sent once the tasks that are ready now have run.
    /// A failure shows when reading.
    #[inline]
    pub fn write(&self, append: impl FnOnce(&mut Vec<u8>)) {
        let mut state = self.state.borrow_mut();
        state.output.compact();
        append(&mut state.output.bytes);
        if !std::mem::replace(&mut state.is_queued, true) {
            drop(state);
            self.event_loop.borrow_mut().queue(&self.state);
        }
    }

    /// Sends the output and then some of `bytes`, without copying them. Returns how many.
    pub fn poll_write_unbuffered(
        &self,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = {
            let state = &mut *self.state.borrow_mut();
            let written = state.write_unbuffered(bytes);
            ready!(state.wait_if_blocked(context, written))?
        };
        // TLS still holds the last of them.
        self.write(|_| ());
        Poll::Ready(Ok(written))
    }

    /// Writes the output now, and waits until all of it has gone.
    pub fn poll_drain(&self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let state = &mut *self.state.borrow_mut();
        let flushed = state.flush();
        state.wait_if_blocked(context, flushed)
    }

    /// The bytes that wait to be sent.
    pub fn unsent(&self) -> usize {
        self.state.borrow().output.rest().len()
    }

    #[inline]
    pub fn begin_message(&self) {
        *self.state.borrow_mut().stream.has_written() = false;
    }

    /// Whether a write has failed before any byte of the message went out, so that none ever will.
    pub fn has_refused_message(&self) -> bool {
        let state = &mut *self.state.borrow_mut();
        state.write_error.is_some() && !*state.stream.has_written()
    }

    /// Whether all output has been sent, and all input taken.
    #[inline]
    pub fn is_settled(&self) -> bool {
        let state = self.state.borrow();
        state.is_flushed() && state.write_error.is_none() && state.input.bytes.is_empty()
    }

    /// Whether the peer has neither closed this idle connection nor written to it, as far as the event loop has heard.
    #[inline]
    pub fn is_quiet(&self) -> bool {
        self.state.borrow_mut().is_quiet()
    }
}

impl Drop for Socket {
    /// Output that is queued is still written, and the connection closes after that.
    fn drop(&mut self) {
        self.event_loop.borrow_mut().remove(self.token);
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
                let mut socket = Socket::connect(listener.local_addr().unwrap()).await.unwrap();
                let (mut peer, _) = listener.accept().await.unwrap();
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
