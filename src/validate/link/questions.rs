//! Answers to a server's questions, which a legacy server sends as requests of its own.

use serde_json::{Value, json};

use super::Sent;
use crate::{
    protocol::{Raw, classify::Capability, code, tree},
    workload::{Answers, Vars},
};

/// A legacy session that takes questions.
#[derive(Debug)]
pub struct Answering {
    /// The JSON of the capabilities that its handshake declared.
    pub capabilities: String,
    /// The HTTP headers of an answer.
    pub headers: Vec<(String, Vec<u8>)>,
}

impl Answering {
    /// The response to a request from the server, unless it needs a capability that was not declared.
    pub fn respond(&self, id: &str, request: &str) -> Option<Sent> {
        let request = tree::parse(request).unwrap_or_default();
        let outcome = match request["method"].as_str()? {
            "ping" => Some(json!({})),
            method => {
                let needed = capability(method, &request["params"])?;
                Raw::parse(&self.capabilities).filter(|all| needed.is_declared(*all))?;
                answer_to(&request)
            }
        };
        let refusal =
            || ("error", json!({"code": code::INVALID_PARAMS, "message": "Invalid params"}));
        let (member, value) = outcome.map_or_else(refusal, |result| ("result", result));
        let body = format!(r#"{{"jsonrpc":"2.0","id":{id},"{member}":{value}}}"#).into_bytes();
        Some(Sent { verb: "POST", headers: self.headers.clone(), body })
    }
}

/// A valid result for a question, which has a `method` and `params`.
pub fn answer_to(question: &Value) -> Option<Value> {
    thread_local!(static ANSWERS: Answers = Answers::default());
    let (method, params) = (question["method"].as_str()?, question["params"].to_string());
    if question["params"]["mode"] == "url" {
        return Some(json!({"action": "decline"}));
    }
    let (params, mut json) = (Raw::parse(&params).filter(|params| params.is_object()), Vec::new());
    ANSWERS.with(|all| all.answer(method, params, &mut Vars::default(), &mut json)).ok()?;
    serde_json::from_slice(&json).ok()
}

/// What a client must have declared to be asked this.
pub fn capability(method: &str, params: &Value) -> Option<Capability> {
    match method {
        "elicitation/create" if params["mode"] == "url" => Some(Capability::UrlElicitation),
        "elicitation/create" => Some(Capability::FormElicitation),
        "sampling/createMessage" => Some(Capability::Sampling),
        "roots/list" => Some(Capability::Roots),
        _ => None,
    }
}
