//! A model that was fitted by composite likelihood, without its rows.

use loglik_likelihood::{Correlated, Fit, Model, Regression, ResidualCorrelation};
use serde::{Deserialize, Serialize};

/// A regression whose normal, or latent normal, errors are correlated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CompositeModel {
    pub(crate) regression: Regression,
    pub(crate) correlated: Correlated,
}

impl Model for CompositeModel {
    fn regression(&self) -> Option<&Regression> {
        Some(&self.regression)
    }

    fn residual_correlation(&self) -> Option<&dyn ResidualCorrelation> {
        Some(&self.correlated)
    }

    fn suits(&self, fit: &Fit) -> bool {
        self.correlated.suits(&fit.theta)
    }
}
