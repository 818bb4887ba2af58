//! The violations that await a second try, the findings, and what became of the rest.

use std::collections::BTreeMap;

use super::{
    AnyRules, Cause, Untested, Violation,
    dismissal::{Dismissal, Merge},
    triage::{self},
};
use crate::{mutate::Mutation, protocol::rules::Level};

/// How many cases are kept for one cause, in case the first was chance.
const CANDIDATES: usize = 3;
/// A cause that has been looked into this often without a finding of its own is left alone.
const MAX_TRIES: usize = 6;
const MAX_CAUSES: usize = 500;

/// What the store needs to know about a command's cases.
pub trait Sample {
    /// Of two cases that show the same, the smaller is reported.
    fn size(&self) -> usize;

    /// The mutations of its last request.
    fn mutations(&self) -> &[Mutation];
}

/// `C` is a case, and `T` is the record of what was sent for one.
pub struct FindingStore<C, T> {
    suspects: BTreeMap<(Cause, Level), Pending<C>>,
    confirmed: BTreeMap<Cause, Confirmed<C, T>>,
    dismissed: BTreeMap<Cause, Dismissal>,
    /// Suspects whose second try the server refused, or was not there for.
    unverified: BTreeMap<Cause, (Violation, Untested)>,
    /// The rules that were seen broken with each cause.
    rules: BTreeMap<Cause, AnyRules>,
}

struct Pending<C> {
    candidates: Vec<Suspect<C>>,
    tries: usize,
}

pub struct Suspect<C> {
    pub case: C,
    pub violation: Violation,
    /// What went before on the same connection or process, if anything did.
    pub history: Option<C>,
    /// Its place in the source, so that the same run reports the same case.
    pub index: u64,
}

pub struct Confirmed<C, T> {
    pub case: C,
    pub violation: Violation,
    pub transcript: T,
}

impl<C, T> Default for FindingStore<C, T> {
    fn default() -> Self {
        let (suspects, confirmed, dismissed, unverified, rules) = Default::default();
        Self { suspects, confirmed, dismissed, unverified, rules }
    }
}

impl<C: Sample, T> FindingStore<C, T> {
    /// Takes note of a violation, and tells whether its case is worth a second try.
    pub fn wants(&mut self, violation: &Violation, case: &C) -> bool {
        let has_room = match self.suspects.get(&(violation.cause.clone(), violation.level)) {
            // A flood of lesser causes must not crowd out one that would fail the command.
            None if violation.level == Level::Must || violation.is_crash() => {
                self.suspects.len() < 2 * MAX_CAUSES
            }
            None => self.suspects.len() < MAX_CAUSES,
            Some(Pending { candidates, tries }) => {
                let last = candidates.get(CANDIDATES - 1);
                *tries < MAX_TRIES && last.is_none_or(|last| case.size() <= last.case.size())
            }
        };
        if has_room || self.rules.contains_key(&violation.cause) {
            self.note_rule(violation);
        }
        has_room && !self.absorbs(violation, case)
    }

    pub fn suspect(&mut self, suspect: Suspect<C>) {
        let key = (suspect.violation.cause.clone(), suspect.violation.level);
        let empty = || Pending { candidates: Vec::new(), tries: 0 };
        let candidates = &mut self.suspects.entry(key).or_insert_with(empty).candidates;
        candidates.push(suspect);
        candidates.sort_by_key(|one| (one.case.size(), one.index));
        candidates.truncate(CANDIDATES);
    }

    /// One suspect for each cause that no finding explains. The smallest go first and by
    /// themselves, since their findings may explain the rest.
    pub fn next_suspects(&mut self) -> Vec<Suspect<C>> {
        let mut all = std::mem::take(&mut self.suspects);
        for pending in all.values_mut() {
            pending.candidates.retain(|one| !self.absorbs(&one.violation, &one.case));
        }
        let class =
            |pending: &Pending<C>| pending.candidates.first().map(|one| one.case.size().max(3));
        let smallest = all.values().filter_map(class).min();
        let mut due = Vec::<Suspect<C>>::new();
        for pending in all.values_mut().rev() {
            if smallest.is_none() || class(pending) != smallest {
                continue;
            }
            // The same cause at a lower level waits for the outcome of the firmer.
            let cause = &pending.candidates[0].violation.cause;
            if due.last().is_none_or(|last| last.violation.cause != *cause) {
                pending.tries += 1;
                due.push(pending.candidates.remove(0));
            }
        }
        self.suspects = all;
        due
    }

