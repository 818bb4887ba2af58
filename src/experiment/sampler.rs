//! Reads what the target's processes use, as a run goes on.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::Error;
use crate::{
    load::{Collector, Measured},
    result::{Measurement, Resources, Sample, Totals, Warning},
    stats::Unit,
    system::{fleet::Fleet, usage::ProcessTree},
};

/// Processor time is counted in ticks of 10 ms, so closer samples would say little.
const MIN_SPACING: Duration = Duration::from_millis(40);

pub struct Sampler {
    pids: Vec<u32>,
    fleet: Option<Arc<Fleet>>,
    /// The target also serves the other shards' calls.
    shards: u64,
    tree: Option<ProcessTree>,
    opens: Instant,
    /// The calls and the processor time before the first sample.
    origin: Option<(u64, Duration)>,
    samples: Vec<Sample>,
    spacing: Duration,
}

impl Sampler {
    pub fn check(pids: &[u32]) -> Result<(), Error> {
        for pid in pids {
            if ProcessTree::new().map_err(Error::unusable)?.usage(&[*pid]).is_none() {
                return Err(Error::unusable(format!(
                    "--pid {pid}: this machine has no such process"
                )));
            }
        }
        Ok(())
    }

    pub fn new(pids: Vec<u32>, fleet: Option<Arc<Fleet>>, shards: u64) -> Self {
        let (tree, origin, samples) = Default::default();
        Self {
            pids,
            fleet,
            shards,
            tree,
            opens: Instant::now(),
            origin,
            samples,
            spacing: MIN_SPACING,
        }
    }

    pub fn start(&mut self, opens: Instant, pids: &[u32]) {
        self.opens = opens;
        self.pids.extend(pids);
        if self.fleet.is_some() || !self.pids.is_empty() {
            self.tree = ProcessTree::new().ok();
        }
        // After a warm-up, the first sample comes with the first interval.
        if opens < Instant::now() + MIN_SPACING {
            self.sample(0);
        }
    }

    pub fn progressed(&mut self, so_far: &Collector) {
        let due_s = self.samples.last().map_or(0.0, |last| last.at_s + self.spacing.as_secs_f64());
        if self.opens.elapsed().as_secs_f64() >= due_s {
            self.sample(so_far.tally().calls.iter().map(|call| answered(&call.totals)).sum());
        }
    }

    pub fn finish(&mut self, measured: &mut Measured) {
        let calls = answered(&measured.measurement.totals);
        if self
            .origin
            .zip(self.samples.last())
            .is_none_or(|(origin, last)| last.calls < (calls - origin.0) * self.shards)
        {
            self.sample(calls);
        }
        measured.measurement.resources = Resources::new(std::mem::take(&mut self.samples));
        measured.warnings.extend(leak(&measured.measurement));
    }

    fn sample(&mut self, calls: u64) {
        let Some(tree) = &mut self.tree else { return };
        let replicas = self.fleet.iter().flat_map(|fleet| fleet.pids());
        let roots: Vec<_> = self.pids.iter().copied().chain(replicas).collect();
        let Some(usage) = tree.usage(&roots) else { return };
        let (calls_before, cpu_before) = *self.origin.get_or_insert((calls, usage.cpu));
        self.samples.push(Sample {
            at_s: self.opens.elapsed().as_secs_f64(),
            calls: (calls - calls_before) * self.shards,
            cpu_s: (usage.cpu - cpu_before).as_secs_f64(),
            memory: usage.memory,
            open_files: usage.open_files,
        });
        if Resources::thin(&mut self.samples) {
            self.spacing = self.opens.elapsed() / self.samples.len() as u32;
        }
    }
}

/// The calls that the target is done with.
fn answered(totals: &Totals) -> u64 {
    totals.ok + totals.failed + totals.cancelled
}

fn leak(measurement: &Measurement) -> Option<Warning> {
    let resources =
        measurement.resources.as_ref().filter(|resources| resources.grows_steadily())?;
    // A target that falls behind holds more and more calls, which is no leak.
    let has_kept_up = measurement.tally.ok_in_window as f64 >= measurement.totals.ok as f64 * 0.95;
    let growth = resources.memory_growth.filter(|_| has_kept_up)?;
    let (sessions, calls) = (measurement.tally.handshake_us.count(), measurement.totals.scheduled);
    let per_session = match sessions >= 100 {
        true => format!(
            ", or {} per session,",
            Unit::Bytes.show(growth / 1000.0 * calls as f64 / sessions as f64)
        ),
        false => String::new(),
    };
    let message = format!(
        "The target's memory grew by {} per 1,000 calls{per_session} and had not levelled off by the end. \
         It may keep something of each request or session; a longer run tells that from a heap or a cache that is still filling.",
        Unit::Bytes.show(growth)
    );
    Some(Warning::new("memory_growth", message))
}
