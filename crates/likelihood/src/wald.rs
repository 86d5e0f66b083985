//! The reference distribution of a Wald statistic.

/// The multiple of a standard error that gives an interval of this confidence level.
pub fn critical_value(_level: f64, _df: Option<f64>) -> f64 {
    f64::NAN
}

/// The chance of a statistic at least this far from zero.
pub fn two_sided_p(_statistic: f64, _df: Option<f64>) -> f64 {
    f64::NAN
}
