//! The LOAD flags, which are also the keys of `[load]`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    input::values::{Parsed, Span, Strings, Time, one_or_many, override_with},
    scenario::Shard,
    stats::Threshold,
};

const LOAD: &str = "Load";

/// How hard to call the server, and what counts as passing.
#[derive(Clone, Debug, Default, clap::Args, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[command(about = None, long_about = None)]
pub struct LoadSettings {
    /// Calls (or flows) per second, whatever the server does: an open loop
    #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = LOAD)]
    #[arg(conflicts_with = "concurrency")]
    pub rate: Option<f64>,
    /// Callers that each wait for their reply: a closed loop [default: 10]
    #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = LOAD)]
    pub concurrency: Option<usize>,
    /// How long to measure; stages are stretched to fit [default: 10s]
    #[arg(long, value_name = "TIME", conflicts_with = "calls", help_heading = LOAD)]
    pub duration: Option<Time>,
    /// End after this many calls (or flows)
    #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = LOAD)]
    pub calls: Option<u64>,
    /// Levels of load, one after another
    #[arg(skip)]
    pub stages: Vec<StageSettings>,
    /// How calls at a rate are spaced [default: even]
    #[arg(long, help_heading = LOAD)]
    pub arrivals: Option<Arrivals>,
    /// Unmeasured load before the run [default: none]
    #[arg(long, value_name = "TIME", help_heading = LOAD)]
    pub warmup: Option<Time>,
    /// Conditions for passing, such as 'p99<50ms' or 'p99{book}<1s' [default: error_rate<1%]
    #[arg(long = "threshold", value_name = "CONDITION", help_heading = LOAD)]
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(with = "Strings")]
    pub thresholds: Vec<Threshold>,
    /// Run this many times, keeping each repetition for comparisons [default: 1]
    #[arg(long, value_name = "N", help_heading = LOAD)]
    pub repeat: Option<u32>,
    /// Threads that generate load [default: 1]
    #[arg(long, value_name = "N", help_heading = LOAD)]
    pub threads: Option<usize>,
    /// The most connections to open [default: as needed]
    #[arg(long, value_name = "N", help_heading = LOAD)]
    pub connections: Option<usize>,
    /// The seed of every random choice [default: 1]
    #[arg(long, value_name = "N", help_heading = LOAD)]
    pub seed: Option<u64>,
    /// Send share I of N, counted from 0; rate and calls are the whole test's
    #[arg(long, value_name = "I/N", help_heading = LOAD)]
    pub shard: Option<Parsed<Shard>>,
    /// Start at this time, so that shards run together
    #[arg(long, value_name = "RFC3339", help_heading = LOAD)]
    pub start_at: Option<Parsed<crate::scenario::shard::Moment>>,
}

/// How the calls of an open loop are spaced.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Arrivals {
    /// At equal intervals
    Even,
    /// At random, as from many independent users
    Poisson,
}

/// One level of load, or a ramp between two.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StageSettings {
    /// How long it lasts.
    pub duration: Time,
    /// Calls per second: a number to hold, or [from, to] to ramp.
    pub rate: Option<Span<f64>>,
    /// Callers: a number to hold, or [from, to] to ramp.
    pub concurrency: Option<Span<u32>>,
}

impl LoadSettings {
    /// Lays flags over these settings, and returns the keys that they replaced.
    pub(crate) fn apply(&mut self, flags: Self) -> Vec<&'static str> {
        if flags.rate.is_some() || flags.concurrency.is_some() {
            let staged = self.stages.drain(..).map(|stage| stage.duration.0).reduce(|a, b| a + b);
            self.duration = self.duration.or(staged.map(Time));
            (self.rate, self.concurrency) = (None, None);
            self.arrivals = self.arrivals.filter(|_| flags.rate.is_some());
        }
        if flags.duration.is_some() || flags.calls.is_some() {
            (self.duration, self.calls) = (None, None);
        }
        override_with!(flags over self:
            rate, concurrency, duration, calls, arrivals, warmup, thresholds, repeat, threads,
            connections, seed, shard, start_at,
        )
    }
}
