//! The last guard before a document leaves the program: no secret in any of its texts.

mod variables;

use std::collections::HashSet;

use chrono::{DateTime, FixedOffset};
use serde_json::Value;

use super::{
    Body, Document,
    compare::{Compared, Comparison},
};
use crate::{
    input::{Context, Secrets},
    stats::Threshold,
};

/// A copy of a document with each secret replaced by its variable.
pub fn redacted(document: &Document, secrets: &Secrets) -> serde_json::Result<Document> {
    if secrets.is_empty() {
        return Ok(document.clone());
    }
    let schema = Document::schema();
    let mut redactor = Redactor { secrets, vocabulary: HashSet::new() };
    redactor.learn(schema.as_value());
    let mut value = serde_json::to_value(document)?;
    redactor.redact("", Context::Quote, &mut value);
    let mut document: Document = serde_json::from_value(value)?;
    document.list_variables(secrets);
    Ok(document)
}

impl Document {
    /// Registers the secrets that an earlier release left in this result's arguments and addresses.
    pub(crate) fn find_secrets<'a>(&'a self, secrets: &Secrets) {
        let of_comparison = |Comparison { base, new, setup, .. }: &'a Comparison| {
            (vec![&base.target, &new.target], Value::from(setup.workload.clone()))
        };
        let (targets, workload) = match &self.body {
            Body::Run(run) => (vec![&run.target], Value::from(run.setup.workload.clone())),
            Body::Probe(probe) => (vec![&probe.target], Value::Null),
            Body::Capacity(capacity) => (vec![&capacity.target], Value::Null),
            Body::Scale(scale) => (vec![&scale.target], Value::Null),
            Body::Check(found) | Body::Fuzz(found) | Body::Replay(found) => {
                let arguments = Vec::from_iter(found.named_tools.values());
                (vec![&found.target], serde_json::json!({"args": arguments}))
            }
            Body::Ab(ab) => of_comparison(&ab.comparison),
            Body::Compare(Compared::Runs(comparison)) => of_comparison(comparison),
            Body::Compare(Compared::Releases(_)) => return,
        };
        secrets.redact_workload(workload);
        for address in targets.iter().flat_map(|target| &target.addresses) {
            secrets.find_in_words(&shell_words::split(address).unwrap_or_default());
        }
    }
}

/// What kind of text a field holds, with all that is below it. A field that is not listed counts
/// as a server's words, which is the safe choice for a new one.
fn context_of(field: &str) -> Context {
    match field {
        "id" | "rule" | "code" | "specification" | "fixed" | "name" | "call" | "metric"
        | "load" | "subject" | "versions" | "extensions" | "lifecycle" | "case" | "workload" => {
            Context::Name
        }
        // Its secrets were replaced before it was quoted for the shell.
        "reproducer" => Context::Name,
        "message" | "note" | "advice" | "reason" | "untested" | "missing_evidence"
        | "dismissed" | "change" | "tools" | "capabilities" => Context::Prose,
        "addresses" => Context::Value,
        _ => Context::Quote,
    }
}

struct Redactor<'a> {
    secrets: &'a Secrets,
    /// The format's own keys and constants. A secret that is part of one must not break the file.
    vocabulary: HashSet<&'a str>,
}

impl<'a> Redactor<'a> {
    fn learn(&mut self, schema: &'a Value) {
        match schema {
            Value::String(word) => drop(self.vocabulary.insert(word)),
            Value::Array(items) => items.iter().for_each(|item| self.learn(item)),
            Value::Object(members) => {
                self.vocabulary.extend(members.keys().map(String::as_str));
                members.values().for_each(|member| self.learn(member));
            }
            _ => {}
        }
    }

    fn redact(&self, key: &str, context: Context, value: &mut Value) {
        match (key, context, value) {
            ("machine" | "mcpvolley", Context::Quote, _) => {}
            ("workload", Context::Name, value) => {
                *value = self.secrets.redact_workload(value.take());
                self.redact("", context, value);
            }
            // These are the arguments of a call, and the values that a tool's schema suggests.
            ("named_tools", Context::Quote, value)
            | ("arguments", Context::Name, value)
            | ("default" | "const" | "examples", Context::Prose, value) => {
                *value = self.secrets.redact_json(value.take());
            }
            (_, _, Value::String(text)) => *text = self.text(key, context, std::mem::take(text)),
            (_, _, Value::Array(items)) => {
                items.iter_mut().for_each(|item| self.redact(key, context, item));
            }
            (_, _, Value::Object(members)) => {
                for (key, mut member) in std::mem::take(members) {
                    let inner = if context == Context::Quote { context_of(&key) } else { context };
                    self.redact(&key, inner, &mut member);
                    members.insert(self.text("", Context::Name, key), member);
                }
            }
            _ => {}
        }
    }

    fn text(&self, key: &str, context: Context, text: String) -> String {
        let ours = match key {
            "histogram" => text.starts_with("HISTF"),
            "created" | "started" => text.parse::<DateTime<FixedOffset>>().is_ok(),
            "threshold" => text.parse::<Threshold>().is_ok(),
            _ => false,
        };
        if ours || self.vocabulary.contains(&*text) {
            return text;
        }
        self.secrets.redact_as(context, &text).into_owned()
    }
}
