//! Why a call failed.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The kinds of failure that a result counts.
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
    /// The call's deadline passed.
    Timeout,
    /// The connection or the process could not be reached, or ended before the reply.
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
    /// What it is counted as.
    pub class: ErrorClass,
    /// What happened, in words.
    pub detail: String,
    /// What else is known about it, for code that must not search `detail`.
    pub reason: Option<FailureReason>,
}

/// A cause of failure that its class does not show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureReason {
    /// The call succeeded, and the scenario expects it to be refused.
    UnexpectedSuccess,
    /// A rate limit or a quota refused the call.
    RateLimited,
}

impl Failure {
    /// A failure of any class.
    pub fn new(class: ErrorClass, detail: impl Into<String>) -> Self {
        Self { class, detail: detail.into(), reason: None }
    }

    /// A reply that is not valid, or is past a limit.
    pub fn protocol(detail: impl Into<String>) -> Self {
        Self::new(ErrorClass::Protocol, detail)
    }
}
