//! What a fault did to the calls.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::scenario::FaultAction;

/// One fault of a scenario, and what it cost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Outage {
    /// What was done to the replica.
    pub action: FaultAction,
    /// Counted from 0.
    pub replica: usize,
    /// When it happened, in seconds since the window opened.
    pub at_s: f64,
    /// Calls whose last request the replica held at the fault, or was sent before it was gone.
    pub in_flight: u64,
    /// Those of them that failed, and every other call that failed between this fault and the next.
    pub lost: u64,
    /// From the fault to the end of the first ok call that was sent after the last loss. Null if there was none.
    pub recovery_s: Option<f64>,
    /// From the fault to the end of the replica's next ok call, if it was started again.
    pub rejoined_s: Option<f64>,
}
