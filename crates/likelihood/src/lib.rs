//! Least squares and maximum likelihood, existence, covariances and the fitted model.
