//! Both log-tails of the standard normal and their derivatives, without branches.
//!
//! For z >= 0 the hazard is z + 1/(z + c(z)), the start of Laplace's continued fraction, and c is
//! a rational fit good to 1e-16. That form gives the derivatives without cancellation however far
//! out z is.

use super::{
    LN_SQRT_2PI,
    elementary::{exp, ln, ln_1p_of_fraction, polynomial},
};
use crate::Jet;

const NUMERATOR: [f64; 11] = [
    1.2533141373155003,
    1.5842505037351642,
    1.0237767162632119,
    0.4354396489251516,
    0.1334397986245575,
    0.0305971778816413,
    0.005303624809426858,
    0.0006868271479040606,
    6.388033885338377e-05,
    3.889701510998252e-06,
    1.2004134014664147e-07,
];
const DENOMINATOR: [f64; 12] = [
    1.0,
    1.6065040016646874,
    1.296214611473052,
    0.6835951360309078,
    0.2597047022052389,
    0.07429853585604479,
    0.016305491471483545,
    0.0027469126647087557,
    0.00034924812622053974,
    3.212023143690322e-05,
    1.9448507554991404e-06,
    6.002067007332072e-08,
];

/// The c(z) of the continued fraction.
#[cfg_attr(not(debug_assertions), inline(always))]
fn remainder(z: f64) -> f64 {
    // Beyond 1e20, c is too small to count, and its polynomials would overflow.
    let bounded = if z > 1e20 { 1e20 } else { z };
    polynomial(bounded, &NUMERATOR) / polynomial(bounded, &DENOMINATOR)
}

/// The density at any z, and P(Z <= z).
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn density_and_cdf(z: f64) -> (f64, f64) {
    let (density, inner) = (exp(-0.5 * z * z - LN_SQRT_2PI), z.abs() + remainder(z.abs()));
    let lesser = density * inner / (z.abs() * inner + 1.0);
    (density, if z < 0.0 { lesser } else { 1.0 - lesser })
}

/// ln P(Z > z) and ln P(Z <= z) for z >= 0: the lesser tail, then the greater.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn log_tails(z: f64) -> (Jet, Jet) {
    let c = remainder(z);
    let excess = 1.0 / (z + c);
    let hazard = z + excess;
    let ln_density = -0.5 * z * z - LN_SQRT_2PI;
    let slope = hazard * excess;
    let lesser = [ln_density - ln(hazard), -hazard, -slope, slope * (c - 2.0 * excess)];

    let density = exp(ln_density);
    let r = density / (hazard - density);
    let ratio = hazard * r;
    let bend = ratio * (z + ratio);
    (lesser, [-ln_1p_of_fraction(r), ratio, -bend, bend * (z + 2.0 * ratio) - ratio])
}
