//! The information as the expected curvature, less the variance of the score, given each group's rows.
//! Source: Louis (1982), Journal of the Royal Statistical Society B 44, 226-233.
//!
//! This holds the nodes still, so it is as accurate as the rule is.

use loglik_blocks::wide;
use loglik_likelihood::{Loaded, Predictors};
use loglik_linalg::Matrix;

use super::lanes::{AtNodes, LANES, Lanes, plus, plus_multiple, times};
use super::posterior::Posterior;
use super::sorted::Batch;
use crate::effects::Entry;

/// How one coordinate moves each row's predictor.
struct Column {
    predictor: usize,
    values: Vec<f64>,
    /// For an entry of Λ, the effect that multiplies it.
    effect: Option<usize>,
}

/// The score that each group of a batch would have at each node, were that its effect.
pub(super) struct NodeScores<'a> {
    batch: &'a Batch<'a>,
    entries: &'a [Entry],
    columns: Vec<Column>,
    /// The places for each group's nodes, which are a whole number of lanes.
    stride: usize,
    /// One column for each coordinate, group after group.
    scores: Matrix,
    weights: Vec<f64>,
}

impl<'a> NodeScores<'a> {
    pub(super) fn new(
        batch: &'a Batch<'a>,
        (predictors, loaded): (&Predictors, &Loaded),
        entries: &'a [Entry],
        nodes: usize,
    ) -> Self {
        let mut columns = Vec::new();
        for predictor in 0..predictors.count() {
            let design = loaded.block(predictor).to_matrix();
            let column = |j| Column { predictor, values: design.column(j).to_vec(), effect: None };
            columns.extend((0..design.columns()).map(column));
        }
        columns.extend(entries.iter().map(|entry| Column {
            predictor: 0,
            values: batch.column(entry.row).collect(),
            effect: Some(entry.column),
        }));
        let stride = nodes.next_multiple_of(LANES);
        let weights = vec![0.0; stride * batch.groups.len()];
        Self {
            batch,
            entries,
            stride,
            scores: Matrix::zeros(weights.len(), columns.len()),
            columns,
            weights,
        }
    }

    /// Takes in the nodes from `first` on.
    pub(super) fn push<const L: usize>(&mut self, here: &AtNodes<'_, L>, first: usize) {
        let places = (first / L..).step_by(self.stride / L);
        for (j, column) in self.columns.iter().enumerate() {
            let (slopes, effect) =
                (here.derivative(&[column.predictor]), column.effect.map(|own| here.effect(own)));
            let out: &mut [Lanes<L>] = self.scores.column_mut(j).as_chunks_mut().0;
            let groups = self.batch.groups.iter().zip(places.clone()).enumerate();
            wide(
                #[inline(always)]
                || {
                    for (group, (rows, place)) in groups {
                        let mut sum = [0.0; L];
                        for (&x, &slope) in
                            column.values[rows.clone()].iter().zip(&slopes[rows.clone()])
                        {
                            sum = plus_multiple(sum, x, slope);
                        }
                        out[place] = effect.map_or(sum, |effect| times(effect[group], sum));
                    }
                },
            );
        }
        let weights: &mut [Lanes<L>] = self.weights.as_chunks_mut().0;
        places.zip(&here.weights).for_each(|(place, own)| weights[place] = *own);
    }

    /// Adds to the lower triangle of `information` all but the rows' expected curvature in the coefficients.
    pub(super) fn finish(
        mut self,
        (predictors, loaded): (&Predictors, &Loaded),
        posterior: &Posterior,
        information: &mut Matrix,
    ) {
        information.add_scaled(-1.0, &self.variance(&posterior.masses));
        let (count, first) = (predictors.count(), predictors.dimension());
        for (j, entry) in self.entries.iter().enumerate() {
            let curvatures = |other: usize| {
                let seconds = posterior.rows.second(count + entry.column, other);
                self.batch.column(entry.row).zip(seconds).map(|(z, second)| -z * second)
            };
            let mut row = vec![0.0; first];
            for k in 0..count {
                let out = &mut row[predictors.coordinates(k)];
                loaded.block(k).add_transposed_times(&curvatures(k).collect::<Vec<_>>(), out);
            }
            row.extend(self.entries[..=j].iter().map(|other| {
                curvatures(count + other.column)
                    .zip(self.batch.column(other.row))
                    .map(|(a, z)| a * z)
                    .sum::<f64>()
            }));
            row.iter().enumerate().for_each(|(i, value)| information[(first + j, i)] += value);
        }
    }

    fn variance(&mut self, masses: &[f64]) -> Matrix {
        let (stride, mut roots) = (self.stride / LANES, self.weights.clone());
        let (weights, copies) = (self.weights.as_chunks::<LANES>().0, self.batch.copies);
        let scores = self.scores.as_mut_slice().chunks_exact_mut(roots.len());
        wide(
            #[inline(always)]
            || {
                for (group, roots) in roots.chunks_exact_mut(stride * LANES).enumerate() {
                    let share = copies[group] / masses[group];
                    roots.iter_mut().for_each(|root| *root = (*root * share).sqrt());
                }
                let roots = roots.as_chunks::<LANES>().0;
                for column in scores {
                    for (group, own) in
                        column.as_chunks_mut().0.chunks_exact_mut(stride).enumerate()
                    {
                        let mut total = [0.0; LANES];
                        for (&score, &weight) in own.iter().zip(&weights[group * stride..]) {
                            total = plus(total, times(weight, score));
                        }
                        let mean = total.iter().sum::<f64>() / masses[group];
                        for (score, &root) in own.iter_mut().zip(&roots[group * stride..]) {
                            *score = times(root, plus([-mean; LANES], *score));
                        }
                    }
                }
            },
        );
        self.scores.transposed_product(&self.scores)
    }
}
