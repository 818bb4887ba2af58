//! What a target is, and what it offers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::protocol::{Era, Revision, Tool};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TargetInfo {
    /// The era spoken. Only `probe` and `check` may say `dual`.
    pub era: Era,
    pub protocol: Revision,
    pub transport: TransportKind,
    /// Each replica's URL, or the command line.
    pub addresses: Vec<String>,
    /// The name and version that the server gives for itself.
    pub server: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TransportKind {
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Probe {
    pub target: TargetInfo,
    /// The revisions that the server lists or accepted, newest first.
    pub versions: Vec<String>,
    pub capabilities: Value,
    pub extensions: Vec<String>,
    pub tools: Vec<Tool>,
}
