//! Which rate to try next: arithmetic on the steps so far.
//!
//! Noise makes a step fail far more often than it makes one pass, so no single failure is final:
//! both ends of the bracket are tried again, and each rate goes by the majority of its steps.

use crate::result::{Limit, Step, StepOutcome};

/// The search ends on a bracket this narrow.
const RESOLUTION: f64 = 1.02;
/// Just inside it, so that rounding cannot cost a step.
const STRIDE: f64 = 1.018;
/// A rate is tried this far under an estimate of the capacity, where it should pass.
const UNDERSHOOT: f64 = 0.99;
/// Estimates that have led to this many failed rates are no longer followed.
const MAX_MISLEADING: usize = 3;

#[derive(Clone, Copy, Debug)]
pub enum Start {
    /// A rate that is likely to be well under the capacity.
    From(f64),
    /// A guess at the capacity.
    Near(f64),
}

pub struct RateSelector {
    pub start: Start,
    pub floor: f64,
    pub ceiling: f64,
    /// How many steps the answer has to pass.
    pub passes: usize,
}

pub enum Next {
    Try(f64),
    Done(Limit),
}

impl RateSelector {
    pub fn next(&self, steps: &[Step]) -> Next {
        let next = match (bracket(steps), self.start) {
            ([None, None], Start::From(rate)) => rate,
            ([None, None], Start::Near(guess)) => guess * UNDERSHOOT,
            ([Some(low), None], _) if low >= self.ceiling => {
                return self.confirm(steps, low, Limit::MaxRate);
            }
            ([Some(low), None], Start::From(_)) => low * 2.0,
            ([Some(low), None], Start::Near(guess)) => beyond(low, guess).min(low * 2.0),
            ([None, Some(high)], _) if high <= self.floor => {
                return blame(steps, high).map_or(Next::Try(high), Next::Done);
            }
            ([None, Some(high)], _) => match (failed_rates(steps, high), estimate(steps, high)) {
                (1, Some(estimate)) => under(high, estimate).max(high / 8.0),
                (..=2, estimate) => estimate.unwrap_or(high).clamp(high / 8.0, high / 2.0),
                _ => high / 4.0,
            },
            ([Some(low), Some(high)], _) if high <= low * RESOLUTION => {
                return blame(steps, high)
                    .map_or(Next::Try(high), |limit| self.confirm(steps, low, limit));
            }
            ([Some(low), Some(high)], _) => between(steps, low, high),
        };
        Next::Try(rounded(next).max(self.floor).min(self.ceiling))
    }

    fn confirm(&self, steps: &[Step], low: f64, limit: Limit) -> Next {
        if votes(steps, low).passed >= self.passes { Next::Done(limit) } else { Next::Try(low) }
    }
}

/// The highest rate that passed at least half of its steps, and the lowest rate above it.
pub fn bracket(steps: &[Step]) -> [Option<f64>; 2] {
    let rates = || steps.iter().map(|step| step.rate);
    let holds = |rate: &f64| {
        let Votes { passed, failed, spoiled } = votes(steps, *rate);
        passed * 2 >= failed * 2 + spoiled
    };
    let low = rates().filter(holds).reduce(f64::max);
    [low, rates().filter(|rate| low.is_none_or(|low| *rate > low)).reduce(f64::min)]
}

/// To four digits, which read better and are finer than the search.
pub fn rounded(rate: f64) -> f64 {
    format!("{rate:.3e}").parse().expect("a number was just formatted")
}

fn between(steps: &[Step], low: f64, high: f64) -> f64 {
    let middle = (low * high).sqrt();
    let estimate = estimate(steps, high).filter(|_| failed_rates(steps, high) <= MAX_MISLEADING);
    let Some(estimate) = estimate else { return middle };
    let is_near_miss = estimate > high * 0.8 && blame(steps, high).is_none();
    match low / estimate {
        _ if under(high, estimate) > low * 1.005 => under(high, estimate),
        ..=1.005 => (low * STRIDE).min(middle),
        // The target has since done more than it managed in that step, so the failure is suspect.
        _ if is_near_miss => high,
        _ => middle,
    }
}

fn under(high: f64, estimate: f64) -> f64 {
    (estimate * UNDERSHOOT).min(high / STRIDE)
}

/// The further an estimate has been left behind, the longer the stride.
fn beyond(low: f64, estimate: f64) -> f64 {
    low * (low / estimate).powi(2).max(STRIDE)
}

/// Who is at fault for `high`, once enough steps agree that it is too much.
fn blame(steps: &[Step], high: f64) -> Option<Limit> {
    // Far too much load shows what the target can serve, and so speaks for the rates just above that.
    let is_second_opinion = |step: &Step| {
        let is_overload = step.rate > high * 1.25 && step.outcome == StepOutcome::FellBehind;
        is_overload && served(step).is_some_and(|served| (high / 1.03..high).contains(&served))
    };
    match votes(steps, high) {
        _ if steps.iter().any(is_second_opinion) => Some(Limit::Target),
        Votes { failed: 3.., .. } => Some(Limit::Target),
        // Two steps that lost far more than a near miss would have may both have met a stall.
        Votes { failed: 2, .. } => {
            estimate(steps, high).is_none_or(|served| served > high * 0.96).then_some(Limit::Target)
        }
        Votes { failed, spoiled, .. } => (failed + spoiled >= 3).then_some(Limit::Generator),
    }
}

