//! The one loop: sends the cases of any source, and has what looks wrong tried again.

use std::{
    cell::{Cell, RefCell},
    cmp::Reverse,
    collections::{BTreeMap, VecDeque},
    time::{Duration, Instant},
};

use futures_util::future::join_all;

use super::{
    Options,
    case::{Case, Step, Trial},
    findings::{AnyRules, Evidence, FindingStore, Suspect, Tally, Untested},
    link::End,
    peer::{Entry, Peer, WaitPolicy},
    profile::ServerProfile,
};
use crate::protocol::{
    Revision,
    rules::{Faults, Reason, Rule},
};

/// A long campaign pauses this often to confirm what it has seen.
const EPOCH: Duration = Duration::from_secs(20);
/// How many earlier steps are kept, for a violation that does not show by itself.
const HISTORY: usize = 24;
/// After this many cases in a row that could not be sent, there are no more to send.
const MAX_BARREN: u32 = 10_000;
/// After this many silences, a fault is no longer waited for.
const PATIENT_SILENCES: u8 = 2;
/// With one process at a time, each change of revision starts a new one, so this many cases are
/// grouped by revision.
const EXCLUSIVE_BATCH: usize = 2000;

pub type Store = FindingStore<Case, Vec<Entry>>;

pub struct Runner<'g> {
    pub profile: &'g ServerProfile,
    pub options: &'g Options,
    pub tally: RefCell<Tally>,
    pub store: RefCell<Store>,
    /// How often each fault, alone, got no reply.
    silences: RefCell<BTreeMap<Rule, u8>>,
    /// The faults that the server is known to drop in silence.
    ignored: Cell<Faults>,
    drawn: Cell<u64>,
    /// The cases that are sent or on their way.
    claimed: Cell<u64>,
}

/// When a campaign ends, if its source does not.
#[derive(Clone, Copy, Debug)]
pub enum Budget {
    /// After this many cases.
    Cases(u64),
    /// After this long, and then its findings are confirmed.
    Time(Duration),
}

/// The peers of one worker, by revision and by whether they take questions, each with what it has
/// been sent.
type Seats<'g> = BTreeMap<(Revision, bool), (Peer<'g>, VecDeque<Step>)>;

impl<'g> Runner<'g> {
    pub fn new(profile: &'g ServerProfile, options: &'g Options) -> Self {
        let (tally, store, silences, ignored, drawn, claimed) = Default::default();
        Self { profile, options, tally, store, silences, ignored, drawn, claimed }
    }

    pub fn workers(&self) -> usize {
        if self.profile.copies.is_exclusive {
            return 1;
        }
        self.options.concurrency.unwrap_or(if self.profile.is_http() { 8 } else { 2 })
    }

    /// `paused` is called after each epoch but the last, while no case is in flight.
    pub async fn run(
        &self,
        source: impl Iterator<Item = Trial>,
        budget: Budget,
        paused: impl Fn(),
    ) {
        let is_exclusive = self.profile.copies.is_exclusive;
        let batch = if is_exclusive { EXCLUSIVE_BATCH } else { 1 };
        let source = RefCell::new(by_revision(source, batch).peekable());
        let (limit, mut left) = match budget {
            Budget::Cases(cases) => (cases, Duration::MAX),
            Budget::Time(time) => (u64::MAX, time),
        };
        let mut seats: Vec<Seats<'g>> = (0..self.workers()).map(|_| Seats::new()).collect();
        loop {
            let (until, before) = (Instant::now() + left.min(EPOCH), self.claimed.get());
            let next = || {
                let goes_on = self.claimed.get() < limit && !self.is_down();
                (goes_on && Instant::now() < until).then(|| source.borrow_mut().next()).flatten()
            };
            join_all(seats.iter_mut().map(|seats| self.work(seats, &next))).await;
            left = left.saturating_sub(EPOCH);
            let is_over = left.is_zero()
                || [before, limit].contains(&self.claimed.get())
                || self.is_down()
                || source.borrow_mut().peek().is_none();
            if is_over {
                break;
            }
            if is_exclusive {
                self.leave(&mut seats[0]).await;
            }
            self.investigate().await;
            paused();
        }
        join_all(seats.iter_mut().map(|seats| self.leave(seats))).await;
    }

