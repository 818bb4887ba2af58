//! The parts of `check` that take a conversation: does each thing that a server offers work?

mod access;
mod agreement;
mod audit;
mod catalogue;
mod denials;
mod extensions;
mod replicas;
mod state;
mod subscriptions;
mod tools;

pub use audit::{AuditEvidence, audit};
use serde::Serialize;
use serde_json::Value;

use super::{
    case::Step,
    corpus::Corpus,
    feature::Feature,
    findings::{AnyRule, Cause, Detail, Evidence, ResponseRule, Untested, Violation},
    link::Answer,
    peer::{Peer, WaitPolicy},
    profile::ServerProfile,
};
use crate::{
    mutate::{Base, DECOY},
    protocol::{
        Revision,
        rules::{Level, Reason},
    },
    result::FeatureOutcome,
};

impl Feature {
    /// Those of the release record.
    pub fn of(revision: Revision, profile: &ServerProfile) -> impl Iterator<Item = Self> {
        use Feature::*;
        // With no handshake, a process cannot know which legacy revision is meant, so one stands for all.
        let stands_for_era =
            profile.corpora.iter().any(|corpus| corpus.subject.revision == revision);
        let own = match revision.is_modern() {
            true => Some(Tasks),
            false => (profile.is_http() || stands_for_era).then_some(Handshake),
        };
        let offered = [Discovery, Calls, Failures, Progress, Resources, Prompts, Completion];
        let more = [Subscriptions, Apps].into_iter().chain(own);
        offered.into_iter().chain(more).chain([Credentials, Denials, Disconnect])
    }
}

impl std::fmt::Display for Feature {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

pub struct Tried {
    pub outcome: FeatureOutcome,
    pub detail: String,
    /// Of the violation that ended it, unless that is only a note.
    pub cause: Option<Cause>,
    /// Why, if the outcome is `Untested`.
    pub untested: Option<Untested>,
    /// Whether a tool, a resource or a prompt gave a successful result.
    pub has_served: bool,
    pub evidence: Evidence,
    spread: replicas::Spread,
}

/// Why a feature ends early.
enum Halt {
    Untested(Untested),
    /// By the last violation of the evidence.
    Violated,
}

type Flow<T = String> = Result<T, Halt>;

/// One feature, while it is being tried.
struct FeatureCheck<'p, 'g> {
    peer: &'p mut Peer<'g>,
    evidence: Evidence,
    has_served: bool,
    spread: replicas::Spread,
}

pub async fn try_out(feature: Feature, peer: &mut Peer<'_>) -> Tried {
    let (evidence, spread) = Default::default();
    let mut check = FeatureCheck { peer, evidence, has_served: false, spread };
    let flow = Box::pin(check.run(feature)).await;
    let FeatureCheck { evidence, has_served, spread, .. } = check;
    let untested = match &flow {
        Err(Halt::Untested(why)) => Some(why.clone()),
        _ => None,
    };
    let (outcome, detail, cause) = match (flow, evidence.violations.last()) {
        (Ok(detail), _) => (FeatureOutcome::Works, detail, None),
        (Err(Halt::Violated), Some(Violation { level, observed, cause, .. })) => match level {
            Level::Must => (FeatureOutcome::Fails, observed.clone(), Some(cause.clone())),
            Level::Should => (FeatureOutcome::Flawed, observed.clone(), Some(cause.clone())),
            Level::Note => (FeatureOutcome::Works, format!("with the note {cause}"), None),
        },
        (Err(Halt::Untested(why)), _) => (FeatureOutcome::Untested, why.detail, None),
        (Err(Halt::Violated), None) => unreachable!("a halt follows its violation"),
    };
    Tried { outcome, detail, cause, untested, has_served, evidence, spread }
}

/// Cuts a feature's transcript down to the handshake, and the requests that it ended with.
pub fn keep_essentials(feature: Feature, peer: &mut Peer<'_>) {
    let Some(entries) = &mut peer.transcript else { return };
    let kept = if matches!(feature, Feature::SharedState | Feature::Disconnect) { 2 } else { 1 };
    let opening = entries.iter().take_while(|entry| entry.opens).count();
    entries.drain(opening..entries.len().saturating_sub(kept).max(opening));
}

impl<'g> FeatureCheck<'_, 'g> {
    async fn run(&mut self, feature: Feature) -> Flow {
        match feature {
            Feature::Discovery => self.discovery().await,
            Feature::Calls => self.calls().await,
            Feature::Failures => self.failures().await,
            Feature::Progress => self.progress().await,
            Feature::Resources => self.resources().await,
            Feature::Prompts => self.prompts().await,
            Feature::Completion => self.completion().await,
            Feature::Subscriptions => self.subscriptions().await,
            Feature::Tasks => self.tasks().await,
            Feature::Apps => self.apps().await,
            Feature::Credentials => self.credentials().await,
            Feature::Denials => self.denials().await,
            Feature::Disconnect => self.disconnect().await,
            Feature::Handshake => self.handshake().await,
            Feature::Agreement => self.agreement().await,
            Feature::SharedState => self.shared_state().await,
            Feature::Sessions => self.sessions().await,
        }
    }