/// The most that was served while `rate` was too much.
fn estimate(steps: &[Step], rate: f64) -> Option<f64> {
    steps.iter().filter(|step| step.rate == rate).filter_map(served).reduce(f64::max)
}

/// The part of a failed step's rate that was served, unless it failed only by being slow.
fn served(step: &Step) -> Option<f64> {
    let ok = step.totals.ok as f64 / (step.totals.ok + step.totals.failed).max(1) as f64;
    let share = step.completed.min(1.0) * ok;
    let is_telling = step.outcome == StepOutcome::LatencyClimbed || share < 0.99;
    (is_telling && !step.is_sustained()).then_some(step.rate * share)
}

/// How many different rates have been tried from `high` up.
fn failed_rates(steps: &[Step], high: f64) -> usize {
    let rates = steps.iter().filter(|step| step.rate >= high).map(|step| step.rate.to_bits());
    rates.collect::<std::collections::HashSet<_>>().len()
}

/// How the steps at one rate went.
struct Votes {
    passed: usize,
    failed: usize,
    /// By the generator, which a busy moment of its machine is enough for. Each is half a failure.
    spoiled: usize,
}

fn votes(steps: &[Step], rate: f64) -> Votes {
    let outcomes = || steps.iter().filter(|step| step.rate == rate).map(|step| step.outcome);
    let [passed, spoiled] = [StepOutcome::Sustained, StepOutcome::GeneratorGaveOut]
        .map(|wanted| outcomes().filter(|outcome| *outcome == wanted).count());
    Votes { passed, failed: outcomes().count() - passed - spoiled, spoiled }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::result::Totals;

    /// The answer, what limited it and the steps taken. `server` gives a rate's outcome and completed share.
    fn search(
        start: Start,
        mut server: impl FnMut(f64) -> (StepOutcome, f64),
    ) -> (f64, Limit, usize) {
        let (rate_selector, mut steps) =
            (RateSelector { start, floor: 2.0, ceiling: 1e6, passes: 2 }, Vec::new());
        loop {
            let rate = match rate_selector.next(&steps) {
                Next::Try(rate) => rate,
                Next::Done(limit) => {
                    return (bracket(&steps)[0].unwrap_or(0.0), limit, steps.len());
                }
            };
            let (outcome, completed) = server(rate);
            let totals = Totals { ok: 1, ..Totals::default() };
            let (reason, throughput, latency_us, lag_us) = Default::default();
            steps.push(Step {
                rate,
                outcome,
                reason,
                throughput,
                completed,
                totals,
                latency_us,
                lag_us,
            });
            assert!(steps.len() < 60, "{steps:?}");
        }
    }

    fn queue(capacity: f64, rate: f64) -> (StepOutcome, f64) {
        if rate <= capacity {
            (StepOutcome::Sustained, 1.0)
        } else {
            (StepOutcome::FellBehind, capacity / rate)
        }
    }

    #[test]
    fn every_kind_of_limit_is_found_to_two_percent_in_fifteen_steps() {
        let servers = [
            queue,
            |limit, rate| {
                (
                    if rate <= limit {
                        StepOutcome::Sustained
                    } else {
                        StepOutcome::MissedThreshold
                    },
                    1.0,
                )
            },
            // One that thrashes, so that what it serves under overload misleads.
            |limit, rate| if rate <= limit { queue(limit, rate) } else { queue(limit / 3.0, rate) },
        ];
        for (server, capacity) in
            servers.into_iter().flat_map(|s| (100..1000).map(move |c| (s, c.into())))
        {
            for start in [Start::From(180.0), Start::Near(400.0)] {
                let (found, limit, steps) = search(start, |rate| server(capacity, rate));
                assert!(
                    found <= capacity && found * RESOLUTION >= capacity,
                    "{found} of {capacity}"
                );
                let most = if matches!(start, Start::From(_)) { 15 } else { 18 };
                assert!(
                    limit == Limit::Target && steps <= most,
                    "{steps} steps for {capacity} from {start:?}"
                );
            }
        }
    }

    #[test]
    fn a_step_in_ten_that_fails_by_chance_seldom_moves_the_answer() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut noisy = |rate: f64| match random.f64() < 0.1 {
            true => queue(rate.min(400.0) * (0.85 + random.f64() * 0.13), rate),
            false => queue(400.0, rate),
        };
        let right = (0..1000).filter(|_| search(Start::From(180.0), &mut noisy).0 >= 380.0).count();
        assert!(right >= 970, "{right}");
    }

    #[test]
    fn a_search_ends_at_its_floor_at_its_ceiling_and_at_the_generator() {
        let start = Start::From(100.0);
        assert!(matches!(
            search(start, |_| (StepOutcome::MissedThreshold, 0.95)),
            (0.0, Limit::Target, ..=8)
        ));
        assert!(matches!(
            search(start, |_| (StepOutcome::Sustained, 1.0)),
            (1e6, Limit::MaxRate, _)
        ));
        let weak = |rate| {
            if rate < 900.0 {
                queue(900.0, rate)
            } else {
                (StepOutcome::GeneratorGaveOut, 900.0 / rate)
            }
        };
        assert_eq!(search(start, weak).1, Limit::Generator);
    }
}
