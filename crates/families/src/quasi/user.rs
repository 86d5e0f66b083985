//! A variance function that the user writes, whose deviance is found by quadrature.

use std::fmt;

use loglik_distributions::Real;

use super::VarianceFunction;
use crate::engine::linked::Space;

/// The positive nodes of the eight-point Gauss-Legendre rule, with their weights.
const RULE: [(f64, f64); 4] = [
    (0.183_434_642_495_649_8, 0.362_683_783_378_362),
    (0.525_532_409_916_329, 0.313_706_645_877_887_3),
    (0.796_666_477_413_626_7, 0.222_381_034_453_374_48),
    (0.960_289_856_497_536_3, 0.101_228_536_290_376_26),
];

pub(crate) struct UserVariance(pub(crate) Box<dyn Fn(f64) -> f64 + Send + Sync>);

impl fmt::Debug for UserVariance {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("UserVariance")
    }
}

fn gauss(f: &dyn Fn(f64) -> f64, a: f64, b: f64) -> f64 {
    let (middle, half) = (0.5 * (a + b), 0.5 * (b - a));
    half * RULE.iter().map(|(x, w)| w * (f(middle - half * x) + f(middle + half * x))).sum::<f64>()
}

/// The integral from `a` to `b`, whose estimate by one rule is `whole`, by halving until it holds.
fn refine(f: &dyn Fn(f64) -> f64, (a, b): (f64, f64), whole: f64, budget: &mut u32) -> f64 {
    let middle = 0.5 * (a + b);
    let (left, right) = (gauss(f, a, middle), gauss(f, middle, b));
    // Halving gains sixteen bits on a smooth integrand, so the sum is far better than this test.
    let unsettled = (left + right - whole).abs() > 1e-9 * whole.abs();
    if unsettled && *budget > 0 && (b - a).abs() > 1e-9 {
        *budget -= 1;
        refine(f, (middle, b), right, budget) + refine(f, (a, middle), left, budget)
    } else {
        left + right
    }
}

impl UserVariance {
    /// The variance; NaN where it is not positive, which is outside the domain.
    fn positive(&self, mean: f64) -> f64 {
        Some(self.0(mean)).filter(|&variance| variance > 0.0).unwrap_or(f64::NAN)
    }

    /// Where the integral starts: at y, unless the variance vanishes there so fast that it
    /// diverges, as mu² does at 0. Starting a little way off changes the value only by a constant.
    fn origin(&self, y: f64, mean: f64) -> f64 {
        let side = (mean - y).signum();
        // A response beyond a zero of the variance cannot be integrated to, so that zero stands for it.
        let y = if y * mean < 0.0 && self.positive(0.0).is_nan() { 0.0 } else { y };
        let at = |distance: f64| self.0(y + side * distance);
        if self.0(y) > 0.0 || at(1e-6) < 80.0 * at(1e-7) { y } else { y + side * 1e-4 }
    }

    fn integral(&self, y: f64, mean: f64) -> f64 {
        let origin = self.origin(y, mean);
        // Nodes crowd towards the origin, where a vanishing variance makes the integrand steep.
        let integrand = |s: f64| {
            let t = origin + (mean - origin) * s * s;
            if t == y { 0.0 } else { 2.0 * s * (t - y) / self.positive(t) }
        };
        (mean - origin) * refine(&integrand, (0.0, 1.0), gauss(&integrand, 0.0, 1.0), &mut 200)
    }

    /// The variance's first two derivatives, by differences over a step that it barely changes in.
    fn slopes(&self, mean: f64, variance: f64) -> (f64, f64) {
        let mut step = 1e-4 * if mean == 0.0 { 1.0 } else { mean.abs() };
        for _ in 0..12 {
            let (below, above) = (self.0(mean - step), self.0(mean + step));
            if (above - below).abs() < 1e-3 * variance {
                let bend = (above - 2.0 * variance + below) / (step * step);
                return ((above - below) / (2.0 * step), bend);
            }
            step *= 0.1;
        }
        (0.0, 0.0)
    }
}

impl VarianceFunction for UserVariance {
    const SPACE: Space = Space::Real;

    fn variance(&self, [mean, _]: [f64; 2]) -> f64 {
        self.positive(mean)
    }

    fn half_deviance<R: Real>(&self, y: f64, [mean, _]: [R; 2]) -> R {
        let mu = mean.value();
        let variance = self.positive(mu);
        if variance.is_nan() {
            // A mean that has reached a response on the edge fits it perfectly.
            return if mu == y { 0.0 } else { f64::NAN }.into();
        }
        let (slope, bend) = if R::ORDER > 1 { self.slopes(mu, variance) } else { (0.0, 0.0) };
        let first = (mu - y) / variance;
        let second = (1.0 - first * slope) / variance;
        let third = -(2.0 * second * slope + first * bend) / variance;
        mean.lift([self.integral(y, mu), first, second, third])
    }

    fn objection(&self, y: f64) -> Option<&'static str> {
        let variance = self.0(y);
        (variance < 0.0 || variance.is_nan()).then_some(
            "--variance is negative or undefined at this response; give a variance that covers \
             the response's range",
        )
    }
}
