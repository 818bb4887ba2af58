//! The Universal Scalability Law: capacity(n) = λn / (1 + σ(n − 1) + κn(n − 1)).

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::regression::{UnitFit, dot};

/// Three coefficients, and as many degrees of freedom for their uncertainty.
const MIN_POINTS: usize = 6;
/// A search that ends on a 2% bracket cannot know a capacity better than this, however well points line up.
const MIN_ERROR: f64 = 0.005;

/// A fit of capacity(n) = λn / (1 + σ(n − 1) + κn(n − 1)).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usl {
    /// λ: the capacity of one replica.
    pub single: Estimate,
    /// σ: the share of the work that replicas queue for.
    pub contention: Estimate,
    /// κ: what each pair of replicas costs.
    pub coherency: Estimate,
    /// The number of replicas beyond which capacity falls. Null unless κ is clearly above zero.
    pub peak: Option<f64>,
    /// The typical distance of a point from the curve, as a share.
    pub misfit: f64,
}

/// A value and its 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Estimate {
    /// The best fit.
    pub value: f64,
    /// Its lower and upper ends.
    pub interval: [f64; 2],
}

impl Usl {
    /// Fits capacities at six or more numbers of replicas, by their relative errors.
    pub fn fit(points: &[(f64, f64)]) -> Option<Self> {
        if points.len() < MIN_POINTS || points.iter().any(|point| point.1 <= 0.0) {
            return None;
        }
        // Rearranged, the law is linear in 1/λ, σ/λ and κ/λ.
        let row = |&(n, capacity): &(f64, f64)| {
            [1.0, n - 1.0, n * (n - 1.0)].map(|term| term * capacity / n)
        };
        let rows: Vec<_> = points.iter().map(row).collect();
        let fits = [[true; 3], [true, true, false], [true, false, true], [true, false, false]]
            .map(|free| UnitFit::of(&rows, free));
        let best = (fits.iter())
            .filter(|fit| fit.coefficients[0] > 0.0 && fit.coefficients.iter().all(|c| *c >= 0.0))
            .min_by(|a, b| a.squared_residuals.total_cmp(&b.squared_residuals))?;

        let freedom = (points.len() - 3) as f64;
        let misfit = (best.squared_residuals / freedom).sqrt();
        let reach =
            StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(0.975) * misfit.max(MIN_ERROR);
        // A coefficient that is held at zero is no more certain for that.
        let estimate = |value: f64, gradient: [f64; 3]| {
            let variance = dot(gradient, fits[0].covariance.map(|line| dot(line, gradient)));
            let margin = reach * variance.max(0.0).sqrt();
            Estimate { value, interval: [(value - margin).max(0.0), value + margin] }
        };
        let [a, b, c] = best.coefficients;
        let contention = estimate(b / a, [-b / (a * a), 1.0 / a, 0.0]);
        let coherency = estimate(c / a, [-c / (a * a), 0.0, 1.0 / a]);
        let peak = ((1.0 - contention.value) / coherency.value).max(1.0).sqrt();
        Some(Self {
            single: estimate(1.0 / a, [-1.0 / (a * a), 0.0, 0.0]),
            contention,
            coherency,
            peak: (coherency.interval[0] > 0.0).then_some(peak),
            misfit,
        })
    }

    /// What the curve gives for this many replicas.
    pub fn capacity(&self, replicas: f64) -> f64 {
        let [single, contention, coherency] =
            [self.single, self.contention, self.coherency].map(|estimate| estimate.value);
        single * replicas / (1.0 + (replicas - 1.0) * (contention + coherency * replicas))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn curve(contention: f64, coherency: f64, mut noise: impl FnMut() -> f64) -> Vec<(f64, f64)> {
        let law = |n: f64| 400.0 * n / (1.0 + contention * (n - 1.0) + coherency * n * (n - 1.0));
        [1.0, 2.0, 4.0, 8.0, 16.0, 32.0].map(|n| (n, law(n) * (1.0 + noise()))).into()
    }

    #[test]
    fn an_exact_curve_gives_its_coefficients_back() {
        let points = curve(0.05, 0.002, || 0.0);
        let usl = Usl::fit(&points).unwrap();
        assert!(points.iter().all(|&(n, capacity)| (usl.capacity(n) - capacity).abs() < 1e-6));
        assert!((usl.contention.value - 0.05).abs() < 1e-9, "{usl:?}");
        assert_eq!(usl.peak.map(f64::round), Some(22.0));
        assert_eq!(Usl::fit(&points[..5]), None);
    }

    #[test]
    fn a_line_or_better_has_no_negative_coefficient_and_no_peak() {
        for contention in [0.0, -0.005] {
            let usl = Usl::fit(&curve(contention, 0.0, || 0.0)).unwrap();
            assert!((0.0..1e-9).contains(&usl.contention.value), "{usl:?}");
            assert!(usl.contention.interval[1] > 0.0 && usl.peak.is_none(), "{usl:?}");
        }
    }

    #[test]
    fn intervals_hold_the_truth_as_often_as_they_say() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut covered = [0; 3];
        for _ in 0..1000 {
            let usl = Usl::fit(&curve(0.05, 0.002, || (random.f64() - 0.5) / 10.0)).unwrap();
            let truths = [(usl.single, 400.0), (usl.contention, 0.05), (usl.coherency, 0.002)];
            for (count, (Estimate { interval: [low, high], .. }, truth)) in
                covered.iter_mut().zip(truths)
            {
                *count += u32::from((low..=high).contains(&truth));
            }
        }
        assert!(covered.iter().all(|count| (920..=980).contains(count)), "{covered:?}");
    }
}
