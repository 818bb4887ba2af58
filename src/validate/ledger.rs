//! The count of what was tried, the violations that await a second try, and the findings.

use std::collections::BTreeMap;

use super::{
    cases::Case,
    duty::Clause,
    judge::{Verdict, Violation},
    peer::Entry,
};
use crate::protocol::rules::{Faults, Level, Rule};

/// How many cases are kept for one cause, in case the first was chance.
const CANDIDATES: usize = 3;
/// A cause that has been looked into this often without a finding of its own is left alone.
const MAX_TRIES: usize = 6;
const MAX_CAUSES: usize = 500;
/// After this many silences, a fault is no longer waited for.
const PATIENT_SILENCES: u8 = 2;

pub struct Ledger {
    pub cases: u64,
    /// Cases that the server put off.
    pub evaded: u64,
    /// By [`Clause::index`].
    pub tested: [u64; Clause::COUNT],
    /// Faults that the server is known to drop in silence.
    pub ignored: Faults,
    silences: [u8; Rule::ALL.len()],
    suspects: BTreeMap<(String, Level), Pending>,
    /// By cause.
    pub confirmed: BTreeMap<String, Confirmed>,
    /// Violations that did not come back.
    pub unconfirmed: Vec<Violation>,
}

#[derive(Default)]
struct Pending {
    candidates: Vec<Suspect>,
    tries: usize,
}

pub struct Suspect {
    pub case: Case,
    pub violation: Violation,
    /// What went before on the same connection or process.
    pub history: Vec<super::cases::Step>,
    /// Its place in the source, so that the same run reports the same case.
    pub index: u64,
}

pub struct Confirmed {
    pub case: Case,
    pub violation: Violation,
    pub transcript: Vec<Entry>,
}

impl Default for Ledger {
    fn default() -> Self {
        Self {
            cases: 0,
            evaded: 0,
            tested: [0; Clause::COUNT],
            ignored: Faults::NONE,
            silences: [0; Rule::ALL.len()],
            suspects: BTreeMap::new(),
            confirmed: BTreeMap::new(),
            unconfirmed: Vec::new(),
        }
    }
}

impl Ledger {
    pub fn count(&mut self, verdict: &Verdict) {
        self.cases += 1;
        self.evaded += u64::from(verdict.is_evaded);
        let mut rest = verdict.tested;
        while rest != 0 {
            self.tested[rest.trailing_zeros() as usize] += 1;
            rest &= rest - 1;
        }
    }

    pub fn note_silence(&mut self, faults: Faults) {
        if let Some(rule) = faults.binding().filter(|rule| faults == (*rule).into()) {
            let count = &mut self.silences[rule as usize];
            *count = count.saturating_add(1);
            self.ignored.extend((*count >= PATIENT_SILENCES).then_some(rule));
        }
    }

    /// Whether a case of this size could be worth a second try.
    pub fn wants(&self, violation: &Violation, case: &Case) -> bool {
        let has_room = match self.suspects.get(&(violation.cause.clone(), violation.level)) {
            None => self.suspects.len() < MAX_CAUSES,
            Some(Pending { candidates, tries }) => {
                *tries < MAX_TRIES
                    && candidates
                        .get(CANDIDATES - 1)
                        .is_none_or(|last| case.size() <= last.case.size())
            }
        };
        has_room && !self.explains(violation, case)
    }

    pub fn suspect(&mut self, suspect: Suspect) {
        let key = (suspect.violation.cause.clone(), suspect.violation.level);
        let candidates = &mut self.suspects.entry(key).or_default().candidates;
        candidates.push(suspect);
        candidates.sort_by_key(|one| (one.case.size(), one.index));
        candidates.truncate(CANDIDATES);
    }

    /// One suspect for each cause that no finding explains. The smallest go first and by
    /// themselves, since their findings may explain the rest.
    pub fn next_suspects(&mut self) -> Vec<Suspect> {
        let mut all = std::mem::take(&mut self.suspects);
        for pending in all.values_mut() {
            pending.candidates.retain(|one| !self.explains(&one.violation, &one.case));
        }
        let class =
            |pending: &Pending| pending.candidates.first().map(|one| one.case.size().max(3));
        let smallest = all.values().filter_map(class).min();
        let mut due = Vec::<Suspect>::new();
        for pending in all
            .values_mut()
            .rev()
            .filter(|pending| smallest.is_some() && class(pending) == smallest)
        {
            // The same cause at a lower level waits for the outcome of the firmer.
            if due
                .last()
                .is_none_or(|last| last.violation.cause != pending.candidates[0].violation.cause)
            {
                pending.tries += 1;
                due.push(pending.candidates.remove(0));
            }
        }
        self.suspects = all;
        due
    }

    pub fn confirm(&mut self, confirmed: Confirmed) {
        // Of two that explain each other, the same one must win whichever came first.
        let rank =
            |one: &Confirmed| (one.violation.faults.iter().count(), one.violation.cause.clone());
        let prevails = |known: &Confirmed| {
            known.explains(&confirmed.violation, &confirmed.case)
                && (!confirmed.explains(&known.violation, &known.case)
                    || rank(known) <= rank(&confirmed))
        };
        if !self.confirmed.values().any(prevails) {
            self.confirmed.retain(|_, known| !confirmed.explains(&known.violation, &known.case));
            self.confirmed.insert(confirmed.violation.cause.clone(), confirmed);
        }
    }

    pub fn explains(&self, violation: &Violation, case: &Case) -> bool {
        self.confirmed.values().any(|known| known.explains(violation, case))
    }
}

impl Confirmed {
    /// Whether it has the same cause, or gets the same answer to a part of the case.
    fn explains(&self, violation: &Violation, case: &Case) -> bool {
        let (known, part, whole) = (&self.violation, self.case.mutations(), case.mutations());
        let shares_fault = known.faults.iter().any(|rule| violation.faults.contains(rule));
        let has_its_faults = shares_fault && known.faults | violation.faults == violation.faults;
        let is_part = whole.len() > part.len()
            && (has_its_faults || !part.is_empty() && part.iter().all(|one| whole.contains(one)));
        // The same wrong refusal comes from the same place, if the right one would have done here too.
        let would_do = matches!(known.clause, Clause::Fault(rule) if violation.faults.permit(None, Some(rule.row().codes[0])));
        let is_same_refusal = known.cause.starts_with("refusal")
            && (would_do && known.signature == violation.signature
                || shares_fault && known.observed == violation.observed);
        known.level >= violation.level
            && (known.cause == violation.cause
                || is_part && known.signature == violation.signature
                || is_same_refusal)
    }
}
