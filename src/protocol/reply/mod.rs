//! What a server sends, as far as a client needs to know it.

mod read;

use std::{borrow::Cow, fmt};

use read::read_object;
use serde::Deserialize;

use super::{
    ErrorClass, Failure, FailureReason, Raw,
    rate_limit::{Complaint, is_rate_limit},
};

/// One JSON-RPC message from a server.
#[derive(Debug)]
pub enum Message<'a> {
    Result { id: Raw<'a>, result: ResultFields<'a> },
    Error { id: Option<Raw<'a>>, error: RpcError<'a> },
    Request { id: Raw<'a>, method: Cow<'a, str>, params: Option<Raw<'a>> },
    Notification { method: Cow<'a, str>, params: Option<Raw<'a>> },
}

/// The members of a result that decide what happens next.
#[derive(Debug, Default)]
pub struct ResultFields<'a> {
    pub result_type: Option<ResultType>,
    pub is_error: Option<bool>,
    pub content: Option<Raw<'a>>,
    pub structured_content: Option<Raw<'a>>,
    pub input_requests: Option<Raw<'a>>,
    pub request_state: Option<Raw<'a>>,
    json: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultType {
    Complete,
    InputRequired,
    Task,
}

#[derive(Debug, Deserialize)]
pub struct RpcError<'a> {
    pub code: i64,
    #[serde(borrow)]
    pub message: Cow<'a, str>,
    #[serde(skip)]
    pub data: Option<Raw<'a>>,
}

/// How a call ended, before a scenario's expectations judge it.
#[derive(Debug)]
pub enum Ending<'a> {
    /// A complete result, which may have `isError`.
    Result(ResultFields<'a>),
    Error(RpcError<'a>),
    /// An HTTP status outside 2xx with no JSON-RPC error, and what came with it.
    Status(u16, Cow<'a, str>),
}

impl<'a> ResultFields<'a> {
    /// The whole result object.
    pub fn json(&self) -> &'a str {
        self.json
    }

    /// Further members of the result, as `T` describes them.
    pub fn read<T: Deserialize<'a>>(&self) -> Result<T, Failure> {
        read_object(self.json)
    }

    /// The text blocks of `content`, joined by newlines.
    pub fn text(&self) -> Cow<'a, str> {
        let mut joined: Option<Cow<'a, str>> = None;
        if let Some(content) = self.content {
            content.members_of_items("text", |text| match (&mut joined, text.as_str()) {
                (Some(joined), Some(text)) => joined.to_mut().extend(["\n", &text]),
                (None, first) => joined = first,
                (_, None) => {}
            });
        }
        joined.unwrap_or_default()
    }
}

impl Ending<'_> {
    /// The failure that this is to a caller who expects success.
    pub fn failure(&self) -> Option<Failure> {
        let (class, detail, is_limited) = match self {
            Self::Result(result) if result.is_error == Some(true) => {
                let text = result.text().into_owned();
                let is_limited = is_rate_limit(None, Complaint::Text(&text));
                (ErrorClass::ToolError, text, is_limited)
            }
            Self::Result(_) => return None,
            Self::Error(error) => {
                let data = error.data.map_or("", Raw::text);
                let complaint =
                    Complaint::Error { code: error.code, message: &error.message, data };
                (ErrorClass::RpcError, error.to_string(), is_rate_limit(None, complaint))
            }
            Self::Status(status, body) => {
                let detail = format!("HTTP {status} {body}").trim_end().to_owned();
                (
                    ErrorClass::HttpStatus,
                    detail,
                    is_rate_limit(Some(*status), Complaint::Text(body)),
                )
            }
        };
        Some(Failure { class, detail, reason: is_limited.then_some(FailureReason::RateLimited) })
    }
}

impl fmt::Display for RpcError<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.code, self.message)
    }
}

/// The number that an id holds. Every id that we send is a small integer, which JSON may also spell `7.0`.
#[inline]
pub fn numeric_id(id: &str) -> Option<u64> {
    id.parse().ok().or_else(|| {
        id.parse::<f64>().ok().filter(|n| n.fract() == 0.0 && *n > 0.0).map(|n| n as u64)
    })
}
