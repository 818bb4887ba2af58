//! One step at one rate: when to give up on it, and what it amounts to.

use std::{ops::ControlFlow, time::Duration};

use super::{
    calls::{CallHistory, Queue},
    trend::Trend,
};
use crate::{
    analysis::judge,
    load::Collector,
    protocol::ErrorClass,
    result::{CallStats, Event, Judgement, Measurement, Status, Step, StepOutcome},
    stats::{Metric, Threshold, Unit},
};

/// A step that completes less than this share is given up from its middle on.
const HOPELESS: f64 = 0.8;
/// A worker this busy, as a share of one core, has no more to give.
const SATURATED: f64 = 0.9;
/// A stall of this share of a step can fail it at any rate.
const NOTABLE_STALL: f64 = 0.05;
/// While service takes less than this many times its idle time, calls are not queueing in the target.
const UNQUEUED: f64 = 1.5;

/// Follows a step, and ends it as soon as waiting can teach nothing more.
pub struct StepMonitor<'a> {
    /// Those that each step has to meet.
    thresholds: &'a [Threshold],
    length_s: f64,
    time_limit: Duration,
    trend: Trend,
    /// One for each call, if the scenario has several.
    calls: Vec<CallHistory>,
    /// The call that is furthest behind, of those whose queue is growing.
    queued: Option<(String, Queue)>,
    /// Each call's cancellations, when the wait for the last replies was given up.
    cancelled_before: Option<Vec<u64>>,
}

impl<'a> StepMonitor<'a> {
    /// Replies are awaited for `time_limit` after the step's end, and then count as timed out.
    pub fn new(thresholds: &'a [Threshold], length: Duration, time_limit: Duration) -> Self {
        let (trend, calls, queued, cancelled_before) = Default::default();
        let length_s = length.as_secs_f64();
        Self { thresholds, length_s, time_limit, trend, calls, queued, cancelled_before }
    }

