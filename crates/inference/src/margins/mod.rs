//! The options and results of average marginal effects.

mod types;

pub use types::*;
