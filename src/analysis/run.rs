//! Repetitions to the result of a run.

use super::judge;
use crate::{
    result::{Measurement, Run, Setup, TargetInfo},
    scenario::Shard,
    stats::Threshold,
};

impl Run {
    /// Pools the repetitions, of which there is at least one, and judges the thresholds on the pool.
    #[doc(hidden)]
    pub fn new(
        target: TargetInfo,
        setup: Setup,
        mut repetitions: Vec<Measurement>,
        shard: Shard,
        thresholds: &[Threshold],
    ) -> Self {
        let measurement = if repetitions.len() == 1 {
            repetitions.remove(0)
        } else {
            Measurement::in_sequence(&repetitions)
        };
        repetitions.iter_mut().for_each(|repetition| repetition.series = Vec::new());
        let thresholds = judge::shard(&measurement, shard.count, thresholds);
        let shard = (shard.count > 1).then_some(shard);
        Self { target, setup, shard, thresholds, baseline: None, measurement, repetitions }
    }
}
