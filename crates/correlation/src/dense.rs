//! The structures that need a group's whole matrix: unstructured and spatial.

use loglik_blocks::fill;
use loglik_linalg::{Cholesky, Matrix, dot};

use crate::Structure;
use crate::group::Operation;

/// The entries that one task computes.
const GRAIN: usize = 1 << 12;

#[derive(Clone, Debug)]
pub(crate) struct Dense {
    factor: Cholesky,
    derivatives: Derivatives,
}

#[derive(Clone, Debug)]
enum Derivatives {
    /// Each entry below the diagonal is one parameter: (row, column, parameter).
    Entries(Vec<(usize, usize, usize)>),
    /// A whole matrix for each parameter.
    Whole([Matrix; 2]),
}

impl Dense {
    pub(crate) fn new(structure: &Structure, parameters: &[f64], sites: &Matrix) -> Option<Self> {
        let size = sites.columns();
        let pair =
            |i: usize, j: usize| structure.pair(parameters, sites.column(i), sites.column(j));
        let mut matrix = Matrix::identity(size);
        let derivatives = if let Structure::Spatial { .. } = structure {
            let mut slopes = [(); 2].map(|()| Matrix::zeros(size, size));
            let [range, nugget] =
                slopes.each_mut().map(|slope| slope.as_mut_slice().chunks_exact_mut(size.max(1)));
            let mut columns: Vec<_> = matrix
                .as_mut_slice()
                .chunks_exact_mut(size.max(1))
                .zip(range.zip(nugget))
                .collect();
            fill(&mut columns, GRAIN / size.max(1), |first, columns| {
                for (j, (values, (range, nugget))) in (first..).zip(columns) {
                    for i in j + 1..size {
                        let pair = pair(i, j);
                        (values[i], [range[i], nugget[i]]) = (pair.value, pair.first);
                    }
                }
            });
            slopes.iter_mut().for_each(Matrix::mirror_lower);
            Derivatives::Whole(slopes)
        } else {
            let below = (0..size).flat_map(|j| (j + 1..size).map(move |i| (i, j)));
            let entries: Vec<_> = below.map(|(i, j)| (i, j, pair(i, j).index)).collect();
            entries.iter().for_each(|&(i, j, index)| matrix[(i, j)] = parameters[index]);
            Derivatives::Entries(entries)
        };
        Some(Self { factor: Cholesky::in_place(matrix)?, derivatives })
    }

    pub(crate) fn log_determinant(&self) -> f64 {
        self.factor.log_determinant()
    }

    pub(crate) fn apply(&self, operation: Operation, values: &mut Matrix) {
        let lower = self.factor.lower();
        match operation {
            Operation::Whiten => self.factor.forward_matrix(values),
            Operation::Solve => self.factor.solve_in_place(values),
            Operation::Colour => *values = lower.product(values),
            Operation::Times => *values = lower.product(&lower.transposed_product(values)),
        }
    }

    /// Writes each parameter's derivative of R, times `values`, from row `first` of columns of `height`.
    pub(crate) fn derivatives_times(
        &self,
        values: &Matrix,
        (first, height): (usize, usize),
        out: &mut [f64],
    ) {
        let top =
            |index: usize, column: usize| (index * values.columns() + column) * height + first;
        match &self.derivatives {
            Derivatives::Whole(slopes) => {
                for (index, changed) in slopes.iter().map(|slope| slope.product(values)).enumerate()
                {
                    for column in 0..values.columns() {
                        out[top(index, column)..][..values.rows()]
                            .copy_from_slice(changed.column(column));
                    }
                }
            }
            Derivatives::Entries(entries) => {
                for &(i, j, index) in entries {
                    for column in 0..values.columns() {
                        out[top(index, column) + i] = values[(j, column)];
                        out[top(index, column) + j] = values[(i, column)];
                    }
                }
            }
        }
    }

    pub(crate) fn add_gradient(&self, count: f64, values: &Matrix, out: &mut [f64]) {
        let mut weights = self.factor.inverse();
        weights.scale(count);
        weights.add_scaled(-1.0, &values.product_transposed(values));
        match &self.derivatives {
            Derivatives::Whole(slopes) => {
                slopes
                    .iter()
                    .zip(out)
                    .for_each(|(slope, out)| *out += dot(slope.as_slice(), weights.as_slice()));
            }
            Derivatives::Entries(entries) => {
                entries.iter().for_each(|&(i, j, index)| out[index] += 2.0 * weights[(i, j)]);
            }
        }
    }
}
