//! One `[[answer]]`: the questions that it matches, and what it says.

use std::time::Duration;

use serde_json::json;

use super::form::Form;
use crate::{
    input::{
        error::{At, Result, refuse},
        limits::within,
    },
    workload::{
        Vars,
        syntax::{Answer, Question},
        template::{self, Node, Scope, Template},
    },
};

#[derive(Clone, Debug)]
pub struct Rule {
    pub to: Question,
    message: Option<String>,
    field: Option<String>,
    content: Vec<(String, Template)>,
    /// The running totals of the shares of accepting and of declining.
    shares: [f64; 2],
    think: [Duration; 2],
    /// The whole result, for sampling and roots.
    result: Template,
}

impl Rule {
    pub fn new(answer: &Answer, scope: &mut Scope) -> Result<Self> {
        check_keys(answer)?;
        let weight = |key, weight: Option<f64>| within(key, weight.unwrap_or(0.0), 0.0, 1e9);
        let refusals = answer.decline.or(answer.cancel);
        let accept = weight("accept", answer.accept.or(refusals.is_none().then_some(1.0)))?;
        let decline = weight("decline", answer.decline)?;
        let total = accept + decline + weight("cancel", answer.cancel)?;
        if total == 0.0 {
            refuse!("one of accept, decline and cancel must be above zero");
        }
        let think = answer.think.map(|think| think.ends().map(|time| time.0)).unwrap_or_default();
        if think[0] > think[1] {
            refuse!(at "think", "write the shorter time first");
        }
        let compile = |node: &Node| Template::new(node, template::Form::Json);
        let content = scope.members(&answer.content).at("content")?;
        Ok(Self {
            to: answer.to,
            message: answer.message.clone(),
            field: answer.field.clone(),
            content: content.iter().map(|(name, node)| (name.clone(), compile(node))).collect(),
            shares: [accept / total, (accept + decline) / total],
            think,
            result: compile(&result(answer, scope)?),
        })
    }

    pub fn matches(&self, message: &str, form: Option<&Form>) -> bool {
        let asks = |name: &str| form.is_some_and(|form| form.has(name));
        let fills_a_field = || self.content.iter().any(|(name, _)| asks(name));
        self.message.as_ref().is_none_or(|part| message.contains(part))
            && self
                .field
                .as_deref()
                .map_or_else(|| self.content.is_empty() || fills_a_field(), asks)
    }

    pub fn write(&self, form: Option<&Form>, vars: &mut Vars, out: &mut Vec<u8>) -> Duration {
        let mut rng = vars.draw();
        match (rng.f64(), form) {
            (draw, _) if draw >= self.shares[1] => out.extend(br#"{"action":"cancel"}"#),
            (draw, _) if draw >= self.shares[0] => out.extend(br#"{"action":"decline"}"#),
            (_, None) => self.result.render(vars, out),
            (_, Some(form)) => {
                out.extend(br#"{"action":"accept","content":{"#);
                for (i, field) in form.fields.iter().enumerate() {
                    out.extend((i > 0).then_some(b','));
                    out.extend(field.key.as_bytes());
                    match self.content.iter().find(|(name, _)| *name == field.name) {
                        Some((_, scripted)) => scripted.render(vars, out),
                        None => out.extend(field.value.as_bytes()),
                    }
                }
                out.extend(b"}}");
            }
        }
        match self.think {
            [shortest, longest] if shortest == longest => shortest,
            [shortest, longest] => shortest + (longest - shortest).mul_f64(rng.f64()),
        }
    }
}

fn check_keys(answer: &Answer) -> Result<()> {
    use Question::*;
    let keys: [(&str, bool, &[Question]); 9] = [
        ("message", answer.message.is_some(), &[Form, Url, Sampling]),
        ("field", answer.field.is_some(), &[Form]),
        ("content", !answer.content.is_empty(), &[Form]),
        ("accept", answer.accept.is_some(), &[Form, Url]),
        ("decline", answer.decline.is_some(), &[Form, Url]),
        ("cancel", answer.cancel.is_some(), &[Form, Url]),
        ("text", answer.text.is_some(), &[Sampling]),
        ("model", answer.model.is_some(), &[Sampling]),
        ("roots", !answer.roots.is_empty(), &[Roots]),
    ];
    match keys.iter().find(|(_, given, kinds)| *given && !kinds.contains(&answer.to)) {
        Some((key, _, kinds)) => refuse!(at key, "{key} needs to = {}", json!(kinds[0])),
        None => Ok(()),
    }
}

fn result(answer: &Answer, scope: &mut Scope) -> Result<Node> {
    Ok(match answer.to {
        Question::Form | Question::Url => Node::Fixed(json!({"action": "accept"})),
        Question::Sampling => {
            let text = scope.text(answer.text.as_deref().unwrap_or("ok")).at("text")?;
            Node::object([
                ("role", Node::string("assistant")),
                ("content", Node::object([("type", Node::string("text")), ("text", text)])),
                ("model", Node::string(answer.model.as_deref().unwrap_or("mcpvolley"))),
                ("stopReason", Node::string("endTurn")),
            ])
        }
        Question::Roots => {
            let root = |uri: &String| match uri.starts_with("file://") {
                true => Ok(Node::object([("uri", scope.text(uri)?)])),
                false => refuse!("a root must start with file://"),
            };
            let roots = answer.roots.iter().map(root).collect::<Result<_>>().at("roots")?;
            Node::object([("roots", Node::Array(roots))])
        }
    })
}
