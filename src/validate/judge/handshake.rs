//! The answer to `initialize`: the version that is agreed, or those that a refusal names.

use super::Judge;
use crate::{
    mutate::{Form, Mutation},
    protocol::{
        Revision,
        rules::{Level, Rule},
    },
    validate::{
        findings::ResponseRule,
        link::{End, Response},
    },
};

impl Judge<'_> {
    fn asks(&self) -> Option<&str> {
        self.of.step.request.mutations.iter().find_map(|mutation| match mutation {
            Mutation::Form(Form::Handshake { asks, .. }) => Some(asks.as_str()),
            _ => None,
        })
    }

    pub(super) fn asks_supported(&self) -> bool {
        let asked = self.asks().and_then(|date| self.of.subject.policy.find(date.as_bytes()));
        asked.is_some_and(|revision| !revision.is_modern())
    }

    pub(super) fn handshake(&mut self) {
        let result = self.of.answer.result().unwrap_or_default();
        let (Some(asks), agreed) = (self.asks(), &result["protocolVersion"]) else { return };
        let level = match Revision::find(asks) {
            None if !self.of.setting.advertised.iter().any(|date| date == asks) => Level::Must,
            Some(revision) if revision.is_modern() => Level::Should,
            _ => return,
        };
        let seen = (agreed == asks).then(|| format!("protocolVersion is {agreed}, as asked"));
        self.require(ResponseRule::Negotiate, "a legacy version that the server supports", seen)
            .map(|one| one.at_most(level));
    }

    /// A legacy client has nothing else to show its user.
    pub(super) fn names_versions(&mut self) {
        let said = match &self.of.answer.end {
            End::Response(Response { outcome: Err(error), .. }) => {
                format!("{} {}", error.message, error.data)
            }
            End::Text(text) if !self.of.setting.behind_proxy => text.clone(),
            _ => return,
        };
        if !said.contains(self.of.subject.revision.as_str()) {
            let violation =
                self.fail(Rule::InitializeRefused, "an error that names the supported versions");

            violation.at_most(Level::Should).because("no-versions").message =
                "The refusal of initialize names no version that the server supports.".to_owned();
        }
    }
}
