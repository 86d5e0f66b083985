//! The three kinds of column.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use loglik_blocks::{Buffer, fold};

use crate::cell::number_label;

/// The rows that one task scans.
pub(crate) const SCAN_GRAIN: usize = 1 << 16;

/// One variable.
#[derive(Clone, Debug)]
pub enum Column {
    /// Numbers. Dates are days since 1970-01-01.
    Numeric(Numbers),
    /// `FALSE` as 0 and `TRUE` as 1.
    Logical(Numbers),
    /// Labels.
    Text(Factor),
}

impl Column {
    /// The column for copying to an output: as text if its numbers would lose their spelling.
    pub fn as_written(&self) -> Self {
        let Self::Numeric(numbers @ Numbers { spelling: Some(factor), .. }) = self else {
            return self.clone();
        };
        let is_plain = |label: &String| {
            label
                .parse()
                .is_ok_and(|value: f64| value.abs() < 1e15 && number_label(value) == *label)
        };
        match factor.levels.iter().all(is_plain) {
            true => Self::Numeric(Numbers { spelling: None, ..numbers.clone() }),
            false => Self::Text(factor.clone()),
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Numeric(numbers) | Self::Logical(numbers) => numbers.values.len(),
            Self::Text(factor) => factor.codes.len(),
        }
    }

    /// The values, unless the column is text.
    pub fn numbers(&self) -> Option<&Numbers> {
        match self {
            Self::Numeric(numbers) | Self::Logical(numbers) => Some(numbers),
            Self::Text(_) => None,
        }
    }

    /// Whether any row is missing.
    pub fn has_missing(&self) -> bool {
        match self {
            Self::Numeric(numbers) | Self::Logical(numbers) => numbers.has_missing(),
            Self::Text(factor) => factor.has_missing(),
        }
    }

    /// Whether `row`, counted from 0, is missing.
    pub fn is_missing(&self, row: usize) -> bool {
        match self {
            Self::Numeric(numbers) | Self::Logical(numbers) => numbers.values[row].is_nan(),
            Self::Text(factor) => factor.codes[row] == Factor::MISSING,
        }
    }

    /// The cell of `row`, counted from 0, as text; `None` if it is missing.
    pub fn label(&self, row: usize) -> Option<Cow<'_, str>> {
        match self {
            _ if self.is_missing(row) => None,
            Self::Numeric(Numbers { spelling: Some(factor), .. }) | Self::Text(factor) => {
                factor.label(row).map(Cow::from)
            }
            Self::Numeric(numbers) => Some(number_label(numbers.values[row]).into()),
            Self::Logical(numbers) => Some(logical_label(numbers.values[row]).into()),
        }
    }

    /// The cells at `rows`, counted from 0, in that order.
    pub fn select(&self, rows: &[u32]) -> Self {
        match self {
            Self::Numeric(numbers) => Self::Numeric(numbers.select(rows)),
            Self::Logical(numbers) => Self::Logical(numbers.select(rows)),
            Self::Text(factor) => Self::Text(factor.select(rows)),
        }
    }

    /// A column of text; `None` is missing. The levels sort by code point.
    pub fn text<'a>(labels: impl IntoIterator<Item = Option<&'a str>>) -> Self {
        Self::Text(Factor::from_labels(labels))
    }

    /// A logical column; `None` is missing.
    pub fn logical(values: impl IntoIterator<Item = Option<bool>>) -> Self {
        let values = values.into_iter().map(|value| value.map_or(f64::NAN, f64::from));
        Self::Logical(Numbers::new(values.collect()))
    }
}

pub(crate) fn logical_label(value: f64) -> &'static str {
    if value == 0.0 { "FALSE" } else { "TRUE" }
}

impl From<Vec<f64>> for Column {
    fn from(values: Vec<f64>) -> Self {
        Buffer::from(values).into()
    }
}

impl From<&[f64]> for Column {
    fn from(values: &[f64]) -> Self {
        values.to_vec().into()
    }
}

