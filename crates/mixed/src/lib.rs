//! Linear and generalised mixed models by restricted and maximum likelihood.
