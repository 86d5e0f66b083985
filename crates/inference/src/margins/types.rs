//! The options and results of average marginal effects.

use loglik_likelihood::Summary;

/// Where marginal effects are taken.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MarginsOptions {
    /// Columns to hold at one value in every row: a name, and a number or a level.
    pub at: Vec<(String, String)>,
    /// The confidence level; the fit's by default.
    pub level: Option<f64>,
}

/// The average effect of one column, or of one of its levels, on the response's scale.
#[derive(Clone, Debug, PartialEq)]
pub struct Effect {
    /// The column, such as `age` or `tension[L]`.
    pub term: String,
    /// For a categorical response, the class whose probability changes.
    pub level: Option<String>,
    /// The slope or the difference, with its test and interval.
    pub summary: Summary,
}

/// Average marginal effects.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Margins {
    /// The effects, in the order of the formula.
    pub effects: Vec<Effect>,
    /// How to read them.
    pub notes: Vec<String>,
}
