//! The answer to a faulty request. Each doubt is settled in the server's favour.

use super::{Exchange, Judge};
use crate::{
    mutate::{Kind, Mutation},
    protocol::{
        Revision, code,
        rules::{Faults, Level, Rule, Trait},
    },
    validate::{
        findings::{Cause, Detail},
        link::End,
    },
};

/// The faults that leave a message invalid as JSON-RPC, which servers tend to drop in one place.
const NOT_JSON_RPC: [Rule; 6] = [
    Rule::JsonSyntax,
    Rule::Batch,
    Rule::Envelope,
    Rule::JsonrpcVersion,
    Rule::IdType,
    Rule::ParamsType,
];
/// The faults that can hide a request's era from a server that has two.
const UNMARKED: [Rule; 5] = [
    Rule::ParamsType,
    Rule::MetaMissing,
    Rule::MetaType,
    Rule::MetaVersionMissing,
    Rule::MetaVersionType,
];

impl Judge<'_> {
    pub(super) fn faulty(&mut self, faults: Faults) {
        let Exchange { planted, answer, .. } = *self.of;
        self.rules_under_test(faults).iter().for_each(|rule| self.evidence.test(rule));
        let is_success = answer.status().is_none_or(|status| status < 300);
        let expects_reply =
            matches!(planted.kind, Kind::Request | Kind::Handshake | Kind::Batch(_));
        match &answer.end {
            End::Response(response) if response.outcome.is_ok() && is_success => {
                self.served(faults)
            }
            End::Batch | End::Open | End::Asked(_) if is_success => self.served(faults),
            End::Text(_) if is_success && !expects_reply => self.served(faults),
            End::Silence if !expects_reply => {}
            _ if self.is_permitted(faults) => self.refusal_id(faults),
            _ => self.misanswered(),
        }
    }

    fn served(&mut self, faults: Faults) {
        let Some(rule) = faults.binding() else { return };
        let level = self.level(rule).min(self.ceiling());
        if level == Level::Note || rule >= Rule::ParamsName && self.of.answer.is_tool_error() {
            return;
        }
        self.blame(rule, level, Cause::Detailed(rule.into(), Detail::Served), "is served");
    }

    fn is_permitted(&self, faults: Faults) -> bool {
        let Exchange { planted, answer, setting, subject, step, .. } = *self.of;
        let (status, code) = (answer.status(), answer.code());
        let is_refusal = status.is_some_and(|status| (400..500).contains(&status));
        let is_plain = matches!(answer.end, End::Text(_)) && is_refusal;
        let may_fail = planted.may_fail || step.twist.is_some() || step.round > 0;
        let is_answer = matches!(answer.end, End::Response(_) | End::Text(_) | End::Silence);
        // A body that is hard to read keeps its other faults from the list, but not from the server.
        let hides_faults =
            step.request.mutations.len() > 1 && faults.iter().any(|rule| rule.is(Trait::Clouding));
        is_answer && planted.faults.permit(status, code)
            // A malformed version is also one that the server does not support.
            || faults.contains(Rule::VersionHeaderMalformed) && Rule::VersionUnsupported.permits(status, code)
            // A missing capability is a second fault, which only the server knew of.
            || self.asks_for_capability() && status.is_none_or(|status| status == 400)
            || hides_faults && !self.is_breakdown()
            || is_plain && (setting.behind_proxy || planted.breaks_http || !subject.http)
            || planted.breaks_http && matches!(answer.end, End::Lost(_))
            // The arguments or the state may have been refused first.
            || may_fail && code == Some(code::INVALID_PARAMS)
            // Only from 2025-11-25 on does a foreign origin have a status of its own.
            || is_refusal && faults.contains(Rule::Origin) && subject.revision < Revision::V2025_11_25
            // Whatever else is odd about the request may be what is refused.
            || planted.ceiling < Level::Must && !self.is_breakdown()
            || planted.kind == Kind::Notification && is_refusal
    }

    fn misanswered(&mut self) {
        let Exchange { answer, planted, .. } = *self.of;
        let (Some(rule), mut level) = self.owed() else { return };
        if self.is_arguable(rule) {
            level = level.min(Level::Should);
        }
        if self.is_breakdown() {
            level = level.max(Level::Should);
        }
        if level == Level::Note {
            return;
        }
        let is_silent = matches!(
            (answer.status(), &answer.end),
            (_, End::Silence | End::Hang) | (Some(200..300), End::Text(_))
        );
        let code_fits = answer.code().is_some_and(|code| planted.faults.permit(None, Some(code)));
        let (cause, what) = match answer.status() {
            _ if is_silent && NOT_JSON_RPC.contains(&rule) => {
                (Cause::InvalidMessageUnanswered, "gets no reply")
            }
            _ if is_silent => (Cause::Detailed(rule.into(), Detail::Unanswered), "gets no reply"),
            _ if rule.is(Trait::AnyCode) => {
                (Cause::Detailed(rule.into(), answer.kind().into()), "gets the wrong status")
            }
            Some(status) if code_fits => (Cause::WrongStatus(status), "gets the wrong status"),
            _ => (
                Cause::WrongError { expected: rule.row().codes[0], got: answer.kind() },
                "gets the wrong error",
            ),
        };
        self.blame(rule, level, cause, what);
    }

    /// Whether some reading of the specification allows this refusal, though the plainest does not.
    fn is_arguable(&self, rule: Rule) -> bool {
        let Exchange { answer, planted, subject, .. } = *self.of;
        let has = |rule| planted.faults.contains(rule);
        let has_second_meaning = match answer.code().filter(|_| answer.status() == Some(400)) {
            // A version that is missing from the body does not match the header's either.
            Some(code::HEADER_MISMATCH) => has(Rule::MetaMissing) || has(Rule::MetaVersionMissing),
            // Of two different versions, one cannot be spoken through `_meta`.
            Some(code::UNSUPPORTED_VERSION) => has(Rule::VersionMismatch),
            _ => false,
        };
        has_second_meaning
            || self.may_be_intermediary()
            // Those revisions demand that the origin is checked, and do not say how it is refused.
            || rule == Rule::Origin && subject.revision < Revision::V2025_11_25
    }

    /// The fault that asks least of the server, and how firmly an answer to it is owed.
    pub(super) fn owed(&self) -> (Option<Rule>, Level) {
        let weakest = self.of.planted.faults.iter().min_by_key(|rule| self.level(*rule));
        (weakest, weakest.map_or(Level::Must, |rule| self.level(rule)).min(self.ceiling()))
    }

    fn level(&self, rule: Rule) -> Level {
        let Exchange { setting, planted, step, subject, .. } = *self.of;
        let requested = planted.requested.as_ref();
        let is_decoy =
            |one: &Mutation| matches!(one, Mutation::Method(name) if name.starts_with("mcpvolley"));
        let cap = match rule {
            // The specification does not say which origins a public server must distrust.
            Rule::Origin if !setting.is_local || setting.behind_proxy => Level::Should,
            // Nothing forbids a server to keep such a method as one of its own.
            Rule::MethodRemoved => Level::Should,
            // The MUST is the HTTP transport's, and a server may have a method of a likely name.
            Rule::MethodUnknown
                if !subject.http || !step.request.mutations.iter().any(is_decoy) =>
            {
                Level::Should
            }
            Rule::VersionUnsupported | Rule::LegacyVersionHeader
                if requested.is_some_and(|date| setting.advertised.contains(date)) =>
            {
                Level::Note
            }
            // A server may support a revision that it declines to negotiate.
            Rule::VersionUnsupported | Rule::LegacyVersionHeader
                if requested.and_then(|date| Revision::find(date)).is_some() =>
            {
                Level::Should
            }
            _ => Level::Must,
        };
        rule.level().min(cap)
    }

    pub(super) fn ceiling(&self) -> Level {
        let Exchange { subject, planted, is_settled, .. } = *self.of;
        let is_dual = subject.revision.is_modern() && subject.policy.legacy().is_some();
        let has = |rule| planted.faults.contains(rule);
        let header_is_modern = subject.http
            && !has(Rule::VersionUnsupported)
            && !has(Rule::VersionHeaderMalformed)
            && !has(Rule::VersionHeaderMissing);
        planted.ceiling.min(match is_dual && UNMARKED.into_iter().any(has) && !header_is_modern {
            false => Level::Must,
            true if is_settled && !subject.http => Level::Should,
            true => Level::Note,
        })
    }

    fn blame(&mut self, rule: Rule, level: Level, cause: Cause, what: &str) {
        let Exchange { planted, subject, .. } = *self.of;
        let refusals = planted.faults.iter().map(|rule| refusal(rule, subject.http));
        let mut expected = Vec::new();
        for refusal in refusals {
            expected.extend((!expected.contains(&refusal)).then_some(refusal));
        }
        let faults: Vec<_> = planted.faults.iter().map(|rule| rule.row().summary).collect();
        let violation = self.fail(rule, &expected.join(", or "));
        (violation.level, violation.cause) = (level, cause);
        if !subject.http && matches!(rule, Rule::MethodUnknown | Rule::MethodRemoved) {
            violation.section = Some("2026-07-28/basic#error-codes");
        }
        violation.message = format!("A faulty request {what}. {}.", faults.join(". "));
    }
}

/// `HTTP 400 with error -32020`.
fn refusal(rule: Rule, is_http: bool) -> String {
    fn either(values: &[impl ToString]) -> String {
        values.iter().map(ToString::to_string).collect::<Vec<_>>().join(" or ")
    }
    let (statuses, codes) = (either(rule.row().statuses), either(rule.row().codes));
    match (is_http, rule.is(Trait::AnyCode)) {
        (true, true) => format!("HTTP {statuses}"),
        (true, false) => format!("HTTP {statuses} with error {codes}"),
        (false, true) => "an error".to_owned(),
        (false, false) => format!("error {codes}"),
    }
}
