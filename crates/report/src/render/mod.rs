//! A [`Document`] in each format.

pub(crate) mod csv;
pub(crate) mod grid;
pub(crate) mod json;
pub(crate) mod markup;

use std::fmt;

use loglik_likelihood::choices;
use serde::{Deserialize, Serialize};

use crate::Document;
use crate::number::DEFAULT_DIGITS;
use markup::Markup;

choices! {
    /// The notation in which a result is written.
    Format {
        /// Aligned plain text.
        Table = "table",
        /// One JSON object.
        Json = "json",
        /// One rectangle of comma-separated values.
        Csv = "csv",
        /// GitHub's Markdown.
        Markdown = "markdown",
        /// A LaTeX fragment, which needs the package `booktabs`.
        Latex = "latex",
    }
}

impl Format {
    /// How the format marks up text for people; none if it is for programs.
    pub(crate) fn markup(self) -> Option<Markup> {
        match self {
            Self::Table => Some(Markup::Plain),
            Self::Markdown => Some(Markup::Markdown),
            Self::Latex => Some(Markup::Latex),
            Self::Json | Self::Csv => None,
        }
    }
}

/// A format with its precision.
#[derive(Clone, Copy, Debug)]
pub struct Notation {
    /// The format.
    pub format: Format,
    /// Significant digits: by default four for people, and all of them in JSON and CSV.
    pub digits: Option<usize>,
}

impl From<Format> for Notation {
    fn from(format: Format) -> Self {
        Self { format, digits: None }
    }
}

impl Notation {
    pub(crate) fn shown_digits(self) -> usize {
        self.digits.unwrap_or(DEFAULT_DIGITS)
    }
}

impl Document {
    /// The whole text, ending with a line break.
    pub fn render(&self, notation: impl Into<Notation>) -> String {
        let notation = notation.into();
        let bytes = match notation.format.markup() {
            Some(markup) => return markup.document(self, notation.shown_digits()),
            None if notation.format == Format::Json => json::document(self, notation.digits),
            None => csv::document(self, notation.digits),
        };
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl fmt::Display for Document {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.render(Format::Table))
    }
}
