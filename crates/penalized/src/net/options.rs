//! The user's choices for an elastic net.

use std::str::FromStr;

use loglik_likelihood::{Error, Result, Settings};
use serde::{Deserialize, Serialize};

/// How the weight of the penalty is chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Lambda {
    /// It is given.
    Value(f64),
    /// It is not: the whole path is reported.
    Path,
    /// By the least cross-validated deviance.
    #[default]
    Cv,
    /// As the largest whose cross-validated deviance is within a standard error of the least.
    CvOneSe,
}

impl FromStr for Lambda {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "path" => Ok(Self::Path),
            "cv" => Ok(Self::Cv),
            "cv-1se" => Ok(Self::CvOneSe),
            number => number.parse().map(Self::Value).map_err(|_| {
                Error::Refused(format!("`{text}` is not a number, path, cv or cv-1se"))
            }),
        }
    }
}

/// The options of an elastic net.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NetOptions {
    /// The lasso's share of the penalty: 1 is the lasso, and 0 ridge.
    pub alpha: f64,
    /// The weight of the penalty.
    pub lambda: Lambda,
    /// The last weight of a path over its first; by default 0.0001, or 0.01 with more columns than rows.
    pub min_ratio: Option<f64>,
    /// The number of random folds.
    pub folds: usize,
    /// The column that gives each row's fold, in place of random ones.
    pub fold_column: Option<String>,
    /// The terms or columns that the penalty leaves free, separated by commas or plus signs.
    pub unpenalized: Vec<String>,
}

impl Default for NetOptions {
    fn default() -> Self {
        Self {
            alpha: 0.5,
            lambda: Lambda::Cv,
            min_ratio: None,
            folds: 10,
            fold_column: None,
            unpenalized: Vec::new(),
        }
    }
}

impl NetOptions {
    pub(super) fn check(&self, settings: &Settings) -> Result<()> {
        let validated = matches!(self.lambda, Lambda::Cv | Lambda::CvOneSe);
        let fault = if !(0.0..=1.0).contains(&self.alpha) {
            "--alpha is between 0 (ridge) and 1 (the lasso)"
        } else if matches!(self.lambda, Lambda::Value(lambda) if !(lambda >= 0.0 && lambda.is_finite()))
        {
            "--lambda is a number of 0 or more, or path, cv or cv-1se"
        } else if self.min_ratio.is_some_and(|ratio| !(ratio > 0.0 && ratio < 1.0)) {
            "--lambda-min-ratio is between 0 and 1, such as 0.01"
        } else if self.folds < 2 {
            "--folds must be at least 2"
        } else if self.fold_column.is_some() && !validated {
            "--fold-column is for --lambda cv or cv-1se"
        } else if !settings.constraints.is_empty() {
            "--constraint does not combine with a lasso, ridge or elastic net; use one or the other"
        } else if settings.vcov.is_some() {
            "a lasso, ridge or elastic net has no valid standard errors; leave out --vcov"
        } else {
            return Ok(());
        };
        Err(Error::Refused(fault.into()))
    }
}
