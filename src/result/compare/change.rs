//! How one figure moved, and what that amounts to.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Method, Tolerance,
    Verdict::{self, Improved, Inconclusive, Regressed, Unchanged},
    figure::{Figure, Kind},
};
use crate::stats::{Difference, Reading, Unit};

/// What single runs of an unchanged server are allowed to differ by: up to p90, and beyond it.
pub const ALLOWANCE: [f64; 2] = [0.2, 0.4];
/// The share of calls that may turn slow; and, in single runs, what one stall may make slow.
const SLOW_TOLERANCE: f64 = 0.002;
const SLOW_ALLOWANCE: f64 = 0.015;
/// Logarithms need finite, positive values: a percentile that timed out stands as an hour.
const LOG_RANGE: (f64, f64) = (1e-3, 3.6e9);

/// One figure, in the base and in the new run.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    /// Null for all calls together.
    pub call: Option<String>,
    /// From 1. A round's figures are of its time on the wire.
    pub round: Option<usize>,
    /// A percentile, `throughput`, `error rate`, or `calls over T` for the share that is slower than T.
    pub metric: String,
    /// Of `base` and `new`.
    pub unit: Unit,
    /// Pooled over the repetitions, with timed-out and dropped calls as infinitely slow.
    pub base: Option<Reading>,
    /// Pooled in the same way as `base`.
    pub new: Option<Reading>,
    /// Of `estimate`, `interval` and `tolerance`.
    pub scale: Scale,
    /// The change from base to new, taken over the repetitions.
    pub estimate: Option<f64>,
    /// Its confidence interval, corrected for the number of figures judged.
    pub interval: Option<[f64; 2]>,
    /// How much worse it may get.
    pub tolerance: f64,
    /// Null for a figure that is shown but not judged.
    pub verdict: Option<Verdict>,
    /// Why it is not judged, or is inconclusive.
    pub note: Option<String>,
}

/// How a change is expressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    /// New over base, less one: 0.15 is 15% more.
    Relative,
    /// New less base, for shares: 0.01 is one percentage point more.
    Absolute,
}

impl Change {
    pub(super) fn of(figure: &Figure, method: Method, tolerance: Tolerance, risk: f64) -> Self {
        let Figure { base, new, kind, .. } = figure;
        let test = Test::of(figure, method, tolerance, risk);
        let reading = |value: f64| (!value.is_nan()).then_some(Reading(value));
        let mut change = Self {
            call: figure.scope.call.map(str::to_owned),
            round: figure.scope.round.map(|round| round + 1),
            metric: figure.name.clone(),
            unit: match kind {
                Kind::Quantile(_) => Unit::Microseconds,
                Kind::Throughput => Unit::PerSecond,
                Kind::Slow(_) | Kind::ErrorRate => Unit::Share,
            },
            base: reading(base.pooled),
            new: reading(new.pooled),
            scale: test.scale,
            estimate: Some(test.scale.between(base.pooled, new.pooled)).filter(|e| e.is_finite()),
            interval: None,
            tolerance: test.tolerance,
            verdict: None,
            note: figure.unjudged.map(str::to_owned),
        };
        if figure.unjudged.is_some() {
            return change;
        }

        let outcome = test.run([base.pooled, new.pooled], [&base.each, &new.each]);
        let timed_out = base.each.iter().chain(&new.each).any(|value| value.is_infinite());
        if !timed_out {
            (change.estimate, change.interval) = (Some(outcome.estimate), outcome.interval);
        }
        // The generator's own lag can fake a change, and it can hide one.
        let target_pooled = [base.target_pooled, new.target_pooled];
        let target_alone = test.run(target_pooled, [&base.target_each, &new.target_each]).verdict;
        let (verdict, note) = match (outcome.verdict, target_alone) {
            (Regressed, Regressed) => (Some(Regressed), None),
            _ if matches!(kind, Kind::Slow(_)) => (None, Some("judged only if clearly worse")),
            (Regressed, _) | (_, Regressed) => (Some(Inconclusive), Some(Self::GENERATOR)),
            (Improved, Improved) => (Some(Improved), None),
            _ if timed_out => (Some(Inconclusive), Some(Self::TIMED_OUT)),
            (Improved | Unchanged, _) => (Some(Unchanged), None),
            (Inconclusive, _) => (Some(Inconclusive), None),
        };
        Self { verdict, note: note.map(str::to_owned), ..change }
    }

    pub(super) const GENERATOR: &str = "the generator fell behind";
    pub(super) const TIMED_OUT: &str = "calls timed out or were dropped";

