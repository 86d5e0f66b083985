//! Families whose response is one of several levels.

mod multinomial;
mod ordinal;

use std::fmt::Debug;

use loglik_distributions::{Real, Tails};

pub(crate) use self::{multinomial::Multinomial, ordinal::Ordinal};
use crate::{
    Derivatives, Family, Form, Properties, Row, Rows, Summary, engine::chain, expectation,
    quasi::minus_twice_value,
};

/// A model for the chance of each level.
pub(crate) trait Levels: Debug + Send + Sync + 'static {
    /// The log-probability of each row's level, with its derivatives.
    fn evaluate(&self, y: &[f64], eta: &[&[f64]], order: usize, out: &mut Derivatives);

    /// Whether the second derivatives are the same whichever level is seen.
    fn is_canonical(&self) -> bool;

    /// The predictors that give the levels these shares.
    fn start(&self, shares: &[f64]) -> Vec<f64>;

    /// Adds the forms of a row at this level, out of `levels`.
    fn recession(&self, level: usize, levels: usize, forms: &mut Vec<Form>);
}

#[derive(Debug)]
pub(crate) struct Categorical<M> {
    model: M,
    levels: usize,
    properties: Properties,
}

impl<M: Levels> Categorical<M> {
    /// One row's tails at each level.
    fn cumulative(&self, eta: &[f64]) -> Vec<Tails> {
        let levels: Vec<f64> = (0..self.levels).map(|level| level as f64).collect();
        let mut chances = Derivatives::default();
        expectation::evaluate_at(self, &levels, eta, 1.0, 0, &mut chances);
        let mut tails = vec![Tails::above_all(); self.levels];
        let (mut lower, mut upper) = (f64::NEG_INFINITY, f64::NEG_INFINITY);
        for (level, mirror) in (0..self.levels - 1).zip((1..self.levels).rev()) {
            lower = lower.ln_add_exp(chances.value()[level]);
            upper = upper.ln_add_exp(chances.value()[mirror]);
            (tails[level].lower, tails[mirror - 1].upper) = (lower.min(0.0), upper.min(0.0));
        }
        tails
    }

    /// The mean of a function of the level, with its derivatives.
    fn average(&self, of: fn(f64) -> f64, eta: &[&[f64]], order: usize, out: &mut Derivatives) {
        out.reset(eta[0].len(), eta.len(), order);
        out.with_spare(|out, chance| {
            for level in 1..self.levels {
                self.probability(level, eta, order, chance);
                chain::add(out, of(level as f64), chance, None);
            }
        });
    }
}

impl<M: Levels> Family for Categorical<M> {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn evaluate(&self, rows: Rows, eta: &[&[f64]], order: usize, out: &mut Derivatives) {
        self.model.evaluate(rows.y, eta, order.min(3), out);
        chain::multiply(out, rows.weight);
    }

    fn expected(&self, rows: Rows, eta: &[&[f64]], out: &mut Derivatives) {
        if self.model.is_canonical() {
            self.model.evaluate(&vec![0.0; rows.len()], eta, 2, out);
        } else {
            out.reset(rows.len(), eta.len(), 2);
            out.with_spare(|out, seen| {
                for level in 0..self.levels {
                    self.model.evaluate(&vec![level as f64; rows.len()], eta, 2, seen);
                    let chances: Vec<f64> = seen.value().iter().map(|value| value.exp()).collect();
                    chain::add(out, 1.0, seen, Some(&chances));
                }
            });
        }
        out.keep_seconds();
        chain::multiply(out, rows.weight);
    }

    fn start(&self, summary: &Summary) -> Vec<f64> {
        // A level that no row has still needs a finite start.
        let least =
            0.5 * if summary.rows > 0.0 { summary.response.weight / summary.rows } else { 1.0 };
        let weight =
            |level| summary.levels.get(level).copied().filter(|&w| w > 0.0).unwrap_or(least);
        let total: f64 = (0..self.levels).map(weight).sum();
        self.model.start(&(0..self.levels).map(|level| weight(level) / total).collect::<Vec<_>>())
    }

    fn mean(&self, eta: &[&[f64]], _: Option<&[f64]>, order: usize, out: &mut Derivatives) {
        self.average(|level| level, eta, order, out);
    }

    fn variance(&self, eta: &[&[f64]], _: Option<&[f64]>, out: &mut [f64]) {
        let (mut mean, mut square) = (Derivatives::default(), Derivatives::default());
        self.average(|level| level, eta, 0, &mut mean);
        self.average(|level| level * level, eta, 0, &mut square);
        for ((to, mean), square) in out.iter_mut().zip(mean.value()).zip(square.value()) {
            *to = (square - mean * mean).max(0.0);
        }
    }

    fn unit_deviance(&self, rows: Rows, eta: &[&[f64]], out: &mut [f64]) -> bool {
        minus_twice_value(self, rows, eta, out)
    }

    fn recession(&self, row: Row, forms: &mut Vec<Form>) {
        forms.clear();
        self.model.recession(row.y as usize, self.levels, forms);
    }

    fn tails(&self, y: f64, eta: &[f64], _: f64) -> Option<Tails> {
        let level = (y as usize).min(self.levels - 1);
        Some(if y < 0.0 { Tails::below_all() } else { self.cumulative(eta)[level] })
    }

    fn quantile_at(&self, target: Tails, eta: &[f64], _: f64) -> Option<f64> {
        let reached = |at: &Tails| at.beyond(target) >= -1e-13;
        Some(self.cumulative(eta).iter().position(reached).unwrap_or(self.levels - 1) as f64)
    }
}
