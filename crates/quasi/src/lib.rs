//! Generalised estimating equations: quasi-likelihood for rows that are correlated within groups.
//!
//! Only a mean and a variance are assumed. The working correlation sets the estimate's efficiency,
//! and the sandwich covariance stays valid when it is wrong. Independent rows need no equations of
//! their own: [`Independent`](loglik_likelihood::Independent) fits their quasi-likelihood.
//! Source: Liang and Zeger (1986), Biometrika 73.
//!
//! ```
//! use loglik_correlation::{Dependence, Kind as Corr};
//! use loglik_families::{FamilySpec, Kind};
//! use loglik_likelihood::{Assumption, Problem, RegressionSpec, Settings};
//! use loglik_quasi::Gee;
//! use loglik_table::Table;
//!
//! let table = Table::read("example:ohio")?;
//! let dependence = Dependence::within(Corr::Exchangeable, "id");
//! let spec = RegressionSpec::new("resp ~ age + smoke", FamilySpec::new(Kind::Binomial));
//! let mut formulas = spec.parse_with(table.names(), dependence.columns())?;
//! formulas.assumption = Assumption::Variance;
//! let (fit, _) = Gee::fit(Problem::new(&formulas, &table)?, &dependence, &Settings::default())?;
//! let rho = fit.parameter("rho").and_then(|rho| rho.summary.estimate);
//! assert!(rho.is_some_and(|rho| (rho - 0.354).abs() < 1e-3));
//! # Ok::<(), loglik_likelihood::Error>(())
//! ```

mod equations;
mod gee;
mod moments;

pub use gee::Gee;
