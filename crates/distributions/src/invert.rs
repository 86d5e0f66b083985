//! Quantiles by solving for a log-tail, which is nearly linear or quadratic however far out.

use crate::{Real, Standard, Tails, Univariate};

/// The t at which the increasing `tails` meet `target`, sought from `start` in growing steps.
pub(crate) fn solve<R: Real>(
    target: Tails,
    (start, step): (f64, f64),
    tails: impl Fn(f64) -> Tails<R>,
) -> f64 {
    if target.lower.min(target.upper) == f64::NEG_INFINITY {
        return f64::INFINITY.copysign(target.lower - target.upper);
    }
    let point = |t: f64| (t, tails(t).values().beyond(target));
    let mut near = point(start);
    let mut step = -step.copysign(near.1);
    let mut far = point(start + step);
    while near.1 * far.1 > 0.0 && far.0.is_finite() {
        step *= 2.0;
        (near, far) = (far, point(far.0 + step));
    }
    if near.1.is_nan() || far.1.is_nan() { f64::NAN } else { narrow(near, far, point) }
}

/// Regula falsi with the Illinois rule, and bisection where an end's value is infinite.
fn narrow(mut a: (f64, f64), mut b: (f64, f64), point: impl Fn(f64) -> (f64, f64)) -> f64 {
    for iteration in 0..200 {
        if a.1 == 0.0 {
            return a.0;
        }
        let secant = b.0 - b.1 * (b.0 - a.0) / (b.1 - a.1);
        let trusted = (a.1 - b.1).is_finite() && (iteration < 10 || iteration % 2 == 0);
        let next = if trusted { secant } else { 0.5 * (a.0 + b.0) };
        if b.1 == 0.0 || !b.0.is_finite() || (b.0 - a.0).abs() <= 1e-15 * b.0.abs().max(0.1) {
            break;
        }
        let next = point(next);
        a = if next.1 * b.1 > 0.0 { (a.0, 0.5 * a.1) } else { b };
        b = next;
    }
    b.0
}

/// A start for the logarithm of a positive variable, and a step of about its spread.
fn logarithmic_start<R: Real>(law: &impl Univariate<R>, target: Tails) -> (f64, f64) {
    let mean = law.mean().value();
    let spread = (law.variance().value().sqrt() / mean).clamp(1e-12, 1.0);
    let start = mean.ln() + spread * Standard::Normal.quantile(target).clamp(-5.0, 5.0);
    if start.is_finite() { (start, 0.5 * spread) } else { (0.0, 1.0) }
}

/// The quantile of a continuous variable above zero.
pub(crate) fn positive<R: Real>(law: &impl Univariate<R>, target: Tails) -> f64 {
    solve(target, logarithmic_start(law, target), |t| law.log_tails(t.exp().into())).exp()
}

/// A small quantile by adding up probabilities, which costs less than one tail. `None` where
/// rounding could change the answer.
///
/// Each probability of a Poisson, binomial or negative binomial count is a + b / k times the one
/// before, and the mean and variance fix a and b (Panjer 1981, ASTIN Bulletin 12).
fn count_up<R: Real>(law: &impl Univariate<R>, target: Tails) -> Option<f64> {
    const MOST: u32 = 400;
    const DOUBT: f64 = 1e-10;
    let (mean, ln_zero) = (law.mean().value(), law.log_kernel(0.0.into()).value());
    if !(mean < 0.5 * f64::from(MOST) && ln_zero > -500.0) {
        return None;
    }
    let ratio = mean / law.variance().value();
    let (a, wanted) = (1.0 - ratio, target.lower.exp());
    let b = mean * ratio - a;
    let (mut below, mut probability) = (0.0, ln_zero.exp());
    for k in (0..MOST).map(f64::from) {
        if below + probability > wanted + DOUBT {
            return (below < wanted - DOUBT).then_some(k);
        }
        below += probability;
        probability *= a + b / (k + 1.0);
    }
    None
}

/// The quantile of a Poisson, binomial or negative binomial count of at most `most`.
pub(crate) fn count<R: Real>(law: &impl Univariate<R>, most: f64, target: Tails) -> f64 {
    if let Some(count) = count_up(law, target) {
        return count;
    }
    let spread = law.variance().value().sqrt();
    let guess = law.mean().value() + spread * Standard::Normal.quantile(target).clamp(-5.0, 5.0);
    if target.upper == f64::NEG_INFINITY {
        return most;
    } else if target.lower == f64::NEG_INFINITY {
        return 0.0;
    } else if !guess.is_finite() {
        return guess.abs();
    }
    // The allowance makes the quantile of a value's own rounded tail that value.
    let allowance = (1e-13 + 1e-15 * spread.min(1e6)) * (1.0 - target.lower.min(target.upper));
    let reached = |k: f64| law.log_tails(k.into()).values().beyond(target) >= -allowance;
    let (mut low, mut high, mut step) =
        (-1.0, guess.round().min(most).max(0.0), spread.ceil() + 1.0);
    while high < most && !reached(high) {
        (low, high, step) = (high, (high + step).min(most), 2.0 * step);
    }
    loop {
        let middle = (0.5 * (low + high)).floor().max(high - step);
        if middle <= low || middle >= high {
            return high;
        }
        (low, high) = if reached(middle) { (low, middle) } else { (middle, high) };
        step *= 2.0;
    }
}
