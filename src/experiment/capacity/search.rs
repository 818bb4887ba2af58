//! One search, from its pilot to its last step.

use std::time::Duration;

use super::{
    gauge::{self, Drained, Idle},
    rate_selector::{Next, RateSelector, Start, bracket, rounded},
    record::{Found, Record},
    step::{StepMonitor, commonest_error},
};
use crate::{
    experiment::{Error, Testbed},
    result::{Limit, Warning},
    scenario::{Load, Pace, Plan},
    stats::{Metric, Threshold, Unit},
};

const MAX_STEPS: usize = 40;
/// Steps that only add to the curve are taken while there have been fewer than this.
const CURVE_BUDGET: usize = 12;
/// The shares of the capacity at which the curve should have a point, and how near will do.
const CURVE: [(f64, f64); 4] = [(0.9, 0.04), (0.75, 0.08), (0.25, 0.1), (0.5, 0.12)];
/// Doubling from this share of the pilot's rate gives points on the curve, and none right on a limit.
const FIRST_SHARE: f64 = 0.45;
/// A step needs this many calls, and the time of this many flows, to show a trend.
const MIN_CALLS: f64 = 10.0;
const MIN_FLOWS: u32 = 5;
/// A step of a mix is lengthened, up to this time, until its rarest flow is due this often. A queue
/// that grows by 3% of the flow's calls then shows.
const RAREST_FLOWS: f64 = 80.0;
const MAX_FOR_RAREST: Duration = Duration::from_secs(20);
/// With fewer calls than this in a step, a call's latency is not followed.
const MIN_TO_FOLLOW: u64 = 25;
const MIN_LENGTH: Duration = Duration::from_millis(200);
const MIN_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_RATE: f64 = 1e8;

/// As [`crate::experiment::Progress`], with what this search has found so far.
type Told<'a> = &'a mut dyn FnMut(&str, &dyn Fn() -> Found);

pub struct CapacitySearch<'a> {
    testbed: &'a mut Testbed,
    plan: &'a Plan,
    progress: Told<'a>,
    /// A throughput threshold is for the answer, not for each step.
    step_thresholds: Vec<Threshold>,
    length: Duration,
    idle_service_us: u64,
    needs_drain: bool,
    record: Record,
}

impl<'a> CapacitySearch<'a> {
    pub fn new(testbed: &'a mut Testbed, plan: &'a Plan, progress: Told<'a>) -> Self {
        let for_steps = |threshold: &&Threshold| threshold.metric() != Metric::Throughput;
        Self {
            testbed,
            plan,
            progress,
            step_thresholds: plan.thresholds.iter().filter(for_steps).cloned().collect(),
            length: plan.load.duration(),
            idle_service_us: u64::MAX,
            needs_drain: false,
            record: Record::default(),
        }
    }

    /// `guess` is a rate that is likely to be the answer.
    pub fn search(&mut self, guess: Option<f64>, max_rate: Option<f64>) -> Result<(), Error> {
        let searched = self.try_search(guess, max_rate.unwrap_or(MAX_RATE));
        if self.testbed.generator.is_stopped() { Ok(()) } else { searched }
    }

