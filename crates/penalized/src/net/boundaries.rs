//! A family's own parameters that may rest at a limit, as infinite degrees of freedom do.
//!
//! There a parameter has no slope left to bring it back when more columns call for that, and the
//! climb to it is long. So along a path it is held, for as long as a point inside is no better.

use loglik_likelihood::Likelihood;

/// A logarithm at which a likelihood still has a slope.
const INSIDE: f64 = 7.0;
/// One at which it has no more to gain.
const EDGE: f64 = 24.0;

/// Each such coordinate, with the sign of the way to its limit.
#[derive(Clone)]
pub(super) struct Boundaries(Vec<(usize, f64)>);

impl Boundaries {
    pub(super) fn of(likelihood: &Likelihood<'_>) -> Self {
        let predictors = likelihood.predictors;
        let ends = (0..predictors.count()).flat_map(|k| [(k, -1.0), (k, 1.0)]);
        let proper = ends.filter(|&(k, sign)| likelihood.has_boundary(k, sign > 0.0));
        Self(proper.map(|(k, sign)| (predictors.coordinates(k).start, sign)).collect())
    }

    /// The coordinates that are on their way to a limit, or there.
    pub(super) fn outside(&self, theta: &[f64]) -> impl Iterator<Item = usize> {
        self.0.iter().filter(|(j, sign)| sign * theta[*j] > INSIDE).map(|(j, _)| *j)
    }

    /// The coordinates that are at a limit.
    pub(super) fn held(&self, theta: &[f64]) -> impl Iterator<Item = usize> {
        self.outside(theta).filter(|&j| theta[j].abs() >= EDGE)
    }

    /// `theta` with those that are outside brought back.
    pub(super) fn recalled(&self, theta: &[f64]) -> Vec<f64> {
        self.moved(theta, |_| INSIDE)
    }

    /// The same, but for those that are held.
    pub(super) fn recalled_or_held(&self, theta: &[f64]) -> Vec<f64> {
        self.moved(theta, |size| if size >= EDGE { EDGE + 1.0 } else { INSIDE })
    }

    /// `theta` with those that are outside held.
    pub(super) fn settled(&self, theta: &[f64]) -> Vec<f64> {
        self.moved(theta, |_| EDGE + 1.0)
    }

    fn moved(&self, theta: &[f64], size: impl Fn(f64) -> f64) -> Vec<f64> {
        let mut moved = theta.to_vec();
        self.outside(theta).for_each(|j| moved[j] = size(theta[j].abs()).copysign(theta[j]));
        moved
    }
}
