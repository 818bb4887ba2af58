//! One worker's tally, handed to the collector at the end of each interval.

use std::{
    rc::Rc,
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

use super::{Witness, messages::Report, window::Window};
use crate::{
    client::{Client, Trace},
    protocol::{ErrorClass, Failure},
    result::{CallStats, Event, ReplicaStats, Tally},
    stats::Histogram,
    workload::Script,
};

/// Later rounds share the last histogram.
const ROUND_HISTOGRAMS: usize = 16;
/// A reply whose tail waits for a delayed ACK has a gap of about 40 ms; a new connection is spared it.
const DELAYED_ACK: std::ops::Range<Duration> = Duration::from_millis(30)..Duration::from_millis(60);
const NO_STALL: Duration = Duration::from_millis(10);

pub enum CallOutcome {
    Ok,
    Failed(Failure),
    Dropped(Event),
    Cancelled,
}

/// The times of one call.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub step: usize,
    /// False in the warm-up.
    pub is_measured: bool,
    pub planned: Instant,
    pub lag: Duration,
    /// The part of `lag` in which the generator was paused while the call was under way.
    pub paused: Duration,
}

pub struct Recorder {
    client: Rc<Client>,
    script: Arc<Script>,
    window: Window,
    is_open_loop: bool,
    tally: Tally,
    /// The number of the current interval.
    pub interval: u64,
    interval_ends: Instant,
    /// For each step, the least time on the wire of a call whose replies came without a stall.
    quickest_unstalled: Vec<Duration>,
    pub last_ended: Instant,
    reports: mpsc::Sender<Report>,
    witness: Option<Arc<dyn Witness>>,
}

impl Recorder {
    pub fn new(
        client: Rc<Client>,
        script: Arc<Script>,
        window: Window,
        is_open_loop: bool,
        reports: mpsc::Sender<Report>,
        witness: Option<Arc<dyn Witness>>,
    ) -> Self {
        Self {
            tally: empty_tally(&script),
            quickest_unstalled: vec![Duration::MAX; script.steps.len()],
            client,
            script,
            window,
            is_open_loop,
            interval: 0,
            interval_ends: window.opens + window.interval,
            last_ended: window.opens,
            reports,
            witness,
        }
    }

    #[inline]
    pub fn scheduled(&mut self, timing: &Timing) {
        self.advance_to(timing.planned);
        self.tally.calls[timing.step].totals.scheduled += u64::from(timing.is_measured);
    }

    pub fn count(&mut self, event: Event, timing: &Timing) {
        if timing.is_measured {
            *self.tally.events.entry(event).or_default() += 1;
        }
    }

    /// Notes how long a stream stayed open after its reply.
    pub fn awaited_end(&mut self, wait: Duration, timing: &Timing) {
        if DELAYED_ACK.contains(&wait) {
            self.count(Event::DelayedAckEndings, timing);
        }
    }

    /// Adds one flow of a closed loop to its callers' time.
    #[inline]
    pub fn flow_ended(&mut self, began: Instant, ended: Instant) {
        self.tally.caller_time.total_s += self.window.overlap(began, ended).as_secs_f64();
    }

    /// `trace` is `None` for a call that never began.
    #[inline]
    pub fn ended(
        &mut self,
        timing: &Timing,
        outcome: &CallOutcome,
        trace: Option<&Trace>,
        ended: Instant,
    ) {
        self.advance_to(ended);
        if let CallOutcome::Ok = outcome {
            // Warm-up calls that end inside the window make up for those that end after it.
            let counts = self
                .window
                .closes
                .map_or(timing.is_measured, |closes| (self.window.opens..closes).contains(&ended));
            self.tally.ok_in_window += u64::from(counts);
            if let Some(trace) = trace.filter(|trace| trace.longest_gap < NO_STALL) {
                let quickest = &mut self.quickest_unstalled[timing.step];
                *quickest = trace.on_the_wire().min(*quickest);
            }
        }
        // A caller that hangs from the warm-up on is missing from the window too.
        if let CallOutcome::Failed(Failure { class: ErrorClass::Timeout, .. }) = outcome
            && !self.is_open_loop
        {
            let inside = self.window.overlap(timing.planned, ended);
            self.tally.caller_time.timed_out_s += inside.as_secs_f64();
        }
        if !timing.is_measured {
            return;
        }
        self.last_ended = self.last_ended.max(ended);
        self.tally.lag_us.record(timing.lag);
        let call = &mut self.tally.calls[timing.step];
        match outcome {
            CallOutcome::Ok => call.totals.ok += 1,
            CallOutcome::Cancelled => call.totals.cancelled += 1,
            CallOutcome::Dropped(why) => {
                call.totals.dropped += 1;
                self.count(*why, timing);
            }
            CallOutcome::Failed(failure) => {
                call.totals.failed += 1;
                *call.errors.entry(failure.class).or_default() += 1;
                self.tally
                    .samples
                    .entry(failure.class)
                    .or_insert_with(|| self.client.context().quote(failure));
            }
        }
        if let Some(trace) = trace {
            self.add_requests(timing, outcome, trace);
            if let (Some(witness), CallOutcome::Ok | CallOutcome::Failed(_)) =
                (&self.witness, outcome)
            {
                witness.call_ended(matches!(outcome, CallOutcome::Ok), trace, ended);
            }
            if let CallOutcome::Ok = outcome {
                self.add_times(timing, trace, ended);
            }
        }
    }

