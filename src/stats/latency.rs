//! Latency as thresholds and comparisons see it: a call that never finished is infinitely slow.

use super::Histogram;

/// The percentiles that reports show and comparisons judge.
pub const PERCENTILES: [(&str, f64); 4] =
    [("p50", 0.5), ("p90", 0.9), ("p99", 0.99), ("p99.9", 0.999)];

#[derive(Clone, Copy, Debug)]
pub struct Latency<'a> {
    pub finished: &'a Histogram,
    pub unfinished: u64,
}

impl Latency<'_> {
    pub fn count(&self) -> u64 {
        self.finished.count() + self.unfinished
    }

    /// In microseconds, or `None` when there were no calls.
    pub fn quantile(&self, quantile: f64) -> Option<f64> {
        self.at_rank(self.rank(quantile))
    }

    /// As [`Self::quantile`], but between the two nearest calls. With few calls in the tail, it does
    /// not jump when one more call is made.
    pub fn interpolated(&self, quantile: f64) -> Option<f64> {
        let position = (quantile * self.count() as f64).max(1.0);
        let below = self.at_rank(position.floor() as u64)?;
        let above = self.at_rank(position.ceil() as u64)?;
        Some(below.powf(1.0 - position.fract()) * above.powf(position.fract()))
    }

    /// The latency of the call that has this place, from 1 for the quickest.
    fn at_rank(&self, rank: u64) -> Option<f64> {
        let finished = self.finished.count();
        if rank > finished {
            return (self.unfinished > 0).then_some(f64::INFINITY);
        }
        self.finished.quantile((rank as f64 - 0.5) / finished as f64).map(|us| us as f64)
    }

    /// How many calls were slower than the one at `quantile`.
    pub fn beyond(&self, quantile: f64) -> u64 {
        self.count().saturating_sub(self.rank(quantile))
    }

    pub fn mean(&self) -> Option<f64> {
        if self.unfinished > 0 {
            return Some(f64::INFINITY);
        }
        self.finished.buckets().map(|buckets| buckets.mean())
    }

    pub fn slower_than(&self, microseconds: u64) -> u64 {
        let quicker = self.finished.buckets().map(|buckets| buckets.count_between(0, microseconds));
        self.count() - quicker.unwrap_or(0)
    }

    fn rank(&self, quantile: f64) -> u64 {
        ((quantile * self.count() as f64).ceil() as u64).max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unfinished_calls_push_every_percentile_up() {
        let mut finished = Histogram::default();
        (1..=98).for_each(|us| finished.record_us(us));
        let latency = Latency { finished: &finished, unfinished: 2 };
        assert_eq!(latency.quantile(0.5), Some(50.0));
        assert_eq!(latency.quantile(0.98), Some(98.0));
        assert_eq!(latency.quantile(0.99), Some(f64::INFINITY));
        assert_eq!(latency.mean(), Some(f64::INFINITY));
        assert_eq!((latency.beyond(0.9), latency.slower_than(90)), (10, 10));
        assert_eq!(latency.slower_than(1 << 40), 2);
        assert_eq!(Latency { finished: &Histogram::default(), unfinished: 0 }.quantile(0.5), None);
    }
}
