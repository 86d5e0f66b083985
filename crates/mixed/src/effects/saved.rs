//! The random effects of a fitted model, for predictions and draws.

use std::cell::LazyCell;

use loglik_blocks::Buffer;
use loglik_likelihood::{Error, RandomEffect, RandomEffects, Result};
use loglik_linalg::{Matrix, axpy, dot};
use loglik_table::{Factor, Selection, Table};
use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use super::errors::{Conditional, Errors};
use super::{Effects, Factorisation, RandomTerms};

/// The most derivatives of the modes that are kept. With more groups than this allows, the error of
/// the mean is small beside that of a group.
const MOST_SLOPES: usize = 500_000;

/// The terms, the covariances and the predicted effects of a fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedEffects {
    terms: RandomTerms,
    /// Where the terms' reported coordinates begin in the fit's `theta`.
    offset: usize,
    /// The working coordinates at the estimate, times the scale. They keep the digits that a
    /// correlation near 1 loses when a slope's column is far from its origin.
    working: Vec<f64>,
    reported: Vec<f64>,
    /// Each grouping's conditional modes, on its standardised columns.
    modes: Vec<Vec<f64>>,
    #[serde(default)]
    errors: Errors,
}

impl SavedEffects {
    /// Keeps the `modes` b of all `effects`, whose covariances have the `working` coordinates and the
    /// `scale` of [`reported`](super::Covariances::reported), and begin at `offset` in `theta`.
    pub fn new(
        terms: RandomTerms,
        effects: &Effects,
        modes: &[f64],
        (working, scale): (&[f64], f64),
        offset: usize,
    ) -> Self {
        Self {
            reported: terms.covariances.reported(working, scale),
            working: working.iter().map(|entry| entry * scale).collect(),
            modes: (0..effects.groupings().len())
                .map(|index| modes[effects.range(index)].to_vec())
                .collect(),
            terms,
            offset,
            errors: Errors::default(),
        }
    }

    /// Keeps `variance` times the effects' `conditional` covariances, for the intervals of predictions.
    /// Without them an interval takes each group for a new one.
    pub(crate) fn keep_errors(
        &mut self,
        effects: &Effects,
        conditional: &Conditional<'_>,
        variance: f64,
    ) {
        self.errors = Errors::new(effects, conditional, variance);
    }

    /// Then keeps the `slope` of all the modes in each of the mean's `width` coordinates.
    pub(crate) fn keep_slopes(
        &mut self,
        effects: &Effects,
        width: usize,
        slope: impl Fn(usize) -> Vec<f64>,
    ) {
        if width.saturating_mul(effects.size()) <= MOST_SLOPES {
            let slopes: Vec<Vec<f64>> = (0..width).map(slope).collect();
            let own = |range: std::ops::Range<usize>| {
                Matrix::from_fn(width, range.len(), |i, j| slopes[i][range.start + j])
            };
            self.errors.slopes =
                (0..self.modes.len()).map(|index| own(effects.range(index))).collect();
        }
    }

    /// Keeps both for effects at their mode, given the information X'WZ that they have `shared` with
    /// the coefficients, of which the mean's `width` come first.
    pub fn keep_errors_at_mode(
        &mut self,
        factorisation: &Factorisation<'_>,
        width: usize,
        shared: impl FnOnce() -> Matrix,
    ) {
        let (effects, inverse) = (factorisation.effects, factorisation.selected_inverse());
        self.keep_errors(effects, &|row, groupings| inverse.between(row, groupings), 1.0);
        let gain = LazyCell::new(|| factorisation.covariance_times(shared()));
        self.keep_slopes(effects, width, |j| gain.row(j).iter().map(|gain| -gain).collect());
    }

    /// The kept conditional covariance of one group's effects; zeros if there is none.
    fn block(&self, grouping: usize, level: usize) -> Matrix {
        let width = self.terms.factors[grouping].width();
        let kept = self
            .errors
            .block((grouping, grouping), (level as u32, level as u32))
            .unwrap_or_default();
        Matrix::from_fn(width, width, |i, j| kept.get(j * width + i).copied().unwrap_or(0.0))
    }

