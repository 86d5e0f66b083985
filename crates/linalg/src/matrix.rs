//! A dense matrix of doubles, stored by columns.

use std::ops::{Index, IndexMut};

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use serde::{Deserialize, Serialize};

use crate::{axpy, dot};

/// A dense matrix, stored by columns. Operands must conform, as indices must be in range.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Matrix {
    rows: usize,
    columns: usize,
    values: Vec<f64>,
}

#[derive(Deserialize)]
struct Stored {
    rows: usize,
    columns: usize,
    values: Vec<f64>,
}

impl TryFrom<Stored> for Matrix {
    type Error = &'static str;

    fn try_from(Stored { rows, columns, values }: Stored) -> Result<Self, Self::Error> {
        let whole = rows.checked_mul(columns) == Some(values.len());
        whole.then_some(Self { rows, columns, values }).ok_or("a matrix does not fill its shape")
    }
}

impl Matrix {
    /// A matrix of zeros.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        // Zeros that the system lends are shared until written, and a sum that reads each page first
        // then stalls every core to copy it. Hiding the value makes this write them.
        Self {
            rows,
            columns,
            values: std::iter::repeat_n(std::hint::black_box(0.0), rows * columns).collect(),
        }
    }

    /// The identity matrix.
    pub fn identity(size: usize) -> Self {
        Self::from_diagonal(&vec![1.0; size])
    }

    /// A diagonal matrix.
    pub fn from_diagonal(diagonal: &[f64]) -> Self {
        let mut out = Self::zeros(diagonal.len(), diagonal.len());
        diagonal.iter().enumerate().for_each(|(j, &value)| out[(j, j)] = value);
        out
    }

    /// The matrix whose entry in row `i` and column `j` is `entry(i, j)`.
    pub fn from_fn(
        rows: usize,
        columns: usize,
        mut entry: impl FnMut(usize, usize) -> f64,
    ) -> Self {
        let mut values = Vec::with_capacity(rows * columns);
        for j in 0..columns {
            values.extend((0..rows).map(|i| entry(i, j)));
        }
        Self { rows, columns, values }
    }

    /// The matrix with these columns, each of length `rows`.
    pub fn from_columns(rows: usize, columns: &[impl AsRef<[f64]>]) -> Self {
        Self::from_fn(rows, columns.len(), |i, j| columns[j].as_ref()[i])
    }

    /// The matrix of `parts`, one below another, which all have this many columns.
    pub fn stacked(parts: &[Self], columns: usize) -> Self {
        let rows = parts.iter().map(Self::rows).sum();
        let mut values = Vec::with_capacity(rows * columns);
        (0..columns)
            .for_each(|j| parts.iter().for_each(|part| values.extend_from_slice(part.column(j))));
        Self { rows, columns, values }
    }

    /// Changes the shape and keeps the allocation. The entries are then unspecified.
    pub fn reshape(&mut self, rows: usize, columns: usize) {
        self.values.resize(rows * columns, 0.0);
        (self.rows, self.columns) = (rows, columns);
    }

    /// The same entries, column after column, in columns of `rows`, which must divide their number.
    #[must_use]
    pub fn reshaped(self, rows: usize) -> Self {
        debug_assert_eq!(self.values.len() % rows.max(1), 0);
        Self { rows, columns: self.values.len() / rows.max(1), ..self }
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    #[inline]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// One column.
    #[inline]
    pub fn column(&self, j: usize) -> &[f64] {
        &self.values[j * self.rows..][..self.rows]
    }

    /// One column, to change.
    #[inline]
    pub fn column_mut(&mut self, j: usize) -> &mut [f64] {
        &mut self.values[j * self.rows..][..self.rows]
    }

    /// A copy of one row.
    pub fn row(&self, i: usize) -> Vec<f64> {
        (0..self.columns).map(|j| self[(i, j)]).collect()
    }

    /// A copy of the diagonal.
    pub fn diagonal(&self) -> Vec<f64> {
        (0..self.rows.min(self.columns)).map(|i| self[(i, i)]).collect()
    }

    /// The entries, column after column.
    #[inline]
    pub fn as_slice(&self) -> &[f64] {
        &self.values
    }

    /// The entries, column after column, to change.
    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [f64] {
        &mut self.values
    }

    /// Whether every entry is finite.
    pub fn is_finite(&self) -> bool {
        // Without an early exit the loop is vectorised.
        self.values.iter().fold(true, |all, value| all & value.is_finite())
    }

    /// The sum of the diagonal.
    pub fn trace(&self) -> f64 {
        self.diagonal().iter().sum()
    }

    /// The transpose.
    pub fn transpose(&self) -> Self {
        Self::from_view(self.view().transpose())
    }

    /// The entries in these rows and columns.
    pub fn select(&self, rows: &[usize], columns: &[usize]) -> Self {
        let mut values = Vec::with_capacity(rows.len() * columns.len());
        for column in columns.iter().map(|&j| self.column(j)) {
            values.extend(rows.iter().map(|&i| column[i]));
        }
        Self { rows: rows.len(), columns: columns.len(), values }
    }

    /// Copies `block` in, with its first entry at (`row`, `column`).
    pub fn set_block(&mut self, row: usize, column: usize, block: &Self) {
        for j in 0..block.columns {
            self.column_mut(column + j)[row..][..block.rows].copy_from_slice(block.column(j));
        }
    }

    /// Copies the lower triangle over the upper.
    pub fn mirror_lower(&mut self) {
        self.symmetrise(|lower, _| lower);
    }

    /// Sets both entries of each pair off the diagonal to `join` of them, a tile at a time for the cache.
    pub(crate) fn symmetrise(&mut self, join: impl Fn(f64, f64) -> f64) {
        const TILE: usize = 16;
        for first in (0..self.columns).step_by(TILE) {
            for j in first + 1..self.columns {
                for i in first..j.min(first + TILE) {
                    let both = join(self[(j, i)], self[(i, j)]);
                    (self[(i, j)], self[(j, i)]) = (both, both);
                }
            }
        }
    }

    /// Av.
    pub fn times(&self, vector: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; self.rows];
        for (j, &factor) in vector.iter().enumerate() {
            axpy(factor, self.column(j), &mut out);
        }
        out
    }

    /// A'v.
    pub fn transposed_times(&self, vector: &[f64]) -> Vec<f64> {
        (0..self.columns).map(|j| dot(self.column(j), vector)).collect()
    }

    /// v'Av.
    pub fn quadratic_form(&self, vector: &[f64]) -> f64 {
        let used = vector.iter().enumerate().filter(|(_, v)| **v != 0.0);
        used.map(|(j, v)| v * dot(self.column(j), vector)).sum()
    }

    /// AB.
    pub fn product(&self, other: &Self) -> Self {
        multiply(self.view(), other.view())
    }

    /// A'B.
    pub fn transposed_product(&self, other: &Self) -> Self {
        multiply(self.view().transpose(), other.view())
    }

    /// AB'.
    pub fn product_transposed(&self, other: &Self) -> Self {
        multiply(self.view(), other.view().transpose())
    }

    /// The sum of ab' over the runs of `width` columns within `columns`, where a and b are the
    /// columns at the two `places` of a run.
    pub fn strided_outer_sum(
        &self,
        columns: std::ops::Range<usize>,
        width: usize,
        places: (usize, usize),
    ) -> Self {
        let values = &self.values[columns.start * self.rows..columns.end * self.rows];
        let runs =
            MatRef::from_column_major_slice(values, width * self.rows, columns.len() / width);
        let part = |place: usize| runs.subrows(place * self.rows, self.rows);
        multiply(part(places.0), part(places.1).transpose())
    }

    /// ABA', exactly symmetric, for a symmetric B.
    pub fn around(&self, inner: &Self) -> Self {
        let mut out =
            multiply_from(self.product(inner).view(), self.view().transpose(), |first| first);
        out.mirror_lower();
        out
    }

    /// The sum of two matrices, as a fold merges them.
    #[must_use]
    pub fn plus(mut self, other: Self) -> Self {
        self.add_scaled(1.0, &other);
        self
    }

    /// Adds `factor` times `other`.
    pub fn add_scaled(&mut self, factor: f64, other: &Self) {
        axpy(factor, &other.values, &mut self.values);
    }

    /// Adds `factor` times uv'.
    pub fn add_outer(&mut self, factor: f64, u: &[f64], v: &[f64]) {
        for (j, v) in v.iter().enumerate() {
            axpy(factor * v, u, self.column_mut(j));
        }
    }

    /// Multiplies every entry by `factor`.
    pub fn scale(&mut self, factor: f64) {
        self.values.iter_mut().for_each(|value| *value *= factor);
    }

    pub(crate) fn view(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.values, self.rows, self.columns)
    }

    pub(crate) fn view_mut(&mut self) -> MatMut<'_, f64> {
        MatMut::from_column_major_slice_mut(&mut self.values, self.rows, self.columns)
    }

    pub(crate) fn from_view(view: MatRef<'_, f64>) -> Self {
        let mut out = Self::zeros(view.nrows(), view.ncols());
        out.view_mut().copy_from(view);
        out
    }
}

