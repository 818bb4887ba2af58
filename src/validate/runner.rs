//! The one loop: sends the cases of any source, and has what looks wrong tried again.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, VecDeque},
    time::{Duration, Instant},
};

use futures_util::future::join_all;

use super::{
    Options,
    cases::{Case, Step, Trial},
    ground::Ground,
    judge::Verdict,
    ledger::{Ledger, Suspect},
    link::End,
    peer::{Patience, Peer},
};
use crate::protocol::Revision;

/// A long campaign pauses this often to confirm what it has seen.
const EPOCH: Duration = Duration::from_secs(20);
/// How many earlier steps are kept, for a violation that does not show by itself.
const HISTORY: usize = 24;
/// After this many cases in a row that could not be sent, there are no more to send.
const MAX_BARREN: u32 = 10_000;
/// After this many failures in a row to reach the server, it counts as down.
const MAX_OUTAGES: u32 = 25;
const OUTAGE_PAUSE: Duration = Duration::from_millis(200);

pub struct Runner<'g> {
    pub ground: &'g Ground,
    pub options: &'g Options,
    pub ledger: RefCell<Ledger>,
    /// Why the server cannot be reached any more.
    pub down: RefCell<Option<String>>,
    /// The first case to lose its connection since the last answer, and how many were drawn by then.
    pub first_lost: RefCell<Option<(Trial, u64)>>,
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

/// The peers of one worker, by revision, each with what it has been sent.
type Seats<'g> = BTreeMap<Revision, (Peer<'g>, VecDeque<Step>)>;

impl<'g> Runner<'g> {
    pub fn new(ground: &'g Ground, options: &'g Options) -> Self {
        let (ledger, down, first_lost, drawn, claimed) = Default::default();
        Self { ground, options, ledger, down, first_lost, drawn, claimed }
    }

    pub fn workers(&self) -> usize {
        self.options.concurrency.unwrap_or(if self.ground.is_http() { 8 } else { 2 })
    }

    /// `paused` is called after each epoch but the last, while no case is in flight.
    pub async fn run(
        &self,
        source: impl Iterator<Item = Trial>,
        budget: Budget,
        paused: impl Fn(),
    ) {
        let source = RefCell::new(source.peekable());
        let (limit, mut left) = match budget {
            Budget::Cases(cases) => (cases, Duration::MAX),
            Budget::Time(time) => (u64::MAX, time),
        };
        let mut seats: Vec<Seats<'g>> = (0..self.workers()).map(|_| Seats::new()).collect();
        loop {
            let (until, before) = (Instant::now() + left.min(EPOCH), self.claimed.get());
            let next = || {
                let goes_on = self.claimed.get() < limit && self.down.borrow().is_none();
                (goes_on && Instant::now() < until).then(|| source.borrow_mut().next()).flatten()
            };
            join_all(seats.iter_mut().map(|seats| self.work(seats, &next))).await;
            left = left.saturating_sub(EPOCH);
            let is_over = left.is_zero()
                || [before, limit].contains(&self.claimed.get())
                || self.down.borrow().is_some()
                || source.borrow_mut().peek().is_none();
            if is_over {
                break;
            }
            self.investigate().await;
            paused();
        }
        join_all(seats.into_iter().flatten().map(|(_, (peer, _))| peer.close())).await;
    }

    async fn work(&self, seats: &mut Seats<'g>, next: &impl Fn() -> Option<Trial>) {
        let (mut barren, mut outages) = (0, 0);
        while let Some(trial) = (barren < MAX_BARREN).then(next).flatten() {
            self.claimed.update(|claimed| claimed + 1);
            let outcome = self.try_one(seats, trial).await;
            if outcome != Ok(true) {
                self.claimed.update(|claimed| claimed - 1);
            }
            match outcome {
                Ok(true) => (barren, outages) = (0, 0),
                Ok(false) => barren += 1,
                Err(why) if outages == MAX_OUTAGES => drop(self.down.replace(Some(why))),
                Err(_) => {
                    outages += 1;
                    tokio::time::sleep(OUTAGE_PAUSE).await;
                }
            }
        }
    }

