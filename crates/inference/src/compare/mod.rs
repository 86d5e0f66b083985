//! The result of comparing models.

mod types;

pub use types::*;
