//! The settings of a climb.

use loglik_linalg::Matrix;
use serde::{Deserialize, Serialize};

use crate::Constraint;

/// The way that steps are chosen. Both reach the same maximum and end with the exact information.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Solver {
    /// Newton-Raphson, with scoring or a modified Hessian where the objective is not concave.
    #[default]
    Newton,
    /// Secant updates of the information at the start, from gradients alone.
    Bfgs,
}

/// The settings of a climb. The default suits a log-likelihood.
#[derive(Clone, Debug)]
pub struct Options {
    /// The way that steps are chosen.
    pub solver: Solver,
    /// Linear constraints on the parameters.
    pub constraints: Vec<Constraint>,
    /// An approximate information near the maximum, as from a subsample. While steps made with it
    /// contract fast, only gradients are evaluated.
    pub curvature: Option<Matrix>,
    /// Whether such a step may end the climb, at `enough`. No divergence or saddle is then noticed.
    pub trusts_curvature: bool,
    /// Whether the objective's information is only near minus its Hessian, as an average information is.
    /// Close to the maximum, each step's change of gradient then corrects it.
    pub approximate: bool,
    /// The Newton decrement at which to stop: for a log-likelihood, the squared length of the last
    /// step in standard errors. The rounding error of the value is added to it, so an objective
    /// that has units, such as minus a sum of squares, sets 0.
    pub tolerance: f64,
    /// A larger decrement at which Newton's method stops, unless a parameter may be diverging.
    pub enough: f64,
    /// The most steps to take. BFGS may take five times as many.
    pub max_iterations: usize,
    /// Whether to bend a long step towards the gradient (Levenberg-Marquardt) and not just shorten
    /// it. That suits nonlinear least squares.
    pub trust_region: bool,
    /// The least size of each parameter. If given, the trust region limits changes relative to the
    /// parameters' sizes, and not by their curvature.
    pub sizes: Option<Vec<f64>>,
    /// Whether to record each iteration.
    pub trace: bool,
}

impl Options {
    /// Whether a climb may end without the objective's information.
    pub(crate) fn trusts_secant(&self) -> bool {
        self.trusts_curvature && self.curvature.is_some()
    }

    /// The same, for a climb whose value matters more than its estimate. Its last step is still taken,
    /// so the value errs by a small part of `enough`. An objective that has units is not affected.
    #[must_use]
    pub fn roughly(&self, enough: f64) -> Options {
        Options { enough: if self.tolerance > 0.0 { enough } else { 0.0 }, ..self.clone() }
    }
}

impl Default for Options {
    fn default() -> Options {
        Options {
            solver: Solver::Newton,
            constraints: Vec::new(),
            curvature: None,
            trusts_curvature: false,
            approximate: false,
            tolerance: 1e-13,
            enough: 0.0,
            max_iterations: 200,
            trust_region: false,
            sizes: None,
            trace: false,
        }
    }
}
