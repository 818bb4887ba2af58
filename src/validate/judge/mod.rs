//! Whether an answer is one that the specification allows. Nothing here does I/O.

mod errors;
mod faults;
mod handshake;
mod ids;
mod results;
mod valid;

use super::{
    case::Step,
    findings::{AnyRule, AnyRules, Detail, Evidence, ResponseRule, Violation},
    link::{Answer, End, Sent},
};
use crate::{
    mutate::{Kind, MutatedRequest, Subject},
    protocol::{
        Revision,
        rules::{Faults, Level, Reason, Rule},
    },
};

/// Statuses that say "too much", and nothing about the request's faults.
const TOO_LARGE: [u16; 3] = [413, 414, 431];

/// One request, its answer, and the circumstances.
pub struct Exchange<'a> {
    pub subject: &'a Subject,
    pub setting: &'a Setting,
    /// Whether this process has served a request, and so cannot doubt which era it is in.
    pub is_settled: bool,
    pub is_stdio: bool,
    pub step: &'a Step,
    pub planted: &'a MutatedRequest,
    pub sent: &'a Sent,
    pub answer: &'a Answer,
}

pub struct Setting {
    /// Whether no web page has any business with the server.
    pub is_local: bool,
    /// Whether a plain HTTP error may be an intermediary's, which owes no JSON-RPC.
    pub behind_proxy: bool,
    /// Every version that the server lists, including those that we do not know.
    pub advertised: Vec<String>,
}

pub fn judge(exchange: &Exchange<'_>) -> Evidence {
    let mut judge = Judge { of: exchange, evidence: Evidence::default() };
    judge.answer();
    let mut evidence = judge.evidence;
    for violation in &mut evidence.violations {
        (violation.answer, violation.faults) =
            (Some(exchange.answer.kind()), exchange.planted.faults);
    }
    evidence
}

struct Judge<'a> {
    of: &'a Exchange<'a>,
    evidence: Evidence,
}

