//! The JSON-RPC messages that the server writes.

use std::fmt::Display;

use http::StatusCode;
use serde::Serialize;
use serde_json::{Value, json};

use crate::protocol::{Revision, code};

/// Ends every modern result, after its `resultType`.
const MODERN_TAIL: &str = concat!(
    r#"","_meta":{"io.modelcontextprotocol/serverInfo":{"name":"mcpvolley","version":""#,
    env!("CARGO_PKG_VERSION"),
    r#""}}"#
);

/// Room for a short result, so that a plain call allocates once.
const TYPICAL_SIZE: usize = 320;

/// One line of JSON, and the status it takes when it is a whole HTTP response.
pub struct Message {
    pub status: StatusCode,
    pub json: Vec<u8>,
}

impl Message {
    pub fn new(json: Vec<u8>) -> Self {
        Self { status: StatusCode::OK, json }
    }

    /// `params` displays as JSON, so it can carry an id or a token exactly as the client wrote it.
    pub fn notification(method: &str, params: impl Display) -> Self {
        Self::new(format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{params}}}"#).into())
    }

    pub fn request(id: u64, method: &str, params: Value) -> Self {
        Self::new(
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
                .to_string()
                .into(),
        )
    }

    /// The responses to a batch as one array, or nothing if there are none.
    pub fn batch(responses: impl Iterator<Item = Self>) -> Option<Self> {
        let members: Vec<_> = responses.map(|response| response.json).collect();
        (!members.is_empty()).then(|| Self::new([b"[", &*members.join(&b','), b"]"].concat()))
    }
}

/// A failure of a request that the classifier let through.
#[derive(Clone, Debug, Serialize)]
pub struct RpcError {
    pub code: i64,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<Value>>,
}

impl RpcError {
    pub fn new(code: i64, message: impl Display) -> Self {
        Self { code, message: message.to_string(), data: None }
    }

    pub fn invalid_params(message: impl Display) -> Self {
        Self::new(code::INVALID_PARAMS, message)
    }

    pub fn with_data(self, data: Value) -> Self {
        Self { data: Some(Box::new(data)), ..self }
    }
}

/// What a response needs to know of its request.
#[derive(Clone, Copy)]
pub struct Responder<'a> {
    /// The id as the client wrote it.
    pub id: &'a str,
    pub revision: Revision,
}

impl Responder<'_> {
    pub fn complete(self, result: &impl Serialize) -> Message {
        self.result("complete", result)
    }

    /// `result` must serialize as an object.
    pub fn result(self, result_type: &str, result: &impl Serialize) -> Message {
        let mut json = self.open("result", result);
        if self.revision.is_modern() {
            json.pop();
            if json.last() != Some(&b'{') {
                json.push(b',');
            }
            for part in [r#""resultType":""#, result_type, MODERN_TAIL, "}"] {
                json.extend_from_slice(part.as_bytes());
            }
        }
        json.push(b'}');
        Message::new(json)
    }

    pub fn error(self, error: &RpcError) -> Message {
        let mut json = self.open("error", error);
        json.push(b'}');
        let status = match error.code {
            code::MISSING_CLIENT_CAPABILITY => StatusCode::BAD_REQUEST,
            _ => StatusCode::OK,
        };
        Message { status, json }
    }

    fn open(self, member: &str, value: &impl Serialize) -> Vec<u8> {
        let mut json = Vec::with_capacity(TYPICAL_SIZE);
        for part in [r#"{"jsonrpc":"2.0","id":"#, self.id, r#",""#, member, r#"":"#] {
            json.extend_from_slice(part.as_bytes());
        }
        serde_json::to_writer(&mut json, value).expect("our results have string keys");
        json
    }
}
