//! What linear and generalised mixed models share: the random effects, and their sparse algebra.

mod covariances;
mod design;
mod errors;
mod factorisation;
mod independence;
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
mod turning;

pub(crate) use covariances::semidefinite_factor;
pub use covariances::{Covariances, Entry, Term};
pub use design::{Effects, Grouping};
pub(crate) use errors::Conditional;
pub use factorisation::Factorisation;
pub(crate) use independence::{clusters_of_groups, independent_units};
pub use inverse::SelectedInverse;
pub(crate) use pivot::Pivot;
pub use products::CrossProducts;
pub(crate) use replication::Replication;

pub use saved::SavedEffects;
pub use terms::RandomTerms;
