//! Hashes that are the same on every machine, and the random streams that they seed.
//! Source: Steele, Lea and Flood (2014), Fast splittable pseudorandom number generators.

use rand::SeedableRng;
use rand_pcg::Pcg64;

/// A hash of `value` that depends on all that went into `state`, and on their order.
#[inline]
pub(crate) fn mix(state: u64, value: u64) -> u64 {
    let mut bits = (state.rotate_left(23) ^ value).wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// The stream of one resample, draw or row, which no other task's progress can disturb.
pub(crate) fn stream(seed: u64, task: &[usize]) -> Pcg64 {
    Pcg64::seed_from_u64(task.iter().fold(mix(0, seed), |state, &part| mix(state, part as u64)))
}
