//! The deadline of a whole call, which think time moves and Ctrl-C brings forward.

use std::{
    cell::{Cell, RefCell},
    future::poll_fn,
    pin::{Pin, pin},
    task::{Context, Poll},
    time::{Duration, Instant},
};

use tokio::{task::unconstrained, time::Sleep};

/// Reused from call to call. Its timer is moved only when it fires early, so a prompt call never touches it.
pub struct Deadline {
    at: Cell<Instant>,
    halted: Cell<bool>,
    timer: RefCell<Pin<Box<Sleep>>>,
}

/// Why a call was cut short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    Expired,
    Halted,
}

impl Default for Deadline {
    fn default() -> Self {
        let now = Instant::now();
        Self {
            at: Cell::new(now),
            halted: Cell::new(false),
            timer: RefCell::new(Box::pin(tokio::time::sleep_until(now.into()))),
        }
    }
}

impl Deadline {
    pub fn at(&self) -> Instant {
        self.at.get()
    }

    #[inline]
    pub fn set(&self, at: Instant) {
        if at < self.at.replace(at) {
            self.timer.borrow_mut().as_mut().reset(at.into());
        }
    }

    pub fn extend(&self, by: Duration) {
        self.at.update(|at| at + by);
    }

    /// Cuts what is being guarded, and all that is guarded later.
    pub fn halt(&self) {
        self.halted.set(true);
        self.timer.borrow_mut().as_mut().reset(tokio::time::Instant::now());
    }

    #[inline]
    pub fn guard<F: Future>(
        &self,
        mut work: Pin<&mut F>,
    ) -> impl Future<Output = Result<F::Output, Cut>> {
        poll_fn(move |context| match work.as_mut().poll(context) {
            Poll::Ready(output) => Poll::Ready(Ok(output)),
            Poll::Pending => self.poll_cut(context).map(Err),
        })
    }

    fn poll_cut(&self, context: &mut Context<'_>) -> Poll<Cut> {
        if self.halted.get() {
            return Poll::Ready(Cut::Halted);
        }
        let mut timer = self.timer.borrow_mut();
        // A server that never pauses uses up the task's budget, which must not hide the deadline.
        while pin!(unconstrained(timer.as_mut())).poll(context).is_ready() {
            if timer.deadline().into_std() >= self.at.get() {
                return Poll::Ready(Cut::Expired);
            }
            timer.as_mut().reset(self.at.get().into());
        }
        Poll::Pending
    }
}
