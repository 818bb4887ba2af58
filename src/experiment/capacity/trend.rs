//! Whether a target keeps up with a steady rate, read from a step's intervals.

use crate::result::{Interval, Totals};

/// Latency is climbing when it ends this many times higher than in the first half,
const CLIMB_FACTOR: f64 = 1.5;
/// and the rise is at least this share of the step's length: what a queue gains at 0.3% over capacity.
const CLIMB_SHARE: f64 = 0.002;
pub const CLIMB_CALLS: u64 = 10;

#[derive(Clone, Copy, Debug, Default)]
pub struct Trend {
    /// The calls that ended in the second half, as a share of those scheduled in it.
    pub completed: f64,
    /// The calls that this share lacks.
    shortfall: i64,
    /// The median latency in the first half and at the end, in microseconds, if it is climbing.
    pub climb: Option<(u64, u64)>,
}

impl Trend {
    pub fn of(series: &[Interval]) -> Self {
        let (count, half) = (series.len(), series.len() / 2);
        let few = count.div_ceil(7).min(half);
        let totals: Vec<_> = series.iter().map(|interval| interval.totals).collect();
        let (completed, [_, shortfall]) = completed_and_growth(&totals);

        let medians = |part: &[Interval]| {
            let mut medians: Vec<_> =
                part.iter().filter_map(|one| one.latency_us.summary.p50).collect();
            medians.sort_unstable();
            medians
        };
        // At a low rate the end is read over more intervals, as one slow call is no trend.
        let calls_from =
            |start: usize| series[start..].iter().map(|one| one.totals.ok).sum::<u64>();
        let end =
            (half..=count - few).rfind(|&start| calls_from(start) >= CLIMB_CALLS).unwrap_or(half);
        let (early, late) = (medians(&series[..half]), medians(&series[end..]));
        let elapsed_s = series.last().map_or(0.0, Interval::end_s);
        let ends = early.get(early.len() / 2).copied().zip(late.first().copied());
        Self { completed, shortfall, climb: ends.filter(|ends| is_climb(*ends, elapsed_s)) }
    }

    /// One call more in flight is only where the boundary fell.
    pub fn has_fallen_behind(&self) -> bool {
        self.completed < 0.99 && self.shortfall > 1
    }

    pub fn is_steady(&self) -> bool {
        !self.has_fallen_behind() && self.climb.is_none()
    }
}

/// The share of the second half's calls that were completed; and the backlog at the middle, with its growth since.
///
/// An overloaded queue never gets shorter, and one that met a stall does. So the backlog at each end
/// of the half is read as the least of its last few intervals.
pub fn completed_and_growth(intervals: &[Totals]) -> (f64, [i64; 2]) {
    let (count, half) = (intervals.len(), intervals.len() / 2);
    let few = count.div_ceil(7).min(half);
    let backlogs: Vec<_> = (intervals.iter())
        .scan(0, |backlog, totals| {
            *backlog +=
                totals.scheduled as i64 - (totals.ok + totals.failed + totals.cancelled) as i64;
            Some(*backlog)
        })
        .collect();
    let backlog_at = |end: usize| backlogs[end - few..end].iter().copied().min().unwrap_or(0);
    let scheduled: u64 = intervals[half..].iter().map(|totals| totals.scheduled).sum();
    let growth = (backlog_at(count) - backlog_at(half)).max(0);
    ((1.0 - growth as f64 / scheduled.max(1) as f64).max(0.0), [backlog_at(half), growth])
}

/// Whether latency, in microseconds, rose as it does when a queue grows for `elapsed_s`.
pub fn is_climb((from, to): (u64, u64), elapsed_s: f64) -> bool {
    to as f64 > (from as f64 * CLIMB_FACTOR).max(from as f64 + elapsed_s * CLIMB_SHARE * 1e6)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Five seconds of 1,000 calls an interval. `interval` gives each one's completions and median.
    fn trend(interval: impl Fn(u64) -> (u64, u64)) -> Trend {
        let build = |n: u64| {
            let (ok, p50) = interval(n);
            let totals = Totals { scheduled: 1000, ok, ..Totals::default() };
            let mut one = Interval {
                start_s: n as f64 / 4.0,
                length_s: 0.25,
                totals,
                latency_us: Default::default(),
            };
            one.latency_us.summary.p50 = Some(p50);
            one
        };
        Trend::of(&(0..20).map(build).collect::<Vec<_>>())
    }

    #[test]
    fn a_growing_queue_is_not_steady() {
        assert!((trend(|_| (980, 10_000)).completed - 0.98).abs() < 0.001);
        assert!(!trend(|_| (980, 10_000)).is_steady() && trend(|_| (995, 10_000)).is_steady());
        assert_eq!(trend(|n| (995, 10_000 + n * 1250)).climb, Some((16_250, 31_250)));
    }

    #[test]
    fn a_stall_a_slow_server_and_jitter_are_steady() {
        assert!(trend(|n| if n == 19 { (300, 90_000) } else { (1000, 10_000) }).is_steady());
        assert!(trend(|n| (if n < 4 { 0 } else { 1000 }, 1_000_000)).is_steady());
        assert_eq!(trend(|n| (1, if n > 16 { 75_000 } else { 10_000 })).climb, None);
        assert!(trend(|n| (1000, if n > 12 { 400 } else { 100 })).is_steady());
    }
}
