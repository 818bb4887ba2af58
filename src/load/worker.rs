//! The one worker loop: a flow's calls, and a call's rounds, whatever the pace, era or transport.

use std::{
    cell::{Cell, RefCell},
    pin::pin,
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    gate::{Gate, Seat},
    recorder::{Outcome, Recorder, Timing, Window},
};
use crate::{
    client::{Caller, Client, Cut, Deadline, Fault, Progress},
    protocol::{ErrorClass, Failure},
    result::Event,
    scenario::{Script, Step},
    transport,
};

pub struct Worker {
    pub client: Rc<Client>,
    pub script: Arc<Script>,
    pub window: Window,
    pub gate: Gate,
    pub recorder: RefCell<Recorder>,
    pub timeout: Duration,
    is_stopped: Cell<bool>,
    deadlines: RefCell<Vec<Rc<Deadline>>>,
}

/// How the first call of a flow comes to start.
pub enum Start {
    /// In a closed loop, a call is planned for the moment that it is ready.
    Now { is_measured: bool },
    /// The pacer has counted the call as scheduled. If it then waited for a seat, its lag is settled too.
    Planned { timing: Timing, waited: bool },
}

/// How a flow's last call ended.
pub struct Finish {
    pub at: Instant,
    pub sent_nothing: bool,
}

impl Worker {
    pub fn new(
        client: Rc<Client>,
        script: Arc<Script>,
        window: Window,
        gate: Gate,
        recorder: Recorder,
    ) -> Self {
        let timeout = client.context().target.timeout;
        let (is_stopped, deadlines) = Default::default();
        Self {
            client,
            script,
            window,
            gate,
            recorder: RefCell::new(recorder),
            timeout,
            is_stopped,
            deadlines,
        }
    }

    pub fn new_caller(&self) -> Box<Caller> {
        let caller = Box::<Caller>::default();
        self.deadlines.borrow_mut().push(Rc::clone(&caller.trace.deadline));
        caller
    }

    /// Cancels every call, and lets no other begin.
    pub fn stop(&self) {
        self.is_stopped.set(true);
        self.deadlines.borrow().iter().for_each(|deadline| deadline.halt());
        self.gate.wake_pacer();
    }

    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.is_stopped.get()
    }

    /// Sleeps between calls. Returns `false` if the run was stopped.
    pub async fn rest(&self, caller: &Caller, until: Instant) -> bool {
        let deadline = &caller.trace.deadline;
        deadline.set(until + self.timeout);
        let _ = deadline.guard(pin!(self.client.context().timer.sleep_until(until))).await;
        !self.is_stopped()
    }

    /// Runs flow `number`. The steps after one that is not ok are never scheduled.
    #[inline]
    pub async fn flow(
        &self,
        caller: &mut Caller,
        mut seat: Seat,
        number: u64,
        start: Start,
    ) -> Finish {
        let mut steps = self.script.begin(number, &mut caller.vars);
        let mut index = steps.next().expect("a flow has a step");
        let (mut planned, is_measured, mut settled_lag) = match start {
            Start::Now { is_measured } => (None, is_measured, None),
            Start::Planned { timing, waited } => {
                (Some(timing.planned), timing.is_measured, waited.then_some(timing.lag))
            }
        };
        let mut is_counted = planned.is_some();
        let finish = loop {
            let step = &self.script.steps[index];
            self.client.begin(caller, step);
            let now = Instant::now();
            let planned_at = planned.unwrap_or(now);
            let mut timing = Timing {
                step: index,
                is_measured,
                planned: planned_at,
                lag: settled_lag.unwrap_or(now - planned_at),
            };
            if !std::mem::take(&mut is_counted) {
                self.recorder.borrow_mut().scheduled(&timing);
            }
            let (outcome, ended) = self
                .call(caller, &mut seat, step, &mut timing, settled_lag.take().is_some(), now)
                .await;
            self.recorder.borrow_mut().ended(&timing, &outcome, Some(&caller.trace), ended);
            let mut finish = Finish { at: ended, sent_nothing: caller.trace.visits.is_empty() };
            if !caller.trace.is_settled() {
                finish.at = self.settle(caller, &timing).await;
            }
            let (Outcome::Ok, Some(next)) = (outcome, steps.next()) else { break finish };
            let think = self.script.steps[next].think;
            let next_planned = finish.at + think;
            if self.is_stopped()
                || self.window.closes.is_some_and(|closes| next_planned > closes + self.timeout)
            {
                break finish;
            }
            if !think.is_zero() {
                self.gate.leave(&mut seat);
                if !Box::pin(self.rest(caller, next_planned)).await {
                    break finish;
                }
            }
            (index, planned) = (next, Some(next_planned));
        };
        self.client.end_flow(caller);
        self.gate.leave(&mut seat);
        finish
    }

    /// Runs one call to its outcome, within its deadline.
    #[inline]
    async fn call(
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
        let finished = deadline.guard(pin!(self.rounds(caller, seat, step, timing, now))).await;
        let trace = &caller.trace;
        let is_late = |at: &Instant| *at > expires + trace.thought;
        if let (Ok(Ok(())), Some(ended)) = (&finished, trace.answered_at.filter(|at| !is_late(at)))
        {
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
                    format!("Calls were dropped for want of this machine's resources: {why}."),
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
                self.client.context().timer.sleep_until(planned).await;
                now = Instant::now();
                timing.lag += now - planned;
            }
        }
    }

    /// Waits for the end of the last reply's stream, if it has not come, and returns the time.
    async fn settle(&self, caller: &mut Caller, timing: &Timing) -> Instant {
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
