//! Model formulas in R's notation: text, to terms, to a frozen specification, to columns.
//!
//! ```
//! use loglik_formula::{DesignSpec, Formula};
//! use loglik_table::Table;
//!
//! let table = Table::from_csv("y,x,group\n1,1,a\n3,2,b\n2,4,a\n5,NA,b\n4,8,b\n")?;
//! let formula = Formula::parse("y ~ scale(x) * group")?.expand(table.names())?;
//! let used = formula.drop_missing(&table, [])?;
//! let (spec, encoded) = DesignSpec::learn(&formula.fixed, &used)?;
//! assert_eq!(spec.names(), ["(Intercept)", "scale(x)", "group[b]", "scale(x):group[b]"]);
//! assert_eq!(encoded.design.rows, 4);
//!
//! // New rows get the centre, the scale and the levels of the first.
//! let new = spec.encode(&Table::from_csv("x,group\n3.75,b\n")?)?;
//! assert_eq!(new.design.width, 4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arguments;
mod bspline;
mod design;
mod error;
mod eval;
mod expr;
mod formula;
mod frozen;
mod grouping;
pub mod limits;
mod rows;
mod smooth;

pub use design::{DesignSpec, Encoded, FactorSpec, Input, InputKind, Summand, Term};
pub use error::{Error, ErrorKind};
pub use expr::{Argument, BinaryOp, Expr, ExprKind, Sign, UnaryOp};
pub use formula::{BasisKind, Formula, RandomTerm, Response, SmoothMargin, SmoothTerm, Terms};
pub use frozen::{Frozen, Unseen};
pub use grouping::Grouping;
pub use rows::{drop_missing, filter};
pub use smooth::{Penalty, Smooth};
