//! Results as tables in every format, plots, and the HTML page.
//!
//! A [`Document`] holds typed values, and each [`Format`] renders the same one. Users' text stays
//! text in all of them. [`tables`] makes the documents of fits and of what follows a fit, and a
//! [`RowWriter`] streams results that have a row for each row of the data. A [`Page`] sets a
//! document beside its [`Plot`]s.
//!
//! ```
//! use loglik_report::{Column, Document, Format, Section, Style};
//!
//! let columns = [
//!     Column::new("method", "Method", Style::Label, ["ml", "reml"]),
//!     Column::new("bias", "Bias", Style::Estimate, [-0.1, 0.001_234_56]),
//! ];
//! let document = Document { sections: vec![Section::rows("biases", "", columns)], ..Document::default() };
//! assert_eq!(document.render(Format::Csv), "method,bias\nml,-0.1\nreml,0.00123456\n");
//! assert!(document.render(Format::Markdown).contains("| reml   |  0.001235 |"));
//! ```

mod document;
mod escape;
pub mod figures;
mod number;
mod page;
mod plot;
mod render;
mod stream;
pub mod tables;

pub use document::{Cell, Column, Document, Section, Style};
pub use escape::printable;
pub use page::{Figure, Page};
pub use plot::{Axis, Plot, PlotError};
pub use render::{Format, Notation};
pub use stream::RowWriter;
