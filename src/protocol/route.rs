//! Whom a message on a shared channel is for, found without reading all of it.

use super::{Raw, dialect::BEFORE_ID, reply::numeric_id};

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
        let names = ["jsonrpc", "id", "method", "params", "result", "error"];
        let [jsonrpc, id, method, params, result, error] =
            Raw::pick(&message, names).unwrap_or_default();
        let numeric = |id: Option<Raw<'_>>| numeric_id(id?.text());
        match (jsonrpc, method) {
            (Some(_), Some(_)) if id.is_some() => Self::Question,
            (Some(_), Some(_)) => {
                numeric(params.and_then(subject)).map_or(Self::Notice, Self::About)
            }
            // A JSON log line may have an id, and a word for its result or error, too.
            (None, _) if !result.or(error).is_some_and(Raw::is_object) => Self::Noise,
            _ if let Some(id) = numeric(id) => Self::Reply(id),
            (None, _) => Self::Noise,
            _ if error.is_some() => Self::Refusal,
            _ => Self::Stray,
        }
    }
}

/// The id of the request that a notification with these `params` is about.
fn subject(params: Raw<'_>) -> Option<Raw<'_>> {
    let [progress, cancelled, meta] =
        Raw::pick(params.text(), ["progressToken", "requestId", "_meta"])?;
    progress.or(cancelled).or_else(|| meta?.get("io.modelcontextprotocol/subscriptionId"))
}

/// Most servers begin a reply with the same bytes.
fn leading_reply_id(message: &[u8]) -> Option<u64> {
    let rest = message.strip_prefix(BEFORE_ID)?;
    let (digits, rest) =
        rest.split_at(rest.iter().take(19).take_while(|byte| byte.is_ascii_digit()).count());
    (!digits.is_empty() && (rest.starts_with(br#","result""#) || rest.starts_with(br#","error""#)))
        .then(|| digits.iter().fold(0, |id, digit| id * 10 + u64::from(digit - b'0')))
}

/// The members of a JSON-RPC batch, or `None` if `message` is not one.
pub fn split_batch(message: &[u8]) -> Option<Vec<Raw<'_>>> {
    let message = Some(message).filter(|message| message.trim_ascii_start().starts_with(b"["))?;
    let mut members = Vec::new();
    Raw::items(str::from_utf8(message).ok()?, |member| members.push(member)).then_some(members)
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
