//! How one figure moved, and what that amounts to.

use super::{
    figure::{Figure, Group, MIN_BEYOND, Role},
    kind::Kind,
    sample::View,
    test::{FALSE_PASS_RATE, Test, TestResult},
};
use crate::{
    result::compare::{
        Change, Method, Tolerance,
        Verdict::{
            Improved, Inconclusive, Regressed, Unchanged, {self},
        },
    },
    stats::{Reading, Unit},
};

impl Change {
    pub(super) const GENERATOR: &str = "the generator fell behind";
    pub(super) const TIMED_OUT: &str = "calls timed out or were dropped";
    pub(super) const NO_CALLS: &str = "a side has no ok call";
    pub(super) const TOO_FEW: &str = "too few calls";
    pub(super) const TOO_BRIEF: &str = "the run is too brief";
    pub(super) const MAY_BE_STALL: &str = "one stall could explain it";
    const ONLY_IF_WORSE: &str = "judged only if clearly worse";

    /// `risk` is this figure's share of the chance of a false alarm.
    pub(super) fn of(
        figure: &Figure,
        group: &Group,
        method: Method,
        tolerance: Tolerance,
        risk: f64,
    ) -> Self {
        let (&Figure { kind, role, .. }, Group { scope, sides, .. }) = (figure, group);
        let test = Test::new(kind, sides, method, tolerance);
        let [base, new] = sides.each_ref().map(|side| side.whole.read(kind, View::Observed));
        let estimate = base.zip(new).map(|(base, new)| test.scale.between(base, new));
        let mut change = Self {
            call: scope.call.map(str::to_owned),
            round: scope.round.map(|round| round + 1),
            metric: figure.name.clone(),
            unit: match kind {
                Kind::Quantile(_) => Unit::Microseconds,
                Kind::Throughput => Unit::PerSecond,
                Kind::Slow(_) | Kind::ErrorRate | Kind::Cancelled => Unit::Share,
            },
            base: base.map(Reading),
            new: new.map(Reading),
            scale: test.scale,
            estimate: estimate.filter(|estimate| estimate.is_finite()),
            interval: None,
            tolerance: test.tolerance,
            verdict: None,
            note: None,
            shortfall: None,
        };
        if let Role::Shown(reason) = role {
            return Self { note: Some(reason.to_owned()), ..change };
        }
        let Some(result) = test.run(View::Observed, risk) else {
            let verdict = (role == Role::Required).then_some(Inconclusive);
            return Self { verdict, note: Some(Self::NO_CALLS.to_owned()), ..change };
        };
        if !result.has_timeouts {
            (change.estimate, change.interval) = (Some(result.estimate), result.interval);
        }

        let lacking = calls_lacking(kind, group);
        let (verdict, note) = Self::decide(&test, &result, kind, group, lacking.is_some());
        let is_worse = result.is_suspect && lacking.is_none() || result.verdict == Regressed;
        let (verdict, note) = match (role, kind, verdict) {
            (Role::Required, ..) | (_, Kind::Quantile(_), Unchanged | Improved) => {
                (Some(verdict), note)
            }
            _ if is_worse || note == Some(Self::GENERATOR) => (Some(verdict), note),
            (_, Kind::Quantile(_), _) => (None, note.or(Some(Self::TOO_FEW))),
            _ => (None, Some(Self::ONLY_IF_WORSE)),
        };
        let shortfall = lacking.or(result.shortfall).filter(|_| verdict == Some(Inconclusive));
        Self { verdict, note: note.map(str::to_owned), shortfall, ..change }
    }

    /// The verdict of the test, unless something that the test cannot see puts it in doubt.
    fn decide(
        test: &Test,
        result: &TestResult,
        kind: Kind,
        group: &Group,
        has_too_few: bool,
    ) -> (Verdict, Option<&'static str>) {
        // The generator's own lag can fake a change, and it can hide one.
        let target_alone = match group.sides.iter().any(|side| side.has_generator_effects()) {
            true => test.run(View::TargetAlone, FALSE_PASS_RATE).map(|alone| alone.verdict),
            false => Some(result.verdict),
        };
        let doubt = match (result.verdict, target_alone) {
            (Regressed, Some(Regressed)) if result.lacks_blocks && kind != Kind::Quantile(0.5) => {
                Self::MAY_BE_STALL
            }
            (Regressed, Some(Regressed)) => return (Regressed, None),
            (Regressed, _) | (Unchanged | Improved, Some(Regressed)) => Self::GENERATOR,
            _ if has_too_few => Self::TOO_FEW,
            _ if result.lacks_blocks && group.scope.call.is_none() => Self::TOO_BRIEF,
            (Improved, Some(Improved)) => return (Improved, None),
            _ if result.has_timeouts => Self::TIMED_OUT,
            (Improved | Unchanged, _) => return (Unchanged, None),
            (Inconclusive, _) => return (Inconclusive, None),
        };
        (Inconclusive, Some(doubt))
    }

    /// Any rise that is more than chance, however small.
    pub(super) fn is_more_errors(&self) -> bool {
        let least = self.interval.map(|[low, _]| low).or(self.estimate);
        self.metric == "error rate" && least.is_some_and(|least| least > 0.0)
    }
}

/// How many times as many calls a percentile needs before it can pass, if it has too few.
fn calls_lacking(kind: Kind, group: &Group) -> Option<f64> {
    let Kind::Quantile(quantile) = kind else { return None };
    let [base, new] = group.sides.each_ref().map(|side| side.whole.calls.latency().count());
    let factor = (MIN_BEYOND / (1.0 - quantile)).round() / base.min(new) as f64;
    (factor > 1.0).then_some(factor)
}
