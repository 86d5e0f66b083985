//! All the pairs of an exchangeable normal group at once, in time linear in its rows.
//!
//! A pair's density depends on its residuals only through the squares of their sum and of their
//! difference. Over a group of m, with mean e and centred sum of squares W, those add up to
//! (m - 2) W + 2 m (m - 1) e^2 and to m W.

use std::f64::consts::TAU;
use std::ops::Range;

use loglik_linalg::{axpy, sum};
use loglik_optim::Order;

use super::tally::Tally;
use super::terms::Deviation;
use crate::choices::Margin;

/// What the squared sum and the squared difference of a pair's residuals take from its log density.
#[inline(always)]
pub(crate) fn square_weights(margin: Margin, precision: f64, rho: f64) -> [f64; 2] {
    let of_sum = if margin == Margin::Normal { 0.25 * precision / (1.0 + rho) } else { 0.0 };
    [of_sum, 0.25 * precision / (1.0 - rho)]
}

/// The parameters that every pair shares.
pub(super) struct Exchangeable {
    pub(super) margin: Margin,
    pub(super) deviation: Deviation,
    /// The correlation, if there is one. Its coordinate follows the deviation's.
    pub(super) rho: Option<f64>,
}

impl Exchangeable {
    /// Adds `times` the group that has these `rows` of the window, and these residuals.
    pub(super) fn add(&self, tally: &mut Tally, rows: Range<usize>, residuals: &[f64], times: f64) {
        let (size, rho) = (rows.len() as f64, self.rho.unwrap_or(0.0));
        let Deviation { coordinate: scale, ln, inverse } = self.deviation;
        let [of_sum, of_gap] = square_weights(self.margin, times * inverse * inverse, rho);
        let mean = sum(residuals) / size;
        let within: f64 = residuals.iter().map(|e| (e - mean) * (e - mean)).sum();
        let sums = of_sum * ((size - 2.0) * within + 2.0 * size * (size - 1.0) * mean * mean);
        let (gaps, pairs) = (of_gap * size * within, times * size * (size - 1.0) / 2.0);
        let (together, apart) = ((1.0 + rho).recip(), (1.0 - rho).recip());
        let (responses, constant) = match self.margin {
            Margin::Normal => (2.0, 0.5 * (together * apart).ln() - TAU.ln()),
            _ => (1.0, -0.5 * (2.0 * TAU).ln()),
        };
        tally.value += pairs * (constant - responses * ln) - sums - gaps;
        tally.gradient[scale] += 2.0 * (sums + gaps) - responses * pairs;
        let correlation = self.rho.map(|_| scale + 1);
        if let Some(k) = correlation {
            tally.gradient[k] += 0.5 * pairs * (apart - together) + sums * together - gaps * apart;
        }
        let pulls = |e: f64| {
            let through_sums = (size - 2.0) * (e - mean) + 2.0 * (size - 1.0) * mean;
            (2.0 * of_sum * through_sums, 2.0 * of_gap * size * (e - mean))
        };
        for (row, &e) in rows.clone().zip(residuals) {
            tally.slopes[row] = pulls(e).0 + pulls(e).1;
        }
        if tally.order != Order::Hessian {
            return;
        }

        tally.hessian[(scale, scale)] -= 4.0 * (sums + gaps);
        if let Some(k) = correlation {
            let with_scale = 2.0 * (gaps * apart - sums * together);
            tally.hessian[(k, scale)] += with_scale;
            tally.hessian[(scale, k)] += with_scale;
            tally.hessian[(k, k)] += (0.5 * pairs - 2.0 * sums) * together * together
                + (0.5 * pairs - 2.0 * gaps) * apart * apart;
        }
        let mut totals = vec![0.0; scale];
        rows.clone().flat_map(|row| tally.design.entries(row)).for_each(|(j, x)| totals[j] += x);
        for (row, &e) in rows.zip(residuals) {
            tally.bends[row] = -2.0 * (of_sum * (size - 2.0) + of_gap * size);
            let mixed = tally.mixed.column_mut(row);
            axpy(of_gap - of_sum, &totals, &mut mixed[..scale]);
            mixed[scale] = -2.0 * tally.slopes[row];
            if let Some(k) = correlation {
                mixed[k] = pulls(e).1 * apart - pulls(e).0 * together;
            }
        }
    }
}
