//! Adaptive Gauss-Hermite quadrature, for the effects of one grouping factor.
//! Source: Liu and Pierce (1994), Biometrika 81; Pinheiro and Chao (2006), J. Comput. Graph. Statist. 15.

mod alike;
mod grid;
mod lanes;
mod louis;
mod posterior;
mod rule;
mod score;
mod sorted;

use std::ops::Range;

use loglik_blocks::{fold, joined};
use loglik_likelihood::{Accumulator, Loaded, counted};
use loglik_linalg::{Matrix, axpy, dot};
use loglik_optim::{Objective, Order, Sums};

pub(super) use sorted::Sorted;

use super::laplace::Laplace;
use super::mode::{Joint, LatestMode};
use crate::effects::Entry;
use grid::Grid;
use louis::NodeScores;
use posterior::Posterior;
use rule::Rule;
use score::Scores;
use sorted::Batch;

/// The scores that a batch may keep, over its groups and nodes.
const BATCH_SCORES: usize = 1 << 17;
/// A task evaluates at least this many rows at a node, so that it outlasts the waking of a thread.
const LEAST_TASK: usize = 20_000;
const MOST_TASKS: usize = 32;

/// The integrated likelihood, in the coordinates of [`Laplace`].
pub(super) struct Quadrature<'a> {
    laplace: &'a Laplace<'a>,
    sorted: &'a Sorted,
    /// The sorted rows.
    joint: Joint<'a>,
    entries: Vec<Entry>,
    rule: Rule,
    batches: Vec<Range<usize>>,
}

/// The sums over some batches: `rows` in the coefficients alone, and `rest` in all coordinates.
struct Totals<'a> {
    rows: Accumulator<'a>,
    rest: Sums,
    /// The score of each sorted group, where they are asked for.
    scores: Option<Vec<Vec<f64>>>,
}

impl<'a> Quadrature<'a> {
    pub(super) fn new(
        laplace: &'a Laplace<'a>,
        sorted: &'a Sorted,
        points: usize,
        latest: LatestMode,
    ) -> Self {
        let rule = Rule::new(points, sorted.width());
        let batches = sorted.cut(BATCH_SCORES / (rule.nodes() * laplace.dimension()));
        let joint = sorted.joint(laplace.joint.likelihood.family, latest);
        Self {
            laplace,
            sorted,
            joint,
            entries: laplace.covariances.entries().collect(),
            rule,
            batches,
        }
    }

    /// The score of each group, one in each column.
    pub(super) fn scores(&self, theta: &[f64]) -> Option<Matrix> {
        let scores = self.totals(theta, Order::Gradient, true)?.scores?;
        let of_groups = self.sorted.places.iter().map(|&place| &scores[place as usize]);
        Some(Matrix::from_columns(theta.len(), &Vec::from_iter(of_groups)))
    }

