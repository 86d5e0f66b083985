//! Fit statistical models by every likelihood principle.
