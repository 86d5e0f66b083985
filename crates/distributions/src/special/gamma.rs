//! The logarithm of the gamma function and its derivatives, without branches.
//!
//! Stirling's series is applied at 8 or more, and smaller arguments are raised by
//! Γ(x + 8) = x (x + 1) ... (x + 7) Γ(x). Source: Abramowitz and Stegun (1964), 6.1.40 and 6.4.11.

use super::{
    LN_SQRT_2PI,
    elementary::{ln, polynomial},
};
use crate::Jet;

const SHIFT: f64 = 8.0;

/// Stirling's series in 1/x, 1/x³ and so on, differentiated `order` times.
const fn series(order: usize) -> [f64; 8] {
    let mut terms = [
        1.0 / 12.0,
        -1.0 / 360.0,
        1.0 / 1260.0,
        -1.0 / 1680.0,
        1.0 / 1188.0,
        -691.0 / 360_360.0,
        1.0 / 156.0,
        -3617.0 / 122_400.0,
    ];
    let mut step = 0;
    while step < 8 * order {
        terms[step % 8] *= -((2 * (step % 8) + 1 + step / 8) as f64);
        step += 1;
    }
    terms
}

/// The error of Stirling's formula at x >= 8. Derivatives beyond `order` may be left out.
#[cfg_attr(not(debug_assertions), inline(always))]
fn remainder(x: f64, order: usize) -> Jet {
    let r = 1.0 / x;
    let s = r * r;
    let mut jet = [r * polynomial(s, &const { series(0) }), 0.0, 0.0, 0.0];
    if order > 0 {
        jet[1] = s * polynomial(s, &const { series(1) });
        jet[2] = s * r * polynomial(s, &const { series(2) });
        jet[3] = s * s * polynomial(s, &const { series(3) });
    }
    jet
}

/// (x - 1/2) ln x - x: Stirling's formula without its constant.
#[cfg_attr(not(debug_assertions), inline(always))]
fn stirling(x: f64) -> Jet {
    let (ln_x, r) = (ln(x), 1.0 / x);
    [x * (ln_x - 1.0) - 0.5 * ln_x, ln_x - 0.5 * r, r + 0.5 * r * r, -r * r * (1.0 + r)]
}

/// ln(x (x + 1) ... (x + 7)).
#[cfg_attr(not(debug_assertions), inline(always))]
fn ln_rising(x: f64) -> Jet {
    // Pairing the factors from both ends gives u (u + 6) (u + 10) (u + 12), with u = x (x + 7).
    let (u, slope) = (x * (x + 7.0), 2.0 * x + 7.0);
    let product = u * (u + 6.0) * ((u + 10.0) * (u + 12.0));
    let r = 1.0 / product;
    let p1 = r * polynomial(u, &[720.0, 504.0, 84.0, 4.0]);
    let p2 = r * polynomial(u, &[504.0, 168.0, 12.0]);
    let p3 = r * (168.0 + 24.0 * u);
    let (second, third) = (p2 - p1 * p1, p3 - p1 * (3.0 * p2 - 2.0 * p1 * p1));
    let square = slope * slope;
    [ln(product), p1 * slope, second * square + 2.0 * p1, slope * (third * square + 6.0 * second)]
}

/// `a + factor * b` where `condition` holds, else `a`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn add_if(condition: bool, a: Jet, factor: f64, b: Jet) -> Jet {
    let sum = |i: usize| a[i] + if condition { factor * b[i] } else { 0.0 };
    [sum(0), sum(1), sum(2), sum(3)]
}

/// ln Γ(x), digamma, trigamma and tetragamma, for x >= 0.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn ln_gamma(x: f64, order: usize) -> Jet {
    let small = x < SHIFT;
    let raised = if small { x + SHIFT } else { x };
    let large = add_if(true, stirling(raised), 1.0, remainder(raised, order));
    let mut jet = add_if(small, large, -1.0, ln_rising(x));
    jet[0] = if (x == 1.0) | (x == 2.0) { 0.0 } else { jet[0] + LN_SQRT_2PI };
    jet[0] = if x == f64::INFINITY { x } else { jet[0] };
    jet[0] = if x < 0.0 { f64::NAN } else { jet[0] };
    jet
}

/// The error of Stirling's formula and its derivatives, for x > 0.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn stirling_error(x: f64, order: usize) -> Jet {
    let small = x < SHIFT;
    let raised = if small { x + SHIFT } else { x };
    let change = add_if(true, stirling(raised), -1.0, stirling(x));
    add_if(small, remainder(raised, order), 1.0, add_if(true, change, -1.0, ln_rising(x)))
}
