//! What the benchmarks of whole processes share.

pub mod process;
pub mod responder;

pub const GENERATOR_CORE: usize = 0;
pub const RESPONDER_CORE: usize = 1;

/// The least, the median and the most.
pub fn spread(figures: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut sorted: Vec<_> = figures.collect();
    sorted.sort_by(f64::total_cmp);
    let last = sorted.len() - 1;
    [sorted[0], sorted[last / 2].midpoint(sorted[last.div_ceil(2)]), sorted[last]]
}
