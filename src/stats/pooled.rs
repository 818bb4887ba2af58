//! Percentiles of all the calls of a run together, with bounds that allow for slow calls coming in clusters.
//!
//! The run is cut into consecutive blocks. A latency is above the true p99 if clearly less than 1% of
//! the calls are slower, and below it if clearly more are. "Clearly" is judged from how that share
//! varies between the blocks, so a single stall counts as one event, however many calls it delayed.
//! This is the test inversion of Francisco and Fuller for clustered samples, and needs no random numbers.

use statrs::distribution::{ContinuousCDF, Normal};

use super::{
    Histogram, Mean,
    difference::{student, variance_factor},
};

/// More blocks would be shorter, and so would share more of their bursts.
const MAX_BLOCKS: usize = 20;
/// Fewer blocks say too little about how slow calls cluster.
const MIN_BLOCKS: usize = 5;

/// The calls of one side of a comparison, each with the block that it belongs to.
#[derive(Clone, Debug)]
pub struct Pooled {
    /// From the quickest calls to the slowest.
    entries: Vec<Entry>,
    /// How many calls each block has.
    sizes: Vec<f64>,
    calls: f64,
}

/// The calls of one block that had one latency.
#[derive(Clone, Copy, Debug)]
struct Entry {
    us: f64,
    block: usize,
    calls: f64,
}

impl Pooled {
    /// Joins consecutive parts of a run into blocks of about equal size. Each part is the latencies of
    /// its finished calls, and the number of its unfinished ones, which are infinitely slow.
    pub fn new(parts: &[(Histogram, f64)]) -> Self {
        let size = |(finished, unfinished): &(Histogram, f64)| finished.count() as f64 + unfinished;
        let parts: Vec<_> = parts.iter().filter(|part| size(part) > 0.0).collect();
        let calls: f64 = parts.iter().map(|part| size(part)).sum();
        let wanted = parts.len().min(MAX_BLOCKS) as f64;
        let mut before = 0.0;
        let places = parts.iter().map(|&part| {
            before += size(part);
            (((before - size(part) / 2.0) / calls * wanted) as usize, part)
        });
        let (mut entries, mut sizes) = (Vec::new(), Vec::new());
        for members in places.collect::<Vec<_>>().chunk_by(|a, b| a.0 == b.0) {
            let (block, mut finished, mut unfinished) = (sizes.len(), Histogram::default(), 0.0);
            for (_, part) in members {
                finished.add(&part.0);
                unfinished += part.1;
            }
            let counted =
                finished.counts().into_iter().map(|(us, calls)| (us as f64, calls as f64));
            let all = counted.chain((unfinished > 0.0).then_some((f64::INFINITY, unfinished)));
            entries.extend(all.map(|(us, calls)| Entry { us, block, calls }));
            sizes.push(finished.count() as f64 + unfinished);
        }
        entries.sort_by(|a, b| a.us.total_cmp(&b.us));
        Self { entries, sizes, calls }
    }

    /// Without enough blocks, the bounds assume that the calls are independent of each other.
    pub fn has_blocks(&self) -> bool {
        self.sizes.len() >= MIN_BLOCKS
    }

    /// The latencies that the true `quantile` lies below and above, each with probability `risk` of
    /// being wrong. A bound is `None` if there are too few calls for it.
    pub fn bounds(&self, quantile: f64, risk: f64) -> [Option<f64>; 2] {
        let expected = (1.0 - quantile) * self.calls;
        let by_calls = Normal::standard().inverse_cdf(1.0 - risk).powi(2);
        let by_blocks = student(self.sizes.len() as f64 - 1.0, risk).powi(2);
        // Whether clearly more (`sign` 1) or clearly fewer (-1) calls than expected are in `slower`.
        let is_clear = |slower: &[f64], sign: f64| {
            let count: f64 = slower.iter().sum();
            let excess = (count - expected) * sign;
            // Half a call corrects for the count being a whole number.
            excess > 0.5
                && deviance(count - sign / 2.0, expected, self.calls) > by_calls
                && excess.powi(2) > by_blocks * self.variance(slower)
        };

        let (mut split, mut slower) = (self.entries.len(), vec![0.0; self.sizes.len()]);
        for tied in ties(&self.entries).rev() {
            if slower.iter().chain(tied.iter().map(|one| &one.calls)).sum::<f64>() > expected {
                break;
            }
            shift(&mut slower, tied, 1.0);
            split -= tied.len();
        }
        let (up_to, beyond) = self.entries.split_at(split);
        let mut from_here = slower.clone();
        let low = ties(up_to).rev().find(|tied| {
            shift(&mut from_here, tied, 1.0);
            is_clear(&from_here, 1.0)
        });
        let high = match is_clear(&slower, -1.0) {
            true => ties(up_to).next_back(),
            false => ties(beyond).find(|tied| {
                shift(&mut slower, tied, -1.0);
                is_clear(&slower, -1.0)
            }),
        };
        [low, high].map(|tied| tied.map(|tied| tied[0].us))
    }

