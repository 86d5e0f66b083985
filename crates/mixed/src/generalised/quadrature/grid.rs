//! Where each group's nodes lie: u = mode + Sz, with SS' the inverse of the curvature A at the mode.

use loglik_families::{Derivatives, Family};
use loglik_linalg::Matrix;

use super::sorted::Batch;
use crate::effects::small::{self, by_width};

/// The centre and the spread of the nodes of a batch's groups.
pub(super) struct Grid<'a> {
    pub(super) batch: &'a Batch<'a>,
    pub(super) family: &'a dyn Family,
    /// The predictors without the effects.
    pub(super) fixed: Vec<&'a [f64]>,
    /// s = Λ'z, row after row.
    pub(super) loadings: Vec<f64>,
    /// Each group's mode.
    pub(super) modes: Vec<f64>,
    /// Each group's lower triangle S, by rows.
    pub(super) roots: Vec<f64>,
    /// Each group's log joint density at its mode.
    pub(super) peaks: Vec<f64>,
    /// The rows' derivatives at the modes.
    pub(super) centre: Derivatives,
    /// The first predictor at the modes.
    pub(super) middle: Vec<f64>,
    /// Its change with each coordinate of z, row after row.
    pub(super) steps: Vec<f64>,
}

impl<'a> Grid<'a> {
    /// `spherical` holds the modes of all the groups. None if a curvature is not positive.
    pub(super) fn new(
        batch: &'a Batch<'a>,
        (family, fixed): (&'a dyn Family, Vec<&'a [f64]>),
        (factor, spherical): (&Matrix, &[f64]),
        order: usize,
    ) -> Option<Self> {
        let (width, rows, groups) = (batch.width, batch.rows.len(), batch.groups.len());
        let mut grid = Self {
            batch,
            family,
            loadings: vec![0.0; rows * width],
            modes: spherical[batch.places.start * width..batch.places.end * width].to_vec(),
            roots: vec![0.0; groups * width * width],
            peaks: Vec::with_capacity(groups),
            centre: Derivatives::default(),
            middle: fixed[0].to_vec(),
            steps: vec![0.0; rows * width],
            fixed,
        };
        by_width!(width, |width| grid.load(width, factor));
        let eta = [&[&grid.middle[..]], &grid.fixed[1..]].concat();
        family.kernel(batch.response, &eta, order, &mut grid.centre);
        grid.centre.repeat(batch.frequency);
        by_width!(width, |width| grid.scale(width)).map(|()| grid)
    }

    #[inline(always)]
    fn load(&mut self, width: usize, factor: &Matrix) {
        let rows = self.loadings.chunks_exact_mut(width).zip(self.batch.z.chunks_exact(width));
        for (((loading, z), eta), &group) in rows.zip(&mut self.middle).zip(&self.batch.group_of) {
            small::times(width, factor.as_slice(), z, loading);
            *eta += small::inner(width, loading, &self.modes[group as usize * width..]);
        }
    }

    #[inline(always)]
    fn scale(&mut self, width: usize) -> Option<()> {
        let (values, seconds) = (self.centre.value(), self.centre.second(0, 0));
        let groups = self.roots.chunks_exact_mut(width * width).zip(self.modes.chunks_exact(width));
        for (rows, (root, mode)) in self.batch.groups.iter().zip(groups) {
            self.peaks.push(
                values[rows.clone()].iter().sum::<f64>() - 0.5 * small::inner(width, mode, mode),
            );
            let loadings =
                || rows.clone().zip(self.loadings[rows.start * width..].chunks_exact(width));
            for (i, j) in (0..width * width).map(|k| (k / width, k % width)) {
                let curvature: f64 = loadings().map(|(row, s)| seconds[row] * s[i] * s[j]).sum();
                root[i * width + j] = f64::from(i == j) - curvature;
            }
            small::invert(width, root)?;
            take_root(width, root);
            for (row, s) in loadings() {
                for j in 0..width {
                    self.steps[row * width + j] =
                        (j..width).map(|i| s[i] * root[i * width + j]).sum();
                }
            }
        }
        Some(())
    }

    /// What the kernels leave out, which is the same at every node.
    pub(super) fn normaliser(&self, order: usize) -> Derivatives {
        let mut out = Derivatives::default();
        out.reset(self.middle.len(), self.fixed.len(), order);
        self.family.add_normaliser(self.batch.response, &self.fixed, order, &mut out);
        out.repeat(self.batch.frequency);
        out
    }

    /// The determinant of one group's S.
    pub(super) fn volume(&self, group: usize) -> f64 {
        let width = self.batch.width;
        self.roots[group * width * width..][..width * width].iter().step_by(width + 1).product()
    }
}

/// Overwrites a positive definite matrix with its Cholesky factor.
#[inline(always)]
fn take_root(width: usize, a: &mut [f64]) {
    for i in 0..width {
        for j in 0..=i {
            let left =
                a[i * width + j] - (0..j).map(|k| a[i * width + k] * a[j * width + k]).sum::<f64>();
            a[i * width + j] = if i == j { left.sqrt() } else { left / a[j * width + j] };
        }
        a[i * width + i + 1..(i + 1) * width].fill(0.0);
    }
}
