//! The features that `check` tries.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Feature {
    Discovery,
    Calls,
    Failures,
    Progress,
    Resources,
    Prompts,
    Completion,
    Subscriptions,
    Tasks,
    Apps,
    Credentials,
    Denials,
    Disconnect,
    Handshake,
    // The parts of the audit.
    Agreement,
    SharedState,
    Sessions,
}
