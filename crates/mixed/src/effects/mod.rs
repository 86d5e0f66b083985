//! What linear and generalised mixed models share: the random effects, and their sparse algebra.

mod covariances;
mod design;
mod errors;
mod factorisation;
mod inverse;
mod pattern;
mod pivot;
mod products;
mod replication;

mod saved;
pub(crate) mod small;
mod solve;
mod terms;
#[cfg(test)]
mod tests;

pub(crate) use covariances::semidefinite_factor;
pub use covariances::{Covariances, Entry, Term};
pub use design::{Effects, Grouping};
pub use errors::Conditional;
pub use factorisation::Factorisation;
pub use inverse::SelectedInverse;
pub use pivot::Pivot;
pub use products::CrossProducts;
pub use replication::Replication;

pub use saved::SavedEffects;
pub use terms::RandomTerms;
