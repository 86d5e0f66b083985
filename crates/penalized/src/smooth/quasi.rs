//! Rows with only a mean and a variance, whose extended quasi-likelihood has the dispersion in it.
//!
//! Source: Nelder and Pregibon (1987), Biometrika 74, 221-232.

use loglik_likelihood::Likelihood;
use loglik_linalg::{Matrix, dot};
use loglik_optim::{Order, Sums};

use super::rows::{Curvature, Rows, Volume};

/// Minus half of the deviance over the dispersion, and of its logarithm for each row. The
/// coordinates are the regression's, and then that logarithm.
pub(super) struct Dispersed<'a> {
    /// The rows under a quasi family, whose value is minus half the deviance.
    pub(super) likelihood: Likelihood<'a>,
    pub(super) nobs: f64,
}

/// The regression's coordinates, and the reciprocal of the dispersion.
fn split(coordinates: &[f64]) -> (&[f64], f64) {
    coordinates.split_last().map_or((&[], 1.0), |(last, theta)| (theta, (-last).exp()))
}

/// `precision` times `information`, with a last row and column.
fn bordered(mut information: Matrix, precision: f64, border: &[f64]) -> Matrix {
    let size = information.rows();
    information.scale(precision);
    Matrix::from_fn(size + 1, size + 1, |i, j| {
        if i.max(j) == size { border[i.min(j)] } else { information[(i, j)] }
    })
}

impl Dispersed<'_> {
    /// The logarithm of Pearson's dispersion at `theta`.
    pub(super) fn start(&self, theta: &[f64]) -> f64 {
        Some((self.likelihood.pearson(theta) / self.nobs).ln())
            .filter(|start| start.is_finite())
            .unwrap_or(0.0)
    }
}

impl Rows for Dispersed<'_> {
    fn sums(&self, coordinates: &[f64], order: Order) -> Sums {
        let (theta, precision) = split(coordinates);
        let Sums { value, gradient, information } = self.likelihood.sums(theta, order);
        let scaled: Vec<f64> = gradient.iter().chain([&-value]).map(|x| x * precision).collect();
        let information = information.map(|own| bordered(own, precision, &scaled));
        let mut gradient = if gradient.len() == theta.len() { scaled } else { Vec::new() };
        gradient.last_mut().into_iter().for_each(|slope| *slope -= 0.5 * self.nobs);
        Sums {
            value: value * precision - 0.5 * self.nobs * coordinates[theta.len()],
            gradient,
            information,
        }
    }

    fn information(&self, coordinates: &[f64], curvature: Curvature) -> Option<Matrix> {
        let (theta, precision) = split(coordinates);
        let border = [vec![0.0; theta.len()], vec![0.5 * self.nobs]].concat();
        Some(bordered(self.likelihood.information(theta, curvature)?, precision, &border))
    }

    fn volume(&self, coordinates: &[f64], covariance: &Matrix) -> Option<Volume> {
        let (theta, precision) = split(coordinates);
        let leading = Vec::from_iter(0..theta.len());
        let mut covariance = covariance.select(&leading, &leading);
        covariance.scale(precision);
        let mut volume = self.likelihood.volume(theta, &covariance)?;
        let information = self.likelihood.information(theta, Curvature::Observed)?;
        volume.slope.push(0.5 * dot(covariance.as_slice(), information.as_slice()));
        Some(volume)
    }
}
