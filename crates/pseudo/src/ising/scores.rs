//! The rows' scores, for the sandwich.

use std::ops::Range;

use loglik_blocks::{fill, map};
use loglik_likelihood::{Frame, Units};
use loglik_linalg::Matrix;

use super::patterns::Patterns;

/// The parameters and the patterns in one product, which then stays in cache.
const TILE: usize = 512;

/// What a pattern's score is made from.
pub(super) enum Source {
    /// Each node's conditional residual in each pattern.
    Residuals(Vec<Vec<f64>>),
    /// The expectation of each parameter's statistic.
    Means(Vec<f64>),
}

/// The rows as independent units.
pub(super) struct Scores<'a> {
    patterns: &'a Patterns,
    frame: &'a Frame,
    pairs: Vec<(usize, usize)>,
    source: Source,
}

impl<'a> Scores<'a> {
    pub(super) fn new(patterns: &'a Patterns, frame: &'a Frame, source: Source) -> Self {
        Self { patterns, frame, pairs: patterns.layout.pairs().collect(), source }
    }

    /// The score in one parameter, as a function of the pattern.
    fn of_parameter(&self, place: usize) -> impl Fn(usize) -> f64 {
        let (j, k) = self.pairs[place];
        let (one, other): (&[f64], &[f64]) = (&self.patterns.columns[j], &self.patterns.columns[k]);
        move |pattern| match &self.source {
            Source::Residuals(residuals) if j == k => residuals[j][pattern],
            Source::Residuals(residuals) => {
                residuals[j][pattern] * other[pattern] + residuals[k][pattern] * one[pattern]
            }
            Source::Means(means) => one[pattern] * other[pattern] - means[place],
        }
    }

    /// The scores of some patterns, one in each row, times their `roots`.
    fn tile(&self, places: Range<usize>, patterns: Range<usize>, roots: &[f64]) -> Matrix {
        let mut tile = Matrix::zeros(patterns.len(), places.len());
        for (column, place) in places.enumerate() {
            let score = self.of_parameter(place);
            tile.column_mut(column)
                .iter_mut()
                .zip(patterns.clone())
                .for_each(|(out, at)| *out = roots[at] * score(at));
        }
        tile
    }
}

fn tiles(length: usize) -> impl Iterator<Item = Range<usize>> {
    (0..length).step_by(TILE).map(move |first| first..length.min(first + TILE))
}

impl Units for Scores<'_> {
    fn count(&self) -> usize {
        self.patterns.of_row.len()
    }

    fn dimension(&self) -> usize {
        self.pairs.len()
    }

    fn scores(&self, rows: Range<usize>) -> Matrix {
        let (mut scores, weights) =
            (Matrix::zeros(self.dimension(), rows.len()), self.frame.weights.as_deref());
        for place in 0..self.dimension() {
            let score = self.of_parameter(place);
            for (column, row) in rows.clone().enumerate() {
                scores[(place, column)] =
                    weights.map_or(1.0, |all| all[row]) * score(self.patterns.of_row[row] as usize);
            }
        }
        scores
    }

    fn frequency(&self) -> Option<&[f64]> {
        self.frame.frequency.as_deref()
    }

    /// Sums over the distinct patterns, and shares out the matrix rather than the rows, since a
    /// network of 100 nodes has 5,050 parameters.
    fn outer_product(&self) -> Matrix {
        let roots: Vec<f64> =
            self.patterns.counts(self.frame, None, 2).iter().map(|count| count.sqrt()).collect();
        let size = self.dimension();
        let places: Vec<Range<usize>> = tiles(size).collect();
        let block =
            |(i, j): (usize, usize)| ((i, j), Matrix::zeros(places[i].len(), places[j].len()));
        let lower = (0..places.len()).flat_map(|i| (0..=i).map(move |j| (i, j)));
        let mut blocks: Vec<_> = lower.map(block).collect();
        for patterns in tiles(roots.len()) {
            let scores =
                map(places.len(), |i| self.tile(places[i].clone(), patterns.clone(), &roots));
            fill(&mut blocks, 1, |_, blocks| {
                for ((i, j), total) in blocks {
                    total.add_scaled(1.0, &scores[*i].transposed_product(&scores[*j]));
                }
            });
        }
        let mut meat = Matrix::zeros(size, size);
        for ((i, j), block) in blocks {
            meat.set_block(places[i].start, places[j].start, &block);
        }
        meat.mirror_lower();
        meat
    }
}
