//! Whether an estimate exists: separation, boundaries, and what a solver's last state means.

mod cone;
mod forms;
mod rows;
mod separation;
mod subspace;
mod verdict;

pub use rows::RowRecession;
pub use separation::{Conditions, Recession, Separation};
pub use verdict::Verdict;
