//! The options and results of least-squares means.

use loglik_likelihood::{Summary, choices};
use serde::{Deserialize, Serialize};

use crate::Scale;

choices! {
    /// Which differences of means are reported.
    Contrasts {
        /// Each level against the first.
        Reference = "reference",
        /// Each level against every earlier one.
        Pairwise = "pairwise",
    }
}

choices! {
    /// How a family of contrasts is protected against false findings.
    Adjust {
        /// Not at all.
        None = "none",
        /// By Holm's steps, with Bonferroni's intervals.
        Holm = "holm",
        /// By the studentised range.
        Tukey = "tukey",
    }
}

/// Which means to compute.
#[derive(Clone, Debug, PartialEq)]
pub struct MeansOptions {
    /// The column whose levels are compared.
    pub factor: String,
    /// A second factor, within each level of which they are compared.
    pub by: Option<String>,
    /// Columns to hold at one value: a name, and a number or a level.
    pub at: Vec<(String, String)>,
    /// The differences to report, if any.
    pub contrast: Option<Contrasts>,
    /// The adjustment within each level of `by`.
    pub adjust: Adjust,
    /// The link's scale by default. Contrasts stay on the link's scale.
    pub scale: Scale,
    /// The confidence level; the fit's by default.
    pub level: Option<f64>,
}

impl MeansOptions {
    /// The means of `factor` on the link's scale, without contrasts.
    pub fn of(factor: impl Into<String>) -> Self {
        Self {
            factor: factor.into(),
            by: None,
            at: Vec::new(),
            contrast: None,
            adjust: Adjust::None,
            scale: Scale::Link,
            level: None,
        }
    }
}

/// The mean at one level.
#[derive(Clone, Debug, PartialEq)]
pub struct Mean {
    /// The factor's level.
    pub level: String,
    /// The level of the second factor.
    pub by: Option<String>,
    /// The mean with its degrees of freedom and interval; it has no test.
    pub summary: Summary,
}

/// The mean at one level minus that at an earlier one.
#[derive(Clone, Debug, PartialEq)]
pub struct Contrast {
    /// The later level.
    pub level: String,
    /// The earlier level.
    pub versus: String,
    /// The level of the second factor.
    pub by: Option<String>,
    /// The difference, with its adjusted test and interval.
    pub summary: Summary,
}

/// Least-squares means and their contrasts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Means {
    /// The means, the factor varying fastest.
    pub means: Vec<Mean>,
    /// The contrasts, if any were asked for.
    pub contrasts: Vec<Contrast>,
    /// How to read them.
    pub notes: Vec<String>,
}
