//! Small bivariate normal probabilities, in logarithms and without cancellation.
//!
//! The sum and the difference of the two variables are independent. Given the difference, the
//! rectangle is an interval of the sum, so one integral of a positive, log-concave function is left.

use super::Rectangle;
use super::corner::Corner;
use crate::{Standard, Tails, integrate};

/// The integrand is cut where its logarithm has fallen by this much.
const FALL: f64 = 40.0;
/// The logarithm's curvature is at least 1, so it has fallen that far within this distance.
const REACH: f64 = 9.0;

/// The log-probability of a rectangle that is not empty.
#[cold]
pub(super) fn log_probability(rectangle: &Rectangle) -> f64 {
    let Rectangle { low, high, rho } =
        if rectangle.rho < 0.0 { rectangle.mirrored(1) } else { *rectangle };
    if rho.is_nan() || rho >= 1.0 || !(low[0] < high[0] && low[1] < high[1]) {
        return f64::NAN;
    }
    // X = along U + across V and Y = along U - across V.
    let (along, across) = ((0.5 * (1.0 + rho)).sqrt(), (0.5 * (1.0 - rho)).sqrt());
    let log_integrand = |v: f64| {
        let from = (low[0] - across * v).max(low[1] + across * v);
        let to = (high[0] - across * v).min(high[1] + across * v);
        Standard::Normal.log_density(v) + log_between(from / along, to / along)
    };
    let meeting = |x: f64, y: f64| 0.5 * (x - y) / across;
    let support = (meeting(low[0], high[1]), meeting(high[0], low[1]));
    let mode = mode(&log_integrand, support);
    let peak = log_integrand(mode);
    if !peak.is_finite() {
        return peak;
    }
    let end = |mut step: f64| {
        while log_integrand(mode + 0.5 * step) < peak - FALL {
            step *= 0.5;
        }
        mode + step
    };
    let (from, to) = (end((support.0 - mode).max(-REACH)), end((support.1 - mode).min(REACH)));
    let kinks = [meeting(low[0], low[1]), meeting(high[0], high[1])];
    let mut cuts = vec![from, mode, to];
    cuts.extend(kinks.into_iter().filter(|&kink| from < kink && kink < to));
    cuts.sort_by(f64::total_cmp);

    let integrand = |points: [f64; 16]| points.map(|v| (log_integrand(v) - peak).exp());
    // The logarithm's rounding error grows with its size.
    let tolerance = 1e-10 + 1e-15 * peak.abs();
    let piece = |ends: &[f64]| integrate(integrand, ends[0], ends[1], tolerance);
    peak + cuts.windows(2).map(piece).sum::<f64>().ln()
}

/// A corner's derivatives over the rectangle's probability, whose logarithm is `ln`. An edge's slope
/// is not split between its two corners, which would cancel, but goes whole to the upper one.
#[cold]
pub(super) fn corner(rectangle: &Rectangle, upper: [bool; 2], ln: f64) -> Corner {
    let (limits, Rectangle { low, high, rho }) = (rectangle.limits(upper), *rectangle);
    let root = ((1.0 - rho) * (1.0 + rho)).sqrt();
    let given = |axis: usize, other: f64| (other - rho * limits[axis]) / root;
    let margin = |axis: usize| Standard::Normal.log_density(limits[axis]) - ln;
    let edge = |axis: usize| match upper[1 - axis] {
        true => margin(axis) + log_between(given(axis, low[1 - axis]), given(axis, high[1 - axis])),
        false => f64::NEG_INFINITY,
    };
    let density = (margin(0) + Standard::Normal.log_density(given(0, limits[1]))).exp() / root;
    Corner { limits, rho, value: 0.0, edges: [edge(0).exp(), edge(1).exp()], density }
}

fn log_between(from: f64, to: f64) -> f64 {
    let tails = |z: f64| match z {
        f64::NEG_INFINITY => Tails::below_all(),
        f64::INFINITY => Tails::above_all(),
        _ => Standard::Normal.log_tails(z),
    };
    let ln = tails(from).log_probability_up_to(tails(to));
    if from < to && !ln.is_nan() { ln } else { f64::NEG_INFINITY }
}

/// The golden-section search of a concave function that stays below -v^2 / 2.
fn mode(function: &impl Fn(f64) -> f64, (from, to): (f64, f64)) -> f64 {
    const SHORT: f64 = 0.381_966_011_250_105_1;
    let margin = (0.5 * (to - from)).min(1.0);
    let inside = (from + margin).max(0.0).min(to - margin);
    let mut best = (inside, function(inside));
    let bound = (-2.0 * best.1).sqrt();
    let (mut from, mut to) = (from.max(-bound), to.min(bound));
    for _ in 0..200 {
        if (to - from) * (1.0 + bound) < 0.1 {
            break;
        }
        let far = if to - best.0 > best.0 - from { to } else { from };
        let point = best.0 + SHORT * (far - best.0);
        let mut other = (point, function(point));
        if other.1 > best.1 {
            std::mem::swap(&mut best, &mut other);
        }
        if other.0 < best.0 { from = other.0 } else { to = other.0 }
    }
    best.0
}