    async fn leave(&self, seats: &mut Seats<'g>) {
        let leave = async |(_, (mut peer, history)): (_, (Peer<'g>, _))| {
            // Only this process can show that it survived its last case.
            if !self.profile.is_http() && !self.is_down() {
                self.warm(&mut peer, &history).await;
            }
            peer.close().await;
        };
        join_all(std::mem::take(seats).into_iter().map(leave)).await;
    }

    async fn work(&self, seats: &mut Seats<'g>, next: &impl Fn() -> Option<Trial>) {
        let mut barren = 0;
        while let Some(trial) = (barren < MAX_BARREN).then(next).flatten() {
            self.claimed.update(|claimed| claimed + 1);
            let revision = trial.revision;
            let evidence = match self.try_one(seats, trial).await {
                Ok(evidence) => evidence,
                Err(why) => {
                    if !why.reason.is_refusal() {
                        let _ = Box::pin(self.prove_alive(revision, false)).await;
                    }
                    Some(Evidence::blocked(why.reason, AnyRules::NONE))
                }
            };
            match evidence {
                Some(evidence) => {
                    barren = 0;
                    self.tally.borrow_mut().count(&evidence);
                }
                None => {
                    barren += 1;
                    self.claimed.update(|claimed| claimed - 1);
                }
            }
            if !self.is_up(revision).await {
                return;
            }
        }
    }

    /// The evidence of the trial if any of it was sent, or why no peer could be opened for it.
    async fn try_one(
        &self,
        seats: &mut Seats<'g>,
        trial: Trial,
    ) -> Result<Option<Evidence>, Untested> {
        let (index, revision) = (self.drawn.replace(self.drawn.get() + 1), trial.revision);
        let key = (revision, self.needs_answers(&trial));
        let seated = if trial.is_opening { None } else { seats.remove(&key) };
        let (mut peer, mut history) = match seated {
            Some(seat) => seat,
            None => {
                if self.profile.copies.is_exclusive {
                    Box::pin(self.leave(seats)).await;
                }
                Box::pin(self.seat(&trial)).await?
            }
        };
        let (mut evidence, mut is_suspect) = (None::<Evidence>, false);
        for (place, step) in trial.steps.iter().enumerate() {
            let wait_policy = WaitPolicy::Brisk { ignored: self.ignored.get() };
            let Some(judged) = peer.step(step, wait_policy).await else { continue };
            if matches!(judged.answer.end, End::Silence) {
                self.note_silence(judged.faults);
                Box::pin(self.follow_up_silence(&mut peer, step, &judged)).await;
            }
            peer.is_spent |=
                matches!(judged.obstacle(), Some(Reason::SessionLost | Reason::ServerDown));
            if !judged.evidence.violations.is_empty() {
                let case = Case::Trial(Trial { steps: trial.steps[..=place].to_vec(), ..trial });
                let is_new = self.suspect(&case, &judged.evidence, &history, index);
                is_suspect |= is_new && judged.faults.is_empty();
            }
            evidence.get_or_insert_default().absorb(judged.evidence);
            if peer.is_spent {
                break;
            }
        }
        if evidence.is_some() {
            history.extend(trial.steps);
            history.drain(..history.len().saturating_sub(HISTORY));
        }
        // A peer that an earlier case has broken would fail every later one.
        let is_done = peer.is_spent || trial.is_opening;
        if is_done || is_suspect && !Box::pin(self.warm(&mut peer, &history)).await {
            Box::pin(peer.close()).await;
        } else {
            seats.insert(key, (peer, history));
        }
        Ok(evidence)
    }

    fn note_silence(&self, faults: Faults) {
        let Some(rule) = faults.binding().filter(|rule| faults == (*rule).into()) else { return };
        let mut silences = self.silences.borrow_mut();
        let count = silences.entry(rule).or_default();
        *count = count.saturating_add(1);
        if *count >= PATIENT_SILENCES {
            self.ignored.update(|ignored| ignored | faults);
        }
    }

    async fn seat(&self, trial: &Trial) -> Result<(Peer<'g>, VecDeque<Step>), Untested> {
        let (mut peer, history) = (self.peer_for(trial).await?, VecDeque::new());
        peer.transcript = None;
        if !trial.is_opening && !self.profile.is_http() {
            self.warm(&mut peer, &history).await;
        }
        Ok((peer, history))
    }

    /// A new peer, after any handshake that the trial does not leave out or make itself.
    pub async fn peer_for(&self, trial: &Trial) -> Result<Peer<'g>, Untested> {
        let profile = self.profile;
        match trial.steps.first() {
            Some(step) if !profile.is_shareable(step) => {
                Peer::connect(profile, trial.revision, &profile.transports[0]).await
            }
            _ => Peer::open_with(profile, trial.revision, self.needs_answers(trial)).await,
        }
    }

