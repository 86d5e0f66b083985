//! Composite likelihoods: of pairs of rows, and of their differences.
//!
//! Pairs lie within a group, or within a distance. Each has a normal density or a normal
//! probability, so no matrix of a whole group or field is ever formed. The sum is not a likelihood,
//! and its covariance is Godambe's sandwich.
//! Source: Varin, Reid and Firth (2011), Statistica Sinica 21.
//!
//! ```
//! use loglik_composite::Composite;
//! use loglik_correlation::{Dependence, Kind as Corr};
//! use loglik_families::{FamilySpec, Kind, Link};
//! use loglik_likelihood::{Method, Problem, RegressionSpec, Settings};
//! use loglik_table::Table;
//!
//! let table = Table::read("example:ohio")?;
//! let within = Dependence::within(Corr::Exchangeable, "id");
//! let probit = FamilySpec { link: Some(Link::Probit), ..FamilySpec::new(Kind::Binomial) };
//! let spec = RegressionSpec::new("resp ~ age * smoke", probit);
//! let problem = Problem::new(&spec.parse_with(table.names(), within.columns())?, &table)?;
//! let (fit, ..) = Composite::fit(problem, Method::Pairwise, &within, &Settings::default())?;
//! let rho = fit.parameter("rho").and_then(|rho| rho.summary.estimate);
//! assert!(rho.is_some_and(|rho| (rho - 0.6).abs() < 0.02) && fit.aic().is_none());
//! # Ok::<(), loglik_likelihood::Error>(())
//! ```

mod cancelling;
mod choices;
mod estimator;
mod field;
mod model;
mod pairs;
mod runs;
mod search;
mod sums;
#[cfg(test)]
mod tests;

pub use estimator::Composite;
pub use model::CompositeModel;
