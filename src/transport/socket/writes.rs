//! Small writes, held until the tasks that are ready have made theirs.

use std::{
    cell::RefCell,
    future::poll_fn,
    io,
    pin::Pin,
    rc::{Rc, Weak},
    task::{Context, Poll, Waker, ready},
};

use tokio::{io::AsyncWrite, net::TcpStream, runtime};

use super::{Shared, State};

/// Room for a TLS record or an HTTP/2 frame. Anything larger is written at once, and not copied.
const MAX_PIECE_BYTES: usize = 17 << 10;
const MAX_HELD_BYTES: usize = 64 << 10;
const MAX_BATCH: usize = 64;

pub struct Outbox {
    held: Vec<u8>,
    batch: Weak<RefCell<Batch>>,
    is_in_batch: bool,
    /// Woken if the batch cannot write all that is held.
    owner: Waker,
    /// Whether the kernel has taken a byte since this was last cleared.
    pub has_written: bool,
    pub has_failed: bool,
}

impl Outbox {
    pub fn new() -> Self {
        let (held, is_in_batch, has_written, has_failed) = Default::default();
        let (batch, owner) = (Batch::of_this_runtime(), Waker::noop().clone());
        Self { held, batch, is_in_batch, owner, has_written, has_failed }
    }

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
            self.note(written)?;
        }
        Poll::Ready(Ok(()))
    }

    fn note(&mut self, written: io::Result<usize>) -> io::Result<usize> {
        self.has_written |= written.is_ok();
        self.has_failed |= written.is_err();
        written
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
        return Pin::new(tcp).poll_write(context, bytes).map(|written| outbox.note(written));
    }
    outbox.held.extend_from_slice(bytes);
    outbox.owner.clone_from(context.waker());
    if !std::mem::replace(&mut outbox.is_in_batch, true) {
        let batch =
            outbox.batch.upgrade().ok_or_else(|| io::Error::other("the runtime has ended"))?;
        drop(state);
        batch.borrow_mut().add(socket);
    }
    Poll::Ready(Ok(bytes.len()))
}

struct Batch {
    sockets: Vec<Shared>,
    writer: Waker,
}

thread_local! {
    static BATCH: RefCell<Option<(runtime::Id, Weak<RefCell<Batch>>)>> = const { RefCell::new(None) };
}

impl Batch {
    fn of_this_runtime() -> Weak<RefCell<Self>> {
        let runtime = runtime::Handle::current().id();
        BATCH.with_borrow_mut(|current| {
            current.take_if(|(owner, _)| *owner != runtime);
            current.get_or_insert_with(|| (runtime, Self::start())).1.clone()
        })
    }

    /// The task that writes a batch owns it.
    fn start() -> Weak<RefCell<Self>> {
        let batch =
            Rc::new(RefCell::new(Self { sockets: Vec::new(), writer: Waker::noop().clone() }));
        let shared = Rc::downgrade(&batch);
        tokio::task::spawn_local(poll_fn(move |context| {
            let mut batch = batch.borrow_mut();
            batch.writer.clone_from(context.waker());
            batch.write();
            Poll::<()>::Pending
        }));
        shared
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
            if !outbox.held.is_empty()
                && let Ok(written) = tcp.try_write(&outbox.held)
            {
                outbox.held.drain(..written);
                outbox.has_written = true;
            }
            if !outbox.held.is_empty() {
                outbox.owner.wake_by_ref();
            }
        }
    }
}
