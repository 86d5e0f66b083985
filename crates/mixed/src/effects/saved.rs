//! The random effects of a fitted model, for predictions and draws.

use loglik_likelihood::{Error, RandomEffect, RandomEffects, Result};
use loglik_linalg::{Matrix, dot};
use loglik_table::{Factor, Selection, Table};
use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use super::{Effects, RandomTerms};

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
        }
    }

    /// Every predicted effect on the data's own columns, with `scale` times the conditional
    /// standard deviation in the `block` of its grouping and group.
    pub fn listed(&self, block: &dyn Fn(usize, usize) -> Matrix, scale: f64) -> Vec<RandomEffect> {
        let mut listed = Vec::new();
        for (index, (factor, modes)) in self.terms.factors.iter().zip(&self.modes).enumerate() {
            let groups = factor.groups.levels().into_iter().zip(modes.chunks_exact(factor.width()));
            for (level, (label, modes)) in groups.enumerate() {
                let block = block(index, level);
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
                        std_error: Some(scale * variances[j].max(0.0).sqrt()),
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
        let width = |factor: usize| self.terms.factors[factor].width();
        let listed = self.listed(&|factor, _| Matrix::zeros(width(factor), width(factor)), 0.0);
        listed.into_iter().map(|effect| RandomEffect { std_error: None, ..effect }).collect()
    }

    fn predicted(&self, table: &Table) -> Result<Vec<f64>> {
        self.check()?;
        let mut out = vec![0.0; table.rows()];
        for (factor, modes) in self.terms.factors.iter().zip(&self.modes) {
            let (rows, codes) = (factor.replay(table)?, factor.groups.encode(table)?);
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
