//! X'WY, summed over blocks of rows.

use std::ops::Range;

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, MatMut, Par};
use loglik_blocks::{Kernel, fill, vectorised};

use crate::block::Entries;
use crate::pass::MANY_SUMS;
use crate::{Block, Matrix, band, dot};

pub(crate) const LANES: usize = 8;
/// A wide design has too few tasks of rows for the threads, so its columns are shared out too.
const PANEL: usize = 256;

/// Eight entries: one cache line, and one wide vector.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(crate) struct Lanes(pub(crate) [f64; LANES]);

/// A running sum of X'WY over blocks, for a diagonal W.
#[derive(Clone, Debug)]
pub struct Products {
    /// If symmetric, each term off the diagonal is kept on one side only.
    sums: Matrix,
    /// The products of each eight dense columns of X with every coded column of Y.
    by_code: Vec<Vec<Lanes>>,
    symmetric: bool,
    weighted: Matrix,
}

impl Products {
    /// X'WX, at half the work: both blocks given to [`add`](Self::add) must be the same.
    pub fn symmetric(width: usize) -> Self {
        Self { symmetric: true, ..Self::between(width, width) }
    }

    /// X'WY for designs of these widths.
    pub fn between(left: usize, right: usize) -> Self {
        Self {
            sums: Matrix::zeros(left, right),
            by_code: Vec::new(),
            symmetric: false,
            weighted: Matrix::default(),
        }
    }

    /// Adds the rows of `left` and `right`, with one weight for each.
    pub fn add(&mut self, left: &Block, weights: &[f64], right: &Block) {
        self.weighted.reshape(left.rows(), left.dense.columns());
        vectorised(Weigh(&left.dense, weights, &mut self.weighted));
        self.add_dense(&right.dense);
        if !right.coded.is_empty() {
            let runs = left.dense.columns().div_ceil(LANES);
            self.by_code.resize_with(runs, || vec![Lanes::default(); self.sums.columns()]);
            vectorised(Scatter(&self.weighted, &right.coded, &mut self.by_code));
        }
        if !(left.bands.is_empty() && right.bands.is_empty()) {
            band::add_products(left, weights, right, self.symmetric, &mut self.sums);
        }
        self.add_coded(left, weights, right);
    }

    fn add_dense(&mut self, right: &Matrix) {
        let (left_width, right_width) = (self.weighted.columns(), right.columns());
        if left_width.min(right_width) <= 1 {
            for (i, j) in (0..left_width).flat_map(|i| (0..right_width).map(move |j| (i, j))) {
                self.sums[(i, j)] += dot(self.weighted.column(i), right.column(j));
            }
            return;
        }
        let (stride, symmetric) = (self.sums.rows(), self.symmetric);
        let (left, right) = (self.weighted.view().transpose(), right.view());
        let panel = if left_width * right_width >= MANY_SUMS { PANEL } else { right_width };
        let sums = &mut self.sums.as_mut_slice()[..stride * right_width];
        fill(sums, stride * panel, |start, sums| {
            let (first, width) = (start / stride.max(1), sums.len() / stride.max(1));
            let mut sums = MatMut::from_column_major_slice_mut(sums, stride, width);
            let mut add = |rows: Range<usize>, shape| {
                let full = BlockStructure::Rectangular;
                let out = sums.as_mut().subrows_mut(rows.start, rows.len());
                let (left, right) =
                    (left.subrows(rows.start, rows.len()), right.subcols(first, width));
                triangular::matmul(out, shape, Accum::Add, left, full, right, full, 1.0, Par::Seq);
            };
            if symmetric {
                add(first..first + width, BlockStructure::TriangularLower);
            }
            let top = if symmetric { first + width } else { 0 };
            if top < left_width {
                add(top..left_width, BlockStructure::Rectangular);
            }
        });
    }

    /// The product of two factors is a weighted cross-tabulation.
    fn add_coded(&mut self, left: &Block, weights: &[f64], right: &Block) {
        let stride = self.sums.rows();
        let sums = self.sums.as_mut_slice();
        for (position, entries) in left.coded.iter().enumerate() {
            let weighted = || entries.iter().zip(weights).map(|((i, x), w)| (i, x * w));
            for j in 0..if self.symmetric { 0 } else { right.dense.columns() } {
                weighted()
                    .zip(right.dense.column(j))
                    .for_each(|((i, x), y)| sums[j * stride + i] += x * y);
            }
            // Two at a time, since the sums of a factor with few levels wait for each other.
            let (twos, rest) = right.coded[if self.symmetric { position } else { 0 }..].as_chunks();
            for [first, second] in twos {
                for (((i, x), (j, y)), (k, z)) in weighted().zip(first.iter()).zip(second.iter()) {
                    sums[j * stride + i] += x * y;
                    sums[k * stride + i] += x * z;
                }
            }
            for others in rest {
                weighted()
                    .zip(others.iter())
                    .for_each(|((i, x), (j, y))| sums[j * stride + i] += x * y);
            }
        }
    }

    /// The sum over the rows of both.
    pub fn merge(mut self, mut other: Self) -> Self {
        other.settle();
        self.sums.add_scaled(1.0, &other.sums);
        self
    }

    /// The whole matrix.
    pub fn finish(mut self) -> Matrix {
        self.settle();
        if self.symmetric {
            self.sums.symmetrise(|lower, upper| lower + upper);
        }
        self.sums
    }

    fn settle(&mut self) {
        for (run, columns) in self.by_code.drain(..).enumerate() {
            for (j, Lanes(values)) in columns.into_iter().enumerate() {
                self.sums.column_mut(j)[run * LANES..]
                    .iter_mut()
                    .zip(values)
                    .for_each(|(sum, value)| *sum += value);
            }
        }
    }
}

struct Weigh<'a>(&'a Matrix, &'a [f64], &'a mut Matrix);

impl Kernel for Weigh<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self) {
        let Self(matrix, weights, out) = self;
        for j in 0..matrix.columns() {
            for ((out, x), w) in out.column_mut(j).iter_mut().zip(matrix.column(j)).zip(weights) {
                *out = x * w;
            }
        }
    }
}

/// Adds each row's dense values to the sums that its codes pick.
struct Scatter<'a>(&'a Matrix, &'a [Entries], &'a mut [Vec<Lanes>]);

impl Kernel for Scatter<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self) {
        let Self(dense, coded, by_code) = self;
        let mut rows = vec![Lanes::default(); dense.rows()];
        for (run, sums) in by_code.iter_mut().enumerate() {
            rows.fill(Lanes::default());
            for (lane, j) in (run * LANES..dense.columns()).take(LANES).enumerate() {
                rows.iter_mut().zip(dense.column(j)).for_each(|(row, &value)| row.0[lane] = value);
            }
            let mut add = |row: &Lanes, (index, value): (usize, f64)| {
                let Lanes(sum) = &mut sums[index];
                for lane in 0..LANES {
                    sum[lane] += value * row.0[lane];
                }
            };
            let (twos, rest) = coded.as_chunks();
            for [first, second] in twos {
                for ((row, one), other) in rows.iter().zip(first.iter()).zip(second.iter()) {
                    add(row, one);
                    add(row, other);
                }
            }
            for entries in rest {
                for (row, entry) in rows.iter().zip(entries.iter()) {
                    add(row, entry);
                }
            }
        }
    }
}
