//! How a tool call ends.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;

use crate::{
    protocol::Revision,
    server::{counters::Counts, message::RpcError},
};

#[derive(Debug)]
pub enum ToolResult {
    Text(String),
    Structured(Value),
    ToolError(String),
    RpcError(RpcError),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CallToolResult<'a> {
    content: [Text<'a>; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    structured_content: Option<&'a Value>,
    is_error: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "text")]
struct Text<'a> {
    text: Cow<'a, str>,
}

impl ToolResult {
    pub fn result(&self, revision: Revision) -> Result<CallToolResult<'_>, &RpcError> {
        let (text, structured) = match self {
            Self::Text(text) | Self::ToolError(text) => (text.into(), None),
            Self::Structured(value) => (value.to_string().into(), Some(value)),
            Self::RpcError(error) => return Err(error),
        };
        Ok(CallToolResult {
            content: [Text { text }],
            structured_content: structured.filter(|_| revision >= Revision::V2025_06_18),
            is_error: matches!(self, Self::ToolError(_)),
        })
    }

    pub fn count(&self, counts: &mut Counts) {
        match self {
            Self::Text(_) | Self::Structured(_) => counts.ok += 1,
            Self::ToolError(_) => counts.tool_errors += 1,
            Self::RpcError(_) => counts.rpc_errors += 1,
        }
    }
}

impl From<RpcError> for ToolResult {
    fn from(error: RpcError) -> Self {
        Self::RpcError(error)
    }
}
