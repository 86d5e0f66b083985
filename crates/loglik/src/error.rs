//! Every way in which a request can fail.

use loglik_likelihood::Error as ModelError;

/// A fault in the input or the request, or a failure to read or write.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The data, the formulas or the options are at fault.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// A saved model cannot be read or written.
    #[error("cannot {action} `{path}`: {source}")]
    Io {
        /// "read" or "write".
        action: &'static str,
        /// The file.
        path: String,
        /// What the system said.
        source: std::io::Error,
    },
    /// A file is not a saved model that this release can open.
    #[error("{name} {fault}")]
    Saved {
        /// The file.
        name: String,
        /// What is wrong with it, and the way out.
        fault: String,
    },
}

/// The result of a request.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Whether the system failed, rather than the input being wrong.
    pub fn is_io(&self) -> bool {
        match self {
            Self::Model(ModelError::Table(error)) => error.is_io(),
            other => matches!(other, Self::Io { .. }),
        }
    }

    /// The text at fault and the bytes of it to point at, if the fault is in a formula or an expression.
    pub fn place(&self) -> Option<(&str, std::ops::Range<usize>)> {
        match self {
            Self::Model(ModelError::Formula(error)) => Some((&error.text, error.span.clone()?)),
            _ => None,
        }
    }

    /// A request without meaning; the message names one that has.
    pub(crate) fn refused(message: impl Into<String>) -> Self {
        ModelError::Refused(message.into()).into()
    }
}

impl From<loglik_table::Error> for Error {
    fn from(error: loglik_table::Error) -> Self {
        Self::Model(error.into())
    }
}

impl From<loglik_formula::Error> for Error {
    fn from(error: loglik_formula::Error) -> Self {
        Self::Model(error.into())
    }
}

impl From<loglik_families::Error> for Error {
    fn from(error: loglik_families::Error) -> Self {
        Self::Model(error.into())
    }
}