    fn try_search(&mut self, guess: Option<f64>, ceiling: f64) -> Result<(), Error> {
        let (pilot, pilot_rate) = gauge::pilot(self.testbed, self.plan, self.time_limit())?;
        let is_hopeless = pilot.measurement.totals.ok == 0 && !pilot.was_interrupted;
        let why = format!("no call succeeded{}", commonest_error(&pilot.measurement));
        let lacked = gauge::shortage(&pilot);
        let has_failures = pilot.measurement.totals.failed > 0;
        self.record.measured.push(pilot);
        if is_hopeless {
            self.record.ending = match lacked {
                Some(_) => (Limit::Generator, lacked),
                None if has_failures => (Limit::Target, Some(why)),
                None => {
                    (Limit::Unfinished, Some(format!("{why}, and none failed: all were cancelled")))
                }
            };
            return Ok(());
        }
        let Some(idle) = self.drain()? else { return Ok(()) };
        self.lengthen_steps(idle.flow);
        let start = match (guess, self.plan.load.pace) {
            (Some(guess), _) => Start::Near(guess),
            (None, Pace::Closed) => Start::From(pilot_rate * FIRST_SHARE),
            (None, _) => Start::From(self.plan.load.stages[0].from),
        };
        let floor = rounded(MIN_CALLS / self.length.as_secs_f64());
        let rate_selector =
            RateSelector { start, floor, ceiling, passes: self.plan.repeat as usize + 1 };
        let limit = loop {
            match rate_selector.next(&self.record.steps) {
                Next::Done(limit) => break (limit, None),
                Next::Try(_) if self.record.steps.len() >= MAX_STEPS + rate_selector.passes => {
                    let why =
                        "the steps kept disagreeing; use a longer --duration, or a quieter machine";
                    break (Limit::Unfinished, Some(why.to_owned()));
                }
                Next::Try(rate) if self.step(rate, self.length_at(rate))? => {}
                Next::Try(_) => return Ok(()),
            }
        };
        self.record.ending = limit;
        self.doubt_rare_calls();
        Ok(())
    }

    fn is_mix(&self) -> bool {
        self.plan.workload.step_names().nth(1).is_some()
    }

    /// How long a step has to be to show whether each call keeps up with this rate.
    fn length_at(&self, rate: f64) -> Duration {
        let needed_s = RAREST_FLOWS / (rate * self.plan.workload.rarest_share());
        let needed = Duration::from_secs_f64(needed_s.min(MAX_FOR_RAREST.as_secs_f64()));
        if self.is_mix() { self.length.max(needed) } else { self.length }
    }

    /// Leaves the answer unconfirmed if a call was too rare in its step to show a queue.
    fn doubt_rare_calls(&mut self) {
        let (Some((step, measured)), true) = (self.record.best(), self.is_mix()) else { return };
        let calls = measured.measurement.tally.calls.iter();
        let Some(rarest) = calls.min_by_key(|call| call.totals.scheduled) else { return };
        let is_answer = matches!(self.record.ending.0, Limit::Target | Limit::MaxRate);
        if is_answer && rarest.totals.scheduled < MIN_TO_FOLLOW {
            let needed_s = (RAREST_FLOWS / (step.rate * self.plan.workload.rarest_share())).ceil();
            let why = format!(
                "a step had only {} of `{}`, too few to show a queue; use --duration {needed_s}s",
                Unit::count(rarest.totals.scheduled, "call"),
                rarest.name
            );
            self.record.ending = (Limit::Unfinished, Some(why));
        }
    }

    /// Adds steps below the answer, where the search has left gaps in the curve.
    pub fn fill_curve(&mut self) -> Result<(), Error> {
        let ([Some(found), _], false) =
            (bracket(&self.record.steps), self.record.ending.0 == Limit::Unfinished)
        else {
            return Ok(());
        };
        for (share, reach) in CURVE {
            let is_covered =
                self.record.steps.iter().any(|step| (step.rate / found - share).abs() < reach);
            let has_calls = found * share * self.length.as_secs_f64() >= MIN_CALLS;
            if !is_covered && has_calls && self.record.steps.len() < CURVE_BUDGET {
                match self.step(rounded(found * share), self.length) {
                    Ok(true) => {}
                    Err(error) if !self.testbed.generator.is_stopped() => return Err(error),
                    _ => break,
                }
            }
        }
        Ok(())
    }

