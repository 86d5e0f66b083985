//! `scale()`, `poly()`, `bs()` and `ns()`: columns that depend on all the rows.
//!
//! Orthogonal polynomials come from their three-term recurrence (Kennedy and Gentle 1980,
//! Statistical Computing, 343-344). Splines follow Hastie (1992), chapter 7 of Statistical Models in S.

use loglik_linalg::{axpy, dot};

use super::value::{Value, Vector, basis_columns};
use super::{Evaluator, Sample};
use crate::arguments::{Call, as_flag, flag};
use crate::bspline::BSplines;
use crate::error::{ErrorKind, Result};
use crate::expr::Expr;
use crate::limits::{MAX_BASIS, MAX_DEGREE};

/// Polynomials that are orthonormal over some points: a centre, the constant polynomial, and then
/// for each degree the two coefficients of the recurrence.
pub(crate) struct Orthonormal(Vec<f64>);

impl Orthonormal {
    pub(crate) fn learn(x: Sample, degree: usize) -> Self {
        let mut this = Self(vec![x.mean(), x.count().sqrt().recip()]);
        let centre = this.0[0];
        for _ in 0..degree {
            let shift = x.sum(|x| (x - centre) * this.last(x, &mut []).powi(2));
            this.0.extend([shift, 1.0]);
            let norm = x.sum(|x| this.last(x, &mut []).powi(2)).sqrt();
            this.0.pop();
            this.0.push(norm);
        }
        this
    }

    /// The polynomial of the highest degree at `x`. Those from degree 1 go to `row`, if it has room.
    pub(crate) fn last(&self, x: f64, row: &mut [f64]) -> f64 {
        let (x, mut before, mut value) = (x - self.0[0], 0.0, self.0[1]);
        for (degree, step) in self.0[2..].chunks_exact(2).enumerate() {
            (before, value) = (value * step[1], ((x - step[0]) * value - before) / step[1]);
            if let Some(slot) = row.get_mut(degree) {
                *slot = value;
            }
        }
        value
    }
}

/// `count` knots at equally spaced quantiles of the values within `ends`.
fn quantile_knots(x: Sample, [low, high]: [f64; 2], count: usize) -> Vec<f64> {
    if count == 0 {
        return Vec::new();
    }
    let probabilities: Vec<f64> = (1..=count).map(|i| i as f64 / (count + 1) as f64).collect();
    let knots = x.quantiles_within([low, high], &probabilities);
    // Ties can put a knot on an end: it moves an eighth of the way to the next knot.
    let first = knots.iter().copied().find(|&knot| knot > low).unwrap_or(low);
    let knots: Vec<f64> =
        knots.iter().map(|&k| if k == low { k + (first - k) / 8.0 } else { k }).collect();
    let last = knots.iter().copied().rfind(|&knot| knot < high).unwrap_or(high);
    knots.iter().map(|&k| if k == high { k - (k - last) / 8.0 } else { k }).collect()
}

/// The Householder reflection that takes a vector to a multiple of the first axis.
struct Reflection(Vec<f64>);

impl Reflection {
    fn new(x: &[f64]) -> Self {
        let norm = if x[0] < 0.0 { -dot(x, x).sqrt() } else { dot(x, x).sqrt() };
        let mut axis: Vec<f64> = x.iter().map(|x| x / norm).collect();
        axis[0] += 1.0;
        Self(axis)
    }

    fn apply(&self, x: &mut [f64]) {
        axpy(-dot(&self.0, x) / self.0[0], &self.0, x);
    }
}

/// The arguments that place a regression spline's knots.
struct Placement<'a> {
    df: Option<&'a Expr>,
    knots: Option<&'a Expr>,
    ends: Option<&'a Expr>,
    degree: usize,
    /// The columns that the basis has without any inner knot.
    least: usize,
}

