//! Linear and generalised mixed models by restricted and maximum likelihood.

pub mod effects;
pub mod generalised;
