//! Least squares and maximum likelihood for independent rows, and what every method shares: the
//! rows that are used, the existence of an estimate, covariances, and the [`Fit`].
//!
//! ```
//! use loglik_families::{FamilySpec, Kind};
//! use loglik_likelihood::{Independent, Method, Problem, RegressionSpec, Settings};
//! use loglik_table::Table;
//!
//! let table = Table::read("example:birthwt")?;
//! let spec = RegressionSpec::new("low ~ age + smoke", FamilySpec::new(Kind::Binomial));
//! let problem = Problem::new(&spec.parse(table.names())?, &table)?;
//! let (fit, _) = Independent::fit(problem, Method::Ml, &Settings::default())?;
//! let smoke = fit.coefficient("smoke").and_then(|smoke| smoke.summary.estimate);
//! assert!(smoke.is_some_and(|estimate| (estimate - 0.6918).abs() < 1e-4));
//! # Ok::<(), loglik_likelihood::Error>(())
//! ```

mod choices;
mod climb;
mod constraints;
mod correlated;
mod covariance;
mod custom;
mod error;
mod estimator;
mod existence;
mod fit;
mod frame;
mod independent;
mod likelihood;
mod model;
mod problem;
mod regression;
mod ridge;
mod settings;
mod start;
pub mod wald;
mod words;

pub use climb::Summit;
pub use constraints::{Constraints, find_coefficient};
pub use correlated::Correlated;
pub use covariance::{FEW_UNITS, Sandwich, Units};
pub use custom::{Custom, CustomModel, CustomSpec, RowLaws};
pub use error::{Error, Result};
pub use estimator::{Estimate, Estimator, Refit, Resampling};
pub use existence::{Conditions, Recession, RowRecession, Separation, Verdict};
pub use fit::{
    Code, Coefficient, Criterion, Diagnostic, Divergence, Estimand, Fit, Grouping, Interval,
    Method, Parameter, PathPoint, RandomEffect, Sample, SmoothTerm, Statistics, Summary, Vcov,
};
pub use frame::{Frame, RowChoice};
pub use independent::{Independent, RowScores};
pub use likelihood::{Likelihood, RowBlock};
pub use model::{Denominator, Model, Network, RandomEffects, ResidualCorrelation};
pub use problem::Problem;
pub use regression::{
    Accumulator, Assumption, Change, Formulas, Loaded, Observed, Part, Predictors, Regression,
    RegressionSpec, ResponseSpec, counted,
};
pub use ridge::Ridged;
pub use settings::Settings;
pub use start::no_start;
pub use words::{counted_noun, listed};
