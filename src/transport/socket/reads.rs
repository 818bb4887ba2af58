//! Small reads, made the moment that the runtime hears of them, before it runs any task.

use std::{
    cell::RefCell,
    io,
    os::fd::AsRawFd,
    pin::Pin,
    rc::Weak,
    sync::Arc,
    task::{Context, Poll, Wake, Waker},
};

use tokio::{
    io::{AsyncRead, ReadBuf},
    net::TcpStream,
};
use tokio_util::io::poll_read_buf;

use super::State;

/// A reader that asks for more reads for itself, as copying it would cost more than is saved.
const MAX_AHEAD_BYTES: usize = 8 << 10;

pub struct Inbox {
    ahead: Vec<u8>,
    /// A socket reports an error only once.
    error: Option<io::Error>,
    /// How much the waiting task has room for.
    wanted: usize,
    owner: Waker,
    doorbell: Waker,
}

thread_local! {
    /// By file descriptor. A waker may go to any thread, so it can hold no more than that number.
    static SOCKETS: RefCell<Vec<Weak<RefCell<State>>>> = const { RefCell::new(Vec::new()) };
}

impl Inbox {
    pub fn new(tcp: &TcpStream, state: Weak<RefCell<State>>) -> Self {
        let descriptor = tcp.as_raw_fd() as usize;
        SOCKETS.with_borrow_mut(|sockets| {
            sockets.resize(sockets.len().max(descriptor + 1), Weak::new());
            sockets[descriptor] = state;
        });
        let (owner, doorbell) = (Waker::noop().clone(), Arc::new(Doorbell(descriptor)).into());
        Self { ahead: Vec::new(), error: None, wanted: 0, owner, doorbell }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ahead.is_empty() && self.error.is_none()
    }

    #[inline]
    pub fn poll_read(
        &mut self,
        tcp: &mut TcpStream,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if !self.is_empty() {
            let taken = self.ahead.len().min(buffer.remaining());
            buffer.put_slice(self.ahead.drain(..taken).as_slice());
            return Poll::Ready(self.error.take().map_or(Ok(()), Err));
        }
        if buffer.remaining() > MAX_AHEAD_BYTES {
            return Pin::new(tcp).poll_read(context, buffer);
        }
        self.wanted = buffer.remaining();
        self.owner.clone_from(context.waker());
        Pin::new(tcp).poll_read(&mut Context::from_waker(&self.doorbell), buffer)
    }

    fn read_ahead(&mut self, tcp: &mut TcpStream) {
        if self.is_empty() {
            self.ahead.reserve(self.wanted);
            let context = &mut Context::from_waker(&self.doorbell);
            if let Poll::Ready(Err(error)) = poll_read_buf(Pin::new(tcp), context, &mut self.ahead)
            {
                self.error = Some(error);
            }
        }
        self.owner.wake_by_ref();
    }
}

/// The waker that the runtime is given in place of the task's.
struct Doorbell(usize);

impl Wake for Doorbell {
    fn wake(self: Arc<Self>) {
        if let Some(socket) = SOCKETS.with_borrow(|sockets| sockets.get(self.0)?.upgrade()) {
            let State { tcp, inbox, .. } = &mut *socket.borrow_mut();
            inbox.read_ahead(tcp);
        }
    }
}
