//! The limits on one call of a flow, and what its end amounts to.

use std::{
    pin::pin,
    time::{Duration, Instant},
};

use super::{
    in_flight::Permit,
    recorder::{CallOutcome, Timing},
    worker::Worker,
};
use crate::{
    client::{Caller, Cut, Deadline, RequestError, Trace, Wait},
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
    ) -> Result<Attempt, CallOutcome> {
        let expires = timing.planned + self.timeout;
        if self.is_stopped() {
            return Err(CallOutcome::Cancelled);
        }
        if now >= expires {
            return Err(CallOutcome::Dropped(Event::DroppedAtDeadline));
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

    /// Waits for a permit, but no longer than the deadline. Returns the time.
    pub(super) async fn await_permit(
        &self,
        permit: &mut Permit,
        timing: &Timing,
        deadline: &Deadline,
        attempt: &Attempt,
    ) -> Result<Instant, Cut> {
        deadline.guard(pin!(self.take_permit(permit, timing)), self.extension(attempt)).await
    }

    async fn take_permit(&self, permit: &mut Permit, timing: &Timing) -> Instant {
        self.recorder.borrow_mut().count(Event::WaitedForConnection, timing);
        self.in_flight.enter(permit).await;
        Instant::now()
    }

    /// Waits until a call's next round is due and has a permit. Returns the time.
    pub(super) async fn between_rounds(
        &self,
        trace: &mut Trace,
        wait: Wait,
        permit: &mut Permit,
        timing: &mut Timing,
    ) -> Instant {
        let (Wait::Think(time) | Wait::Poll(time)) = wait;
        if let Wait::Think(_) = wait {
            trace.think(time);
        }
        let mut now = self.settle(trace, timing).await;
        let planned = trace.answered_at.unwrap_or(now) + time;
        if planned > now {
            self.in_flight.leave(permit);
            let paused_before = self.pauses.read(now);
            self.client.context().timer.sleep_until(planned).await;
            now = Instant::now();
            // Pauses are added to the lag when the call ends.
            timing.lag += (now - planned).saturating_sub(self.pauses.read(now) - paused_before);
        }
        if self.in_flight.try_hold(permit) {
            now
        } else {
            Box::pin(self.take_permit(permit, timing)).await
        }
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
        finished: Result<Result<(), RequestError>, Cut>,
        has_permit: bool,
        timing: &mut Timing,
    ) -> (CallOutcome, Instant) {
        let trace = &caller.trace;
        let ok_at = trace.answered_at.filter(|_| matches!(finished, Ok(Ok(()))));
        let ended = ok_at.unwrap_or_else(Instant::now);
        timing.paused = self.pauses.read(ended) - attempt.paused_before;
        timing.lag += timing.paused;
        let is_late = trace.answered_at.is_some_and(|at| {
            at > attempt.expires && at > attempt.expires + trace.thought + timing.paused
        });
        if ok_at.is_some() && !is_late {
            return (CallOutcome::Ok, ended);
        }
        let finished = if is_late && finished.is_ok() { Ok(Ok(())) } else { finished };
        (self.give_up(caller, attempt, finished, has_permit), ended)
    }

    /// The outcome of a call that is not ok. One that finished well was too late.
    fn give_up(
        &self,
        caller: &mut Caller,
        attempt: &Attempt,
        finished: Result<Result<(), RequestError>, Cut>,
        has_permit: bool,
    ) -> CallOutcome {
        let sent_nothing = caller.trace.visits.is_empty();
        let what = match finished {
            Err(cut) if cut == Cut::Halted || attempt.is_cancelled_first => {
                self.client.abandon(caller, "cancelled");
                return CallOutcome::Cancelled;
            }
            Err(_) if sent_nothing && (attempt.has_waited || !has_permit) => {
                return CallOutcome::Dropped(Event::DroppedAtDeadline);
            }
            Ok(Err(RequestError::Transport(transport::Error::Exhausted(why)))) => {
                let message = format!(
                    "Calls were dropped because the generator reached a limit of its own: {why}."
                );
                self.client.context().note("local_resources", message);
                return CallOutcome::Dropped(Event::DroppedForLocalResources);
            }
            Ok(Err(error)) => return CallOutcome::Failed(error.into()),
            Err(_) if sent_nothing => "the server took no request",
            _ => "no reply",
        };
        self.client.abandon(caller, "timed out");
        let detail = format!("{what} within {}", humantime::format_duration(self.timeout));
        CallOutcome::Failed(Failure::new(ErrorClass::Timeout, detail))
    }
}
