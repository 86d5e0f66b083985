//! The further work that can follow a fit while its rows are at hand.

use loglik_likelihood::Interval;
use loglik_table::Progress;
use serde::{Deserialize, Serialize};

/// How to finish a fit. The default leaves it as it is, unless its covariance is the bootstrap's.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Refinement {
    /// How the confidence intervals are found.
    pub interval: Interval,
    /// The number of resamples of a bootstrap.
    pub resamples: usize,
    /// Whether to remove the first-order bias of the estimates.
    pub bias_correct: bool,
    /// Told how many of the resamples or profiles are done.
    #[serde(skip)]
    pub progress: Option<Progress>,
}

impl Default for Refinement {
    fn default() -> Self {
        Self { interval: Interval::Wald, resamples: 1000, bias_correct: false, progress: None }
    }
}

/// The profile of a fit's criterion along one coefficient or parameter.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    /// The coefficient's name or the parameter's label.
    pub name: String,
    /// Rising values, each with twice the criterion's fall from its maximum.
    pub points: Vec<(f64, f64)>,
    /// The fall, doubled, at which the confidence interval ends.
    pub threshold: f64,
}
