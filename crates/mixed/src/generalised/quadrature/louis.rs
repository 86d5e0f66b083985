//! The information as the expected curvature, less the variance of the score, given each group's rows.
//! Source: Louis (1982), Journal of the Royal Statistical Society B 44, 226-233.
//!
//! This holds the nodes still, so it is as accurate as the rule is.

use std::ops::Range;

use loglik_blocks::{Kernel, vectorised};
use loglik_families::Derivatives;
use loglik_likelihood::{Loaded, Predictors};
use loglik_linalg::Matrix;

use super::posterior::Posterior;
use super::sorted::Batch;
use crate::effects::{Entry, small};

const LANES: usize = 8;

/// A few columns of one predictor, by rows, so that a group's sums stay in one register.
struct Tile {
    predictor: usize,
    coordinates: Vec<usize>,
    rows: Vec<[f64; LANES]>,
}

/// The score that each group of a batch would have at each node, were that its effect.
pub(super) struct NodeScores<'a> {
    batch: &'a Batch<'a>,
    entries: &'a [Entry],
    tiles: Vec<Tile>,
    /// One column for each group, node after node.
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
        let mut tiles = Vec::new();
        for predictor in 0..predictors.count() {
            let (design, mut coordinates) = (
                loaded.block(predictor).to_matrix(),
                Vec::from_iter(predictors.coordinates(predictor)),
            );
            if predictor == 0 {
                coordinates.extend((0..entries.len()).map(|j| predictors.dimension() + j));
            }
            for (index, coordinates) in coordinates.chunks(LANES).enumerate() {
                let mut rows = vec![[0.0; LANES]; batch.rows.len()];
                for (lane, column) in (index * LANES..).take(coordinates.len()).enumerate() {
                    let lanes = rows.iter_mut().map(|row| &mut row[lane]);
                    match column.checked_sub(design.columns()) {
                        None => lanes.zip(design.column(column)).for_each(|(out, x)| *out = *x),
                        Some(j) => {
                            lanes.zip(batch.column(entries[j].row)).for_each(|(out, z)| *out = z)
                        }
                    }
                }
                tiles.push(Tile { predictor, coordinates: coordinates.to_vec(), rows });
            }
        }
        let scores =
            Matrix::zeros(predictors.dimension() + entries.len(), nodes * batch.groups.len());
        Self { batch, entries, tiles, scores, weights: Vec::new() }
    }

    /// Takes in one node: its weight and its effects in each group, and the rows' derivatives.
    pub(super) fn push(&mut self, weights: &[f64], effects: &Matrix, at_node: &Derivatives) {
        let size = self.scores.rows();
        let scores =
            &mut self.scores.as_mut_slice()[self.weights.len() * size..][..weights.len() * size];
        for tile in &self.tiles {
            let (groups, first) = (&self.batch.groups[..], at_node.first(tile.predictor));
            vectorised(GroupSums { tile, groups, first, size, scores });
        }
        for (group, score) in scores.chunks_exact_mut(size).enumerate() {
            let own = score[size - self.entries.len()..].iter_mut().zip(self.entries);
            own.for_each(|(score, entry)| *score *= effects[(group, entry.column)]);
            if weights[group] == 0.0 {
                score.fill(0.0);
            }
        }
        self.weights.extend_from_slice(weights);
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
        let size = self.scores.rows();
        let groups = || (0..masses.len()).cycle();
        self.weights.iter_mut().zip(groups()).for_each(|(weight, group)| *weight /= masses[group]);
        let mut means = Matrix::zeros(size, masses.len());
        for ((score, &weight), group) in
            self.scores.as_slice().chunks_exact(size).zip(&self.weights).zip(groups())
        {
            small::add(weight, score, means.column_mut(group));
        }
        let scores = self.scores.as_mut_slice().chunks_exact_mut(size);
        for ((score, weight), group) in scores.zip(&self.weights).zip(groups()) {
            let root = (weight * self.batch.copies[group]).sqrt();
            score
                .iter_mut()
                .zip(means.column(group))
                .for_each(|(score, mean)| *score = root * (*score - mean));
        }
        self.scores.product_transposed(&self.scores)
    }
}

struct GroupSums<'a> {
    tile: &'a Tile,
    groups: &'a [Range<usize>],
    first: &'a [f64],
    size: usize,
    scores: &'a mut [f64],
}

impl Kernel for GroupSums<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self) {
        for (rows, score) in self.groups.iter().zip(self.scores.chunks_exact_mut(self.size)) {
            let mut sums = [0.0; LANES];
            for (row, first) in self.tile.rows[rows.clone()].iter().zip(&self.first[rows.clone()]) {
                (0..LANES).for_each(|lane| sums[lane] += first * row[lane]);
            }
            self.tile
                .coordinates
                .iter()
                .zip(sums)
                .for_each(|(&coordinate, sum)| score[coordinate] = sum);
        }
    }
}
