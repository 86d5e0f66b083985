//! Lasso, ridge, Firth's penalty and smooths.
