//! The exact gradient of the rule, whose nodes move with the mode and the curvature.
//!
//! With h the log joint density, the change in a group's log integral is the expected change in h,
//! plus a'd(mode) + trace(B dA). Here a is the mean gradient of h, and B = -SNS'/2 for the symmetric
//! N whose lower triangle is that of I + S'E[∇h z']. Both vanish for a perfect rule, and one point
//! leaves Laplace's N = I. Source: Murray (2016), Differentiation of the Cholesky decomposition.

use loglik_linalg::Matrix;

use super::grid::Grid;
use super::posterior::Posterior;
use crate::effects::Entry;
use crate::effects::small::{self, by_width};

/// The gradient of a batch.
pub(super) struct Scores {
    /// In each row's predictors, one predictor in each column.
    pub(super) rows: Matrix,
    /// In the entries of Λ, one group in each column.
    pub(super) factors: Matrix,
}

/// How one group's integral responds to a move of its nodes.
struct Response<'a> {
    grid: &'a Grid<'a>,
    posterior: &'a Posterior,
    /// B.
    bend: Vec<f64>,
    /// The solution v of Av = a + the change of trace(BA) with the mode.
    shift: Vec<f64>,
    scratch: Vec<f64>,
}

impl Scores {
    pub(super) fn new(grid: &Grid<'_>, posterior: &Posterior, entries: &[Entry]) -> Self {
        let (batch, count) = (grid.batch, grid.centre.predictors());
        let (rows, width) = (batch.rows.len(), batch.width);
        let zeros = |length| vec![0.0; length];
        let mut response = Response {
            grid,
            posterior,
            bend: zeros(width * width),
            shift: zeros(width),
            scratch: zeros(width * width),
        };
        let mut factors = Matrix::zeros(entries.len(), batch.groups.len());
        let (mut bends, mut shifts) = (zeros(rows), zeros(rows));
        by_width!(width, |width| for group in 0..batch.groups.len() {
            response.find_bend(width, group);
            response.find_shift(width, group, &mut bends, &mut shifts);
            for (score, entry) in factors.column_mut(group).iter_mut().zip(entries) {
                *score = response.factor_score(width, group, entry, (&bends, &shifts));
            }
        });
        let mut scores = Matrix::zeros(rows, count);
        for k in 0..count {
            let (first, second, third) =
                (posterior.rows.first(k), grid.centre.second(0, k), grid.centre.third(0, 0, k));
            for (i, score) in scores.column_mut(k).iter_mut().enumerate() {
                *score = first[i] + shifts[i] * second[i] - bends[i] * third[i];
            }
        }
        Self { rows: scores, factors }
    }
}

impl Response<'_> {
    /// One element of the mean of ∇h times z_j, or without `j` of ∇h alone.
    #[inline(always)]
    fn gradient_moment(&self, width: usize, group: usize, i: usize, j: Option<usize>) -> f64 {
        let (grid, moments) = (self.grid, &self.posterior.moments);
        let first = self.posterior.rows.first(j.map_or(0, |j| grid.centre.predictors() + j));
        let pull: f64 = grid.batch.groups[group]
            .clone()
            .map(|row| grid.loadings[row * width + i] * first[row])
            .sum();
        let (root, at) =
            (&grid.roots[(group * width + i) * width..], j.map_or(0, |j| width * (j + 1)));
        let spread: f64 = (0..=i).map(|k| root[k] * moments[(group, at + k)]).sum();
        pull - spread - grid.modes[group * width + i] * j.map_or(1.0, |j| moments[(group, j)])
    }

    #[inline(always)]
    fn find_bend(&mut self, width: usize, group: usize) {
        let root = &self.grid.roots[group * width * width..][..width * width];
        let lower = || (0..width).flat_map(|i| (0..=i).map(move |j| (i, j)));
        for (i, j) in lower() {
            self.scratch[i * width + j] = self.gradient_moment(width, group, i, Some(j));
        }
        for (i, j) in lower() {
            let entry: f64 =
                (i..width).map(|k| root[k * width + i] * self.scratch[k * width + j]).sum();
            self.bend[i * width + j] = entry + f64::from(i == j);
            self.bend[j * width + i] = self.bend[i * width + j];
        }
        small::product(width, root, &self.bend, &mut self.scratch);
        for (i, j) in (0..width * width).map(|k| (k / width, k % width)) {
            self.bend[i * width + j] =
                -0.5 * small::inner(width, &self.scratch[i * width..], &root[j * width..]);
        }
    }

    /// Also writes s'Bs and s'v for each of the group's rows.
    #[inline(always)]
    fn find_shift(&mut self, width: usize, group: usize, bends: &mut [f64], shifts: &mut [f64]) {
        let (grid, third) = (self.grid, self.grid.centre.third(0, 0, 0));
        let rows = &grid.batch.groups[group];
        let loadings = || rows.clone().zip(grid.loadings[rows.start * width..].chunks_exact(width));
        for (row, s) in loadings() {
            bends[row] =
                (0..width).map(|i| s[i] * small::inner(width, &self.bend[i * width..], s)).sum();
        }
        for i in 0..width {
            let turn: f64 = loadings().map(|(row, s)| bends[row] * third[row] * s[i]).sum();
            self.shift[i] = self.gradient_moment(width, group, i, None) - turn;
        }
        let root = &grid.roots[group * width * width..][..width * width];
        for j in 0..width {
            self.scratch[j] = (j..width).map(|i| root[i * width + j] * self.shift[i]).sum();
        }
        small::times(width, root, &self.scratch, &mut self.shift);
        loadings().for_each(|(row, s)| shifts[row] = small::inner(width, s, &self.shift));
    }

    #[inline(always)]
    fn factor_score(
        &self,
        width: usize,
        group: usize,
        entry: &Entry,
        (bends, shifts): (&[f64], &[f64]),
    ) -> f64 {
        let (grid, expected, j) = (self.grid, &self.posterior.rows, entry.column);
        let (first, second, third) =
            (grid.centre.first(0), grid.centre.second(0, 0), grid.centre.third(0, 0, 0));
        let (mode, root, mean) = (
            grid.modes[group * width + j],
            &grid.roots[(group * width + j) * width..],
            expected.first(0),
        );
        let rows = || {
            grid.batch.groups[group].clone().map(|row| (row, grid.batch.z[row * width + entry.row]))
        };
        let at_mode = rows().map(|(row, z)| {
            let bent = small::inner(width, &self.bend[j * width..], &grid.loadings[row * width..]);
            let score = mean[row] + shifts[row] * second[row] - bends[row] * third[row];
            z * (score * mode + first[row] * self.shift[j] - 2.0 * second[row] * bent)
        });
        let about_mode = (0..=j).map(|k| {
            let moment = expected.first(grid.centre.predictors() + k);
            root[k] * rows().map(|(row, z)| z * moment[row]).sum::<f64>()
        });
        at_mode.sum::<f64>() + about_mode.sum::<f64>()
    }
}