impl From<Buffer<f64>> for Column {
    fn from(values: Buffer<f64>) -> Self {
        Self::Numeric(Numbers::new(values))
    }
}

impl From<&[&str]> for Column {
    fn from(labels: &[&str]) -> Self {
        Self::text(labels.iter().copied().map(Some))
    }
}

impl From<Vec<&str>> for Column {
    fn from(labels: Vec<&str>) -> Self {
        labels[..].into()
    }
}

impl From<Factor> for Column {
    fn from(factor: Factor) -> Self {
        Self::Text(factor)
    }
}

/// Which values that are not finite occur among some numbers.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Gaps {
    missing: bool,
    infinite: bool,
}

impl Gaps {
    pub(crate) fn of(values: &[f64]) -> Self {
        // Adding one to an exponent of all ones carries into the sign, which vectorises well.
        let carry = |value: &f64| (value.to_bits() & f64::INFINITY.to_bits()) + (1 << 52);
        if values.iter().fold(0, |carries, value| carries | carry(value)) >> 63 == 0 {
            return Self::default();
        }
        Self {
            missing: values.iter().any(|value| value.is_nan()),
            infinite: values.iter().any(|value| value.is_infinite()),
        }
    }

    pub(crate) fn merge(self, other: Self) -> Self {
        Self { missing: self.missing | other.missing, infinite: self.infinite | other.infinite }
    }
}

/// A column of numbers, in which NaN is missing.
#[derive(Clone, Debug)]
pub struct Numbers {
    pub(crate) values: Buffer<f64>,
    pub(crate) gaps: Gaps,
    /// The cells as the file has them, where the values alone would not tell labels apart.
    pub(crate) spelling: Option<Factor>,
}

impl Numbers {
    /// Wraps `values`, scanning them once.
    pub fn new(values: Buffer<f64>) -> Self {
        let gaps = fold(values.len(), SCAN_GRAIN, |rows| Gaps::of(&values[rows]), Gaps::merge);
        Self { values, gaps, spelling: None }
    }

    /// The values.
    pub fn values(&self) -> &Buffer<f64> {
        &self.values
    }

    /// Whether any value is NaN. Takes no scan.
    pub fn has_missing(&self) -> bool {
        self.gaps.missing
    }

    /// Whether any value is infinite. Takes no scan.
    pub fn has_infinite(&self) -> bool {
        self.gaps.infinite
    }

    /// The values at `rows`, counted from 0, in that order.
    pub fn select(&self, rows: &[u32]) -> Self {
        let values = self.values.select(rows);
        let spelling = self.spelling.as_ref().map(|factor| factor.select(rows));
        if self.has_missing() || self.has_infinite() {
            return Self { spelling, ..Self::new(values) };
        }
        Self { values, gaps: self.gaps, spelling }
    }
}

/// A column of labels, each row holding the index of its level.
#[derive(Clone, Debug)]
pub struct Factor {
    /// Each row's index into `levels`, or [`Factor::MISSING`].
    pub codes: Buffer<u32>,
    /// The distinct labels.
    pub levels: Arc<[String]>,
}

impl Factor {
    /// The code of a missing row.
    pub const MISSING: u32 = u32::MAX;

    /// Joins codes to their levels.
    pub fn new(codes: impl Into<Buffer<u32>>, levels: impl Into<Arc<[String]>>) -> Self {
        Self { codes: codes.into(), levels: levels.into() }
    }

    /// The label of `row`, counted from 0; `None` if it is missing.
    pub fn label(&self, row: usize) -> Option<&str> {
        self.levels.get(self.codes[row] as usize).map(String::as_str)
    }

    /// Whether any row is missing.
    pub fn has_missing(&self) -> bool {
        let leaf = |rows: Range<usize>| self.codes[rows].contains(&Self::MISSING);
        fold(self.codes.len(), SCAN_GRAIN, leaf, |left, right| left | right)
    }

    /// The labels at `rows`, counted from 0, in that order. Every level is kept.
    pub fn select(&self, rows: &[u32]) -> Self {
        Self { codes: self.codes.select(rows), levels: self.levels.clone() }
    }
}
