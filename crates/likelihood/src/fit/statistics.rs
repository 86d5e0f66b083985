//! What a fit rests on, and how well it fits.

use serde::{Deserialize, Serialize};

/// What a method maximised or solved, which decides the results that exist.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Criterion {
    /// A full likelihood, with its constants.
    Likelihood {
        /// Its logarithm at the maximum.
        loglik: f64,
        /// The free parameters, or their effective number.
        parameters: f64,
    },
    /// A restricted likelihood, which compares only models of the same mean.
    Restricted {
        /// Its logarithm at the maximum.
        loglik: f64,
        /// The free parameters, the mean's included.
        parameters: f64,
    },
    /// A composite, pseudo or penalised likelihood.
    Objective {
        /// Its value at the maximum.
        value: f64,
    },
    /// Estimating equations, or a criterion without a finite maximum: there is no value.
    Equations,
}

impl Criterion {
    /// The full or restricted log-likelihood.
    pub fn loglik(&self) -> Option<f64> {
        self.likelihood().map(|(loglik, _)| loglik)
    }

    /// The number of parameters that a likelihood was maximised over.
    pub fn parameters(&self) -> Option<f64> {
        self.likelihood().map(|(_, parameters)| parameters)
    }

    /// The value of a criterion that is not a likelihood.
    pub fn objective(&self) -> Option<f64> {
        match *self {
            Self::Objective { value } => Some(value),
            _ => None,
        }
    }

    pub(super) fn penalised(&self, each: f64) -> Option<f64> {
        self.likelihood().map(|(loglik, parameters)| each * parameters - 2.0 * loglik)
    }

    fn likelihood(&self) -> Option<(f64, f64)> {
        match *self {
            Self::Likelihood { loglik, parameters } | Self::Restricted { loglik, parameters } => {
                Some((loglik, parameters))
            }
            _ => None,
        }
    }
}

/// Measures of fit; each is absent where it does not apply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Statistics {
    /// The unscaled deviance.
    pub deviance: Option<f64>,
    /// The deviance of the intercept and the offset alone.
    pub null_deviance: Option<f64>,
    /// The share of the variance explained, about zero where there is no intercept.
    pub r_squared: Option<f64>,
    /// The weight of the penalty.
    pub lambda: Option<f64>,
    /// Pan's quasi-likelihood information criterion.
    pub qic: Option<f64>,
    /// Varin and Vidoni's composite likelihood information criterion.
    pub clic: Option<f64>,
}

/// The rows behind a fit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// The rows of positive weight, or the sum of their frequencies.
    pub nobs: f64,
    /// The rows left out for a missing value.
    pub dropped_rows: usize,
    /// The groups and clusters among them.
    pub groupings: Vec<Grouping>,
}

/// A grouping factor, and how many groups it has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grouping {
    /// The factor's name.
    pub name: String,
    /// The number of groups.
    pub groups: usize,
}
