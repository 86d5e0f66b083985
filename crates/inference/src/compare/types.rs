//! The result of comparing models.

use crate::Test;

/// What can validly be said about several models. Their coefficients are in their fits.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Comparison {
    /// The models' information criteria, in order; empty unless all of them can be ranked.
    pub ranking: Vec<Rank>,
    /// A test of each model against the one before, where one is valid.
    pub tests: Vec<Test>,
    /// Why a test or the ranking is left out, and how to read the rest.
    pub notes: Vec<String>,
}

/// One model's information criteria; smaller is better.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rank {
    /// The model's name.
    pub model: String,
    /// Akaike's criterion.
    pub aic: Option<f64>,
    /// Schwarz's criterion.
    pub bic: Option<f64>,
    /// The composite likelihood information criterion.
    pub clic: Option<f64>,
    /// The quasi-likelihood information criterion.
    pub qic: Option<f64>,
    /// How far the first of these that exists lies above the best model's.
    pub delta: f64,
}
