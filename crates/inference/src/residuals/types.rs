//! The kinds of residual, and what comes with them.

use loglik_likelihood::choices;
use serde::{Deserialize, Serialize};

choices! {
    /// How a response is compared with its fitted distribution.
    ResidualKind {
        /// The response minus its mean.
        Response = "response",
        /// The same over the root of the variance function.
        Pearson = "pearson",
        /// The signed root of the row's deviance.
        Deviance = "deviance",
        /// The normal quantile of the row's probability, randomised within a jump.
        Quantile = "quantile",
    }
}

/// Which residuals to compute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResidualOptions {
    /// By default quantile residuals, or Pearson's where the method assumes no distribution.
    pub kind: Option<ResidualKind>,
    /// The seed of randomised quantile residuals.
    pub seed: u64,
}

impl Default for ResidualOptions {
    fn default() -> Self {
        Self { kind: None, seed: 1 }
    }
}

/// One value for each row that the model can use. NaN stands for a value that does not exist, and
/// a column that has no meaning for the model is absent.
#[derive(Clone, Debug, PartialEq)]
pub struct Residuals {
    /// The kind that was computed.
    pub kind: ResidualKind,
    /// The rows' numbers, from 1 below the header.
    pub rows: Vec<usize>,
    /// The fitted mean, or the fitted probability of the row's own class.
    pub fitted: Vec<f64>,
    /// The residual.
    pub residual: Vec<f64>,
    /// The row's log-likelihood.
    pub loglik: Option<Vec<f64>>,
    /// The diagonal of the hat matrix.
    pub leverage: Option<Vec<f64>>,
    /// Cook's distance.
    pub cooks_distance: Option<Vec<f64>>,
    /// How to read them.
    pub notes: Vec<String>,
}
