//! The release record: what a build speaks and offers, and what was seen to work.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::TransportKind;
use crate::protocol::{Revision, Tool};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Release {
    /// The newest revision that the server accepts.
    pub protocol_revision: Revision,
    /// As the user gave it: the protocol has no field for it.
    pub sdk_version: Option<String>,
    /// As the user gave it, or else from `serverInfo`.
    pub server_build: Option<String>,
    /// The hosts that the user tested this build with.
    pub host_builds: Vec<String>,
    pub transport: TransportKind,
    /// How a client of each era opens.
    pub lifecycle: Vec<String>,
    pub capabilities: Value,
    pub tools: Vec<Tool>,
    /// Newest first.
    pub revisions: Vec<Support>,
}

/// How far the server supports one revision.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Support {
    pub revision: Revision,
    /// Whether `server/discover` lists it. A legacy server lists nothing.
    pub advertised: bool,
    pub accepted: bool,
    /// Whether no feature failed. Absent when none was tried.
    pub works: Option<bool>,
    pub features: Vec<FeatureResult>,
    /// The requests that were sent, in order, each with its answer.
    pub sequence: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FeatureResult {
    pub name: String,
    pub outcome: FeatureOutcome,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FeatureOutcome {
    Works,
    /// With a `should` finding.
    Flawed,
    Fails,
    Untested,
}

impl std::fmt::Display for FeatureOutcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
