//! The cases that need no seed: one mutation at a time, pairs of rules, and short sequences.

use std::collections::HashSet;

use super::arguments;
use crate::{
    mutate::{Base, Declared, Form, Mutation, Payload},
    protocol::rules::{Faults, Level, Rule, Trait},
    validate::{
        case::{Step, Trial, Twist},
        corpus::{Corpus, CorpusEntry},
        profile::ServerProfile,
    },
};

/// The cases of `check`: each mutation once, the sequences, and the openings that matter most.
pub fn fixed(profile: &ServerProfile) -> Vec<Trial> {
    let each = |corpus: &Corpus| {
        let mut trials = Singles::of(profile, corpus).first;
        trials.retain(|trial| !trial.steps.iter().any(is_heavy));
        trials.extend(sequences(corpus));
        trials.extend(openings(profile, corpus).into_iter().take(ESSENTIAL_OPENINGS));
        trials
    };
    profile.corpora.iter().flat_map(each).collect()
}

/// Each opening starts a process, which can take a second.
const ESSENTIAL_OPENINGS: usize = 3;

pub struct Singles {
    /// Each base, and each mutation on the first base that it fits.
    pub first: Vec<Trial>,
    /// The same mutations on the other bases.
    pub rest: Vec<Trial>,
}

impl Singles {
    pub fn of(profile: &ServerProfile, corpus: &Corpus) -> Self {
        let mut first = corpus.unserved.clone();
        let (mut rest, mut seen) = (Vec::new(), HashSet::new());
        for corpus_entry in &corpus.entries {
            let is_final = corpus_entry.round + 1 == corpus_entry.rounds;
            for step in corpus_entry.singles().filter(|step| profile.is_shareable(step)) {
                // Tampering shows only where a call would complete.
                let is_new = seen
                    .insert((step.request.mutations.clone(), is_final && corpus_entry.round > 0));
                if is_new || step.request.mutations.is_empty() {
                    first.push(step);
                } else if !is_heavy(&step) {
                    rest.push(step);
                }
            }
            let varied = named_variations(profile, corpus_entry);
            if corpus_entry.round == 0 {
                rest.splice(..0, varied);
                continue;
            }
            let twisted = |twist| Step { twist: Some(twist), ..corpus_entry.step(Vec::new()) };
            first.push(twisted(Twist::StaleResponses));
            let others = varied.into_iter().filter(|step| step.twist == Some(Twist::Doubtful));
            let other = others.rev().find(|step| !has_null(&step.request.base));
            first.extend(other.map(|other| twisted(Twist::StateOf(other.request.base))));
        }
        first.sort_by_key(is_heavy);
        let alone = |steps: Vec<Step>| steps.into_iter().map(|step| corpus.trial([step])).collect();
        Self { first: alone(first), rest: alone(rest) }
    }
}

/// Two faults at once, for each pair of firm rules: a server may get each right only alone.
pub fn pairs(profile: &ServerProfile, corpus: &Corpus) -> Vec<Trial> {
    let Some(corpus_entry) = corpus
        .entries
        .iter()
        .find(|corpus_entry| corpus_entry.is_call())
        .or(corpus.entries.first())
    else {
        return Vec::new();
    };
    let mut examples = examples(corpus, corpus_entry);
    examples.retain(|(faults, step)| {
        let is_firm = |rule: Rule| rule.level() > Level::Note && !rule.is(Trait::Clouding);
        faults.iter().all(is_firm) && profile.is_shareable(step)
    });
    let mutations: Vec<_> =
        examples.into_iter().flat_map(|(_, one)| one.request.mutations).collect();
    let with_later = |(index, one): (usize, &Mutation)| {
        let pair =
            |other: &Mutation| corpus.trial([corpus_entry.step(vec![one.clone(), other.clone()])]);
        mutations[index + 1..].iter().map(pair).collect::<Vec<_>>()
    };
    mutations.iter().enumerate().flat_map(with_later).collect()
}

/// Good and faulty requests in turn, which show a version or a capability that is remembered.
pub fn sequences(corpus: &Corpus) -> Vec<Trial> {
    let mut trials = Vec::new();
    for corpus_entry in corpus.entries.iter().filter(|corpus_entry| corpus_entry.round == 0) {
        let forgets =
            [Mutation::Version("1900-01-01".into()), Mutation::Capabilities(Declared::Nothing)];
        for mutation in forgets {
            let (good, bad) = (corpus_entry.step(Vec::new()), corpus_entry.step(vec![mutation]));
            if bad.request.build(&corpus.subject, 1).is_some() {
                trials.push(corpus.trial([good.clone(), bad, good]));
            }
        }
    }
    trials
}

/// Requests as the first line of a process, which many servers read in another way.
pub fn openings(profile: &ServerProfile, corpus: &Corpus) -> Vec<Trial> {
    let Some(corpus_entry) = corpus.entries.first().filter(|_| !profile.is_http()) else {
        return Vec::new();
    };
    let handshake = |asks: &str| {
        Mutation::Form(Form::Handshake { asks: asks.into(), headers: false, meta: false })
    };
    let mut steps = Vec::from(
        [handshake("1900-01-01"), Mutation::Method("ping".into())]
            .map(|one| corpus_entry.step(vec![one])),
    );
    if corpus.subject.revision.is_modern() {
        let mut examples = examples(corpus, corpus_entry);
        examples.sort_by_key(|(faults, _)| std::cmp::Reverse(faults.binding().map(Rule::level)));
        steps.extend(examples.into_iter().map(|(_, step)| step));
    }
    steps.extend(corpus_entry.singles().filter(Step::needs_own_channel));
    let mut seen = HashSet::new();
    steps.retain(|step| {
        step.request.build(&corpus.subject, 1).is_some()
            && seen.insert(step.request.mutations.clone())
    });
    steps.into_iter().map(|step| Trial { is_opening: true, ..corpus.trial([step]) }).collect()
}

/// The first single mutation that plants each set of faults.
fn examples(corpus: &Corpus, corpus_entry: &CorpusEntry) -> Vec<(Faults, Step)> {
    let mut seen = HashSet::from([Faults::NONE]);
    let planted = corpus_entry.singles().filter(|step| !is_heavy(step)).filter_map(|step| {
        let planted = step.request.build(&corpus.subject, 1)?;
        let is_plain = planted.faults.binding().is_some_and(|rule| rule.level() <= planted.ceiling);
        (is_plain && seen.insert(planted.faults)).then_some((planted.faults, step))
    });
    planted.collect()
}

/// Only a tool that the user named gets arguments other than its usual ones.
fn named_variations(profile: &ServerProfile, corpus_entry: &CorpusEntry) -> Vec<Step> {
    let tool =
        profile.tool(&corpus_entry.base).filter(|tool| profile.named.contains_key(&tool.name));
    tool.map(|tool| arguments::vary(&corpus_entry.base, &tool.input_schema)).unwrap_or_default()
}

fn has_null(base: &Base) -> bool {
    base.params["arguments"].as_object().is_some_and(|all| all.values().any(|one| one.is_null()))
}

fn is_heavy(step: &Step) -> bool {
    step.request.mutations.iter().any(|mutation| match mutation {
        Mutation::Payload(Payload::Size(size) | Payload::Depth(size)) => *size > 1000,
        Mutation::Form(Form::Batch(count)) => *count > 10,
        _ => false,
    })
}
