//! Cholesky's factorisation, with its solves and its inverse.
//!
//! A large matrix is cut into panels of a fixed width, so the thread count never changes a digit.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt;
use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Accum, MatMut, MatRef, Par};
use loglik_blocks::fill;

use crate::{Matrix, axpy, dot};

const PANEL: usize = 96;
/// Up to this size, panels cost more than threads save.
const WHOLE: usize = 3 * PANEL;

/// A = LL' for a symmetric positive definite A.
#[derive(Clone, Debug)]
pub struct Cholesky {
    lower: Matrix,
}

impl Cholesky {
    /// Factors the lower triangle of `matrix`; `None` if it is not positive definite.
    pub fn new(matrix: &Matrix) -> Option<Self> {
        Self::in_place(matrix.clone())
    }

    /// The same in the matrix's own memory.
    pub fn in_place(mut matrix: Matrix) -> Option<Self> {
        let size = matrix.rows();
        if size <= WHOLE {
            return Self::in_one_piece(matrix);
        }
        for first in (0..size).step_by(PANEL) {
            let end = size.min(first + PANEL);
            let (panel, rest) =
                matrix.as_mut_slice()[first * size..].split_at_mut((end - first) * size);
            factor_panel(MatMut::from_column_major_slice_mut(panel, size, end - first), first)?;
            let panel = MatRef::from_column_major_slice(panel, size, end - first);
            fill(rest, PANEL * size, |start, columns| {
                let (top, width) = (end + start / size, columns.len() / size);
                let target = MatMut::from_column_major_slice_mut(columns, size, width);
                let (below, beside) = (panel.subrows(top, size - top), panel.subrows(top, width));
                let target = target.subrows_mut(top, size - top);
                matmul(target, Accum::Add, below, beside.transpose(), -1.0, Par::Seq);
            });
        }
        matrix.is_finite().then(|| Self::from_lower(matrix))
    }

    fn in_one_piece(mut lower: Matrix) -> Option<Self> {
        let size = lower.rows();
        let need =
            llt::factor::cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default());
        llt::factor::cholesky_in_place(
            lower.view_mut(),
            Default::default(),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(need)),
            Default::default(),
        )
        .ok()?;
        for j in 0..size {
            lower.column_mut(j)[..j].fill(0.0);
        }
        lower.is_finite().then_some(Self { lower })
    }

    /// Takes a factor that is already known: lower triangular, with a positive diagonal.
    pub fn from_lower(lower: Matrix) -> Self {
        Self { lower }
    }

    /// The factor L.
    pub fn lower(&self) -> &Matrix {
        &self.lower
    }

    /// log det A.
    pub fn log_determinant(&self) -> f64 {
        2.0 * self.lower.diagonal().iter().map(|pivot| pivot.ln()).sum::<f64>()
    }

    /// Overwrites b with inverse(L) b.
    pub fn forward(&self, b: &mut [f64]) {
        for j in 0..b.len() {
            let column = self.lower.column(j);
            b[j] /= column[j];
            axpy(-b[j], &column[j + 1..], &mut b[j + 1..]);
        }
    }

    /// Overwrites b with inverse(L') b.
    pub fn backward(&self, b: &mut [f64]) {
        for j in (0..b.len()).rev() {
            let column = self.lower.column(j);
            b[j] = (b[j] - dot(&column[j + 1..], &b[j + 1..])) / column[j];
        }
    }

    /// Overwrites B with inverse(L) B.
    pub fn forward_matrix(&self, b: &mut Matrix) {
        solve_lower_triangular_in_place(self.lower.view(), b.view_mut(), Par::Seq);
    }

    /// inverse(A) b.
    pub fn solve(&self, b: &[f64]) -> Vec<f64> {
        let mut x = b.to_vec();
        self.forward(&mut x);
        self.backward(&mut x);
        x
    }

    /// inverse(A) B.
    pub fn solve_matrix(&self, b: &Matrix) -> Matrix {
        let mut x = b.clone();
        self.solve_in_place(&mut x);
        x
    }

    /// Overwrites B with inverse(A) B.
    pub fn solve_in_place(&self, b: &mut Matrix) {
        let (size, lower) = (b.rows(), self.lower().view());
        fill(b.as_mut_slice(), size * PANEL * PANEL.div_ceil(size.max(1)), |_, columns| {
            let width = columns.len() / size.max(1);
            let mut panel = MatMut::from_column_major_slice_mut(columns, size, width);
            solve_lower_triangular_in_place(lower, panel.as_mut(), Par::Seq);
            solve_upper_triangular_in_place(lower.transpose(), panel, Par::Seq);
        });
    }

    /// inverse(A).
    pub fn inverse(&self) -> Matrix {
        let mut inverse = self.inverse_less_outer(1.0, &Matrix::zeros(self.lower.rows(), 0));
        inverse.mirror_lower();
        inverse
    }

    /// The lower triangle of `factor` times inverse(A), less UU'. The entries above are unspecified.
    pub fn inverse_less_outer(&self, factor: f64, u: &Matrix) -> Matrix {
        let size = self.lower.rows();
        let finish = |mut panel: MatMut<'_, f64>, top: usize| {
            let (below, beside) = (u.view().get(top.., ..), u.view().subrows(top, panel.ncols()));
            panel *= faer::Scale(factor);
            matmul(panel, Accum::Add, below, beside.transpose(), -1.0, Par::Seq);
        };
        let mut out = Matrix::zeros(size, size);
        if size <= WHOLE {
            let mut memory = MemBuffer::new(llt::inverse::inverse_scratch::<f64>(size, Par::Seq));
            let stack = MemStack::new(&mut memory);
            llt::inverse::inverse(out.view_mut(), self.lower.view(), Par::Seq, stack);
            finish(out.view_mut(), 0);
            return out;
        }
        // Each panel of the lower triangle is solved for on its own.
        fill(out.as_mut_slice(), PANEL * size, |start, columns| {
            let (top, width) = (start / size, columns.len() / size);
            let lower = self.lower.view().submatrix(top, top, size - top, size - top);
            let panel = MatMut::from_column_major_slice_mut(columns, size, width);
            let mut panel = panel.subrows_mut(top, size - top);
            (0..width).for_each(|j| panel[(j, j)] = 1.0);
            solve_lower_triangular_in_place(lower, panel.as_mut(), Par::Seq);
            solve_upper_triangular_in_place(lower.transpose(), panel.as_mut(), Par::Seq);
            finish(panel, top);
        });
        out
    }
}

