//! Two live targets, measured in alternating blocks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Judgement, Measurement, Status, TargetInfo, Totals, compare::Comparison};
use crate::stats::Summary;

/// What `ab` saves.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Ab {
    /// The new one.
    pub target: TargetInfo,
    /// Of the pairs of blocks.
    #[serde(flatten)]
    pub comparison: Comparison,
    /// Judged on the new target.
    pub thresholds: Vec<Judgement>,
    /// In the order in which they ran.
    pub pairs: Vec<Pair>,
    /// All the blocks of the base together.
    pub base_run: Measurement,
    /// All the blocks of the new target together.
    pub new_run: Measurement,
}

/// Two blocks that ran back to back.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Pair {
    /// The order varies, so that drift favours neither.
    pub new_ran_first: bool,
    /// The block of the base target.
    pub base: Block,
    /// The block of the new target.
    pub new: Block,
}

/// One short run against one target.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Block {
    /// How its calls ended.
    pub totals: Totals,
    /// Ok calls per second.
    pub throughput: f64,
    /// Of ok calls.
    pub latency_us: Summary,
}

impl Ab {
    /// The worst of the verdict and the thresholds.
    pub fn status(&self) -> Status {
        self.comparison.verdict.status().max(Judgement::worst(&self.thresholds))
    }
}

impl From<&Measurement> for Block {
    fn from(measured: &Measurement) -> Self {
        let Measurement { totals, throughput, .. } = *measured;
        Self { totals, throughput, latency_us: measured.latency_us.summary() }
    }
}
