//! B-splines and their derivatives.
//!
//! Source: de Boor (2001), A Practical Guide to Splines, revised ed., chapters 9 and 10.

use crate::limits::MAX_DEGREE;

/// The B-splines of one degree on a sequence of knots.
#[derive(Clone, Debug)]
pub(crate) struct BSplines {
    knots: Vec<f64>,
    degree: usize,
}

/// The values of the `degree + 1` splines that are not zero on one interval.
pub(crate) type Local = [f64; MAX_DEGREE + 1];

impl BSplines {
    /// The splines on sorted `inner` knots between `low < high`, which are repeated.
    pub(crate) fn clamped(low: f64, inner: &[f64], high: f64, degree: usize) -> Self {
        let ends = |knot| std::iter::repeat_n(knot, degree + 1);
        Self { knots: ends(low).chain(inner.iter().copied()).chain(ends(high)).collect(), degree }
    }

    /// The splines on two or more equally spaced `knots`, which go on alike beyond both ends.
    pub(crate) fn uniform(knots: &[f64], degree: usize) -> Self {
        let (low, high, step) = (knots[0], knots[knots.len() - 1], knots[1] - knots[0]);
        let before = (1..=degree).rev().map(|i| low - i as f64 * step);
        let after = (1..=degree).map(|i| high + i as f64 * step);
        Self { knots: before.chain(knots.iter().copied()).chain(after).collect(), degree }
    }

    pub(crate) fn count(&self) -> usize {
        self.knots.len() - self.degree - 1
    }

    /// The first spline that is not zero at `x`, and the `derivative` of it and of those after it.
    /// Beyond the ends, the outermost polynomial pieces go on.
    pub(crate) fn at(&self, x: f64, derivative: usize) -> (usize, Local) {
        let (t, degree) = (&self.knots, self.degree);
        let first = t[degree + 1..self.count()].partition_point(|&knot| knot <= x);
        let interval = first + degree;
        let mut values = [0.0; MAX_DEGREE + 1];
        values[0] = 1.0;
        for order in 1..=degree {
            let mut carried = 0.0;
            for r in 0..order {
                let (left, right) = (t[interval + r + 1 - order], t[interval + r + 1]);
                let share = values[r] / (right - left);
                let (stays, moves) = match order + derivative > degree {
                    true => (-(order as f64), order as f64),
                    false => (right - x, x - left),
                };
                values[r] = carried + stays * share;
                carried = moves * share;
            }
            values[order] = carried;
        }
        (first, values)
    }

    /// Adds `weight` times the splines' `derivative` at `x` to `row`, less the first `skipped`.
    pub(crate) fn add(
        &self,
        x: f64,
        derivative: usize,
        weight: f64,
        skipped: usize,
        row: &mut [f64],
    ) {
        let (first, values) = self.at(x, derivative);
        for (spline, value) in
            (first..).zip(&values[..=self.degree]).filter(|pair| pair.0 >= skipped)
        {
            row[spline - skipped] += weight * value;
        }
    }
}
