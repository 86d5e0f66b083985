//! The 16-point Gauss-Legendre rule, adaptive integration with it, and Gauss-Hermite rules.
//!
//! The first is written out as constants so that the bivariate normal's loop over it vectorises.
//! Its error is judged by null rules, as in Berntsen and Espelid (1991), ACM TOMS 17.

use std::num::NonZeroUsize;

use gauss_quad::GaussHermite;

/// Enough to isolate a few kinks or singular points.
const MOST_HALVINGS: u32 = 200;

/// On the unit interval.
pub(crate) const NODES: [f64; 16] = [
    0.005299532504175033,
    0.02771248846338371,
    0.06718439880608412,
    0.12229779582249849,
    0.19106187779867811,
    0.2709916111713863,
    0.35919822461037054,
    0.4524937450811813,
    0.5475062549188188,
    0.6408017753896295,
    0.7290083888286137,
    0.8089381222013219,
    0.8777022041775016,
    0.9328156011939158,
    0.9722875115366163,
    0.994700467495825,
];

pub(crate) const WEIGHTS: [f64; 16] = [
    0.013576229705877048,
    0.031126761969323947,
    0.04757925584124639,
    0.06231448562776694,
    0.07479799440828837,
    0.08457825969750127,
    0.09130170752246179,
    0.09472530522753425,
    0.09472530522753425,
    0.09130170752246179,
    0.08457825969750127,
    0.07479799440828837,
    0.06231448562776694,
    0.04757925584124639,
    0.031126761969323947,
    0.013576229705877048,
];

/// The weights times the Legendre polynomial of this degree: a rule that gives 0 for every
/// polynomial of a lower one.
const fn null_rule(degree: u32) -> [f64; 16] {
    let mut rule = WEIGHTS;
    let mut i = 0;
    while i < rule.len() {
        let (x, mut n, mut before) = (2.0 * NODES[i] - 1.0, 0.0, 0.0);
        while n < degree as f64 {
            (before, rule[i]) = (rule[i], ((2.0 * n + 1.0) * x * rule[i] - n * before) / (n + 1.0));
            n += 1.0;
        }
        i += 1;
    }
    rule
}

/// The integral over an interval, and the size of the integrand's two highest Legendre terms.
fn piece(function: &impl Fn([f64; 16]) -> [f64; 16], from: f64, to: f64) -> (f64, f64) {
    let values = function(NODES.map(|node| from + node * (to - from)));
    let [integral, even, odd] = const { [WEIGHTS, null_rule(14), null_rule(15)] }
        .map(|rule| (to - from) * rule.iter().zip(values).map(|(w, f)| w * f).sum::<f64>());
    (integral, even.abs() + odd.abs())
}

/// The integral from `from` to `to` of a `function` that takes sixteen points at a time.
///
/// An interval is halved until a polynomial of degree 13 follows the function there to `tolerance`
/// times the integral. The rule is exact to degree 31, so for a smooth function the error is near
/// the square of that.
///
/// ```
/// let one = loglik_distributions::integrate(|x| x.map(f64::recip), 1.0, 1f64.exp(), 1e-9);
/// assert!((one - 1.0).abs() < 1e-15);
/// ```
pub fn integrate(
    function: impl Fn([f64; 16]) -> [f64; 16],
    from: f64,
    to: f64,
    tolerance: f64,
) -> f64 {
    let (mut total, mut size, mut halvings) = (0.0, 0.0_f64, 0);
    let (mut next, mut waiting) = (Some((from, to)), Vec::new());
    while let Some((from, to)) = next {
        let (integral, roughness) = piece(&function, from, to);
        size = size.max(integral.abs());
        if roughness > tolerance * size && halvings < MOST_HALVINGS {
            let middle = 0.5 * (from + to);
            waiting.extend([(from, middle), (middle, to)]);
            halvings += 1;
        } else {
            total += integral;
        }
        next = waiting.pop();
    }
    total
}

/// The nodes z of the Gauss-Hermite rule for a standard normal variable, in order. Each has the
/// logarithm of its weight over exp(-z² / 2).
///
/// ```
/// let square = |(z, log_weight): (f64, f64)| z * z * (log_weight - 0.5 * z * z).exp();
/// assert!((loglik_distributions::hermite_rule(3).into_iter().map(square).sum::<f64>() - 1.0).abs() < 1e-14);
/// ```
pub fn hermite_rule(points: usize) -> Vec<(f64, f64)> {
    let degree = NonZeroUsize::new(points).unwrap_or(NonZeroUsize::MIN);
    let mut nodes = Vec::from_iter(
        GaussHermite::new(degree).nodes().map(|node| node * std::f64::consts::SQRT_2),
    );
    nodes.sort_by(f64::total_cmp);
    nodes.into_iter().map(|z| (z, log_weight(z, degree.get()))).collect()
}

/// The weight as the reciprocal of the summed squares of the Hermite functions. An eigenvector gives
/// the outer weights too few digits, and it is these that a heavy tail multiplies.
fn log_weight(z: f64, degree: usize) -> f64 {
    let (mut previous, mut current, mut total) = (0.0, (-0.25 * z * z).exp(), 0.0);
    for order in 0..degree {
        total += current * current;
        let next = (z * current - (order as f64).sqrt() * previous) / (order as f64 + 1.0).sqrt();
        (previous, current) = (current, next);
    }
    -total.ln()
}
