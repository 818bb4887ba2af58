//! The code and data of a modern server's error.

use serde_json::Value;

use super::{Exchange, Judge};
use crate::{
    protocol::{
        Revision, code, meta,
        negotiate::strings,
        rules::{Faults, Level, Rule},
        tree,
    },
    validate::findings::ResponseRule,
};

impl Judge<'_> {
    /// Whether the answer is -32021 for a capability that the request did not declare. A modern
    /// server may need one for any request.
    pub(super) fn asks_for_capability(&self) -> bool {
        let Exchange { answer, subject, .. } = *self.of;
        answer.error().is_some_and(|error| {
            subject.revision.is_modern()
                && error.code == code::MISSING_CLIENT_CAPABILITY
                && lacks(&self.declared(), &error.data["requiredCapabilities"])
        })
    }

    /// The client capabilities in the request.
    pub(super) fn declared(&self) -> Value {
        let request = tree::parse(&String::from_utf8_lossy(&self.of.sent.body)).unwrap_or_default();
        request["params"]["_meta"][meta::CLIENT_CAPABILITIES].clone()
    }

    pub(super) fn error(&mut self, code: i64, data: &Value, faults: Faults, is_clear: bool) {
        let Exchange { planted, step, subject, answer, .. } = *self.of;
        if is_clear {
            let is_reserved = matches!(code, -32099..=-32023 | -32002);
            self.require(
                ResponseRule::Codes,
                "a code of 2026-07-28",
                is_reserved.then(|| answer.to_string()),
            );
            self.success(false);
        }
        if is_clear && step.omits_only_responses() && step.twist.is_none() {
            self.fail(ResponseRule::AskAgain, "input_required");
        }
        if code == code::MISSING_CLIENT_CAPABILITY && is_clear {
            self.evidence.test(Rule::CapabilityRequired);
            if !data["requiredCapabilities"].is_object()
                || answer.status().is_some_and(|status| status != 400)
            {
                let violation = self.fail(
                    Rule::CapabilityRequired,
                    "data.requiredCapabilities, and on HTTP the status 400",
                );

                violation.because("refusal").message =
                    "A missing capability is reported in the wrong form.".to_owned();
            }
        }
        let is_about_version =
            faults == Rule::VersionUnsupported.into() || faults == Rule::VersionLegacy.into();
        if code != code::UNSUPPORTED_VERSION || !is_about_version {
            return;
        }
        let (supported, requested) = (strings(&data["supported"]), planted.requested.as_ref());
        let lists = |date: &str| supported.iter().any(|listed| listed == date);
        let seen = format!("data is {data}");
        self.evidence.test(ResponseRule::Versions);
        if !lists(subject.revision.as_str()) {
            self.evidence
                .fail(ResponseRule::Versions, "data.supported lists the versions that work", seen)
                .because("missing");
        } else if requested.is_some_and(|date| lists(date)) {
            // It may support a legacy revision only after `initialize`, or at another address.
            let is_legacy = requested.is_some_and(|date| Revision::find(date).is_some());
            let level = if is_legacy { Level::Should } else { Level::Must };
            let violation = self.evidence.fail(
                ResponseRule::Versions,
                "data.supported omits the refused version",
                seen,
            );
            violation.at_most(level).because("offers-refused").message =
                "-32022 offers the version that it refuses, so a client that takes it loops."
                    .to_owned();
        } else if !data["requested"].is_string() {
            self.evidence
                .fail(ResponseRule::Versions, "data.requested", seen)
                .at_most(Level::Should)
                .because("requested");
        }
    }
}

/// Whether `required` has a member, at any depth, that `declared` does not.
fn lacks(declared: &Value, required: &Value) -> bool {
    required.as_object().into_iter().flatten().any(|(name, wanted)| match declared.get(name) {
        Some(given) if wanted.is_object() => !given.is_object() || lacks(given, wanted),
        given => given != Some(wanted),
    })
}
