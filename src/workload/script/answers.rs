//! Answers to a server's questions, in either era.

use std::time::Duration;

use serde_json::{Value, json};

use super::{form::Form, rule::Rule};
use crate::{
    input::error::{At, Result, refuse},
    protocol::{Failure, Raw},
    workload::{
        Vars,
        capabilities::capabilities,
        syntax::{Answer, Question, Tables},
        template::Scope,
    },
};

#[derive(Clone, Debug)]
pub struct Answers {
    /// The scripted ones, then one for each declared kind of question that matches all of them.
    rules: Vec<Rule>,
    capabilities: Value,
}

impl Default for Answers {
    fn default() -> Self {
        let capabilities = capabilities(&Tables::default());
        Self::new(&[], &capabilities, &mut Scope::default()).expect("nothing is scripted")
    }
}

impl Answers {
    pub(crate) fn new(
        scripted: &[Answer],
        capabilities: &Value,
        scope: &mut Scope,
    ) -> Result<Self> {
        let elicitation = &capabilities["elicitation"];
        let declared = |question: &Question| match question {
            Question::Form => *elicitation == json!({}) || elicitation["form"].is_object(),
            Question::Url => elicitation["url"].is_object(),
            Question::Sampling => capabilities["sampling"].is_object(),
            Question::Roots => capabilities["roots"].is_object(),
        };
        if let Some(i) = scripted.iter().position(|answer| !declared(&answer.to)) {
            refuse!(at i, "[client] turns off the questions that this answers");
        }
        let questions = [Question::Form, Question::Url, Question::Sampling, Question::Roots];
        let unscripted =
            questions.into_iter().filter(declared).map(|to| Answer { to, ..Answer::default() });
        let all = scripted.iter().cloned().chain(unscripted).enumerate();
        let rules =
            all.map(|(i, answer)| Rule::new(&answer, scope).at(i)).collect::<Result<_>>()?;
        Ok(Self { rules, capabilities: capabilities.clone() })
    }

    /// The `clientCapabilities` that go with these answers.
    pub fn capabilities(&self) -> Value {
        self.capabilities.clone()
    }

    /// Appends the result for one request of the server's, and returns the time to think over it.
    pub fn answer(
        &self,
        method: &str,
        params: Option<Raw<'_>>,
        vars: &mut Vars,
        out: &mut Vec<u8>,
    ) -> Result<Duration, Failure> {
        let invalid = |why: &dyn std::fmt::Display| Failure::protocol(format!("{method}: {why}"));
        let names = ["mode", "message", "requestedSchema", "messages"];
        let [mode, message, schema, messages] = Raw::pick(params.map_or("{}", Raw::text), names)
            .ok_or_else(|| invalid(&"params is not an object"))?;
        if [mode, message].iter().flatten().any(|member| !member.is_string()) {
            return Err(invalid(&"mode or message is not a string"));
        }
        let (question, form) = match (method, mode.and_then(Raw::as_str).as_deref()) {
            ("elicitation/create", None | Some("form")) => {
                let schema = schema.ok_or_else(|| invalid(&"no requestedSchema"))?;
                (Question::Form, Some(Form::cached(schema.text())?))
            }
            ("elicitation/create", Some("url")) => (Question::Url, None),
            ("sampling/createMessage", _) => (Question::Sampling, None),
            ("roots/list", _) => (Question::Roots, None),
            _ => return Err(invalid(&"the client knows no such request or mode")),
        };
        let message = message.and_then(Raw::as_str);
        let message = message.as_deref().or(messages.map(Raw::text)).unwrap_or_default();
        let matches = |rule: &&Rule| rule.to == question && rule.matches(message, form.as_deref());
        let rule = self.rules.iter().find(matches).ok_or_else(|| {
            let mode = if question == Question::Url { " in URL mode" } else { "" };
            Failure::protocol(format!(
                "the server asked for {method}{mode}, which was not declared"
            ))
        })?;
        Ok(rule.write(form.as_deref(), vars, out))
    }
}
