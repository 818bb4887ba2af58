//! Whether an answer is one that the specification allows. Nothing here does I/O.

mod errors;
mod faults;
mod handshake;
mod ids;
mod results;
mod valid;
mod verdict;

pub use results::capability;
pub use verdict::{Verdict, Violation};

use super::{
    cases::Step,
    duty::{Clause, Duty},
    link::{Answer, End, Sent},
};
use crate::{
    mutate::{Kind, Planted, Subject},
    protocol::rules::{Faults, Level, Rule},
    wire::Media,
};

/// Statuses that say "too much" or "not you", and nothing about the request's faults.
const EVASIVE: [u16; 6] = [401, 408, 413, 414, 429, 431];

/// One request, its answer, and the circumstances.
pub struct Exchange<'a> {
    pub subject: &'a Subject,
    pub setting: &'a Setting,
    /// Whether this process has served a request, and so cannot doubt which era it is in.
    pub is_settled: bool,
    pub step: &'a Step,
    pub planted: &'a Planted,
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

pub fn judge(exchange: &Exchange<'_>) -> Verdict {
    let mut judge = Judge { of: exchange, verdict: Verdict::default() };
    judge.answer();
    let mut verdict = judge.verdict;
    // A removed method that is answered as it used to be is one bug, not two.
    if verdict.violations.iter().any(|one| one.clause == Clause::Duty(Duty::ResultType)) {
        verdict.violations.retain(|one| one.clause != Clause::Fault(Rule::MethodRemoved));
    }
    for violation in &mut verdict.violations {
        (violation.signature, violation.faults) =
            (exchange.answer.signature(), exchange.planted.faults);
    }
    verdict
}

struct Judge<'a> {
    of: &'a Exchange<'a>,
    verdict: Verdict,
}

impl Judge<'_> {
    fn answer(&mut self) {
        let Exchange { planted, answer, subject, .. } = *self.of;
        if !subject.http && answer.head.is_none() {
            let noise = answer.noise.as_ref().map(|line| format!("the line {line}"));
            self.require(Duty::Stdout, "only MCP messages; logs belong on stderr", noise);
        }
        if answer.status().is_some_and(|status| EVASIVE.contains(&status)) {
            self.verdict.is_evaded = matches!(answer.status(), Some(401 | 408 | 429));
            return;
        }
        // A token's scope may forbid any request. Only for `Origin` is a 403 the answer that is being tested.
        let is_forbidden = planted.faults.is_empty() || answer.header("www-authenticate").is_some();
        if answer.status() == Some(403) && is_forbidden && !planted.faults.contains(Rule::Origin) {
            self.verdict.is_evaded = true;
            return;
        }
        self.verdict.test(Clause::Duty(Duty::Survive));
        if let End::Exited(obituary) = &answer.end {
            // A client that writes an invalid line has broken its own MUST first.
            let level = self.owed().1.max(Level::Should);
            let status = obituary.split(';').next().unwrap_or_default().replace(": ", " ");
            self.fail(Duty::Survive, "the process lives on")
                .at_most(level)
                .because(&status.replace(' ', "-"));
            return;
        }
        if let End::Response(response) = &answer.end {
            let defect = response.defect.map(str::to_owned);
            self.require(Duty::Envelope, "a JSON-RPC 2.0 response", defect);
            if planted.kind == Kind::Request
                && answer
                    .head
                    .as_ref()
                    .is_some_and(|head| head.is_success() && head.media == Media::Other)
            {
                self.fail(Duty::Envelope, "Content-Type application/json or text/event-stream")
                    .because("content-type");
            }
        }
        // A tool is free to do without a capability, so this fault shows only in what it asks for.
        let faults: Faults =
            planted.faults.iter().filter(|rule| *rule != Rule::CapabilityRequired).collect();
        match planted.kind {
            Kind::Notification if faults.is_empty() => self.notification(),
            _ if faults.is_empty() => self.valid(),
            _ => self.faulty(faults),
        }
        self.contents(faults);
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

    /// Records that `duty` was tested, and a violation if something wrong was `seen`.
    fn require(
        &mut self,
        duty: Duty,
        expected: &str,
        seen: Option<String>,
    ) -> Option<&mut Violation> {
        self.verdict.test(Clause::Duty(duty));
        Some(self.verdict.fail(duty, expected, seen?))
    }

    fn fail(&mut self, duty: Duty, expected: &str) -> &mut Violation {
        self.verdict.fail(duty, expected, self.of.answer.to_string())
    }
}
