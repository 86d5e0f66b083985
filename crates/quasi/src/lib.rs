//! Quasi-likelihood and generalised estimating equations.
