//! Tries a suspect again, alone, and cuts it down to the least that shows the same.

use futures_util::{StreamExt, stream};

use super::{
    cases::{Case, Step, Trial},
    duty::{Clause, Duty},
    features,
    judge::{Verdict, Violation},
    ledger::{Confirmed, Suspect},
    peer::{Entry, Patience, Peer},
    runner::Runner,
};

/// The most tries that go into making one case smaller.
const MAX_SHRINKS: usize = 40;
/// Most of a second try is spent waiting, for a process to start or for a silence to last.
const AT_ONCE: usize = 3;
/// How many whole retries in a row must be served before a partial one is held against the server.
const CONTROLS: usize = 8;

impl Runner<'_> {
    pub async fn investigate(&self) {
        while self.down.borrow().is_none() {
            let suspects = self.ledger.borrow_mut().next_suspects();
            if suspects.is_empty() {
                return;
            }
            let at_once = if self.workers() == 1 { 1 } else { AT_ONCE };
            let each = async |suspect: Suspect| match self.confirm(&suspect).await {
                Some(first) => {
                    let smallest = self.shrink(first).await;
                    self.ledger.borrow_mut().confirm(smallest);
                }
                None => self.ledger.borrow_mut().unconfirmed.push(suspect.violation),
            };
            stream::iter(suspects).for_each_concurrent(at_once, &each).await;
        }
    }

    /// Runs a case on a peer of its own. The verdict is that of its last step.
    pub async fn alone(&self, case: &Case) -> Result<(Verdict, Vec<Entry>), String> {
        let (verdict, mut peer) = match case {
            Case::Trial(trial) => {
                let mut peer = self.peer_for(trial).await?;
                match play(&mut peer, trial).await {
                    Some(verdict) => (verdict, peer),
                    None => {
                        peer.close().await;
                        return Err("it cannot be sent to this server".to_owned());
                    }
                }
            }
            Case::Feature { revision, feature } => {
                let mut peer = Peer::open(self.ground, *revision).await?;
                let tried = features::try_out(*feature, &mut peer).await;
                if tried.outcome == crate::result::FeatureOutcome::Untested {
                    peer.close().await;
                    return Err(tried.detail);
                }
                features::keep_essentials(*feature, &mut peer);
                (tried.verdict, peer)
            }
        };
        let transcript = peer.transcript.take().unwrap_or_default();
        peer.close().await;
        Ok((verdict, transcript))
    }

    /// Alone, then after a good request, then after all that went before.
    async fn confirm(&self, suspect: &Suspect) -> Option<Confirmed> {
        let Case::Trial(trial) = &suspect.case else {
            return self.reproduce(suspect.case.clone(), &suspect.violation).await;
        };
        let good = self.good_step(trial.revision).filter(|_| !trial.is_opening);
        let mut preludes = vec![Vec::new()];
        preludes.extend(good.clone().map(|good| vec![good]));
        if !suspect.history.is_empty() {
            preludes.push(good.into_iter().chain(suspect.history.iter().cloned()).collect());
        }
        for prelude in preludes {
            let steps = [prelude, trial.steps.clone()].concat();
            let case = Case::Trial(Trial { steps, ..*trial });
            if let Some(confirmed) = self.reproduce(case, &suspect.violation).await {
                return Some(confirmed);
            }
        }
        None
    }

    async fn shrink(&self, mut best: Confirmed) -> Confirmed {
        let mut tries = 0;
        'smaller: while let Case::Trial(trial) = &best.case {
            for smaller in simpler(trial, self.good_step(trial.revision)) {
                tries += 1;
                if tries > MAX_SHRINKS {
                    break 'smaller;
                }
                if let Some(confirmed) = self.reproduce(Case::Trial(smaller), &best.violation).await
                {
                    best = confirmed;
                    continue 'smaller;
                }
            }
            break;
        }
        best
    }

    async fn reproduce(&self, case: Case, like: &Violation) -> Option<Confirmed> {
        let (verdict, transcript) = self.alone(&case).await.ok()?;
        // With fewer faults, the same answer may be put down to another rule.
        let is_about_faults = |one: &Violation| matches!(one.clause, Clause::Fault(_));
        let is_alike = |one: &&Violation| {
            let is_same_answer = one.signature == like.signature
                && is_about_faults(like)
                && (is_about_faults(one) || one.clause == Clause::Duty(Duty::Serve));
            one.level >= like.level && (one.cause == like.cause || is_same_answer)
        };
        let violation = verdict.violations.iter().find(is_alike)?.clone();
        Some(Confirmed { case, violation, transcript })
    }
}