    /// Returns whether the search can go on.
    fn step(&mut self, rate: f64, length: Duration) -> Result<bool, Error> {
        if self.testbed.generator.is_stopped() || (self.needs_drain && self.drain()?.is_none()) {
            return Ok(false);
        }
        let Load { pace, connections, seed, .. } = self.plan.load;
        let pace = if pace == Pace::Closed { Pace::Even } else { pace };
        // A part of a call would be rounded up, and flatter the throughput.
        let length = Duration::from_secs_f64((rate * length.as_secs_f64()).ceil() / rate);
        let load = Load { pace, connections, seed, ..Load::open(rate, length) };
        let mut monitor = StepMonitor::new(&self.step_thresholds, length, self.time_limit());
        let measured = self.testbed.measure(&load, &mut |so_far| monitor.review(so_far))?;
        if measured.was_interrupted {
            return Ok(false);
        }
        let step = monitor.decide(rate, &measured.measurement, self.idle_service_us);
        let line = format!(
            "step {:>2}: {:>9}  {}",
            self.record.steps.len() + 1,
            Unit::PerSecond.show(rate),
            step.reason.as_deref().unwrap_or("sustained")
        );
        self.needs_drain = !step.is_sustained()
            || step.totals.ok < step.totals.scheduled
            || !self.plan.faults.is_empty();
        if let Some(service_us) =
            measured.measurement.service_us.quantile(0.5).filter(|_| step.is_sustained())
        {
            self.idle_service_us = self.idle_service_us.min(service_us);
        }
        // The first probes may have missed a rare call that is slow.
        let calls = measured.measurement.tally.calls.iter().filter(|_| self.is_mix());
        if let Some(slowest_us) = calls.filter_map(|call| call.service_us.quantile(0.0)).max() {
            self.lengthen_steps(Duration::from_micros(slowest_us));
        }
        let crashes = measured.warnings.iter().filter(|warning| warning.code == "replica_ended");
        self.record.warnings.extend(crashes.cloned());
        self.record.steps.push(step);
        self.record.measured.push(measured);
        let so_far = || self.record.conclude(self.plan, &self.step_thresholds, self.length);
        (self.progress)(&line, &so_far);
        Ok(true)
    }

    fn drain(&mut self) -> Result<Option<Idle>, Error> {
        // A call that the last step never completed may hang by nature, and is not waited for.
        let last = self.record.measured.last().filter(|_| !self.record.steps.is_empty());
        let calls = last.iter().flat_map(|last| &last.measurement.tally.calls).enumerate();
        let left_waiting =
            calls.filter(|(_, call)| (1..call.totals.scheduled).contains(&call.totals.ok));
        let awaited = left_waiting.map(|(step, _)| step).collect();
        match gauge::drain(self.testbed, self.plan, self.time_limit(), awaited)? {
            Drained::Idle(idle) => {
                if self.record.steps.is_empty() {
                    self.idle_service_us = idle.service_us;
                }
                return Ok(Some(idle));
            }
            Drained::Stuck(_) if self.testbed.generator.is_stopped() => {}
            Drained::Stuck(lacked @ Some(_)) => self.record.ending = (Limit::Generator, lacked),
            Drained::Stuck(None) => {
                let after = self
                    .record
                    .steps
                    .last()
                    .map_or("the pilot".to_owned(), |step| Unit::PerSecond.show(step.rate));
                let why = format!("after {after} no call succeeded again within the --timeout");
                self.record.warnings.push(Warning::new(
                    "not_recovered",
                    format!("The target did not recover: {why}."),
                ));
                self.record.ending = (Limit::Unfinished, Some(why));
            }
        }
        Ok(None)
    }

    fn lengthen_steps(&mut self, flow: Duration) {
        let needed = Duration::from_millis((flow * MIN_FLOWS).as_millis() as u64).max(MIN_LENGTH);
        if needed > self.length {
            self.length = needed;
            let [flow, needed] =
                [flow, needed].map(|time| Unit::Microseconds.show(time.as_micros() as f64));
            let message = format!(
                "A few calls or flows take {flow}, so steps were lengthened to {needed} to show a trend."
            );
            self.record.warnings.push(Warning::new("steps_lengthened", message));
        }
    }

    /// How long replies are awaited after a step: long enough for any that a threshold allows.
    fn time_limit(&self) -> Duration {
        let of_latency =
            self.step_thresholds.iter().filter(|one| one.metric().unit() == Unit::Microseconds);
        let limits = of_latency.map(|threshold| Duration::from_micros(threshold.limit() as u64));
        limits.fold(self.length.max(MIN_TIMEOUT), Duration::max)
    }

    pub fn finish(self) -> Found {
        self.record.conclude(self.plan, &self.step_thresholds, self.length)
    }
}
