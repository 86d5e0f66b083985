//! Project tasks: reports, benchmarks and the race.

fn main() {}
