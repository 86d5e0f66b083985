//! A variance function that the user writes, whose deviance is found by quadrature.

use std::{array::from_fn, fmt};

use loglik_blocks::wide;
use loglik_distributions::{Real, integrate};

use super::VarianceFunction;
use crate::engine::linked::Space;

/// An integral that grows from its start as a lower power of the distance is taken to diverge.
const LEAST_ORDER: f64 = 0.04;
/// The distance from a zero of the variance within which it is a plain power.
const NEAR: f64 = 1e-7;
/// How far from a zero of the variance a divergent integral starts.
const STANDOFF: f64 = 1e-4;
const TOLERANCE: f64 = 1e-10;

/// Replaces each mean by its variance.
type Function = dyn Fn(&mut [f64]) + Send + Sync;

pub(crate) struct UserVariance(pub(crate) Box<Function>);

impl fmt::Debug for UserVariance {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("UserVariance")
    }
}

/// NaN unless the variance is positive, since the mean is then outside the domain.
fn positive(variance: f64) -> f64 {
    if variance > 0.0 { variance } else { f64::NAN }
}

impl UserVariance {
    fn at<const N: usize>(&self, mut means: [f64; N]) -> [f64; N] {
        self.0(&mut means);
        means
    }

    /// The integral of (t - y) / V(t) from y, where the variance is `at_y`, to the mean.
    ///
    /// If the variance vanishes at y so fast that this diverges, as mu² does at 0, it starts a
    /// little way off, which changes the value only by a constant.
    fn integral(&self, y: f64, at_y: f64, mean: f64) -> f64 {
        // A response beyond a zero of the variance cannot be integrated to, so that zero stands for it.
        let edge = if y * mean < 0.0 && positive(self.at([0.0])[0]).is_nan() { 0.0 } else { y };
        if edge == y && at_y > 0.0 {
            let one_sign = (mean / y).is_normal() && mean / y > 0.0;
            return if one_sign {
                self.geometric(y, 0.0, y, mean)
            } else {
                self.crowded(y, y, 2.0, mean, |_| None)
            };
        }
        // Over a short distance from the edge, the integral grows as that distance to this order.
        let side = (mean - edge).signum();
        let [far, near] = self.at([edge + side * 1e-6, edge + side * NEAR]);
        let whole = if edge == y { 2.0 } else { 1.0 };
        let order = whole - (far / near).log10();
        // Higher terms of the variance blur a whole order, which alone leaves the integrand smooth.
        let order = if (order - order.round()).abs() < 1e-3 { order.round() } else { order };
        if order > LEAST_ORDER {
            // Beside an edge that is not 0 a distance is lost to rounding, so that law stands in.
            let law = |distance: f64| {
                (edge != 0.0 && distance < NEAR)
                    .then(|| near * (distance / NEAR).powf(whole - order))
            };
            self.crowded(y, edge, 2.0 / order, mean, law)
        } else {
            self.geometric(y, edge, edge + side * STANDOFF, mean)
        }
    }

    /// The integral from `start`, in the logarithm of the distance from a `pole`. A variance that
    /// is near a power of that distance leaves a smooth integrand.
    fn geometric(&self, y: f64, pole: f64, start: f64, mean: f64) -> f64 {
        let distance = start - pole;
        let change = (mean - start) / distance;
        let end = if change > -0.5 { change.ln_1p() } else { ((mean - pole) / distance).ln() };
        let integrand = |logarithms: [f64; 16]| {
            let (mut points, mut numerators) = ([0.0; 16], [0.0; 16]);
            wide(
                #[inline(always)]
                || {
                    for (i, u) in logarithms.into_iter().enumerate() {
                        let slope = distance * Real::exp(u);
                        points[i] = pole + slope;
                        numerators[i] = slope * (start - y + distance * Real::exp_m1(u));
                    }
                },
            );
            let variances = self.at(points);
            from_fn(|i| numerators[i] / positive(variances[i]))
        };
        integrate(integrand, 0.0, end, TOLERANCE)
    }

    /// The integral from `start`, in s with t = start + (mean - start) s^`power`. The nodes crowd
    /// towards the start, where a vanishing variance makes the integrand steep.
    /// `known` may give the variance at a distance from the start.
    fn crowded(
        &self,
        y: f64,
        start: f64,
        power: f64,
        mean: f64,
        known: impl Fn(f64) -> Option<f64>,
    ) -> f64 {
        let integrand = |s: [f64; 16]| {
            let (mut distances, mut numerators) = ([0.0; 16], [0.0; 16]);
            wide(
                #[inline(always)]
                || {
                    for (i, s) in s.into_iter().enumerate() {
                        distances[i] = (mean - start) * Real::exp(power * Real::ln(s));
                        numerators[i] = power * distances[i] / s * (start - y + distances[i]);
                    }
                },
            );
            let variances = self.at(distances.map(|distance| start + distance));
            let variance = |i: usize| positive(known(distances[i].abs()).unwrap_or(variances[i]));
            from_fn(|i| if numerators[i] == 0.0 { 0.0 } else { numerators[i] / variance(i) })
        };
        integrate(integrand, 0.0, 1.0, TOLERANCE)
    }

    /// The variance's first two derivatives, by differences over a step that it barely changes in.
    /// `beside` holds the variances one `step` below and above the mean.
    fn slopes(&self, mean: f64, variance: f64, mut step: f64, mut beside: [f64; 2]) -> (f64, f64) {
        for _ in 0..12 {
            let [below, above] = beside;
            if (above - below).abs() < 1e-3 * variance {
                let bend = (above - 2.0 * variance + below) / (step * step);
                return ((above - below) / (2.0 * step), bend);
            }
            step *= 0.1;
            beside = self.at([mean - step, mean + step]);
        }
        (0.0, 0.0)
    }
}

impl VarianceFunction for UserVariance {
    const SPACE: Space = Space::Real;

    fn variance(&self, [mean, _]: [f64; 2]) -> f64 {
        positive(self.at([mean])[0])
    }

    fn half_deviance<R: Real>(&self, y: f64, [mean, _]: [R; 2]) -> R {
        let mu = mean.value();
        let step = 1e-4 * if mu == 0.0 { 1.0 } else { mu.abs() };
        // A call of the user's function costs more than a point does, so these go in one.
        let mut points = [mu, y, mu - step, mu + step];
        self.0(&mut points[..if R::ORDER > 1 { 4 } else { 2 }]);
        let [variance, at_y, below, above] = points;
        let variance = positive(variance);
        if variance.is_nan() {
            // A mean that has reached a response on the edge fits it perfectly.
            return if mu == y { 0.0 } else { f64::NAN }.into();
        }
        let (slope, bend) =
            if R::ORDER > 1 { self.slopes(mu, variance, step, [below, above]) } else { (0.0, 0.0) };
        let first = (mu - y) / variance;
        let second = (1.0 - first * slope) / variance;
        let third = -(2.0 * second * slope + first * bend) / variance;
        mean.lift([self.integral(y, at_y, mu), first, second, third])
    }

    fn objection(&self, y: f64) -> Option<&'static str> {
        let [variance] = self.at([y]);
        (variance < 0.0 || variance.is_nan()).then_some(
            "--variance is negative or undefined at this response; give a variance that covers \
             the response's range",
        )
    }
}
