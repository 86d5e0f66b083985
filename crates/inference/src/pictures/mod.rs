//! The numbers behind the pictures of a fit: effects, calibration and the fitted distribution.

mod calibration;
mod curves;
mod distribution;
#[cfg(test)]
mod tests;

use loglik_families::Weights;
use loglik_likelihood::Frame;

pub use calibration::{Calibration, CalibrationGroup};
pub use curves::{Curve, EffectCurves};
pub use distribution::{Distribution, Share};

use crate::replay::Replay;

impl Replay<'_> {
    /// How many observations each row stands for.
    fn counts(&self, frame: &Frame) -> Vec<f64> {
        let multiplies = self.family.properties().weights == Weights::Multiplier;
        let factors = [frame.frequency.as_deref(), frame.weights.as_deref().filter(|_| multiplies)];
        (0..frame.table.rows())
            .map(|row| factors.iter().flatten().map(|all| all[row]).product())
            .collect()
    }
}

/// Rows in the order of a value, without those where it is NaN.
struct Sorted {
    /// Each row's value, its index, and the count of the observations up to and with it.
    rows: Vec<(f64, usize, f64)>,
}

impl Sorted {
    fn new(values: &[f64], counts: &[f64]) -> Self {
        let usable = (0..values.len()).filter(|&row| !values[row].is_nan() && counts[row] > 0.0);
        let mut rows: Vec<_> = usable.map(|row| (values[row], row, 0.0)).collect();
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut total = 0.0;
        for (_, row, so_far) in &mut rows {
            total += counts[*row];
            *so_far = total;
        }
        Self { rows }
    }

    fn total(&self) -> f64 {
        self.rows.last().map_or(0.0, |last| last.2)
    }

    /// The first row that reaches this share of the observations.
    fn reaching(&self, share: f64) -> Option<&(f64, usize, f64)> {
        self.rows.get(self.rows.partition_point(|row| row.2 < share * self.total()))
    }

    fn quantile(&self, share: f64) -> f64 {
        self.reaching(share).map_or(f64::NAN, |row| row.0)
    }

    /// The share of the observations that are at most `value`.
    fn share_to(&self, value: f64) -> f64 {
        let within = &self.rows[..self.rows.partition_point(|row| row.0 <= value)];
        within.last().map_or(0.0, |last| last.2 / self.total())
    }
}
