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

/// The advice for a `name` that is not among the `candidates`: the near miss, or else a list.
pub(crate) fn choices<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 12;
    let candidates: Vec<&str> = candidates.into_iter().collect();
    if let Some(near) = loglik_table::nearest(name, candidates.iter().copied()) {
        return format!("did you mean `{near}`?");
    }
    let shown: Vec<String> = candidates.iter().take(SHOWN).map(|c| format!("`{c}`")).collect();
    let rest = if candidates.len() > SHOWN { " and others" } else { "" };
    if shown.is_empty() {
        return "there are none".into();
    }
    format!("choose from {}{rest}", shown.join(", "))
}

/// The error for a saved specification that no fit could have written.
pub(crate) fn corrupt(what: impl std::fmt::Display) -> Error {
    let message = format!("the saved model is damaged in {what}; fit and save it again");
    Error::new(ErrorKind::Corrupt, message)
}
