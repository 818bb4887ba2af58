//! The statistical test of one figure: an interval for its change, held against limits.

use super::{
    kind::Kind,
    sample::{Sample, Samples, View},
};
use crate::{
    result::compare::{
        Method, Scale, Tolerance,
        Verdict::{
            Improved, Inconclusive, Regressed, Unchanged, {self},
        },
    },
    stats::{Difference, Pooled},
};

/// What single runs of an unchanged server are allowed to differ by: up to p90, and beyond it.
pub const ALLOWANCE: [f64; 2] = [0.2, 0.4];
/// The chance that a figure passes although it is worse than a pass allows. Every figure has to
/// pass, so they do not need to divide this risk between them.
pub const FALSE_PASS_RATE: f64 = 0.025;
/// The share of calls that may turn slow, with enough repetitions and without.
const SLOW_TOLERANCE: f64 = 0.002;
const SLOW_ALLOWANCE: f64 = 0.01;
/// A percentile is read from each repetition if each has this many calls beyond it, and is pooled otherwise.
const REPETITION_BEYOND: u64 = 20;

pub struct Test<'a> {
    kind: Kind,
    method: Method,
    sides: &'a [Samples<'a>; 2],
    pub scale: Scale,
    pub tolerance: f64,
    limits: Limits,
}

/// What a figure's worsening is held against.
struct Limits {
    /// A regression has an estimate above this,
    regressed: f64,
    /// and its whole interval is above this.
    floor: f64,
    /// A pass has an estimate of at most this,
    unchanged: f64,
    /// and its whole interval is below this.
    ceiling: f64,
}

pub struct TestResult {
    pub verdict: Verdict,
    pub estimate: f64,
    /// `None` if it lacks an end, or was not measured.
    pub interval: Option<[f64; 2]>,
    /// Whether it is probably worse, even if that is not sure enough to raise an alarm.
    pub is_suspect: bool,
    /// Whether the interval assumes independent calls, because a side could not be cut into blocks.
    pub lacks_blocks: bool,
    /// Whether the figure is infinite somewhere, so that the estimate means nothing.
    pub has_timeouts: bool,
    /// How many times as much data would decide it, if the estimate stayed where it is.
    pub shortfall: Option<f64>,
}

/// What is known about the change from base to new, on the linear scale.
enum Evidence<'a> {
    Means(Difference),
    Quantiles {
        sides: [&'a Pooled; 2],
        quantile: f64,
        values: [f64; 2],
        /// The change in the percentile of a typical repetition, if that too is beyond the tolerance.
        /// A tail that is worse throughout shows there sooner than in the pooled bounds.
        typical: Option<Difference>,
    },
    /// One value a side, with no measure of the noise.
    Single(f64),
}

impl<'a> Test<'a> {
    pub fn new(kind: Kind, sides: &'a [Samples; 2], method: Method, given: Tolerance) -> Self {
        let (scale, tolerance, allowance) = match kind {
            Kind::Quantile(0.99..) => (Scale::Relative, given.tail(), ALLOWANCE[1]),
            Kind::Quantile(_) | Kind::Throughput => (Scale::Relative, given.typical, ALLOWANCE[0]),
            Kind::Slow(_) => (Scale::Absolute, SLOW_TOLERANCE, SLOW_ALLOWANCE),
            Kind::ErrorRate | Kind::Cancelled => {
                let [(usual, base), (_, new)] = sides.each_ref().map(|side| {
                    let share = side.whole.read(kind, View::Observed).unwrap_or(0.0);
                    (share, share * (1.0 - share) / side.whole.calls.totals.scheduled.max(1) as f64)
                });
                (Scale::Absolute, given.errors + given.typical * usual, 2.0 * (base + new).sqrt())
            }
        };
        // A share cannot be read from a repetition that has none of the calls.
        let has_gaps = || {
            let mut repetitions = sides.iter().flat_map(|side| &side.repetitions);
            repetitions.any(|one| one.read(kind, View::Observed).is_none())
        };
        let method =
            if scale == Scale::Absolute && has_gaps() { Method::Allowance } else { method };

        let (same, twice) = (allowance.max(tolerance), 2.0 * tolerance);
        let (regressed, floor, unchanged, ceiling) = match (method, kind) {
            (Method::Welch | Method::Paired, _) => (tolerance, 0.0, twice, twice),
            (_, Kind::Slow(_)) => (allowance, 0.0, allowance, allowance),
            (_, Kind::ErrorRate | Kind::Cancelled) => (same + allowance, 0.0, same, same),
            _ => (same + allowance, ALLOWANCE[0], twice.min(same), twice.max(allowance)),
        };
        let limits = Limits { regressed, floor, unchanged, ceiling };
        Self { kind, method, sides, scale, tolerance, limits }
    }

