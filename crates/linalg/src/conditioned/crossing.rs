//! X'V for a few vectors V, in one reading of the design.
//!
//! So little is done with each entry that packing a block would cost more than the product. Dense
//! columns are multiplied where they lie.

use std::ops::Range;

use loglik_blocks::{BLOCK_ROWS, Kernel, Prefetcher, fold, joined, vectorised};

use super::{Conditioned, Dense};
use crate::products::{LANES, Lanes};
use crate::{Block, Matrix, Pass, added};

/// The vectors whose sums stay in registers together.
const ABREAST: usize = 8;
/// The columns that a task reads.
const TILE: usize = 256;
/// How many columns ahead their values are fetched.
const AHEAD: usize = 8;

impl Conditioned {
    /// V'X. Up to eight vectors take about as long as one.
    pub fn crossed_with(&self, vectors: &Matrix) -> Matrix {
        let count = vectors.columns();
        let (direct, packed) = match self.whitening {
            None => (&self.dense[..], self.without_dense()),
            Some(_) => (&[][..], self.clone()),
        };
        let leaf = |tile: Range<usize>| cross_dense(&direct[tile], vectors);
        let sums = fold(direct.len(), TILE, leaf, joined);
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
                    block
                        .add_transposed_times(&vectors.column(k)[rows.clone()], sums.column_mut(k));
                }
            },
            |(left, block), (right, _)| (left.plus(right), block),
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
        added,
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
        let values: Vec<&[f64]> = columns
            .iter()
            .map(|column| {
                column.values.as_ref().map_or(&ones[..rows.len()], |all| &all[rows.clone()])
            })
            .collect();
        for first in (0..count).step_by(ABREAST) {
            // Aligned and interleaved, with zeros past the last row and the last vector.
            let mut abreast = [[Lanes::default(); ABREAST]; BLOCK_ROWS / LANES];
            for (k, vector) in (first..count).take(ABREAST).enumerate() {
                for (run, values) in vectors.column(vector)[rows.clone()].chunks(LANES).enumerate()
                {
                    abreast[run][k].0[..values.len()].copy_from_slice(values);
                }
            }
            for (j, column) in columns.iter().enumerate() {
                let later = values[(j + AHEAD).min(values.len() - 1)];
                let products = centred_products(values[j], column.centre, &abreast, later);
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
    vectors: &[[Lanes; ABREAST]],
    later: &[f64],
) -> [f64; ABREAST] {
    #[inline(always)]
    fn add(
        sums: &mut [[f64; LANES]; ABREAST],
        run: &[f64; LANES],
        centre: f64,
        by: &[Lanes; ABREAST],
    ) {
        for k in 0..ABREAST {
            for lane in 0..LANES {
                sums[k][lane] += (run[lane] - centre) * by[k].0[lane];
            }
        }
    }
    let ((runs, rest), mut sums) = (values.as_chunks(), [[0.0; LANES]; ABREAST]);
    let prefetcher = Prefetcher::detect();
    for ((run, vectors), later) in runs.iter().zip(vectors).zip(later.as_chunks::<LANES>().0) {
        prefetcher.fetch(later);
        add(&mut sums, run, centre, vectors);
    }
    if !rest.is_empty() {
        let last = std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(centre));
        add(&mut sums, &last, centre, &vectors[runs.len()]);
    }
    sums.map(|[a, b, c, d, e, f, g, h]| ((a + e) + (c + g)) + ((b + f) + (d + h)))
}
