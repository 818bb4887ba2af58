//! The one worker loop: a flow's calls, whatever the pace, era or transport.

use std::{
    cell::{Cell, RefCell},
    pin::pin,
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    in_flight::{InFlightLimit, Permit},
    pauses::PauseClock,
    recorder::{CallOutcome, Recorder, Timing},
    window::Window,
};
use crate::{
    client::{Caller, Client, Deadline},
    workload::Script,
};

pub struct Worker {
    pub client: Rc<Client>,
    pub script: Arc<Script>,
    pub window: Window,
    pub in_flight: InFlightLimit,
    pub recorder: RefCell<Recorder>,
    pub timeout: Duration,
    pub pauses: PauseClock,
    is_stopped: Cell<bool>,
    deadlines: RefCell<Vec<Rc<Deadline>>>,
}

/// How the first call of a flow comes to start.
pub enum Start {
    /// In a closed loop, a call is planned for the moment that it is ready.
    Now { is_measured: bool },
    /// The pacer has counted the call as scheduled. If it then waited for a permit, its lag is settled too.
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
        in_flight: InFlightLimit,
        recorder: Recorder,
    ) -> Self {
        let timeout = client.context().target.timeout;
        let (is_stopped, deadlines) = Default::default();
        Self {
            client,
            script,
            window,
            in_flight,
            recorder: RefCell::new(recorder),
            timeout,
            pauses: PauseClock::new(Instant::now()),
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
        self.in_flight.wake_pacer();
    }

    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.is_stopped.get()
    }

    /// Sleeps between calls. Returns `false` if the run was stopped.
    pub async fn rest(&self, caller: &Caller, until: Instant) -> bool {
        let deadline = &caller.trace.deadline;
        deadline.set(until + self.timeout);
        let _ = deadline
            .guard(pin!(self.client.context().timer.sleep_until(until)), || Duration::ZERO)
            .await;
        !self.is_stopped()
    }

    /// Runs flow `number`. The steps after one that is not ok are never scheduled.
    #[inline]
    pub async fn flow(
        &self,
        caller: &mut Caller,
        mut permit: Permit,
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
        let (mut is_counted, deadline) = (planned.is_some(), Rc::clone(&caller.trace.deadline));
        let finish = loop {
            let step = &self.script.steps[index];
            self.client.begin(caller, step);
            let now = Instant::now();
            let planned_at = planned.unwrap_or(now);
            let mut timing = Timing {
                step: index,
                is_measured,
                planned: planned_at,
                lag: settled_lag.or(planned.map(|planned| now - planned)).unwrap_or_default(),
                paused: Duration::ZERO,
            };
            if !std::mem::take(&mut is_counted) {
                self.recorder.borrow_mut().scheduled(&timing);
            }
            let (outcome, ended) =
                match self.attempt(caller, step, &timing, settled_lag.take().is_some(), now) {
                    Err(outcome) => (outcome, now),
                    Ok(attempt) => {
                        let admitted = match self.in_flight.try_hold(&mut permit) {
                            true => Ok(now),
                            false => {
                                Box::pin(self.await_permit(
                                    &mut permit,
                                    &timing,
                                    &deadline,
                                    &attempt,
                                ))
                                .await
                            }
                        };
                        let finished = match admitted {
                            Err(cut) => Err(cut),
                            Ok(now) => {
                                let wait = async |trace: &mut _, wait| {
                                    self.between_rounds(trace, wait, &mut permit, &mut timing).await
                                };
                                let call = pin!(self.client.call(caller, step, now, wait));
                                deadline.guard(call, self.extension(&attempt)).await
                            }
                        };
                        self.conclude(caller, &attempt, finished, permit.is_held(), &mut timing)
                    }
                };
            self.recorder.borrow_mut().ended(&timing, &outcome, Some(&caller.trace), ended);
            let mut finish = Finish { at: ended, sent_nothing: caller.trace.visits.is_empty() };
            if !caller.trace.is_settled() {
                finish.at = self.settle(&mut caller.trace, &timing).await;
            }
            let (CallOutcome::Ok, Some(next)) = (outcome, steps.next()) else { break finish };
            let think = self.script.steps[next].think;
            let next_planned = finish.at + think;
            if self.is_stopped()
                || self.window.closes.is_some_and(|closes| next_planned > closes + self.timeout)
            {
                break finish;
            }
            if !think.is_zero() {
                self.in_flight.leave(&mut permit);
                if !Box::pin(self.rest(caller, next_planned)).await {
                    break finish;
                }
            }
            (index, planned) = (next, Some(next_planned));
        };
        self.client.end_flow(caller);
        self.in_flight.leave(&mut permit);
        finish
    }
}
