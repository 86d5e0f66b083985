//! The loops under every family: rows in vector lanes, dual numbers, and the chain rule on arrays.

pub(crate) mod chain;
pub(crate) mod lanes;
pub(crate) mod linked;
pub(crate) mod term;
