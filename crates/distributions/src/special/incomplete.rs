//! The regularised incomplete gamma and beta functions, as both log-tails.
//!
//! Series and continued fractions are summed in the caller's numbers, so they give derivatives in
//! the shapes too. Near the mean they take about the square root of the shape in terms.
//! Source: Abramowitz and Stegun (1964), 6.5.29 and 6.5.31; DiDonato and Morris (1992), ACM TOMS 18.

use super::log_peak;
use crate::{Positive, Real, Standard, Tails};

const TOLERANCE: f64 = 1e-15;
const MOST_TERMS: u32 = 1_000_000;

/// Beyond this shape, within this share of the mean, the sums grow long and an expansion is exact.
const HUGE_SHAPE: f64 = 1e5;
const NEAR_MEAN: f64 = 0.01;
/// Beyond this shape, away from the mean, the sums change no digit of a logarithm.
const VAST_SHAPE: f64 = 1e30;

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
    if a.value() > HUGE_SHAPE && f64::abs(ratio.ln.value()) < NEAR_MEAN {
        return Standard::Normal.log_tails(normal_deviate(a, ratio.ln.exp_m1()));
    }
    let front = log_peak(shape) - a * ratio.ln.exp_excess();
    if a.value() > VAST_SHAPE {
        let lesser = Tails::from_ln_lower(front);
        return if ratio.ln.value() > 0.0 { lesser.swapped() } else { lesser };
    }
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

/// The normal quantile of a gamma variable of shape `a` that exceeds its mean by a small share.
/// Source: Temme (1992), Mathematics of Computation 58.
fn normal_deviate<R: Real>(a: R, excess: R) -> R {
    const ROOT: [f64; 7] = [
        1.0,
        -1.0 / 3.0,
        7.0 / 36.0,
        -73.0 / 540.0,
        1331.0 / 12960.0,
        -22409.0 / 272160.0,
        372571.0 / 5443200.0,
    ];
    const FIRST: [f64; 4] = [-1.0 / 3.0, 1.0 / 36.0, 1.0 / 1620.0, -7.0 / 6480.0];
    const SECOND: [f64; 2] = [-7.0 / 405.0, -7.0 / 2592.0];
    let series =
        |terms: &[f64], x: R| terms.iter().rev().fold(R::from(0.0), |sum, &term| sum * x + term);
    // The signed root of the deviance over the shape.
    let (root, small) = (excess * series(&ROOT, excess), a.recip());
    let corrected = |x: R| root - (series(&FIRST, x) + series(&SECOND, x) * small) * small;
    corrected(corrected(corrected(root))) * a.sqrt()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vast_shape_needs_no_sum_though_the_value_overflows() {
        let tails = gamma(Positive::new(1e300), Positive::from_ln(10.0));
        let expected = -1e300 * (10f64.exp() - 11.0);
        assert!(tails.lower == 0.0 && (tails.upper / expected - 1.0).abs() < 1e-12);
    }

    /// The references are by mpmath, to 40 digits.
    #[test]
    fn the_expansion_for_a_huge_shape_keeps_both_tails() {
        for (a, x, expected) in [
            (100_001.0, 100_001.0, [-0.692_306_494_020_381_1, -0.693_988_574_448_067_4]),
            (2e5, 198_100.0, [-11.496_902_852_894_903, -1.016_156_825_300_228_3e-5]),
            (2e5, 201_900.0, [-1.138_225_650_359_725_3e-5, -11.383_460_553_261_58]),
            (1e7, 1.0005e7, [-0.058_626_660_242_309_54, -2.865_735_855_254_173]),
        ] {
            let ratio = Positive::from_ln(f64::ln_1p((x - a) / a));
            let Tails { lower, upper } = gamma(Positive::new(a), ratio);
            for (found, expected) in [lower, upper].into_iter().zip::<[f64; 2]>(expected) {
                assert!((found / expected - 1.0).abs() < 1e-12, "{found} is not {expected}");
            }
        }
    }
}
