//! Model formulas, expressions and frozen design specifications.

mod error;
mod expr;
pub mod limits;

pub use error::{Error, ErrorKind, near_miss};
pub use expr::{Argument, BinaryOp, Expr, ExprKind, Sign, UnaryOp, quote_name};
