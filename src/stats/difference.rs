//! The difference between the means of two small samples, with its uncertainty.

use statrs::{
    distribution::{ContinuousCDF, StudentsT},
    statistics::Statistics,
};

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
        let variances = [base, new].map(|side| side.variance() / side.len() as f64);
        let variance = variances[0] + variances[1];
        let spread = variances[0].powi(2) / (base.len() - 1) as f64
            + variances[1].powi(2) / (new.len() - 1) as f64;
        Self {
            estimate: new.mean() - base.mean(),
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
        // Samples without any spread have no degrees of freedom, and no margin.
        StudentsT::new(0.0, 1.0, self.freedom)
            .map_or(0.0, |student| student.inverse_cdf(1.0 - risk) * self.error)
    }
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
    fn constant_samples_have_no_margin() {
        assert_eq!(Difference::welch(&[1.0; 5], &[2.0; 5]).margin(0.01), 0.0);
        assert_eq!(Difference::paired(&[1.0; 5], &[2.0; 5]).margin(0.01), 0.0);
    }
}
