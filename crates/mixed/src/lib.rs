//! Linear and generalised mixed models by restricted and maximum likelihood.
//!
//! [`linear`] fits a normal response with random effects or correlated errors, [`generalised`] any
//! family with random effects, and [`effects`] holds what they share.
//!
//! ```
//! use loglik_families::FamilySpec;
//! use loglik_likelihood::{Method, Problem, RegressionSpec, Settings};
//! use loglik_mixed::linear::{LinearMixed, LinearOptions};
//! use loglik_table::Table;
//!
//! let table = Table::read("example:sleepstudy")?;
//! let spec = RegressionSpec::new("Reaction ~ Days + (Days | Subject)", FamilySpec::default());
//! let formulas = spec.parse(table.names())?;
//! let (problem, random) = (Problem::new(&formulas, &table)?, &formulas.mean.random);
//! let (options, settings) = (LinearOptions::default(), Settings::default());
//! let (fit, ..) = LinearMixed::fit(problem, random, Method::Reml, &options, &settings)?;
//! let df = fit.coefficient("Days").and_then(|days| days.summary.df);
//! assert!(df.is_some_and(|df| (df - 17.0).abs() < 1e-4));
//! # Ok::<(), loglik_likelihood::Error>(())
//! ```

pub mod effects;
pub mod generalised;
pub mod linear;
