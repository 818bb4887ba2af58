//! Whether an answer is one that the specification allows. Nothing here does I/O.

mod faults;
mod results;

pub use results::capability;

use super::{
    cases::{Step, Twist},
    duty::{Clause, Duty},
    link::{Answer, End, Sent},
};
use crate::{
    mutate::{Kind, Planted, Subject},
    protocol::{
        code,
        rules::{Faults, Level, Rule},
    },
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

#[derive(Clone, Debug)]
pub struct Violation {
    pub clause: Clause,
    pub level: Level,
    /// Equal for violations that one bug is likely to explain.
    pub cause: String,
    pub message: String,
    pub expected: String,
    pub observed: String,
    /// The kind of the answer, and the faults of the request.
    pub signature: String,
    pub faults: Faults,
}

#[derive(Debug, Default)]
pub struct Verdict {
    /// A bit for each [`Clause`] that was put to the test.
    pub tested: u128,
    pub violations: Vec<Violation>,
    /// Whether the server put the request off, so that nothing was learned.
    pub is_evaded: bool,
}

const _: () = assert!(Clause::COUNT <= u128::BITS as usize);

impl Verdict {
    pub fn test(&mut self, clause: Clause) {
        self.tested |= 1 << clause.index();
    }

    /// Adds a violation that has a cause of its own.
    pub fn fail(&mut self, duty: Duty, expected: &str, observed: String) -> &mut Violation {
        let clause = Clause::Duty(duty);
        self.test(clause);
        self.violations.push_mut(Violation {
            clause,
            level: clause.level(),
            cause: clause.id().to_owned(),
            message: format!("{}.", clause.summary()),
            expected: expected.to_owned(),
            observed,
            signature: String::new(),
            faults: Faults::NONE,
        })
    }

    pub fn absorb(&mut self, other: Self) {
        self.tested |= other.tested;
        self.violations.extend(other.violations);
        self.is_evaded |= other.is_evaded;
    }
}

impl Violation {
    pub fn at_most(&mut self, level: Level) -> &mut Self {
        self.level = self.level.min(level);
        self
    }

    /// Tells it apart from other violations of its rule.
    pub fn because(&mut self, detail: &str) -> &mut Self {
        self.cause = format!("{}/{detail}", self.clause.id());
        self
    }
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

    fn notification(&mut self) {
        self.verdict.test(Clause::Duty(Duty::Quiet));
        let level = match (self.of.answer.status(), &self.of.answer.end) {
            (Some(202), End::Text(text)) if text.is_empty() => return,
            (Some(400..), _) | (None, End::Silence) => return,
            // No client reads it, and a framework may add it.
            (Some(202), End::Text(_)) => Level::Should,
            (_, End::Response(response)) if response.outcome.is_ok() => Level::Must,
            // With anything else wrong in it, it may be an invalid request rather than a notification.
            (_, End::Response(_)) if self.of.step.request.mutations.len() > 1 => return,
            (Some(200..300), _) => Level::Must,
            _ => Level::Should,
        };
        let expected = if self.of.subject.http {
            "HTTP 202 with no body, or an HTTP error"
        } else {
            "no reply"
        };
        let ceiling = self.of.planted.ceiling.min(level);
        if ceiling > Level::Note {
            self.fail(Duty::Quiet, expected).at_most(ceiling);
        }
    }

    fn valid(&mut self) {
        let Exchange { planted, answer, step, setting, subject, .. } = *self.of;
        self.verdict.test(Clause::Duty(Duty::Serve));
        let may_fail = planted.may_fail || step.twist.is_some() || step.round > 0;
        let is_operation =
            ["tools/call", "prompts/get", "resources/read"].contains(&&*step.request.base.method);
        let status = answer.status().unwrap_or(200);
        let mut level = planted.ceiling;
        match (&answer.end, answer.code()) {
            _ if self.is_inexact_id() && !self.echoes_id() => return self.lost_id(),
            (End::Response(_), None) if status < 300 => return,
            (End::Batch | End::Open | End::Asked(_), _) => return,
            (End::Text(_), _) if planted.kind != Kind::Request && status < 300 => return,
            // Only a version that it supports binds a server to answer `initialize` with a result.
            (_, Some(_)) if planted.kind == Kind::Handshake && !self.asks_supported() => return,
            (_, Some(code::PARSE_ERROR | code::METHOD_NOT_FOUND)) => {}
            (_, Some(code::HEADER_MISMATCH | code::UNSUPPORTED_VERSION))
                if step.twist != Some(Twist::InvalidArguments) => {}
            (_, Some(code::INVALID_PARAMS | code::INVALID_REQUEST)) if !may_fail => {}
            (_, Some(_)) if is_operation || may_fail => return,
            // The work itself may be slow.
            (End::Silence | End::Hang, _) if may_fail => return,
            (End::Text(_), _) if may_fail && (400..500).contains(&status) => return,
            (End::Text(_), _) if setting.behind_proxy && status >= 400 => {
                level = level.min(Level::Should)
            }
            // A legacy server may end a stream early, for the client to resume it.
            (End::Text(text), _)
                if text.is_empty() && status == 200 && !subject.revision.is_modern() =>
            {
                level = level.min(Level::Should);
            }
            _ => {}
        }
        if may_fail && answer.code().is_none() {
            level = level.min(Level::Should);
        }
        if self.is_breakdown() {
            level = level.max(Level::Should);
        }
        if level > Level::Note {
            self.fail(Duty::Serve, "a result").at_most(level).because(&answer.signature());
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
