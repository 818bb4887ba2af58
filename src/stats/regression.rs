//! Least squares.

use statrs::statistics::Statistics;

/// Of the straight line nearest to `points`, or `None` if their x does not vary.
pub fn slope(points: &[(f64, f64)]) -> Option<f64> {
    let (x, y): (Vec<f64>, Vec<f64>) = points.iter().copied().unzip();
    Some(x.iter().covariance(y.iter()) / x.variance()).filter(|slope| slope.is_finite())
}

/// The coefficients for which each row's sum of products comes nearest to 1.
pub(super) struct UnitFit {
    pub coefficients: [f64; 3],
    /// The coefficients' covariance, if the residuals' variance is 1.
    pub covariance: [[f64; 3]; 3],
    pub squared_residuals: f64,
}

impl UnitFit {
    /// The coefficients that are not `free` stay at zero.
    pub fn of(rows: &[[f64; 3]], free: [bool; 3]) -> Self {
        let normal = square(|i, j| match free[i] && free[j] {
            true => rows.iter().map(|row| row[i] * row[j]).sum(),
            false => f64::from(i == j),
        });
        let sums = [0, 1, 2].map(|i| rows.iter().filter(|_| free[i]).map(|row| row[i]).sum());
        let covariance = inverse(normal);
        let coefficients = covariance.map(|line| dot(line, sums));
        let residuals = rows.iter().map(|row| (dot(*row, coefficients) - 1.0).powi(2));
        Self { coefficients, covariance, squared_residuals: residuals.sum() }
    }
}

pub(super) fn dot(left: [f64; 3], right: [f64; 3]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

/// Of a symmetric matrix.
fn inverse(matrix: [[f64; 3]; 3]) -> [[f64; 3]; 3] {
    let at = |i: usize, j: usize| matrix[i % 3][j % 3];
    let cofactors =
        square(|i, j| at(i + 1, j + 1) * at(i + 2, j + 2) - at(i + 1, j + 2) * at(i + 2, j + 1));
    let determinant = dot(matrix[0], cofactors[0]);
    square(|i, j| cofactors[i][j] / determinant)
}

fn square(entry: impl Fn(usize, usize) -> f64) -> [[f64; 3]; 3] {
    [0, 1, 2].map(|i| [0, 1, 2].map(|j| entry(i, j)))
}
