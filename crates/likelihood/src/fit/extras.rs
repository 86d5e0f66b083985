//! The further tables that some methods report.

use serde::{Deserialize, Serialize};

/// A smooth term, with its approximate test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SmoothTerm {
    /// Its name, such as `s(times)`.
    pub term: String,
    /// Its effective degrees of freedom.
    pub edf: f64,
    /// The statistic for the smooth being zero.
    pub statistic: Option<f64>,
    /// The degrees of freedom of that statistic.
    pub df: Option<f64>,
    /// The approximate p-value.
    pub p_value: Option<f64>,
}

/// The fit at one value of a penalty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PathPoint {
    /// The penalty's weight.
    pub lambda: f64,
    /// The number of coefficients that are not zero, apart from the intercept.
    pub nonzero: usize,
    /// The deviance, without the penalty.
    pub deviance: f64,
    /// The held-out deviance of a row.
    pub cv_deviance: Option<f64>,
    /// The standard error of `cv_deviance`.
    pub cv_std_error: Option<f64>,
    /// The coefficients that are not zero, each by its place in the fit's table.
    pub coefficients: Vec<(usize, f64)>,
}

/// One predicted random effect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RandomEffect {
    /// The grouping factor.
    pub group: String,
    /// The group's label.
    pub level: String,
    /// The column that the effect multiplies.
    pub term: String,
    /// The conditional mode.
    pub estimate: f64,
    /// The conditional standard deviation.
    pub std_error: Option<f64>,
}
