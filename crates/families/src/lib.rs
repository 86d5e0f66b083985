//! Response distributions and links, as log-likelihoods of linear predictors.

mod catalogue;
mod categorical;
mod check;
mod derivatives;
mod engine;
mod error;
mod expectation;
mod family;
mod kind;
mod laws;
mod link;
mod predictor;
mod properties;
mod quasi;
mod recession;
mod rows;
mod spec;
mod summary;
mod wrappers;

pub use derivatives::Derivatives;
pub use error::{BadRow, Error};
pub use family::Family;
pub use kind::{Kind, Labels};
pub use link::Link;
pub use loglik_distributions::Tails;
pub use predictor::{Limit, Predictor, Role, Transform};
pub use properties::{Dispersion, Information, Properties, Support, Weights};
pub use recession::Form;
pub use rows::{Row, Rows};
pub use spec::{Censoring, FamilySpec, ZeroPart};
pub use summary::{Moments, Summary};
