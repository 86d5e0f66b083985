//! What can be wrong with a formula, and where in its text.

use std::ops::Range;

/// A refusal. It displays as one sentence that names the fault and the way out.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The kind of fault.
    pub kind: ErrorKind,
    /// The fault and the way out.
    pub message: String,
    /// The formula or expression at fault; empty if `span` is `None`.
    pub text: String,
    /// The bytes of `text` to point at.
    pub span: Option<Range<usize>>,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The text does not parse.
    Syntax,
    /// A column, function, argument or level does not exist.
    Unknown,
    /// The text parses, but asks for something that has no meaning.
    Usage,
    /// The data hold a value that cannot be used.
    Value,
    /// A stated limit would be passed.
    Limit,
    /// A saved specification contradicts itself.
    Corrupt,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), text: String::new(), span: None }
    }

    pub(crate) fn at(mut self, text: &str, span: Range<usize>) -> Self {
        self.text = text.to_owned();
        self.span = Some(span);
        self
    }
}

/// The candidate that `name` is most likely a misspelling of, if any is close.
pub fn near_miss<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let allowed = name.chars().count().div_ceil(3).min(3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= 4 * allowed && name.len() < 200)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= allowed)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}
