//! Fits of families and criteria that are written outside this workspace.

mod density;
mod maximisation;

use std::fmt;

use loglik_likelihood::Fit;
use loglik_report::Document;
use loglik_report::tables::{self, Description, Ratios};

pub use maximisation::Maximisation;

/// The fit of a model that is written in Rust. It prints, but no file can hold it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Estimates {
    /// What the model is, for the heading.
    pub description: Description,
    /// The estimates.
    pub fit: Fit,
}

impl Estimates {
    /// The heading, tables and notes, which render in any [`Format`](loglik_report::Format).
    pub fn document(&self) -> Document {
        tables::fit(&self.description, &self.fit, &Ratios::default())
    }
}

/// The [table](Estimates::document).
impl fmt::Display for Estimates {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.document().fmt(formatter)
    }
}