    fn totals(&self, theta: &[f64], order: Order, by_group: bool) -> Option<Totals<'a>> {
        let (joint, (coefficients, factors)) = (&self.joint, self.laplace.split(theta));
        let modes = joint.at_mode(coefficients, &factors, |mode| mode.spherical.to_vec())?;
        let leaf = |batches: Range<usize>| {
            let rows = Accumulator::new(joint.likelihood.predictors, order);
            let mut totals = Totals {
                rows,
                rest: Sums::zeros(theta.len(), order),
                scores: by_group.then(Vec::new),
            };
            let mut loaded = Loaded::default();
            for run in &self.batches[batches] {
                let batch = self.sorted.batch(run.clone());
                joint.likelihood.predictors.load(batch.rows.clone(), coefficients, &mut loaded);
                self.add(&batch, &loaded, (&factors[0], &modes), order, &mut totals)?;
            }
            Some(totals)
        };
        let tasks = (joint.effects.rows() * self.rule.nodes() / LEAST_TASK).clamp(1, MOST_TASKS);
        fold(self.batches.len(), self.batches.len().div_ceil(tasks), leaf, |left, right| {
            let (left, right) = (left?, right?);
            let scores = left.scores.zip(right.scores).map(|(left, right)| joined(left, right));
            Some(Totals {
                rows: left.rows.merge(right.rows),
                rest: left.rest.merge(right.rest),
                scores,
            })
        })
    }

    fn add(
        &self,
        batch: &Batch<'_>,
        loaded: &Loaded,
        point: (&Matrix, &[f64]),
        order: Order,
        totals: &mut Totals<'_>,
    ) -> Option<()> {
        let likelihood = &self.joint.likelihood;
        let (predictors, design) = (likelihood.predictors, (likelihood.predictors, loaded));
        let grid = Grid::new(
            batch,
            (likelihood.family, loaded.eta()),
            point,
            2 + usize::from(order > Order::Value),
        )?;
        let mut at_nodes = (order == Order::Hessian)
            .then(|| NodeScores::new(batch, design, &self.entries, self.rule.nodes()));
        let mut posterior = Posterior::new(&grid, &self.rule, order, at_nodes.as_mut());
        let integral =
            |group: usize| grid.peaks[group] + (posterior.masses[group] * grid.volume(group)).ln();
        let copies = batch.copies.iter().enumerate();
        totals.rest.value += copies.map(|(group, copies)| copies * integral(group)).sum::<f64>();
        let (normaliser, mut row_copies) = (grid.normaliser(order as usize), Vec::new());
        batch.spread(batch.copies, &mut row_copies);
        totals.rest.value += dot(normaliser.value(), &row_copies);
        if order == Order::Value {
            return Some(());
        }
        let mut scores = Scores::new(&grid, &posterior, &self.entries);
        for k in 0..predictors.count() {
            axpy(1.0, normaliser.first(k), scores.rows.column_mut(k));
            let mut scratch = Vec::new();
            let counted = counted(scores.rows.column(k), Some(&row_copies), &mut scratch);
            totals.rows.add_score(loaded, k, counted);
        }
        let of_factors = &mut totals.rest.gradient[predictors.dimension()..];
        axpy(1.0, &scores.factors.times(batch.copies), of_factors);
        if let Some((at_nodes, information)) = at_nodes.zip(totals.rest.information.as_mut()) {
            posterior.rows.repeat(Some(&row_copies));
            totals.rows.add_second_derivatives(loaded, &posterior.rows, None);
            totals.rows.add_second_derivatives(loaded, &normaliser, Some(&row_copies));
            at_nodes.finish(design, &posterior, information);
        }
        if let Some(all) = &mut totals.scores {
            all.extend(
                (0..batch.groups.len())
                    .map(|group| self.group_score(batch, loaded, &scores, group)),
            );
        }
        Some(())
    }

    fn group_score(
        &self,
        batch: &Batch<'_>,
        loaded: &Loaded,
        scores: &Scores,
        group: usize,
    ) -> Vec<f64> {
        let predictors = self.joint.likelihood.predictors;
        let mut score = vec![0.0; predictors.dimension()];
        for k in 0..predictors.count() {
            let own = &mut score[predictors.coordinates(k)];
            for row in batch.groups[group].clone() {
                loaded.block(k).add_row(row, scores.rows[(row, k)], own);
            }
        }
        score.extend_from_slice(scores.factors.column(group));
        score
    }
}

impl Objective for Quadrature<'_> {
    fn dimension(&self) -> usize {
        self.laplace.dimension()
    }

    fn evaluate(&self, theta: &[f64], order: Order) -> Sums {
        let Some(Totals { rows, rest: mut sums, .. }) = self.totals(theta, order, false) else {
            return Sums::outside();
        };
        let rows = rows.finish();
        axpy(1.0, &rows.gradient, &mut sums.gradient);
        if let Some((whole, corner)) = sums.information.as_mut().zip(rows.information) {
            (0..corner.columns()).for_each(|j| axpy(1.0, corner.column(j), whole.column_mut(j)));
            whole.mirror_lower();
        }
        if sums.is_finite() { sums } else { Sums::outside() }
    }

    fn expected_information(&self, theta: &[f64]) -> Option<Matrix> {
        self.laplace.expected_information(theta)
    }
}
