//! The scores of a method's independent units, and their sums of squares.

use std::ops::Range;

use loglik_blocks::{BLOCK_ROWS, blocks, fold};
use loglik_linalg::{Matrix, Pass, axpy};

use crate::{Error, Result};

/// Independent units at an estimate: rows, groups or spatial blocks.
pub trait Units: Sync {
    /// The number of units.
    fn count(&self) -> usize;

    /// The length of a score.
    fn dimension(&self) -> usize;

    /// The scores of at most [`BLOCK_ROWS`] consecutive units, one in each column.
    fn scores(&self, units: Range<usize>) -> Matrix;

    /// How many units each stands for.
    fn frequency(&self) -> Option<&[f64]> {
        None
    }

    /// The number of units, with their frequencies.
    fn total(&self) -> f64 {
        self.frequency().map_or(self.count() as f64, loglik_linalg::sum)
    }

    /// The sum of each score's outer product with itself.
    fn outer_product(&self) -> Matrix {
        let size = self.dimension();
        let add = |meat: &mut Matrix, units: Range<usize>| {
            let mut scores = self.scores(units.clone());
            for (column, count) in
                self.frequency().iter().flat_map(|all| &all[units.clone()]).enumerate()
            {
                scores.column_mut(column).iter_mut().for_each(|score| *score *= count.sqrt());
            }
            meat.add_scaled(1.0, &scores.product_transposed(&scores));
        };
        let pass = Pass::over(self.count()).costing(200 + size * size, size * size);
        pass.fold(|| Matrix::zeros(size, size), add, Matrix::plus)
    }

    /// The same with each term divided by (1 - leverage) to the `power`.
    fn leveraged_outer_product(&self, _power: i32) -> Result<Matrix> {
        Err(Error::Refused(
            "this model has no leverages, which hc2 and hc3 need: use --vcov hc0 or hc1".into(),
        ))
    }

    /// The sum of the outer products of the clusters' total scores.
    fn clustered_outer_product(&self, clusters: &[u32], count: usize) -> Matrix {
        let size = self.dimension();
        let totals = |units: Range<usize>| {
            let mut totals = Matrix::zeros(size, count);
            for block in blocks(units) {
                let scores = self.scores(block.clone());
                for (column, unit) in block.enumerate() {
                    let times = self.frequency().map_or(1.0, |all| all[unit]);
                    axpy(times, scores.column(column), totals.column_mut(clusters[unit] as usize));
                }
            }
            totals
        };
        // Each task keeps every cluster's total, so there are few unless the clusters are.
        let grain = (16 * count).max(self.count().div_ceil(16)).max(16 * BLOCK_ROWS);
        let totals = fold(
            self.count(),
            grain.min(self.count().div_ceil(2).max(16 * BLOCK_ROWS)),
            totals,
            Matrix::plus,
        );
        totals.product_transposed(&totals)
    }
}

/// Scores that are already at hand, one in each column.
impl Units for Matrix {
    fn count(&self) -> usize {
        self.columns()
    }

    fn dimension(&self) -> usize {
        self.rows()
    }

    fn scores(&self, units: Range<usize>) -> Matrix {
        Matrix::from_fn(self.rows(), units.len(), |i, j| self[(i, units.start + j)])
    }
}