    #[inline]
    fn add_requests(&mut self, timing: &Timing, outcome: &CallOutcome, trace: &Trace) {
        self.tally.calls[timing.step].totals.requests += trace.visits.len() as u64;
        let replicas = &mut self.tally.replicas;
        for &visit in &trace.visits {
            if visit >= replicas.len() {
                replicas.resize_with(visit + 1, ReplicaStats::default);
            }
            replicas[visit].requests += 1;
        }
        match (trace.visits.last(), outcome) {
            (Some(&last), CallOutcome::Ok) => replicas[last].ok += 1,
            (Some(&last), CallOutcome::Failed(_)) => replicas[last].failed += 1,
            _ => {}
        }
        trace.events.iter().for_each(|&event| self.count(event, timing));
        // A reply that we read late also seems to come at once, but is then no quicker than the others.
        if DELAYED_ACK.contains(&trace.longest_gap)
            && trace.on_the_wire().saturating_sub(self.quickest_unstalled[timing.step])
                > NO_STALL * 2
        {
            self.count(Event::DelayedAckStalls, timing);
        }
    }

    #[inline]
    fn add_times(&mut self, timing: &Timing, trace: &Trace, ended: Instant) {
        let call = &mut self.tally.calls[timing.step];
        let latency = (ended - timing.planned).saturating_sub(trace.thought);
        if self.is_open_loop || !timing.paused.is_zero() || !call.latency_less_lag_us.is_empty() {
            call.less_lag_mut().record(latency.saturating_sub(timing.lag));
        }
        call.latency_us.record(latency);
        call.service_us.record(trace.on_the_wire());
        if call.rounds_us.len() < trace.rounds.len() {
            call.rounds_us
                .resize_with(trace.rounds.len().min(ROUND_HISTOGRAMS), Histogram::default);
        }
        for (round, &time) in trace.rounds.iter().enumerate() {
            call.rounds_us[round.min(ROUND_HISTOGRAMS - 1)].record(time);
        }
        if let Some(at) = trace.first_progress_at {
            call.first_progress_us.record(at - timing.planned);
        }
        if let Some(at) = trace.task_handle_at {
            call.task_handle_us.record(at - timing.planned);
        }
    }

    /// Hands over every interval that has ended by `now`, and returns when the current one will.
    #[inline]
    pub fn advance_to(&mut self, now: Instant) -> Instant {
        while now >= self.interval_ends {
            self.hand_over();
        }
        self.interval_ends
    }

    #[cold]
    pub fn hand_over(&mut self) {
        let mut tally = std::mem::replace(&mut self.tally, empty_tally(&self.script));
        self.client.follow_names();
        let journal = self.client.take_journal();
        tally.events.extend(journal.events);
        tally.handshake_us = journal.handshakes;
        let context = self.client.context();
        let names = context.replica_names();
        tally.replicas.resize_with(names.len(), ReplicaStats::default);
        tally
            .replicas
            .iter_mut()
            .zip(&*names)
            .for_each(|(replica, name)| replica.name = context.quote(name));
        // With a replica header, a URL stands only for the replies that lacked it.
        tally
            .replicas
            .retain(|replica| replica.requests > 0 || context.target.replica_header.is_none());
        // The collector outlives every worker, unless it has panicked.
        let _ = self.reports.send(Report::Interval(self.interval, Box::new(tally)));
        self.interval += 1;
        self.interval_ends += self.window.interval;
    }
}

fn empty_tally(script: &Script) -> Tally {
    let calls = script
        .steps
        .iter()
        .map(|step| CallStats { name: step.name.clone(), ..CallStats::default() })
        .collect();
    Tally { calls, ..Tally::default() }
}
