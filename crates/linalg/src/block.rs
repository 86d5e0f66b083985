//! The products of one block of rows: Xv, X'v and x'Ay.

use faer::linalg::matmul::matmul;
use faer::{Accum, Par};
use loglik_blocks::{Kernel, vectorised};

use crate::Matrix;
use crate::band::{self, Band};
use crate::vector::{inlined_axpy, inlined_dot};

/// Some rows of a [`Conditioned`](crate::Conditioned) design, packed to stay in cache.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub(crate) width: usize,
    /// The leading coordinates.
    pub(crate) dense: Matrix,
    pub(crate) coded: Vec<Entries>,
    pub(crate) bands: Vec<Band>,
}

/// One entry for each row.
#[derive(Clone, Debug, Default)]
pub(crate) struct Entries {
    pub(crate) indices: Vec<u32>,
    pub(crate) values: Vec<f64>,
}

impl Entries {
    #[inline(always)]
    pub(crate) fn iter(&self) -> impl Iterator<Item = (usize, f64)> {
        self.indices.iter().zip(&self.values).map(|(&index, &value)| (index as usize, value))
    }

    pub(crate) fn spread_into(&self, matrix: &mut Matrix) {
        self.iter().enumerate().for_each(|(row, (index, value))| matrix[(row, index)] += value);
    }
}

impl Block {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.dense.rows()
    }

    /// Adds Xv to `out`.
    pub fn add_times(&self, vector: &[f64], out: &mut [f64]) {
        vectorised(Times(self, vector, out));
    }

    /// Adds X'v to `out`.
    pub fn add_transposed_times(&self, vector: &[f64], out: &mut [f64]) {
        vectorised(TransposedTimes(self, vector, out));
    }

    /// Adds X'V to `out`, where V is these `rows` of `vectors`.
    pub fn add_transposed_product(
        &self,
        vectors: &Matrix,
        rows: std::ops::Range<usize>,
        out: &mut Matrix,
    ) {
        let (dense, count) = (self.dense.columns(), vectors.columns());
        let right = vectors.view().subrows(rows.start, rows.len());
        matmul(
            out.view_mut().subrows_mut(0, dense),
            Accum::Add,
            self.dense.view().transpose(),
            right,
            1.0,
            Par::Seq,
        );
        for (j, entries) in
            (0..count).flat_map(|j| self.coded.iter().map(move |entries| (j, entries)))
        {
            let out = out.column_mut(j);
            vectors.column(j)[rows.clone()]
                .iter()
                .zip(entries.iter())
                .for_each(|(v, (index, x))| out[index] += x * v);
        }
    }

    /// Adds each row times its weight to the totals of its code, which begin at `code * stride` in `out`.
    pub fn add_by_code(&self, weights: &[f64], codes: &[u32], stride: usize, out: &mut [f64]) {
        let places = || codes.iter().map(|&code| code as usize * stride).zip(weights);
        for j in 0..self.dense.columns() {
            places()
                .zip(self.dense.column(j))
                .for_each(|((place, weight), value)| out[place + j] += weight * value);
        }
        for entries in &self.coded {
            places()
                .zip(entries.iter())
                .for_each(|((place, weight), (j, value))| out[place + j] += weight * value);
        }
    }

    /// One row's entries, as (coordinate, value). Coordinates left out are zero, and some may repeat.
    #[inline]
    pub fn entries(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        self.unbanded_entries(row).chain(self.bands.iter().flat_map(move |band| band.entries(row)))
    }

    #[inline]
    pub(crate) fn unbanded_entries(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let dense = (0..self.dense.columns()).map(move |index| (index, self.dense[(row, index)]));
        dense.chain(
            self.coded.iter().map(move |coded| (coded.indices[row] as usize, coded.values[row])),
        )
    }

    /// The rows written out in full.
    pub fn to_matrix(&self) -> Matrix {
        let mut out = Matrix::zeros(self.rows(), self.width);
        out.set_block(0, 0, &self.dense);
        self.coded.iter().for_each(|entries| entries.spread_into(&mut out));
        for (band, row) in
            self.bands.iter().flat_map(|band| (0..self.rows()).map(move |row| (band, row)))
        {
            band.entries(row).for_each(|(index, value)| out[(row, index)] += value);
        }
        out
    }

    /// x'Ay for each row x of this block and the same row y of `other`: leverages, and the
    /// variances of predictions.
    pub fn bilinear_forms(&self, matrix: &Matrix, other: &Block) -> Vec<f64> {
        let (dense, other_dense) = (self.dense.columns(), other.dense.columns());
        let mut product = Matrix::zeros(self.rows(), other_dense);
        let corner = matrix.view().submatrix(0, 0, dense, other_dense);
        matmul(product.view_mut(), Accum::Replace, self.dense.view(), corner, 1.0, Par::Seq);
        let mut out = vec![0.0; self.rows()];
        for j in 0..other_dense {
            for entries in &self.coded {
                let along = matrix.column(j);
                product
                    .column_mut(j)
                    .iter_mut()
                    .zip(entries.iter())
                    .for_each(|(p, (i, x))| *p += x * along[i]);
            }
            let terms = product.column(j).iter().zip(other.dense.column(j));
            out.iter_mut().zip(terms).for_each(|(out, (p, y))| *out += p * y);
        }
        for entries in &other.coded {
            for (row, (j, y)) in entries.iter().enumerate() {
                out[row] +=
                    y * self.unbanded_entries(row).map(|(i, x)| x * matrix[(i, j)]).sum::<f64>();
            }
        }
        if !(self.bands.is_empty() && other.bands.is_empty()) {
            band::add_bilinear_forms(self, matrix, other, &mut out);
        }
        out
    }
}

struct Times<'a>(&'a Block, &'a [f64], &'a mut [f64]);

impl Kernel for Times<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self) {
        let Self(block, vector, out) = self;
        // Four columns at a time, since storing the running sums is what limits this loop.
        let (fours, rest) = vector[..block.dense.columns()].as_chunks::<4>();
        let out = &mut out[..block.rows()];
        for (run, v) in fours.iter().enumerate() {
            let [a, b, c, d] =
                std::array::from_fn(|j| &block.dense.column(4 * run + j)[..out.len()]);
            for i in 0..out.len() {
                out[i] += (v[0] * a[i] + v[1] * b[i]) + (v[2] * c[i] + v[3] * d[i]);
            }
        }
        for (j, &factor) in rest.iter().enumerate() {
            inlined_axpy(factor, block.dense.column(4 * fours.len() + j), out);
        }
        for entries in &block.coded {
            for (out, (index, value)) in out.iter_mut().zip(entries.iter()) {
                *out += value * vector[index];
            }
        }
        for band in &block.bands {
            band.add_times(vector, out);
        }
    }
}

struct TransposedTimes<'a>(&'a Block, &'a [f64], &'a mut [f64]);

impl Kernel for TransposedTimes<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self) {
        let Self(block, vector, out) = self;
        for j in 0..block.dense.columns() {
            out[j] += inlined_dot(block.dense.column(j), vector);
        }
        // Two at a time, since the sums of a factor with few levels wait for each other.
        let (twos, rest) = block.coded.as_chunks();
        for [first, second] in twos {
            for ((factor, (i, x)), (j, y)) in vector.iter().zip(first.iter()).zip(second.iter()) {
                out[i] += x * factor;
                out[j] += y * factor;
            }
        }
        for entries in rest {
            for (factor, (index, value)) in vector.iter().zip(entries.iter()) {
                out[index] += value * factor;
            }
        }
        for band in &block.bands {
            band.add_transposed_times(vector, out);
        }
    }
}
