//! Nonlinear least squares: a normal response whose standard deviation follows from the residuals.

use std::f64::consts::TAU;

use loglik_optim::{Constraint, Order, Sums};

use super::compiler::{Function, Graph, Node, Summand};
use super::language::Meaning;
use super::objective::{Total, scale_derivatives};
use super::terms::Terms;
use crate::{Constraints, Error, Frame, Result};

/// Residuals below this share of the response count as this large in the rule for stopping.
const EXACT_FIT: f64 = 1e-11;

/// A normal response with one standard deviation, as least squares assumes.
pub(super) struct Normal {
    pub response: Node,
    pub mean: Node,
    weight: Option<Node>,
    sigma: usize,
}

/// What least squares needs beside the exact summand.
pub(super) struct Squares {
    pub gauss_newton: Summand,
    pub profiled: Profiled,
}

impl Normal {
    pub(super) fn of(meaning: &Meaning, constraints: &Constraints) -> Result<Self> {
        let Some((normal, sigma)) = meaning.distributed.as_ref().zip(meaning.sigma()) else {
            return Err(Error::Refused(
                "--method ls takes `y ~ normal(MEAN, sigma)`, where sigma is a parameter that MEAN \
                 does not use; for unequal variances use --weights or --method ml".into(),
            ));
        };
        check_sigma_is_free(&constraints.on_theta, sigma)?;
        Ok(Self {
            response: normal.response,
            mean: normal.arguments[0],
            weight: meaning.weight,
            sigma,
        })
    }

    /// Minus half the squared residual, with its exact curvature and with Gauss and Newton's.
    pub(super) fn compile(
        &self,
        graph: &mut Graph,
        terms: &mut Terms,
        frame: &Frame,
    ) -> Result<(Summand, Squares)> {
        let size: f64 = terms.values(graph, self.response, &[]).iter().map(|y| y * y).sum();
        let weight = frame.weights.as_deref().map_or(frame.nobs(), loglik_linalg::sum);
        let floor = EXACT_FIT.powi(2) * weight * size / terms.rows as f64;
        let profiled = Profiled { sigma: self.sigma, nobs: frame.nobs(), floor: floor.max(1e-290) };

        let mut residual = graph.subtract(self.response, self.mean);
        if let Some(weight) = self.weight {
            let root = graph.apply(Function::Sqrt, &[weight]);
            residual = graph.multiply(root, residual);
        }
        terms.store(graph, &[residual]);
        let square = graph.multiply(residual, residual);
        let value = graph.scale(-0.5, square);
        let gauss_newton = Summand::squared(graph, residual)?;
        Ok((Summand::new(graph, value)?, Squares { gauss_newton, profiled }))
    }
}

pub(super) fn check_sigma_is_free(constraints: &[Constraint], sigma: usize) -> Result<()> {
    if constraints.iter().all(|constraint| constraint.weights[sigma] == 0.0) {
        return Ok(());
    }
    Err(Error::Refused(
        "under --method ls the standard deviation follows from the residuals, and cannot be \
         constrained; use --method ml"
            .into(),
    ))
}

/// Turns a sum of squares into the normal log-likelihood at its best variance, which has the same
/// maximum and no units.
#[derive(Clone, Copy, Debug)]
pub(super) struct Profiled {
    /// The place of the standard deviation, which the sum of squares leaves out.
    pub sigma: usize,
    pub nobs: f64,
    /// Added to the sum of squares, so that an exact fit has a finite value.
    pub floor: f64,
}

impl Profiled {
    pub(super) fn loglik(&self, squares: f64) -> f64 {
        -0.5 * self.nobs * ((TAU * squares / self.nobs).ln() + 1.0)
    }

    /// Whether residuals with this sum of squares are only rounding error.
    pub(super) fn is_rounding(&self, squares: f64) -> bool {
        squares <= 1e-8 * self.floor
    }

    /// The curvature leaves out the square of the gradient, which vanishes at the maximum. The
    /// steps are then those of the sum of squares itself.
    pub(super) fn apply(&self, sums: &mut Sums) {
        let squares = self.floor - 2.0 * sums.value;
        sums.value = self.loglik(squares);
        scale_derivatives(sums, self.nobs / squares);
        if let Some(information) = &mut sums.information {
            // Enough to keep the matrix definite, and too little to count in any length.
            information[(self.sigma, self.sigma)] = 1e-200;
        }
    }
}

impl Total<'_> {
    /// Under least squares, gives `theta` the standard deviation that allows for `free` parameters.
    /// Returns the residual sum of squares and the log-likelihood.
    pub(super) fn set_sigma(&self, theta: &mut [f64], free: usize) -> Option<(f64, f64)> {
        let profiled = self.profiled?;
        let squares = -2.0 * self.sums(theta, Order::Value).value;
        theta[profiled.sigma] = (squares / (profiled.nobs - free as f64).max(1.0)).sqrt();
        Some((squares, profiled.loglik(squares)))
    }
}
