//! The responses and weights of a block of rows.

use std::ops::Range;

/// A block of responses. The slices have one length.
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a> {
    /// The response: a proportion for `binomial`, a level's index for a categorical family, and
    /// the lower bound where rows are censored.
    pub y: &'a [f64],
    /// With [`Censoring::Intervals`](crate::Censoring::Intervals), the upper bound:
    /// y <= response <= upper. An open end is infinite, and equal bounds are an exact value.
    pub upper: Option<&'a [f64]>,
    /// Positive prior weights, or a binomial row's trials.
    pub weight: Option<&'a [f64]>,
}

/// One row of [`Rows`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row {
    /// The response, or its lower bound.
    pub y: f64,
    /// The upper bound, which is `y` in an exact row.
    pub upper: f64,
    /// The prior weight.
    pub weight: f64,
}

impl<'a> Rows<'a> {
    /// Exact responses of weight 1.
    pub fn new(y: &'a [f64]) -> Self {
        Self { y, upper: None, weight: None }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.y.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.y.is_empty()
    }

    /// The rows in `range`.
    pub fn slice(&self, range: Range<usize>) -> Self {
        let part = |values: &'a [f64]| &values[range.clone()];
        Self { y: part(self.y), upper: self.upper.map(part), weight: self.weight.map(part) }
    }

    /// Row `i`.
    #[inline]
    pub fn row(&self, i: usize) -> Row {
        let y = self.y[i];
        Row { y, upper: self.upper.map_or(y, |u| u[i]), weight: self.weight.map_or(1.0, |w| w[i]) }
    }
}
