//! How a command fails: what it says, and its exit status.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::ops::Range;
use std::process::ExitCode;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use loglik::report::{PlotError, printable};

const SYSTEM: u8 = 1;
const USAGE: u8 = 2;
const NO_ESTIMATE: u8 = 3;

#[derive(Debug)]
pub(crate) enum Failure {
    Library(loglik::Error),
    /// The flags contradict each other, or would do harm.
    Usage(String),
    Writing {
        name: String,
        cause: io::Error,
    },
    Drawing(PlotError),
    /// The result has been printed, but its estimate does not exist or was not reached. Holds the
    /// reason, unless the user has just seen it.
    NoEstimate(Option<String>),
}

impl<E: Into<loglik::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Library(error.into())
    }
}

impl Failure {
    pub(crate) fn writing(name: impl Display, cause: io::Error) -> Self {
        Self::Writing { name: name.to_string(), cause }
    }

    /// Tells the user, and gives the exit status.
    pub(crate) fn report(self) -> ExitCode {
        let (status, message, place) = match &self {
            Self::Library(error) => {
                (if error.is_io() { SYSTEM } else { USAGE }, error.to_string(), error.place())
            }
            Self::Usage(message) => (USAGE, message.clone(), None),
            // The reader has seen enough, as `head` does.
            Self::Writing { cause, .. } if cause.kind() == io::ErrorKind::BrokenPipe => {
                return ExitCode::SUCCESS;
            }
            Self::Writing { name, cause } => {
                (SYSTEM, format!("cannot write {name}: {cause}"), None)
            }
            Self::Drawing(error) => (SYSTEM, error.to_string(), None),
            Self::NoEstimate(Some(reason)) => (NO_ESTIMATE, reason.clone(), None),
            Self::NoEstimate(None) => return NO_ESTIMATE.into(),
        };
        complain(&rendered(&message, place));
        status.into()
    }
}

/// Writes a line to standard error, which may be closed.
pub(crate) fn complain(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// The message, with a caret under the `place` in a formula.
fn rendered(message: &str, place: Option<(&str, Range<usize>)>) -> String {
    let message = printable(message);
    let mut group = Group::with_title(Level::ERROR.primary_title(message.as_ref()));
    if let Some((text, span)) = place.filter(|(text, span)| text.get(span.clone()).is_some()) {
        // Spaces of the same length keep the span in place, and nothing acts on the terminal.
        let blanked =
            |c: char| if c.is_control() && c != '\n' { " ".repeat(c.len_utf8()) } else { c.into() };
        let snippet = Snippet::source(text.chars().map(blanked).collect::<String>());
        group = group.element(snippet.annotation(AnnotationKind::Primary.span(span)));
    }
    let coloured = io::stderr().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    if coloured { Renderer::styled() } else { Renderer::plain() }.term_width(100).render(&[group])
}
