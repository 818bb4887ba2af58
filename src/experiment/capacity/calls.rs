//! Whether a target keeps up with each call of a mix. A queue of a rare call barely shows in the totals.

use crate::result::{CallStats, Totals};

use super::trend::{CLIMB_CALLS, completed_and_growth, is_climb};

/// The number of calls in flight varies by chance, by about its square root. A backlog has grown
/// when it rose by this many times that.
const BY_CHANCE: f64 = 3.0;

/// One call of the mix, over the intervals of a step.
#[derive(Default)]
pub struct CallHistory {
    pub name: String,
    intervals: Vec<CallInterval>,
}

struct CallInterval {
    totals: Totals,
    least_us: Option<u64>,
    median_us: Option<u64>,
}

/// The sign that a call's queue is growing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Queue {
    /// The calls that ended in the second half, as a share of those scheduled in it.
    pub completed: f64,
    /// Its latency at the start and at the end, in microseconds. It is `None` if the backlog alone shows the queue.
    pub climb: Option<(u64, u64)>,
}

impl CallHistory {
    /// Adds the call's part of the next interval.
    pub fn push(&mut self, call: &CallStats) {
        self.name.clone_from(&call.name);
        let summary = call.latency_us.summary();
        let (least_us, median_us) = (summary.min, summary.p50);
        self.intervals.push(CallInterval { totals: call.totals, least_us, median_us });
    }

    /// A mix has many calls, each with few samples, so each sign has to be too strong for chance.
    pub fn queue(&self, elapsed_s: f64) -> Option<Queue> {
        let (count, intervals) = (self.intervals.len(), &self.intervals);
        let (first_half, second_half) = intervals.split_at(count / 2);
        // The backlog of a call that takes over half a step grows without any queue.
        first_half.iter().find(|one| one.totals.ok > 0)?;
        let totals: Vec<_> = intervals.iter().map(|one| one.totals).collect();
        let (completed, [before, growth]) = completed_and_growth(&totals);
        if completed < 0.99 && growth as f64 > 1.0 + BY_CHANCE * (before as f64 + 1.0).sqrt() {
            return Some(Queue { completed, climb: None });
        }

        // A queue delays every call, so even the quickest of the last ones is slower than the first ones were.
        let start = with_enough_calls(first_half.iter(), count / 4)?;
        let mut medians: Vec<_> = start.iter().filter_map(|one| one.median_us).collect();
        medians.sort_unstable();
        let end = with_enough_calls(second_half.iter().rev(), count.div_ceil(7))?;
        let climb = (medians[medians.len() / 2], end.iter().filter_map(|one| one.least_us).min()?);
        is_climb(climb, elapsed_s).then_some(Queue { completed, climb: Some(climb) })
    }
}

/// The first `least` of these intervals, or as many more as it takes to hold enough ok calls.
fn with_enough_calls<'a>(
    intervals: impl Iterator<Item = &'a CallInterval>,
    least: usize,
) -> Option<Vec<&'a CallInterval>> {
    let (mut taken, mut calls) = (Vec::new(), 0);
    for interval in intervals {
        taken.push(interval);
        calls += interval.totals.ok;
        if taken.len() >= least && calls >= CLIMB_CALLS {
            return Some(taken);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A step in which one flow in twenty is this call, chosen as a script chooses, until it has been
    /// due 80 times. `ends_at` gives the time at which a call that starts at a given time ends.
    fn step(rate: f64, first_flow: u64, mut ends_at: impl FnMut(f64) -> f64) -> Option<Queue> {
        const FLOWS: u64 = 1600;
        let length_s = FLOWS as f64 / rate;
        let mut intervals = vec![CallStats::default(); 20];
        let is_due =
            |flow: &u64| (first_flow + flow).wrapping_mul(0x9e37_79b9_7f4a_7c15) < u64::MAX / 20;
        for start in (0..FLOWS).filter(is_due).map(|flow| flow as f64 / rate) {
            let end = ends_at(start);
            intervals[(start / length_s * 20.0) as usize].totals.scheduled += 1;
            if let Some(interval) = intervals.get_mut((end / length_s * 20.0) as usize) {
                interval.totals.ok += 1;
                interval.latency_us.record_us(((end - start) * 1e6) as u64);
            }
        }
        let mut history = CallHistory::default();
        intervals.iter().for_each(|interval| history.push(interval));
        history.queue(length_s)
    }

    #[test]
    fn a_rare_call_with_one_worker_queues_just_above_its_capacity_and_not_below() {
        let with_worker = |rate, first_flow| {
            let mut free_at = 0.0;
            step(rate, first_flow, |start| {
                free_at = start.max(free_at) + 0.1;
                free_at
            })
        };
        for first_flow in (0..20).map(|n| n * 1013) {
            for rate in [50.0, 190.0, 195.0] {
                assert_eq!(with_worker(rate, first_flow), None, "{rate}");
            }
            for rate in [208.0, 240.0, 480.0] {
                let served = rate * with_worker(rate, first_flow).expect("a queue").completed;
                // The second half has about 40 calls, so this allows for four.
                assert!((served - 200.0).abs() < rate / 10.0, "{served} of {rate}");
            }
        }
    }

    #[test]
    fn a_call_that_is_only_slow_or_erratic_has_no_queue() {
        let mut random = fastrand::Rng::with_seed(1);
        for mean_s in [0.01, 0.3, 1.0] {
            let erratic = |_: &u32| step(200.0, 0, |at| at - mean_s * random.f64().ln()).is_some();
            assert!((0..50).filter(erratic).count() <= 1, "{mean_s}");
        }
        assert_eq!(step(200.0, 0, |start| start + 6.0), None);
    }
}