impl Judge<'_> {
    fn answer(&mut self) {
        let Exchange { planted, answer, subject, .. } = *self.of;
        if !subject.http && answer.head.is_none() {
            self.noise();
        }
        // A tool is free to do without a capability, so this fault shows only in what it asks for.
        let faults: Faults =
            planted.faults.iter().filter(|rule| *rule != Rule::CapabilityRequired).collect();
        if let Some(reason) = self.obstacle() {
            self.evidence.blocked = Some((reason, self.rules_under_test(faults)));
            return;
        }
        if answer.status().is_some_and(|status| TOO_LARGE.contains(&status)) || !self.survives() {
            return;
        }
        if let End::Response(response) = &answer.end {
            let defect = response.defect.map(str::to_owned);
            self.require(ResponseRule::Envelope, "a JSON-RPC 2.0 response", defect);
            self.content_type();
        }
        match planted.kind {
            Kind::Notification if faults.is_empty() => self.notification(),
            _ if faults.is_empty() => self.valid(),
            _ => self.faulty(faults),
        }
        self.contents(faults);
    }

    /// Text that is no message, on the channel that all answers share.
    fn noise(&mut self) {
        let noise = self.of.answer.noise.as_ref();
        if self.of.is_stdio {
            let noise = noise.map(|line| format!("the line {line}"));
            self.require(ResponseRule::Stdout, "only MCP messages; logs belong on stderr", noise);
        } else if let Some(data) = noise {
            let expected = "an event of another name, or a comment, for anything else";
            let violation = self.evidence.fail(ResponseRule::Stdout, expected, data.clone());
            violation.message = "A message event does not hold an MCP message.".to_owned();
            violation.at_most(Level::Should).section =
                Some("2024-11-05/basic/transports#http-with-sse");
        }
    }

    /// Why the server did not look at the request, if it did not. That is never a violation.
    fn obstacle(&self) -> Option<Reason> {
        let Exchange { planted, answer, subject, .. } = *self.of;
        let has = |rule| planted.faults.contains(rule);
        // A token's scope may forbid any request. Only for `Origin` is a 403 the answer that is being tested.
        let is_forbidden = planted.faults.is_empty() || answer.header("www-authenticate").is_some();
        let is_in_session = subject.session.is_some() && planted.context.negotiated.is_some();
        answer.obstacle().or(match answer.status() {
            Some(403) if is_forbidden && !has(Rule::Origin) => Some(Reason::Unauthorized),
            // A server may end a session at any time.
            Some(404) if is_in_session && !has(Rule::LegacyMethodUnknown) => {
                Some(Reason::SessionLost)
            }
            // The response waits for a client that resumes the stream, which is not done here.
            _ if answer.is_resumable && subject.revision == Revision::V2025_11_25 => {
                Some(Reason::OwnLimit)
            }
            _ => None,
        })
    }

    /// A server may stop at the first fault, so a rule counts as tested only when broken alone. Some
    /// cannot be, so all that one mutation breaks count too.
    fn rules_under_test(&self, faults: Faults) -> AnyRules {
        let is_single = self.of.step.request.mutations.len() == 1;
        faults
            .iter()
            .filter(|rule| is_single || faults == (*rule).into())
            .map(AnyRule::from)
            .collect()
    }

    /// Whether the process neither ended nor stopped answering. A server at a URL is watched apart.
    fn survives(&mut self) -> bool {
        let Exchange { answer, step, is_settled, .. } = *self.of;
        // Odd arguments may only make a tool slow, and a plain request has a rule of its own.
        let may_stall = step.twist.is_some() || step.request.mutations.is_empty() || !is_settled;
        let detail = match &answer.end {
            End::Exited { status, .. } => Detail::Exit(status.clone()),
            End::Hang if answer.is_stalled && !may_stall => Detail::Unresponsive,
            _ => {
                if answer.shows_life() {
                    self.evidence.test(ResponseRule::Survive);
                }
                return true;
            }
        };
        // A client that writes an invalid line has broken its own MUST first.
        let level = self.owed().1.max(Level::Should);
        let violation = self.fail(ResponseRule::Survive, "the process lives on").at_most(level);
        if detail == Detail::Unresponsive {
            violation.message = "The server stops answering, even good requests.".to_owned();
        }
        violation.because(detail);
        false
    }

    /// Whether an HTTP error may be that of a proxy, which is not bound as the server is.
    fn may_be_intermediary(&self) -> bool {
        let Exchange { answer, setting, .. } = *self.of;
        match (answer.status(), &answer.end) {
            // These are how a gateway reports trouble, and how some limiters refuse.
            (Some(502..=504), End::Text(_)) => true,
            (status, _) => setting.behind_proxy && status >= Some(400),
        }
    }

    /// Whether the answer is unreasonable for any request at all.
    fn is_breakdown(&self) -> bool {
        let Exchange { answer, planted, setting, .. } = *self.of;
        match (answer.status(), &answer.end) {
            (Some(501), _) => planted.kind != Kind::Listen && planted.kind != Kind::EndSession,
            (Some(502..), _) => !setting.behind_proxy,
            (Some(500), _) | (_, End::Hang) => true,
            (Some(200), End::Text(_)) => planted.kind == Kind::Request,
            _ => false,
        }
    }

    /// Records that `rule` was tested, and a violation if something wrong was `seen`.
    fn require(
        &mut self,
        rule: ResponseRule,
        expected: &str,
        seen: Option<String>,
    ) -> Option<&mut Violation> {
        self.evidence.test(rule);
        Some(self.evidence.fail(rule, expected, seen?))
    }

    fn fail(&mut self, rule: impl Into<AnyRule>, expected: &str) -> &mut Violation {
        self.evidence.fail(rule, expected, self.of.answer.to_string())
    }
}
