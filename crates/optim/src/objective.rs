//! What a solver asks of a likelihood.

use loglik_linalg::Matrix;
use serde::{Deserialize, Serialize};

use crate::vector::all_finite;

/// How many derivatives an evaluation must supply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Order {
    /// The value alone.
    Value,
    /// The value and the gradient.
    Gradient,
    /// The value, the gradient and the information.
    Hessian,
}

/// A value and its derivatives, summed over units.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sums {
    /// The criterion. Minus infinity or NaN marks a point outside the domain.
    pub value: f64,
    /// The gradient. It may be empty at [`Order::Value`] and outside the domain.
    pub gradient: Vec<f64>,
    /// Minus the Hessian, with both triangles filled.
    pub information: Option<Matrix>,
}

impl Sums {
    /// The sums over no units.
    pub fn zeros(dimension: usize, order: Order) -> Sums {
        Sums {
            value: 0.0,
            gradient: vec![0.0; if order == Order::Value { 0 } else { dimension }],
            information: (order == Order::Hessian).then(|| Matrix::zeros(dimension, dimension)),
        }
    }

    /// The answer at a point outside the domain.
    pub fn outside() -> Sums {
        Sums { value: f64::NEG_INFINITY, ..Sums::default() }
    }

    /// Adds the sums over other units.
    #[must_use]
    pub fn merge(mut self, other: Sums) -> Sums {
        self.value += other.value;
        self.gradient.iter_mut().zip(&other.gradient).for_each(|(sum, term)| *sum += term);
        self.information = self.information.zip(other.information).map(|(mut sum, term)| {
            sum.add_scaled(1.0, &term);
            sum
        });
        self
    }

    /// Whether the value and every derivative present are finite.
    pub fn is_finite(&self) -> bool {
        self.value.is_finite()
            && all_finite(&self.gradient)
            && self.information.as_ref().is_none_or(Matrix::is_finite)
    }
}

/// A smooth function to maximise.
pub trait Objective: Sync {
    /// The number of parameters.
    fn dimension(&self) -> usize;

    /// The sums at `theta`. If they lack the information that `order` asks for, the solver takes
    /// differences of the gradient.
    fn evaluate(&self, theta: &[f64], order: Order) -> Sums;

    /// Fisher's information, for scoring where the observed one is not positive definite.
    fn expected_information(&self, _theta: &[f64]) -> Option<Matrix> {
        None
    }

    /// Whether `theta`, where the objective has this `value`, proves that the supremum lies at
    /// infinity along `theta` itself. The solver then doubles its way there.
    fn recedes(&self, _theta: &[f64], _value: f64) -> bool {
        false
    }

    /// For a sum of squares that is stated as a log-likelihood, the precision that its derivatives
    /// are multiplied by at this `value`. A trust region takes it out, or it would shrink as the
    /// fit improves.
    fn precision(&self, _value: f64) -> f64 {
        1.0
    }
}
