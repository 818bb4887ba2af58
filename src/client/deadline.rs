//! The deadline of a whole call, which think time moves and Ctrl-C brings forward.

use std::{
    cell::{Cell, RefCell},
    future::poll_fn,
    pin::{Pin, pin},
    task::{Context, Poll, Waker, ready},
    time::{Duration, Instant},
};

use tokio::{task::unconstrained, time::Sleep};

/// Reused from call to call. Its timer is moved only when it fires early, so a prompt call never touches it.
pub struct Deadline {
    at: Cell<Instant>,
    halted: Cell<bool>,
    timer: RefCell<Timer>,
}

struct Timer {
    sleep: Pin<Box<Sleep>>,
    /// The task that the sleep is known to wake.
    wakes: Option<Waker>,
}

impl Timer {
    fn reset(&mut self, at: Instant) {
        self.sleep.as_mut().reset(at.into());
        self.wakes = None;
    }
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
            timer: RefCell::new(Timer {
                sleep: Box::pin(tokio::time::sleep_until(now.into())),
                wakes: None,
            }),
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
            self.timer.borrow_mut().reset(at);
        }
    }

    pub fn extend(&self, by: Duration) {
        self.at.update(|at| at + by);
    }

    /// Cuts what is being guarded, and all that is guarded later.
    pub fn halt(&self) {
        self.halted.set(true);
        self.timer.borrow_mut().reset(Instant::now());
    }

    /// Runs `work` up to the deadline. When that has come, `extension` may move it.
    #[inline]
    pub fn guard<F: Future>(
        &self,
        mut work: Pin<&mut F>,
        mut extension: impl FnMut() -> Duration,
    ) -> impl Future<Output = Result<F::Output, Cut>> {
        poll_fn(move |context| {
            if let Poll::Ready(output) = work.as_mut().poll(context) {
                return Poll::Ready(Ok(output));
            }
            loop {
                match ready!(self.poll_cut(context)) {
                    Cut::Expired
                        if let more = extension()
                            && !more.is_zero() =>
                    {
                        self.extend(more)
                    }
                    cut => return Poll::Ready(Err(cut)),
                }
            }
        })
    }

    #[inline]
    fn poll_cut(&self, context: &mut Context<'_>) -> Poll<Cut> {
        if self.halted.get() {
            return Poll::Ready(Cut::Halted);
        }
        let mut timer = self.timer.borrow_mut();
        if timer.wakes.as_ref().is_some_and(|task| task.will_wake(context.waker()))
            && !timer.sleep.is_elapsed()
        {
            return Poll::Pending;
        }
        // A server that never pauses uses up the task's budget, which must not hide the deadline.
        while pin!(unconstrained(timer.sleep.as_mut())).poll(context).is_ready() {
            if timer.sleep.deadline().into_std() >= self.at.get() {
                return Poll::Ready(Cut::Expired);
            }
            timer.reset(self.at.get());
        }
        timer.wakes = Some(context.waker().clone());
        Poll::Pending
    }
}
