//! One call of a flow: its rounds, within its deadline, to its outcome.

use std::{
    pin::pin,
    rc::Rc,
    time::{Duration, Instant},
};

use super::{
    gate::Seat,
    recorder::{Outcome, Timing},
    worker::Worker,
};
use crate::{
    client::{Caller, Cut, Fault, Progress},
    protocol::{ErrorClass, Failure},
    result::Event,
    scenario::Step,
    transport,
};

impl Worker {
    #[inline]
    pub(super) async fn call(
        &self,
        caller: &mut Caller,
        seat: &mut Seat,
        step: &Step,
        timing: &mut Timing,
        waited: bool,
        now: Instant,
    ) -> (Outcome, Instant) {
        let expires = timing.planned + self.timeout;
        if self.is_stopped() || now >= expires {
            return (
                if self.is_stopped() {
                    Outcome::Cancelled
                } else {
                    Outcome::Dropped(Event::DroppedAtDeadline)
                },
                now,
            );
        }
        let cancels = step
            .cancel_after(&mut caller.vars)
            .map(|delay| now + delay)
            .filter(|&cancels| cancels < expires);
        let deadline = Rc::clone(&caller.trace.deadline);
        deadline.set(cancels.unwrap_or(expires));
        let paused_before = self.pauses.read(now);
        let finished = {
            let mut rounds = pin!(self.rounds(caller, seat, step, timing, now));
            let mut granted = Duration::ZERO;
            loop {
                let finished = deadline.guard(rounds.as_mut()).await;
                if !matches!(finished, Err(Cut::Expired)) {
                    break finished;
                }
                // The reply may have come while the generator was paused, and be waiting to be read.
                let paused = self.pauses.read(Instant::now()) - paused_before;
                if paused == granted {
                    break finished;
                }
                deadline.extend(paused - std::mem::replace(&mut granted, paused));
            }
        };
        let trace = &caller.trace;
        let ended = trace.answered_at.filter(|_| matches!(finished, Ok(Ok(()))));
        timing.paused = self.pauses.read(ended.unwrap_or_else(Instant::now)) - paused_before;
        timing.lag += timing.paused;
        let is_late = |at: &Instant| *at > expires + trace.thought + timing.paused;
        if let Some(ended) = ended.filter(|at| !is_late(at)) {
            return (Outcome::Ok, ended);
        }
        let sent_nothing = trace.visits.is_empty();
        let timed_out = |what: &str| {
            Outcome::Failed(Failure::new(
                ErrorClass::Timeout,
                format!("{what} within {}", humantime::format_duration(self.timeout)),
            ))
        };
        let outcome = match finished {
            Err(Cut::Halted) => Outcome::Cancelled,
            Err(Cut::Expired) if cancels.is_some() => Outcome::Cancelled,
            Err(Cut::Expired) if sent_nothing && (waited || !seat.is_held()) => {
                Outcome::Dropped(Event::DroppedAtDeadline)
            }
            Err(Cut::Expired) if sent_nothing => timed_out("the server took no request"),
            Ok(Err(Fault::Transport(transport::Error::Exhausted(why)))) => {
                self.client.context().note(
                    "local_resources",
                    format!("Calls were dropped because the generator reached a limit of its own: {why}."),
                );
                Outcome::Dropped(Event::DroppedForLocalResources)
            }
            Ok(Err(fault)) if !trace.answered_at.as_ref().is_some_and(is_late) => {
                Outcome::Failed(fault.into())
            }
            _ => timed_out("no reply"),
        };
        match outcome {
            Outcome::Cancelled => self.client.abandon(caller, "cancelled"),
            Outcome::Failed(Failure { class: ErrorClass::Timeout, .. }) => {
                self.client.abandon(caller, "timed out")
            }
            _ => {}
        }
        (outcome, Instant::now())
    }

    #[inline]
    async fn rounds(
        &self,
        caller: &mut Caller,
        seat: &mut Seat,
        step: &Step,
        timing: &mut Timing,
        mut now: Instant,
    ) -> Result<(), Fault> {
        loop {
            if !seat.is_held() {
                *seat = self.gate.try_enter().unwrap_or_default();
                if !seat.is_held() {
                    self.recorder.borrow_mut().count(Event::WaitedForConnection, timing);
                    Box::pin(self.gate.enter(seat)).await;
                    now = Instant::now();
                }
            }
            let pause = match self.client.round(caller, step, now).await? {
                Progress::Done => return Ok(()),
                Progress::Wait(time) => time,
                Progress::Think(time) => {
                    caller.trace.think(time);
                    time
                }
            };
            now = self.settle(caller, timing).await;
            let planned = caller.trace.answered_at.unwrap_or(now) + pause;
            if planned > now {
                self.gate.leave(seat);
                let paused_before = self.pauses.read(now);
                self.client.context().timer.sleep_until(planned).await;
                now = Instant::now();
                // Pauses are added to the lag when the call ends.
                timing.lag += (now - planned).saturating_sub(self.pauses.read(now) - paused_before);
            }
        }
    }

    /// Waits for the end of the last reply's stream, if it has not come, and returns the time.
    pub(super) async fn settle(&self, caller: &mut Caller, timing: &Timing) -> Instant {
        let began = Instant::now();
        if caller.trace.is_settled() {
            return began;
        }
        caller.trace.settle().await;
        let now = Instant::now();
        self.recorder.borrow_mut().awaited_end(now - began, timing);
        now
    }
}