    /// Whether the parts agree in size with each other and with `theta`, as they may not in an edited file.
    pub fn suits(&self, theta: &[f64]) -> bool {
        self.factors(theta).is_ok()
    }

    /// Each grouping's standardised columns and groups for new rows.
    fn replay(&self, table: &Table) -> Result<Vec<(Matrix, Buffer<u32>)>> {
        self.check()?;
        self.terms
            .factors
            .iter()
            .map(|factor| Ok((factor.replay(table)?, factor.groups.encode(table)?)))
            .collect()
    }

    /// Every predicted effect on the data's own columns, with its conditional standard deviation.
    pub fn listed(&self) -> Vec<RandomEffect> {
        let mut listed = Vec::new();
        for (index, (factor, modes)) in self.terms.factors.iter().zip(&self.modes).enumerate() {
            let groups = factor.groups.levels().into_iter().zip(modes.chunks_exact(factor.width()));
            for (level, (label, modes)) in groups.enumerate() {
                let block = self.block(index, level);
                for term in
                    self.terms.covariances.terms.iter().filter(|term| term.grouping == index)
                {
                    let own = Vec::from_iter(term.first..term.first + term.width());
                    let estimates = term.to_original.times(&modes[term.first..][..term.width()]);
                    let variances = term.to_original.around(&block.select(&own, &own)).diagonal();
                    listed.extend(term.names.iter().enumerate().map(|(j, name)| RandomEffect {
                        group: term.group.clone(),
                        level: label.clone(),
                        term: name.clone(),
                        estimate: estimates[j],
                        std_error: Some(variances[j].max(0.0).sqrt()),
                    }));
                }
            }
        }
        listed
    }

    /// Refuses parts that disagree in size, as they may in a saved model that was edited.
    fn check(&self) -> Result<()> {
        let fills = |(factor, modes): (&super::terms::Factor, &Vec<f64>)| {
            modes.len() == factor.width() * factor.groups.count()
        };
        let whole = self.terms.is_consistent()
            && self.modes.len() == self.terms.factors.len()
            && self.terms.factors.iter().zip(&self.modes).all(fills)
            && [&self.working, &self.reported]
                .iter()
                .all(|all| all.len() == self.terms.covariances.dimension());
        whole.then_some(()).ok_or_else(damaged)
    }

    /// Each grouping's Λ at `theta`, in the units of the linear predictor.
    fn factors(&self, theta: &[f64]) -> Result<Vec<Matrix>> {
        self.check()?;
        let covariances = &self.terms.covariances;
        let reported = theta
            .get(self.offset..)
            .and_then(|rest| rest.get(..self.reported.len()))
            .ok_or_else(damaged)?;
        let moved = (reported != self.reported).then(|| covariances.working(reported, 1.0));
        Ok(covariances.factors(moved.as_ref().unwrap_or(&self.working)))
    }
}

fn damaged() -> Error {
    Error::Data("the model's random effects are damaged: fit it and save it again".into())
}

impl RandomEffects for SavedEffects {
    fn columns(&self) -> Selection {
        self.terms.columns()
    }

    fn modes(&self) -> Vec<RandomEffect> {
        self.listed().into_iter().map(|effect| RandomEffect { std_error: None, ..effect }).collect()
    }

    fn predicted(&self, table: &Table) -> Result<Vec<f64>> {
        let mut out = vec![0.0; table.rows()];
        for ((rows, codes), (factor, modes)) in
            self.replay(table)?.iter().zip(self.terms.factors.iter().zip(&self.modes))
        {
            let labels = factor.groups.columns().into_iter().map(|name| table.column(name));
            let labels = labels.collect::<Result<Vec<_>, _>>()?;
            for (row, (out, &code)) in out.iter_mut().zip(codes.iter()).enumerate() {
                *out += match modes.chunks_exact(rows.rows()).nth(code as usize) {
                    Some(own) => dot(own, rows.column(row)),
                    None if labels.iter().any(|column| column.is_missing(row)) => f64::NAN,
                    None => 0.0,
                };
            }
        }
        Ok(out)
    }

