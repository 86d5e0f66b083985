//! The studentised range, behind Tukey's simultaneous comparisons.
//!
//! Both of its integrals (Harter 1960, Ann. Math. Statist. 31) have smooth integrands that vanish
//! at the ends, for which the trapezoid rule converges geometrically.

use crate::{Positive, Real, Standard, Tails, invert, special::log_peak};

/// The range of several normal means over an independent estimate of their standard deviation.
#[derive(Clone, Copy, Debug)]
pub struct StudentisedRange {
    groups: f64,
    df: f64,
}

impl StudentisedRange {
    /// The distribution for two or more means, and degrees of freedom that may be infinite.
    pub fn new(groups: usize, df: f64) -> Self {
        Self { groups: groups as f64, df }
    }

    /// P(Q > q), to about ten digits however small it is.
    pub fn sf(&self, q: f64) -> f64 {
        if self.groups < 2.0 || self.df <= 0.0 || (q + self.df).is_nan() {
            f64::NAN
        } else if q <= 0.0 {
            1.0
        } else if self.df > 1e14 || q.is_infinite() {
            self.range_exceeds(q).min(1.0)
        } else {
            self.averaged_over_spread(q).min(1.0)
        }
    }

    /// P(Q <= q), to about ten decimals.
    pub fn cdf(&self, q: f64) -> f64 {
        1.0 - self.sf(q)
    }

    /// The q with P(Q <= q) = `probability`.
    pub fn quantile(&self, probability: f64) -> f64 {
        let tails = |ln_q: f64| Tails::from_lower(self.sf(ln_q.exp())).swapped();
        invert::solve(Tails::from_lower(probability), (1.3, 0.3), tails).exp()
    }

    /// The integral over the logarithm of the estimated standard deviation.
    fn averaged_over_spread(&self, q: f64) -> f64 {
        let shape = Positive::new(0.5 * self.df);
        let step = (0.4 / self.df.sqrt()).min(0.25 / (1.0 + self.groups.ln()));
        let centre = -(q / (2.0 * self.df).sqrt()).hypot(1.0).ln();
        let peak = log_peak(shape);
        let term = |i: i32| {
            let u = centre + step * f64::from(i);
            (peak - shape.value * (2.0 * u).exp_excess()).exp() * self.range_exceeds(q * u.exp())
        };
        let mut sum = term(0);
        for direction in [1, -1] {
            for i in 1..20_000 {
                let next = term(direction * i);
                sum += next;
                if next <= 1e-14 * sum {
                    break;
                }
            }
        }
        2.0 * step * sum
    }

    /// The chance that the range of standard normals exceeds `width`: an integral over the
    /// largest, of the chance that some other is more than `width` below it.
    fn range_exceeds(&self, width: f64) -> f64 {
        if width > 60.0 {
            return 0.0;
        }
        let others = self.groups - 1.0;
        let step = 0.7 / (1.0 + self.groups.ln());
        let term = |i: i32| {
            let z = 0.5 * width + step * f64::from(i);
            let below = Standard::Normal.log_tails(z).lower;
            let far = Standard::Normal.log_tails(z - width).lower;
            let some_far = -(others * (far - below).min(0.0).ln_1m_exp()).exp_m1();
            (Standard::Normal.log_density(z) + others * below).exp() * some_far
        };
        let reach = (8.5 / step) as i32;
        self.groups * step * (-reach..=reach).map(term).sum::<f64>()
    }
}
