//! What changed between two release records.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Verdict;

/// Two release records, and each difference between them.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReleaseComparison {
    /// `regressed` when a change is breaking, `inconclusive` when evidence is missing, or else `unchanged`.
    pub verdict: Verdict,
    /// The labels of the earlier record.
    pub base_build: Build,
    /// The labels of the later record.
    pub new_build: Build,
    /// Of the transport, revisions, capabilities and findings.
    pub protocol_changes: Vec<Difference>,
    /// Of the tools, their schemas and how their calls fared.
    pub tool_changes: Vec<Difference>,
    /// What the records did not test, so that a breaking change could have gone unseen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing_evidence: Vec<String>,
}

/// The labels of a release record.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Build {
    /// As the user gave it, or else from `serverInfo`.
    pub server_build: Option<String>,
    /// As the user gave it.
    pub sdk_version: Option<String>,
    /// The hosts that the user tested it with.
    pub host_builds: Vec<String>,
}

/// One thing that changed between two releases.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    /// Such as a revision, a capability, or the path of a tool's argument.
    pub subject: String,
    /// In words, such as `the tool is gone`.
    pub change: String,
    /// Whether a client that worked with the base may fail with the new build.
    pub breaking: bool,
}