    fn variance(&self, theta: &[f64], table: &Table) -> Result<Vec<f64>> {
        let mut out = vec![0.0; table.rows()];
        for (lambda, factor) in self.factors(theta)?.iter().zip(&self.terms.factors) {
            let spread = lambda.transposed_product(&factor.replay(table)?);
            out.iter_mut()
                .enumerate()
                .for_each(|(row, out)| *out += dot(spread.column(row), spread.column(row)));
        }
        Ok(out)
    }

    fn variance_slope(&self, theta: &[f64], coordinate: usize, table: &Table) -> Result<Vec<f64>> {
        const STEP: f64 = 1e-5;
        let [above, below] = [STEP, -STEP].map(|step| {
            let mut moved = theta.to_vec();
            moved.iter_mut().skip(coordinate).take(1).for_each(|value| *value += step);
            self.factors(&moved)
        });
        let mut out = vec![0.0; table.rows()];
        for ((above, below), factor) in above?.iter().zip(&below?).zip(&self.terms.factors) {
            // The covariance is differenced and not each row, whose slope so stays smooth in its columns.
            let (mut change, rows) = (above.product_transposed(above), factor.replay(table)?);
            change.add_scaled(-1.0, &below.product_transposed(below));
            let slopes = (0..out.len()).map(|row| change.quadratic_form(rows.column(row)));
            out.iter_mut().zip(slopes).for_each(|(out, slope)| *out += slope / (2.0 * STEP));
        }
        Ok(out)
    }

    fn prediction_variance(&self, theta: &[f64], table: &Table) -> Result<Vec<f64>> {
        let (factors, replayed, mut out) =
            (self.factors(theta)?, self.replay(table)?, vec![0.0; table.rows()]);
        for (a, b) in (0..factors.len()).flat_map(|a| (a..factors.len()).map(move |b| (a, b))) {
            let ((left, left_codes), (right, right_codes)) = (&replayed[a], &replayed[b]);
            let new = (a == b).then(|| factors[a].product_transposed(&factors[a]));
            for (row, out) in out.iter_mut().enumerate() {
                let block = self
                    .errors
                    .block((a, b), (left_codes[row], right_codes[row]))
                    .or(new.as_ref().map(Matrix::as_slice));
                let columns =
                    block.unwrap_or_default().chunks_exact(left.rows()).zip(right.column(row));
                let form: f64 = columns.map(|(column, z)| z * dot(column, left.column(row))).sum();
                *out += if a == b { form } else { 2.0 * form };
            }
        }
        Ok(out)
    }

    fn prediction_slopes(&self, table: &Table) -> Result<Option<Matrix>> {
        let Some(first) = self.errors.slopes.first() else { return Ok(None) };
        let mut out = Matrix::zeros(first.rows(), table.rows());
        for ((rows, codes), slopes) in self.replay(table)?.iter().zip(&self.errors.slopes) {
            for (row, &code) in codes.iter().enumerate() {
                let effects = (code as usize * rows.rows()..slopes.columns()).zip(rows.column(row));
                effects
                    .for_each(|(effect, z)| axpy(*z, slopes.column(effect), out.column_mut(row)));
            }
        }
        Ok(Some(out))
    }

    fn draw(&self, theta: &[f64], table: &Table, rng: &mut dyn Rng) -> Result<Vec<f64>> {
        let mut out = vec![0.0; table.rows()];
        for (lambda, factor) in self.factors(theta)?.iter().zip(&self.terms.factors) {
            let (groups, codes) = loglik_formula::Grouping::learn(&factor.parts, table)?;
            let spherical = Matrix::from_fn(lambda.rows(), groups.count(), |_, _| {
                rng.sample(rand_distr::StandardNormal)
            });
            let (effects, rows) = (lambda.product(&spherical), factor.replay(table)?);
            for (row, (out, &code)) in out.iter_mut().zip(codes.iter()).enumerate() {
                *out += if code == Factor::MISSING {
                    f64::NAN
                } else {
                    dot(effects.column(code as usize), rows.column(row))
                };
            }
        }
        Ok(out)
    }
}
