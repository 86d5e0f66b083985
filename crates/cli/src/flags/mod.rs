//! The flags, a group to a file. A group only copies its values into the library's options, which
//! decide what goes together.

mod dependence;
mod family;
mod global;
mod inference;
mod mixed;
mod penalty;
mod reading;
mod rows;
mod solving;
pub(crate) mod values;

pub(crate) use dependence::Dependence;
pub(crate) use family::Family;
pub(crate) use global::Global;
pub(crate) use inference::Inference;
pub(crate) use mixed::Mixed;
pub(crate) use penalty::Penalty;
pub(crate) use reading::Reading;
pub(crate) use rows::Rows;
pub(crate) use solving::Solving;

/// The help of every DATA argument.
pub(crate) const DATA: &str =
    "A CSV, TSV, Parquet or xlsx file, - for standard input, or example:NAME";

/// The help of every MODEL argument.
pub(crate) const MODEL: &str = "A model saved by `fit --save`";
