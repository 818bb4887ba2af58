//! One measured window of load.

use std::{collections::BTreeMap, time::SystemTime};

use chrono::{DateTime, FixedOffset};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CallStats, Interval, Outage, Resources, Tally, Totals};
use crate::{protocol::ErrorClass, stats::Histogram};

/// What was measured in one window of load.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Measurement {
    /// When the window opened, after any warm-up, in RFC 3339.
    pub started: String,
    /// The length of the window, in seconds.
    pub window_s: f64,
    /// How the calls ended.
    pub totals: Totals,
    /// The failed calls, by class.
    pub errors: BTreeMap<ErrorClass, u64>,
    /// Ok completions inside the window, per second.
    pub throughput: f64,
    /// Of ok calls, from the planned time to the last byte of the reply.
    pub latency_us: Histogram,
    /// Of ok calls, the time on the wire, summed over rounds.
    pub service_us: Histogram,
    /// What the load cost to make.
    pub generator: GeneratorUse,
    /// The same by step and by replica, and the generator's lag.
    #[serde(flatten)]
    pub tally: Tally,
    /// The run over time, in at most 1,000 intervals.
    pub series: Vec<Interval>,
    /// Of the target's processes, when they are known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resources: Option<Resources>,
    /// What each of the scenario's faults cost.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<Outage>,
}

/// What the load cost the generator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GeneratorUse {
    /// How many workers there were.
    pub threads: usize,
    /// Their processor time together, in seconds.
    pub cpu_s: f64,
    /// The share of one core that the busiest worker used.
    pub busiest: f64,
}

impl Measurement {
    /// Derives the overall figures from those of each call.
    #[doc(hidden)]
    pub fn new(
        started: String,
        window_s: f64,
        mut tally: Tally,
        series: Vec<Interval>,
        generator: GeneratorUse,
    ) -> Self {
        let CallStats { totals, errors, mut latency_us, mut service_us, .. } = tally.overall();
        // A result keeps several histograms for each step of each repetition.
        let of_steps = tally.calls.iter_mut().flat_map(histograms);
        let overall =
            [&mut latency_us, &mut service_us, &mut tally.lag_us, &mut tally.handshake_us];
        of_steps.chain(overall).for_each(Histogram::shrink);
        let throughput = if window_s > 0.0 { tally.ok_in_window as f64 / window_s } else { 0.0 };
        Self {
            started,
            window_s,
            totals,
            errors,
            throughput,
            latency_us,
            service_us,
            generator,
            tally,
            series,
            resources: None,
            faults: Vec::new(),
        }
    }

    /// When the window opened.
    pub fn start(&self) -> SystemTime {
        self.parse_start().unwrap_or(SystemTime::UNIX_EPOCH)
    }

    pub(super) fn parse_start(&self) -> Option<SystemTime> {
        self.started.parse::<DateTime<FixedOffset>>().ok().map(SystemTime::from)
    }

    /// The part of the throughput that `calls` make up.
    pub fn throughput_of(&self, calls: &CallStats) -> f64 {
        self.throughput * (calls.totals.ok as f64 / self.totals.ok.max(1) as f64)
    }
}

fn histograms(call: &mut CallStats) -> impl Iterator<Item = &mut Histogram> {
    let whole_call = [
        &mut call.latency_us,
        &mut call.latency_less_lag_us,
        &mut call.service_us,
        &mut call.first_progress_us,
        &mut call.task_handle_us,
    ];
    whole_call.into_iter().chain(&mut call.rounds_us)
}
