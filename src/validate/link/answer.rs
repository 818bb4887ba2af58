//! What came back for one message.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;

use crate::{
    protocol::{
        Raw, code,
        rate_limit::{Complaint, is_rate_limit},
        rules::Reason,
        tree,
    },
    validate::findings::{AnswerKind, Ending, Untested},
    wire::Head,
};

/// A result that is longer than this is no refusal, and is not read for one.
const MAX_REFUSAL_BYTES: usize = 8 << 10;

#[derive(Debug)]
pub struct Answer {
    pub end: End,
    pub head: Option<Head>,
    /// The notifications before the end, if they were asked for.
    pub notices: Vec<Value>,
    /// A line on stdout that is no message.
    pub noise: Option<String>,
    /// Whether a good request followed on the same channel, and got no answer either.
    pub is_stalled: bool,
    /// Whether it came in an event stream that gave an id to resume from, and then ended.
    pub is_resumable: bool,
}

#[derive(Debug)]
pub enum End {
    Response(Response),
    /// An array of responses.
    Batch,
    /// The server made a request with this method.
    Asked(String),
    /// A stream that stays open: that of a GET, or of a subscription.
    Open,
    /// The whole of an HTTP body that holds no response. It may be empty.
    Text(String),
    /// Nothing, although the process answered a later request.
    Silence,
    /// Nothing at all, for as long as there was time.
    Hang,
    /// The connection ended or broke.
    Lost(String),
    /// How the process ended, alone and with its last words.
    Exited {
        status: String,
        report: String,
    },
    Unreachable(String),
}

#[derive(Debug)]
pub struct Response {
    /// Its JSON, unless it is null or absent.
    pub id: Option<String>,
    /// The JSON of its result, or its error.
    pub outcome: Result<String, RpcError>,
    /// What keeps it from being JSON-RPC 2.0.
    pub defect: Option<&'static str>,
}

#[derive(Debug, Default)]
pub struct RpcError {
    pub code: i64,
    pub message: String,
    pub data: Value,
}

/// One line, event or body.
pub enum Message {
    Response(Response),
    Batch,
    Request { id: String, method: String },
    Notification,
    Other,
}

