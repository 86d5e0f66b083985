//! The solvers on problems whose answers are known.

#![allow(clippy::unwrap_used)]

mod climbing;
mod constraints;
mod endings;
mod problems;
mod variants;
