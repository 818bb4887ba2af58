//! Readiness for many sockets at once, and the system calls that read and write them.
//!
//! tokio's own poller does the waiting. A second one inside it would be a little cheaper at full
//! load, but would add a system call to every reply of a slower server.

use std::{
    io,
    mem::MaybeUninit,
    sync::{Arc, Mutex, MutexGuard},
    task::{Context, Poll, Wake, Waker},
};

pub use mio::net::TcpStream;
use rustix::net::{RecvFlags, SendFlags};
use tokio::io::{Interest, unix::AsyncFd};

/// Collects the tokens of the sockets that have news, for one task.
#[derive(Default)]
pub struct Poller(Arc<Mutex<News>>);

#[derive(Default)]
struct News {
    tokens: Vec<usize>,
    task: Option<Waker>,
}

/// What has changed for one socket. It is reported once, until the socket has been read or written to its limit.
#[derive(Clone, Copy, Default)]
pub struct Event {
    pub is_readable: bool,
    pub is_writable: bool,
    /// The end of the stream or an error is waiting, perhaps behind some data.
    pub is_closed: bool,
}

/// A socket that a [`Poller`] watches.
pub struct Watched {
    socket: AsyncFd<TcpStream>,
    waker: Waker,
}

struct Token {
    token: usize,
    poller: Poller,
}

impl Poller {
    /// The socket has news at once, so that its first event is asked for.
    pub fn watch(&self, socket: TcpStream, token: usize) -> io::Result<Watched> {
        let interest = Interest::READABLE | Interest::WRITABLE;
        // SAFETY: a stream keeps its descriptor open, and the same, until it is dropped.
        let socket = unsafe { AsyncFd::register_with_interest(socket, interest) }?;
        let waker = Waker::from(Arc::new(Token { token, poller: Self(Arc::clone(&self.0)) }));
        waker.wake_by_ref();
        Ok(Watched { socket, waker })
    }

    /// Fills the empty `tokens` with those that have news, and has the task woken when there is more.
    pub fn take_news(&self, context: &mut Context<'_>, tokens: &mut Vec<usize>) {
        let mut news = self.news();
        std::mem::swap(&mut news.tokens, tokens);
        news.task.get_or_insert_with(|| context.waker().clone());
    }

    fn news(&self) -> MutexGuard<'_, News> {
        self.0.lock().expect("no holder panics")
    }
}

impl Wake for Token {
    fn wake(self: Arc<Self>) {
        let mut news = self.poller.news();
        news.tokens.push(self.token);
        if let Some(task) = news.task.take() {
            task.wake();
        }
    }
}

impl Watched {
    #[inline]
    pub fn socket(&self) -> &TcpStream {
        self.socket.get_ref()
    }

    /// Takes the socket's news, and waits for more. Room to write is news only if it is awaited.
    #[inline]
    pub fn take_event(&self, awaits_room: bool) -> Event {
        let (mut event, context) = (Event::default(), &mut Context::from_waker(&self.waker));
        if let Poll::Ready(Ok(mut ready)) = self.socket.poll_read_ready(context) {
            (event.is_readable, event.is_closed) = (true, ready.ready().is_read_closed());
            ready.clear_ready();
            let _ = self.socket.poll_read_ready(context);
        }
        event.is_writable = awaits_room && self.socket.poll_write_ready(context).is_ready();
        event
    }

    /// To be called when a write has found no room.
    pub fn await_room(&self) {
        let context = &mut Context::from_waker(&self.waker);
        if let Poll::Ready(Ok(mut stale)) = self.socket.poll_write_ready(context) {
            stale.clear_ready();
        }
        self.waker.wake_by_ref();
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