    pub(super) fn is_judged_latency(&self) -> bool {
        self.unit == Unit::Microseconds && self.verdict.is_some()
    }

    /// Any rise that is more than chance, however small.
    pub(super) fn is_more_errors(&self) -> bool {
        let least = self.interval.map(|[low, _]| low).or(self.estimate);
        self.metric == "error rate" && least.is_some_and(|least| least > 0.0)
    }

    /// `p99`, `book p50` or `book round 2 p90`.
    pub fn name(&self) -> String {
        let round = self.round.map(|round| format!("round {round}"));
        let parts = [self.call.as_deref(), round.as_deref(), Some(&self.metric)];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

impl Scale {
    fn between(self, base: f64, new: f64) -> f64 {
        match self {
            Self::Relative => new / base - 1.0,
            Self::Absolute => new - base,
        }
    }

    /// To the scale on which repetitions scatter evenly.
    fn linear(self, value: f64) -> f64 {
        match self {
            Self::Relative => value.clamp(LOG_RANGE.0, LOG_RANGE.1).ln(),
            Self::Absolute => value,
        }
    }

    /// From a difference on the linear scale.
    fn change(self, difference: f64) -> f64 {
        match self {
            Self::Relative => difference.exp_m1(),
            Self::Absolute => difference,
        }
    }
}

struct Test {
    method: Method,
    risk: f64,
    scale: Scale,
    /// 1 when more is worse, -1 when less is.
    worse: f64,
    tolerance: f64,
    allowance: f64,
}

struct Outcome {
    estimate: f64,
    interval: Option<[f64; 2]>,
    verdict: Verdict,
}

impl Test {
    fn of(figure: &Figure, method: Method, tolerance: Tolerance, risk: f64) -> Self {
        let Figure { base, new, .. } = figure;
        let (scale, tolerance, allowance) = match figure.kind {
            Kind::Quantile(0.99..) => (Scale::Relative, tolerance.tail(), ALLOWANCE[1]),
            Kind::Quantile(_) | Kind::Throughput => {
                (Scale::Relative, tolerance.typical, ALLOWANCE[0])
            }
            Kind::Slow(_) => (Scale::Absolute, SLOW_TOLERANCE, SLOW_ALLOWANCE),
            Kind::ErrorRate => {
                // `max` also turns the NaN of a side without calls into zero.
                let variance = [base, new].map(|s| s.pooled * (1.0 - s.pooled) / s.calls as f64);
                let by_chance = 2.0 * (variance[0] + variance[1]).max(0.0).sqrt();
                let usual = tolerance.typical * base.pooled.max(0.0);
                (Scale::Absolute, tolerance.errors + usual, by_chance)
            }
        };
        let worse = if figure.kind == Kind::Throughput { -1.0 } else { 1.0 };
        Self { method, risk, scale, worse, tolerance, allowance }
    }

    fn run(&self, pooled: [f64; 2], each: [&[f64]; 2]) -> Outcome {
        let linear =
            |values: &[f64]| values.iter().map(|v| self.scale.linear(*v)).collect::<Vec<_>>();
        let difference = match self.method {
            Method::Welch => Difference::welch(&linear(each[0]), &linear(each[1])),
            Method::Paired => Difference::paired(&linear(each[0]), &linear(each[1])),
            Method::Allowance => return self.against_allowance(pooled),
        };
        let (estimate, margin) = (difference.estimate, difference.margin(self.risk));
        let worsening = |offset: f64| self.scale.change(self.worse * estimate + offset);
        let verdict = if worsening(-margin) > 0.0 && worsening(0.0) > self.tolerance {
            Regressed
        } else if worsening(margin) < 0.0 && worsening(0.0) < -self.tolerance {
            Improved
        } else if worsening(margin) < 2.0 * self.tolerance {
            Unchanged
        } else {
            Inconclusive
        };
        let interval = [estimate - margin, estimate + margin].map(|end| self.scale.change(end));
        Outcome { estimate: self.scale.change(estimate), interval: Some(interval), verdict }
    }

    fn against_allowance(&self, [base, new]: [f64; 2]) -> Outcome {
        let difference = self.scale.linear(new) - self.scale.linear(base);
        let [worsening, gain] =
            [self.worse, -self.worse].map(|s| self.scale.change(s * difference));
        let same = self.allowance.max(self.tolerance);
        let verdict = if worsening > same + self.allowance {
            Regressed
        } else if gain > same + self.allowance {
            Improved
        } else if worsening <= same {
            Unchanged
        } else {
            Inconclusive
        };
        Outcome { estimate: self.scale.change(difference), interval: None, verdict }
    }
}
