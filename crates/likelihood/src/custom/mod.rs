//! A likelihood that the user writes: a distribution with free parameters, or one row's
//! log-likelihood.

mod blame;
mod compiler;
mod edges;
mod estimator;
mod findings;
mod language;
mod model;
mod objective;
mod search;
mod terms;
#[cfg(test)]
mod tests;

use loglik_table::Selection;
use serde::{Deserialize, Serialize};

pub use estimator::Custom;
pub use model::{CustomModel, RowLaws};

use crate::{Result, RowChoice, Settings};

/// A likelihood as the user writes it. Its parameters are the names in [`Settings::start`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CustomSpec {
    /// `response ~ distribution(arguments)`, or one row's log-likelihood.
    pub expression: String,
    /// Definitions such as `mu = a + b * x`, each of which may use those before it.
    pub lets: Vec<String>,
    /// A penalty, which is subtracted once.
    pub subtract: Option<String>,
    /// The column of groups. The sum is then over the pairs of rows within each, and a column `y`
    /// is `y.1` in the earlier row and `y.2` in the later.
    pub pairs: Option<String>,
}

impl CustomSpec {
    /// The likelihood of independent rows that `expression` states.
    pub fn new(expression: impl Into<String>) -> Self {
        Self { expression: expression.into(), ..Self::default() }
    }

    /// The columns that the likelihood reads, among those `available`.
    pub fn selection(
        &self,
        rows: &RowChoice,
        settings: &Settings,
        available: &[String],
    ) -> Result<Selection> {
        let names = language::Names::new(self, &parameter_names(settings), available)?;
        let mut selection = rows.selection(available)?;
        selection.columns.extend(names.columns);
        selection.labels.extend(self.pairs.clone());
        Ok(selection)
    }
}

fn parameter_names(settings: &Settings) -> Vec<String> {
    settings.start.iter().map(|(name, _)| name.clone()).collect()
}
