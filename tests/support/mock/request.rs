//! What a client sent, and the messages that answer it.

use std::time::Instant;

use serde_json::{Value, json};

pub const MODERN: &str = "2026-07-28";
pub const LEGACY: &str = "2025-11-25";

#[derive(Clone, Debug)]
pub struct Request {
    /// The request line and headers. Empty on stdio.
    pub head: String,
    /// Null unless it is JSON.
    pub body: Value,
    /// The number of its connection, or the id of its process.
    pub link: u32,
    pub at: Instant,
}

impl Request {
    pub(super) fn new(head: String, body: &[u8], link: u32) -> Self {
        let body = serde_json::from_slice(body).unwrap_or_default();
        Self { head, body, link, at: Instant::now() }
    }

    /// The JSON-RPC method, `answer` for a response, or else the HTTP method.
    pub fn method(&self) -> &str {
        match self.body["method"].as_str() {
            Some(method) => method,
            None if self.body.is_object() => "answer",
            None => self.head.split(' ').next().unwrap_or_default(),
        }
    }

    pub fn path(&self) -> &str {
        self.head.split(' ').nth(1).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut fields = self.head.lines().filter_map(|line| line.split_once(": "));
        fields.find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    pub fn id(&self) -> &Value {
        &self.body["id"]
    }

    pub fn params(&self) -> &Value {
        &self.body["params"]
    }

    /// The argument `n`, in which tests put `{{seq}}`.
    pub fn number(&self) -> u64 {
        self.params()["arguments"]["n"].as_u64().unwrap()
    }

    pub fn result(&self, result: Value) -> Value {
        json!({"jsonrpc": "2.0", "id": self.id(), "result": result})
    }

    pub fn text(&self, text: &str) -> Value {
        self.result(json!({"content": [{"type": "text", "text": text}]}))
    }

    pub fn ok(&self) -> Value {
        self.text("ok")
    }

    pub fn error(&self, code: i64, message: &str) -> Value {
        json!({"jsonrpc": "2.0", "id": self.id(), "error": {"code": code, "message": message}})
    }

    /// An `input_required` result that asks for a form and carries `state`.
    pub fn input_required(&self, state: &str) -> Value {
        let questions = json!({"q": Self::question(Value::Null)});
        self.result(
            json!({"resultType": "input_required", "inputRequests": questions, "requestState": state}),
        )
    }

    /// A request for a form with one boolean, `sure`.
    pub fn question(id: Value) -> Value {
        let form = json!({"type": "object", "properties": {"sure": {"type": "boolean"}}, "required": ["sure"]});
        let params = json!({"message": "Sure?", "requestedSchema": form});
        json!({"jsonrpc": "2.0", "id": id, "method": "elicitation/create", "params": params})
    }

    pub fn discovery(&self) -> Value {
        self.result(json!({"supportedVersions": [MODERN], "capabilities": {"tools": {}}}))
    }

    pub fn greeting(&self) -> Value {
        self.result(json!({
            "protocolVersion": self.params()["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "mock", "version": "1"},
        }))
    }

    pub fn listing(&self) -> Value {
        let tool = json!({"name": "echo", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}});
        self.result(json!({"tools": [tool]}))
    }
}
