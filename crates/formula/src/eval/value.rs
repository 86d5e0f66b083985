//! What an expression evaluates to, and arithmetic row by row.
//!
//! Every NaN is missing except [`UNDEFINED`], which marks a result such as `log(-1)`. The first
//! drops its row and the second is refused, so each operation hands on the one that it was given.

use std::ops::Range;

use loglik_blocks::{Buffer, fill, fold, joined};
use loglik_table::{Column, Factor, Numbers, number_label};

use crate::error::{ErrorKind, Result};
use crate::expr::Expr;
use crate::limits::MAX_DERIVED_VALUES;

/// The rows that one task computes.
pub(crate) const GRAIN: usize = 1 << 14;

const UNDEFINED: f64 = f64::from_bits(0x7ff8_0000_0000_0bad);

pub(crate) fn is_undefined(value: f64) -> bool {
    value.to_bits() == UNDEFINED.to_bits()
}

pub(crate) fn is_missing(value: f64) -> bool {
    value.is_nan() && !is_undefined(value)
}

/// `result`, unless an operand is missing or undefined. Missing wins: its row is not used.
#[inline]
pub(super) fn strict(a: f64, b: f64, result: f64) -> f64 {
    if !(a.is_nan() | b.is_nan() | result.is_nan()) {
        result
    } else if is_missing(a) || is_missing(b) {
        f64::NAN
    } else {
        UNDEFINED
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Numbers(Vector),
    /// Constant strings.
    Words(Vec<String>),
    Labels {
        factor: Factor,
        ordered: bool,
    },
    Matrix(Vec<Buffer<f64>>),
}

/// Numbers or truth values: one for each row, or constants.
#[derive(Clone, Debug)]
pub(crate) struct Vector {
    pub(crate) values: Buffer<f64>,
    pub(crate) logical: bool,
    pub(crate) constant: bool,
}

impl Value {
    pub(super) fn labels(factor: Factor) -> Self {
        Self::Labels { factor, ordered: false }
    }

    pub(super) fn matrix(mut columns: Vec<Buffer<f64>>) -> Self {
        match columns.len() {
            1 => Vector::rows(columns.swap_remove(0)).into(),
            _ => Self::Matrix(columns),
        }
    }
}

impl From<Vector> for Value {
    fn from(vector: Vector) -> Self {
        Self::Numbers(vector)
    }
}

impl Vector {
    pub(super) fn rows(values: Buffer<f64>) -> Self {
        Self { values, logical: false, constant: false }
    }

    /// The place of each row's level, from 1.
    pub(super) fn ranks(codes: &[u32]) -> Self {
        Self::rows(Buffer::from_fn(codes.len(), |row| match codes[row] {
            Factor::MISSING => f64::NAN,
            code => f64::from(code) + 1.0,
        }))
    }

    pub(super) fn constants(values: Vec<f64>) -> Self {
        Self { values: values.into(), logical: false, constant: true }
    }

    pub(super) fn logical(self, logical: bool) -> Self {
        Self { logical, ..self }
    }

    /// The kind of column that holds such values.
    pub(crate) fn column_type(&self) -> fn(Numbers) -> Column {
        if self.logical { Column::Logical } else { Column::Numeric }
    }

    pub(super) fn scalar(&self) -> Option<f64> {
        (self.constant && self.values.len() == 1).then(|| self.values[0])
    }

    pub(super) fn label(&self, value: f64) -> String {
        match self.logical {
            true => if value == 0.0 { "FALSE" } else { "TRUE" }.to_owned(),
            false => number_label(value),
        }
    }

    pub(super) fn map(&self, f: impl Fn(f64) -> f64 + Sync) -> Self {
        let values: &[f64] = &self.values;
        let values = Buffer::from_fn(values.len(), |row| f(values[row]));
        Self { values, logical: false, constant: self.constant }
    }

    /// Applies a function that is undefined wherever it gives NaN.
    pub(super) fn apply(&self, f: impl Fn(f64) -> f64 + Sync) -> Self {
        self.map(|x| strict(x, x, f(x)))
    }
}

/// Combines operands row by row. A single constant stands for every row.
pub(super) fn zip<const N: usize>(
    at: &Expr,
    operands: [&Vector; N],
    f: impl Fn([f64; N]) -> f64 + Sync,
) -> Result<Vector> {
    let shape = |vector: &&Vector| (vector.constant, vector.values.len());
    let mut shapes = operands.iter().filter(|vector| vector.scalar().is_none()).map(shape);
    let (constant, length) = shapes.next().unwrap_or((true, 1));
    if shapes.any(|other| other != (constant, length)) {
        let message =
            format!("`{at}` pairs several constants with each row; give one, or use %in%");
        return Err(at.misuse(message));
    }
    let strided = operands.map(|v| (&v.values[..], usize::from(v.scalar().is_none())));
    let values = Buffer::from_fn(length, |row| f(strided.map(|(x, stride)| x[row * stride])));
    Ok(Vector { values, logical: false, constant })
}

/// Refuses to store `width` computed columns if they would pass the limit.
pub(crate) fn check_room(at: &Expr, rows: usize, width: usize) -> Result<()> {
    if rows.saturating_mul(width) <= MAX_DERIVED_VALUES {
        return Ok(());
    }
    let message = format!(
        "with `{at}` the design has {width} computed columns of {rows} rows, past the limit of \
         {MAX_DERIVED_VALUES} values; use fewer terms, or store the columns in the data"
    );
    Err(at.error(ErrorKind::Limit, message))
}

/// The columns of a basis, of which `write` sets one row's values, starting from zeros.
pub(crate) fn basis_columns(
    at: &Expr,
    x: &[f64],
    width: usize,
    write: impl Fn(f64, &mut [f64]) + Sync,
) -> Result<Vec<Buffer<f64>>> {
    check_room(at, x.len(), width)?;
    let mut columns: Vec<Vec<f64>> = (0..width).map(|_| vec![0.0; x.len()]).collect();
    let mut runs: Vec<(&[f64], Vec<&mut [f64]>)> = x.chunks(GRAIN).map(|x| (x, vec![])).collect();
    for column in &mut columns {
        runs.iter_mut().zip(column.chunks_mut(GRAIN)).for_each(|(run, part)| run.1.push(part));
    }
    fill(&mut runs, 1, |_, runs| {
        let mut values = vec![0.0; width];
        for (x, parts) in runs {
            for (row, &x) in x.iter().enumerate() {
                values.fill(0.0);
                write(x, &mut values);
                parts.iter_mut().zip(&values).for_each(|(part, &y)| part[row] = strict(x, x, y));
            }
        }
    });
    Ok(columns.into_iter().map(Buffer::from_iter).collect())
}

/// The first of `rows` rows that `is_it`.
pub(crate) fn find_row(rows: usize, is_it: impl Fn(usize) -> bool + Sync) -> Option<usize> {
    fold(rows, 4 * GRAIN, |mut run: Range<usize>| run.find(|&row| is_it(row)), Option::or)
}

/// Those of `rows` rows that are to be `kept`, in order.
pub(crate) fn rows_where(rows: usize, kept: impl Fn(usize) -> bool + Sync) -> Vec<u32> {
    let leaf = |run: Range<usize>| run.filter(|&row| kept(row)).map(|row| row as u32).collect();
    fold(rows, 4 * GRAIN, leaf, joined)
}

/// Replaces each code by its entry in `new`. Nothing is copied if no code changes.
pub(crate) fn recode(codes: &Buffer<u32>, new: &[u32]) -> Buffer<u32> {
    if new.iter().zip(0..).all(|(&new, old)| new == old) {
        return codes.clone();
    }
    let codes: &[u32] = codes;
    Buffer::from_fn(codes.len(), |row| *new.get(codes[row] as usize).unwrap_or(&Factor::MISSING))
}
