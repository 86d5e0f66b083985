//! Typed columns read from data files.
