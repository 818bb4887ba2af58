//! What a target is, and what it offers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::protocol::{Era, Revision, Tool};

/// A target, and how it was spoken to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TargetInfo {
    /// The era spoken. Only `probe` and `check` may say `dual`.
    pub era: Era,
    /// The revision spoken.
    pub protocol: Revision,
    /// What carried the messages.
    pub transport: TransportKind,
    /// Each replica's URL, or the command line.
    pub addresses: Vec<String>,
    /// The name and version that the server gives for itself.
    pub server: Option<String>,
}

/// The ways to reach a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TransportKind {
    /// A child process.
    Stdio,
    /// Streamable HTTP over HTTP/1.1.
    Http,
    /// Streamable HTTP over HTTP/2.
    Http2,
    /// The HTTP+SSE transport of 2024-11-05.
    Sse,
}

impl std::fmt::Display for TransportKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// What `probe` saves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Probe {
    /// What was probed.
    pub target: TargetInfo,
    /// The revisions that the server lists or accepted, newest first.
    pub versions: Vec<String>,
    /// As the server declares them.
    pub capabilities: Value,
    /// The identifiers of the extensions among them.
    pub extensions: Vec<String>,
    /// From every page of the listing, less any that cannot be called.
    pub tools: Vec<Tool>,
}
