//! All the pairs of an exchangeable normal group at once, in time linear in its rows.
//!
//! A pair's density depends on its residuals only through the squares of their sum and of their
//! difference. Over a group of m, with mean e and centred sum of squares W, those add up to
//! (m - 2) W + 2 m (m - 1) e^2 and to m W.

use std::ops::Range;

use loglik_linalg::{axpy, sum};
use loglik_optim::Order;

use super::squares::Squares;
use super::tally::Tally;
use super::terms::Deviation;
use crate::choices::Margin;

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
        let squares = Squares::new(self.margin, times * inverse * inverse, rho);
        let mean = sum(residuals) / size;
        let within: f64 = residuals.iter().map(|e| (e - mean) * (e - mean)).sum();
        let sums = (size - 2.0) * within + 2.0 * size * (size - 1.0) * mean * mean;
        let density = squares.density(ln, times * size * (size - 1.0) / 2.0, [sums, size * within]);
        let count = 1 + usize::from(self.rho.is_some());
        tally.value += density.value;
        (0..count).for_each(|a| tally.gradient[scale + a] += density.first[a]);
        let pull = |e: f64| {
            squares.pull([(size - 2.0) * (e - mean) + 2.0 * (size - 1.0) * mean, size * (e - mean)])
        };
        rows.clone().zip(residuals).for_each(|(row, &e)| tally.slopes[row] = pull(e)[0]);
        if tally.order != Order::Hessian {
            return;
        }

        for (a, b) in (0..count * count).map(|k| (k / count, k % count)) {
            tally.hessian[(scale + a, scale + b)] += density.second[a][b];
        }
        let (mut totals, [bend, across]) = (vec![0.0; scale], squares.bends());
        rows.clone().flat_map(|row| tally.design.entries(row)).for_each(|(j, x)| totals[j] += x);
        for (row, &e) in rows.zip(residuals) {
            // The totals hold the row itself, which is no partner of its own.
            tally.bends[row] = (size - 1.0) * bend - across;
            let ([slope, turn], mixed) = (pull(e), tally.mixed.column_mut(row));
            axpy(0.5 * across, &totals, &mut mixed[..scale]);
            mixed[scale..scale + count].copy_from_slice(&[-2.0 * slope, turn][..count]);
        }
    }
}
