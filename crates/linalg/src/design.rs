//! A design matrix as it comes from the data: dense columns, and factors as codes.

use std::ops::Range;

use loglik_blocks::Buffer;

use crate::BAND;

/// The columns of a model, sharing the data's own storage.
#[derive(Clone, Debug, Default)]
pub struct Design {
    /// The number of rows, which is the length of every buffer.
    pub rows: usize,
    /// The number of columns.
    pub width: usize,
    /// The sources of the columns, in any order. No two fill the same column.
    pub columns: Vec<Columns>,
}

/// The source of one or more columns of a [`Design`].
#[derive(Clone, Debug)]
pub enum Columns {
    /// A column of ones.
    Intercept {
        /// Its place in the design.
        column: usize,
    },
    /// A column of numbers.
    Dense {
        /// Its place in the design.
        column: usize,
        /// One value for each row.
        values: Buffer<f64>,
    },
    /// Columns of which at most one is not zero in any row.
    Coded {
        /// One code for each row. A code beyond `columns` fills nothing.
        codes: Buffer<u32>,
        /// The column that each code fills; none for a reference level.
        columns: Vec<Option<usize>>,
        /// The value that each row fills in; 1 if absent.
        multiplier: Option<Buffer<f64>>,
    },
    /// Columns of which only [`BAND`] neighbours are not zero in any row: a spline's basis.
    ///
    /// They come after all others, and several may share columns if no row fills one twice. A
    /// [`Basis`](crate::Basis) keeps them as they are, since it is a penalty that identifies them.
    Banded {
        /// Their places in the design.
        columns: Range<usize>,
        /// Each row's first entry, counted from the start of `columns`.
        first: Buffer<u32>,
        /// Each row's entries.
        values: Buffer<[f64; BAND]>,
    },
}

impl Design {
    /// A design of the intercept alone.
    pub fn constant(rows: usize) -> Self {
        Self { rows, width: 1, columns: vec![Columns::Intercept { column: 0 }] }
    }

    /// The place of the intercept.
    pub fn intercept(&self) -> Option<usize> {
        self.columns.iter().find_map(|source| match source {
            Columns::Intercept { column } => Some(*column),
            _ => None,
        })
    }

    /// The design without its banded columns.
    pub(crate) fn unbanded(&self) -> Self {
        let mut rest = self.clone();
        rest.columns.retain(|source| {
            let Columns::Banded { columns, .. } = source else { return true };
            rest.width = rest.width.min(columns.start);
            false
        });
        rest
    }

    /// One row, written out.
    pub fn row(&self, row: usize) -> Vec<f64> {
        let mut out = vec![0.0; self.width];
        for source in &self.columns {
            match source {
                Columns::Intercept { column } => out[*column] = 1.0,
                Columns::Dense { column, values } => out[*column] = values[row],
                Columns::Coded { codes, columns, multiplier } => {
                    if let Some(&Some(column)) = columns.get(codes[row] as usize) {
                        out[column] = multiplier.as_ref().map_or(1.0, |values| values[row]);
                    }
                }
                Columns::Banded { columns, first, values } => {
                    let places = out[columns.start + first[row] as usize..].iter_mut();
                    places.zip(values[row]).for_each(|(out, value)| *out += value);
                }
            }
        }
        out
    }
}
