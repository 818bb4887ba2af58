//! Small writes, held until the tasks that are ready have made theirs.

use std::{
    cell::RefCell,
    future::poll_fn,
    io,
    pin::Pin,
    rc::{Rc, Weak},
    task::{Context, Poll, Waker, ready},
};

use tokio::{io::AsyncWrite, net::TcpStream};

use super::{Shared, Socket, State};

/// Room for a TLS record or an HTTP/2 frame. Anything larger is written at once, and not copied.
const MAX_PIECE_BYTES: usize = 17 << 10;
const MAX_HELD_BYTES: usize = 64 << 10;
const MAX_BATCH: usize = 64;

pub struct Outbox {
    held: Vec<u8>,
    is_in_batch: bool,
    /// Woken if the batch cannot write all that is held.
    owner: Waker,
}

impl Default for Outbox {
    fn default() -> Self {
        Self { held: Vec::new(), is_in_batch: false, owner: Waker::noop().clone() }
    }
}

impl Outbox {
    /// What is in a batch is as good as written.
    #[inline]
    pub fn poll_flush(
        &mut self,
        tcp: &mut TcpStream,
        context: &mut Context<'_>,
    ) -> Poll<io::Result<()>> {
        if self.is_in_batch { Poll::Ready(Ok(())) } else { self.poll_write_held(tcp, context) }
    }

    #[inline]
    pub fn poll_write_held(
        &mut self,
        tcp: &mut TcpStream,
        context: &mut Context<'_>,
    ) -> Poll<io::Result<()>> {
        while !self.held.is_empty() {
            let written = ready!(Pin::new(&mut *tcp).poll_write(context, &self.held));
            self.held.drain(..*written.as_ref().unwrap_or(&self.held.len()));
            written.map_err(|error| io::Error::new(Socket::UNSENT, error))?;
        }
        Poll::Ready(Ok(()))
    }
}

#[inline]
pub fn poll_write(
    socket: &Shared,
    context: &mut Context<'_>,
    bytes: &[u8],
) -> Poll<io::Result<usize>> {
    let mut state = socket.borrow_mut();
    let State { tcp, outbox, .. } = &mut *state;
    let is_large = bytes.len() > MAX_PIECE_BYTES;
    if is_large || !outbox.is_in_batch || outbox.held.len() >= MAX_HELD_BYTES {
        ready!(outbox.poll_write_held(tcp, context))?;
    }
    if is_large {
        return Pin::new(tcp).poll_write(context, bytes);
    }
    outbox.held.extend_from_slice(bytes);
    outbox.owner.clone_from(context.waker());
    if !std::mem::replace(&mut outbox.is_in_batch, true) {
        drop(state);
        Batch::of_this_thread().borrow_mut().add(socket);
    }
    Poll::Ready(Ok(bytes.len()))
}

struct Batch {
    sockets: Vec<Shared>,
    writer: Waker,
}

thread_local! {
    /// Owned by the task that writes it, which ends with its runtime.
    static BATCH: RefCell<Weak<RefCell<Batch>>> = const { RefCell::new(Weak::new()) };
}

impl Batch {
    #[inline]
    fn of_this_thread() -> Rc<RefCell<Self>> {
        BATCH.with_borrow(Weak::upgrade).unwrap_or_else(Self::start)
    }

    #[cold]
    fn start() -> Rc<RefCell<Self>> {
        let batch =
            Rc::new(RefCell::new(Self { sockets: Vec::new(), writer: Waker::noop().clone() }));
        BATCH.set(Rc::downgrade(&batch));
        let owned = Rc::clone(&batch);
        tokio::task::spawn_local(poll_fn(move |context| {
            let mut batch = owned.borrow_mut();
            batch.writer.clone_from(context.waker());
            batch.write();
            Poll::<()>::Pending
        }));
        batch
    }

    #[inline]
    fn add(&mut self, socket: &Shared) {
        self.sockets.push(Rc::clone(socket));
        match self.sockets.len() {
            1 => self.writer.wake_by_ref(),
            MAX_BATCH => self.write(),
            _ => {}
        }
    }

    fn write(&mut self) {
        for socket in self.sockets.drain(..) {
            let State { tcp, outbox, .. } = &mut *socket.borrow_mut();
            outbox.is_in_batch = false;
            if !outbox.held.is_empty() {
                outbox.held.drain(..tcp.try_write(&outbox.held).unwrap_or(0));
            }
            if !outbox.held.is_empty() {
                outbox.owner.wake_by_ref();
            }
        }
    }
}
