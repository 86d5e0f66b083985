//! Pseudo-likelihood: the likelihood of a simpler model that is related to the one of interest.
//!
//! [`Linearised`] fits a generalised mixed model as a sequence of linear ones. [`Ising`] fits a
//! network of binary nodes by the product of their conditionals, or exactly if it is small.
//!
//! ```
//! use loglik_families::{FamilySpec, Kind};
//! use loglik_likelihood::{Method, RegressionSpec, Settings};
//! use loglik_pseudo::Ising;
//! use loglik_table::Table;
//!
//! let table = Table::read("example:birthwt")?;
//! let spec = RegressionSpec::new("cbind(low, smoke, ui) ~ 1", FamilySpec::new(Kind::Ising));
//! let formulas = spec.parse(table.names())?;
//! let (fit, ..) = Ising::fit(&formulas, &table, Method::Pseudo, &Settings::default())?;
//! let weight = fit.coefficient("low:smoke").and_then(|weight| weight.summary.estimate);
//! assert!(weight.is_some_and(|estimate| estimate > 0.0));
//! assert_eq!(fit.aic(), None);
//! # Ok::<(), loglik_likelihood::Error>(())
//! ```

mod ising;
mod linearised;

pub use ising::{Ising, Nodes};
pub use linearised::Linearised;
