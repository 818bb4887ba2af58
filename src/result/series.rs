//! A run over time, in a bounded number of intervals.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Totals;
use crate::stats::{Packed, UnreadableHistogram};

const MAX_INTERVALS: usize = 1000;
/// Of encoded histograms. Only a long run at a high rate, with widely spread latency, gets there.
/// It leaves a shard's result under the 10 MiB at which Kubernetes rotates a log.
const MAX_BYTES: usize = 8_000_000;

/// A call counts as scheduled in the interval where it began, and its outcome in the one where it ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Interval {
    /// Seconds since the window opened. Intervals past its end hold the calls that were awaited.
    pub start_s: f64,
    /// In seconds.
    pub length_s: f64,
    /// The calls that began or ended in it.
    pub totals: Totals,
    /// Of the ok calls that ended in it.
    pub latency_us: Packed,
}

impl Interval {
    /// Seconds since the window opened.
    pub fn end_s(&self) -> f64 {
        self.start_s + self.length_s
    }

    /// Takes in an interval that is simultaneous with this one, or follows it.
    #[doc(hidden)]
    pub fn absorb(&mut self, other: &Self) -> Result<(), UnreadableHistogram> {
        let mut latency = self.latency_us.unpack()?;
        latency.add(&other.latency_us.unpack()?);
        self.latency_us = latency.pack();
        self.totals.add(&other.totals);
        self.length_s = self.length_s.max(other.end_s() - self.start_s);
        Ok(())
    }
}

/// Keeps at most 1,000 intervals and about 8 MB, by merging neighbours whenever it is full.
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Series {
    intervals: Vec<Interval>,
    /// Each kept interval stands for two to this power of those pushed.
    halvings: u32,
    pushed: u64,
}

#[doc(hidden)]
impl Series {
    pub fn push(&mut self, interval: Interval) -> Result<(), UnreadableHistogram> {
        if self.pushed.is_multiple_of(2 << self.halvings) && self.is_full() {
            self.halve()?;
        }
        let position = (self.pushed >> self.halvings) as usize;
        self.pushed += 1;
        match self.intervals.get_mut(position) {
            Some(last) => last.absorb(&interval)?,
            None => self.intervals.push(interval),
        }
        Ok(())
    }

    fn is_full(&self) -> bool {
        let encoded = self.intervals.iter().filter_map(|one| one.latency_us.histogram.as_ref());
        self.intervals.len() >= MAX_INTERVALS || encoded.map(String::len).sum::<usize>() > MAX_BYTES
    }

    fn halve(&mut self) -> Result<(), UnreadableHistogram> {
        let merge = |[first, second]: &[Interval; 2]| {
            let mut merged = first.clone();
            merged.absorb(second).map(|()| merged)
        };
        self.intervals =
            self.intervals.as_chunks().0.iter().map(merge).collect::<Result<_, _>>()?;
        self.halvings += 1;
        Ok(())
    }

    pub fn intervals(&self) -> &[Interval] {
        &self.intervals
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_series_stays_bounded_and_loses_nothing() {
        let mut series = Series::default();
        let totals = Totals { ok: 3, ..Totals::default() };
        for second in 0..4321 {
            series
                .push(Interval {
                    start_s: second.into(),
                    length_s: 1.0,
                    totals,
                    latency_us: Packed::default(),
                })
                .unwrap();
            assert!(series.intervals().len() <= MAX_INTERVALS);
        }
        assert_eq!(
            series.intervals().iter().map(|interval| interval.totals.ok).sum::<u64>(),
            3 * 4321
        );
        assert!(
            series
                .intervals()
                .windows(2)
                .all(|pair| pair[0].start_s + pair[0].length_s == pair[1].start_s)
        );
    }

    #[test]
    fn large_histograms_fill_a_series_sooner() {
        let latency_us =
            Packed { histogram: Some("A".repeat(MAX_BYTES / 10)), ..Packed::default() };
        let interval =
            Interval { start_s: 0.0, length_s: 1.0, totals: Totals::default(), latency_us };
        let holding =
            |count| Series { intervals: vec![interval.clone(); count], ..Series::default() };
        assert!(!holding(10).is_full() && holding(11).is_full());
    }
}
