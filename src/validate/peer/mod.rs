//! One connection or process in one revision, which sends steps and has their answers judged.

mod rounds;
mod session;
mod wait_policy;

use std::{rc::Rc, sync::Arc};

pub use rounds::responses;
use serde_json::Value;
pub use wait_policy::WaitPolicy;

use super::{
    case::{Step, Trial},
    findings::{Detail, Evidence, ResponseRule, Untested, Violation, triage},
    judge::{Exchange, judge},
    link::{Answer, Answering, End, Link, Response, Sent},
    profile::ServerProfile,
};
use crate::{
    mutate::{Base, Case, Kind, MutatedRequest, Subject},
    protocol::rules::{Faults, Level, Reason, Rule},
    transport::Endpoint,
};

/// Behind a balancer with no affinity, this many tries all but surely reach a session's replica.
const AFFINITY_TRIES: usize = 48;
/// The most requests that are kept for a reproducer or a record.
const MAX_TRANSCRIPT: usize = 2000;

pub struct Peer<'g> {
    pub profile: &'g ServerProfile,
    pub subject: Subject,
    pub link: Link,
    /// What the server said it can do, in this revision.
    pub capabilities: Value,
    /// What was sent, if it is kept.
    pub transcript: Option<Vec<Entry>>,
    /// Whether its state is in doubt, so that it must not take another case.
    pub is_spent: bool,
    /// Whether its legacy handshake declares capabilities, and what the last one agreed on.
    takes_questions: bool,
    answering: Option<Rc<Answering>>,
    has_answered: bool,
    is_settled: bool,
    /// A stray line that came during the handshake.
    noise: Option<String>,
    next_id: u32,
}

#[derive(Clone)]
pub struct Entry {
    pub endpoint: Option<Arc<Endpoint>>,
    pub sent: Sent,
    /// Whether it is part of a legacy handshake.
    pub opens: bool,
    /// The method, and the kind of its answer.
    pub summary: String,
}

pub struct Judged {
    pub answer: Answer,
    pub evidence: Evidence,
    pub faults: Faults,
}

impl Judged {
    /// Why the server did not look at the request, if it did not.
    pub fn obstacle(&self) -> Option<Reason> {
        self.evidence.blocked.map(|(reason, _)| reason)
    }

    /// Whether the server did not know the session, as it is free to say at any time.
    pub fn lost_session(&self) -> bool {
        self.obstacle() == Some(Reason::SessionLost)
    }

    /// Why nothing was learned from the request, which `request` names.
    pub fn failure(&self, request: &str) -> Untested {
        let failure = self.answer.failure(request);
        Untested { reason: self.obstacle().unwrap_or(failure.reason), ..failure }
    }
}

