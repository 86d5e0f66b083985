//! Pseudo-likelihood by linearisation and by conditionals.
