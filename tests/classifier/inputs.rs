//! Seeded inputs for the properties, in place of a fuzzer's.

use std::{fs, path::Path};

use fastrand::Rng;

pub fn random(count: usize, length: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut rng = Rng::with_seed(1);
    (0..count).map(move |_| std::iter::repeat_with(|| rng.u8(..)).take(length).collect())
}

/// The seed corpus of a fuzz target.
fn seeds(target: &str) -> Vec<Vec<u8>> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(target);
    let mut paths: Vec<_> =
        fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.into_iter().map(|path| fs::read(path).unwrap()).collect()
}

/// Each seed, then `count` inputs in which a stretch of one is replaced by a byte, a word of the
/// target's dictionary or a stretch of another seed.
pub fn explore(target: &str, count: usize, property: fn(&[u8])) {
    let (seeds, words) = (&seeds(target), dictionary(target));
    let mut rng = Rng::with_seed(2);
    let damaged = (0..count).map(|_| {
        let mut input = rng.choice(seeds).unwrap().clone();
        for _ in 0..rng.usize(1..=2) {
            let other = rng.choice(seeds).unwrap();
            let patch = match rng.u8(..4) {
                0 => vec![rng.u8(..)],
                1 => vec![rng.u8(b' '..=b'~')],
                2 => other[stretch(&mut rng, other.len())].to_vec(),
                _ => rng.choice(&words).cloned().unwrap_or_default(),
            };
            let replaced = stretch(&mut rng, input.len());
            input.splice(replaced, patch);
        }
        input
    });
    seeds.iter().cloned().chain(damaged).for_each(|input| must_hold(property, &input));
}

/// Runs a property, and shows the input if it fails.
pub fn must_hold(property: fn(&[u8]), input: &[u8]) {
    let outcome = std::panic::catch_unwind(|| property(input));
    assert!(outcome.is_ok(), "the input was {}", input[..input.len().min(2000)].escape_ascii());
}

fn stretch(rng: &mut Rng, length: usize) -> std::ops::Range<usize> {
    let start = rng.usize(..=length);
    start..length.min(start + rng.choice([0, 1, 1, 2, 5, 12]).unwrap())
}

fn dictionary(target: &str) -> Vec<Vec<u8>> {
    let path = format!("{}/fuzz/dictionaries/{target}.dict", env!("CARGO_MANIFEST_DIR"));
    // libFuzzer's `\xNN` is JSON's `\u00NN`; its other escapes are the same.
    let word = |line: &str| serde_json::from_str::<String>(&line.replace("\\x", "\\u00")).unwrap();
    fs::read_to_string(path).unwrap().lines().map(|line| word(line).into_bytes()).collect()
}
