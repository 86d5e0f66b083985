//! The options and results of least-squares means.

mod types;

pub use types::*;
