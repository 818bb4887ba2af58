//! Whether a new run is slower than a base, or a new release breaks its clients.

mod change;
mod releases;
mod tolerance;

pub use change::{Change, Scale};
pub use releases::{Build, Difference, ReleaseComparison};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use tolerance::Tolerance;

use super::{Setup, Status, TargetInfo, Totals};
#[doc(inline)]
pub use crate::analysis::compare::{ALLOWANCE, FALSE_ALARM_RATE, Incomparable, MIN_REPETITIONS};
use crate::stats::Histogram;

/// What `compare` saves.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "it is a comparison of neither runs nor releases")]
pub enum Compared {
    /// Of two results of `run` or `merge`.
    Runs(Box<Comparison>),
    /// Of two results of `check`.
    Releases(Box<ReleaseComparison>),
}

/// Two runs of one workload, figure by figure.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    /// Of all the judged figures together.
    pub verdict: Verdict,
    /// How noise was told from change.
    pub method: Method,
    /// How much worse each figure was allowed to get.
    pub tolerance: Tolerance,
    /// The load and the workload.
    pub setup: Setup,
    /// The run that is compared against.
    pub base: Side,
    /// The run that is judged.
    pub new: Side,
    /// Overall, for each call, and for each round.
    pub changes: Vec<Change>,
    /// What to run next, when the verdict is inconclusive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
}

/// Of two, the greater is the one to report.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// No figure moved by more than is tolerated.
    Unchanged,
    /// Something is clearly better, and nothing worse.
    Improved,
    /// The data is too thin or too noisy to decide.
    Inconclusive,
    /// Something is clearly worse, or a change breaks clients.
    Regressed,
}

/// How a comparison tells noise from change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// Welch intervals over independent repetitions.
    Welch,
    /// Student intervals over pairs of blocks that ran back to back.
    Paired,
    /// Too few repetitions to measure the drift between runs, so a fixed allowance stands for it.
    Allowance,
}

/// One of the two runs, pooled over its repetitions.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Side {
    /// What was measured.
    pub target: TargetInfo,
    /// RFC 3339.
    pub started: String,
    /// How many there were.
    pub repetitions: usize,
    /// How its calls ended.
    pub totals: Totals,
    /// Of ok calls.
    pub latency_us: Histogram,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Verdict {
    /// Only a regression fails.
    pub fn status(self) -> Status {
        match self {
            Self::Unchanged | Self::Improved => Status::Passed,
            Self::Inconclusive => Status::Inconclusive,
            Self::Regressed => Status::Failed,
        }
    }
}
