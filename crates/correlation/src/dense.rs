//! The structures that need a group's whole matrix: unstructured and spatial.

use loglik_blocks::{Kernel, fill, vectorised};
use loglik_linalg::{Cholesky, Matrix, axpy, dot};

use crate::group::Operation;
use crate::{Smoothness, Structure};

/// The entries that one task computes.
const GRAIN: usize = 1 << 16;

#[derive(Clone, Debug)]
pub(crate) struct Dense {
    factor: Cholesky,
    derivatives: Derivatives,
}

#[derive(Clone, Debug)]
enum Derivatives {
    /// Each entry below the diagonal is one parameter: (row, column, parameter).
    Entries(Vec<(usize, usize, usize)>),
    /// For each parameter, a whole matrix below its diagonal of zeros.
    Whole([Matrix; 2]),
}

impl Dense {
    pub(crate) fn new(structure: &Structure, parameters: &[f64], sites: &Matrix) -> Option<Self> {
        let size = sites.columns();
        let pair =
            |i: usize, j: usize| structure.pair(parameters, sites.column(i), sites.column(j));
        let mut matrix = Matrix::identity(size);
        let derivatives = if let Structure::Spatial { smoothness, .. } = *structure {
            let (mut slopes, axes) =
                ([(); 2].map(|()| Matrix::zeros(size, size)), &sites.transpose());
            let [values, range, nugget] = {
                let [range, nugget] = &mut slopes;
                [&mut matrix, range, nugget]
                    .map(|all| all.as_mut_slice().chunks_exact_mut(size.max(1)))
            };
            let mut columns: Vec<_> = values.zip(range.zip(nugget)).collect();
            let parameters = [parameters[0], parameters[1]];
            fill(&mut columns, GRAIN / size.max(1), |first, columns| {
                for (site, (values, (range, nugget))) in (first..).zip(columns) {
                    let out = [values, range, nugget].map(|column| &mut column[site + 1..]);
                    vectorised(WithLaterSites { smoothness, parameters, axes, site, out });
                }
            });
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
                for (index, slope) in slopes.iter().enumerate() {
                    for column in 0..values.columns() {
                        let out = &mut out[top(index, column)..][..values.rows()];
                        let own = values.column(column);
                        for j in 0..own.len() {
                            let below = &slope.column(j)[j + 1..];
                            out[j] += dot(below, &own[j + 1..]);
                            axpy(own[j], below, &mut out[j + 1..]);
                        }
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
        let weights = self.factor.inverse_less_outer(count, values);
        match &self.derivatives {
            Derivatives::Whole(slopes) => {
                for (slope, out) in slopes.iter().zip(out) {
                    let below =
                        |j: usize| dot(&slope.column(j)[j + 1..], &weights.column(j)[j + 1..]);
                    *out += 2.0 * (0..slope.columns()).map(below).sum::<f64>();
                }
            }
            Derivatives::Entries(entries) => {
                entries.iter().for_each(|&(i, j, index)| out[index] += 2.0 * weights[(i, j)]);
            }
        }
    }
}

/// The correlations of one site with those after it, and their derivatives in the two parameters.
struct WithLaterSites<'a> {
    smoothness: Smoothness,
    parameters: [f64; 2],
    /// The sites, with a column for each coordinate.
    axes: &'a Matrix,
    site: usize,
    /// Zeros, to be overwritten.
    out: [&'a mut [f64]; 3],
}

impl Kernel for WithLaterSites<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self) {
        let [values, range, nugget] = self.out;
        for axis in 0..self.axes.columns() {
            let (own, later) =
                (self.axes[(self.site, axis)], &self.axes.column(axis)[self.site + 1..]);
            for (square, other) in values.iter_mut().zip(later) {
                *square += (own - other) * (own - other);
            }
        }
        for (value, (range, nugget)) in values.iter_mut().zip(range.iter_mut().zip(nugget)) {
            let pair = self.smoothness.pair(self.parameters, value.sqrt());
            (*value, [*range, *nugget]) = (pair.value, pair.first);
        }
    }
}
