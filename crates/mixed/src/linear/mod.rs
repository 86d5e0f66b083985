//! Linear mixed models and correlated errors, by restricted or maximum likelihood.
//!
//! [`LinearMixed`] fits a formula. Beneath it, a [`LinearLikelihood`] takes any response and
//! weights, as the linearisation of a generalised model needs.

mod block;
mod checks;
mod climb;
mod data;
mod estimator;
mod field;
mod freedom;
mod grouped;
mod held;
mod likelihood;
mod marginal;
mod mean;
mod model;
mod patterns;
mod precise;
mod profile;
mod report;
mod sandwich;
mod sparse;
mod start;
mod tiles;
mod variance;

pub use climb::Summit;
pub use data::Observations;
pub use estimator::{LinearMixed, LinearOptions};
pub use freedom::Ddf;
pub use likelihood::{Evaluation, LinearLikelihood};
pub use model::LinearModel;
pub use sandwich::IndependentGroups;
pub use variance::Variance;
