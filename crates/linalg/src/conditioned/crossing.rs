//! X'V for a few vectors V, in one reading of the design.
//!
//! So little is done with each entry that packing a block would cost more than the product. Dense
//! columns are multiplied where they lie.

use std::ops::Range;

use loglik_blocks::{BLOCK_ROWS, Kernel, fold, prefetch, vectorised};

use super::{Conditioned, Dense};
use crate::{Block, Matrix, Pass};

const LANES: usize = 8;
/// The vectors whose sums stay in registers together.
const ABREAST: usize = 8;
/// The columns that a task reads.
const TILE: usize = 64;

impl Conditioned {
    /// V'X. Up to eight vectors take about as long as one.
    pub fn crossed_with(&self, vectors: &Matrix) -> Matrix {
        let count = vectors.columns();
        let (direct, packed) = match self.whitening {
            None => (&self.dense[..], self.without_dense()),
            Some(_) => (&[][..], self.clone()),
        };
        let leaf = |tile: Range<usize>| cross_dense(&direct[tile], vectors);
        let sums = fold(direct.len(), TILE, leaf, |mut left, right| {
            left.extend(right);
            left
        });
        let mut out = packed.cross_packed(vectors);
        for (column, sums) in direct.iter().zip(sums.chunks(count.max(1))) {
            out.column_mut(column.index).copy_from_slice(sums);
        }
        out
    }

    fn without_dense(&self) -> Self {
        let (coded, banded) = (self.coded.clone(), self.banded.clone());
        Self { dense: Vec::new(), coded, banded, whitening: None, ..*self }
    }

    fn cross_packed(&self, vectors: &Matrix) -> Matrix {
        let (width, count) = (self.width, vectors.columns());
        if self.row_cost() == 0 {
            return Matrix::zeros(count, width);
        }
        let (sums, _) = Pass::over(self.rows).costing(count * self.row_cost(), count * width).fold(
            || (Matrix::zeros(width, count), Block::default()),
            |(sums, block), rows| {
                self.load(rows.clone(), block);
                for k in 0..count {
                    block.add_transposed_times(&vectors.column(k)[rows.clone()], sums.column_mut(k));
                }
            },
            |(mut left, block), (right, _)| {
                left.add_scaled(1.0, &right);
                (left, block)
            },
        );
        sums.transpose()
    }
}

/// Each column's products with the vectors, one column after another.
fn cross_dense(columns: &[Dense], vectors: &Matrix) -> Vec<f64> {
    let size = columns.len() * vectors.columns();
    Pass::over(vectors.rows()).costing(4 * columns.len(), size).fold(
        || vec![0.0; size],
        |sums, rows| vectorised(Cross { columns, vectors, rows, sums }),
        |mut left, right| {
            crate::axpy(1.0, &right, &mut left);
            left
        },
    )
}

struct Cross<'a> {
    columns: &'a [Dense],
    vectors: &'a Matrix,
    rows: Range<usize>,
    sums: &'a mut [f64],
}

impl Kernel for Cross<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self) {
        let Self { columns, vectors, rows, sums } = self;
        let (count, ones) = (vectors.columns(), [1.0; BLOCK_ROWS]);
        let values_of = |j: usize| match &columns[j.min(columns.len() - 1)].values {
            Some(values) => &values[rows.clone()],
            None => &ones[..rows.len()],
        };
        for first in (0..count).step_by(ABREAST) {
            // The last vector stands in for any that are lacking.
            let abreast: [&[f64]; ABREAST] =
                std::array::from_fn(|k| &vectors.column((first + k).min(count - 1))[rows.clone()]);
            for (j, column) in columns.iter().enumerate() {
                let products = centred_products(values_of(j), column.centre, abreast, values_of(j + 2));
                for (sum, product) in sums[j * count..][first..count].iter_mut().zip(products) {
                    *sum += column.factor * product;
                }
            }
        }
    }
}

/// The products of `values - centre` with each vector, while the values of a `later` column are fetched.
#[inline(always)]
fn centred_products(
    values: &[f64],
    centre: f64,
    vectors: [&[f64]; ABREAST],
    later: &[f64],
) -> [f64; ABREAST] {
    let (runs, rest) = values.as_chunks::<LANES>();
    let later = &later.as_chunks::<LANES>().0[..runs.len()];
    let vector_runs = vectors.map(|vector| &vector.as_chunks::<LANES>().0[..runs.len()]);
    let mut lanes = [[0.0; LANES]; ABREAST];
    for run in 0..runs.len() {
        prefetch(&later[run]);
        let centred = runs[run].map(|value| value - centre);
        for k in 0..ABREAST {
            for lane in 0..LANES {
                lanes[k][lane] += centred[lane] * vector_runs[k][run][lane];
            }
        }
    }
    let mut sums = lanes.map(|[a, b, c, d, e, f, g, h]| ((a + e) + (c + g)) + ((b + f) + (d + h)));
    for (row, value) in (LANES * runs.len()..).zip(rest) {
        sums.iter_mut().zip(vectors).for_each(|(sum, vector)| *sum += (value - centre) * vector[row]);
    }
    sums
}