/// Finishes the columns of the factor whose diagonal begins in row `first`.
fn factor_panel(panel: MatMut<'_, f64>, first: usize) -> Option<()> {
    let width = panel.ncols();
    let (mut above, rest) = panel.split_at_row_mut(first);
    let (mut diagonal, below) = rest.split_at_row_mut(width);
    let factor = Cholesky::in_one_piece(Matrix::from_view(diagonal.as_ref()))?;
    above.fill(0.0);
    diagonal.copy_from(factor.lower().view());
    solve_lower_triangular_in_place(factor.lower().view(), below.transpose_mut(), Par::Seq);
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn panels_agree_with_the_plain_factorisation() {
        let size = WHOLE + 7;
        let matrix = Matrix::from_fn(size, size, |i, j| 0.8f64.powi(i.abs_diff(j) as i32));
        let plain = Cholesky::in_one_piece(matrix.clone()).unwrap();
        let parallel = Cholesky::in_place(matrix.clone()).unwrap();
        let u = Matrix::from_fn(size, 2, |i, j| ((i + 3 * j) as f64).sin());
        let (mut less, mut expected) = (parallel.inverse_less_outer(3.0, &u), parallel.inverse());
        less.mirror_lower();
        expected.scale(3.0);
        expected.add_scaled(-1.0, &u.product_transposed(&u));
        let mut identity = matrix.clone();
        parallel.solve_in_place(&mut identity);
        for (found, expected) in [
            (parallel.lower(), plain.lower()),
            (&parallel.inverse(), &plain.solve_matrix(&Matrix::identity(size))),
            (&less, &expected),
            (&identity, &Matrix::identity(size)),
        ] {
            let mut pairs = found.as_slice().iter().zip(expected.as_slice());
            assert!(pairs.all(|(a, b)| (a - b).abs() < 1e-12));
        }
        let mut wide = Matrix::from_fn(7, 3_000, |_, _| 4.0);
        Cholesky::in_place(Matrix::from_diagonal(&[4.0; 7])).unwrap().solve_in_place(&mut wide);
        assert!(wide.as_slice().iter().all(|value| *value == 1.0));
        let mut indefinite = matrix;
        indefinite[(size - 1, size - 1)] = 0.5;
        assert!(Cholesky::in_place(indefinite).is_none());
    }
}