    /// Adds a finding, unless another accounts for it. It replaces those that it accounts for.
    pub fn confirm(&mut self, new: Confirmed<C, T>) {
        self.note_rule(&new.violation);
        // Of two that account for each other, the same one must win whichever came first.
        let rank = |one: &Confirmed<C, T>| {
            (one.violation.faults.iter().count(), one.violation.cause.to_string())
        };
        let winner = self.confirmed.values().find_map(|known| {
            let merged = known.merge(&new.violation, &new.case)?;
            let is_mutual = new.merge(&known.violation, &known.case).is_some();
            (!is_mutual || rank(known) <= rank(&new)).then_some(merged)
        });
        if let Some(merged) = winner {
            return self.dismiss(&new.violation, merged);
        }
        for (cause, known) in std::mem::take(&mut self.confirmed) {
            match new.merge(&known.violation, &known.case) {
                Some(merged) => self.dismiss(&known.violation, merged),
                None => drop(self.confirmed.insert(cause, known)),
            }
        }
        self.confirmed.insert(new.violation.cause.clone(), new);
    }

    /// Records why a violation is no finding of its own.
    pub fn dismiss(&mut self, violation: &Violation, why: Dismissal) {
        if !matches!(why, Dismissal::Merged(Merge::SameCause, _)) {
            self.dismissed.insert(violation.cause.clone(), why);
        }
    }

    pub fn leave_unverified(&mut self, violation: Violation, why: Untested) {
        let known = self.unverified.get(&violation.cause);
        if known.is_none_or(|(known, _)| known.level < violation.level) {
            self.unverified.insert(violation.cause.clone(), (violation, why));
        }
    }

    pub fn findings(&self) -> impl ExactSizeIterator<Item = &Confirmed<C, T>> {
        self.confirmed.values()
    }

    /// The finding that has this cause, or that it was merged into.
    pub fn finding_for(&self, cause: &Cause) -> Option<&Confirmed<C, T>> {
        let merged_into = |cause: &&Cause| match self.dismissed.get(cause)? {
            Dismissal::Merged(_, into) => Some(into),
            _ => None,
        };
        let chain = std::iter::successors(Some(cause), merged_into);
        chain.take(self.dismissed.len() + 1).find_map(|cause| self.confirmed.get(cause))
    }

    /// The causes that were seen and are not findings, each with the reason.
    pub fn dismissed(&self) -> impl Iterator<Item = (&Cause, &Dismissal)> {
        self.dismissed.iter().filter(|(cause, _)| !self.confirmed.contains_key(cause))
    }

    /// The suspects that could be neither confirmed nor cleared.
    pub fn unverified(&self) -> impl Iterator<Item = &(Violation, Untested)> {
        self.unverified.values().filter(|(one, _)| {
            self.finding_for(&one.cause).is_none_or(|found| found.violation.level < one.level)
        })
    }

    /// The rules whose violations the findings account for.
    pub fn broken_rules(&self) -> AnyRules {
        let reported = self.rules.iter().filter(|(cause, _)| self.finding_for(cause).is_some());
        reported.flat_map(|(_, rules)| rules.iter()).collect()
    }

    fn note_rule(&mut self, violation: &Violation) {
        self.rules.entry(violation.cause.clone()).or_default().insert(violation.rule);
    }

    /// Merges the violation into a finding that accounts for it, if there is one.
    fn absorbs(&mut self, violation: &Violation, case: &C) -> bool {
        let merged = self.confirmed.values().find_map(|known| known.merge(violation, case));
        merged.map(|why| self.dismiss(violation, why)).is_some()
    }
}

impl<C: Sample, T> Confirmed<C, T> {
    fn merge(&self, violation: &Violation, case: &C) -> Option<Dismissal> {
        let own = (&self.violation, self.case.mutations());
        let merge = triage::merge(own, (violation, case.mutations()))?;
        Some(Dismissal::Merged(merge, self.violation.cause.clone()))
    }
}
