//! The further work that can follow a fit while its rows are at hand.

mod types;

pub use types::*;