    /// Sends a step. A flaw of the envelope is noted, and an answer that is of no use halts.
    async fn send(&mut self, step: &Step, wait_policy: WaitPolicy) -> Flow<Answer> {
        let judged = Box::pin(self.peer.ask(step, wait_policy)).await;
        let mut judged = judged.ok_or_else(unsendable)?;
        if judged.obstacle().is_some() {
            let why = judged.failure(&step.request.base.method);
            self.evidence.absorb(judged.evidence);
            return Err(why.into());
        }
        let is_fatal = |one: &Violation| {
            matches!(
                one.rule,
                AnyRule::Response(
                    ResponseRule::Serve
                        | ResponseRule::Survive
                        | ResponseRule::Shape
                        | ResponseRule::Extensions
                )
            )
        };
        judged.evidence.violations.sort_by_key(is_fatal);
        let halts = judged.evidence.violations.last().is_some_and(is_fatal);
        self.evidence.absorb(judged.evidence);
        if halts { Err(Halt::Violated) } else { Ok(judged.answer) }
    }

    /// The result of a request that must be served.
    async fn result(&mut self, base: Base) -> Flow<Value> {
        let method = base.method.clone();
        let answer = self.send(&Step::plain(base), WaitPolicy::Full).await?;
        answer.result().ok_or_else(|| answer.failure(&method).into())
    }

    /// The answer to a request that the server is free to refuse.
    async fn attempt(&mut self, base: Base) -> Flow<Answer> {
        self.send(&Step::doubtful(base, Vec::new()), WaitPolicy::Full).await
    }

    /// Halts with a violation of this level and detail if something wrong was `seen`.
    fn require(
        &mut self,
        rule: ResponseRule,
        (level, detail): (Level, impl Into<Detail>),
        expected: &str,
        seen: Option<String>,
    ) -> Flow<()> {
        self.evidence.test(rule);
        let Some(seen) = seen else { return Ok(()) };
        self.evidence.fail(rule, expected, seen).because(detail).level = level;
        Err(Halt::Violated)
    }

    fn offers(&self, capability: &str) -> Flow<()> {
        advertised(capability, &self.peer.capabilities)
    }

    fn is_modern(&self) -> bool {
        self.peer.subject.revision.is_modern()
    }

    fn corpus(&self) -> Flow<&'g Corpus> {
        self.peer
            .profile
            .corpus(self.peer.subject.revision)
            .ok_or_else(|| untested(Reason::RequestFailed, "this era could not be opened"))
    }

    /// A call that is known to be served with no question, or else a listing.
    fn good_base(&self) -> Flow<Base> {
        let corpus = self.corpus()?;
        let corpus_entry = corpus
            .calls()
            .find(|corpus_entry| corpus_entry.rounds == 1 && !corpus.asks(&corpus_entry.base))
            .or(corpus.entries.first());
        corpus_entry.map(|corpus_entry| corpus_entry.base.clone()).ok_or_else(nothing_served)
    }

    /// Why there is no tool call to work with.
    fn no_tool(&self) -> Halt {
        let profile = self.peer.profile;
        if profile.probed.survey.tools.is_empty() {
            not_applicable("the server lists no tools")
        } else if profile.health.borrow().tools.is_empty() {
            untested(Reason::NoToolAllowed, "no tool may be called")
        } else {
            untested(Reason::RequestFailed, "no tool call is served quickly")
        }
    }
}

fn advertised(name: &str, among: &Value) -> Flow<()> {
    if among[name].is_object() {
        Ok(())
    } else {
        Err(not_applicable(format!("the server does not advertise {name}")))
    }
}

impl From<Untested> for Halt {
    fn from(why: Untested) -> Self {
        Self::Untested(why)
    }
}

fn untested(reason: Reason, why: impl ToString) -> Halt {
    Untested::new(reason, why).into()
}

fn not_applicable(why: impl ToString) -> Halt {
    untested(Reason::NotApplicable, why)
}

fn nothing_served() -> Halt {
    untested(Reason::RequestFailed, "no request is served")
}

fn unsendable() -> Halt {
    untested(Reason::OwnLimit, "its request cannot be sent safely")
}
