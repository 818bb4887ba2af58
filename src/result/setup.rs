//! What a load test was asked to do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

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
