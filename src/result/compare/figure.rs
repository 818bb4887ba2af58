//! The figures that two runs are compared on, each read from every repetition.

use super::Tolerance;
use crate::{
    result::{CallStats, Measurement, Run},
    stats::{Latency, PERCENTILES, Unit},
};

/// A percentile with fewer calls beyond it than this is mostly chance.
pub const MIN_BEYOND: u64 = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Quantile(f64),
    /// The share of calls slower than this many microseconds. It finds a new slow mode that is
    /// too rare to move a judged percentile.
    Slow(u64),
    Throughput,
    ErrorRate,
}

#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    pub call: Option<&'a str>,
    /// From 0.
    pub round: Option<usize>,
}

pub struct Figure<'a> {
    pub scope: Scope<'a>,
    pub name: String,
    pub kind: Kind,
    pub base: Readings,
    pub new: Readings,
    /// Why this is only shown.
    pub unjudged: Option<&'static str>,
}

/// One side's values of a figure. A repetition without calls gives NaN.
#[derive(Clone)]
pub struct Readings {
    pub pooled: f64,
    pub each: Vec<f64>,
    /// The same two, without the generator's lag and dropped calls.
    pub target_pooled: f64,
    pub target_each: Vec<f64>,
    /// The calls behind `pooled`.
    pub calls: u64,
}

pub fn all<'a>(base: &Run, new: &'a Run, tolerance: Tolerance) -> Vec<Figure<'a>> {
    let slow_factor = (1.0 + 2.0 * tolerance.tail()).max(2.0);
    let mut figures = Vec::new();
    for scope in scopes(new) {
        let sides = [base, new].map(|run| Samples::of(run, scope));
        let mut add = |name: &str, kind| {
            let [base, new_readings] = sides.each_ref().map(|side| side.read(kind));
            let unjudged = reason_to_only_show(kind, scope, new.setup.open_loop, &sides);
            let name = name.to_owned();
            figures.push(Figure { scope, name, kind, base, new: new_readings, unjudged });
        };
        PERCENTILES.iter().for_each(|&(name, quantile)| add(name, Kind::Quantile(quantile)));
        if scope.round.is_none() {
            if let Some(p99) = sides[0].pooled.calls.latency_us.quantile(0.99) {
                let cut = (p99 as f64 * slow_factor) as u64;
                add(
                    &format!("calls over {}", Unit::Microseconds.show(cut as f64)),
                    Kind::Slow(cut),
                );
            }
            add("throughput", Kind::Throughput);
            add("error rate", Kind::ErrorRate);
        }
    }
    figures
}

/// Everything together; each call, if there are several; each round, of calls that have several.
fn scopes(run: &Run) -> Vec<Scope<'_>> {
    let calls = &run.measurement.tally.calls;
    let mut scopes = vec![Scope::default()];
    for stats in calls {
        let call = Some(stats.name.as_str());
        if calls.len() > 1 {
            scopes.push(Scope { call, round: None });
        }
        if stats.rounds_us.iter().filter(|round| !round.is_empty()).count() > 1 {
            let used =
                (0..stats.rounds_us.len()).filter(|round| !stats.rounds_us[*round].is_empty());
            scopes.extend(used.map(|round| Scope { call, round: Some(round) }));
        }
    }
    scopes
}

fn reason_to_only_show(
    kind: Kind,
    scope: Scope,
    open_loop: bool,
    sides: &[Samples; 2],
) -> Option<&'static str> {
    let mut calls = sides.iter().flat_map(|side| &side.each).map(|sample| &sample.calls);
    match kind {
        Kind::Quantile(quantile) => calls
            .any(|calls| calls.latency().beyond(quantile) < MIN_BEYOND)
            .then_some("too few calls"),
        Kind::Slow(cut) => {
            let slow = sides[1].pooled.calls.latency().slower_than(cut);
            (slow < MIN_BEYOND || calls.any(|calls| calls.latency().count() == 0))
                .then_some("too few such calls")
        }
        Kind::Throughput if open_loop => Some("set by the rate"),
        Kind::Throughput if scope.call.is_some() => Some("set by the mix"),
        Kind::Throughput | Kind::ErrorRate => {
            calls.any(|calls| calls.totals.scheduled == 0).then_some("too few calls")
        }
    }
}

impl Figure<'_> {
    /// A figure that is zero throughout, like the error rate of sound runs, takes none of the risk.
    pub fn can_raise_alarm(&self) -> bool {
        self.unjudged.is_none() && (self.base.pooled != 0.0 || self.new.pooled != 0.0)
    }
}

/// The calls of one scope on one side.
struct Samples {
    pooled: Sample,
    each: Vec<Sample>,
}

struct Sample {
    calls: CallStats,
    throughput: f64,
}

impl Samples {
    fn of(run: &Run, scope: Scope) -> Self {
        Self {
            pooled: Sample::of(&run.measurement, scope),
            each: run.each_repetition().iter().map(|one| Sample::of(one, scope)).collect(),
        }
    }

    fn read(&self, kind: Kind) -> Readings {
        let [pooled, target_pooled] = self.pooled.read(kind);
        let (each, target_each) = self.each.iter().map(|one| one.read(kind).into()).unzip();
        Readings {
            pooled,
            each,
            target_pooled,
            target_each,
            calls: self.pooled.calls.totals.scheduled,
        }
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

    /// As observed, and for the target alone.
    fn read(&self, kind: Kind) -> [f64; 2] {
        let latencies = [self.calls.latency(), self.calls.target_latency()];
        let slow = |of: Latency, cut| Some(of.slower_than(cut) as f64 / of.count() as f64);
        let values = match kind {
            Kind::Quantile(quantile) => latencies.map(|latency| latency.quantile(quantile)),
            Kind::Slow(cut) => latencies.map(|latency| slow(latency, cut)),
            Kind::Throughput => [Some(self.throughput); 2],
            Kind::ErrorRate => {
                [self.calls.totals.error_rate(), self.calls.totals.target_error_rate()]
            }
        };
        values.map(|value| value.unwrap_or(f64::NAN))
    }
}
