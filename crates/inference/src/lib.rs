//! Predictions, residuals, tests, profiles, the bootstrap, means and margins.
