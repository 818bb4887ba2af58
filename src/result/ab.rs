//! Two live targets, measured in alternating blocks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Judgement, Measurement, Status, TargetInfo, Totals, compare::Comparison};
use crate::stats::Summary;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Ab {
    /// The new one.
    pub target: TargetInfo,
    #[serde(flatten)]
    pub comparison: Comparison,
    /// Judged on the new target.
    pub thresholds: Vec<Judgement>,
    /// In the order in which they ran.
    pub pairs: Vec<Pair>,
    /// All the blocks of the base together.
    pub base_run: Measurement,
    pub new_run: Measurement,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Pair {
    pub new_ran_first: bool,
    pub base: Block,
    pub new: Block,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Block {
    pub totals: Totals,
    pub throughput: f64,
    /// Of ok calls.
    pub latency_us: Summary,
}

impl Ab {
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
