//! Adds the workers' intervals together as they come.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant, SystemTime},
};

use super::{messages::Done, window::Window};
use crate::{
    result::{CallStats, GeneratorUse, Interval, Measurement, Series, Tally},
    stats::Histogram,
};

/// A run so far.
pub struct Collector {
    window: Window,
    started: SystemTime,
    tally: Tally,
    series: Series,
    latest: Option<Interval>,
    latest_calls: Vec<CallStats>,
    /// Intervals that some worker has yet to report, each with the number that have.
    open: BTreeMap<u64, (usize, Tally)>,
    workers: usize,
    done: Vec<Done>,
}

impl Collector {
    pub(super) fn new(window: Window, started: SystemTime, workers: usize) -> Self {
        let (tally, series, latest, latest_calls, open, done) = Default::default();
        Self { window, started, tally, series, latest, latest_calls, open, workers, done }
    }

    /// All the intervals that have ended.
    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    pub fn series(&self) -> &[Interval] {
        self.series.intervals()
    }

    pub fn latest(&self) -> Option<&Interval> {
        self.latest.as_ref()
    }

    /// Each step's part of the latest interval.
    pub fn latest_calls(&self) -> &[CallStats] {
        &self.latest_calls
    }

    /// The run as if it had been interrupted at the end of the latest interval.
    pub fn snapshot(&self) -> Measurement {
        let mut tally = self.tally.clone();
        for totals in tally.calls.iter_mut().map(|call| &mut call.totals) {
            totals.cancelled = totals.scheduled - totals.ok - totals.failed - totals.dropped;
        }
        let elapsed = self.latest.as_ref().map_or(0.0, |latest| latest.start_s + latest.length_s);
        self.measurement(tally, self.window.opens + Duration::from_secs_f64(elapsed))
    }

    pub(super) fn add(&mut self, interval: u64, tally: &Tally) {
        let (reported, sum) = self.open.entry(interval).or_default();
        *reported += 1;
        sum.add(tally);
    }

    pub(super) fn finish_worker(&mut self, done: Done) {
        self.done.push(done);
    }

    pub(super) fn done(&self) -> Option<&[Done]> {
        (self.done.len() == self.workers).then_some(&self.done)
    }

    /// Closes the oldest interval, if no worker can add to it any more.
    pub(super) fn close_interval(&mut self) -> bool {
        let finished_before =
            |interval: u64| self.done.iter().filter(|done| done.intervals <= interval).count();
        let Some(oldest) = self
            .open
            .first_entry()
            .filter(|oldest| oldest.get().0 + finished_before(*oldest.key()) == self.workers)
        else {
            return false;
        };
        let (index, (_, tally)) = oldest.remove_entry();
        let (mut totals, mut latency) = (crate::result::Totals::default(), Histogram::default());
        for call in &tally.calls {
            totals.add(&call.totals);
            latency.add(&call.latency_us);
        }
        let length_s = self.window.interval.as_secs_f64();
        let start_s = self.window.interval.as_nanos() as f64 * index as f64 / 1e9;
        let interval = Interval { start_s, length_s, totals, latency_us: latency.pack() };
        self.series.push(interval.clone()).expect("a histogram that was just packed unpacks");
        self.latest = Some(interval);
        self.tally.add(&tally);
        self.latest_calls = tally.calls;
        true
    }

    /// The whole run, whose window ended at `ended` unless it had closed before.
    pub(super) fn finish(mut self, ended: Instant) -> Measurement {
        let tally = std::mem::take(&mut self.tally);
        self.measurement(tally, ended)
    }

    fn measurement(&self, tally: Tally, ended: Instant) -> Measurement {
        let window =
            self.window.closes.map_or(ended, |closes| closes.min(ended)) - self.window.opens;
        let shares = self.done.iter().map(|done| {
            done.cpu.div_duration_f64(done.wall.max(done.cpu).max(Duration::from_nanos(1)))
        });
        let generator = GeneratorUse {
            threads: self.workers,
            cpu_s: self.done.iter().map(|done| done.cpu.as_secs_f64()).sum(),
            busiest: shares.fold(0.0, f64::max),
        };
        let started = humantime::format_rfc3339_millis(self.started).to_string();
        Measurement::new(
            started,
            window.as_secs_f64(),
            tally,
            self.series.intervals().to_vec(),
            generator,
        )
    }
}
