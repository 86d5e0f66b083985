//! What can be asked of a prediction, and what comes back.

mod types;

pub use types::*;
