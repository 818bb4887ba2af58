//! Why a call failed.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum ErrorClass {
    /// A result with `isError`.
    ToolError,
    /// A JSON-RPC error, at any HTTP status.
    RpcError,
    /// Any other reply outside 2xx.
    HttpStatus,
    /// A reply that is not valid for the request, or is past a limit.
    Protocol,
    /// A valid reply that is not what the scenario expects.
    Expectation,
    Timeout,
    Connection,
}

impl fmt::Display for ErrorClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A failed call. `detail` may quote the server, so it is redacted and shortened before it is kept.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct Failure {
    pub class: ErrorClass,
    pub detail: String,
}

impl Failure {
    pub fn new(class: ErrorClass, detail: impl Into<String>) -> Self {
        Self { class, detail: detail.into() }
    }

    pub fn protocol(detail: impl Into<String>) -> Self {
        Self::new(ErrorClass::Protocol, detail)
    }
}