    /// `risk` is the chance of wrongly finding a change in one given direction.
    /// Returns `None` if a side has no calls to read the figure from.
    pub fn run(&self, view: View, risk: f64) -> Option<TestResult> {
        let (evidence, has_timeouts) = self.evidence(view)?;
        let is_less_worse = self.kind == Kind::Throughput;
        let sign = if is_less_worse { -1.0 } else { 1.0 };
        let [alarm, pass] = [risk, FALSE_PASS_RATE].map(|risk| {
            let [low, high] = evidence.bounds(risk, self.scale);
            if is_less_worse { [-high, -low] } else { [low, high] }
        });
        let [worse, gain] = [1.0, -1.0].map(|way| move |by: f64| self.scale.change(way * by));
        let Limits { regressed, floor, unchanged, ceiling } = self.limits;
        let (estimate, low, high) = (sign * evidence.estimate(), alarm[0], pass[1]);
        let verdict = if worse(low) > floor && worse(estimate) > regressed {
            Regressed
        } else if gain(alarm[1]) > floor && gain(estimate) > regressed {
            Improved
        } else if worse(high) <= ceiling && worse(estimate) <= unchanged {
            Unchanged
        } else {
            Inconclusive
        };

        let ends = if is_less_worse { [-high, -low] } else { [low, high] };
        let is_measured = !matches!(evidence, Evidence::Single(_)) && (high - low).is_finite();
        // An interval narrows with the square root of the amount of data.
        let to_reach = |end: f64, limit: f64| {
            ((worse(end) - worse(estimate)) / (limit - worse(estimate))).powi(2)
        };
        let to_pass = (worse(estimate) < unchanged).then(|| to_reach(high, ceiling));
        let to_fail = (worse(estimate) > regressed).then(|| to_reach(low, floor));
        let is_pooled = matches!(self.kind, Kind::Slow(_)) && self.method == Method::Allowance
            || matches!(evidence, Evidence::Quantiles { .. });
        Some(TestResult {
            verdict,
            estimate: self.scale.change(evidence.estimate()),
            interval: is_measured.then(|| ends.map(|end| self.scale.change(end))),
            is_suspect: worse(pass[0]) > floor && worse(estimate) > unchanged,
            lacks_blocks: is_pooled && !self.sides.iter().all(|one| one.pooled(view).has_blocks()),
            has_timeouts,
            shortfall: to_pass.into_iter().chain(to_fail).reduce(f64::min).filter(|_| is_measured),
        })
    }

    /// The evidence, and whether any of the values behind it is infinite.
    fn evidence(&self, view: View) -> Option<(Evidence<'a>, bool)> {
        let [base, new] = self.sides.each_ref().map(|side| side.whole.read(self.kind, view));
        let whole = [base?, new?];
        let pooled = || self.sides.each_ref().map(|side| side.pooled(view));
        let is_too_thin = matches!(self.kind, Kind::Quantile(quantile)
            if !self.has_in_each(REPETITION_BEYOND, quantile, view));
        if self.method != Method::Allowance && !is_too_thin {
            let (difference, has_timeouts) =
                self.over_repetitions(|one| one.read(self.kind, view))?;
            return Some((Evidence::Means(difference), has_timeouts));
        }
        let values @ [base, new] = whole.map(|value| self.scale.linear(value));
        let evidence = match self.kind {
            Kind::Quantile(quantile) => {
                let typical = self.typical_worsening(quantile, view);
                Evidence::Quantiles { sides: pooled(), quantile, values, typical }
            }
            Kind::Slow(cut) => {
                let [base, new] = pooled().map(|side| side.share_over(cut as f64));
                Evidence::Means(Difference::between(base, new))
            }
            _ => Evidence::Single(new - base),
        };
        Some((evidence, whole.contains(&f64::INFINITY)))
    }

    /// Whether every repetition has this many calls beyond the quantile.
    fn has_in_each(&self, calls: u64, quantile: f64, view: View) -> bool {
        let mut repetitions = self.sides.iter().flat_map(|side| &side.repetitions);
        repetitions.all(|one| one.latency(view).beyond(quantile) >= calls)
    }

    fn typical_worsening(&self, quantile: f64, view: View) -> Option<Difference> {
        if self.method == Method::Allowance || !self.has_in_each(1, quantile, view) {
            return None;
        }
        let (typical, _) = self.over_repetitions(|one| one.latency(view).interpolated(quantile))?;
        (self.scale.change(typical.estimate) > self.limits.regressed).then_some(typical)
    }

    /// The change in what `read` gives for each repetition, and whether any of it is infinite.
    fn over_repetitions(
        &self,
        read: impl Fn(&Sample) -> Option<f64>,
    ) -> Option<(Difference, bool)> {
        let each = |side: &Samples| side.repetitions.iter().map(&read).collect::<Option<Vec<_>>>();
        let [base, new] = [each(&self.sides[0])?, each(&self.sides[1])?];
        let has_timeouts = base.iter().chain(&new).any(|value| value.is_infinite());
        let [base, new] = [base, new]
            .map(|side| side.into_iter().map(|value| self.scale.linear(value)).collect::<Vec<_>>());
        let difference = match self.method {
            Method::Paired => Difference::paired(&base, &new),
            _ => Difference::welch_with_drift(&base, &new),
        };
        Some((difference, has_timeouts))
    }
}

impl Evidence<'_> {
    fn estimate(&self) -> f64 {
        match *self {
            Self::Means(difference) => difference.estimate,
            Self::Quantiles { values: [base, new], .. } => new - base,
            Self::Single(difference) => difference,
        }
    }

    /// Each bound is wrong with probability `risk`, and is infinite if the calls are too few.
    fn bounds(&self, risk: f64, scale: Scale) -> [f64; 2] {
        let [down, up] = match *self {
            Self::Means(difference) => [difference.margin(risk); 2],
            Self::Quantiles { sides, quantile, values, typical } => {
                // The margins of two sides add as squares (Zou and Donner's MOVER interval).
                let [base, new] = [0, 1].map(|side| {
                    let margin = |bound| (scale.linear(bound) - values[side]).abs();
                    sides[side].bounds(quantile, risk).map(|end| end.map_or(f64::INFINITY, margin))
                });
                // This is a second chance of an alarm, so it is taken at half the risk.
                let by_typical = typical.map_or(f64::INFINITY, |typical| {
                    (self.estimate() - typical.estimate).max(0.0) + typical.margin(risk / 2.0)
                });
                [new[0].hypot(base[1]).min(by_typical), new[1].hypot(base[0])]
            }
            Self::Single(_) => [0.0; 2],
        };
        [self.estimate() - down, self.estimate() + up]
    }
}