    /// The share of the calls that took longer than `us`.
    pub fn share_over(&self, us: f64) -> Mean {
        let mut slower = vec![0.0; self.sizes.len()];
        shift(&mut slower, &self.entries[self.entries.partition_point(|one| one.us <= us)..], 1.0);
        let value = slower.iter().sum::<f64>() / self.calls;
        let if_independent = value * (1.0 - value) / self.calls;
        let units = if self.has_blocks() { self.sizes.len() as f64 } else { self.calls };
        let variance = (self.variance(&slower) / self.calls.powi(2)).max(if_independent);
        Mean { value, variance, freedom: units - 1.0 }
    }

    /// The variance of the sum of these counts, one for each block, or zero if the blocks are too few.
    fn variance(&self, counts: &[f64]) -> f64 {
        let share = counts.iter().sum::<f64>() / self.calls;
        let residuals = || counts.iter().zip(&self.sizes).map(|(count, size)| count - share * size);
        let squares: f64 = residuals().map(|residual| residual * residual).sum();
        if !self.has_blocks() || squares == 0.0 {
            return 0.0;
        }
        // A burst that spans several blocks is still one event, which shows as neighbours that are alike.
        let products: f64 = residuals().zip(residuals().skip(1)).map(|(a, b)| a * b).sum();
        let blocks = self.sizes.len() as f64;
        squares * blocks / (blocks - 1.0) * variance_factor(products / squares)
    }
}

fn ties(entries: &[Entry]) -> impl DoubleEndedIterator<Item = &[Entry]> {
    entries.chunk_by(|a, b| a.us == b.us)
}

/// Adds these calls to the count of their blocks (`sign` 1), or takes them away (-1).
fn shift(counts: &mut [f64], entries: &[Entry], sign: f64) {
    entries.iter().for_each(|entry| counts[entry.block] += sign * entry.calls);
}

/// The likelihood-ratio statistic of a binomial count, which is about the square of a normal score.
fn deviance(count: f64, expected: f64, trials: f64) -> f64 {
    let term = |count: f64, expected: f64| count * (count / expected).ln();
    2.0 * (term(count, expected) + term(trials - count, trials - expected))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 2,000 calls in `blocks` blocks, with the latency that `us` gives for each call's number.
    fn pooled(blocks: u64, us: impl Fn(u64) -> u64) -> Pooled {
        let part = |block: u64| {
            let mut finished = Histogram::default();
            (block * 2000 / blocks..(block + 1) * 2000 / blocks)
                .for_each(|call| finished.record_us(us(call)));
            (finished, 0.0)
        };
        Pooled::new(&(0..blocks).map(part).collect::<Vec<_>>())
    }

    #[test]
    fn independent_calls_get_the_bounds_of_the_binomial_distribution() {
        // The ranks of the exact 95% intervals, from the binomial distribution of 2,000 trials.
        let ranks = pooled(1, |call| call + 1);
        assert_eq!(ranks.bounds(0.5, 0.025), [Some(956.0), Some(1045.0)]);
        assert_eq!(ranks.bounds(0.99, 0.025), [Some(1971.0), Some(1989.0)]);
        assert_eq!(ranks.bounds(0.999, 0.025)[1], None);
    }

    #[test]
    fn slow_calls_in_one_stretch_prove_less_than_the_same_number_throughout() {
        let low = |is_slow: fn(u64) -> bool| {
            pooled(20, |call| if is_slow(call) { 900 } else { 100 }).bounds(0.99, 0.001)[0]
        };
        assert_eq!(low(|call| call % 25 == 0), Some(900.0));
        assert_eq!(low(|call| call < 80), Some(100.0));
        assert_eq!(low(|call| (500..1500).contains(&call)), Some(100.0));
    }
}
