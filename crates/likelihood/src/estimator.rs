//! What a method offers while it still has its rows: fitting again.

use loglik_optim::{Constraint, Options, Solution, Sums};

use crate::{Frame, Problem, Result};

/// A method with its data, for profiles, likelihood-ratio tests and the bootstrap.
///
/// Everything is in the coordinates of the [`Fit`](crate::Fit) that came with it.
pub trait Estimator: Send + Sync {
    /// The rows that were used.
    fn frame(&self) -> &Frame;

    /// Fits again, under the model's own constraints and those of the request.
    fn refit(&self, request: &Refit<'_>) -> Result<Estimate>;

    /// The best that several starts reach; none if the criterion is known to have one maximum.
    fn search(&self, _request: &Refit<'_>) -> Option<Estimate> {
        None
    }

    /// Whether a search may find another maximum even along a profile that looks quadratic.
    fn is_rugged(&self, _estimate: &[f64]) -> bool {
        false
    }

    /// The independent units that a bootstrap may resample.
    fn resampling(&self) -> Resampling<'_> {
        Resampling::Rows
    }

    /// The score and the information at `theta`, for a score test; none where that has no meaning.
    fn score(&self, _theta: &[f64]) -> Option<Sums> {
        None
    }

    /// The family and its designs, if the rows are independent given them.
    fn independent_rows(&self) -> Option<&Problem> {
        None
    }
}

/// How to fit again.
#[derive(Clone, Copy, Debug)]
pub struct Refit<'a> {
    /// Where to start: a nearby estimate.
    pub start: &'a [f64],
    /// Further constraints on `theta`.
    pub constraints: &'a [Constraint],
    /// How many times each row of the frame counts, in place of its frequency. It is the same
    /// throughout a group, which then stands for that many independent groups.
    pub frequency: Option<&'a [f64]>,
    /// The Newton decrement at which the climb may stop.
    pub enough: f64,
}

impl<'a> Refit<'a> {
    /// The decrement that settles a profile's limit to seven digits, and a resample's estimate to four.
    pub const ENOUGH: f64 = 1e-8;

    /// A request to fit the same rows from `start`, under further `constraints`.
    pub fn new(start: &'a [f64], constraints: &'a [Constraint]) -> Self {
        Self { start, constraints, frequency: None, enough: Self::ENOUGH }
    }

    /// A method's `own` options with this request's constraints after its own, and no trace.
    pub fn options(&self, own: &Options) -> Options {
        let constraints = [&own.constraints, self.constraints].concat();
        Options { constraints, trace: false, ..own.roughly(self.enough) }
    }
}

/// The outcome of fitting again.
#[derive(Clone, Debug)]
pub struct Estimate {
    /// The estimate.
    pub theta: Vec<f64>,
    /// The criterion there, on the scale of a log-likelihood, if it is a maximum or the limit of an
    /// estimate that diverges. Estimating equations have none.
    pub value: Option<f64>,
    /// Whether the estimate exists and was reached.
    pub converged: bool,
}

impl Estimate {
    /// Whether nothing is left to gain, although the estimate may be infinite.
    pub fn is_at_rest(&self) -> bool {
        self.converged || self.value.is_some()
    }

    /// The highest of those that are at rest.
    pub fn highest(estimates: impl Iterator<Item = Self>) -> Option<Self> {
        let reached = estimates.filter(Self::is_at_rest);
        reached.reduce(|best, other| if other.value > best.value { other } else { best })
    }
}

impl From<Solution> for Estimate {
    fn from(solution: Solution) -> Self {
        let converged = solution.converged();
        let value =
            Some(solution.value).filter(|value| !value.is_nan() && solution.status.is_at_rest());
        Self { theta: solution.theta, value, converged }
    }
}

/// The independent units of a method.
#[derive(Clone, Copy, Debug)]
pub enum Resampling<'a> {
    /// The rows of the frame.
    Rows,
    /// Groups of rows: each row's group, counted from 0.
    Groups(&'a [u32]),
    /// There are none, for this reason.
    Refused(&'static str),
}
