//! What a tool can ask of the client, and how each answer is read.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::{
    protocol::{Revision, classify::Capability, code},
    server::{abilities::Abilities, message::RpcError, store::random},
};

/// The gist of each answer by its question's key. A refusal is `null`.
pub type Answers = BTreeMap<String, Value>;

pub struct Question {
    /// Unique within a call.
    pub key: &'static str,
    pub kind: Kind,
}

pub enum Kind {
    /// A form with the one field `name`; the answer is that string.
    Name(String),
    /// A form with the one field `confirm`; the answer is that boolean.
    Confirm(String),
    /// A URL elicitation; the answer is `true`.
    Visit,
    /// The answer is the sampled text.
    Sample(String),
    /// The answer is their number.
    Roots,
}

impl Question {
    pub fn method(&self) -> &'static str {
        match self.kind {
            Kind::Name(_) | Kind::Confirm(_) | Kind::Visit => "elicitation/create",
            Kind::Sample(_) => "sampling/createMessage",
            Kind::Roots => "roots/list",
        }
    }

    pub fn params(&self, revision: Revision) -> Value {
        let form = |message, field: &str, kind| {
            let schema = json!({"type": "object", "properties": {field: {"type": kind}}, "required": [field]});
            json!({"message": message, "requestedSchema": schema})
        };
        let mut params = match &self.kind {
            Kind::Name(message) => form(message, "name", "string"),
            Kind::Confirm(message) => form(message, "confirm", "boolean"),
            Kind::Visit => {
                json!({"message": "Please give your consent.", "url": "https://example.com/consent"})
            }
            Kind::Sample(text) => {
                let message = json!({"role": "user", "content": {"type": "text", "text": text}});
                json!({"messages": [message], "maxTokens": 100})
            }
            Kind::Roots => json!({}),
        };
        match self.kind {
            Kind::Name(_) | Kind::Confirm(_) if revision >= Revision::V2025_11_25 => {
                params["mode"] = "form".into();
            }
            Kind::Visit => {
                params["mode"] = "url".into();
                if !revision.is_modern() {
                    params["elicitationId"] = u64::from_le_bytes(random()).to_string().into();
                }
            }
            _ => {}
        }
        params
    }

    /// Refuses to ask a client that has not declared that it can answer.
    pub fn permitted(&self, client: Abilities) -> Result<(), RpcError> {
        let missing = match self.kind {
            Kind::Name(_) | Kind::Confirm(_) if !client.forms => Capability::FormElicitation,
            Kind::Visit if !client.urls => Capability::UrlElicitation,
            Kind::Sample(_) if !client.sampling => Capability::Sampling,
            Kind::Roots if !client.roots => Capability::Roots,
            _ => return Ok(()),
        };
        let message = format!("this call needs a client that supports {}", self.method());
        Err(RpcError::new(code::MISSING_CLIENT_CAPABILITY, message)
            .with_data(json!({"requiredCapabilities": Capability::declare([&missing])})))
    }

    /// The gist of the client's result, or `None` for an accepted form that lacks its field.
    pub fn read(&self, result: &Value) -> Result<Option<Value>, RpcError> {
        let malformed = || {
            RpcError::invalid_params(format!(
                "the answer to {:?} is not a result of {}",
                self.key,
                self.method()
            ))
        };
        let content = &result["content"];
        Ok(match (&self.kind, result["action"].as_str()) {
            (Kind::Roots, _) => {
                Some(result["roots"].as_array().ok_or_else(malformed)?.len().into())
            }
            (Kind::Sample(_), _) => Some(match content {
                Value::Object(_) => text(content).into(),
                Value::Array(blocks) => blocks.iter().map(text).collect::<String>().into(),
                _ => return Err(malformed()),
            }),
            (_, Some("decline" | "cancel")) => Some(Value::Null),
            (Kind::Name(_), Some("accept")) => content["name"].as_str().map(Value::from),
            (Kind::Confirm(_), Some("accept")) => content["confirm"].as_bool().map(Value::from),
            (Kind::Visit, Some("accept")) => Some(true.into()),
            _ => return Err(malformed()),
        })
    }
}

fn text(block: &Value) -> &str {
    block["text"].as_str().unwrap_or_default()
}

/// The modern form of `questions`: an `inputRequests` map.
pub fn input_requests(questions: &[Question]) -> Value {
    let request = |question: &Question| json!({"method": question.method(), "params": question.params(Revision::LATEST)});
    questions.iter().map(|question| (question.key, request(question))).collect()
}

/// Adds to `answers` what an `inputResponses` map says to `questions`, and ignores its other keys.
pub fn absorb(
    questions: &[Question],
    responses: &Map<String, Value>,
    answers: &mut Answers,
) -> Result<(), RpcError> {
    for question in questions {
        if let Some(result) = responses.get(question.key)
            && let Some(answer) = question.read(result)?
        {
            answers.insert(question.key.to_owned(), answer);
        }
    }
    Ok(())
}
