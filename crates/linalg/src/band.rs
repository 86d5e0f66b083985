//! The products of columns that have four neighbouring entries in each row, as cubic splines do.

use loglik_blocks::{Kernel, vectorised};

use crate::{Block, Matrix};

/// The entries that a banded source has in each row.
pub const BAND: usize = 4;

/// One block of rows of a banded source.
#[derive(Clone, Debug, Default)]
pub(crate) struct Band {
    /// The coordinate of each row's first entry.
    pub(crate) first: Vec<u32>,
    pub(crate) values: Vec<[f64; BAND]>,
}

#[inline(always)]
fn window(vector: &[f64], first: usize) -> [f64; BAND] {
    let part = &vector[first..first + BAND];
    std::array::from_fn(|i| part[i])
}

#[inline(always)]
fn add_multiple(vector: &mut [f64], first: usize, factor: f64, values: [f64; BAND]) {
    let before = window(vector, first);
    let after: [f64; BAND] = std::array::from_fn(|i| before[i] + factor * values[i]);
    vector[first..first + BAND].copy_from_slice(&after);
}

#[inline(always)]
fn inner(a: [f64; BAND], b: [f64; BAND]) -> f64 {
    (a[0] * b[0] + a[2] * b[2]) + (a[1] * b[1] + a[3] * b[3])
}

impl Band {
    #[inline(always)]
    fn rows(&self) -> impl Iterator<Item = (usize, [f64; BAND])> {
        self.first.iter().zip(&self.values).map(|(&first, &values)| (first as usize, values))
    }

    pub(crate) fn entries(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        (self.first[row] as usize..).zip(self.values[row])
    }

    #[inline(always)]
    pub(crate) fn add_times(&self, vector: &[f64], out: &mut [f64]) {
        for (out, (first, values)) in out.iter_mut().zip(self.rows()) {
            *out += inner(values, window(vector, first));
        }
    }

    #[inline(always)]
    pub(crate) fn add_transposed_times(&self, vector: &[f64], out: &mut [f64]) {
        for (&factor, (first, values)) in vector.iter().zip(self.rows()) {
            add_multiple(out, first, factor, values);
        }
    }
}

impl Block {
    /// Adds `factor` times one row to `out`.
    #[inline]
    pub fn add_row(&self, row: usize, factor: f64, out: &mut [f64]) {
        for index in 0..self.dense.columns() {
            out[index] += factor * self.dense[(row, index)];
        }
        for coded in &self.coded {
            out[coded.indices[row] as usize] += factor * coded.values[row];
        }
        for band in &self.bands {
            add_multiple(out, band.first[row] as usize, factor, band.values[row]);
        }
    }

    /// One row times `vector`.
    #[inline]
    pub fn row_times(&self, row: usize, vector: &[f64]) -> f64 {
        let mut total = 0.0;
        for (index, x) in self.unbanded_entries(row) {
            total += x * vector[index];
        }
        for band in &self.bands {
            total += inner(band.values[row], window(vector, band.first[row] as usize));
        }
        total
    }
}

/// Adds to `sums` every part of X'WY in which a band takes part. If `symmetric`, each pair of
/// entries is added on one side of the diagonal only.
pub(crate) fn add_products(
    left: &Block,
    weights: &[f64],
    right: &Block,
    symmetric: bool,
    sums: &mut Matrix,
) {
    vectorised(Products { left, weights, right, symmetric, sums });
    if symmetric {
        return;
    }
    // The right side's bands meet the left's other columns across the grain of `sums`.
    let (mut weighted, mut across) = (Vec::new(), vec![0.0; sums.columns()]);
    for i in 0..if right.bands.is_empty() { 0 } else { left.dense.columns() } {
        weighted.clear();
        weighted.extend(left.dense.column(i).iter().zip(weights).map(|(x, w)| x * w));
        right.bands.iter().for_each(|band| band.add_transposed_times(&weighted, &mut across));
        (0..across.len()).for_each(|j| sums[(i, j)] += std::mem::take(&mut across[j]));
    }
    for (coded, band) in
        left.coded.iter().flat_map(|coded| right.bands.iter().map(move |band| (coded, band)))
    {
        for (((i, x), w), (j, y)) in coded.iter().zip(weights).zip(band.rows()) {
            (0..BAND).for_each(|c| sums[(i, j + c)] += w * x * y[c]);
        }
    }
}