    /// Whether any of the trial was sent, or why the server could not be reached.
    async fn try_one(&self, seats: &mut Seats<'g>, trial: Trial) -> Result<bool, String> {
        let (index, revision) = (self.drawn.replace(self.drawn.get() + 1), trial.revision);
        let seated = if trial.is_opening { None } else { seats.remove(&revision) };
        let (mut peer, mut history) = match seated {
            Some(seat) => seat,
            None => Box::pin(self.seat(&trial)).await?,
        };
        let (mut verdict, mut was_sent, mut is_suspect) = (Verdict::default(), false, false);
        for (place, step) in trial.steps.iter().enumerate() {
            let patience = Patience::Brisk { ignored: self.ledger.borrow().ignored };
            let Some(mut judged) = peer.step(step, patience).await else { continue };
            match &judged.answer.end {
                End::Unreachable(why) => return Err(why.clone()),
                End::Lost(_) => {
                    self.first_lost
                        .borrow_mut()
                        .get_or_insert_with(|| (trial.clone(), self.drawn.get()));
                }
                End::Silence => self.ledger.borrow_mut().note_silence(judged.faults),
                _ => {
                    self.first_lost.borrow_mut().take_if(|(_, drawn)| index >= *drawn);
                    peer.is_spent |= judged.lost_session;
                }
            }
            for violation in judged.verdict.violations.drain(..) {
                let steps = trial.steps[..=place].to_vec();
                let (case, mut ledger) =
                    (Case::Trial(Trial { steps, ..trial }), self.ledger.borrow_mut());
                if ledger.wants(&violation, &case) {
                    is_suspect |= violation.faults.is_empty();
                    ledger.suspect(Suspect {
                        case,
                        violation,
                        history: history.clone().into(),
                        index,
                    });
                }
            }
            verdict.absorb(judged.verdict);
            was_sent = true;
            if peer.is_spent {
                break;
            }
        }
        if was_sent {
            self.ledger.borrow_mut().count(&verdict);
            history.extend(trial.steps);
            history.drain(..history.len().saturating_sub(HISTORY));
        }
        // A peer that an earlier case has broken would fail every later one.
        if peer.is_spent || trial.is_opening || is_suspect && !Box::pin(self.warm(&mut peer)).await
        {
            Box::pin(peer.close()).await;
        } else {
            seats.insert(revision, (peer, history));
        }
        Ok(was_sent)
    }

    async fn seat(&self, trial: &Trial) -> Result<(Peer<'g>, VecDeque<Step>), String> {
        let mut peer = self.peer_for(trial).await?;
        peer.transcript = None;
        if !trial.is_opening && !self.ground.is_http() {
            self.warm(&mut peer).await;
        }
        Ok((peer, VecDeque::new()))
    }

    /// A new peer, after any handshake that the trial does not leave out or make itself.
    pub async fn peer_for(&self, trial: &Trial) -> Result<Peer<'g>, String> {
        let ground = self.ground;
        match trial.steps.first() {
            Some(step) if !ground.is_shareable(step) => {
                Peer::connect(ground, trial.revision, &ground.ways[0]).await
            }
            _ => Peer::open(ground, trial.revision).await,
        }
    }

    /// A request that is known to be served.
    pub fn good_step(&self, revision: Revision) -> Option<Step> {
        Some(self.ground.lane(revision)?.stocks.first()?.step(Vec::new()))
    }

    /// Whether a good request is served.
    async fn warm(&self, peer: &mut Peer<'g>) -> bool {
        let Some(step) = self.good_step(peer.subject.revision) else { return true };
        let Some(judged) = peer.step(&step, Patience::Full).await else { return true };
        // A banner comes only before the first answer.
        self.suspect_all(
            &Case::Trial(Trial {
                revision: peer.subject.revision,
                steps: vec![step],
                is_opening: true,
            }),
            &judged.verdict,
        );
        judged.answer.result().is_some()
    }

    pub fn suspect_all(&self, case: &Case, verdict: &Verdict) {
        let mut ledger = self.ledger.borrow_mut();
        for violation in verdict.violations.iter().cloned() {
            if ledger.wants(&violation, case) {
                ledger.suspect(Suspect {
                    case: case.clone(),
                    violation,
                    history: Vec::new(),
                    index: 0,
                });
            }
        }
    }
}
