//! A quadratic penalty on any objective.

use loglik_linalg::Matrix;
use loglik_optim::{Objective, Order, Sums};

/// An objective less `sum(ridge * (theta - centre)^2) / 2`.
pub struct Ridged<'a> {
    /// The objective.
    pub objective: &'a dyn Objective,
    /// Each coordinate's weight.
    pub ridge: &'a [f64],
    /// The point that the penalty draws towards; zero if absent.
    pub centre: Option<&'a [f64]>,
}

impl Ridged<'_> {
    /// The amount subtracted at `theta`.
    pub fn penalty(&self, theta: &[f64]) -> f64 {
        (0..theta.len()).map(|j| 0.5 * self.ridge[j] * self.distance(theta, j).powi(2)).sum()
    }

    fn distance(&self, theta: &[f64], j: usize) -> f64 {
        theta[j] - self.centre.map_or(0.0, |centre| centre[j])
    }

    fn stiffened(&self, mut information: Matrix) -> Matrix {
        self.ridge.iter().enumerate().for_each(|(j, ridge)| information[(j, j)] += ridge);
        information
    }
}

impl Objective for Ridged<'_> {
    fn dimension(&self) -> usize {
        self.ridge.len()
    }

    fn evaluate(&self, theta: &[f64], order: Order) -> Sums {
        let Sums { value, mut gradient, information } = self.objective.evaluate(theta, order);
        gradient
            .iter_mut()
            .enumerate()
            .for_each(|(j, slope)| *slope -= self.ridge[j] * self.distance(theta, j));
        Sums {
            value: value - self.penalty(theta),
            gradient,
            information: information.map(|own| self.stiffened(own)),
        }
    }

    fn expected_information(&self, theta: &[f64]) -> Option<Matrix> {
        self.objective.expected_information(theta).map(|own| self.stiffened(own))
    }
}