impl Peer<'_> {
    /// Plays any earlier rounds, and sends the step. `None` when it cannot or may not be sent.
    pub async fn step(&mut self, step: &Step, wait_policy: WaitPolicy) -> Option<Judged> {
        if step.round == 0 {
            return self.send(step, &step.request, wait_policy).await;
        }
        let base = Box::pin(self.later_round(step)).await?;
        self.send(step, &Case { base, mutations: step.request.mutations.clone() }, wait_policy)
            .await
    }

    /// Like [`Self::step`], but it persists until it reaches the replica that has the session.
    pub async fn ask(&mut self, step: &Step, wait_policy: WaitPolicy) -> Option<Judged> {
        for _ in 1..AFFINITY_TRIES {
            match self.step(step, wait_policy).await {
                Some(judged) if judged.lost_session() => self.reconnect(),
                outcome => return outcome,
            }
        }
        self.step(step, wait_policy).await
    }

    pub async fn result(&mut self, base: &Base) -> Option<Value> {
        self.ask(&Step::plain(base.clone()), WaitPolicy::Full).await?.answer.result()
    }

    /// The id of the latest request, which is its progress token too.
    pub fn last_id(&self) -> u32 {
        self.next_id
    }

    /// Sends a request, and walks away from it.
    pub async fn abandon(&mut self, step: &Step) -> Option<()> {
        let (planted, sent) = self.build(&step.request)?;
        self.link.abandon(&sent, &self.wait(step, &planted, WaitPolicy::Full)).await;
        self.record(&sent, false, || format!("{}, abandoned", step.request.base.method));
        Some(())
    }

    /// Puts a request in the transcript without sending it.
    pub fn note(&mut self, request: &Case) {
        if let Some(mut planted) = request.build(&self.subject, self.next_id) {
            self.record(&take_bytes(&mut planted), false, || request.base.method.clone());
        }
    }

    async fn send(
        &mut self,
        step: &Step,
        request: &Case,
        wait_policy: WaitPolicy,
    ) -> Option<Judged> {
        let (planted, sent) = self.build(request)?;
        let number = self.profile.health.borrow_mut().begin();
        let mut answer = self.link.exchange(&sent, &self.wait(step, &planted, wait_policy)).await;
        answer.noise = self.noise.take().or(answer.noise);
        let secrets = &self.profile.target.secrets;
        self.record(&sent, false, || {
            let name = request.base.params["name"].as_str();
            let name = name.map(|name| format!(" {:.60}", secrets.redact(name)));
            format!("{}{} -> {}", request.base.method, name.unwrap_or_default(), answer.kind())
        });
        let (subject, setting, is_settled) =
            (&self.subject, &self.profile.setting, self.is_settled);
        let exchange = Exchange {
            subject,
            setting,
            is_settled,
            is_stdio: self.profile.is_stdio(),
            step,
            planted: &planted,
            sent: &sent,
            answer: &answer,
        };
        let mut evidence = judge(&exchange);
        triage::sift(&mut evidence, &[]);
        let judged = Judged { answer, evidence, faults: planted.faults };
        self.note_health(number, step, wait_policy, &judged);
        self.take_stock(&planted, &judged.answer).await;
        Some(judged)
    }

    fn note_health(&self, number: u64, step: &Step, wait_policy: WaitPolicy, judged: &Judged) {
        let (profile, revision, answer) = (self.profile, self.subject.revision, &judged.answer);
        if answer.is_stalled && self.may_freeze(step) {
            let seen = "no reply to this request or to a good one after it";
            self.note_freeze(step, judged.faults, seen);
        }
        let mut health = profile.health.borrow_mut();
        if !profile.is_stdio() {
            health.note_answer(number, revision, step, answer);
        }
        // A process that ends before its first answer may only have found another copy running.
        if matches!(answer.end, End::Exited { .. }) && self.has_answered && !self.is_spent {
            let crash = judged.evidence.violations.iter().find(|one| one.is_crash()).cloned();
            let trial = Trial { revision, steps: vec![step.clone()], is_opening: false };
            health.exit = health.exit.take().or(crash.map(|violation| (trial, violation)));
        }
        let is_valid = judged.faults.is_empty() && !judged.lost_session();
        let Some(tool) = is_valid.then(|| profile.tool(&step.request.base)).flatten() else {
            return;
        };
        let calls = health.tools.entry(tool.name.clone()).or_default();
        let refusal = judged.obstacle().filter(|reason| reason.is_refusal());
        calls.count(refusal.map(|_| judged.failure("call")));
        // A mutation may turn a call into something else, whose success says nothing about the tool.
        if !step.request.mutations.is_empty() {
            return;
        }
        if answer.asks_for_input() {
            return calls.note_question();
        }
        let outcome = match (wait_policy, &answer.end) {
            (_, End::Response(Response { outcome: Ok(_), .. })) if !answer.is_tool_error() => {
                Ok(())
            }
            (WaitPolicy::Within(limit), End::Hang) if limit < profile.target.timeout => {
                Err(Untested::new(Reason::TooSlow, format!("call took over {limit:?}")))
            }
            _ => Err(judged.failure("call")),
        };
        let was_cut_short = outcome.as_ref().is_err_and(|why| why.reason == Reason::TooSlow);
        calls.has_other_ending |= !was_cut_short && !answer.is_internal_error();
        calls.note(outcome);
    }

    /// Records that this process stopped answering, although it was given the whole timeout.
    pub fn note_freeze(&self, step: &Step, faults: Faults, seen: &str) {
        let (revision, timeout) = (self.subject.revision, self.profile.target.timeout);
        let observed = format!("{seen}, within the timeout of {timeout:?}");
        let mut violation = Violation::new(ResponseRule::Survive, "the process lives on", observed);
        violation.because(Detail::Unresponsive).message =
            "A process stopped answering good requests.".to_owned();
        // A client that writes an invalid line has broken its own MUST first.
        if !faults.is_empty() {
            violation.at_most(Level::Should);
        }
        let trial = Trial { revision, steps: vec![step.clone()], is_opening: false };
        self.profile.health.borrow_mut().freeze.get_or_insert((trial, violation));
    }

    /// Every request passes through here, and so past the guard.
    fn build(&mut self, request: &Case) -> Option<(MutatedRequest, Sent)> {
        // Ids stay small enough for any parser.
        self.next_id = self.next_id % 1_000_000_000 + 1;
        let mut planted = request.build(&self.subject, self.next_id)?;
        let sent = take_bytes(&mut planted);
        self.profile.guard.admits(request, &sent).then_some((planted, sent))
    }

    async fn take_stock(&mut self, planted: &MutatedRequest, answer: &Answer) {
        self.has_answered = true;
        if self.subject.http {
            self.is_spent |= planted.kind == Kind::EndSession && self.subject.session.is_some();
            let minted =
                answer.header("mcp-session-id").filter(|_| planted.kind == Kind::Handshake);
            if let Some(session) = minted {
                Box::pin(self.end_session(session)).await;
            }
            return;
        }
        // A process may take its era from its first line, whatever that is.
        let is_plain = planted.kind == Kind::Request && planted.faults.is_empty();
        let names_era = is_plain || planted.faults == Rule::VersionUnsupported.into();
        self.is_spent |= !(self.is_settled || names_era)
            || planted.kind == Kind::Handshake
            || matches!(
                answer.end,
                End::Exited { .. } | End::Hang | End::Lost(_) | End::Unreachable(_)
            );
        self.is_settled |= is_plain;
    }

    fn record(&mut self, sent: &Sent, opens: bool, summary: impl FnOnce() -> String) {
        if let Some(entries) = self.transcript.as_mut().filter(|all| all.len() < MAX_TRANSCRIPT) {
            let endpoint = self.link.endpoint().cloned();
            entries.push(Entry { endpoint, sent: sent.clone(), opens, summary: summary() });
        }
    }
}

fn take_bytes(planted: &mut MutatedRequest) -> Sent {
    let (headers, body) = (std::mem::take(&mut planted.headers), std::mem::take(&mut planted.body));
    Sent { verb: planted.verb, headers, body }
}
