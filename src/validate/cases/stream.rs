//! The cases of `fuzz`, which depend on nothing but the seed and what the server offers.

use arbitrary::Unstructured;
use fastrand::Rng;

use super::{
    Step, Trial,
    singles::{Singles, openings, pairs, sequences},
};
use crate::validate::{ground::Ground, lane::Lane};

/// An opening costs a process, so they are spread among the other cases.
const LISTED_OPENING_EVERY: usize = 150;
const RANDOM_OPENING_EVERY: usize = 50_000;
/// One combination in this many is followed by others on the same connection.
const SEQUENCE_EVERY: usize = 16;

/// Single faults, then pairs, then combinations without end.
pub fn seeded(ground: &Ground, seed: u64) -> impl Iterator<Item = Trial> {
    let (mut first, mut later, mut rest, mut listed) = (vec![], vec![], vec![], vec![]);
    for lane in &ground.lanes {
        let singles = Singles::of(ground, lane);
        first.extend(singles.first);
        later.extend(sequences(lane).into_iter().chain(pairs(ground, lane)));
        rest.extend(singles.rest);
        listed.extend(openings(ground, lane));
    }
    let lanes: Vec<_> = ground.lanes.iter().filter(|lane| !lane.stocks.is_empty()).collect();
    let mut rng = Rng::with_seed(seed);
    let combinations = (1..).map_while(move |index: usize| {
        // The newest era has most of the rules.
        let lane = lanes.get(usize::from(lanes.len() > 1 && rng.u8(..4) == 0))?;
        let is_opening = !ground.is_http() && index.is_multiple_of(RANDOM_OPENING_EVERY);
        let length = if !is_opening && index.is_multiple_of(SEQUENCE_EVERY) { 4 } else { 1 };
        let steps = (0..length).map(|place| combine(ground, lane, place % 2 == 1, &mut rng));
        Some(Trial { is_opening, ..lane.trial(steps) })
    });
    let mut listed = listed.into_iter();
    let mixed = later.into_iter().chain(rest).chain(combinations).enumerate();
    first.into_iter().chain(mixed.flat_map(move |(index, trial)| {
        let opening = index.is_multiple_of(LISTED_OPENING_EVERY).then(|| listed.next()).flatten();
        opening.into_iter().chain([trial])
    }))
}

fn combine(ground: &Ground, lane: &Lane, is_plain: bool, rng: &mut Rng) -> Step {
    // A later round costs the rounds before it, so those are drawn less often.
    let drawn = [(); 2].map(|()| &lane.stocks[rng.usize(..lane.stocks.len())]);
    let stock = if drawn[0].round == 0 { drawn[0] } else { drawn[1] };
    let mut bytes = [0; 128];
    rng.fill(&mut bytes);
    let case = stock.catalogue.combine(&mut Unstructured::new(&bytes), None).ok();
    let step = case.filter(|_| !is_plain).map(|case| stock.step(case.mutations));
    step.filter(|step| ground.is_shareable(step)).unwrap_or_else(|| stock.step(Vec::new()))
}
