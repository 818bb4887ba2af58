//! The limits on one call of a flow, and what its end amounts to.

use std::{
    pin::pin,
    time::{Duration, Instant},
};

use super::{
    gate::Seat,
    recorder::{Outcome, Timing},
    worker::Worker,
};
use crate::{
    client::{Caller, Cut, Deadline, Fault, Trace, Wait},
    protocol::{ErrorClass, Failure},
    result::Event,
    transport,
    workload::Step,
};

/// What is known of a call when it starts.
pub(super) struct Attempt {
    expires: Instant,
    /// Whether the scenario cancels it before it expires.
    is_cancelled_first: bool,
    /// Whether it had to wait for its turn before it started.
    has_waited: bool,
    /// The pause clock at its start.
    paused_before: Duration,
}

impl Worker {
    /// Sets the deadline of a call that starts `now`, or returns its outcome if it is too late for that.
    #[inline]
    pub(super) fn attempt(
        &self,
        caller: &mut Caller,
        step: &Step,
        timing: &Timing,
        has_waited: bool,
        now: Instant,
    ) -> Result<Attempt, Outcome> {
        let expires = timing.planned + self.timeout;
        if self.is_stopped() {
            return Err(Outcome::Cancelled);
        }
        if now >= expires {
            return Err(Outcome::Dropped(Event::DroppedAtDeadline));
        }
        let cancels = step.cancel_after(&mut caller.vars).map(|delay| now + delay);
        let cancels = cancels.filter(|&cancels| cancels < expires);
        caller.trace.deadline.set(cancels.unwrap_or(expires));
        let (is_cancelled_first, paused_before) = (cancels.is_some(), self.pauses.read(now));
        Ok(Attempt { expires, is_cancelled_first, has_waited, paused_before })
    }

    /// Moves a deadline by the generator's pauses: the reply may have come during one, and be waiting to be read.
    #[inline]
    pub(super) fn extension(&self, attempt: &Attempt) -> impl FnMut() -> Duration {
        let mut granted_until = attempt.paused_before;
        move || {
            let paused = self.pauses.read(Instant::now());
            paused - std::mem::replace(&mut granted_until, paused)
        }
    }

    /// Waits for a seat, but no longer than the deadline. Returns the time.
    pub(super) async fn await_seat(
        &self,
        seat: &mut Seat,
        timing: &Timing,
        deadline: &Deadline,
        attempt: &Attempt,
    ) -> Result<Instant, Cut> {
        deadline.guard(pin!(self.take_seat(seat, timing)), self.extension(attempt)).await
    }

    async fn take_seat(&self, seat: &mut Seat, timing: &Timing) -> Instant {
        self.recorder.borrow_mut().count(Event::WaitedForConnection, timing);
        self.gate.enter(seat).await;
        Instant::now()
    }

    /// Waits until a call's next round is due and has a seat. Returns the time.
    pub(super) async fn between_rounds(
        &self,
        trace: &mut Trace,
        wait: Wait,
        seat: &mut Seat,
        timing: &mut Timing,
    ) -> Instant {
        let (Wait::Think(time) | Wait::Poll(time)) = wait;
        if let Wait::Think(_) = wait {
            trace.think(time);
        }
        let mut now = self.settle(trace, timing).await;
        let planned = trace.answered_at.unwrap_or(now) + time;
        if planned > now {
            self.gate.leave(seat);
            let paused_before = self.pauses.read(now);
            self.client.context().timer.sleep_until(planned).await;
            now = Instant::now();
            // Pauses are added to the lag when the call ends.
            timing.lag += (now - planned).saturating_sub(self.pauses.read(now) - paused_before);
        }
        if self.gate.try_hold(seat) { now } else { Box::pin(self.take_seat(seat, timing)).await }
    }

    /// Waits for the end of the last reply's stream, if it has not come, and returns the time.
    pub(super) async fn settle(&self, trace: &mut Trace, timing: &Timing) -> Instant {
        let began = Instant::now();
        if trace.is_settled() {
            return began;
        }
        trace.settle().await;
        let now = Instant::now();
        self.recorder.borrow_mut().awaited_end(now - began, timing);
        now
    }

    /// How a call has ended, and when.
    #[inline]
    pub(super) fn conclude(
        &self,
        caller: &mut Caller,
        attempt: &Attempt,
        finished: Result<Result<(), Fault>, Cut>,
        has_seat: bool,
        timing: &mut Timing,
    ) -> (Outcome, Instant) {
        let trace = &caller.trace;
        let ok_at = trace.answered_at.filter(|_| matches!(finished, Ok(Ok(()))));
        let ended = ok_at.unwrap_or_else(Instant::now);
        timing.paused = self.pauses.read(ended) - attempt.paused_before;
        timing.lag += timing.paused;
        let is_late = trace.answered_at.is_some_and(|at| {
            at > attempt.expires && at > attempt.expires + trace.thought + timing.paused
        });
        if ok_at.is_some() && !is_late {
            return (Outcome::Ok, ended);
        }
        let finished = if is_late && finished.is_ok() { Ok(Ok(())) } else { finished };
        (self.give_up(caller, attempt, finished, has_seat), ended)
    }

    /// The outcome of a call that is not ok. One that finished well was too late.
    fn give_up(
        &self,
        caller: &mut Caller,
        attempt: &Attempt,
        finished: Result<Result<(), Fault>, Cut>,
        has_seat: bool,
    ) -> Outcome {
        let sent_nothing = caller.trace.visits.is_empty();
        let what = match finished {
            Err(cut) if cut == Cut::Halted || attempt.is_cancelled_first => {
                self.client.abandon(caller, "cancelled");
                return Outcome::Cancelled;
            }
            Err(_) if sent_nothing && (attempt.has_waited || !has_seat) => {
                return Outcome::Dropped(Event::DroppedAtDeadline);
            }
            Ok(Err(Fault::Transport(transport::Error::Exhausted(why)))) => {
                let message = format!(
                    "Calls were dropped because the generator reached a limit of its own: {why}."
                );
                self.client.context().note("local_resources", message);
                return Outcome::Dropped(Event::DroppedForLocalResources);
            }
            Ok(Err(fault)) => return Outcome::Failed(fault.into()),
            Err(_) if sent_nothing => "the server took no request",
            _ => "no reply",
        };
        self.client.abandon(caller, "timed out");
        let detail = format!("{what} within {}", humantime::format_duration(self.timeout));
        Outcome::Failed(Failure::new(ErrorClass::Timeout, detail))
    }
}
