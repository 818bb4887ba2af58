//! The variables that stand for secrets in saved findings, and their return for a replay.

use std::cmp::Reverse;

use serde_json::Value;

use crate::{
    input::{NUMBER_MARK, Secrets},
    result::{Document, Validation},
};

impl Document {
    /// Notes which `$NAME` in the findings' cases is a secret, as the arguments may hold others.
    pub(super) fn list_variables(&mut self, secrets: &Secrets) {
        let Some(found) = self.body.validation() else { return };
        let cases: String = found.findings.iter().map(|one| one.case.to_string()).collect();
        let is_used = |name: &String| cases.contains(&format!("${name}"));
        self.variables.extend(secrets.variables().into_iter().filter(is_used));
        self.variables.sort();
        self.variables.dedup();
    }

    /// Puts the value of each of this result's variables back into `found`, and registers it.
    /// The error lists the variables that are needed and not set.
    pub(crate) fn restore(
        &self,
        found: &mut Validation,
        secrets: &Secrets,
    ) -> Result<(), Vec<String>> {
        let read = |name: &String| (name.clone(), std::env::var(name).ok());
        let mut variables: Vec<_> = self.variables.iter().map(read).collect();
        // `$TOKEN` is the start of `$TOKEN_2`.
        variables.sort_by_key(|(name, _)| Reverse(name.len()));
        for (name, value) in &variables {
            value.iter().for_each(|value| secrets.add_credential(name, value));
        }
        let mut restorer = Restorer { variables, unset: Vec::new() };
        found.findings.iter_mut().for_each(|finding| restorer.json(&mut finding.case));
        let mut unset = std::mem::take(&mut restorer.unset);
        found.named_tools.values_mut().for_each(|arguments| restorer.json(arguments));
        unset.sort();
        unset.dedup();
        if unset.is_empty() { Ok(()) } else { Err(unset) }
    }
}

struct Restorer {
    variables: Vec<(String, Option<String>)>,
    unset: Vec<String>,
}

impl Restorer {
    fn json(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => {
                let restored = self.text(text);
                let digits = restored.strip_suffix(NUMBER_MARK).filter(|_| restored != *text);
                let number = digits.and_then(|digits| digits.parse().ok());
                *value = number.map_or(restored.into(), Value::Number);
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            Value::Object(members) => {
                for (key, mut member) in std::mem::take(members) {
                    self.json(&mut member);
                    members.insert(self.text(&key), member);
                }
            }
            _ => {}
        }
    }

    fn text(&mut self, text: &str) -> String {
        let mut parts = text.split('$');
        let mut restored = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            match self.variables.iter().find(|(name, _)| part.starts_with(name)) {
                Some((name, Some(value))) => restored.extend([value, &part[name.len()..]]),
                other => {
                    self.unset.extend(other.map(|(name, _)| name.clone()));
                    restored.extend(["$", part]);
                }
            }
        }
        restored
    }
}
