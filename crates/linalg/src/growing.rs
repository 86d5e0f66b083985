//! A Cholesky factor that gains and loses variables at a quadratic cost, for active-set methods.
//! Source: Golub and Van Loan (2013), Matrix Computations, 4th ed., section 6.5.

use loglik_blocks::{Kernel, vectorised};

use crate::vector::{inlined_axpy, inlined_dot};

/// A = R'R for a symmetric positive definite A whose variables come and go.
#[derive(Clone, Debug, Default)]
pub struct GrowingCholesky {
    /// The columns of R, each ending at its diagonal.
    columns: Vec<Vec<f64>>,
}

impl GrowingCholesky {
    /// The number of variables.
    pub fn size(&self) -> usize {
        self.columns.len()
    }

    /// Overwrites b with inverse(R') b. For a new variable's entries in A, that is its column of R.
    pub fn forward(&self, b: &mut [f64]) {
        vectorised(Substitution { columns: &self.columns, b, forward: true });
    }

    /// Overwrites b with inverse(R) b.
    pub fn backward(&self, b: &mut [f64]) {
        vectorised(Substitution { columns: &self.columns, b, forward: false });
    }

    /// Adds a last variable, by its column of R above the diagonal and its positive pivot.
    pub fn push(&mut self, mut column: Vec<f64>, pivot: f64) {
        column.push(pivot);
        self.columns.push(column);
    }

    /// Removes a variable, restoring the triangle by Givens rotations.
    pub fn remove(&mut self, place: usize) {
        self.columns.remove(place);
        let mut rotations: Vec<(f64, f64)> = Vec::new();
        for column in &mut self.columns[place..] {
            let mut carried = column[place];
            for (row, (cosine, sine)) in (place..).zip(&rotations) {
                column[row] = cosine * carried + sine * column[row + 1];
                carried = cosine * column[row + 1] - sine * carried;
            }
            let below = column.pop().unwrap_or(0.0);
            let pivot = carried.hypot(below);
            column[place + rotations.len()] = pivot;
            rotations.push((carried / pivot, below / pivot));
        }
    }

    /// The lower triangle R'.
    pub fn lower(&self) -> crate::Matrix {
        crate::Matrix::from_fn(self.size(), self.size(), |i, j| {
            self.columns[i].get(j).copied().unwrap_or(0.0)
        })
    }
}

struct Substitution<'a> {
    columns: &'a [Vec<f64>],
    b: &'a mut [f64],
    forward: bool,
}

impl Kernel for Substitution<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self) {
        let Self { columns, b, forward } = self;
        if forward {
            for (k, column) in columns.iter().enumerate() {
                b[k] = (b[k] - inlined_dot(&column[..k], b)) / column[k];
            }
        } else {
            for (k, column) in columns.iter().enumerate().rev() {
                b[k] /= column[k];
                inlined_axpy(-b[k], &column[..k], b);
            }
        }
    }
}