struct Products<'a> {
    left: &'a Block,
    weights: &'a [f64],
    right: &'a Block,
    symmetric: bool,
    sums: &'a mut Matrix,
}

impl Kernel for Products<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self) {
        let Self { left, weights, right, symmetric, sums } = self;
        let stride = sums.rows();
        let sums = sums.as_mut_slice();
        for (position, band) in left.bands.iter().enumerate() {
            let rows = || band.rows().zip(weights);
            for j in 0..right.dense.columns() {
                for (((i, x), w), y) in rows().zip(right.dense.column(j)) {
                    add_multiple(sums, j * stride + i, w * y, x);
                }
            }
            for entries in &right.coded {
                for (((i, x), w), (j, y)) in rows().zip(entries.iter()) {
                    add_multiple(sums, j * stride + i, w * y, x);
                }
            }
            for other in &right.bands[if symmetric { position + 1 } else { 0 }..] {
                for (((i, x), w), (j, y)) in rows().zip(other.rows()) {
                    for c in 0..BAND {
                        add_multiple(sums, (j + c) * stride + i, w * y[c], x);
                    }
                }
            }
            for ((i, x), w) in rows().take(if symmetric { usize::MAX } else { 0 }) {
                for c in 0..BAND {
                    let lower = std::array::from_fn(|r| if r < c { 0.0 } else { x[r] });
                    add_multiple(sums, (i + c) * stride + i, w * x[c], lower);
                }
            }
        }
    }
}

/// Adds to each row's x'Ay every part in which a band takes part.
pub(crate) fn add_bilinear_forms(left: &Block, matrix: &Matrix, right: &Block, out: &mut [f64]) {
    vectorised(Forms { left, matrix, right, out });
    let mut along = vec![0.0; out.len()];
    for i in 0..if right.bands.is_empty() { 0 } else { left.dense.columns() } {
        let row = matrix.row(i);
        along.fill(0.0);
        right.bands.iter().for_each(|band| band.add_times(&row, &mut along));
        out.iter_mut()
            .zip(left.dense.column(i).iter().zip(&along))
            .for_each(|(out, (x, y))| *out += x * y);
    }
    for (coded, band) in
        left.coded.iter().flat_map(|coded| right.bands.iter().map(move |band| (coded, band)))
    {
        for ((out, (i, x)), (j, y)) in out.iter_mut().zip(coded.iter()).zip(band.rows()) {
            *out += x * inner(y, std::array::from_fn(|c| matrix[(i, j + c)]));
        }
    }
}

struct Forms<'a> {
    left: &'a Block,
    matrix: &'a Matrix,
    right: &'a Block,
    out: &'a mut [f64],
}

impl Kernel for Forms<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self) {
        let Self { left, matrix, right, out } = self;
        let (stride, entries) = (matrix.rows(), matrix.as_slice());
        let mut along = vec![[0.0; BAND]; out.len()];
        for band in &left.bands {
            // The band's four entries of Ay, for each row.
            along.fill([0.0; BAND]);
            for j in 0..right.dense.columns() {
                for ((sum, &i), &y) in along.iter_mut().zip(&band.first).zip(right.dense.column(j))
                {
                    add_multiple(sum, 0, y, window(entries, j * stride + i as usize));
                }
            }
            for coded in &right.coded {
                for ((sum, &i), (j, y)) in along.iter_mut().zip(&band.first).zip(coded.iter()) {
                    add_multiple(sum, 0, y, window(entries, j * stride + i as usize));
                }
            }
            for other in &right.bands {
                for ((sum, &i), (j, y)) in along.iter_mut().zip(&band.first).zip(other.rows()) {
                    for c in 0..BAND {
                        add_multiple(sum, 0, y[c], window(entries, (j + c) * stride + i as usize));
                    }
                }
            }
            for ((out, &sum), &x) in out.iter_mut().zip(&along).zip(&band.values) {
                *out += inner(sum, x);
            }
        }
    }
}
