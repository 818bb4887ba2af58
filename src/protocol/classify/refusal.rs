//! From the faults that were found to the answer.

use serde_json::{Value, json};

use super::{Arrival, Capability, Classification, Headers, Message, Raw};
use crate::protocol::{
    Revision, code,
    rules::{Faults, Rule, Trait},
};

/// The most characters of a peer's text that an error's message quotes.
const MAX_QUOTE: usize = 100;

/// The answer to a message that is not served.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The fault that is answered.
    pub rule: Rule,
    /// The HTTP status.
    pub status: u16,
    /// The JSON-RPC error code.
    pub code: i64,
    /// A JSON-RPC error on one line. Empty on stdio when there is no request to answer.
    pub body: Vec<u8>,
}

/// The faults so far, and what a refusal will say about them.
#[derive(Default)]
pub(super) struct Findings<'a> {
    pub faults: Faults,
    pub id: Option<Raw<'a>>,
    /// The version at fault.
    pub requested: String,
    pub missing: Vec<Capability>,
    /// A legacy client cannot fall forward, so it is told which versions there are.
    pub names_versions: bool,
    /// The first header, member or name at fault, for each rule.
    subjects: Vec<(Rule, String)>,
}

impl Findings<'_> {
    pub fn add(&mut self, rule: Rule) {
        self.faults.insert(rule);
    }

    pub fn add_about(&mut self, rule: Rule, subject: &str) {
        if !self.faults.contains(rule) {
            self.subjects.push((rule, subject.chars().take(MAX_QUOTE).collect()));
        }
        self.add(rule);
    }
}

impl<H: Headers + ?Sized> Arrival<'_, H> {
    /// Accepts the message unless a fault decides otherwise.
    pub(super) fn conclude<'a>(
        &self,
        found: Findings,
        revision: Revision,
        message: impl FnOnce() -> Message<'a>,
    ) -> Classification<'a> {
        let outcome = match found.faults.decisive() {
            None => Ok(message()),
            Some(rule) => Err(self.refusal(rule, &found, revision)),
        };
        Classification { faults: found.faults, revision, outcome }
    }

    /// Refuses the message for `rule`, or for a fault that precedes it.
    pub(super) fn refuse<'a>(
        &self,
        rule: Rule,
        mut found: Findings,
        revision: Revision,
    ) -> Classification<'a> {
        found.add(rule);
        let refusal = self.refusal(found.faults.decisive().unwrap_or(rule), &found, revision);
        Classification { faults: found.faults, revision, outcome: Err(refusal) }
    }

    fn refusal(&self, rule: Rule, found: &Findings, revision: Revision) -> Refusal {
        let row = rule.row();
        // A modern code would make a client that is probing take a legacy server for a modern one.
        let code = match row.codes[0] {
            code::HEADER_MISMATCH if !revision.is_modern() => code::INVALID_REQUEST,
            code => code,
        };
        let id = match found.id.filter(|_| rule != Rule::Origin) {
            Some(id) => format!(r#""id":{},"#, id.text()),
            None if revision < Revision::V2025_11_25 => r#""id":null,"#.to_owned(),
            None => String::new(),
        };
        let body = if rule.is(Trait::Unanswered) && !self.is_http() {
            String::new()
        } else {
            format!(r#"{{"jsonrpc":"2.0",{id}"error":{}}}"#, self.error(rule, code, found))
        };
        Refusal { rule, status: row.statuses[0], code, body: body.into_bytes() }
    }

    fn error(&self, rule: Rule, code: i64, found: &Findings) -> Value {
        // Offering a legacy version to a request that was refused for naming it would loop.
        let supported = || -> Vec<_> {
            let offered = |revision: &&Revision| match rule {
                Rule::VersionLegacy => revision.is_modern(),
                Rule::LegacyVersionHeader => !revision.is_modern(),
                _ => true,
            };
            self.policy.revisions.iter().filter(offered).map(|revision| revision.as_str()).collect()
        };
        let mut message = rule.row().summary.to_owned();
        if let Some((_, subject)) = found.subjects.iter().find(|(about, _)| *about == rule) {
            message = format!("{message}: {subject}");
        }
        if found.names_versions {
            message = format!("{message}. Supported protocol versions: {}", supported().join(", "));
        }
        let mut error = json!({"code": code, "message": message});
        error["data"] = match rule {
            Rule::VersionUnsupported | Rule::VersionLegacy | Rule::LegacyVersionHeader => {
                json!({"supported": supported(), "requested": found.requested})
            }
            Rule::CapabilityRequired => {
                json!({"requiredCapabilities": Capability::declare(&found.missing)})
            }
            _ if found.names_versions => json!({"supported": supported()}),
            _ => return error,
        };
        error
    }
}
