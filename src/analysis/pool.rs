//! Several measurements as one: repetitions follow each other, shards run side by side.

use std::time::Duration;

use crate::result::{GeneratorUse, Interval, Measurement, Outage, Resources, Series, Tally};

const INTACT: &str = "histograms are checked when a result is loaded";

impl Measurement {
    /// The windows add up, and the series runs on without the pauses between them.
    pub fn in_sequence(parts: &[Self]) -> Self {
        let (mut intervals, mut faults, mut sampled) = (Vec::new(), Vec::new(), Vec::new());
        let mut elapsed_s = 0.0;
        for part in parts {
            intervals.extend(part.series_from(elapsed_s));
            let shift = |one: &Outage| Outage { at_s: one.at_s + elapsed_s, ..one.clone() };
            faults.extend(part.faults.iter().map(shift));
            sampled.extend(part.resources.as_ref().map(|resources| (elapsed_s, resources)));
            elapsed_s += part.series.last().map_or(0.0, Interval::end_s).max(part.window_s);
        }
        let window_s = parts.iter().map(|part| part.window_s).sum();
        let threads = parts.iter().map(|part| part.generator.threads).max().unwrap_or(0);
        let started = parts.first().map(|first| first.started.clone()).unwrap_or_default();
        let joined = Self::joined(parts.iter(), started, window_s, threads, intervals);
        Self { resources: Resources::in_sequence(&sampled), faults, ..joined }
    }

    /// The window runs from the first start to the last end, so that shards which did not
    /// overlap cannot claim the sum of their rates.
    pub(super) fn side_by_side(parts: &[&Self]) -> Self {
        let first = parts.iter().min_by_key(|part| part.start()).expect("there is a shard");
        let mut intervals: Vec<Interval> =
            parts.iter().flat_map(|part| part.series_from(part.seconds_after(first))).collect();
        intervals.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
        intervals.dedup_by(|next, kept| {
            let simultaneous = next.start_s + next.length_s.min(kept.length_s) / 2.0 < kept.end_s();
            if simultaneous {
                kept.absorb(next).expect(INTACT);
            }
            simultaneous
        });
        let ends = parts.iter().map(|part| part.seconds_after(first) + part.window_s);
        let threads = parts.iter().map(|part| part.generator.threads).sum();
        let started = first.started.clone();
        let window_s = ends.fold(0.0, f64::max);
        // Every shard that sampled the target saw the whole of it.
        let resources = parts.iter().find_map(|part| part.resources.clone());
        Self {
            resources,
            ..Self::joined(parts.iter().copied(), started, window_s, threads, intervals)
        }
    }

    fn seconds_after(&self, other: &Self) -> f64 {
        self.start().duration_since(other.start()).unwrap_or(Duration::ZERO).as_secs_f64()
    }

    fn series_from(&self, start_s: f64) -> impl Iterator<Item = Interval> {
        let shift =
            move |one: &Interval| Interval { start_s: one.start_s + start_s, ..one.clone() };
        self.series.iter().map(shift)
    }

    fn joined<'a>(
        parts: impl Iterator<Item = &'a Self>,
        started: String,
        window_s: f64,
        threads: usize,
        intervals: Vec<Interval>,
    ) -> Self {
        let mut tally = Tally::default();
        let mut generator = GeneratorUse { threads, ..GeneratorUse::default() };
        for part in parts {
            tally.add(&part.tally);
            generator.cpu_s += part.generator.cpu_s;
            generator.busiest = generator.busiest.max(part.generator.busiest);
        }
        let mut series = Series::default();
        intervals.into_iter().for_each(|interval| series.push(interval).expect(INTACT));
        Self::new(started, window_s, tally, series.intervals().to_vec(), generator)
    }
}
