//! The result of a load test.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Measurement, TargetInfo};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub target: TargetInfo,
    pub setup: Setup,
    /// All repetitions, or all shards, together.
    #[serde(flatten)]
    pub measurement: Measurement,
    /// Each repetition alone, when there are several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repetitions: Vec<Measurement>,
}

/// What was asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Setup {
    /// The scenario's name, or the tool's.
    pub name: String,
    pub open_loop: bool,
    /// The load in words, such as `500/s for 10s`.
    pub load: String,
    /// Everything that must be equal for two results to be compared.
    pub workload: Map<String, Value>,
}
