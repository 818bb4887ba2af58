//! Prompts, and the completion of their arguments and of the resource template's.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    message::RpcError,
    page,
    resources::{CITIES, CITY_TEMPLATE},
};

struct Prompt {
    name: &'static str,
    description: &'static str,
    /// Its one required argument, whose value replaces `{}` in the text.
    argument: Option<&'static str>,
    text: &'static str,
}

const PROMPTS: [Prompt; 2] = [
    Prompt {
        name: "greet",
        description: "Asks for a greeting.",
        argument: None,
        text: "Say hello.",
    },
    Prompt {
        name: "trip",
        description: "Asks for a travel plan.",
        argument: Some("city"),
        text: "Plan a trip to {}.",
    },
];

#[derive(Deserialize)]
pub struct GetParams {
    name: String,
    #[serde(default)]
    arguments: HashMap<String, String>,
}

#[derive(Deserialize)]
pub struct CompleteParams {
    #[serde(rename = "ref")]
    reference: Reference,
    argument: Argument,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Reference {
    #[serde(rename = "ref/prompt")]
    Prompt { name: String },
    #[serde(rename = "ref/resource")]
    Template { uri: String },
}

#[derive(Deserialize)]
struct Argument {
    name: String,
    value: String,
}

pub fn list(params: page::Params) -> Result<Value, RpcError> {
    params.page("prompts", &PROMPTS, |prompt| {
        let arguments: Value =
            prompt.argument.iter().map(|name| json!({"name": name, "required": true})).collect();
        json!({"name": prompt.name, "description": prompt.description, "arguments": arguments})
    })
}

pub fn get(params: GetParams) -> Result<Value, RpcError> {
    let prompt = find(&params.name)?;
    let value = prompt.argument.map_or(Ok(""), |name| {
        let value = params.arguments.get(name).map(String::as_str);
        value.ok_or_else(|| RpcError::invalid_params(format!("missing argument {name}")))
    })?;
    let content = json!({"type": "text", "text": prompt.text.replace("{}", value)});
    Ok(
        json!({"description": prompt.description, "messages": [{"role": "user", "content": content}]}),
    )
}

pub fn complete(CompleteParams { reference, argument }: CompleteParams) -> Result<Value, RpcError> {
    let completable = match reference {
        Reference::Prompt { name } => find(&name)?.argument,
        Reference::Template { uri } if uri == CITY_TEMPLATE => Some("city"),
        Reference::Template { .. } => {
            return Err(RpcError::invalid_params("unknown resource template"));
        }
    };
    let typed = argument.value.to_lowercase();
    let matches = |city: &&str| {
        completable == Some(&argument.name) && city.to_lowercase().starts_with(&typed)
    };
    let values: Vec<_> = CITIES.into_iter().map(|(city, _)| city).filter(matches).collect();
    Ok(json!({"completion": {"values": values, "total": values.len(), "hasMore": false}}))
}

fn find(name: &str) -> Result<&'static Prompt, RpcError> {
    (PROMPTS.iter().find(|prompt| prompt.name == name))
        .ok_or_else(|| RpcError::invalid_params(format!("unknown prompt {name:.100}")))
}
