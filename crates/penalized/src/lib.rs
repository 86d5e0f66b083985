//! Penalised likelihood: against overfitting, against separation, and for smoothness.
//!
//! ```
//! use loglik_families::FamilySpec;
//! use loglik_likelihood::{RegressionSpec, Settings};
//! use loglik_penalized::{ElasticNet, Lambda, NetOptions};
//! use loglik_table::Table;
//!
//! let table = Table::read("example:mtcars")?;
//! let formulas = RegressionSpec::new("mpg ~ wt + hp + qsec + gear", FamilySpec::default()).parse(table.names())?;
//! let lasso = NetOptions { alpha: 1.0, lambda: Lambda::Value(2.0), ..NetOptions::default() };
//! let (fit, _) = ElasticNet::fit(&formulas, &table, &lasso, &Settings::default())?;
//! assert_eq!(fit.coefficient("gear").and_then(|gear| gear.summary.estimate), Some(0.0));
//! # Ok::<(), loglik_likelihood::Error>(())
//! ```

mod firth;
mod net;
mod smooth;

use serde::{Deserialize, Serialize};

pub use firth::Firth;
pub use net::{ElasticNet, Lambda, NetOptions};
pub use smooth::{Additive, AdditiveModel};

/// A penalty on a regression's coefficients.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Penalty {
    /// Firth's, for binomial and Poisson responses.
    Firth,
    /// The lasso, ridge, or a mixture of the two.
    Net(NetOptions),
}

impl Penalty {
    /// The name that users type.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Firth => "firth",
            Self::Net(NetOptions { alpha: 1.0, .. }) => "lasso",
            Self::Net(NetOptions { alpha: 0.0, .. }) => "ridge",
            Self::Net(_) => "elastic-net",
        }
    }
}
