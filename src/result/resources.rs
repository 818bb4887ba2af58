//! What the target's processes used during a run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::stats::slope;

const MAX_SAMPLES: usize = 500;
/// A trend takes this many samples, and this many calls between them.
const MIN_TREND: (usize, u64) = (4, 100);
/// Growth is clear from this many bytes, calls and samples. Less is within an allocator's habits.
const MIN_CLEAR: (f64, u64, usize) = (2e6, 500, 12);
/// A garbage-collected heap may rise for the whole of a shorter run.
const MIN_CLEAR_S: f64 = 3.0;

/// What the target's processes used, with their descendants.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Resources {
    /// Processor time, in seconds.
    pub cpu_s: f64,
    /// The same for each call that ended, in microseconds.
    pub cpu_per_call_us: Option<f64>,
    /// The most resident bytes in any sample.
    pub peak_memory: u64,
    /// The most in any sample. Null where they cannot be counted.
    pub peak_open_files: Option<u64>,
    /// Bytes per 1,000 calls, over the last two thirds of the samples. Null if they are too few.
    pub memory_growth: Option<f64>,
    /// At most 500.
    pub samples: Vec<Sample>,
}

/// The target's processes at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sample {
    /// Seconds since the window opened.
    pub at_s: f64,
    /// The calls that have ended since the first sample.
    pub calls: u64,
    /// The processor time used since the first sample.
    pub cpu_s: f64,
    /// Resident bytes.
    pub memory: u64,
    /// Null where they cannot be counted.
    pub open_files: Option<u64>,
}

impl Resources {
    /// `None` without two samples to compare.
    #[doc(hidden)]
    pub fn new(mut samples: Vec<Sample>) -> Option<Self> {
        let [_, .., last] = samples[..] else { return None };
        let peak_memory = samples.iter().map(|sample| sample.memory).max()?;
        let peak_open_files = samples.iter().filter_map(|sample| sample.open_files).max();
        while Self::thin(&mut samples) {}
        Some(Self {
            cpu_s: last.cpu_s,
            cpu_per_call_us: (last.calls > 0).then(|| last.cpu_s * 1e6 / last.calls as f64),
            peak_memory,
            peak_open_files,
            memory_growth: growth(warm(&samples)).map(|per_call| per_call * 1000.0),
            samples,
        })
    }

    /// Drops every other sample, if there are too many. The first and the last stay.
    #[doc(hidden)]
    pub fn thin(samples: &mut Vec<Sample>) -> bool {
        let [ref rest @ .., last] = samples[..] else { return false };
        let are_too_many = samples.len() > MAX_SAMPLES;
        if are_too_many {
            *samples = rest.iter().copied().step_by(2).chain([last]).collect();
        }
        are_too_many
    }

    /// Repetitions as one run, each with the second at which it starts.
    pub(crate) fn in_sequence(parts: &[(f64, &Self)]) -> Option<Self> {
        let mut samples = Vec::<Sample>::new();
        for (start_s, part) in parts {
            let before = samples.last().copied().unwrap_or_default();
            samples.extend(part.samples.iter().map(|sample| Sample {
                at_s: start_s + sample.at_s,
                calls: before.calls.saturating_add(sample.calls),
                cpu_s: before.cpu_s + sample.cpu_s,
                ..*sample
            }));
        }
        Self::new(samples)
    }

    /// The mean number of cores in use.
    pub fn cores(&self) -> Option<f64> {
        let span_s = self.samples.last()?.at_s - self.samples.first()?.at_s;
        (span_s > 0.0).then(|| self.cpu_s / span_s)
    }

    /// Whether memory rises at much the same pace in each part of the run, unlike a heap or a cache that fills.
    pub fn grows_steadily(&self) -> bool {
        let warm = warm(&self.samples);
        let (Some(overall), true) = (growth(warm), warm.len() >= MIN_CLEAR.2) else { return false };
        let calls = calls_between(warm);
        let thirds =
            [0, 1, 2].map(|i| &warm[i * (warm.len() - 1) / 3..=(i + 1) * (warm.len() - 1) / 3]);
        let keeps_pace = |part: &&[Sample]| growth(part).is_some_and(|own| own >= overall * 0.6);
        calls >= MIN_CLEAR.1
            && self.samples[self.samples.len() - 1].at_s - self.samples[0].at_s >= MIN_CLEAR_S
            && overall * calls as f64 >= MIN_CLEAR.0
            && thirds.iter().all(keeps_pace)
    }
}

/// Heaps, pools and caches fill at first, even after a `--warmup`.
fn warm(samples: &[Sample]) -> &[Sample] {
    &samples[samples.len() / 3..]
}

fn calls_between(samples: &[Sample]) -> u64 {
    samples.last().map_or(0, |last| last.calls.saturating_sub(samples[0].calls))
}

/// In bytes per call.
fn growth(samples: &[Sample]) -> Option<f64> {
    let points: Vec<_> = samples.iter().map(|one| (one.calls as f64, one.memory as f64)).collect();
    slope(&points).filter(|_| samples.len() >= MIN_TREND.0 && calls_between(samples) >= MIN_TREND.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A sample for each 1,000 calls.
    fn resources(samples: u64, memory: impl Fn(u64) -> u64) -> Resources {
        let sample = |n: u64| Sample {
            at_s: n as f64,
            calls: n * 1000,
            cpu_s: n as f64 / 4.0,
            memory: 50_000_000 + memory(n),
            open_files: None,
        };
        Resources::new((0..samples).map(sample).collect()).unwrap()
    }

    #[test]
    fn a_leak_is_measured_without_the_start_however_long_the_run() {
        for samples in [21, 5000] {
            let leaking = resources(samples, |n| n.min(3) * 9_000_000 + n * 400_000);
            assert_eq!(leaking.memory_growth.map(f64::round), Some(400_000.0));
            assert_eq!((leaking.cpu_per_call_us, leaking.cores()), (Some(250.0), Some(0.25)));
            assert!(leaking.grows_steadily() && leaking.samples.len() <= MAX_SAMPLES);
        }
    }

    #[test]
    fn other_shapes_are_no_leak() {
        let shapes = [
            ("flat", (|_| 0) as fn(u64) -> u64),
            ("one step", |n| if n > 14 { 30_000_000 } else { 0 }),
            ("a cache that fills", |n| n.min(15) * 2_000_000),
            ("collections", |n| n % 6 * 5_000_000),
            ("a trickle", |n| n * 4096),
        ];
        for (name, shape) in shapes {
            assert!(!resources(21, shape).grows_steadily(), "{name}");
        }
        let mut brief = resources(21, |n| n * 400_000);
        brief.samples.iter_mut().for_each(|sample| sample.at_s /= 20.0);
        assert!(!brief.grows_steadily());
        assert_eq!(resources(3, |n| n << 20).memory_growth, None);
    }

    #[test]
    fn repetitions_continue_each_other() {
        let parts = [0, 10].map(|first| resources(11, |n| (first + n) * 1000));
        let joined = Resources::in_sequence(&[(0.0, &parts[0]), (10.0, &parts[1])]).unwrap();
        assert_eq!((joined.cpu_s, joined.memory_growth.map(f64::round)), (5.0, Some(1000.0)));
    }
}
