//! When each call is planned: arithmetic on the load alone. Times are seconds since the measured window opened.

use crate::scenario::{Load, Pace, Stage};

/// Keeps a product such as 0.1 × 30 from rounding up to one call more.
const ROUNDING: f64 = 1e-6;

/// One worker's share of the calls of a whole test: every `count`th, from `index`.
#[derive(Clone, Copy, Debug)]
pub struct Partition {
    pub index: u64,
    pub count: u64,
}

impl Partition {
    pub fn new(load: &Load, worker: usize, workers: usize) -> Self {
        Self {
            index: load.shard.index + load.shard.count * worker as u64,
            count: load.shard.count * workers as u64,
        }
    }

    /// How many of the numbers below `total` are this lane's.
    pub fn share(self, total: u64) -> u64 {
        total.saturating_sub(self.index).div_ceil(self.count)
    }
}

/// The length of the measured window, unless a number of calls ends it.
pub fn window(load: &Load) -> Option<f64> {
    load.calls.is_none().then(|| load.stages.iter().map(|stage| stage.duration.as_secs_f64()).sum())
}

/// The most calls per second, or callers, at any time.
pub fn peak(load: &Load) -> f64 {
    load.stages.iter().map(|stage| stage.from.max(stage.to)).fold(0.0, f64::max)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arrival {
    /// The call's number in the whole test, warm-up included.
    pub number: u64,
    /// Negative in the warm-up.
    pub at: f64,
}

/// The planned calls of one lane of an open loop, in order.
pub struct Arrivals {
    stages: Vec<Stage>,
    /// The current stage, its start, and the calls expected before it.
    stage: (usize, f64, f64),
    /// The calls expected between the opening of the window and the next arrival.
    position: f64,
    number: u64,
    stride: u64,
    /// What is left of the lane's share, when a number of calls ends the test.
    quota: Option<u64>,
    poisson: Option<fastrand::Rng>,
}

impl Arrivals {
    pub fn new(load: &Load, partition: Partition, first_number: u64) -> Self {
        let warming = (load.stages[0].from * load.warmup.as_secs_f64() + ROUNDING) as u64;
        let number = (warming + partition.index) % partition.count;
        // Independent Poisson lanes add up to a Poisson process.
        let seed = (load.seed ^ first_number.rotate_left(32))
            .wrapping_add(partition.index.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let poisson = matches!(load.pace, Pace::Poisson).then(|| fastrand::Rng::with_seed(seed));
        let mut arrivals = Self {
            stages: load.stages.clone(),
            stage: (0, 0.0, 0.0),
            position: -(warming as f64),
            number: first_number + number,
            stride: partition.count,
            quota: load.calls.map(|calls| partition.share(calls)),
            poisson,
        };
        arrivals.position +=
            if arrivals.poisson.is_some() { arrivals.gap() } else { number as f64 };
        arrivals
    }

    fn gap(&mut self) -> f64 {
        self.stride as f64 * self.poisson.as_mut().map_or(1.0, |random| -(1.0 - random.f64()).ln())
    }

    /// When `position` calls are expected, or `None` if the stages end first.
    fn time_of(&mut self, position: f64) -> Option<f64> {
        if position < 0.0 || self.quota.is_some() {
            return Some(position / self.stages[0].from);
        }
        loop {
            let (index, start, before) = self.stage;
            let &Stage { duration, from, to } = self.stages.get(index)?;
            let length = duration.as_secs_f64();
            let (within, calls) = ((position - before).max(0.0), (from + to) / 2.0 * length);
            if within < calls - ROUNDING {
                // Solves from·t + slope·t²/2 = within, in the form that is exact for a flat stage.
                let rate_then = (from * from + 2.0 * (to - from) / length * within).max(0.0).sqrt();
                return Some(
                    start + if within == 0.0 { 0.0 } else { 2.0 * within / (from + rate_then) },
                );
            }
            self.stage = (index + 1, start + length, before + calls);
        }
    }
}

impl Iterator for Arrivals {
    type Item = Arrival;

    fn next(&mut self) -> Option<Arrival> {
        if let (Some(quota), true) = (&mut self.quota, self.position >= 0.0) {
            *quota = quota.checked_sub(1)?;
        }
        let arrival = Arrival { number: self.number, at: self.time_of(self.position)? };
        self.position += self.gap();
        self.number += self.stride;
        Some(arrival)
    }
}

/// The next span, ending after `now`, in which the caller of this rank is part of a closed loop.
pub fn shift(load: &Load, rank: usize, now: f64) -> Option<(f64, f64)> {
    let rank = rank as f64;
    if now < 0.0 && load.stages[0].from > rank {
        return Some((now, 0.0));
    }
    if load.calls.is_some() {
        return (load.stages[0].from > rank).then_some((now, f64::INFINITY));
    }
    let mut end = 0.0;
    load.stages.iter().find_map(|&Stage { duration, from, to }| {
        let (start, length) = (end, duration.as_secs_f64());
        end += length;
        let crossing = start + length * (rank - from) / (to - from);
        let span = match (from > rank, to > rank) {
            (true, true) => (start, end),
            (false, true) => (crossing, end),
            (true, false) => (start, crossing),
            (false, false) => return None,
        };
        (span.1 > now).then_some(span)
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn all_lanes(load: &Load, count: u64) -> Vec<Arrival> {
        let mut all: Vec<_> = (0..count)
            .flat_map(|index| Arrivals::new(load, Partition { index, count }, 0))
            .collect();
        all.sort_by_key(|arrival| arrival.number);
        all
    }

    #[test]
    fn lanes_share_the_same_plan_however_many_they_are() {
        let load = Load {
            warmup: Duration::from_millis(500),
            ..Load::open(30.0, Duration::from_millis(1100))
        };
        let whole = all_lanes(&load, 1);
        assert_eq!(whole.len(), 15 + 33);
        assert_eq!((whole[0].at, whole[15].at, whole[45].at), (-0.5, 0.0, 1.0));
        assert_eq!(all_lanes(&load, 7), whole);
        let counted = Load { calls: Some(100), ..load };
        assert_eq!(all_lanes(&counted, 7).iter().filter(|arrival| arrival.at >= 0.0).count(), 100);
    }

    #[test]
    fn a_ramp_and_a_pause_get_the_calls_under_their_curve() {
        let stage = |seconds, from, to| Stage { duration: Duration::from_secs(seconds), from, to };
        let stages = vec![stage(10, 0.0, 100.0), stage(5, 0.0, 0.0), stage(2, 100.0, 0.0)];
        let all = all_lanes(&Load { stages, ..Load::open(1.0, Duration::ZERO) }, 3);
        let before = |seconds| all.iter().filter(|arrival| arrival.at < seconds).count();
        assert_eq!(
            [before(5.0), before(10.0), before(15.0), before(16.0), before(17.0)],
            [125, 500, 500, 575, 600]
        );
    }

    #[test]
    fn poisson_gaps_are_as_wide_as_their_mean() {
        let load = Load { pace: Pace::Poisson, ..Load::open(1000.0, Duration::from_secs(20)) };
        let mut times: Vec<_> =
            all_lanes(&load, 4).iter().map(|arrival| arrival.at * 1000.0).collect();
        times.sort_by(f64::total_cmp);
        assert!((19_500..20_500).contains(&times.len()));
        let variance = times.windows(2).map(|pair| (pair[1] - pair[0] - 1.0).powi(2)).sum::<f64>()
            / times.len() as f64;
        assert!((0.9..1.1).contains(&variance), "{variance}");
    }

    #[test]
    fn callers_join_and_leave_as_the_level_passes_their_rank() {
        let stage = |from, to| Stage { duration: Duration::from_secs(10), from, to };
        let load = Load {
            stages: vec![stage(0.0, 10.0), stage(10.0, 0.0)],
            ..Load::closed(1, Duration::ZERO)
        };
        assert_eq!(shift(&load, 4, 0.0), Some((4.0, 10.0)));
        assert_eq!(shift(&load, 4, 10.0), Some((10.0, 16.0)));
        assert_eq!(shift(&load, 4, 16.0), None);
    }
}
