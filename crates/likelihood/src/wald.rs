//! The reference distribution of a Wald statistic: Student's t on `df`, or the normal without.

use loglik_distributions::{Fisher, StudentT, Univariate};

use crate::{Error, Result};

/// Refuses a confidence level that is not strictly between 0 and 1.
pub fn check_level(level: f64) -> Result<f64> {
    if level > 0.0 && level < 1.0 {
        return Ok(level);
    }
    Err(Error::Refused("--level is a probability between 0 and 1, such as 0.95".into()))
}

fn reference(df: Option<f64>) -> StudentT<f64> {
    StudentT::with_df(df.unwrap_or(f64::INFINITY))
}

/// The multiple of a standard error that gives an interval of this confidence level.
pub fn critical_value(level: f64, df: Option<f64>) -> f64 {
    -reference(df).quantile(0.5 * (1.0 - level))
}

/// The chance of a statistic at least this far from zero.
pub(crate) fn two_sided_p(statistic: f64, df: Option<f64>) -> f64 {
    2.0 * reference(df).sf(statistic.abs())
}

/// The chance of a joint statistic on `rank` degrees of freedom being at least this large: by the F
/// distribution of its ratio to `rank` with `df`, and by the chi-squared without.
pub fn joint_p(statistic: f64, rank: f64, df: Option<f64>) -> f64 {
    Fisher::new(rank, df.unwrap_or(f64::INFINITY)).sf(statistic / rank)
}
