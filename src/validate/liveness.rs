//! Good requests that show whether the server still lives, and the findings when it did not.

use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use serde_json::json;

use super::{
    case::{Case, Step, Trial},
    findings::{Confirmed, Detail, ResponseRule, Untested, Violation},
    health::Outage,
    link::End,
    peer::{Judged, Peer, WaitPolicy},
    runner::Runner,
};
use crate::{
    mutate::Base,
    protocol::{
        Revision,
        rules::{Faults, Level, Reason},
    },
};

/// A server that serves no good request for this long, or for the timeout if that is shorter, is down.
const RECOVERY: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(200);

impl Runner<'_> {
    pub fn is_down(&self) -> bool {
        self.profile.health.borrow().outage.is_some()
    }

    /// Whether the campaign can go on. After a request that went unanswered, it finds out.
    pub async fn is_up(&self, revision: Revision) -> bool {
        if self.profile.health.borrow().is_in_doubt() {
            let _ = Box::pin(self.prove_alive(revision, false)).await;
        }
        !self.is_down()
    }

    /// The good requests that end a campaign, one for each era.
    pub async fn last_request(&self) -> Result<(), Untested> {
        let corpora = stream::iter(&self.profile.corpora);
        let each = corpora.map(|corpus| self.prove_alive(corpus.subject.revision, true));
        each.buffered(self.workers()).collect::<Vec<_>>().await.into_iter().collect()
    }

    /// After a valid request that a live process left unanswered, finds out whether that process
    /// still serves it. One slow answer is no evidence, so it must miss the timeout twice in a row.
    pub async fn follow_up_silence(&self, peer: &mut Peer<'_>, step: &Step, judged: &Judged) {
        let is_owed = judged.evidence.violations.iter().any(|one| one.breaks(ResponseRule::Serve));
        if !is_owed || !peer.may_freeze(step) {
            return;
        }
        let plain = Step::plain(step.request.base.clone());
        for _ in 0..2 {
            let judged = peer.step(&plain, WaitPolicy::Within(self.profile.target.timeout)).await;
            if !judged.is_some_and(|judged| matches!(judged.answer.end, End::Hang)) {
                return;
            }
        }
        let seen = "no reply, twice in a row, to a request that had been served before";
        peer.note_freeze(&plain, Faults::NONE, seen);
    }

    /// Gives the whole timeout to each tool that calibration did not wait for, to tell the slow
    /// from those that never answer. A named tool gets it in every revision anyway.
    pub async fn await_slow_tools(&self) {
        let profile = self.profile;
        let is_slow = |call: &Base| {
            let tool = profile.tool(call).filter(|tool| !profile.named.contains_key(&tool.name));
            let why =
                tool.and_then(|tool| profile.health.borrow().tools.get(&tool.name)?.shortfall());
            why.is_some_and(|why| why.reason == Reason::TooSlow)
        };
        let call_once = async |call| {
            let Ok(mut peer) = Peer::open(profile, profile.corpora[0].subject.revision).await
            else {
                return;
            };
            let wait_policy = WaitPolicy::Within(profile.target.timeout);
            peer.ask(&Step::doubtful(call, Vec::new()), wait_policy).await;
            peer.close().await;
        };
        let slow = stream::iter(profile.calls().into_iter().filter(is_slow));
        slow.for_each_concurrent(self.workers(), &call_once).await;
    }

    /// Sends a good request on a new connection or process until it is served, and records an outage
    /// if it never is. The last proof also calls a tool, and waits for a rate limit to pass.
    pub async fn prove_alive(&self, revision: Revision, is_last: bool) -> Result<(), Untested> {
        let corpus = self.profile.corpus(revision).unwrap_or(&self.profile.corpora[0]);
        let revision = corpus.subject.revision;
        let basic = if revision.is_modern() { "server/discover" } else { "ping" };
        let known = self.good_step(revision);
        let mut steps = vec![known.clone().unwrap_or(Step::plain(Base::new(basic, json!({}))))];
        let call = corpus.calls().find(|corpus_entry| is_last && corpus_entry.rounds == 1);
        steps
            .extend(call.map(|corpus_entry| Step::doubtful(corpus_entry.base.clone(), Vec::new())));
        let trial = corpus.trial(steps);

        let give_up = Instant::now() + RECOVERY.min(self.profile.target.timeout);
        let mut is_first_try = true;
        while !self.is_down() {
            let Err(why) = self.send_good(&trial).await else {
                let nothing = Untested::new(Reason::RequestFailed, "no valid request was served");
                return known.map(drop).ok_or(nothing);
            };
            // One timeout takes all the time that there is, and may be chance.
            let is_over = !is_first_try && Instant::now() > give_up;
            match why.reason {
                Reason::RateLimited if is_last && !is_over => {}
                reason if reason.is_refusal() => return Err(why),
                Reason::ServerDown if !is_over => {
                    self.profile.health.borrow_mut().note_unreachable(&why.detail);
                }
                // A server that never served has not stopped.
                reason if known.is_none() && reason != Reason::ServerDown => return Err(why),
                _ if is_over => {
                    let mut health = self.profile.health.borrow_mut();
                    let trial = health.lost_requests().unwrap_or_else(|| trial.clone());
                    health.outage.get_or_insert(Outage { trial, why });
                    break;
                }
                _ => {}
            }
            is_first_try = false;
            tokio::time::sleep(PAUSE).await;
        }
        Err(server_down())
    }

    /// The first step must be served. A later one calls a tool, which may decline, but must answer.
    async fn send_good(&self, trial: &Trial) -> Result<(), Untested> {
        let mut peer = Peer::open(self.profile, trial.revision).await?;
        let mut outcome = Ok(());
        for (place, step) in trial.steps.iter().enumerate() {
            let Some(judged) = peer.ask(step, WaitPolicy::Full).await else { continue };
            let is_fine = match place {
                0 => judged.answer.result().is_some(),
                _ => judged.answer.shows_life() && !judged.answer.kind().is_unanswered(),
            };
            if !is_fine {
                outcome = Err(judged.failure(&step.request.base.method));
                break;
            }
        }
        peer.close().await;
        outcome
    }

    /// Makes findings of the crashes that no second try confirmed. A crash is a fact even if it was
    /// seen only once, and a server at a URL cannot be started again.
    pub async fn report_crashes(&self) {
        let mut crashes = Vec::new();
        {
            let health = self.profile.health.borrow();
            let of_processes = health.exit.iter().chain(&health.freeze).cloned();
            crashes.extend(of_processes.map(|(trial, mut violation)| {
                violation.message += " No new process repeated it, so earlier requests may be the \
                    cause. To test a fix, run this command again rather than replay.";
                violation.is_unrepeated = true;
                (trial, violation)
            }));
            match (&health.outage, &health.interruption) {
                (Some(Outage { trial, why }), _) if why.reason == Reason::ServerDown => {
                    let what = "went down and stayed down";
                    crashes.push((trial.clone(), crash(Detail::Unreachable, what, &why.detail)));
                }
                (Some(Outage { trial, why }), _) => {
                    let what = "stopped serving good requests";
                    crashes.push((trial.clone(), crash(Detail::Unresponsive, what, &why.detail)));
                }
                // Across a network, the network itself may have been down.
                (None, Some((trial, why))) if self.profile.setting.is_local => {
                    let mut violation = crash(Detail::Restarted, "went down and came back", why);
                    violation.at_most(Level::Should);
                    crashes.push((trial.clone(), violation));
                }
                _ => {}
            }
        }
        for (trial, violation) in crashes {
            if self.store.borrow().finding_for(&violation.cause).is_some() {
                continue;
            }
            let peer =
                Peer::connect(self.profile, trial.revision, &self.profile.transports[0]).await;
            let transcript = peer.ok().and_then(|mut peer| {
                trial.steps.iter().for_each(|step| peer.note(&step.request));
                peer.transcript
            });
            let (case, transcript) = (Case::Trial(trial), transcript.unwrap_or_default());
            self.store.borrow_mut().confirm(Confirmed { case, violation, transcript });
        }
    }
}

pub fn server_down() -> Untested {
    Untested::new(Reason::ServerDown, "the server was down by then")
}

fn crash(detail: Detail, what: &str, observed: &str) -> Violation {
    let expected = "the server goes on serving";
    let mut violation = Violation::new(ResponseRule::Survive, expected, observed.to_owned());
    violation.because(detail).message = format!(
        "The server {what}. The case holds the requests that were in flight at that moment; \
        with --concurrency 1 there is only one."
    );
    violation
}
