//! What came back for one message.

use std::fmt;

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::{protocol::tree, wire::Head};

#[derive(Debug)]
pub struct Answer {
    pub end: End,
    pub head: Option<Head>,
    /// The notifications before the end, if they were asked for.
    pub notices: Vec<Value>,
    /// A line on stdout that is no message.
    pub noise: Option<String>,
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
    /// How the process ended, and its last words.
    Exited(String),
    Unreachable(String),
}

#[derive(Debug)]
pub struct Response {
    /// Its JSON, unless it is null or absent.
    pub id: Option<String>,
    pub outcome: Result<Box<RawValue>, RpcError>,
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
        #[derive(Deserialize)]
        struct Members<'a> {
            #[serde(borrow)]
            jsonrpc: Option<&'a RawValue>,
            #[serde(borrow)]
            id: Option<&'a RawValue>,
            method: Option<String>,
            result: Option<Box<RawValue>>,
            #[serde(borrow)]
            error: Option<&'a RawValue>,
        }
        if text.trim_start().starts_with('[') {
            let items = serde_json::from_str::<Vec<&RawValue>>(text).unwrap_or_default();
            let first = items.first().filter(|item| item.get().starts_with('{'));
            return match first.map(|item| Self::read(item.get())) {
                None | Some(Self::Other) => Self::Other,
                Some(_) => Self::Batch,
            };
        }
        let Ok(Members { jsonrpc, id, method, result, error }) = serde_json::from_str(text) else {
            return Self::Other;
        };
        let id = id.map(|id| id.get().to_owned());
        let is_labelled = jsonrpc.is_some_and(|version| version.get() == r#""2.0""#);
        let mut defect = (!is_labelled).then_some(r#"jsonrpc is not "2.0""#);
        let outcome = match (method, result, error) {
            (_, Some(result), error) => {
                defect = defect.or(error.map(|_| "it has both a result and an error"));
                Ok(result)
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
    fn read(error: &RawValue, defect: &mut Option<&'static str>) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(bound(deserialize = "'de: 'a"))]
        struct Members<'a> {
            code: Option<&'a RawValue>,
            message: Option<&'a RawValue>,
            data: Option<&'a RawValue>,
        }
        // Each member is read apart: one may quote the lone surrogate that the error is about.
        let Members { code, message, data } = serde_json::from_str(error.get()).unwrap_or_default();
        let code = code.and_then(|code| code.get().parse().ok());
        let message = message.map(RawValue::get).filter(|json| json.starts_with('"'));
        if code.is_none() || message.is_none() {
            defect.get_or_insert("its error has no integer code or no message");
        }
        let message = message.unwrap_or_default();
        Self {
            code: code.unwrap_or_default(),
            message: serde_json::from_str(message).unwrap_or_else(|_| message.to_owned()),
            data: data.and_then(|data| tree::parse(data.get()).ok()).unwrap_or_default(),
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
        Self { end, head: None, notices: Vec::new(), noise: None }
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
        tree::parse(result.get()).ok()
    }

    /// Whether it is a result with `isError`. The rest of the result, which may be huge, is skipped.
    pub fn is_tool_error(&self) -> bool {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Flag {
            is_error: bool,
        }
        let End::Response(Response { outcome: Ok(result), .. }) = &self.end else { return false };
        serde_json::from_str(result.get()).is_ok_and(|Flag { is_error }| is_error)
    }

    /// The kind of answer, without anything that differs from one request to the next.
    pub fn signature(&self) -> String {
        let kind = match &self.end {
            End::Response(Response { outcome: Err(error), .. }) => &error.code.to_string(),
            End::Response(_) | End::Batch => "result",
            End::Asked(_) => "request",
            End::Open => "stream",
            End::Text(_) => "plain",
            End::Silence | End::Hang => "silence",
            End::Lost(_) | End::Unreachable(_) => "closed",
            End::Exited(_) => "exit",
        };
        self.status().map_or_else(|| kind.to_owned(), |status| format!("{status}:{kind}"))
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
            End::Exited(obituary) => write!(f, "the process ended with {obituary}"),
            End::Lost(why) | End::Unreachable(why) => f.write_str(why),
        }
    }
}
