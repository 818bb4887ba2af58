//! The result of a load test.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Judgement, Measurement, Status, TargetInfo, compare::Comparison, setup::Setup};
use crate::scenario::Shard;

/// What `run` and `merge` save.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    /// What was measured.
    pub target: TargetInfo,
    /// The load and the workload.
    pub setup: Setup,
    /// Present when this is one part of a test, to be joined to the others by `merge`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// Each judged on all repetitions together.
    pub thresholds: Vec<Judgement>,
    /// The comparison that `--baseline` asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Comparison>,
    /// All repetitions, or all shards, together.
    #[serde(flatten)]
    pub measurement: Measurement,
    /// Each repetition alone, when there are several. Their intervals are in the run's series.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repetitions: Vec<Measurement>,
}

impl Run {
    /// The worst of the thresholds and the comparison with a baseline.
    pub fn status(&self) -> Status {
        let compared = self.baseline.as_ref().map(|comparison| comparison.verdict.status());
        Judgement::worst(&self.thresholds).max(compared.unwrap_or(Status::Passed))
    }

    /// Every repetition, even when there is only one.
    pub fn each_repetition(&self) -> &[Measurement] {
        if self.repetitions.is_empty() {
            std::slice::from_ref(&self.measurement)
        } else {
            &self.repetitions
        }
    }
}
