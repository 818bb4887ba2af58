//! The release record: what a build speaks and offers, and what was seen to work.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::TransportKind;
use crate::protocol::{Revision, Tool};

/// What one build speaks and offers, for comparing with another.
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
    /// What it was checked over.
    pub transport: TransportKind,
    /// How a client of each era opens.
    pub lifecycle: Vec<String>,
    /// As the server declares them.
    pub capabilities: Value,
    /// From every page of the listing.
    pub tools: Vec<Tool>,
    /// How the valid calls of each tool fared. A tool that was not called, or was refused, is absent.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub calls: BTreeMap<String, CallOutcome>,
    /// Newest first.
    pub revisions: Vec<Support>,
}

/// How the valid calls of one tool fared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CallOutcome {
    /// At least one succeeded.
    Succeeded,
    /// None succeeded, and the first got an error.
    Failed,
    /// None succeeded, and the first got no answer within the timeout.
    Unanswered,
}

/// How far the server supports one revision.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Support {
    /// The one that this is about.
    pub revision: Revision,
    /// Whether `server/discover` lists it. A legacy server lists nothing.
    pub advertised: bool,
    /// Whether the server agrees to speak it.
    pub accepted: bool,
    /// True if a real call succeeded and no feature failed. False if a feature failed, every call
    /// hung, or sessions get lost. Absent when nothing showed either.
    pub works: Option<bool>,
    /// Empty unless it is accepted and was tried.
    pub features: Vec<FeatureResult>,
    /// The requests that were sent, in order, each with its answer.
    pub sequence: Vec<String>,
}

/// How one feature fared in one revision.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FeatureResult {
    /// Such as `discovery` or `calls`.
    pub name: String,
    /// Whether it works.
    pub outcome: FeatureOutcome,
    /// What was seen, or why nothing was.
    pub detail: String,
}

/// How a feature fared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FeatureOutcome {
    /// It was tried to its end, with a `note` at most.
    Works,
    /// With a `should` finding, or with a tool that never answered.
    Flawed,
    /// With a `must` finding.
    Fails,
    /// The server or the flags gave it nothing to work on.
    Untested,
}

impl std::fmt::Display for FeatureOutcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
