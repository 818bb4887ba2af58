//! `[[call]]` and `[[flow]]`: requests, and what is expected of their replies.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::input::values::{Strings, Time, one_or_many};

/// Calls that are made one after another. Those after a failure are not made.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Flow {
    /// Goes before the default names of its steps, as in `checkout.echo`.
    pub name: Option<String>,
    /// Its share of the mix, relative to the other weights. By default 1.
    pub weight: Option<f64>,
    pub step: Vec<Call>,
}

/// One request. It has exactly one of `tool`, `resource`, `prompt`, `list` and `method`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Call {
    /// Its name in reports and thresholds. By default, the tool's, prompt's or method's.
    pub name: Option<String>,
    /// Its share of the mix, relative to the other weights. By default 1.
    pub weight: Option<f64>,
    /// The tool to call.
    pub tool: Option<String>,
    /// The URI of the resource to read.
    pub resource: Option<String>,
    /// The prompt to get.
    pub prompt: Option<String>,
    /// The list to read, page by page.
    pub list: Option<List>,
    /// Any other method, with `args` as its params.
    pub method: Option<String>,
    /// Ask for completions of one argument of the `prompt` or `resource` template.
    pub complete: Option<Complete>,
    /// The arguments, as a table or as JSON text. A tool's are generated when they are left out.
    pub args: Option<Value>,
    /// Follow `nextCursor` to the last page. On by default for a `list`.
    pub paginate: Option<bool>,
    /// Ask for progress notifications, and time the first.
    pub progress: bool,
    /// A pause before this step of a flow.
    pub think: Option<Time>,
    pub cancel: Option<Cancel>,
    pub expect: Expect,
    /// Values to keep from the reply, by the name that later steps use.
    pub capture: BTreeMap<String, Capture>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum List {
    Tools,
    Prompts,
    Resources,
    ResourceTemplates,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Complete {
    /// The argument's name.
    pub argument: String,
    /// What has been typed so far.
    #[serde(default)]
    pub value: String,
}

/// Cancels some calls while they are in flight.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cancel {
    /// The share of calls, from 0 to 1.
    pub share: f64,
    /// How long after it is sent a call is cancelled.
    pub after: Time,
}

/// What a reply must be like for the call to count as ok.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    /// The reply's whole text.
    pub text: Option<String>,
    /// Text that the reply's text contains.
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(with = "Strings")]
    pub contains: Vec<String>,
    /// A regular expression that the reply's text matches.
    pub regex: Option<String>,
    /// Values in the result, by JSON pointer.
    pub json: Map<String, Value>,
    pub error: Option<ExpectedError>,
    /// Check results against the tool's `outputSchema`. On by default where that is cheap.
    pub output_schema: Option<bool>,
}

/// The call is ok only if it fails in this way.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected true, \"tool_error\", \"rpc_error\", \"http_status\", or an error code"
)]
pub enum ExpectedError {
    Any(bool),
    /// A JSON-RPC error code, or an HTTP status.
    Code(i64),
    Class(Refusal),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    ToolError,
    RpcError,
    HttpStatus,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a JSON pointer such as \"/structuredContent/id\", or { regex = '..' }"
)]
pub enum Capture {
    /// A JSON pointer into the result. It carries on into JSON that a string holds.
    Pointer(String),
    /// The first group, or else the whole match, of a regular expression on the reply's text.
    Regex { regex: String },
}
