//! The kinds of test, and their results.

use loglik_likelihood::{Summary, choices};
use serde::{Deserialize, Serialize};

choices! {
    /// How a hypothesis is tested.
    TestKind {
        /// From the estimate and its covariance.
        Wald = "wald",
        /// From the fall in the likelihood under the hypothesis; it needs the data.
        Lr = "lr",
        /// From the score under the hypothesis; it needs the data.
        Score = "score",
    }
}

choices! {
    /// What each term of a formula is tested after.
    TermsType {
        /// After all other terms but those that contain it.
        Two = "2",
        /// After all other terms, as a hypothesis about equally weighted means.
        Three = "3",
    }
}

/// What is tested.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hypothesis {
    /// Equations such as `educ = 2 * exper`, all at once.
    Joint(Vec<String>),
    /// Each term of the formula in turn.
    Terms(TermsType),
}

impl Hypothesis {
    /// These equations, all at once.
    pub fn joint(equations: &[&str]) -> Self {
        Self::Joint(equations.iter().map(|&equation| equation.to_owned()).collect())
    }
}

/// One test: chi-squared, or F if it has a `df_denominator`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Test {
    /// The hypothesis, the formula's term, or the two models.
    pub term: String,
    /// The statistic; absent for a term with nothing left to test.
    pub statistic: Option<f64>,
    /// Its degrees of freedom.
    pub df: f64,
    /// The denominator's degrees of freedom of an F statistic.
    pub df_denominator: Option<f64>,
    /// The p-value.
    pub p_value: Option<f64>,
    /// For a single equation, left minus right with its standard error and Wald interval.
    pub difference: Option<Summary>,
}

/// Tests of one kind.
#[derive(Clone, Debug, PartialEq)]
pub struct Tests {
    /// Their kind.
    pub kind: TestKind,
    /// The tests.
    pub tests: Vec<Test>,
    /// How to read them.
    pub notes: Vec<String>,
}
