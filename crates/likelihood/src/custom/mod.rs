//! A likelihood that the user writes: a distribution with free parameters, or one row's
//! log-likelihood.

mod blame;
mod compiler;
mod edges;
mod estimator;
mod findings;
mod language;
mod model;
mod objective;
mod search;
mod spec;
mod squares;
mod terms;
#[cfg(test)]
mod tests;
mod variance;

pub use estimator::Custom;
pub use model::{CustomModel, RowLaws};
pub use spec::CustomSpec;
pub(crate) use variance::compile_variance;
