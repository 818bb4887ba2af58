//! Tries a suspect again, alone, and cuts it down to the least that shows the same.

use futures_util::{StreamExt, stream};

use super::{
    case::{Case, Step, Trial},
    features,
    findings::{
        self, Control, Dismissal, Evidence, Suspect, Untested, Violation,
        triage::{self},
    },
    liveness::server_down,
    peer::{Entry, Peer, WaitPolicy},
    runner::Runner,
};
use crate::protocol::rules::Reason;

/// The most tries that go into making one case smaller.
const MAX_SHRINKS: usize = 40;
/// Most of a second try is spent waiting, for a process to start or for a silence to last.
const AT_ONCE: usize = 3;
/// How many whole retries in a row must be served before a partial one is held against the server.
const CONTROLS: usize = 8;

type Confirmed = findings::Confirmed<Case, Vec<Entry>>;

/// Why a second try gave no finding.
enum Miss {
    Cleared(Dismissal),
    Blocked(Untested),
}

impl Runner<'_> {
    pub async fn investigate(&self) {
        while !self.is_down() {
            let suspects = self.store.borrow_mut().next_suspects();
            if suspects.is_empty() {
                return;
            }
            let at_once = if self.workers() == 1 { 1 } else { AT_ONCE };
            let each = async |suspect: Suspect<Case>| match self.confirm(&suspect).await {
                Ok(first) => {
                    let smallest = self.shrink(first).await;
                    self.store.borrow_mut().confirm(smallest);
                }
                Err(Miss::Cleared(why)) => self.store.borrow_mut().dismiss(&suspect.violation, why),
                Err(Miss::Blocked(why)) => {
                    self.store.borrow_mut().leave_unverified(suspect.violation, why);
                }
            };
            stream::iter(suspects).for_each_concurrent(at_once, &each).await;
        }
    }

    /// Runs a case on a peer of its own. The evidence is that of its last step.
    pub async fn alone(&self, case: &Case) -> Result<(Evidence, Vec<Entry>), Untested> {
        if self.is_down() {
            return Err(server_down());
        }
        let mut peer = match case {
            Case::Trial(trial) => self.peer_for(trial).await?,
            Case::Feature { revision, .. } => Peer::open(self.profile, *revision).await?,
        };
        let evidence = match case {
            Case::Trial(trial) => play(&mut peer, trial).await,
            Case::Feature { feature, .. } => {
                let tried = features::try_out(*feature, &mut peer).await;
                features::keep_essentials(*feature, &mut peer);
                tried.untested.map_or(Ok(tried.evidence), Err)
            }
        };
        let transcript = peer.transcript.take().unwrap_or_default();
        peer.close().await;
        // A server that is down answers every case wrongly, and that is one finding.
        if !self.is_up(case.revision()).await {
            return Err(server_down());
        }
        Ok((evidence?, transcript))
    }

    /// Alone, then after a good request, then after all that went before.
    async fn confirm(&self, suspect: &Suspect<Case>) -> Result<Confirmed, Miss> {
        let mut miss = match self.reproduce(suspect.case.clone(), &suspect.violation).await {
            Ok(confirmed) => return Ok(confirmed),
            Err(miss) => miss,
        };
        let Case::Trial(trial) = &suspect.case else { return Err(miss) };
        let good = self.good_step(trial.revision).filter(|_| !trial.is_opening);
        let mut preludes = Vec::from_iter(good.clone().map(|good| vec![good]));
        if let Some(Case::Trial(history)) = &suspect.history {
            preludes.push(good.into_iter().chain(history.steps.iter().cloned()).collect());
        }
        for prelude in preludes {
            let steps = [prelude, trial.steps.clone()].concat();
            match self.reproduce(Case::Trial(Trial { steps, ..*trial }), &suspect.violation).await {
                Ok(confirmed) => return Ok(confirmed),
                Err(blocked @ Miss::Blocked(_)) => miss = blocked,
                Err(Miss::Cleared(_)) => {}
            }
        }
        Err(miss)
    }

    async fn shrink(&self, mut best: Confirmed) -> Confirmed {
        let mut tries = 0;
        'smaller: while let Case::Trial(trial) = &best.case {
            for smaller in simpler(trial, self.good_step(trial.revision)) {
                tries += 1;
                if tries > MAX_SHRINKS {
                    break 'smaller;
                }
                if let Ok(confirmed) = self.reproduce(Case::Trial(smaller), &best.violation).await {
                    best = confirmed;
                    continue 'smaller;
                }
            }
            break;
        }
        best
    }

    async fn reproduce(&self, case: Case, like: &Violation) -> Result<Confirmed, Miss> {
        let (evidence, transcript) =
            self.alone(&case).await.map_err(|why| match why.reason.is_obstacle() {
                true => Miss::Blocked(why),
                false => Miss::Cleared(Dismissal::NotReproduced),
            })?;
        match evidence.violations.iter().find(|again| triage::reproduces(again, like)) {
            Some(violation) => Ok(Confirmed { case, violation: violation.clone(), transcript }),
            None => Err(Miss::Cleared(triage::unreproduced(like, &evidence))),
        }
    }
}

async fn play(peer: &mut Peer<'_>, trial: &Trial) -> Result<Evidence, Untested> {
    let unsendable = || Untested::new(Reason::NotApplicable, "it cannot be sent to this server");
    let (last, earlier) = trial.steps.split_last().ok_or_else(unsendable)?;
    for step in earlier {
        let judged = peer.step(step, WaitPolicy::BRISK).await;
        // The last step may go wrong only after this one has been read.
        if let Some(judged) = judged.filter(|one| one.obstacle().is_some() && !one.lost_session()) {
            return Err(judged.failure("an earlier request"));
        }
        if peer.is_spent {
            return Err(unsendable());
        }
    }
    let judged = peer.ask(last, WaitPolicy::Full).await.ok_or_else(unsendable)?;
    if judged.obstacle().is_some() {
        return Err(judged.failure("it"));
    }
    let (mut evidence, mut failed) = (judged.evidence, Vec::new());
    let transcript = peer.transcript.take();
    for control in evidence.violations.iter().filter_map(triage::control_for) {
        if !is_served(peer, last, control).await? {
            failed.push(control);
        }
    }
    peer.transcript = transcript;
    triage::sift(&mut evidence, &failed);
    Ok(evidence)
}

/// Whether the control of a step is served.
async fn is_served(peer: &mut Peer<'_>, step: &Step, control: Control) -> Result<bool, Untested> {
    let plain = Step::plain(step.request.base.clone());
    let (request, times) = match control {
        // With no parameters, there is nothing that the server could have its own reasons to refuse.
        Control::PlainCall if plain.request.base.params == serde_json::json!({}) => {
            return Ok(true);
        }
        Control::PlainCall if step.request.mutations.is_empty() => return Ok(false),
        Control::PlainCall => (plain, 1),
        Control::WholeRetry => (Step { round: step.round, ..plain }, CONTROLS),
    };
    for _ in 0..times {
        match peer.ask(&request, WaitPolicy::Full).await {
            Some(judged) if judged.obstacle().is_some() => {
                return Err(judged.failure("its control"));
            }
            Some(judged) if judged.answer.result().is_some() => {}
            _ => return Ok(false),
        }
    }
    Ok(true)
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
