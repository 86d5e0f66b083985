//! Z, the design of the random effects: for each grouping factor, codes and a few columns.

use std::ops::Range;

use loglik_blocks::{BLOCK_ROWS, Buffer, blocks, fill, is_nested};
use loglik_likelihood::Result;
use loglik_linalg::{Matrix, dot};

use super::pattern::Pattern;

const ONES: [f64; BLOCK_ROWS] = [1.0; BLOCK_ROWS];

/// A grouping factor, with the columns of all the terms that it groups.
#[derive(Clone, Debug)]
pub struct Grouping {
    /// Each row's group.
    pub codes: Buffer<u32>,
    /// The number of groups.
    pub levels: usize,
    /// The columns that a group's effects multiply; an absent one is all ones.
    pub columns: Vec<Option<Buffer<f64>>>,
}

impl Grouping {
    /// The number of effects in one group.
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// The number of effects in all groups.
    pub(crate) fn size(&self) -> usize {
        self.levels * self.width()
    }

    /// Whether a few groups dwarf the others. Those few then have a spread of their own, and it may
    /// be a maximum of the likelihood.
    pub(crate) fn is_dominated(&self) -> bool {
        let mut sizes = vec![0.0; self.levels];
        self.codes.iter().for_each(|&code| sizes[code as usize] += 1.0);
        let effective = (self.codes.len() as f64).powi(2) / dot(&sizes, &sizes);
        effective < (0.6 * self.levels as f64).min(8.0)
    }

    /// One column at no more than [`BLOCK_ROWS`] consecutive rows.
    #[inline]
    pub(crate) fn column(&self, column: usize, rows: Range<usize>) -> &[f64] {
        self.columns[column].as_ref().map_or(&ONES[..rows.len()], |values| &values[rows])
    }

    /// One column at one row.
    #[inline]
    pub fn value(&self, column: usize, row: usize) -> f64 {
        self.columns[column].as_ref().map_or(1.0, |values| values[row])
    }
}

/// The design of all random effects.
///
/// In a vector of effects each grouping has one [range](Self::range), within which a group's
/// effects are adjacent.
#[derive(Debug)]
pub struct Effects {
    groupings: Vec<Grouping>,
    pub(super) pattern: Pattern,
}

impl Effects {
    /// Joins one or more groupings of the same rows. Refuses crossed factors that are too large.
    pub(crate) fn new(groupings: Vec<Grouping>) -> Result<Self> {
        Ok(Self { pattern: Pattern::new(&groupings)?, groupings })
    }

    /// The grouping factors, in the order given.
    pub fn groupings(&self) -> &[Grouping] {
        &self.groupings
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.groupings.first().map_or(0, |grouping| grouping.codes.len())
    }

    /// The number of effects.
    pub fn size(&self) -> usize {
        self.groupings.iter().map(Grouping::size).sum()
    }

    /// The number of effects that are factored as one dense matrix: none unless factors cross.
    pub(crate) fn crossed_size(&self) -> usize {
        self.pattern.core_size
    }

    /// Where one grouping's effects lie in a vector of all.
    pub fn range(&self, grouping: usize) -> Range<usize> {
        let first = self.pattern.offsets[grouping];
        first..first + self.groupings[grouping].size()
    }

    /// The grouping that every other is nested in, whose groups are therefore independent.
    pub(crate) fn outermost(&self) -> Option<usize> {
        let contains = |outer: &Grouping| {
            self.groupings.iter().all(|inner| is_nested(&inner.codes, inner.levels, &outer.codes))
        };
        self.groupings.iter().position(contains)
    }

    /// Visits each entry of Z at no more than [`BLOCK_ROWS`] consecutive rows: its row's place among
    /// those, its effect and its value.
    #[inline(always)]
    pub(crate) fn each_entry(&self, rows: Range<usize>, mut visit: impl FnMut(usize, usize, f64)) {
        for (index, grouping) in self.groupings.iter().enumerate() {
            let (first, width) = (self.range(index).start, grouping.width());
            for column in 0..width {
                let entries =
                    grouping.codes[rows.clone()].iter().zip(grouping.column(column, rows.clone()));
                for (row, (&code, &z)) in entries.enumerate() {
                    visit(row, first + code as usize * width + column, z);
                }
            }
        }
    }

    /// Adds Zb at no more than [`BLOCK_ROWS`] consecutive rows to `out`.
    pub(crate) fn add_times(&self, effects: &[f64], rows: Range<usize>, out: &mut [f64]) {
        let out = &mut out[..rows.len()];
        self.each_entry(rows, |row, effect, z| out[row] += z * effects[effect]);
    }

    /// Zb.
    pub fn times(&self, effects: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; self.rows()];
        fill(&mut out, 256 * BLOCK_ROWS, |start, run| {
            for (rows, out) in blocks(start..start + run.len()).zip(run.chunks_mut(BLOCK_ROWS)) {
                self.add_times(effects, rows, out);
            }
        });
        out
    }

    /// Adds Z'v to `out`, for the `values` of no more than [`BLOCK_ROWS`] consecutive rows.
    pub fn add_transposed_times(&self, values: &[f64], rows: Range<usize>, out: &mut [f64]) {
        let values = &values[..rows.len()];
        self.each_entry(rows, |row, effect, z| out[effect] += z * values[row]);
    }

    /// Z'v.
    pub(crate) fn transposed_times(&self, values: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; self.size()];
        for rows in blocks(0..self.rows()) {
            self.add_transposed_times(&values[rows.clone()], rows, &mut out);
        }
        out
    }

    /// Multiplies each group's effects by its grouping's matrix: b = Λu, given the factors.
    pub fn transform(&self, matrices: &[Matrix], effects: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; effects.len()];
        for (index, matrix) in matrices.iter().enumerate() {
            let (width, range) = (matrix.rows(), self.range(index));
            let groups = effects[range.clone()].chunks_exact(width);
            for (out, group) in out[range].chunks_exact_mut(width).zip(groups) {
                for (i, out) in out.iter_mut().enumerate() {
                    *out = group.iter().enumerate().map(|(j, u)| matrix[(i, j)] * u).sum();
                }
            }
        }
        out
    }

    /// The same with the transposes: Λ'v.
    pub(crate) fn transposed_transform(&self, matrices: &[Matrix], effects: &[f64]) -> Vec<f64> {
        self.transform(&matrices.iter().map(Matrix::transpose).collect::<Vec<_>>(), effects)
    }

    /// For each grouping, the sum over its groups of ab'.
    pub fn outer_sums(&self, a: &[f64], b: &[f64]) -> Vec<Matrix> {
        let sum = |(index, grouping): (usize, &Grouping)| {
            let (width, range) = (grouping.width(), self.range(index));
            let groups =
                || a[range.clone()].chunks_exact(width).zip(b[range.clone()].chunks_exact(width));
            Matrix::from_fn(width, width, |i, j| groups().map(|(a, b)| a[i] * b[j]).sum())
        };
        self.groupings.iter().enumerate().map(sum).collect()
    }
}
