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
    /// The error of a read that finds that the last write could not be completed.
    pub const UNSENT: io::ErrorKind = io::ErrorKind::WriteZero;

    pub fn new(tcp: TcpStream) -> io::Result<Self> {
        tcp.set_nodelay(true)?;
        Ok(Self(Rc::new_cyclic(|state| {
            let inbox = reads::Inbox::new(&tcp, state.clone());
            RefCell::new(State { tcp, inbox, outbox: writes::Outbox::default() })
        })))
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
        let _ = outbox.poll_flush(tcp, context)?;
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