fn multiply(left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Matrix {
    multiply_from(left, right, |_| 0)
}

/// The product, in which a run of columns is left zero above the row that `top` gives for its first.
fn multiply_from(left: MatRef<'_, f64>, right: MatRef<'_, f64>, top: fn(usize) -> usize) -> Matrix {
    let mut out = Matrix::zeros(left.nrows(), right.ncols());
    // Below some 1e9 multiply-adds, sharing out the columns costs more than it saves.
    let (rows, large) = (left.nrows(), out.values.len().saturating_mul(left.ncols()) > 1 << 30);
    let grain = if large { 512 * rows } else { out.values.len() };
    if !out.values.is_empty() {
        loglik_blocks::fill(&mut out.values, grain, |start, run| {
            let columns = right.subcols(start / rows, run.len() / rows);
            let run = MatMut::from_column_major_slice_mut(run, rows, columns.ncols());
            let top = top(start / rows);
            matmul(
                run.get_mut(top.., ..),
                Accum::Replace,
                left.get(top.., ..),
                columns,
                1.0,
                Par::Seq,
            );
        });
    }
    out
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;

    #[inline]
    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        debug_assert!(i < self.rows);
        &self.values[j * self.rows + i]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    #[inline]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        debug_assert!(i < self.rows);
        &mut self.values[j * self.rows + i]
    }
}
