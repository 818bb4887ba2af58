//! The figures that two runs are compared on, and which of them a pass depends on.

use indexmap::IndexMap;

use super::{
    kind::{Kind, Scope},
    sample::{Samples, View},
};
use crate::{
    result::{Run, compare::Tolerance},
    stats::{PERCENTILES, Unit},
};

/// A percentile cannot pass unless each side has this many calls beyond it.
pub const MIN_BEYOND: f64 = 10.0;
/// With this many calls beyond it, even an optional percentile has to be settled.
const REQUIRED_BEYOND: u64 = 200;
/// With fewer calls beyond it, a percentile has no upper bound, and so cannot raise an alarm.
const ALARM_BEYOND: u64 = 5;
/// Fewer slow calls than this are not yet a mode of their own.
const MIN_SLOW: u64 = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The comparison cannot pass until this figure has.
    Required,
    /// It stands in the way of a pass only if there is evidence that it is worse.
    Optional,
    /// It is not judged, for this reason.
    Shown(&'static str),
}

pub struct Figure {
    pub name: String,
    pub kind: Kind,
    pub role: Role,
    /// Whether it takes a share of the risk of a false alarm.
    pub can_raise_alarm: bool,
}

/// The calls of both sides in one scope, and the figures that are read from them.
pub struct Group<'a> {
    pub scope: Scope<'a>,
    /// The base, and the new run.
    pub sides: [Samples<'a>; 2],
    pub figures: Vec<Figure>,
}

pub fn all<'a>(runs: [&'a Run; 2], is_repeated: bool, tolerance: Tolerance) -> Vec<Group<'a>> {
    let slow_factor = (1.0 + 2.0 * tolerance.tail()).max(2.0);
    let group = |scope| {
        let sides = runs.map(|run| Samples::of(run, scope, is_repeated));
        let mut kinds: Vec<_> = PERCENTILES
            .iter()
            .map(|&(name, quantile)| (name.to_owned(), Kind::Quantile(quantile)))
            .collect();
        if scope.round.is_none() {
            if let Some(p99) = sides[0].whole.calls.latency_us.quantile(0.99) {
                let cut = (p99 as f64 * slow_factor) as u64;
                let name = format!("calls over {}", Unit::Microseconds.show(cut as f64));
                kinds.push((name, Kind::Slow(cut)));
            }
            kinds.push(("throughput".to_owned(), Kind::Throughput));
            kinds.push(("error rate".to_owned(), Kind::ErrorRate));
            if sides.iter().any(|side| side.whole.calls.totals.cancelled > 0) {
                kinds.push(("cancelled".to_owned(), Kind::Cancelled));
            }
        }
        let figure = |(name, kind)| {
            let role = role(kind, scope, runs[1].setup.open_loop, &sides);
            let can_raise_alarm = !matches!(role, Role::Shown(_)) && can_differ(kind, &sides);
            Figure { name, kind, role, can_raise_alarm }
        };
        let figures = kinds.into_iter().map(figure).collect();
        Group { scope, sides, figures }
    };
    scopes(runs).into_iter().map(group).collect()
}

/// Everything together; each call of either run, if there are several; each round, of calls that have several.
fn scopes([base, new]: [&Run; 2]) -> Vec<Scope<'_>> {
    let mut calls = IndexMap::new();
    for stats in [new, base].into_iter().flat_map(|run| &run.measurement.tally.calls) {
        calls.entry(stats.name.as_str()).or_insert(&stats.rounds_us);
    }
    let mut scopes = vec![Scope::default()];
    for (&name, rounds) in &calls {
        let call = Some(name);
        if calls.len() > 1 {
            scopes.push(Scope { call, round: None });
        }
        let used: Vec<_> = (0..rounds.len()).filter(|round| !rounds[*round].is_empty()).collect();
        if used.len() > 1 {
            scopes.extend(used.into_iter().map(|round| Scope { call, round: Some(round) }));
        }
    }
    scopes
}

fn role(kind: Kind, scope: Scope, open_loop: bool, sides: &[Samples; 2]) -> Role {
    let is_all_cancelled = |side: &Samples| {
        let totals = side.whole.calls.totals;
        totals.cancelled > 0 && totals.cancelled == totals.scheduled
    };
    match kind {
        Kind::Quantile(_) if scope.call.is_some() && sides.iter().all(is_all_cancelled) => {
            Role::Shown("always cancelled")
        }
        Kind::Quantile(quantile) => {
            let is_basic = match (scope.call, scope.round) {
                (None, _) => quantile <= 0.99,
                (Some(_), round) => round.is_none() && quantile <= 0.5,
            };
            match is_basic || fewest_beyond(quantile, sides) >= REQUIRED_BEYOND {
                true => Role::Required,
                false => Role::Optional,
            }
        }
        Kind::Slow(cut) if sides[1].whole.calls.latency().slower_than(cut) < MIN_SLOW => {
            Role::Shown("too few such calls")
        }
        Kind::Slow(_) | Kind::Cancelled => Role::Optional,
        Kind::Throughput if open_loop => Role::Shown("set by the rate"),
        Kind::Throughput if scope.call.is_some() => Role::Shown("set by the mix"),
        Kind::Throughput | Kind::ErrorRate => Role::Required,
    }
}

/// A figure that is zero throughout, like the error rate of sound runs, cannot differ by chance.
fn can_differ(kind: Kind, sides: &[Samples; 2]) -> bool {
    match kind {
        Kind::Quantile(quantile) => sides[0].whole.calls.latency().beyond(quantile) >= ALARM_BEYOND,
        _ => sides.iter().any(|side| side.whole.read(kind, View::Observed) != Some(0.0)),
    }
}

fn fewest_beyond(quantile: f64, sides: &[Samples; 2]) -> u64 {
    let [base, new] = sides.each_ref().map(|side| side.whole.calls.latency().beyond(quantile));
    base.min(new)
}
