//! A fitted linear mixed model, without its rows.

use loglik_likelihood::{
    Correlated, Denominator, Fit, Model, RandomEffects, Regression, ResidualCorrelation,
};
use loglik_linalg::Matrix;
use serde::{Deserialize, Serialize};

use super::freedom::{Ddf, Freedom};
use crate::effects::SavedEffects;

/// A regression with random effects, correlated errors, or both.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LinearModel {
    pub(super) regression: Regression,
    pub(super) effects: Option<SavedEffects>,
    pub(super) correlated: Option<Correlated>,
    pub(super) freedom: Option<Freedom>,
}

impl LinearModel {
    /// How the degrees of freedom were approximated; none where tests are z and chi-squared.
    pub fn ddf(&self) -> Option<Ddf> {
        self.freedom.as_ref().map(Freedom::method)
    }
}

impl Model for LinearModel {
    fn regression(&self) -> Option<&Regression> {
        Some(&self.regression)
    }

    fn random_effects(&self) -> Option<&dyn RandomEffects> {
        self.effects.as_ref().map(|effects| effects as _)
    }

    fn residual_correlation(&self) -> Option<&dyn ResidualCorrelation> {
        self.correlated.as_ref().map(|correlated| correlated as _)
    }

    fn suits(&self, fit: &Fit) -> bool {
        self.effects.iter().all(|effects| effects.suits(&fit.theta))
            && self.correlated.iter().all(|correlated| correlated.suits(&fit.theta))
    }

    fn denominator(&self, _: &Fit, contrasts: &Matrix) -> Option<Denominator> {
        self.freedom.as_ref()?.denominator(contrasts)
    }
}
