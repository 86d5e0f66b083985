//! A likelihood as the user states it, and the methods and covariances that go with it.

use loglik_table::Selection;
use serde::{Deserialize, Serialize};

use super::language::Names;
use crate::{Error, Frame, Method, Result, RowChoice, Settings, Vcov};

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
        let names = Names::new(self, &parameter_names(settings), available)?;
        let mut selection = rows.selection(available)?;
        selection.columns.extend(names.columns);
        selection.labels.extend(self.pairs.clone());
        Ok(selection)
    }

    pub(super) fn method(&self, asked: Option<Method>, rows: &RowChoice) -> Result<Method> {
        let by_row =
            rows.weights.is_some() || rows.frequency.is_some() || !rows.clusters.is_empty();
        let message = match (asked, &self.pairs) {
            (_, Some(_)) if by_row => {
                "--weights, --frequency and --cluster are for single rows; with --pairs, write a \
                 weight into the expression"
            }
            (None | Some(Method::Ml | Method::Pairwise), Some(_)) => return Ok(Method::Pairwise),
            (_, Some(_)) => "--pairs maximises the sum as it is written; leave out --method",
            (None | Some(Method::Ml), None) => return Ok(Method::Ml),
            (Some(Method::LeastSquares), None) if self.subtract.is_some() => {
                "--subtract is taken from a log-likelihood; use it with --method ml"
            }
            (Some(Method::LeastSquares), None) => return Ok(Method::LeastSquares),
            _ => "`custom` takes --method ml or ls; for a composite likelihood use --pairs",
        };
        Err(Error::Refused(message.into()))
    }

    pub(super) fn vcov(&self, method: Method, asked: Option<Vcov>, frame: &Frame) -> Result<Vcov> {
        let message = match (method, asked) {
            (Method::Pairwise, None) => return Ok(Vcov::Robust),
            (Method::Pairwise, Some(kind @ (Vcov::Robust | Vcov::Hc0 | Vcov::Bootstrap))) => {
                return Ok(kind);
            }
            (Method::Pairwise, Some(_)) => {
                "pairs that share a row are not independent, so --pairs takes only --vcov robust \
                 (Godambe's, the default) or bootstrap"
            }
            (Method::LeastSquares, _) => return frame.vcov(asked, Vcov::Expected),
            (_, Some(Vcov::Expected)) => {
                "a custom likelihood has no formula for its expected information; use --vcov \
                 observed or opg"
            }
            _ => return frame.vcov(asked, Vcov::Observed),
        };
        Err(Error::Refused(message.into()))
    }
}

pub(super) fn parameter_names(settings: &Settings) -> Vec<String> {
    settings.start.iter().map(|(name, _)| name.clone()).collect()
}
