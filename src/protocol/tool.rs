//! A tool as `tools/list` describes it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The members of a listed tool that mcpvolley reads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    /// What `tools/call` names it by.
    pub name: String,
    /// For a model to read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The JSON Schema of its arguments.
    #[serde(default)]
    pub input_schema: Value,
    /// The JSON Schema of its `structuredContent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
    /// The server's hints, such as `readOnlyHint`.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub annotations: Value,
}

impl Tool {
    /// Whether the server says that it changes nothing, and does not also say the opposite.
    /// No other tool is ever called unless the user names it.
    pub fn is_read_only(&self) -> bool {
        self.annotations["readOnlyHint"] == true
            && matches!(self.annotations["destructiveHint"], Value::Null | Value::Bool(false))
    }
}
