//! The numbers behind the pictures of a fit: effects, calibration and the fitted distribution.

mod calibration;
mod curves;
mod distribution;
#[cfg(test)]
mod tests;

use loglik_families::Weights;
use loglik_likelihood::{Frame, Regression, Result};

pub use calibration::{Calibration, CalibrationGroup};
pub use curves::{Curve, EffectCurves};
pub use distribution::{Distribution, Share};

use crate::Inference;
use crate::inference::refused;

impl Inference<'_> {
    /// How many observations each row stands for.
    fn counts(&self, frame: &Frame) -> Result<Vec<f64>> {
        let family = self.model.regression().map(Regression::build_family).transpose()?;
        let multiplies =
            family.is_some_and(|family| family.properties().weights == Weights::Multiplier);
        let factors = [frame.frequency.as_deref(), frame.weights.as_deref().filter(|_| multiplies)];
        let count = |row: usize| factors.iter().flatten().map(|all| all[row]).product();
        Ok((0..frame.table.rows()).map(count).collect())
    }

    /// The response's name, and its value in each row of `frame`.
    fn responses(&self, frame: &Frame) -> Result<(String, Vec<f64>)> {
        match (self.model.regression(), self.model.custom()) {
            (Some(Regression { response, .. }), _) => {
                Ok((response.label(), response.observe(&frame.table, None)?.y.to_vec()))
            }
            (_, Some(custom)) => {
                let name = self.model.response().first().map(|own| own.expr().to_string());
                Ok((name.unwrap_or_else(|| "the response".into()), custom.responses(&frame.table)?))
            }
            _ => Err(refused("the model has no one response to draw")),
        }
    }
}

/// Rows in the order of a value, without those where it is NaN.
struct Sorted {
    rows: Vec<Ranked>,
}

struct Ranked {
    value: f64,
    row: usize,
    /// The count of the observations up to and with this row.
    so_far: f64,
}

impl Sorted {
    fn new(values: &[f64], counts: &[f64]) -> Self {
        let usable = (0..values.len()).filter(|&row| !values[row].is_nan() && counts[row] > 0.0);
        let mut rows: Vec<_> =
            usable.map(|row| Ranked { value: values[row], row, so_far: 0.0 }).collect();
        rows.sort_by(|a, b| a.value.total_cmp(&b.value));
        let mut total = 0.0;
        for ranked in &mut rows {
            total += counts[ranked.row];
            ranked.so_far = total;
        }
        Self { rows }
    }

    fn total(&self) -> f64 {
        self.rows.last().map_or(0.0, |last| last.so_far)
    }

    /// The first row that reaches this share of the observations.
    fn reaching(&self, share: f64) -> Option<&Ranked> {
        self.rows.get(self.rows.partition_point(|own| own.so_far < share * self.total()))
    }

    fn quantile(&self, share: f64) -> f64 {
        self.reaching(share).map_or(f64::NAN, |own| own.value)
    }

    /// The share of the observations that are at most `value`.
    fn share_to(&self, value: f64) -> f64 {
        let within = &self.rows[..self.rows.partition_point(|own| own.value <= value)];
        within.last().map_or(0.0, |last| last.so_far / self.total())
    }
}
