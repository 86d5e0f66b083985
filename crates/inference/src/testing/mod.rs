//! The kinds of test, and their results.

mod types;

pub use types::*;
