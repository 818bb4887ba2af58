//! A TCP stream whose small writes go out together with those of the thread's other streams.
//!
//! A write to a sleeping peer pays to wake it. Writes that come back to back find it awake, which saves about a
//! tenth of the cost of a call. A write waits only for the tasks that are ready to run already.

use std::{
    cell::RefCell,
    io,
    pin::Pin,
    rc::{Rc, Weak},
    task::{Context, Poll, Waker, ready},
};

use tokio::{
    io::{AsyncRead, AsyncWrite, Interest, ReadBuf},
    net::TcpStream,
};

/// Anything larger is written at once, as copying it would cost more than a wake-up.
const MAX_HELD_BYTES: usize = 4 << 10;
const MAX_BATCH: usize = 64;

pub struct Socket(Rc<RefCell<State>>);

struct State {
    tcp: TcpStream,
    held: Vec<u8>,
    is_in_batch: bool,
    /// Woken if the batch cannot write all that is held.
    owner: Waker,
}

type Batch = RefCell<Vec<Rc<RefCell<State>>>>;

thread_local! {
    /// Owned by the task that will write it.
    static BATCH: RefCell<Weak<Batch>> = const { RefCell::new(Weak::new()) };
}

impl Socket {
    /// The error of a read that finds that the last write could not be completed.
    pub const UNSENT: io::ErrorKind = io::ErrorKind::WriteZero;

    pub fn new(tcp: TcpStream) -> io::Result<Self> {
        tcp.set_nodelay(true)?;
        Ok(Self(Rc::new(RefCell::new(State {
            tcp,
            held: Vec::new(),
            is_in_batch: false,
            owner: Waker::noop().clone(),
        }))))
    }

    /// Whether the runtime has heard of anything to read, the end of the stream included.
    #[inline]
    pub fn is_readable(&self) -> bool {
        self.0.borrow().tcp.try_io(Interest::READABLE, || Ok(())).is_ok()
    }

    fn join_batch(&self) {
        let batch = BATCH.with_borrow_mut(|current| {
            current.upgrade().unwrap_or_else(|| {
                let batch = Rc::new(RefCell::new(Vec::with_capacity(MAX_BATCH)));
                *current = Rc::downgrade(&batch);
                let owned = Rc::clone(&batch);
                tokio::task::spawn_local(async move { write_batch(&owned) });
                batch
            })
        });
        batch.borrow_mut().push(Rc::clone(&self.0));
        if batch.borrow().len() == MAX_BATCH {
            write_batch(&batch);
        }
    }
}

fn write_batch(batch: &Batch) {
    for state in batch.borrow_mut().drain(..) {
        let state = &mut *state.borrow_mut();
        state.is_in_batch = false;
        if !state.held.is_empty() {
            state.held.drain(..state.tcp.try_write(&state.held).unwrap_or(0));
        }
        if !state.held.is_empty() {
            state.owner.wake_by_ref();
        }
    }
}

impl State {
    #[inline]
    fn poll_write_held(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.held.is_empty() {
            let written = ready!(Pin::new(&mut self.tcp).poll_write(context, &self.held));
            self.held.drain(..*written.as_ref().unwrap_or(&self.held.len()));
            written.map_err(|error| io::Error::new(Socket::UNSENT, error))?;
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncRead for Socket {
    #[inline]
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let state = &mut *self.0.borrow_mut();
        if !state.is_in_batch {
            let _ = state.poll_write_held(context)?;
        }
        Pin::new(&mut state.tcp).poll_read(context, buffer)
    }
}

impl AsyncWrite for Socket {
    #[inline]
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let mut state = self.0.borrow_mut();
        ready!(state.poll_write_held(context))?;
        if bytes.len() > MAX_HELD_BYTES {
            return Pin::new(&mut state.tcp).poll_write(context, bytes);
        }
        state.held.extend_from_slice(bytes);
        state.owner.clone_from(context.waker());
        if !std::mem::replace(&mut state.is_in_batch, true) {
            drop(state);
            self.join_batch();
        }
        Poll::Ready(Ok(bytes.len()))
    }

    /// What is in a batch is as good as written.
    #[inline]
    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut state = self.0.borrow_mut();
        if state.is_in_batch { Poll::Ready(Ok(())) } else { state.poll_write_held(context) }
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut state = self.0.borrow_mut();
        ready!(state.poll_write_held(context))?;
        Pin::new(&mut state.tcp).poll_shutdown(context)
    }
}

/// Runs hyper's tasks on this thread, which a [`Socket`] cannot leave.
#[derive(Clone)]
pub struct OnThisThread;

impl<F: Future + 'static> hyper::rt::Executor<F> for OnThisThread {
    fn execute(&self, future: F) {
        tokio::task::spawn_local(future);
    }
}
