//! Reads a short decimal number in one 64-bit word, without a branch on its sign or length.
//! The digits are combined as in Lemire (2021), Number parsing at a gigabyte per second.

use std::ops::Range;

const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
const POWERS_OF_TEN: [f64; 8] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];

/// The value of `text[cell]` if it is an optional minus and up to eight digits and decimal marks.
///
/// The digits and the power of ten are exact, so their quotient is correctly rounded.
#[inline(always)]
pub(super) fn short_decimal(text: &[u8], cell: Range<usize>, mark: u8) -> Option<f64> {
    let bytes = text.get(cell.start..)?.first_chunk::<9>()?;
    let negative = usize::from(bytes[0] == b'-');
    let length = (cell.end - cell.start).wrapping_sub(negative);
    if !(1..=8).contains(&length) {
        return None;
    }
    let word = u64::from_le_bytes(*bytes[negative..].first_chunk()?);
    let mut digits = (word ^ (EACH_BYTE * u64::from(b'0'))) << (8 * (8 - length));
    let others = (digits.wrapping_add(EACH_BYTE * 0x76) | digits) & (EACH_BYTE * 0x80);
    let mut decimals = 0;
    if others != 0 {
        let shift = others.trailing_zeros() - 7;
        if others & (others - 1) != 0 || (digits >> shift) as u8 != mark ^ b'0' || length == 1 {
            return None;
        }
        let before = (1 << shift) - 1;
        digits = (digits & before) << 8 | digits & (!before << 8);
        decimals = 7 - shift as usize / 8;
    }
    let magnitude = f64::from(combine(digits)) / POWERS_OF_TEN[decimals];
    Some(f64::from_bits(magnitude.to_bits() | (negative as u64) << 63))
}

/// The number whose eight digits are the bytes of `digits`, the first being the lowest byte.
#[inline(always)]
fn combine(digits: u64) -> u32 {
    let pairs = (digits.wrapping_mul(1 + (10 << 8)) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(1 + (100 << 16)) >> 16) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(1 + (10_000 << 32)) >> 32) as u32
}
