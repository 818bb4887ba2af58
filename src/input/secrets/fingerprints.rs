//! A set of very many secrets, which keeps a hash of each and can be searched for in any text.

use std::{collections::BTreeSet, hash::BuildHasher, ops::Range};

use rustc_hash::{FxBuildHasher, FxHashSet};

/// A shorter value among so many would match everywhere.
const MIN_BYTES: usize = 4;
/// How many issued values are kept together, and then forgotten together.
const GENERATION: usize = 100_000;
/// A hash covers this much of each end of a value, which bounds the work at each place in a text.
const HASHED_BYTES: usize = 128;

pub struct Fingerprints {
    pub variable: String,
    /// The values that are never forgotten: all rows, and the first generation of issued values.
    kept: FxHashSet<u64>,
    /// The latest generation of issued values, and the one before it.
    recent: [FxHashSet<u64>; 2],
    lengths: BTreeSet<usize>,
    /// For each pair of bytes, whether a value starts with it.
    starts: Vec<bool>,
}

impl Fingerprints {
    pub fn new(variable: String) -> Self {
        let (kept, recent, lengths) = Default::default();
        Self { variable, kept, recent, lengths, starts: vec![false; 1 << 16] }
    }

    pub fn add_row(&mut self, value: &[u8]) {
        if let Some(hash) = self.prepare(value) {
            self.kept.insert(hash);
        }
    }

    pub fn add_issued(&mut self, value: &[u8]) {
        if self.kept.len() < GENERATION {
            return self.add_row(value);
        }
        if self.recent[0].len() == GENERATION {
            self.recent.swap(0, 1);
            self.recent[0].clear();
        }
        if let Some(hash) = self.prepare(value) {
            self.recent[0].insert(hash);
        }
    }

    /// Records how `value` starts and how long it is, and returns its hash.
    fn prepare(&mut self, value: &[u8]) -> Option<u64> {
        (value.len() >= MIN_BYTES).then(|| {
            self.starts[start_of(value)] = true;
            self.lengths.insert(value.len());
            hash(value)
        })
    }

    pub fn contains(&self, value: &[u8]) -> bool {
        let hash = hash(value);
        self.kept.contains(&hash) || self.recent.iter().any(|set| set.contains(&hash))
    }

    /// Reports the place of each value in `text`, unless a word goes on at both of its ends.
    pub fn search(&self, text: &[u8], mut report: impl FnMut(Range<usize>)) {
        let is_word = |at: usize| text.get(at).is_some_and(u8::is_ascii_alphanumeric);
        for start in 0..(text.len() + 1).saturating_sub(MIN_BYTES) {
            if !self.starts[start_of(&text[start..])] {
                continue;
            }
            let begins_word = start == 0 || !is_word(start - 1);
            for end in self.lengths.range(..=text.len() - start).map(|length| start + length) {
                if (begins_word || !is_word(end)) && self.contains(&text[start..end]) {
                    report(start..end);
                }
            }
        }
    }
}

fn start_of(value: &[u8]) -> usize {
    usize::from(value[0]) << 8 | usize::from(value[1])
}

fn hash(value: &[u8]) -> u64 {
    match value.len() {
        length if length <= 2 * HASHED_BYTES => FxBuildHasher.hash_one(value),
        length => FxBuildHasher.hash_one((
            length,
            &value[..HASHED_BYTES],
            &value[length - HASHED_BYTES..],
        )),
    }
}
