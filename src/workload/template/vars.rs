//! The state of one caller's flow.

use fastrand::Rng;

use crate::workload::salt::Salt;

/// What the templates of one flow are rendered from. It is reused from flow to flow.
#[derive(Clone, Debug, Default)]
pub struct Vars {
    seed: u64,
    index: u64,
    draws: u64,
    /// As JSON. Empty until it is captured.
    captures: Vec<String>,
}

impl Vars {
    pub(crate) fn begin(&mut self, seed: u64, index: u64) {
        (self.seed, self.index, self.draws) = (mix(mix(seed) ^ index), index, 0);
        self.captures.iter_mut().for_each(String::clear);
    }

    pub(crate) fn index(&self) -> u64 {
        self.index
    }

    /// The same numbers whenever this flow asks with this salt.
    pub(crate) fn rng(&self, salt: Salt) -> Rng {
        Rng::with_seed(mix(self.seed ^ mix(salt.0)))
    }

    /// New numbers each time.
    pub(crate) fn draw(&mut self) -> Rng {
        self.draws += 1;
        self.rng(Salt(!self.draws))
    }

    pub(crate) fn captured(&self, place: usize) -> &str {
        self.captures.get(place).filter(|json| !json.is_empty()).map_or("null", String::as_str)
    }

    pub(crate) fn capture(&mut self, place: usize, json: &str) {
        if self.captures.len() <= place {
            self.captures.resize(place + 1, String::new());
        }
        self.captures[place].clear();
        self.captures[place].push_str(json);
    }
}

/// The SplitMix64 step, which turns neighbouring numbers into unrelated ones.
fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}
