//! The scale on which a change is tested.

use crate::result::compare::Scale;

/// Logarithms need finite, positive values: a percentile that timed out stands as an hour.
const LOG_RANGE: (f64, f64) = (1e-3, 3.6e9);

impl Scale {
    pub(super) fn between(self, base: f64, new: f64) -> f64 {
        match self {
            Self::Relative => new / base - 1.0,
            Self::Absolute => new - base,
        }
    }

    /// To the scale on which repetitions scatter evenly.
    pub(super) fn linear(self, value: f64) -> f64 {
        match self {
            Self::Relative => value.clamp(LOG_RANGE.0, LOG_RANGE.1).ln(),
            Self::Absolute => value,
        }
    }

    /// From a difference on the linear scale.
    pub(super) fn change(self, difference: f64) -> f64 {
        match self {
            Self::Relative => difference.exp_m1(),
            Self::Absolute => difference,
        }
    }
}
