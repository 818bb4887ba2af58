//! The cases of `fuzz`, which depend on nothing but the seed and what the server offers.

use arbitrary::Unstructured;
use fastrand::Rng;

use super::singles::{Singles, openings, pairs, sequences};
use crate::validate::{
    case::{Step, Trial},
    corpus::Corpus,
    profile::ServerProfile,
};

/// An opening costs a process, so they are spread among the other cases.
const LISTED_OPENING_EVERY: usize = 150;
const RANDOM_OPENING_EVERY: usize = 50_000;
/// One combination in this many is followed by others on the same connection.
const SEQUENCE_EVERY: usize = 16;

/// Single faults, then pairs, then combinations without end.
pub fn seeded(profile: &ServerProfile, seed: u64) -> impl Iterator<Item = Trial> {
    let (mut first, mut later, mut rest, mut listed) = (vec![], vec![], vec![], vec![]);
    for corpus in &profile.corpora {
        let singles = Singles::of(profile, corpus);
        first.extend(singles.first);
        later.extend(sequences(corpus).into_iter().chain(pairs(profile, corpus)));
        rest.extend(singles.rest);
        listed.extend(openings(profile, corpus));
    }
    let corpora: Vec<_> =
        profile.corpora.iter().filter(|corpus| !corpus.entries.is_empty()).collect();
    let mut rng = Rng::with_seed(seed);
    let combinations = (1..).map_while(move |index: usize| {
        // The newest era has most of the rules.
        let corpus = corpora.get(usize::from(corpora.len() > 1 && rng.u8(..4) == 0))?;
        let is_opening = !profile.is_http() && index.is_multiple_of(RANDOM_OPENING_EVERY);
        let length = if !is_opening && index.is_multiple_of(SEQUENCE_EVERY) { 4 } else { 1 };
        let steps = (0..length).map(|place| combine(profile, corpus, place % 2 == 1, &mut rng));
        Some(Trial { is_opening, ..corpus.trial(steps) })
    });
    let mut listed = listed.into_iter();
    let mixed = later.into_iter().chain(rest).chain(combinations).enumerate();
    first.into_iter().chain(mixed.flat_map(move |(index, trial)| {
        let opening = index.is_multiple_of(LISTED_OPENING_EVERY).then(|| listed.next()).flatten();
        opening.into_iter().chain([trial])
    }))
}

fn combine(profile: &ServerProfile, corpus: &Corpus, is_plain: bool, rng: &mut Rng) -> Step {
    // A later round costs the rounds before it, so those are drawn less often.
    let drawn = [(); 2].map(|()| &corpus.entries[rng.usize(..corpus.entries.len())]);
    let corpus_entry = if drawn[0].round == 0 { drawn[0] } else { drawn[1] };
    let mut bytes = [0; 128];
    rng.fill(&mut bytes);
    let case = corpus_entry.catalogue.combine(&mut Unstructured::new(&bytes), None).ok();
    let step = case.filter(|_| !is_plain).map(|case| corpus_entry.step(case.mutations));
    step.filter(|step| profile.is_shareable(step)).unwrap_or_else(|| corpus_entry.step(Vec::new()))
}
