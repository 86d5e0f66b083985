//! The errors of a row's linear predictors, and of functions of them by the delta method.

use std::ops::Range;

use loglik_families::Derivatives;
use loglik_likelihood::{Loaded, Result, wald};
use loglik_linalg::Matrix;
use loglik_table::Table;

use super::{Band, GroupEffects, NewResponse, PredictOptions, Scale};
use crate::inference::refused;
use crate::replay::{Replay, Replayed};

/// With this many degrees of freedom, a row's own would move a limit by about 1 part in 1,000.
const AMPLE_DF: f64 = 1000.0;

/// What intervals need beside the predictors.
pub(super) struct Uncertainty<'a> {
    pub(super) level: f64,
    /// The multiple of a standard error; none where each row has its own degrees of freedom.
    critical: Option<f64>,
    /// The covariance of the coordinates of predictors k and l <= k.
    covariances: Vec<Vec<Matrix>>,
    /// The variance of the error of each row's predicted random effects.
    effect_errors: Option<Vec<f64>>,
    /// How those effects move with the first predictor's coordinates.
    effect_slopes: Option<Matrix>,
    pub(super) new_response: Option<NewResponse<'a>>,
}

impl<'a> Uncertainty<'a> {
    pub(super) fn new(
        replay: &'a Replay<'a>,
        rows: &Replayed,
        table: &Table,
        options: &PredictOptions,
    ) -> Result<Self> {
        let covariance = replay.inference.covariance("--interval")?;
        let level = replay.inference.level(options.level)?;
        let coordinates = |k| Vec::from_iter(rows.predictors.coordinates(k));
        let with_earlier =
            |k| (0..=k).map(|l| covariance.select(&coordinates(k), &coordinates(l))).collect();
        let predicted = replay.effects().filter(|_| options.effects == GroupEffects::Predicted);
        let new_response = match (options.interval, options.scale) {
            (Some(Band::Prediction), Scale::Link) => {
                return Err(refused(
                    "--interval prediction is for a response; leave out --type link, or use --interval confidence",
                ));
            }
            (Some(Band::Prediction), _) => Some(NewResponse::new(replay, table, options.effects)?),
            _ => None,
        };
        let fit = replay.inference.fit;
        let fewest = fit.coefficients.iter().filter_map(|x| x.summary.df).reduce(f64::min);
        let by_row = fit.df.is_none() && fewest.is_some_and(|df| df < AMPLE_DF);
        Ok(Self {
            level,
            critical: (!by_row).then(|| wald::critical_value(level, fit.df.or(fewest))),
            covariances: (0..rows.predictors.count()).map(with_earlier).collect(),
            effect_errors: predicted
                .map(|all| all.prediction_variance(replay.theta, table))
                .transpose()?,
            effect_slopes: predicted
                .map(|all| all.prediction_slopes(table))
                .transpose()?
                .flatten()
                .filter(|slopes| slopes.rows() == coordinates(0).len()),
            new_response,
        })
    }

    /// The multiple of a standard error for one row of a block.
    pub(super) fn critical(&self, replay: &Replay, loaded: &Loaded, row: usize) -> f64 {
        self.critical.unwrap_or_else(|| {
            let mut form = Matrix::zeros(1, replay.theta.len());
            loaded.block(0).entries(row).for_each(|(index, value)| form[(0, index)] += value);
            wald::critical_value(self.level, replay.inference.denominator(&form).map(|x| x.df))
        })
    }

    /// For each row of a block, the covariance of its predictors k and l <= k.
    pub(super) fn of_block(&self, loaded: &Loaded, rows: Range<usize>) -> Vec<Vec<Vec<f64>>> {
        let with_earlier = |(k, blocks): (usize, &Vec<Matrix>)| {
            let pair = |(l, block)| loaded.block(k).bilinear_forms(block, loaded.block(l));
            blocks.iter().enumerate().map(pair).collect()
        };
        let mut pairs: Vec<Vec<Vec<f64>>> =
            self.covariances.iter().enumerate().map(with_earlier).collect();
        if let Some(errors) = &self.effect_errors {
            loglik_linalg::axpy(1.0, &errors[rows.clone()], &mut pairs[0][0]);
        }
        if let Some(slopes) = &self.effect_slopes {
            for (place, (row, variance)) in rows.zip(&mut pairs[0][0]).enumerate() {
                let spread = self.covariances[0][0].times(slopes.column(row));
                let shared: f64 = loaded.block(0).entries(place).map(|(j, x)| x * spread[j]).sum();
                *variance += 2.0 * shared + loglik_linalg::dot(slopes.column(row), &spread);
            }
        }
        pairs
    }
}

/// The standard error of each row's value, from the covariances of its predictors.
pub(super) fn delta_errors(value: &Derivatives, covariances: &[Vec<Vec<f64>>]) -> Vec<f64> {
    let mut variances = vec![0.0; value.rows()];
    let moving = |&k: &usize| !value.is_zero(&[k]);
    for k in (0..covariances.len()).filter(moving) {
        for l in (0..=k).filter(moving) {
            let times = if k == l { 1.0 } else { 2.0 };
            let terms = value.first(k).iter().zip(value.first(l)).zip(&covariances[k][l]);
            for (variance, ((a, b), covariance)) in variances.iter_mut().zip(terms) {
                *variance += times * a * b * covariance;
            }
        }
    }
    variances.into_iter().map(f64::sqrt).collect()
}
