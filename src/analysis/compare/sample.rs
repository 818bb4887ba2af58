//! The calls that one side of a comparison has in one scope: together, by repetition and in blocks.

use std::cell::OnceCell;

use super::kind::{Kind, Scope};
use crate::{
    result::{CallStats, Interval, Measurement, Run, Totals},
    stats::{Latency, Pooled},
};

/// Which calls and which latency a figure is read from.
#[derive(Clone, Copy, PartialEq)]
pub enum View {
    Observed,
    /// Without the generator's lag and the calls that it dropped.
    TargetAlone,
}

pub struct Samples<'a> {
    pub whole: Sample,
    pub repetitions: Vec<Sample>,
    source: BlockSource<'a>,
    /// One for each view, built when it is first needed.
    pooled: [OnceCell<Pooled>; 2],
}

/// What a run is cut into, to see how its slow calls cluster.
enum BlockSource<'a> {
    Repetitions,
    /// A result has intervals only for all calls together, and only as they were observed.
    Intervals(&'a [Interval]),
    Nothing,
}

pub struct Sample {
    pub calls: CallStats,
    throughput: f64,
}

impl<'a> Samples<'a> {
    /// `is_repeated` says whether both sides have enough repetitions to measure the noise.
    pub fn of(run: &'a Run, scope: Scope, is_repeated: bool) -> Self {
        let repetitions = if is_repeated { run.each_repetition() } else { &[] };
        Self {
            whole: Sample::of(&run.measurement, scope),
            repetitions: repetitions.iter().map(|one| Sample::of(one, scope)).collect(),
            source: match scope.call {
                _ if is_repeated => BlockSource::Repetitions,
                None => BlockSource::Intervals(&run.measurement.series),
                Some(_) => BlockSource::Nothing,
            },
            pooled: Default::default(),
        }
    }

    /// Whether the two views can differ.
    pub fn has_generator_effects(&self) -> bool {
        let calls = &self.whole.calls;
        calls.totals.dropped > 0 || !calls.latency_less_lag_us.is_empty()
    }

    pub fn pooled(&self, view: View) -> &Pooled {
        let part = |sample: &Sample| {
            let latency = sample.latency(view);
            (latency.finished.clone(), latency.unfinished as f64)
        };
        self.pooled[view as usize].get_or_init(|| {
            Pooled::new(&match self.source {
                BlockSource::Repetitions => self.repetitions.iter().map(part).collect(),
                BlockSource::Intervals(series) if view == View::Observed && !series.is_empty() => {
                    // An interval does not say which of its failures were timeouts.
                    let calls = &self.whole.calls;
                    let timed_out = calls.timeouts() as f64 / calls.totals.failed.max(1) as f64;
                    let part = |Interval { latency_us, totals, .. }: &Interval| {
                        let mut finished = latency_us.unpack().unwrap_or_default();
                        finished.shrink();
                        (finished, totals.dropped as f64 + totals.failed as f64 * timed_out)
                    };
                    series.iter().map(part).collect()
                }
                _ => vec![part(&self.whole)],
            })
        })
    }
}

impl Sample {
    fn of(measurement: &Measurement, scope: Scope) -> Self {
        let named = |name| measurement.tally.calls.iter().find(|call| call.name == name);
        let calls = match (scope.call.map(named), scope.round) {
            (None, _) => measurement.tally.overall(),
            (Some(None), _) => CallStats::default(),
            (Some(Some(call)), None) => call.clone(),
            (Some(Some(call)), Some(round)) => {
                let latency_us = call.rounds_us.get(round).cloned().unwrap_or_default();
                CallStats { latency_us, ..CallStats::default() }
            }
        };
        Self { throughput: measurement.throughput_of(&calls), calls }
    }

    pub fn latency(&self, view: View) -> Latency<'_> {
        match view {
            View::Observed => self.calls.latency(),
            View::TargetAlone => self.calls.target_latency(),
        }
    }

    /// `None` if there are no calls to read it from.
    pub fn read(&self, kind: Kind, view: View) -> Option<f64> {
        let share = |part: u64, all: u64| (all > 0).then(|| part as f64 / all as f64);
        let (latency, totals @ Totals { scheduled, cancelled, .. }) =
            (self.latency(view), self.calls.totals);
        match kind {
            Kind::Quantile(quantile) => latency.quantile(quantile),
            Kind::Slow(cut) => share(latency.slower_than(cut), latency.count()),
            Kind::Throughput => Some(self.throughput),
            Kind::ErrorRate if view == View::TargetAlone => totals.target_error_rate(),
            Kind::ErrorRate => totals.error_rate(),
            Kind::Cancelled => share(cancelled, scheduled),
        }
    }
}
