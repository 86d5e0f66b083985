//! The scores of independent rows, for sandwich covariances.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use loglik_families::Derivatives;
use loglik_linalg::Matrix;
use loglik_optim::{Objective, Order};

use crate::regression::counted;
use crate::{Error, Likelihood, Loaded, Result, RowBlock, Units};

/// The rows of a likelihood as independent units.
#[derive(Clone, Copy)]
pub struct RowScores<'a> {
    /// The likelihood.
    pub likelihood: Likelihood<'a>,
    /// The estimate.
    pub theta: &'a [f64],
    /// What a quasi-likelihood's score must be divided by; otherwise 1.
    pub dispersion: f64,
}

impl RowScores<'_> {
    /// The sum of outer products, as X'WX, each row's being multiplied by its `inflation`.
    fn inflated(&self, inflation: impl Fn(&mut RowBlock<'_>) -> Vec<f64> + Sync) -> Matrix {
        let sums = self.likelihood.accumulate(self.theta, Order::Hessian, |sums, mut block| {
            let inflation = inflation(&mut block);
            let mut scratch = Vec::new();
            let inflation = counted(&inflation, block.frequency, &mut scratch);
            self.likelihood.family.evaluate(block.response, block.eta, 1, block.derivatives);
            for (k, l) in (0..block.eta.len()).flat_map(|k| (0..=k).map(move |l| (k, l))) {
                let scores = block.derivatives.first(k).iter().zip(block.derivatives.first(l));
                let products: Vec<f64> = scores
                    .zip(inflation)
                    .map(|((a, b), by)| -(a / self.dispersion) * (b / self.dispersion) * by)
                    .collect();
                sums.add_second(block.loaded, (k, l), &products);
            }
        });
        sums.information.unwrap_or_default()
    }
}

impl Units for RowScores<'_> {
    fn count(&self) -> usize {
        self.likelihood.response.len()
    }

    fn dimension(&self) -> usize {
        self.likelihood.dimension()
    }

    fn scores(&self, rows: Range<usize>) -> Matrix {
        let Likelihood { family, predictors, response, .. } = self.likelihood;
        let (mut loaded, mut derivatives) = (Loaded::default(), Derivatives::default());
        predictors.load(rows.clone(), self.theta, &mut loaded);
        family.evaluate(response.slice(rows.clone()), &loaded.eta(), 1, &mut derivatives);
        let mut scores = Matrix::zeros(self.dimension(), rows.len());
        for k in 0..predictors.count() {
            for (row, first) in derivatives.first(k).iter().enumerate() {
                let (out, first) = (
                    &mut scores.column_mut(row)[predictors.coordinates(k)],
                    first / self.dispersion,
                );
                loaded.block(k).entries(row).for_each(|(index, value)| out[index] += first * value);
            }
        }
        scores
    }

    fn frequency(&self) -> Option<&[f64]> {
        self.likelihood.frequency
    }

    fn outer_product(&self) -> Matrix {
        self.inflated(|block| vec![1.0; block.rows.len()])
    }

    fn leveraged_outer_product(&self, power: i32) -> Result<Matrix> {
        let family = self.likelihood.family;
        let no_leverage = || {
            Error::Refused(
                "hc2 and hc3 need leverages, which this family lacks; use --vcov hc0 or hc1".into(),
            )
        };

        if family.predictors().len() > 1 && family.quasi().is_none() {
            return Err(no_leverage());
        }
        let leverages = self.likelihood.leverages(self.theta).ok_or_else(no_leverage)?;
        let saturated = AtomicBool::new(false);
        let meat = self.inflated(|block| {
            let left: Vec<f64> = leverages(block).iter().map(|leverage| 1.0 - leverage).collect();
            saturated.fetch_or(left.iter().any(|left| *left < 1e-10), Ordering::Relaxed);
            left.iter().map(|left| left.powi(-power)).collect()
        });
        if saturated.into_inner() {
            let way_out = "a level with one row, say; merge such levels, or use --vcov hc0 or hc1";
            return Err(Error::Data(format!(
                "hc2 and hc3 do not exist here, since a row has leverage 1: {way_out}"
            )));
        }
        Ok(meat)
    }
}