impl Evaluator<'_> {
    pub(super) fn scale(&mut self, call: Call) -> Result<Value> {
        let [x, centre, spread] = call.bind(["x", "center", "scale"])?;
        let x = self.finite_rows(call.required(x, "x")?)?;
        let sample = Sample::new(&x, self.table.frequency());
        let centre = self.moment(call.expr, centre, 0.0, || sample.mean())?;
        let spread = self.moment(call.expr, spread, 1.0, || sample.mean_square(centre).sqrt())?;
        if spread == 0.0 {
            let message =
                format!("`{}` divides by zero, as the rows used do not vary; remove it", call.expr);
            return Err(call.expr.error(ErrorKind::Value, message));
        }
        Ok(Vector::rows(x).apply(|x| (x - centre) / spread).into())
    }

    /// An argument of `scale()`: TRUE to learn it, FALSE for the `neutral` value, or a number.
    fn moment(
        &mut self,
        at: &Expr,
        given: Option<&Expr>,
        neutral: f64,
        learn: impl Fn() -> f64,
    ) -> Result<f64> {
        match given.map(|given| as_flag(given).ok_or(given)) {
            None | Some(Ok(true)) => Ok(self.recall_numbers(at, 1, || Ok(vec![learn()]))?[0]),
            Some(Ok(false)) => Ok(neutral),
            Some(Err(number)) => self.number(number),
        }
    }

    pub(super) fn poly(&mut self, call: Call) -> Result<Value> {
        let [x, degree, raw] = call.bind(["x", "degree", "raw"])?;
        if raw.is_some_and(|raw| as_flag(raw).is_none() && !raw.names().is_empty()) {
            return Err(call
                .expr
                .misuse("poly() takes one variable; write poly(x, 2) * poly(z, 2)"));
        }
        let name = call.required(x, "x")?;
        let x = self.finite_rows(name)?;
        let degree = degree.map_or(Ok(1), |degree| self.count(degree, "degree", 1..=MAX_DEGREE))?;
        if flag(raw, false)? {
            let powers =
                |x: f64, row: &mut [f64]| (1..).zip(row).for_each(|(n, y)| *y = x.powf(n.into()));
            return basis_columns(call.expr, &x, degree, powers).map(Value::matrix);
        }
        let sample = Sample::new(&x, self.table.frequency());
        let learn = || match sample.has_distinct(degree + 1) {
            true => Ok(Orthonormal::learn(sample, degree).0),
            false => Err(call.expr.error(
                ErrorKind::Value,
                format!(
                    "`{}` needs {} distinct values of `{name}`; lower the degree",
                    call.expr,
                    degree + 1
                ),
            )),
        };
        let polynomials = Orthonormal(self.recall_numbers(call.expr, 2 * degree + 2, learn)?);
        basis_columns(call.expr, &x, degree, |x, row| _ = polynomials.last(x, row))
            .map(Value::matrix)
    }

    pub(super) fn bs(&mut self, call: Call) -> Result<Value> {
        let [x, df, knots, degree, intercept, ends] =
            call.bind(["x", "df", "knots", "degree", "intercept", "Boundary.knots"])?;
        let x = self.finite_rows(call.required(x, "x")?)?;
        let degree = degree.map_or(Ok(3), |degree| self.count(degree, "degree", 1..=MAX_DEGREE))?;
        let skipped = usize::from(!flag(intercept, false)?);
        let placement = Placement { df, knots, ends, degree, least: degree + 1 - skipped };
        let (splines, _) = self.splines(call.expr, &x, &placement)?;
        let write = |x: f64, row: &mut [f64]| splines.add(x, 0, 1.0, skipped, row);
        basis_columns(call.expr, &x, splines.count() - skipped, write).map(Value::matrix)
    }

    /// Cubic B-splines, linear beyond the ends, rotated so that the first two take up all the
    /// curvature at the ends; those two are then left out.
    pub(super) fn ns(&mut self, call: Call) -> Result<Value> {
        let [x, df, knots, intercept, ends] =
            call.bind(["x", "df", "knots", "intercept", "Boundary.knots"])?;
        let x = self.finite_rows(call.required(x, "x")?)?;
        let skipped = usize::from(!flag(intercept, false)?);
        let placement = Placement { df, knots, ends, degree: 3, least: 2 - skipped };
        let (splines, [low, high]) = self.splines(call.expr, &x, &placement)?;
        let width = splines.count() - skipped;
        let [at_low, mut at_high] = [low, high].map(|end| {
            let mut curvature = vec![0.0; width];
            splines.add(end, 2, (high - low).powi(2), skipped, &mut curvature);
            curvature
        });
        let first = Reflection::new(&at_low);
        first.apply(&mut at_high);
        let second = Reflection::new(&at_high[1..]);
        let write = |x: f64, row: &mut [f64]| {
            let inside = x.clamp(low, high);
            splines.add(inside, 0, 1.0, skipped, row);
            if inside != x {
                splines.add(inside, 1, x - inside, skipped, row);
            }
            first.apply(row);
            second.apply(&mut row[1..]);
        };
        Ok(Value::matrix(basis_columns(call.expr, &x, width, write)?.split_off(2)))
    }

    fn splines(
        &mut self,
        at: &Expr,
        x: &[f64],
        placement: &Placement,
    ) -> Result<(BSplines, [f64; 2])> {
        let x = Sample::new(x, self.table.frequency());
        let mut ends = match placement.ends {
            Some(ends) => self.constants(ends)?,
            None => self.recall_numbers(at, 2, || Ok(x.range().to_vec()))?,
        };
        ends.sort_unstable_by(f64::total_cmp);
        let (low, high) = match ends[..] {
            [low, high] if low < high && (high - low).is_finite() => (low, high),
            _ => {
                let message =
                    format!("`{at}` needs a variable that varies, and two distinct boundary knots");
                return Err(at.error(ErrorKind::Value, message));
            }
        };
        let mut inner = match (placement.knots, placement.df) {
            (Some(knots), _) => self.constants(knots)?,
            (None, Some(df)) => {
                let count = self.count(df, "df", placement.least..=MAX_BASIS)? - placement.least;
                self.recall_numbers(at, count, || Ok(quantile_knots(x, [low, high], count)))?
            }
            (None, None) => Vec::new(),
        };
        inner.sort_unstable_by(f64::total_cmp);
        if inner.len() > MAX_BASIS {
            return Err(at.error(ErrorKind::Limit, format!("give at most {MAX_BASIS} knots")));
        }
        if let Some(knot) = inner.iter().find(|&&knot| knot <= low || knot >= high) {
            let message = format!(
                "`{at}` has a knot at {knot}, which is not inside the range {low} to {high}; \
                 give `knots` that are"
            );
            return Err(at.error(ErrorKind::Value, message));
        }
        Ok((BSplines::clamped(low, &inner, high, placement.degree), [low, high]))
    }
}