async fn play(peer: &mut Peer<'_>, trial: &Trial) -> Option<Verdict> {
    let (last, earlier) = trial.steps.split_last()?;
    for step in earlier {
        peer.step(step, Patience::BRISK).await;
        if peer.is_spent {
            return None;
        }
    }
    let judged = peer.ask(last, Patience::Full).await?;
    if matches!(judged.answer.end, super::link::End::Unreachable(_)) || judged.verdict.is_evaded {
        return None;
    }
    let mut verdict = judged.verdict;
    // A tool may refuse a call for reasons of its own, such as having run before.
    let is_refusal =
        |one: &Violation| one.clause == Clause::Duty(Duty::Serve) && judged.answer.code().is_some();
    let base = &last.request.base;
    if verdict.violations.iter().any(is_refusal) && base.params != serde_json::json!({}) {
        let transcript = peer.transcript.take();
        let is_protocol = judged.answer.code() != Some(crate::protocol::code::INVALID_PARAMS);
        if !is_protocol && (last.request.mutations.is_empty() || peer.result(base).await.is_none())
        {
            verdict.violations.retain(|one| !is_refusal(one));
        }
        peer.transcript = transcript;
    }
    // Behind a balancer, a retry may be refused for its state, whatever else it lacks.
    let is_unasked = |one: &Violation| one.clause == Clause::Duty(Duty::AskAgain);
    if verdict.violations.iter().any(is_unasked) && !retries_are_served(peer, last).await {
        verdict.violations.retain(|one| !is_unasked(one));
    }
    Some(verdict)
}

async fn retries_are_served(peer: &mut Peer<'_>, step: &Step) -> bool {
    let whole = Step { round: step.round, ..Step::plain(step.request.base.clone()) };
    let (transcript, mut are_served) = (peer.transcript.take(), true);
    for _ in 0..CONTROLS {
        let judged = peer.step(&whole, Patience::Full).await;
        are_served &= judged.is_some_and(|judged| judged.answer.result().is_some());
    }
    peer.transcript = transcript;
    are_served
}

/// The trial with earlier steps left out, with a mutation left out, or on the plainest request.
fn simpler(trial: &Trial, good: Option<Step>) -> Vec<Trial> {
    let with = |change: &dyn Fn(&mut Vec<Step>)| {
        let mut smaller = trial.clone();
        change(&mut smaller.steps);
        smaller
    };
    let (mut trials, earlier) = (Vec::new(), trial.steps.len() - 1);
    let mut stretch = earlier;
    while stretch > 0 {
        for start in (0..earlier).step_by(stretch) {
            trials.push(with(&|steps| drop(steps.drain(start..earlier.min(start + stretch)))));
        }
        stretch /= 2;
    }
    for (place, step) in trial.steps.iter().enumerate().rev() {
        let mutations = step.request.mutations.len();
        for index in 0..mutations {
            trials.push(with(&|steps| drop(steps[place].request.mutations.remove(index))));
        }
        if let Some(good) =
            good.as_ref().filter(|good| good.request.base != step.request.base && mutations > 0)
        {
            trials.push(with(&|steps| {
                steps[place] = Step::with(good.request.base.clone(), step.request.mutations.clone())
            }));
        }
    }
    trials
}
