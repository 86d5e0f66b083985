//! Each verb's arguments, and the few calls to the library that carry it out.

pub(crate) mod completions;
pub(crate) mod examples;
pub(crate) mod fit;
