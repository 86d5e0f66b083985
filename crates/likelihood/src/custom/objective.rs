//! A user's sum as an objective, and the scores of its independent units.

use std::f64::consts::TAU;
use std::ops::Range;

use loglik_blocks::blocks;
use loglik_linalg::{Matrix, Pass, axpy};
use loglik_optim::{Objective, Order, Sums};

use super::compiler::Summand;
use super::squares::Profiled;
use super::terms::{Gathered, Terms};
use crate::Units;

pub(super) fn scale_derivatives(sums: &mut Sums, factor: f64) {
    sums.gradient.iter_mut().for_each(|slope| *slope *= factor);
    sums.information.iter_mut().for_each(|information| information.scale(factor));
}

#[derive(Clone, Copy)]
pub(super) struct Total<'a> {
    pub dimension: usize,
    pub summand: &'a Summand,
    pub terms: &'a Terms,
    pub frequency: Option<&'a [f64]>,
    /// Minus the penalty.
    pub bonus: Option<&'a Summand>,
    pub profiled: Option<Profiled>,
    /// The terms that are visited. If they are a sample, each stands for several.
    pub pass: Pass,
}

impl Total<'_> {
    /// How many terms each of those visited stands for.
    pub(super) fn ratio(&self) -> f64 {
        self.terms.count() as f64 / self.pass.rows() as f64
    }

    /// An estimate of this objective from a sample, if the terms are many.
    pub(super) fn sample(&self) -> Option<Self> {
        Some(Total { pass: self.pass.sample(self.dimension)?, ..*self })
    }

    /// The sum over the terms alone.
    pub(super) fn sums(&self, theta: &[f64], order: Order) -> Sums {
        let (size, rows) = (self.dimension, self.terms.block_size());
        let start =
            || (Sums::zeros(size, order), self.summand.at(theta, order, rows), Gathered::default());
        let pass = self.pass.costing(self.summand.cost(), size * size);
        let (mut sums, ..) = pass.fold(
            start,
            |(sums, workspace, room), block| {
                // One impossible term settles the matter.
                if sums.value > f64::NEG_INFINITY {
                    let (columns, frequency) =
                        self.terms.block(block.clone(), self.frequency, room);
                    self.summand.accumulate(&workspace.run(&columns, block.len()), frequency, sums);
                }
            },
            |left, right| (left.0.merge(right.0), left.1, left.2),
        );
        sums.value *= self.ratio();
        scale_derivatives(&mut sums, self.ratio());
        sums.information.iter_mut().for_each(Matrix::mirror_lower);
        sums
    }
}

impl Objective for Total<'_> {
    fn dimension(&self) -> usize {
        self.dimension
    }

    fn evaluate(&self, theta: &[f64], order: Order) -> Sums {
        let mut sums = self.sums(theta, order);
        if let Some(profiled) = &self.profiled {
            profiled.apply(&mut sums);
        }
        if let Some(bonus) = self.bonus {
            bonus.accumulate(&bonus.at(theta, order, 1).run(&[], 1), None, &mut sums);
            sums.information.iter_mut().for_each(Matrix::mirror_lower);
        }
        sums
    }

    fn precision(&self, value: f64) -> f64 {
        self.profiled.map_or(1.0, |profiled| TAU * (2.0 * value / profiled.nobs + 1.0).exp())
    }
}

/// The scores of the rows, or of the groups of pairs, each times `factor`.
pub(super) struct Scores<'a> {
    pub total: Total<'a>,
    pub theta: &'a [f64],
    pub factor: f64,
}

impl Units for Scores<'_> {
    fn count(&self) -> usize {
        let terms = self.total.terms;
        terms.pairs.as_ref().map_or(terms.rows, |pairs| pairs.groups())
    }

    fn dimension(&self) -> usize {
        self.total.dimension
    }

    fn frequency(&self) -> Option<&[f64]> {
        self.total.frequency
    }

    fn scores(&self, units: Range<usize>) -> Matrix {
        let Total { dimension, summand, terms, .. } = self.total;
        let first_term = |unit| terms.pairs.as_ref().map_or(unit, |pairs| pairs.before(unit));
        let mut workspace = summand.at(self.theta, Order::Gradient, terms.block_size());
        let (mut out, mut room) = (Matrix::zeros(dimension, units.len()), Gathered::default());
        let mut unit = units.start;
        for block in blocks(first_term(units.start)..first_term(units.end)) {
            let (columns, _) = terms.block(block.clone(), None, &mut room);
            let scores = summand.scores(&workspace.run(&columns, block.len()), dimension);
            for (place, term) in block.enumerate() {
                while first_term(unit + 1) <= term {
                    unit += 1;
                }
                axpy(self.factor, scores.column(place), out.column_mut(unit - units.start));
            }
        }
        out
    }
}
