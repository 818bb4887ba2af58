//! The valid requests that a server was seen to serve, which mutations start from.

use std::time::Duration;

use super::case::{Step, Trial, Twist};
use crate::mutate::{Base, Catalogue, Form, Mutation, Subject};

/// One revision of the server.
pub struct Corpus {
    pub subject: Subject,
    pub entries: Vec<CorpusEntry>,
    /// Requests that are tried only as they are, since they did not give a plain result.
    pub unserved: Vec<Step>,
    /// The named tools that succeed only in a legacy session that takes questions.
    pub asking_tools: Vec<String>,
    /// The longest that a valid request took.
    pub latency: Duration,
}

pub struct CorpusEntry {
    pub base: Base,
    /// Which of the call's `rounds` is mutated, from 0.
    pub round: usize,
    pub rounds: usize,
    pub catalogue: Catalogue,
}

impl Corpus {
    pub fn trial(&self, steps: impl IntoIterator<Item = Step>) -> Trial {
        Trial {
            revision: self.subject.revision,
            steps: steps.into_iter().collect(),
            is_opening: false,
        }
    }

    pub fn asks(&self, base: &Base) -> bool {
        base.method == "tools/call"
            && self.asking_tools.iter().any(|name| base.params["name"] == **name)
    }

    /// Whether the step needs a session that takes questions. That one already holds its GET stream.
    pub fn needs_answers(&self, step: &Step) -> bool {
        self.asks(&step.request.base)
            && step.twist != Some(Twist::Undeclared)
            && !step.has(&Mutation::Form(Form::Get))
    }

    /// The first round of each tool that was served.
    pub fn calls(&self) -> impl Iterator<Item = &CorpusEntry> {
        self.entries.iter().filter(|corpus_entry| corpus_entry.is_call() && corpus_entry.round == 0)
    }
}

impl CorpusEntry {
    pub fn step(&self, mutations: Vec<Mutation>) -> Step {
        Step { round: self.round, ..Step::with(self.base.clone(), mutations) }
    }

    pub fn singles(&self) -> impl Iterator<Item = Step> {
        self.catalogue.singles().map(|case| self.step(case.mutations))
    }

    pub fn is_call(&self) -> bool {
        self.base.method == "tools/call"
    }
}
