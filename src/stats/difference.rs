//! The difference between the means of two small samples, with its uncertainty.

use statrs::{
    distribution::{ContinuousCDF, StudentsT},
    statistics::Statistics,
};

/// These keep the correction for correlated neighbours finite.
const MAX_CORRELATION: f64 = 0.9;
const MIN_FREEDOM: f64 = 3.0;

/// An estimate from one sample.
#[derive(Clone, Copy, Debug)]
pub struct Mean {
    pub value: f64,
    /// The variance of `value` itself, not of the sample.
    pub variance: f64,
    /// The degrees of freedom of that variance.
    pub freedom: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Difference {
    /// New minus base.
    pub estimate: f64,
    error: f64,
    freedom: f64,
}

impl Difference {
    /// Welch's method, for independent samples of at least two values each.
    pub fn welch(base: &[f64], new: &[f64]) -> Self {
        let [base, new] = [base, new].map(|side| {
            let count = side.len() as f64;
            Mean { value: side.mean(), variance: side.variance() / count, freedom: count - 1.0 }
        });
        Self::between(base, new)
    }

    /// Welch's method, for samples that are each in order of time. Drift makes neighbours alike, and
    /// such a sample is worth fewer independent values than it has.
    pub fn welch_with_drift(base: &[f64], new: &[f64]) -> Self {
        let [mut products, mut squares] = [0.0; 2];
        for side in [base, new] {
            let mean = side.mean();
            products += side.windows(2).map(|two| (two[0] - mean) * (two[1] - mean)).sum::<f64>();
            squares += side.iter().map(|value| (value - mean).powi(2)).sum::<f64>();
        }
        let plain = Self::welch(base, new);
        if squares == 0.0 {
            return plain;
        }
        // Measuring from a sample's own mean lowers its correlation by about this much.
        let bias = 2.0 / (base.len() + new.len()) as f64;
        let factor = variance_factor(products / squares + bias);
        let freedom = (plain.freedom / factor).max(MIN_FREEDOM);
        Self { error: plain.error * factor.sqrt(), freedom, ..plain }
    }

    /// Welch's method, for two independent estimates.
    pub fn between(base: Mean, new: Mean) -> Self {
        let variance = base.variance + new.variance;
        let spread = base.variance.powi(2) / base.freedom + new.variance.powi(2) / new.freedom;
        Self {
            estimate: new.value - base.value,
            error: variance.sqrt(),
            freedom: variance.powi(2) / spread,
        }
    }

    /// For at least two pairs, each measured under the same conditions.
    pub fn paired(base: &[f64], new: &[f64]) -> Self {
        let differences: Vec<f64> = new.iter().zip(base).map(|(new, base)| new - base).collect();
        let pairs = differences.len() as f64;
        Self {
            estimate: differences.iter().mean(),
            error: (differences.iter().variance() / pairs).sqrt(),
            freedom: pairs - 1.0,
        }
    }

    /// Half the width of the interval that misses on one given side with probability `risk`.
    pub fn margin(&self, risk: f64) -> f64 {
        student(self.freedom, risk) * self.error
    }
}

/// How many times larger the variance of a mean is when neighbouring values have this correlation.
pub(super) fn variance_factor(correlation: f64) -> f64 {
    let correlation = correlation.clamp(0.0, MAX_CORRELATION);
    (1.0 + correlation) / (1.0 - correlation)
}

/// The value that Student's t exceeds with probability `risk`.
pub(super) fn student(freedom: f64, risk: f64) -> f64 {
    // Beyond this the value barely changes, and computing it gets slow.
    const MAX_FREEDOM: f64 = 1000.0;
    // Samples without any spread have no degrees of freedom, and no margin.
    StudentsT::new(0.0, 1.0, freedom.clamp(0.0, MAX_FREEDOM))
        .map_or(0.0, |student| student.inverse_cdf(1.0 - risk))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Student's sleep data, whose intervals are in every textbook.
    const BASE: [f64; 10] = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0];
    const NEW: [f64; 10] = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4];

    #[test]
    fn intervals_match_the_published_ones() {
        let (welch, paired) = (Difference::welch(&BASE, &NEW), Difference::paired(&BASE, &NEW));
        assert!((welch.estimate + welch.margin(0.025) - 3.36548).abs() < 1e-4);
        assert!((paired.estimate + paired.margin(0.025) - 2.45989).abs() < 1e-4);
    }

    #[test]
    fn values_that_drift_prove_less_than_the_same_values_in_no_order() {
        let margin = |side: &[f64]| Difference::welch_with_drift(side, side).margin(0.025);
        let mixed = [1.0, 6.0, 2.0, 5.0, 3.0, 4.0];
        assert_eq!(margin(&mixed), Difference::welch(&mixed, &mixed).margin(0.025));
        assert!(margin(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]) > 2.0 * margin(&mixed));
    }

    #[test]
    fn constant_samples_have_no_margin() {
        assert_eq!(Difference::welch(&[1.0; 5], &[2.0; 5]).margin(0.01), 0.0);
        assert_eq!(Difference::paired(&[1.0; 5], &[2.0; 5]).margin(0.01), 0.0);
    }
}
