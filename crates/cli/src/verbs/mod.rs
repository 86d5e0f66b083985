//! Each verb's arguments, and the few calls to the library that carry it out.

pub(crate) mod compare;
pub(crate) mod completions;
pub(crate) mod custom;
pub(crate) mod examples;
pub(crate) mod fit;
mod job;
pub(crate) mod margins;
pub(crate) mod means;
pub(crate) mod predict;
pub(crate) mod report;
pub(crate) mod residuals;
mod saved;
pub(crate) mod simulate;
pub(crate) mod test;