    pub fn review(&mut self, so_far: &Collector) -> ControlFlow<()> {
        let Some(latest) = so_far.latest() else { return ControlFlow::Continue(()) };
        // The middle of an interval is clear of rounding at its ends.
        let middle_s = latest.start_s + latest.length_s / 2.0;
        let is_decided = if middle_s < self.length_s {
            self.trend = Trend::of(so_far.series());
            self.follow_calls(so_far.latest_calls(), latest.end_s());
            let is_call_behind =
                self.queued.as_ref().is_some_and(|(_, queue)| queue.climb.is_none());
            middle_s > self.length_s / 2.0
                && (self.trend.has_fallen_behind() || is_call_behind)
                && self.completed() < HOPELESS
        } else if middle_s > self.length_s + self.time_limit.as_secs_f64() {
            let calls = so_far.tally().calls.iter();
            self.cancelled_before = Some(calls.map(|call| call.totals.cancelled).collect());
            true
        } else {
            let missed =
                || Judgement::worst(&judge(&so_far.snapshot(), self.thresholds)) == Status::Failed;
            !self.trend.is_steady() || self.queued.is_some() || missed()
        };
        if is_decided { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn follow_calls(&mut self, latest: &[CallStats], elapsed_s: f64) {
        if latest.len() < 2 {
            return;
        }
        self.calls.resize_with(latest.len(), CallHistory::default);
        self.calls.iter_mut().zip(latest).for_each(|(history, call)| history.push(call));
        let queues = self.calls.iter().filter_map(|call| Some((call, call.queue(elapsed_s)?)));
        let worst = queues.min_by(|a, b| a.1.completed.total_cmp(&b.1.completed));
        self.queued = worst.map(|(call, queue)| (call.name.clone(), queue));
    }

    /// The queued call, unless the totals already show as much. All calls then wait in one queue,
    /// which the totals measure more exactly.
    fn bottleneck(&self) -> Option<&(String, Queue)> {
        let is_further_behind =
            |queue: &Queue| 1.0 - queue.completed > 2.0 * (1.0 - self.trend.completed);
        self.queued.as_ref().filter(|(_, queue)| self.trend.is_steady() || is_further_behind(queue))
    }

    /// The share of the offered rate that the target kept up with.
    fn completed(&self) -> f64 {
        self.bottleneck().map_or(self.trend.completed, |(_, queue)| queue.completed)
    }

    /// `idle_service_us` is the median service time of the target without a queue.
    pub fn decide(&self, rate: f64, measured: &Measurement, idle_service_us: u64) -> Step {
        let failure = self.failure(measured, idle_service_us);
        let ok_per_second = measured.totals.ok as f64 / measured.window_s;
        Step {
            rate,
            outcome: failure.as_ref().map_or(StepOutcome::Sustained, |failure| failure.0),
            throughput: match failure {
                None => ok_per_second * self.trend.completed,
                Some(_) => measured.throughput,
            },
            reason: failure.map(|failure| failure.1),
            completed: self.completed(),
            totals: measured.totals,
            latency_us: measured.latency_us.summary(),
            lag_us: measured.tally.lag_us.summary(),
        }
    }

    fn failure(
        &self,
        measured: &Measurement,
        idle_service_us: u64,
    ) -> Option<(StepOutcome, String)> {
        let judgements = judge(&self.with_stragglers_timed_out(measured), self.thresholds);
        let first = |status, of_errors: bool| {
            let is_meant =
                |one: &&Judgement| !of_errors || one.threshold.metric() == Metric::ErrorRate;
            let mut judged = judgements.iter().filter(is_meant).filter(|one| one.status == status);
            judged.find_map(|one| Some(missed(&one.threshold, one.observed?.0, measured)))
        };
        let by_generator = |why: String| (StepOutcome::GeneratorGaveOut, why);
        let capped = || connection_cap(measured, idle_service_us).map(by_generator);
        if let Some(errors) = first(Status::Failed, true) {
            return Some((StepOutcome::MissedThreshold, errors));
        }
        if let Some(unsteady) = self.unsteadiness(measured) {
            return exhaustion(measured)
                .or_else(|| self.stall(measured))
                .map(by_generator)
                .or_else(capped)
                .or(Some(unsteady));
        }
        if let Some(slow) = first(Status::Failed, false) {
            return capped().or(Some((StepOutcome::MissedThreshold, slow)));
        }
        let doubtful = first(Status::Inconclusive, false)?;
        Some(by_generator(format!("{doubtful} only through the generator's lag or dropped calls")))
    }

    fn unsteadiness(&self, measured: &Measurement) -> Option<(StepOutcome, String)> {
        let (of_call, climb) = match self.bottleneck() {
            Some((name, queue)) => (format!(" for `{name}`"), queue.climb),
            None if self.trend.has_fallen_behind() => (String::new(), None),
            None if measured.totals.ok == 0 => {
                return Some((StepOutcome::FellBehind, "no call succeeded".to_owned()));
            }
            None => (String::new(), Some(self.trend.climb?)),
        };
        let Some(climb) = climb else {
            let share = Unit::Share.show((self.completed() * 1000.0).floor() / 1000.0);
            let reason = format!("completed {share} of what was scheduled{of_call}");
            return Some((StepOutcome::FellBehind, reason));
        };
        let [from, to] = <[u64; 2]>::from(climb).map(|us| Unit::Microseconds.show(us as f64));
        Some((StepOutcome::LatencyClimbed, format!("latency{of_call} climbed from {from} to {to}")))
    }

    /// A pause of the generator's machine that is long enough to explain an unsteady step.
    fn stall(&self, measured: &Measurement) -> Option<String> {
        let stall_us = measured.tally.lag_us.quantile(1.0)? as f64;
        let share = stall_us / 1e6 / self.length_s;
        // The calls that the second half lacks, as a share of the whole step.
        let lost = (1.0 - self.completed()) / 2.0;
        (share >= NOTABLE_STALL && share * 2.0 >= lost).then(|| {
            let stall = Unit::Microseconds.show(stall_us);
            format!(
                "the generator stalled for {stall}; use a quieter machine, or a longer --duration"
            )
        })
    }

    fn with_stragglers_timed_out(&self, measured: &Measurement) -> Measurement {
        let mut judged = measured.clone();
        for (call, before) in
            judged.tally.calls.iter_mut().zip(self.cancelled_before.iter().flatten())
        {
            let stragglers = call.totals.cancelled - before;
            call.totals.cancelled -= stragglers;
            call.totals.failed += stragglers;
            *call.errors.entry(ErrorClass::Timeout).or_default() += stragglers;
        }
        judged
    }
}

/// `missed p99<50ms (61 ms)`, with the commonest error for an error rate.
fn missed(threshold: &Threshold, observed: f64, measured: &Measurement) -> String {
    let cause = (threshold.metric() == Metric::ErrorRate).then(|| commonest_error(measured));
    format!(
        "missed {threshold} ({}){}",
        threshold.metric().unit().show(observed),
        cause.unwrap_or_default()
    )
}

/// After a colon, if there was any.
pub fn commonest_error(measured: &Measurement) -> String {
    let commonest = measured.errors.iter().max_by_key(|(_, count)| **count);
    let sample = commonest.and_then(|(class, _)| measured.tally.samples.get(class));
    sample.map(|sample| format!(": {sample}")).unwrap_or_default()
}

/// How the generator itself fell short, if it did.
fn exhaustion(measured: &Measurement) -> Option<String> {
    let Measurement { generator, tally, latency_us, .. } = measured;
    if generator.busiest > SATURATED {
        let busiest = Unit::Share.show(generator.busiest);
        return Some(format!("a generator thread used {busiest} of a core; add --threads"));
    }
    if tally.count(Event::DroppedForLocalResources) > 0 {
        return Some("the generator ran out of files or ports; raise their limits".to_owned());
    }
    let (lag, latency) = (tally.lag_us.quantile(0.9)?, latency_us.quantile(0.9)?);
    (lag * 2 > latency).then(|| {
        let lag = Unit::Microseconds.show(lag as f64);
        format!("the generator ran {lag} late at p90; give it cores of its own")
    })
}

fn connection_cap(measured: &Measurement, idle_service_us: u64) -> Option<String> {
    let have_waited =
        measured.tally.count(Event::WaitedForConnection) * 100 > measured.totals.scheduled;
    let is_unqueued =
        (measured.service_us.quantile(0.5)? as f64) < idle_service_us as f64 * UNQUEUED;
    (have_waited && is_unqueued).then(|| {
        "every connection was busy while the target was as quick as ever; raise --connections"
            .to_owned()
    })
}
