//! The standard errors behind links, lifetimes and location-scale distributions.

use std::f64::consts::{FRAC_1_PI, PI};

use crate::{
    Jet, Real, Tails,
    special::{LN_SQRT_2PI, elementary, normal},
};

/// A distribution on the whole line with location 0 and scale 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standard {
    /// The standard normal.
    Normal,
    /// F(z) = 1 / (1 + exp(-z)).
    Logistic,
    /// The smallest extreme value: F(z) = 1 - exp(-exp(z)).
    Extreme,
    /// F(z) = 1/2 + atan(z) / π.
    Cauchy,
}

/// exp(z) stops growing here, at 1e86, so that its cube is finite and a vanishing chance times an
/// enormous slope is 0, not NaN.
const EXTREME_LIMIT: f64 = 200.0;

impl Standard {
    /// The logarithm of the density at a finite `z`.
    #[inline(always)]
    pub fn log_density<R: Real>(self, z: R) -> R {
        match self {
            Standard::Normal => z.square() * -0.5 - LN_SQRT_2PI,
            Standard::Logistic => {
                let tails = self.log_tails(z);
                tails.lower + tails.upper
            }
            Standard::Extreme => z - z.exp(),
            Standard::Cauchy => -z.square().ln_1p() - PI.ln(),
        }
    }

    /// Both log-tails at `z`, each to full relative precision.
    #[inline(always)]
    pub fn log_tails<R: Real>(self, z: R) -> Tails<R> {
        let x = z.value();
        let (lower, upper) = match self {
            Standard::Normal => mirrored(x, normal::log_tails(x.abs())),
            Standard::Logistic => mirrored(x, logistic(x.abs())),
            Standard::Cauchy => mirrored(x, cauchy(x.abs())),
            Standard::Extreme => extreme(x),
        };
        Tails { lower: z.lift(lower), upper: z.lift(upper) }
    }

    /// The point with these tails.
    pub fn quantile(self, tails: Tails) -> f64 {
        let lesser = tails.lower.min(tails.upper);
        let sign = if tails.lower < tails.upper { -1.0 } else { 1.0 };
        match self {
            Standard::Logistic => tails.lower - tails.upper,
            Standard::Extreme if tails.lower < -40.0 => tails.lower,
            Standard::Extreme => (-tails.upper).ln(),
            _ if (tails.lower + tails.upper).is_nan() => f64::NAN,
            _ if tails.lower == tails.upper => 0.0,
            Standard::Cauchy => sign / (PI * lesser.exp()).tan(),
            Standard::Normal => sign * normal_beyond(lesser),
        }
    }
}

/// The lower and upper tails at z of a symmetric distribution, from the lesser and greater at |z|.
#[cfg_attr(not(debug_assertions), inline(always))]
fn mirrored(z: f64, (lesser, greater): (Jet, Jet)) -> (Jet, Jet) {
    let pick = |a: f64, b: f64| if z < 0.0 { a } else { b };
    let (a, b) = (lesser, greater);
    (
        [pick(a[0], b[0]), pick(-a[1], b[1]), pick(a[2], b[2]), pick(-a[3], b[3])],
        [pick(b[0], a[0]), pick(-b[1], a[1]), pick(b[2], a[2]), pick(-b[3], a[3])],
    )
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn logistic(z: f64) -> (Jet, Jet) {
    let odds = elementary::exp(-z);
    let ln_p = -elementary::ln_1p_of_fraction(odds);
    let p = 1.0 / (1.0 + odds);
    let q = odds * p;
    let (second, third) = (-p * q, p * q * (p - q));
    ([ln_p - z, -p, second, third], [ln_p, q, second, third])
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn extreme(z: f64) -> (Jet, Jet) {
    let hazard = elementary::exp(z.clamp(-700.0, EXTREME_LIMIT));
    let [q, minus_p, _] = elementary::exponentials(-hazard);
    let ratio = hazard * q / -minus_p;
    // 1 - hazard - ratio, which cancels when the hazard is small.
    let series = -hazard * (0.5 + hazard * (1.0 / 12.0 - hazard * hazard / 720.0));
    let gap = if hazard < 1e-3 { series } else { 1.0 - hazard - ratio };
    let ln_p = if z < -700.0 { z } else { elementary::ln_complement(q, -minus_p) };
    let upper = if z < -700.0 { 0.0 } else { -hazard };
    ([ln_p, ratio, ratio * gap, ratio * (gap * (gap - ratio) - hazard)], [upper; 4])
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn cauchy(z: f64) -> (Jet, Jet) {
    let q = elementary::atan(1.0 / z) * FRAC_1_PI;
    let r = 1.0 / (1.0 + z * z);
    let (slope, bend) = (-2.0 * z * r, (6.0 - 8.0 * r) * r);
    let jet = |value: f64, h: f64| {
        [value, h, h * (slope - h), h * (bend - 3.0 * h * slope + 2.0 * h * h)]
    };
    let (lesser, greater) = (elementary::ln(q), elementary::ln_1p(-q));
    (jet(lesser, -r * FRAC_1_PI / q), jet(greater, r * FRAC_1_PI / (1.0 - q)))
}

/// The z >= 0 whose upper normal tail has this logarithm.
fn normal_beyond(ln_tail: f64) -> f64 {
    let t = (-2.0 * ln_tail).sqrt();
    if t > 1e100 {
        return t;
    }
    // Abramowitz and Stegun 26.2.22 is within 0.003, and each step of Halley's cubes the error.
    let mut z = t - (2.30753 + 0.27061 * t) / (1.0 + t * (0.99229 + 0.04481 * t));
    for _ in 0..3 {
        let [value, slope, bend, _] = normal::log_tails(z).0;
        let step = (value - ln_tail) / slope;
        z -= step / (1.0 - 0.5 * step * bend / slope);
    }
    z
}
