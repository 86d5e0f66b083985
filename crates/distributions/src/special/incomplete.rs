//! The regularised incomplete gamma and beta functions, as both log-tails.
//!
//! Series and continued fractions are summed in the caller's numbers, so they give derivatives in
//! the shapes too. Near the mean they take about the square root of the shape in terms.
//! Source: Abramowitz and Stegun (1964), 6.5.29 and 6.5.31; DiDonato and Morris (1992), ACM TOMS 18.

use super::log_peak;
use crate::{Positive, Real, Standard, Tails};

const TOLERANCE: f64 = 1e-15;
const MOST_TERMS: u32 = 1_000_000;

/// Beyond this shape the sums grow long, and the cube root is normal to about 1e-11.
const HUGE_SHAPE: f64 = 1e9;

/// b0 + a1 / (b1 + a2 / (b2 + ...)) by Lentz's method, with `term(m)` giving (am, bm).
fn continued_fraction<R: Real>(first: R, term: impl Fn(f64) -> (R, R)) -> R {
    let (mut fraction, mut c, mut d) = (first, first, R::from(0.0));
    for m in 1..MOST_TERMS {
        let (a, b) = term(m.into());
        d = (b + a * d).recip();
        c = b + a * c.recip();
        let change = c * d;
        fraction *= change;
        // Rounding in the derivatives can exceed any fixed tolerance, so this one widens.
        let left = (change - 1.0).size();
        if left.is_nan() || left < TOLERANCE * (1.0 + 1e-3 * f64::from(m)) * (c.size() * d.size()) {
            break;
        }
    }
    fraction
}

/// The tails of a gamma variable at `ratio` times its mean.
pub(crate) fn gamma<R: Real>(shape: Positive<R>, ratio: Positive<R>) -> Tails<R> {
    let (a, x) = (shape.value, shape.times(ratio).value.within(0.0, 1e300));
    if a.value() > HUGE_SHAPE && f64::abs(ratio.ln.value()) < 0.003 {
        let variance = a.recip() / 9.0;
        return Standard::Normal
            .log_tails(((ratio.ln / 3.0).exp_m1() + variance) / variance.sqrt());
    }
    let front = log_peak(shape) - a * ratio.ln.exp_excess();
    if x.value() >= a.value() + 1.0 {
        let gap = x - a + 1.0;
        let fraction = continued_fraction(gap, |m| ((a - m) * m, gap + 2.0 * m));
        return Tails::from_ln_lower(front - fraction.ln()).swapped();
    }
    let (mut sum, mut term) = (R::from(1.0), R::from(1.0));
    for n in 1..MOST_TERMS {
        term *= x * (a + f64::from(n)).recip();
        sum += term;
        if term.size().is_nan() || term.size() < 0.01 * TOLERANCE * sum.value() {
            break;
        }
    }
    Tails::from_ln_lower(front - shape.ln + sum.ln())
}

/// ln(x^a (1 - x)^b / B(a, b)), where `x` holds ln x and ln(1 - x).
pub(crate) fn beta_front<R: Real>(a: Positive<R>, b: Positive<R>, x: Tails<R>) -> R {
    let mean = Tails::of_shares(a, b);
    let peaks = log_peak(a) + log_peak(b) - log_peak(Positive::new(a.value + b.value));
    peaks + a.value * (x.lower - mean.lower) + b.value * (x.upper - mean.upper)
}

/// The tails of a beta variable with shapes `a` and `b`, where `x` holds ln x and ln(1 - x).
pub(crate) fn beta<R: Real>(a: Positive<R>, b: Positive<R>, x: Tails<R>) -> Tails<R> {
    let front = beta_front(a, b, x);
    let (a, b, x, y) = (a.value, b.value, x.lower.exp(), x.upper.exp());
    if ((a + 1.0) * y).value() > ((b + 1.0) * x).value() {
        Tails::from_ln_lower(front - beta_fraction(a, b, x, y).ln())
    } else {
        Tails::from_ln_lower(front - beta_fraction(b, a, y, x).ln()).swapped()
    }
}

/// Taking y = 1 - x apart from x leaves nothing to cancel when one shape is huge.
fn beta_fraction<R: Real>(a: R, b: R, x: R, y: R) -> R {
    let gap = a * y - b * x + 1.0;
    continued_fraction(a / (a + 1.0) * gap, |m| {
        let step = x / (a + (2.0 * m - 1.0));
        let shared = (b - m) * step * m;
        (
            (a + (m - 1.0)) * step * (a + b + (m - 1.0)) * shared,
            shared + m + (a + m) / (a + (2.0 * m + 1.0)) * (gap + (y + 1.0) * m),
        )
    })
}
