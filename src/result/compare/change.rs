//! How one figure moved.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Verdict::{self};
use crate::stats::{Reading, Unit};

/// One figure, in the base and in the new run.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    /// Null for all calls together.
    pub call: Option<String>,
    /// From 1. A round's figures are of its time on the wire.
    pub round: Option<usize>,
    /// A percentile, `throughput`, `error rate`, `cancelled`, or `calls over T` for the share that is slower than T.
    pub metric: String,
    /// Of `base` and `new`.
    pub unit: Unit,
    /// Pooled over the repetitions, with timed-out and dropped calls as infinitely slow.
    pub base: Option<Reading>,
    /// Pooled in the same way as `base`.
    pub new: Option<Reading>,
    /// Of `estimate`, `interval` and `tolerance`.
    pub scale: Scale,
    /// The change from base to new: over the repetitions if each has enough calls, and pooled otherwise.
    pub estimate: Option<f64>,
    /// Its confidence interval. The better end, which decides a regression, is corrected for the number
    /// of figures judged. The worse end, which decides a pass, is 97.5% confident.
    pub interval: Option<[f64; 2]>,
    /// How much worse it may get.
    pub tolerance: f64,
    /// Null for a figure that is shown but not judged.
    pub verdict: Option<Verdict>,
    /// Why it is not judged, or is inconclusive.
    pub note: Option<String>,
    /// If it is inconclusive, about how many times as many calls would decide it, where that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shortfall: Option<f64>,
}

/// How a change is expressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    /// New over base, less one: 0.15 is 15% more.
    Relative,
    /// New less base, for shares: 0.01 is one percentage point more.
    Absolute,
}

impl Change {
    /// `p99`, `book p50` or `book round 2 p90`.
    pub fn name(&self) -> String {
        let round = self.round.map(|round| format!("round {round}"));
        let parts = [self.call.as_deref(), round.as_deref(), Some(&self.metric)];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}
