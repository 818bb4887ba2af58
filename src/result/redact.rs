//! The last guard before a document leaves the program: no secret in any of its texts.

use std::collections::HashSet;

use chrono::{DateTime, FixedOffset};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{scenario::Secrets, stats::Threshold};

/// A copy of a document, or of a part of one, with each secret replaced by its variable.
pub fn redacted<T>(part: &T, secrets: &Secrets) -> serde_json::Result<T>
where
    T: Serialize + DeserializeOwned + JsonSchema,
{
    let schema = schemars::schema_for!(T);
    let mut redactor = Redactor { secrets, vocabulary: HashSet::new() };
    redactor.learn(schema.as_value());
    let mut value = serde_json::to_value(part)?;
    redactor.redact("", &mut value);
    serde_json::from_value(value)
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

    fn redact(&self, key: &str, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.text(key, std::mem::take(text)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact(key, item)),
            Value::Object(members) => {
                for (key, mut member) in std::mem::take(members) {
                    self.redact(&key, &mut member);
                    members.insert(self.text("", key), member);
                }
            }
            _ => {}
        }
    }

    fn text(&self, key: &str, text: String) -> String {
        let ours = match key {
            "histogram" => text.starts_with("HISTF"),
            "created" | "started" => text.parse::<DateTime<FixedOffset>>().is_ok(),
            "threshold" => text.parse::<Threshold>().is_ok(),
            _ => false,
        };
        if ours || self.vocabulary.contains(&*text) {
            return text;
        }
        self.secrets.redact(&text).into_owned()
    }
}
