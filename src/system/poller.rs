//! Readiness for many sockets at once, and the system calls that read and write them.
//!
//! tokio watches the poller as a single descriptor, which spares every socket tokio's own bookkeeping.

use std::{
    io,
    mem::MaybeUninit,
    task::{Context, Poll, ready},
    time::Duration,
};

pub use mio::net::TcpStream;
use rustix::net::{RecvFlags, SendFlags};
use tokio::io::{Interest, unix::AsyncFd};

const MAX_EVENTS: usize = 256;

pub struct Poller {
    poll: AsyncFd<mio::Poll>,
    events: mio::Events,
}

/// What has changed for one socket. It is reported once, until the socket has been read or written to its limit.
#[derive(Clone, Copy)]
pub struct Event {
    pub token: usize,
    pub is_readable: bool,
    pub is_writable: bool,
    /// The end of the stream or an error is waiting, perhaps behind some data.
    pub is_closed: bool,
}

impl Poller {
    pub fn new() -> io::Result<Self> {
        // SAFETY: a `Poll` keeps its descriptor open, and the same, until it is dropped.
        let poll =
            unsafe { AsyncFd::register_with_interest(mio::Poll::new()?, Interest::READABLE) }?;
        Ok(Self { poll, events: mio::Events::with_capacity(MAX_EVENTS) })
    }

    /// Watches `socket` until it is closed.
    pub fn register(&self, socket: &mut TcpStream, token: usize) -> io::Result<()> {
        let interests = mio::Interest::READABLE | mio::Interest::WRITABLE;
        self.poll.get_ref().registry().register(socket, mio::Token(token), interests)
    }

    pub fn poll_events(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<io::Result<impl Iterator<Item = Event> + Clone>> {
        let mut ready = ready!(self.poll.poll_read_ready_mut(context))?;
        ready.get_inner_mut().poll(&mut self.events, Some(Duration::ZERO))?;
        if self.events.iter().count() < MAX_EVENTS {
            ready.clear_ready();
        }
        Poll::Ready(Ok(self.events.iter().map(|event| {
            let is_closed = event.is_read_closed() || event.is_error();
            Event {
                token: event.token().0,
                is_readable: event.is_readable() || is_closed,
                is_writable: event.is_writable() || event.is_write_closed() || event.is_error(),
                is_closed,
            }
        })))
    }
}

// These two go straight to the kernel. The C library's wrappers add thread cancellation, which costs
// a hundredth of a call.

/// Returns the part of `buffer` that was filled.
#[inline]
pub fn receive<'a>(socket: &TcpStream, buffer: &'a mut [MaybeUninit<u8>]) -> io::Result<&'a [u8]> {
    let ((filled, _), _) = rustix::net::recv(socket, buffer, RecvFlags::empty())?;
    Ok(filled)
}

#[inline]
pub fn send(socket: &TcpStream, bytes: &[u8]) -> io::Result<usize> {
    #[cfg(not(target_vendor = "apple"))]
    const FLAGS: SendFlags = SendFlags::NOSIGNAL;
    #[cfg(target_vendor = "apple")]
    const FLAGS: SendFlags = SendFlags::empty();
    Ok(rustix::net::send(socket, bytes, FLAGS)?)
}
