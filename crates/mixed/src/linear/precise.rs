//! Keeps the digits where groups differ by thousands of times the residual standard deviation.
//!
//! Cross-products then cancel, as does every difference with Z'WZ. Each quantity has a second form
//! that is exact where G is large, and the two are blended by K = inverse(G + I / s), for groups of
//! mean size s.

use loglik_linalg::{Block, Cholesky, Matrix, Pass};

use super::data::Data;
use crate::effects::{CrossProducts, Effects, SelectedInverse};

/// Whether `cross` has lost more than five digits of the response's part of D'WD, or eight of X's.
pub(super) fn has_cancelled(data: &Data, cross: &Matrix) -> bool {
    let least = |j: usize| if j == data.width() { 1e-5 } else { 1e-8 };
    (0..=data.width()).any(|j| cross[(j, j)] < least(j) * data.cross[(j, j)])
}

/// (D - ZB)'W(D - ZB) from the rows, where the rows of `modes` are the columns of B.
pub(super) fn residual_products(data: &Data, effects: &Effects, modes: &Matrix) -> Matrix {
    let width = modes.rows();
    let mut negated = modes.transpose();
    negated.scale(-1.0);
    let add = |total: &mut Matrix, rows: std::ops::Range<usize>| {
        let (mut block, mut left) = (Block::default(), Matrix::zeros(rows.len(), width));
        data.design.load(rows.clone(), &mut block);
        left.set_block(0, 0, &block.to_matrix());
        left.column_mut(width - 1).copy_from_slice(&data.residuals[rows.clone()]);
        for j in 0..width {
            effects.add_times(negated.column(j), rows.clone(), left.column_mut(j));
            left.column_mut(j)
                .iter_mut()
                .zip(data.weights_of(rows.clone()))
                .for_each(|(value, weight)| *value *= weight.sqrt());
        }
        total.add_scaled(1.0, &left.transposed_product(&left));
    };
    Pass::over(effects.rows()).costing(width * (width + 16), width * width).fold(
        || Matrix::zeros(width, width),
        add,
        Matrix::plus,
    )
}

/// One grouping's G, s and K.
pub(super) struct Blend {
    grouping: usize,
    covariance: Matrix,
    size: f64,
    weights: Matrix,
}

impl Blend {
    pub(super) fn new(
        effects: &Effects,
        products: &CrossProducts,
        grouping: usize,
        factor: &Matrix,
    ) -> Option<Self> {
        let sizes = products.diagonal(effects, grouping, 0);
        let (size, covariance) =
            (loglik_linalg::sum(&sizes) / sizes.len() as f64, factor.product_transposed(factor));
        let ridge = |j: usize| size.recip() + 1e-15 * covariance[(j, j)];
        let total = Matrix::from_diagonal(&Vec::from_iter((0..factor.rows()).map(ridge)))
            .plus(covariance.clone());
        Some(Self { grouping, covariance, size, weights: Cholesky::new(&total)?.inverse() })
    }

    /// Corrects the scores a = Z' inverse(V) D to K(b + a / s), which holds since the modes are b = Ga.
    pub(super) fn correct_scores(&self, effects: &Effects, modes: &Matrix, scores: &mut Matrix) {
        let (width, count) = (self.weights.rows(), modes.rows());
        let mut total = Matrix::zeros(count, width);
        for first in effects.range(self.grouping).step_by(width) {
            let place = first * count..(first + width) * count;
            let pairs = modes.as_slice()[place.clone()].iter().zip(&scores.as_slice()[place]);
            total
                .as_mut_slice()
                .iter_mut()
                .zip(pairs)
                .for_each(|(total, (mode, score))| *total = mode + score / self.size);
            scores.set_block(0, first, &total.product(&self.weights));
        }
    }

    /// Corrects the slope T of log det V by GTG = the sum over the groups of G - C.
    pub(super) fn corrected_slope(
        &self,
        effects: &Effects,
        inverse: &SelectedInverse<'_>,
    ) -> Matrix {
        let (slope, levels) =
            (&inverse.slopes()[self.grouping], effects.groupings()[self.grouping].levels);
        let mut known = Matrix::zeros(slope.rows(), slope.rows());
        (0..levels).for_each(|level| known.add_scaled(-1.0, &inverse.block(self.grouping, level)));
        known.add_scaled(levels as f64, &self.covariance);
        // (G + I / s) T (G + I / s) is GTG and these terms, in which the error of T weighs little.
        let half = self.covariance.product(slope);
        known.add_scaled(self.size.recip(), &half.transpose().plus(half));
        known.add_scaled(self.size.powi(-2), slope);
        self.weights.around(&known)
    }
}
