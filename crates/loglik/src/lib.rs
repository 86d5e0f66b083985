//! Fits statistical models by every likelihood principle.
//!
//! A [`Spec`] states a model as four independent choices: the formula, the family, the dependence
//! and the method. Fitting it gives a [`Fitted`] model, which prints, saves and predicts.
//!
//! ```
//! use loglik::{Kind, Link, Spec};
//!
//! let spec = Spec::new("low ~ age + lwt + smoke").family(Kind::Binomial).link(Link::Probit);
//! let model = spec.fit_file("example:birthwt")?;
//! let smoke = model.fit.coefficient("smoke").and_then(|smoke| smoke.summary.estimate);
//! assert!(smoke.is_some_and(|estimate| (estimate - 0.417).abs() < 1e-3));
//! # Ok::<(), loglik::Error>(())
//! ```
//!
//! [`Spec::fit_slices`] needs no file and no formula. [`Spec::fit_density`] fits a family of your
//! own, and [`Maximisation`] a composite or penalised likelihood of your own. The `examples` folder
//! has a program for each.

mod error;
mod extension;
mod fitted;
mod methods;
mod page;
mod presentation;
mod replacement;
mod saved;
mod spec;
mod used_rows;
mod verbs;

pub use error::{Error, Result};
pub use extension::{Estimates, Maximisation};
pub use fitted::{Fitted, Structure};
pub use loglik_blocks::{set_threads, set_threads_with_this_one};
pub use loglik_families::{Kind, Link};
pub use loglik_likelihood::{CustomSpec, Fit, Interval, Method, Vcov};
pub use loglik_mixed::linear::Ddf;
pub use loglik_optim::Solver;
pub use loglik_table::{Column, Table};
pub use page::PageOptions;
pub use replacement::Replacement;
pub use spec::Spec;
pub use verbs::compare;
pub use {
    loglik_composite as composite, loglik_correlation as correlation,
    loglik_distributions as distributions, loglik_families as families, loglik_formula as formula,
    loglik_inference as inference, loglik_likelihood as likelihood, loglik_linalg as linalg,
    loglik_mixed as mixed, loglik_optim as optim, loglik_penalized as penalized,
    loglik_report as report, loglik_table as table,
};
