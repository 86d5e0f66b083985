//! The deviance by which the points of a path are compared, on all the rows or on those held out.

use loglik_blocks::Buffer;
use loglik_likelihood::{Likelihood, Observed};
use loglik_optim::{Objective, Order};

use super::Model;
use super::subset::{Point, Subset};

/// The family's own deviance, unless it has none, or one that depends on an estimated parameter and
/// so is not comparable along a path.
pub(super) fn own_deviance(likelihood: &Likelihood<'_>, theta: &[f64]) -> Option<f64> {
    (likelihood.predictors.count() == 1).then(|| likelihood.deviance(theta)).flatten()
}

/// The rows of one fold.
pub(super) struct HeldOut {
    rows: Vec<u32>,
    observed: Observed,
    frequency: Buffer<f64>,
}

impl HeldOut {
    /// Takes how many times each row is held out.
    pub(super) fn new(model: &Model<'_>, times: &[f64]) -> Self {
        let rows: Vec<u32> =
            (0..times.len() as u32).filter(|&row| times[row as usize] > 0.0).collect();
        let frequency = rows.iter().map(|&row| times[row as usize]).collect();
        Self { observed: model.problem.observed.select(&rows), rows, frequency }
    }

    /// Records in each of `points` the deviance of these rows.
    pub(super) fn score(&self, model: &Model<'_>, subset: &Subset, points: &mut [Point]) {
        let (family, predictors) = (model.family.as_ref(), subset.predictors.select(&self.rows));
        let rows =
            Likelihood::new(family, &predictors, self.observed.rows(), Some(&self.frequency));
        for point in points {
            let theta = subset.narrow(point);
            point.held_out = own_deviance(&rows, &theta)
                .unwrap_or_else(|| -2.0 * rows.evaluate(&theta, Order::Value).value);
        }
    }
}
