//! Tests that see only the public API.

use proptest::test_runner::{Config, RngSeed};

/// A property test of so many seeded `cases`. To fuzz, set `PROPTEST_CASES` and `PROPTEST_RNG_SEED`.
pub fn seeded(cases: u32) -> Config {
    let given = Config { failure_persistence: None, ..Config::default() };
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { given.cases } else { cases };
    let rng_seed =
        if given.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { given.rng_seed };
    Config { cases, rng_seed, ..given }
}
