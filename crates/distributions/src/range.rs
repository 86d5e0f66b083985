//! The studentised range, behind Tukey's simultaneous comparisons.
//!
//! Both of its integrals (Harter 1960, Ann. Math. Statist. 31) have smooth integrands that vanish
//! at the ends, for which the trapezoid rule converges geometrically.

use std::cell::RefCell;
use std::collections::HashMap;

use crate::special::{LN_SQRT_2PI, log_peak};
use crate::{Positive, Real, Standard, Tails, invert};

/// The range of several normal means over an independent estimate of their standard deviation.
///
/// Its degrees of freedom may be infinite. Calls share their inner integrals, so later ones cost little.
#[derive(Clone, Debug)]
pub struct StudentisedRange {
    groups: f64,
    /// The chance that the range exceeds a width, by the bits of that width's logarithm.
    known: RefCell<HashMap<u64, f64>>,
}

impl StudentisedRange {
    /// The distribution for two or more means.
    pub fn new(groups: usize) -> Self {
        Self { groups: groups as f64, known: RefCell::default() }
    }

    /// P(Q > q), to about ten digits however small it is.
    pub fn sf(&self, q: f64, df: f64) -> f64 {
        if self.groups < 2.0 || df <= 0.0 || (q + df).is_nan() {
            f64::NAN
        } else if q <= 0.0 {
            1.0
        } else if df > 1e14 || q.is_infinite() {
            self.range_exceeds(q).min(1.0)
        } else {
            self.averaged_over_spread(q, df).min(1.0)
        }
    }

    /// The q with P(Q <= q) = `probability`.
    pub fn quantile(&self, probability: f64, df: f64) -> f64 {
        let tails = |ln_q: f64| Tails::from_lower(self.sf(ln_q.exp(), df)).swapped();
        invert::solve(Tails::from_lower(probability), (1.3, 0.3), tails).exp()
    }

    /// The integral over the logarithm of the width. Its nodes are multiples of a power of two, and so recur.
    fn averaged_over_spread(&self, q: f64, df: f64) -> f64 {
        let (shape, ln_q, mut known) = (Positive::new(0.5 * df), q.ln(), self.known.borrow_mut());
        let longest = (0.5 / df.sqrt()).min(0.25 / (1.0 + self.groups.ln()));
        let (step, peak) = (longest.log2().floor().exp2(), log_peak(shape));
        let centre = ln_q - (q / (2.0 * df).sqrt()).hypot(1.0).ln();
        2.0 * trapezoid((centre / step).round() * step, step, |ln_width| {
            let exceeds = known.entry(ln_width.to_bits());
            let exceeds = *exceeds.or_insert_with(|| self.range_exceeds(ln_width.exp()));
            (peak - shape.value * (2.0 * (ln_width - ln_q)).exp_excess()).exp() * exceeds
        })
    }

    /// The chance that the range of standard normals exceeds `width`: an integral over the
    /// largest, of the chance that some other is more than `width` below it.
    fn range_exceeds(&self, width: f64) -> f64 {
        let (others, ln_groups) = (self.groups - 1.0, self.groups.ln());
        if width > 60.0 {
            return 0.0;
        } else if ln_groups + others * (width.ln() - LN_SQRT_2PI) < -38.0 {
            return 1.0;
        }
        let term = |z: f64| {
            let below = Standard::Normal.log_tails(z).lower;
            let far = Standard::Normal.log_tails(z - width).lower;
            let some_far = -(others * (far - below).min(0.0).ln_1m_exp()).exp_m1();
            (Standard::Normal.log_density(z) + others * below).exp() * some_far
        };
        self.groups * trapezoid(ln_groups.sqrt().max(0.5 * width), 0.7 / (1.0 + ln_groups), term)
    }
}

/// The integral over the whole line of a function whose one peak is near `centre`.
fn trapezoid(centre: f64, step: f64, mut function: impl FnMut(f64) -> f64) -> f64 {
    let mut sum = function(centre);
    for step in [step, -step] {
        for i in 1..20_000 {
            let next = function(centre + step * f64::from(i));
            sum += next;
            if next <= 1e-14 * sum {
                break;
            }
        }
    }
    step * sum
}