impl Message {
    pub fn read(text: &str) -> Self {
        if text.trim_start().starts_with('[') {
            let mut first = None;
            let is_array = Raw::items(text, |item| first = first.or(Some(item)));
            let first = first.filter(|item| is_array && item.is_object());
            return match first.map(|item| Self::read(item.text())) {
                None | Some(Self::Other) => Self::Other,
                // Revision 2025-03-26 lets a server batch these, and they answer nothing.
                Some(Self::Notification) => Self::Notification,
                Some(_) => Self::Batch,
            };
        }
        let [jsonrpc, id, method, result, error] =
            Raw::pick(text, ["jsonrpc", "id", "method", "result", "error"]).unwrap_or_default();
        let method = method.and_then(Raw::as_str).map(String::from);
        let id = id.map(|id| id.text().to_owned());
        let is_labelled = jsonrpc.is_some_and(|version| version.text() == r#""2.0""#);
        let mut defect = (!is_labelled).then_some(r#"jsonrpc is not "2.0""#);
        let outcome = match (method, result, error) {
            (_, Some(result), error) => {
                defect = defect.or(error.map(|_| "it has both a result and an error"));
                Ok(result.text().to_owned())
            }
            // A gateway's own JSON often has an `error` too.
            (_, _, Some(_)) if jsonrpc.is_none() && id.is_none() => return Self::Other,
            (_, _, Some(error)) => Err(RpcError::read(error, &mut defect)),
            (Some(method), ..) if is_labelled => {
                return id.map_or(Self::Notification, |id| Self::Request { id, method });
            }
            _ => return Self::Other,
        };
        Self::Response(Response { id, outcome, defect })
    }
}

impl RpcError {
    fn read(error: Raw<'_>, defect: &mut Option<&'static str>) -> Self {
        // Each member is read apart: one may quote the lone surrogate that the error is about.
        let [code, message, data] =
            Raw::pick(error.text(), ["code", "message", "data"]).unwrap_or_default();
        let code = code.and_then(|code| code.text().parse().ok());
        let message = message.map(Raw::text).filter(|json| json.starts_with('"'));
        if code.is_none() || message.is_none() {
            defect.get_or_insert("its error has no integer code or no message");
        }
        let message = message.unwrap_or_default();
        Self {
            code: code.unwrap_or_default(),
            message: serde_json::from_str(message).unwrap_or_else(|_| message.to_owned()),
            data: data.and_then(|data| tree::parse(data.text()).ok()).unwrap_or_default(),
        }
    }
}

impl Response {
    /// Whether its id is the one that was written as `sent`.
    pub fn answers(&self, sent: &str) -> bool {
        let Some(id) = &self.id else { return false };
        let parse = |json| tree::parse(json).ok();
        id == sent
            || match (parse(id), parse(sent)) {
                (Some(Value::String(id)), Some(Value::String(sent))) => id == sent,
                (Some(id), _) => sent.parse::<i32>().is_ok_and(|n| id.as_f64() == Some(n.into())),
                _ => false,
            }
    }
}

impl From<End> for Answer {
    fn from(end: End) -> Self {
        Self {
            end,
            head: None,
            notices: Vec::new(),
            noise: None,
            is_stalled: false,
            is_resumable: false,
        }
    }
}

impl Answer {
    pub fn status(&self) -> Option<u16> {
        self.head.as_ref().map(|head| head.status)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.as_ref()?.get(name)
    }

    pub fn error(&self) -> Option<&RpcError> {
        let End::Response(response) = &self.end else { return None };
        response.outcome.as_ref().err()
    }

    pub fn code(&self) -> Option<i64> {
        self.error().map(|error| error.code)
    }

    pub fn result(&self) -> Option<Value> {
        let End::Response(Response { outcome: Ok(result), .. }) = &self.end else { return None };
        tree::parse(result).ok()
    }

    /// Whether it is a result with `isError`. The rest of the result, which may be huge, is skipped.
    pub fn is_tool_error(&self) -> bool {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Flag {
            is_error: bool,
        }
        let End::Response(Response { outcome: Ok(result), .. }) = &self.end else { return false };
        serde_json::from_str(result).is_ok_and(|Flag { is_error }| is_error)
    }

    pub fn asks_for_input(&self) -> bool {
        let End::Response(Response { outcome: Ok(result), .. }) = &self.end else { return false };
        let [kind] = Raw::pick(result, ["resultType"]).unwrap_or_default();
        kind.is_some_and(|kind| kind.text() == r#""input_required""#)
    }

    /// Whether the server says that it failed, and not that the request was wrong.
    pub fn is_internal_error(&self) -> bool {
        self.code().map_or(self.status() >= Some(500), |code| code == code::INTERNAL_ERROR)
    }

    pub fn kind(&self) -> AnswerKind {
        let ending = match &self.end {
            End::Response(Response { outcome: Err(error), .. }) => Ending::Error(error.code),
            End::Response(_) | End::Batch => Ending::Result,
            End::Asked(_) => Ending::Request,
            End::Open => Ending::Stream,
            End::Text(_) => Ending::Plain,
            End::Silence | End::Hang => Ending::Silence,
            End::Lost(_) | End::Unreachable(_) => Ending::Closed,
            End::Exited { .. } => Ending::Exit,
        };
        AnswerKind { status: self.status(), ending }
    }

    /// Whether the server itself was there. A proxy answers 502 to 504 for one that is not.
    pub fn shows_life(&self) -> bool {
        match &self.end {
            End::Hang | End::Lost(_) | End::Exited { .. } | End::Unreachable(_) => false,
            End::Text(_) => !matches!(self.status(), Some(502..=504)),
            _ => true,
        }
    }

    /// Why the request was never looked at, if the answer shows that whatever the request was.
    pub fn obstacle(&self) -> Option<Reason> {
        match (self.status(), &self.end) {
            _ if self.is_rate_limit() => Some(Reason::RateLimited),
            (Some(401), _) => Some(Reason::Unauthorized),
            (Some(408), _) => Some(Reason::TimedOut),
            (_, End::Unreachable(_)) => Some(Reason::ServerDown),
            _ => None,
        }
    }

    /// Why nothing was learned from this answer to a valid request, which `request` names.
    pub fn failure(&self, request: &str) -> Untested {
        let reason = self.obstacle().unwrap_or(match (self.status(), &self.end) {
            (Some(403), _) => Reason::Unauthorized,
            (_, End::Hang | End::Silence) => Reason::TimedOut,
            (_, End::Exited { .. }) => Reason::ServerDown,
            _ => Reason::RequestFailed,
        });
        match &self.end {
            End::Exited { .. } | End::Lost(_) | End::Unreachable(_) => {
                Untested::new(reason, format!("{request} failed: {self}"))
            }
            _ => Untested::new(reason, format!("{request} got {self}")),
        }
    }

    fn is_rate_limit(&self) -> bool {
        let data;
        let complaint = match &self.end {
            End::Response(Response { outcome: Err(error), .. }) => {
                data = if error.data.is_null() { String::new() } else { error.data.to_string() };
                Complaint::Error { code: error.code, message: &error.message, data: &data }
            }
            End::Response(Response { outcome: Ok(result), .. })
                if result.len() <= MAX_REFUSAL_BYTES && self.is_tool_error() =>
            {
                Complaint::Text(result)
            }
            End::Text(text) => Complaint::Text(text),
            _ => Complaint::None,
        };
        is_rate_limit(self.status(), complaint)
    }
}

/// Never quotes a result, which may hold anything that a tool can read.
impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(status) = self.status() {
            write!(f, "HTTP {status}, ")?;
        }
        match &self.end {
            End::Response(_) if self.is_tool_error() => f.write_str("a result with isError"),
            End::Response(Response { outcome: Ok(_), .. }) => f.write_str("a result"),
            End::Response(Response { outcome: Err(error), .. }) => {
                write!(f, "error {}: {}", error.code, error.message)
            }
            End::Batch => f.write_str("a batch of responses"),
            End::Asked(method) => write!(f, "a request for {method}"),
            End::Open => f.write_str("an open stream"),
            End::Text(text) if text.is_empty() => f.write_str("no response in the body"),
            End::Text(text) => write!(f, "a body that is not JSON-RPC: {text}"),
            End::Silence => f.write_str("no reply, although a later request was answered"),
            End::Hang => f.write_str("no reply in time"),
            End::Exited { report, .. } => write!(f, "the process ended with {report}"),
            End::Lost(why) | End::Unreachable(why) => f.write_str(why),
        }
    }
}
