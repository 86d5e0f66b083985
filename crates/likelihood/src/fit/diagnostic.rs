//! What can be wrong with an estimate.

use serde::{Deserialize, Serialize};

crate::choices! {
    /// The kind of a [`Diagnostic`].
    Code {
        /// Some coefficients go to infinity as the likelihood rises to its limit.
        Separation = "separation",
        /// The likelihood rises without limit.
        Unbounded = "unbounded",
        /// The solver stopped before a maximum.
        NotConverged = "not-converged",
        /// Some parameters can move without changing the likelihood.
        NotIdentified = "not-identified",
        /// Some columns were dropped, being combinations of others.
        Collinear = "collinear",
        /// The maximum is on the edge of the parameters' range.
        Boundary = "boundary",
        /// The likelihood has more than one maximum.
        MultipleMaxima = "multiple-maxima",
    }
}

impl Code {
    /// Whether the estimate does not exist, or was not reached.
    pub fn is_failure(self) -> bool {
        matches!(
            self,
            Self::Separation | Self::Unbounded | Self::NotConverged | Self::NotIdentified
        )
    }
}

/// One thing that is wrong with an estimate, and what to do about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnostic {
    /// Its kind.
    pub code: Code,
    /// The cause and the remedies, in whole sentences.
    pub message: String,
    /// The terms that it concerns.
    pub terms: Vec<String>,
}

impl Diagnostic {
    pub(super) fn absorb(&mut self, message: &str, mut terms: Vec<String>) {
        if !self.message.contains(message) {
            self.message = format!("{} {message}", self.message);
        }
        terms.retain(|term| !self.terms.contains(term));
        self.terms.append(&mut terms);
    }
}
