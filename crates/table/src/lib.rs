//! Typed columns read from data files.
//!
//! A [`Source`] reads only the columns that are asked for, in parallel, and refuses a file that
//! could be read in two ways. Columns that would not fit in memory go to temporary files.
//! Delimited text is always read; the features `gzip`, `parquet` and `xlsx` add those formats.
//!
//! ```
//! use loglik_table::{ReadOptions, Selection, Source};
//!
//! let source = Source::open("example:warpbreaks", &ReadOptions::default())?;
//! let table = source.read(&Selection::of(&["breaks", "tension"]))?;
//! assert_eq!(table.rows(), 54);
//! assert_eq!(*table.factor("tension")?.levels, ["H", "L", "M"]);
//! # Ok::<(), loglik_table::Error>(())
//! ```

mod cell;
mod classify;
mod collector;
mod column;
mod dates;
mod delimited;
mod error;
mod examples;
mod gathering;
mod input;
mod interner;
mod levels;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod source;
mod table;
#[cfg(feature = "xlsx")]
mod workbook;

pub use cell::number_label;
pub use column::{Column, Factor, Numbers};
pub use dates::iso_days;
pub use error::{Error, Result, nearest};
pub use examples::{Example, examples};
pub use options::{Progress, ReadOptions, Selection};
#[cfg(feature = "parquet")]
pub use parquet::ParquetWriter;
pub use source::{Batches, Source};
pub use table::Table;
