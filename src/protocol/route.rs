//! Whom a message on a shared channel is for, found without reading all of it.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{dialect::BEFORE_ID, reply::numeric_id};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// The reply to the request with this id.
    Reply(u64),
    /// A notification about the request with this id: its progress, its subscription, or the end of that.
    About(u64),
    /// A request from the server, which names no request of ours.
    Question,
    /// An error whose id is none of ours.
    Refusal,
    /// Any other notification.
    Notice,
    /// A result whose id is none of ours.
    Stray,
    /// Not JSON-RPC at all, such as a log line.
    Noise,
}

impl Route {
    #[inline]
    pub fn of(message: &[u8]) -> Self {
        leading_reply_id(message).map_or_else(|| Self::read(message), Self::Reply)
    }

    fn read(message: &[u8]) -> Self {
        let message = String::from_utf8_lossy(message);
        let Ok(members) = serde_json::from_str::<Members>(&message) else { return Self::Noise };
        match members {
            Members { method: Some(_), id: Some(_), jsonrpc: Some(_), .. } => Self::Question,
            Members { method: Some(_), jsonrpc: Some(_), params, .. } => {
                let params =
                    params.and_then(|params| serde_json::from_str::<Params>(params.get()).ok());
                let about = params.and_then(|params| {
                    params.progress_token.or(params.cancelled).or_else(|| params.meta?.subscription)
                });
                about.and_then(|id| numeric_id(id.get())).map_or(Self::Notice, Self::About)
            }
            // A JSON log line may have an id, and a word for its result or error, too.
            Members { jsonrpc: None, result, error, .. }
                if result.or(error).is_none_or(|value| !value.get().starts_with('{')) =>
            {
                Self::Noise
            }
            Members { id: Some(id), .. } if let Some(id) = numeric_id(id.get()) => Self::Reply(id),
            Members { jsonrpc: None, .. } => Self::Noise,
            Members { error: Some(_), .. } => Self::Refusal,
            _ => Self::Stray,
        }
    }
}

/// Most servers begin a reply with the same bytes.
fn leading_reply_id(message: &[u8]) -> Option<u64> {
    let rest = message.strip_prefix(BEFORE_ID)?;
    let (digits, rest) =
        rest.split_at(rest.iter().take(19).take_while(|byte| byte.is_ascii_digit()).count());
    (!digits.is_empty() && (rest.starts_with(br#","result""#) || rest.starts_with(br#","error""#)))
        .then(|| digits.iter().fold(0, |id, digit| id * 10 + u64::from(digit - b'0')))
}

#[derive(Deserialize)]
struct Members<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    id: Option<&'a RawValue>,
    method: Option<&'a RawValue>,
    params: Option<&'a RawValue>,
    result: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Params<'a> {
    #[serde(borrow, rename = "progressToken")]
    progress_token: Option<&'a RawValue>,
    #[serde(rename = "requestId")]
    cancelled: Option<&'a RawValue>,
    #[serde(rename = "_meta")]
    meta: Option<Meta<'a>>,
}

#[derive(Deserialize)]
struct Meta<'a> {
    #[serde(borrow, rename = "io.modelcontextprotocol/subscriptionId")]
    subscription: Option<&'a RawValue>,
}

/// The members of a JSON-RPC batch, or `None` if `message` is not one.
pub fn split_batch(message: &[u8]) -> Option<Vec<&RawValue>> {
    message.trim_ascii_start().starts_with(b"[").then(|| serde_json::from_slice(message).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_line_has_its_route() {
        for (line, route) in [
            (r#"{"jsonrpc":"2.0","id":12,"result":{}}"#, Route::Reply(12)),
            (r#"{"result":{}, "jsonrpc":"2.0", "id":12}"#, Route::Reply(12)),
            (r#"{"jsonrpc":"2.0","id":12,"method":"ping"}"#, Route::Question),
            (
                r#"{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":4}}"#,
                Route::About(4),
            ),
            (
                r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":5}}"#,
                Route::About(5),
            ),
            (r#"{"jsonrpc":"2.0","method":"notifications/message","params":{}}"#, Route::Notice),
            (r#"{"jsonrpc":"2.0","id":null,"error":{}}"#, Route::Refusal),
            (r#"{"jsonrpc":"2.0","id":"12","result":{}}"#, Route::Stray),
            (r#"{"level":"info","id":12,"method":"tools/call"}"#, Route::Noise),
            ("listening on stdio", Route::Noise),
        ] {
            assert_eq!(Route::of(line.as_bytes()), route, "{line}");
        }
    }
}
