//! The eigenvalue, QR and singular value decompositions, on one thread so that their digits
//! never depend on the thread count.

use faer::Par;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::triangular_solve::solve_upper_triangular_in_place;
use faer::linalg::{evd, householder, qr, svd};

use crate::Matrix;

/// A = V diag(values) V' for a symmetric A.
#[derive(Clone, Debug)]
pub struct SymmetricEigen {
    /// The eigenvalues, in ascending order.
    pub values: Vec<f64>,
    /// The orthonormal eigenvectors, as columns.
    pub vectors: Matrix,
}

impl SymmetricEigen {
    /// Decomposes the lower triangle of `matrix`; `None` if an entry is not finite.
    pub fn new(matrix: &Matrix) -> Option<Self> {
        let size = matrix.rows();
        let (mut values, mut vectors) = (vec![0.0; size], Matrix::zeros(size, size));
        if !matrix.is_finite() {
            return None;
        }
        if size > 0 {
            let wanted = evd::ComputeEigenvectors::Yes;
            let need =
                evd::self_adjoint_evd_scratch::<f64>(size, wanted, Par::Seq, Default::default());
            evd::self_adjoint_evd(
                matrix.view(),
                faer::ColMut::from_slice_mut(&mut values).as_diagonal_mut(),
                Some(vectors.view_mut()),
                Par::Seq,
                MemStack::new(&mut MemBuffer::new(need)),
                Default::default(),
            )
            .ok()?;
        }
        Some(Self { values, vectors })
    }

    /// V diag(f(values)) V'.
    pub fn apply(&self, f: impl Fn(f64) -> f64) -> Matrix {
        let mapped: Vec<f64> = self.values.iter().map(|&value| f(value)).collect();
        self.vectors.around(&Matrix::from_diagonal(&mapped))
    }
}

/// Householder's A = QR, without pivoting, with LAPACK's signs.
#[derive(Clone, Debug)]
pub struct Qr {
    packed: Matrix,
    reflectors: Matrix,
}

impl Qr {
    /// Factors a matrix of any shape.
    pub fn new(matrix: &Matrix) -> Self {
        use qr::no_pivoting::factor;
        let (rows, columns) = (matrix.rows(), matrix.columns());
        let size = factor::recommended_block_size::<f64>(rows, columns);
        let (mut packed, mut reflectors) = (matrix.clone(), Matrix::zeros(size, rows.min(columns)));
        let need =
            factor::qr_in_place_scratch::<f64>(rows, columns, size, Par::Seq, Default::default());
        factor::qr_in_place(
            packed.view_mut(),
            reflectors.view_mut(),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(need)),
            Default::default(),
        );
        Self { packed, reflectors }
    }

    /// The upper triangle R, with no more rows than columns.
    pub fn r(&self) -> Matrix {
        let entry = |i, j| if i <= j { self.packed[(i, j)] } else { 0.0 };
        Matrix::from_fn(self.reflectors.columns(), self.packed.columns(), entry)
    }

    /// The whole, square Q.
    pub fn q(&self) -> Matrix {
        let mut q = Matrix::identity(self.packed.rows());
        self.reflect(&mut q);
        q.transpose()
    }

    /// The x that minimises |Ax - b|, for an A of full column rank.
    pub fn least_squares(&self, b: &[f64]) -> Vec<f64> {
        let mut rotated = Matrix::from_columns(b.len(), &[b]);
        self.reflect(&mut rotated);
        let size = self.reflectors.columns();
        let triangle = self.packed.view().submatrix(0, 0, size, size);
        solve_upper_triangular_in_place(
            triangle,
            rotated.view_mut().subrows_mut(0, size),
            Par::Seq,
        );
        rotated.column(0)[..size].to_vec()
    }

    /// Overwrites B with Q'B.
    fn reflect(&self, b: &mut Matrix) {
        let need =
            householder::apply_block_householder_sequence_transpose_on_the_left_in_place_scratch::<
                f64,
            >(self.packed.rows(), self.reflectors.rows(), b.columns());
        householder::apply_block_householder_sequence_transpose_on_the_left_in_place_with_conj(
            self.packed.view().subcols(0, self.reflectors.columns()),
            self.reflectors.view(),
            faer::Conj::No,
            b.view_mut(),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(need)),
        );
    }
}

/// The thin singular value decomposition A = U diag(values) V'.
#[derive(Clone, Debug)]
pub struct Svd {
    /// The left singular vectors, as columns.
    pub u: Matrix,
    /// The singular values, in descending order.
    pub values: Vec<f64>,
    /// The right singular vectors, as columns.
    pub v: Matrix,
}

impl Svd {
    /// Decomposes a matrix of any shape; `None` if an entry is not finite.
    pub fn new(matrix: &Matrix) -> Option<Self> {
        let (rows, columns) = (matrix.rows(), matrix.columns());
        let size = rows.min(columns);
        let (mut u, mut v) = (Matrix::zeros(rows, size), Matrix::zeros(columns, size));
        let mut values = vec![0.0; size];
        if !matrix.is_finite() {
            return None;
        }
        if size > 0 {
            let thin = svd::ComputeSvdVectors::Thin;
            let need =
                svd::svd_scratch::<f64>(rows, columns, thin, thin, Par::Seq, Default::default());
            svd::svd(
                matrix.view(),
                faer::ColMut::from_slice_mut(&mut values).as_diagonal_mut(),
                Some(u.view_mut()),
                Some(v.view_mut()),
                Par::Seq,
                MemStack::new(&mut MemBuffer::new(need)),
                Default::default(),
            )
            .ok()?;
        }
        Some(Self { u, values, v })
    }
}
