//! The choices that every method takes.

use loglik_optim::{Options, Solver};
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Vcov, wald};

/// Each start is a fit of its own, and is kept until all are ranked.
const MOST_STARTS: usize = 10_000;

/// How to solve, and what to report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// Newton-Raphson or BFGS.
    pub solver: Solver,
    /// The covariance; by default the method's own, or the clustered one where there are clusters.
    pub vcov: Option<Vcov>,
    /// The confidence level.
    pub level: f64,
    /// Linear constraints on the coefficients, such as `a + b = 1`.
    pub constraints: Vec<String>,
    /// Starting values of coefficients and parameters, by name.
    pub start: Vec<(String, f64)>,
    /// How many starting points to try where the likelihood is not concave.
    pub starts: Option<usize>,
    /// The seed of everything random.
    pub seed: u64,
    /// Whether to keep the solver's steps.
    pub trace: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            solver: Solver::Newton,
            vcov: None,
            level: 0.95,
            constraints: Vec::new(),
            start: Vec::new(),
            starts: None,
            seed: 1,
            trace: false,
        }
    }
}

impl Settings {
    /// Refuses a level or a number of starts that is out of range.
    pub fn check(&self) -> Result<()> {
        wald::check_level(self.level)?;
        match self.starts {
            Some(starts) if starts > MOST_STARTS => {
                Err(Error::Limit(format!("--starts is at most {MOST_STARTS}; 20 is usual")))
            }
            _ => Ok(()),
        }
    }

    /// The solver's options, without constraints.
    pub fn options(&self) -> Options {
        Options { solver: self.solver, trace: self.trace, ..Options::default() }
    }
}
