//! What the answers so far say about the server's health. Every request of a command is noted here.

use std::collections::BTreeMap;

use super::{
    cases::{Step, Trial},
    findings::{Untested, Violation},
    link::{Answer, End},
};
use crate::protocol::{Revision, rules::Reason};

/// The most requests that go into the case of an outage.
const MAX_LOST: usize = 32;

#[derive(Default)]
pub struct Health {
    sent: u64,
    lost: Option<Lost>,
    /// The first time that a process ended after it had answered something.
    pub exit: Option<(Trial, Violation)>,
    /// The first time that lost requests were followed by a refused connection, and how it was refused.
    pub interruption: Option<(Trial, String)>,
    /// Set once good requests have failed for good.
    pub outage: Option<Outage>,
    /// For each tool that got a valid call: that one succeeded, or why the first did not.
    pub tools: BTreeMap<String, Result<(), Untested>>,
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

    /// Notes how a valid call of a tool ended. `outcome` is not worked out once a call has succeeded.
    pub fn note_call(&mut self, tool: &str, outcome: impl FnOnce() -> Result<(), Untested>) {
        let outcome = match self.tools.get(tool) {
            Some(Ok(())) => return,
            Some(Err(first)) if first.reason != Reason::TooSlow => {
                outcome().map_err(|_| first.clone())
            }
            _ => outcome(),
        };
        self.tools.insert(tool.to_owned(), outcome);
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
