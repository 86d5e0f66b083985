//! The exponential, the logarithm and the arctangent without branches or calls, so that loops over
//! them vectorise.
//!
//! Each reduces its argument, as in Cody and Waite (1980), and applies a Chebyshev fit. They are
//! good to about one unit in the last place. No fused multiply-add is used, so every processor
//! gives the same digits.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, LOG2_E, SQRT_2};

/// ln 2 in two parts, the first short enough for its multiples to be exact.
const LN_2_HIGH: f64 = 0.6931471803691238;
const LN_2_LOW: f64 = 1.9082149292705877e-10;

/// Adding this, 1.5 * 2^52, rounds a number and leaves the integer in the low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;

/// (exp(r) - 1 - r) / r² for |r| <= ln(2) / 2.
const EXP_SERIES: [f64; 11] = [
    0.5,
    0.1666666666666667,
    0.04166666666666667,
    0.008333333333326136,
    0.001388888888888375,
    0.00019841269874815834,
    2.480158732554432e-5,
    2.7557255406285044e-6,
    2.7557273647451087e-7,
    2.5105214474751413e-8,
    2.0914685161418067e-9,
];

/// (2 atanh(s) - 2 s) / s³ in powers of s², for |s| <= 3 - 2 sqrt(2).
const LN_SERIES: [f64; 7] = [
    0.666666666666667,
    0.3999999999989945,
    0.28571428626001427,
    0.22222211130560726,
    0.18182889433757515,
    0.15331711346672997,
    0.14616576421644387,
];

/// (atan(s) - s) / s³ in powers of s², for |s| <= sqrt(2) - 1.
const ATAN_SERIES: [f64; 11] = [
    -0.3333333333333333,
    0.1999999999999548,
    -0.14285714284657894,
    0.11111111014561013,
    -0.09090904549884611,
    0.07692182535116648,
    -0.06664502215671447,
    0.058580687568615106,
    -0.05085030492810941,
    0.03921955253255129,
    -0.019162068915902577,
];

/// The polynomial with these coefficients, lowest power first.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn polynomial<const N: usize>(x: f64, coefficients: &[f64; N]) -> f64 {
    // Horner's rule on pairs halves the chain of operations that wait for one another.
    let square = x * x;
    let mut next = (N - 1) / 2 * 2;
    let mut sum = coefficients[next];
    if next + 1 < N {
        sum += coefficients[N - 1] * x;
    }
    while next > 0 {
        next -= 2;
        sum = sum * square + (coefficients[next] + coefficients[next + 1] * x);
    }
    sum
}

/// 2^k, from the sum of k and [`ROUNDER`], for |k| <= 1022.
#[inline(always)]
fn power_of_two(rounded: f64) -> f64 {
    f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52)
}

/// exp(x), exp(x) - 1 and exp(x) - 1 - x, for any x.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn exponentials(x: f64) -> [f64; 3] {
    let bounded = x.clamp(-750.0, 750.0);
    let k = (bounded * LOG2_E + ROUNDER) - ROUNDER;
    let r = (bounded - k * LN_2_HIGH) - k * LN_2_LOW;
    let excess = r * r * polynomial(r, &EXP_SERIES);
    // Scaling in two halves overflows and underflows just where the result does.
    let half = 0.5 * k + ROUNDER;
    let (first, second) = (power_of_two(half), power_of_two(k - (half - ROUNDER) + ROUNDER));
    let exp = (1.0 + (r + excess)) * first * second;
    let exp_m1 = if k == 0.0 { r + excess } else { exp - 1.0 };
    [exp, exp_m1, if k == 0.0 { excess } else { exp_m1 - x }]
}

/// exp(x), for any x.
#[inline(always)]
pub(crate) fn exp(x: f64) -> f64 {
    exponentials(x)[0]
}

/// ln x: minus infinity at zero, and NaN below it.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn ln(x: f64) -> f64 {
    const ROOT_HALF: u64 = FRAC_1_SQRT_2.to_bits();
    let subnormal = x < f64::MIN_POSITIVE;
    let normal = if subnormal { x * (1u64 << 54) as f64 } else { x };
    // The offset moves the mantissa from [1, 2) to [sqrt(1/2), sqrt(2)).
    let bits = normal.to_bits().wrapping_add(1f64.to_bits() - ROOT_HALF);
    let biased = f64::from_bits(ROUNDER.to_bits() | bits >> 52) - ROUNDER;
    let k = biased - if subnormal { 1077.0 } else { 1023.0 };
    let f = f64::from_bits((bits & ((1 << 52) - 1)).wrapping_add(ROOT_HALF)) - 1.0;
    let result = k * LN_2_HIGH + (ln_near_one(f) + k * LN_2_LOW);
    let edge = if x == 0.0 { f64::NEG_INFINITY } else { f64::NAN };
    let result = if x > 0.0 { result } else { edge };
    if x == f64::INFINITY { x } else { result }
}

/// ln(1 + f), for 1 + f between sqrt(1/2) and sqrt(2).
#[inline(always)]
fn ln_near_one(f: f64) -> f64 {
    let s = f / (2.0 + f);
    f - s * (f - s * s * polynomial(s * s, &LN_SERIES))
}

/// ln(1 + x) for x from 0 to 1, at half the cost of [`ln_1p`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn ln_1p_of_fraction(x: f64) -> f64 {
    let (f, shift) = if x > 0.414 { (0.5 * (x - 1.0), std::f64::consts::LN_2) } else { (x, 0.0) };
    ln_near_one(f) + shift
}

/// ln(1 + x): minus infinity at -1, and NaN below it.
#[inline(always)]
pub(crate) fn ln_1p(x: f64) -> f64 {
    ln_complement(-x, 1.0 + x)
}

/// ln(1 - p), given q = 1 - p to full relative precision.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn ln_complement(p: f64, q: f64) -> f64 {
    // Near 1, q has rounded away the low digits of p; the first-order term puts them back.
    let lost = ((1.0 - q) - p) / q;
    ln(q) + if (q > 0.5) & (q < 4.0) { lost } else { 0.0 }
}

/// The arctangent, for any x.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn atan(x: f64) -> f64 {
    let size = x.abs();
    let near =
        if size < SQRT_2 - 1.0 { (size, 1.0, 0.0) } else { (size - 1.0, size + 1.0, FRAC_PI_4) };
    let (rise, run, angle) = if size > SQRT_2 + 1.0 { (-1.0, size, FRAC_PI_2) } else { near };
    let s = rise / run;
    (angle + (s + s * s * s * polynomial(s * s, &ATAN_SERIES))).copysign(x)
}
