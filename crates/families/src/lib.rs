//! Response distributions and links, as log-likelihoods of linear predictors.
//!
//! A [`FamilySpec`] names a family, its link and its wrappers, and builds a [`Family`]. That fills
//! arrays with each row's log-likelihood and its exact derivatives, to the third order, in the
//! family's K predictors. Every parameter is a predictor, so any of them can have a formula. A
//! family never sees a design matrix, and a fitter never needs to know which family it has.
//!
//! ```
//! use loglik_families::{Derivatives, FamilySpec, Kind, Rows};
//!
//! let family = FamilySpec::new(Kind::Negbin).build()?;
//! let rows = Rows::new(&[0.0, 3.0, 7.0, 2.0]);
//! family.check(rows)?;
//!
//! // The predictors are ln mean and ln theta. The start has the mean of the counts.
//! let start = family.start(&family.summarise(rows, None));
//! let mut out = Derivatives::default();
//! family.evaluate(rows, &[&[start[0]; 4], &[start[1]; 4]], 2, &mut out);
//! assert!(out.first(0).iter().sum::<f64>().abs() < 1e-12);
//! assert!(out.second(0, 0).iter().all(|&curvature| curvature < 0.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod catalogue;
mod categorical;
mod check;
mod density;
mod derivatives;
mod engine;
mod error;
mod expectation;
mod family;
mod kind;
mod laws;
mod link;
mod nesting;
mod predictor;
mod properties;
mod quasi;
mod recession;
mod rows;
mod spec;
mod summary;
mod wrappers;

pub use density::Density;
pub use derivatives::Derivatives;
pub use error::{BadRow, Error};
pub use expectation::over_outcomes;
pub use family::Family;
pub use kind::{Kind, Labels};
pub use link::Link;
pub use loglik_distributions::{Real, Tails};
pub use nesting::Nesting;
pub use predictor::{Limit, Predictor, Role, Transform};
pub use properties::{Dispersion, Information, Properties, Support, Weights};
pub use recession::Form;
pub use rows::{Row, Rows};
pub use spec::{Censoring, FamilySpec, ZeroPart};
pub use summary::{Moments, Summary};
