//! A design matrix as it comes from the data: dense columns, and factors as codes.

use loglik_blocks::Buffer;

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
            }
        }
        out
    }
}
