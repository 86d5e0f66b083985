//! How a climb ended, and why one cannot begin.

use loglik_linalg::Matrix;
use serde::{Deserialize, Serialize};

/// How a climb ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// At a maximum, with the information positive definite in the free directions.
    Converged,
    /// At a maximum that is flat along [`Solution::flat`].
    Singular,
    /// The value is at its limit, which it reaches only infinitely far along [`Solution::drift`].
    Diverging,
    /// The value grows without limit.
    Unbounded,
    /// No step improves the value, although the gradient is not zero.
    Stalled,
    /// The steps ran out.
    IterationLimit,
}

impl Status {
    /// Whether nothing is left to gain, although the estimate may be infinite or not unique.
    pub fn is_at_rest(self) -> bool {
        matches!(self, Status::Converged | Status::Diverging | Status::Singular)
    }
}

/// The end of a climb.
#[derive(Clone, Debug)]
pub struct Solution {
    /// The parameters.
    pub theta: Vec<f64>,
    /// The value, less any penalty. NaN for estimating equations.
    pub value: f64,
    /// The gradient, or the estimating function.
    pub gradient: Vec<f64>,
    /// Minus the Hessian, or the sensitivity of estimating equations.
    pub information: Matrix,
    /// How the climb ended.
    pub status: Status,
    /// The number of steps taken.
    pub iterations: usize,
    /// The indices of the constraints that bind, in order. Equalities always do.
    pub active: Vec<usize>,
    /// Under [`Status::Singular`], a basis of the directions without curvature. A parameter that
    /// takes no part in one has an exact zero there.
    pub flat: Vec<Vec<f64>>,
    /// Under [`Status::Diverging`], the last step, with zeros for the parameters that have settled.
    pub drift: Vec<f64>,
    /// Whether the last step tried left the domain: a stall is then a maximum on its edge.
    pub at_edge: bool,
    /// The start and each step, if [`Options::trace`](crate::Options::trace) is set.
    pub trace: Vec<Iteration>,
}

impl Solution {
    /// Whether the status is [`Status::Converged`].
    pub fn converged(&self) -> bool {
        self.status == Status::Converged
    }

    /// The same end, with the steps of an `earlier` climb that led to its start.
    #[must_use]
    pub fn after(mut self, earlier: Solution) -> Solution {
        self.trace.iter_mut().for_each(|step| step.iteration += earlier.iterations);
        // The later climb's start is no step.
        self.trace.splice(..self.trace.len().min(earlier.trace.len()).min(1), earlier.trace);
        Solution { iterations: earlier.iterations + self.iterations, ..self }
    }
}

/// Where a step came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StepKind {
    /// No step: the starting point.
    Start,
    /// The observed information.
    Newton,
    /// The expected information, or the sensitivity of estimating equations.
    Scoring,
    /// The observed information, made positive definite.
    Modified,
    /// The information with a ridge that keeps the step within a trusted region.
    Damped,
    /// An approximate information with BFGS updates.
    Secant,
    /// A leap away from a saddle, or across a plateau.
    Escape,
    /// A penalty's own step.
    Proximal,
    /// Scoring, extrapolated from the last two steps.
    Accelerated,
}

impl StepKind {
    /// The word for this kind in a trace.
    pub fn name(self) -> &'static str {
        match self {
            StepKind::Start => "start",
            StepKind::Newton => "newton",
            StepKind::Scoring => "scoring",
            StepKind::Modified => "modified",
            StepKind::Damped => "damped",
            StepKind::Secant => "secant",
            StepKind::Escape => "escape",
            StepKind::Proximal => "proximal",
            StepKind::Accelerated => "accelerated",
        }
    }
}

/// One row of a trace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Iteration {
    /// The number of steps so far.
    pub iteration: usize,
    /// The value after the step. Estimating equations have none.
    pub value: Option<f64>,
    /// The Newton decrement before the step: twice the gain that it promised.
    pub decrement: Option<f64>,
    /// The fraction of the proposed step that was taken.
    pub step_length: Option<f64>,
    /// Where the step came from.
    pub kind: StepKind,
    /// The parameters after the step.
    pub theta: Vec<f64>,
}

/// Why a climb cannot begin.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// A start, a constraint or a curvature has the wrong size.
    #[error("{what} has {found} entries, but there are {expected} parameters")]
    Dimension {
        /// The argument at fault.
        what: &'static str,
        /// Its size.
        found: usize,
        /// The number of parameters.
        expected: usize,
    },
    /// The value or a derivative is not finite at the start.
    #[error("the objective or its derivatives are not finite at the start; give another start")]
    StartOutsideDomain {
        /// The start, after it was moved to meet the constraints.
        theta: Vec<f64>,
    },
    /// No point meets all of these constraints.
    #[error("the constraints at positions {indices:?} cannot all hold; drop or change one")]
    ContradictoryConstraints {
        /// Their positions in the list, from 0 and in order.
        indices: Vec<usize>,
    },
    /// The executor failed.
    #[error("the solver failed: {0}")]
    Executor(String),
}

pub(crate) fn check_size(what: &'static str, found: usize, expected: usize) -> Result<(), Error> {
    if found == expected { Ok(()) } else { Err(Error::Dimension { what, found, expected }) }
}
