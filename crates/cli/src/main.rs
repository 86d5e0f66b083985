//! The loglik command line.

fn main() {}
