//! A linear model's objective from its cross-products, so that a step reads no row.

use loglik_linalg::{Matrix, dot};
use loglik_optim::{Objective, Order, Sums};

/// An objective that is exactly quadratic, expanded about a point near its maximum.
pub(super) struct Quadratic {
    centre: Vec<f64>,
    value: f64,
    gradient: Vec<f64>,
    information: Matrix,
}

impl Quadratic {
    pub(super) fn about(objective: &dyn Objective, centre: Vec<f64>) -> Option<Self> {
        let Sums { value, gradient, information } = objective.evaluate(&centre, Order::Hessian);
        Some(Self { centre, value, gradient, information: information? })
    }
}

impl Objective for Quadratic {
    fn dimension(&self) -> usize {
        self.centre.len()
    }

    fn evaluate(&self, theta: &[f64], order: Order) -> Sums {
        let moved: Vec<f64> = theta.iter().zip(&self.centre).map(|(to, from)| to - from).collect();
        let pull = self.information.times(&moved);
        Sums {
            value: self.value + dot(&self.gradient, &moved) - 0.5 * dot(&pull, &moved),
            gradient: self.gradient.iter().zip(pull).map(|(slope, pull)| slope - pull).collect(),
            information: (order == Order::Hessian).then(|| self.information.clone()),
        }
    }

    fn expected_information(&self, _: &[f64]) -> Option<Matrix> {
        Some(self.information.clone())
    }
}
