//! The result of a load test.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Judgement, Measurement, Status, TargetInfo, compare::Comparison, judge};
use crate::{scenario::Shard, stats::Threshold};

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

/// What was asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Setup {
    /// The scenario's name, or the tool's.
    pub name: String,
    /// Whether calls began at a rate, whatever the server did.
    pub open_loop: bool,
    /// The load in words, such as `500/s for 10s`.
    pub load: String,
    /// Everything that must be equal for two results to be compared.
    pub workload: Map<String, Value>,
}

impl Run {
    /// Pools the repetitions, of which there is at least one, and judges the thresholds on the pool.
    #[doc(hidden)]
    pub fn new(
        target: TargetInfo,
        setup: Setup,
        mut repetitions: Vec<Measurement>,
        shard: Shard,
        thresholds: &[Threshold],
    ) -> Self {
        let measurement = if repetitions.len() == 1 {
            repetitions.remove(0)
        } else {
            Measurement::in_sequence(&repetitions)
        };
        repetitions.iter_mut().for_each(|repetition| repetition.series = Vec::new());
        let thresholds = judge::shard(&measurement, shard.count, thresholds);
        let shard = (shard.count > 1).then_some(shard);
        Self { target, setup, shard, thresholds, baseline: None, measurement, repetitions }
    }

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
