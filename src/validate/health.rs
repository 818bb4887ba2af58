//! What the answers so far say about the server's health. Every request of a command is noted here.

use std::collections::BTreeMap;

use super::{
    case::{Step, Trial},
    findings::{Untested, Violation},
    link::{Answer, End},
};
use crate::{
    protocol::{Revision, rules::Reason},
    result::CallOutcome,
};

/// The most requests that go into the case of an outage.
const MAX_LOST: usize = 32;

#[derive(Default)]
pub struct Health {
    sent: u64,
    lost: Option<Lost>,
    /// The first time that a process ended after it had answered something.
    pub exit: Option<(Trial, Violation)>,
    /// The first time that a process stopped answering good requests for the whole timeout.
    pub freeze: Option<(Trial, Violation)>,
    /// The first time that lost requests were followed by a refused connection, and how it was refused.
    pub interruption: Option<(Trial, String)>,
    /// Set once good requests have failed for good.
    pub outage: Option<Outage>,
    /// For each tool that got a valid call, how those calls ended.
    pub tools: BTreeMap<String, Calls>,
}

#[derive(Default)]
pub struct Calls {
    sent: u64,
    has_succeeded: bool,
    /// Whether a call with no mutation ended in anything but an internal error.
    pub has_other_ending: bool,
    /// Set once a call has asked for input, which is no success yet.
    unfinished: Option<Untested>,
    /// Why the first call failed that was given the time that it needed.
    failure: Option<Untested>,
    refused: u64,
    last_refusal: Option<Untested>,
}

pub struct Outage {
    /// The requests that are most likely to have caused it.
    pub trial: Trial,
    pub why: Untested,
}

/// The requests that were in flight when the server at a URL stopped answering.
struct Lost {
    /// The number of the last request that had been sent by then.
    last_sent: u64,
    revision: Revision,
    steps: BTreeMap<u64, Step>,
}

impl Health {
    /// The number of a request that is about to be sent.
    pub fn begin(&mut self) -> u64 {
        self.sent += 1;
        self.sent
    }

    /// Notes how a request to a URL ended.
    pub fn note_answer(&mut self, number: u64, revision: Revision, step: &Step, answer: &Answer) {
        if answer.shows_life() {
            // An answer that was already on its way says nothing about the present.
            self.lost.take_if(|lost| number > lost.last_sent);
            return;
        }
        let last_sent = self.sent;
        let lost = self.lost.get_or_insert(Lost { last_sent, revision, steps: BTreeMap::new() });
        if let End::Unreachable(why) = &answer.end {
            return self.note_unreachable(why);
        }
        if number <= lost.last_sent && revision == lost.revision && lost.steps.len() < MAX_LOST {
            lost.steps.insert(number, step.clone());
        }
    }

    pub fn note_unreachable(&mut self, why: &str) {
        if self.interruption.is_none() {
            self.interruption = self.lost_requests().map(|trial| (trial, why.to_owned()));
        }
    }

    /// Whether a request went unanswered, and none that was sent since has been answered.
    pub fn is_in_doubt(&self) -> bool {
        self.lost.is_some()
    }

    pub fn lost_requests(&self) -> Option<Trial> {
        let lost = self.lost.as_ref().filter(|lost| !lost.steps.is_empty())?;
        let steps = lost.steps.values().cloned().collect();
        Some(Trial { revision: lost.revision, steps, is_opening: false })
    }
}

impl Calls {
    /// Counts a valid call, mutated or not.
    pub fn count(&mut self, refusal: Option<Untested>) {
        self.sent += 1;
        self.refused += u64::from(refusal.is_some());
        self.last_refusal = refusal.or(self.last_refusal.take());
    }

    /// Notes how a call with no mutation ended.
    pub fn note(&mut self, outcome: Result<(), Untested>) {
        let Err(why) = outcome else { return self.has_succeeded = true };
        self.failure.take_if(|first| first.reason == Reason::TooSlow);
        self.failure.get_or_insert(why);
    }

    /// Notes that a call with no mutation asked for input.
    pub fn note_question(&mut self) {
        let why = "call asked for input, and no answers brought it to an end";
        if self.unfinished.is_none() {
            // An earlier error only told calibration which capability to declare.
            (self.failure, self.unfinished) =
                (None, Some(Untested::new(Reason::RequestFailed, why)));
        }
    }

    /// How its calls fared, unless they were refused or none was given the time that it needed.
    pub fn outcome(&self) -> Option<CallOutcome> {
        match self.failure.as_ref().map(|why| why.reason) {
            _ if self.has_succeeded => Some(CallOutcome::Succeeded),
            Some(Reason::TimedOut) => Some(CallOutcome::Unanswered),
            Some(Reason::RequestFailed) => Some(CallOutcome::Failed),
            _ => None,
        }
    }

    /// Why the tool counts as untested: no call succeeded, or most were refused.
    pub fn shortfall(&self) -> Option<Untested> {
        let Self { sent, refused, .. } = self;
        let (summary, why) = match self.has_succeeded {
            false => (
                "none of its calls succeeded, and the first".to_owned(),
                self.failure.as_ref().or(self.unfinished.as_ref())?,
            ),
            true if *refused > sent / 2 => (
                format!("{refused} of {sent} valid calls were refused, and the last"),
                self.last_refusal.as_ref()?,
            ),
            true => return None,
        };
        Some(Untested::new(why.reason, format!("{summary} {why}")))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::mutate::Base;

    fn note(health: &mut Health, number: u64, method: &str, end: End) {
        let step = Step::plain(Base::new(method, json!({})));
        health.note_answer(number, Revision::LATEST, &step, &end.into());
    }

    #[test]
    fn an_interruption_is_blamed_on_the_requests_that_were_in_flight() {
        let mut health = Health::default();
        let [first, second, third] = [(); 3].map(|()| health.begin());
        note(&mut health, third, "third", End::Lost("reset".into()));
        note(&mut health, first, "first", End::Batch);
        note(&mut health, second, "second", End::Lost("reset".into()));
        assert!(health.is_in_doubt() && health.interruption.is_none());

        let [late, refused, served] = [(); 3].map(|()| health.begin());
        note(&mut health, late, "late", End::Lost("reset".into()));
        note(&mut health, refused, "refused", End::Unreachable("refused".into()));
        note(&mut health, served, "served", End::Batch);
        assert!(!health.is_in_doubt());
        let steps = health.interruption.unwrap().0.steps;
        assert_eq!(
            Vec::from_iter(steps.iter().map(|one| &one.request.base.method)),
            ["second", "third"]
        );
    }

    #[test]
    fn a_closed_connection_or_a_refused_one_alone_is_no_interruption() {
        let mut health = Health::default();
        for end in [End::Lost("reset".into()), End::Batch, End::Unreachable("refused".into())] {
            let number = health.begin();
            note(&mut health, number, "any", end);
        }
        assert!(health.interruption.is_none());
    }
}