    fn needs_answers(&self, trial: &Trial) -> bool {
        let corpus = self.profile.corpus(trial.revision);
        corpus.is_some_and(|corpus| trial.steps.iter().any(|step| corpus.needs_answers(step)))
    }

    /// A request that is known to be served.
    pub fn good_step(&self, revision: Revision) -> Option<Step> {
        Some(self.profile.corpus(revision)?.entries.first()?.step(Vec::new()))
    }

    /// Whether a good request is served, after the steps of `history`.
    async fn warm(&self, peer: &mut Peer<'g>, history: &VecDeque<Step>) -> bool {
        let revision = peer.subject.revision;
        let Some(step) = self.good_step(revision) else { return true };
        let Some(judged) = peer.step(&step, WaitPolicy::Full).await else { return true };
        // A banner comes only before the first answer.
        let trial = Trial { revision, steps: vec![step], is_opening: history.is_empty() };
        self.suspect(&Case::Trial(trial), &judged.evidence, history, 0);
        judged.answer.result().is_some()
    }

    /// Counts a case that ran on a peer of its own, and has its violations tried again.
    pub fn record(&self, case: &Case, evidence: &Evidence) {
        if !evidence.tested().is_empty() || evidence.blocked.is_some() {
            self.tally.borrow_mut().count(evidence);
        }
        self.suspect(case, evidence, &VecDeque::new(), 0);
    }

    /// Keeps the violations that are worth a second try, and tells whether there were any.
    fn suspect(
        &self,
        case: &Case,
        evidence: &Evidence,
        history: &VecDeque<Step>,
        index: u64,
    ) -> bool {
        let (mut store, mut is_kept) = (self.store.borrow_mut(), false);
        for (violation, why) in &evidence.dismissed {
            store.dismiss(violation, why.clone());
        }
        for violation in &evidence.violations {
            if store.wants(violation, case) {
                let history = (!history.is_empty()).then(|| {
                    let steps = history.clone().into();
                    Case::Trial(Trial { revision: case.revision(), steps, is_opening: false })
                });
                let (case, violation) = (case.clone(), violation.clone());
                store.suspect(Suspect { case, violation, history, index });
                is_kept = true;
            }
        }
        is_kept
    }
}

/// The same trials, with those of each revision together in each batch.
fn by_revision(
    mut trials: impl Iterator<Item = Trial>,
    batch: usize,
) -> impl Iterator<Item = Trial> {
    let mut due = VecDeque::new();
    std::iter::from_fn(move || {
        if due.is_empty() {
            due.extend(trials.by_ref().take(batch));
            due.make_contiguous().sort_by_key(|trial| Reverse(trial.revision));
        }
        due.pop_front()
    })
}
