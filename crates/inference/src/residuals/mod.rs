//! The kinds of residual, and what comes with them.

mod types;

pub use types::*;
