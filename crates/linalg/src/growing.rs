//! A Cholesky factor that gains and loses variables at a quadratic cost, for active-set methods.
//! Source: Golub and Van Loan (2013), Matrix Computations, 4th ed., section 6.5.

use loglik_blocks::{Kernel, vectorised};

use crate::vector::{inlined_axpy, inlined_dot};
use crate::{Cholesky, dot};

const ABREAST: usize = 4;

/// A = R'R for a symmetric positive definite A whose variables come and go.
#[derive(Clone, Debug, Default)]
pub struct GrowingCholesky {
    /// The columns of R, each ending at its diagonal.
    columns: Vec<Vec<f64>>,
}

impl From<&Cholesky> for GrowingCholesky {
    fn from(factor: &Cholesky) -> Self {
        let lower = factor.lower();
        Self {
            columns: (0..lower.rows()).map(|i| (0..=i).map(|j| lower[(i, j)]).collect()).collect(),
        }
    }
}

impl GrowingCholesky {
    /// The number of variables.
    pub fn size(&self) -> usize {
        self.columns.len()
    }

    /// Overwrites each of `vectors` b with inverse(R') b, given that its first `solved` entries are
    /// so already.
    pub fn forward(&self, solved: usize, vectors: &mut [Vec<f64>]) {
        // A few vectors at a time stay in the nearest cache while R streams past.
        for vectors in vectors.chunks_mut(2 * ABREAST) {
            vectorised(Forward { columns: &self.columns, solved, vectors });
        }
    }

    /// A new variable's column of R, from its `entries` in A, and what that leaves of its `diagonal` one.
    pub fn explain(&self, mut entries: Vec<f64>, diagonal: f64) -> (Vec<f64>, f64) {
        self.forward(0, std::slice::from_mut(&mut entries));
        let left = diagonal - dot(&entries, &entries);
        (entries, left)
    }

    /// Overwrites b with inverse(R) b.
    pub fn backward(&self, b: &mut [f64]) {
        vectorised(Backward(&self.columns, b));
    }

    /// Adds a last variable, by its column of R above the diagonal and its positive pivot.
    pub fn push(&mut self, mut column: Vec<f64>, pivot: f64) {
        column.push(pivot);
        self.columns.push(column);
    }

    /// Removes a variable, restoring the triangle by Givens rotations. Each of `whitened` is some
    /// inverse(R') b, and stays so.
    pub fn remove(&mut self, place: usize, whitened: &mut [Vec<f64>]) {
        self.columns.remove(place);
        let mut rotations = Vec::new();
        // Within a column each rotation waits for the last, so several columns go side by side.
        for run in self.columns[place..].chunks_mut(ABREAST) {
            let shared = match <&mut [Vec<f64>; ABREAST]>::try_from(&mut *run) {
                Ok(run) => {
                    rotate(run.each_mut().map(|column| &mut column[place..]), &rotations);
                    rotations.len()
                }
                Err(_) => 0,
            };
            for column in run {
                rotate([&mut column[place + shared..]], &rotations[shared..]);
                let (below, last) = (column.pop().unwrap_or(0.0), place + rotations.len());
                let pivot = column[last].hypot(below);
                rotations.push((column[last] / pivot, below / pivot));
                column[last] = pivot;
            }
        }
        for vector in whitened {
            rotate([&mut vector[place..]], &rotations);
            vector.pop();
        }
    }

    /// The lower triangle R'.
    pub fn lower(&self) -> crate::Matrix {
        crate::Matrix::from_fn(self.size(), self.size(), |i, j| {
            self.columns[i].get(j).copied().unwrap_or(0.0)
        })
    }
}

/// Turns each pair of neighbouring entries, from the top down, by its (cosine, sine).
fn rotate<const N: usize>(columns: [&mut [f64]; N], rotations: &[(f64, f64)]) {
    let mut columns = columns.map(|column| &mut column[..=rotations.len()]);
    let mut carried = columns.each_ref().map(|column| column[0]);
    for (row, (cosine, sine)) in rotations.iter().enumerate() {
        for (column, carried) in columns.iter_mut().zip(&mut carried) {
            let next = column[row + 1];
            column[row] = cosine * *carried + sine * next;
            *carried = cosine * next - sine * *carried;
        }
    }
    columns.iter_mut().zip(carried).for_each(|(column, last)| column[rotations.len()] = last);
}

struct Forward<'a> {
    columns: &'a [Vec<f64>],
    solved: usize,
    vectors: &'a mut [Vec<f64>],
}

impl Kernel for Forward<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self) {
        for (k, column) in self.columns.iter().enumerate().skip(self.solved) {
            for b in &mut *self.vectors {
                b[k] = (b[k] - inlined_dot(&column[..k], b)) / column[k];
            }
        }
    }
}

struct Backward<'a>(&'a [Vec<f64>], &'a mut [f64]);

impl Kernel for Backward<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self) {
        let Self(columns, b) = self;
        for (k, column) in columns.iter().enumerate().rev() {
            b[k] /= column[k];
            inlined_axpy(-b[k], &column[..k], b);
        }
    }
}
