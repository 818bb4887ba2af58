//! The classifier against its oracles, and the parsers against theirs.

mod planted;
mod properties;

/// Seeded inputs for a property that reads raw bytes.
fn random_inputs(count: usize, length: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..count).map(move |_| std::iter::repeat_with(|| rng.u8(..)).take(length).collect())
}
