//! One variable's penalised cubic spline, held as B-splines so that a row has four entries.
//!
//! Each kind is a subspace of those B-splines with a quadratic penalty.
//! Source: Wood (2017), Generalized Additive Models, 2nd ed., sections 5.3.1 to 5.3.3.

use loglik_linalg::{BAND, Matrix, Qr, Svd};
use serde::{Deserialize, Serialize};

use crate::bspline::BSplines;
use crate::eval::{Sample, sorted_quantile};
use crate::formula::BasisKind;
use crate::limits::MAX_BASIS;

/// A P-spline's knots reach this share of the range beyond each end of the data.
const PADDING: f64 = 0.001;

/// A kind of spline, and the ends of its cubic pieces.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spline {
    kind: BasisKind,
    knots: Vec<f64>,
}

/// A spline's free parameters, in coordinates that make its penalty diagonal.
pub(super) struct Spectrum {
    /// Each coordinate's B-spline coefficients. The first is the constant.
    pub(super) functions: Matrix,
    /// Each coordinate's penalty.
    pub(super) penalty: Vec<f64>,
    /// The parameters' B-spline coefficients, and the parameters' penalty.
    pub(super) natural: (Matrix, Matrix),
}

/// The distinct values of `x`, ascending.
pub(super) fn distinct(x: &[f64]) -> Vec<f64> {
    // Integers sort faster than floats, and these keys keep the order.
    let flip = |bits: i64| bits ^ (((bits >> 63) as u64) >> 1) as i64;
    let mut keys: Vec<i64> = x.iter().map(|x| flip((x + 0.0).to_bits() as i64)).collect();
    keys.sort_unstable();
    keys.dedup();
    keys.into_iter().map(|key| f64::from_bits(flip(key) as u64)).collect()
}

impl Spline {
    /// A spline with `k` knots at quantiles of the ascending `distinct` values.
    pub(super) fn at_quantiles(kind: BasisKind, distinct: &[f64], k: usize) -> Self {
        let knot = |i| sorted_quantile(distinct, i as f64 / (k - 1) as f64);
        Self { kind, knots: (0..k).map(knot).collect() }
    }

    /// `k >= 4` B-splines on equally spaced knots.
    pub(super) fn evenly_spaced(x: &[f64], k: usize) -> Self {
        let [low, high] = Sample::new(x, None).range();
        let (start, step) =
            (low - PADDING * (high - low), (1.0 + 2.0 * PADDING) * (high - low) / (k - 3) as f64);
        Self {
            kind: BasisKind::PSpline,
            knots: (0..k - 2).map(|i| start + i as f64 * step).collect(),
        }
    }

    pub(super) fn is_sound(&self) -> bool {
        let least = if self.kind == BasisKind::PSpline { 2 } else { 3 };
        (least..=MAX_BASIS).contains(&self.knots.len())
            && self.unit_knots().is_sorted_by(|a, b| a < b)
    }

    /// The number of B-splines.
    pub(super) fn width(&self) -> usize {
        self.knots.len() + 2
    }

    /// The knots on the scale that runs from 0 to 1, where no power of a timestamp can hurt.
    fn unit_knots(&self) -> Vec<f64> {
        let (low, high) = (self.knots[0], self.knots[self.knots.len() - 1]);
        self.knots.iter().map(|knot| (knot - low) / (high - low)).collect()
    }

    fn splines(&self) -> BSplines {
        let knots = self.unit_knots();
        match self.kind {
            BasisKind::PSpline => BSplines::uniform(&knots, BAND - 1),
            _ => BSplines::clamped(0.0, &knots[1..knots.len() - 1], 1.0, BAND - 1),
        }
    }

    pub(super) fn pieces(&self) -> Pieces {
        let (splines, starts) = (self.splines(), self.unit_knots());
        let taylor = |&start: &f64| {
            std::array::from_fn(|power| {
                let (_, derivatives) = splines.at(start, power);
                std::array::from_fn(|i| derivatives[i] / [1.0, 1.0, 2.0, 6.0][power])
            })
        };
        let low = self.knots[0];
        Pieces {
            cubics: starts[..starts.len() - 1].iter().map(taylor).collect(),
            range: (low, self.knots[starts.len() - 1] - low),
            cyclic: self.kind == BasisKind::Cyclic,
            starts,
        }
    }

    /// The B-splines' `derivative` at each of `points`, a row for each.
    fn collocation(&self, points: impl Iterator<Item = (f64, usize)>) -> Matrix {
        let splines = self.splines();
        let row = |(x, derivative)| {
            let mut row = vec![0.0; self.width()];
            splines.add(x, derivative, 1.0, 0, &mut row);
            row
        };
        Matrix::from_columns(self.width(), &points.map(row).collect::<Vec<_>>()).transpose()
    }

    /// The splines that are 1 at one knot and 0 at the others, with no curvature at the ends or
    /// with ends that join smoothly.
    fn cardinal(&self) -> Matrix {
        let (knots, width) = (self.unit_knots(), self.width());
        let k = knots.len();
        let ends = self.collocation([(0.0, 2), (1.0, 2), (0.0, 1), (1.0, 1)].into_iter());
        let mut conditions = Matrix::zeros(width, width);
        conditions.set_block(0, 0, &self.collocation(knots.iter().map(|&knot| (knot, 0))));
        for end in 0..2 {
            let row: Vec<f64> = match self.kind {
                BasisKind::Cyclic => {
                    (0..width).map(|j| ends[(2 * end, j)] - ends[(2 * end + 1, j)]).collect()
                }
                _ => ends.row(end),
            };
            let size = row.iter().fold(0.0, |size: f64, x| size.max(x.abs()));
            (0..width).for_each(|j| conditions[(k + end, j)] = row[j] / size);
        }
        let parameters = k - usize::from(self.kind == BasisKind::Cyclic);
        let wanted =
            Matrix::from_fn(width, parameters, |i, j| f64::from(i < k && i % parameters == j));
        solve(&conditions, &wanted)
    }

    /// A matrix D such that |Db|^2 is the penalty on B-spline coefficients b.
    fn roughness(&self) -> Matrix {
        if self.kind == BasisKind::PSpline {
            let difference =
                |i: usize, j: usize| *[1.0, -2.0, 1.0].get(j.wrapping_sub(i)).unwrap_or(&0.0);
            return Matrix::from_fn(self.width() - 2, self.width(), difference);
        }
        // Two Gauss points integrate the square of a straight piece exactly.
        let knots = self.unit_knots();
        let half = |piece: usize| 0.5 * (knots[piece + 1] - knots[piece]);
        let point =
            |i: usize| knots[i / 2] + half(i / 2) * (1.0 + [-1.0, 1.0][i % 2] / 3f64.sqrt());
        let curvature = self.collocation((0..2 * knots.len() - 2).map(|i| (point(i), 2)));
        Matrix::from_fn(curvature.rows(), self.width(), |i, j| {
            half(i / 2).sqrt() * curvature[(i, j)]
        })
    }

    /// Diagonalises the penalty. In a `tensor` product the parameters are the spline's values at
    /// points, so that the penalty of another margin weighs them alike; a P-spline's are otherwise
    /// its coefficients.
    pub(super) fn spectrum(&self, tensor: bool) -> Option<Spectrum> {
        let k = self.width();
        let evenly = |i: usize| (PADDING + i as f64 / (k - 1) as f64) / (1.0 + 2.0 * PADDING);
        let (parameters, line): (Matrix, Vec<f64>) = match self.kind {
            BasisKind::PSpline => {
                let values = self.collocation((0..k).map(|i| (evenly(i), 0)));
                let parameters =
                    if tensor { solve(&values, &Matrix::identity(k)) } else { Matrix::identity(k) };
                (parameters, (0..k).map(evenly).collect())
            }
            _ => (self.cardinal(), self.unit_knots()),
        };
        // The unpenalised functions are known exactly, so no rounding decides which they are.
        let (size, free) =
            (parameters.columns(), if self.kind == BasisKind::Cyclic { 1 } else { 2 });
        let mut axes =
            Qr::new(&Matrix::from_fn(size, free, |i, j| if j == 0 { 1.0 } else { line[i] })).q();
        let rest = Matrix::from_fn(size, size - free, |i, j| axes[(i, free + j)]);
        let roughness = self.roughness().product(&parameters);
        let wiggles = Svd::new(&roughness.product(&rest))?;
        axes.set_block(0, free, &rest.product(&wiggles.v));
        let penalty =
            std::iter::repeat_n(0.0, free).chain(wiggles.values.iter().map(|s| s * s)).collect();
        let functions = parameters.product(&axes);
        Some(Spectrum {
            functions,
            penalty,
            natural: (parameters, roughness.transposed_product(&roughness)),
        })
    }
}

fn solve(matrix: &Matrix, right: &Matrix) -> Matrix {
    let factor = Qr::new(matrix);
    let columns: Vec<Vec<f64>> =
        (0..right.columns()).map(|j| factor.least_squares(right.column(j))).collect();
    Matrix::from_columns(matrix.columns(), &columns)
}

/// A spline's B-splines as cubics on each piece, for evaluating many rows.
pub(super) struct Pieces {
    /// The knots on the unit scale.
    starts: Vec<f64>,
    /// For each piece and power, the coefficients of its four B-splines.
    cubics: Vec<[[f64; BAND]; BAND]>,
    /// The first knot, and the distance to the last.
    range: (f64, f64),
    cyclic: bool,
}

impl Pieces {
    #[inline]
    fn unit(&self, x: f64) -> f64 {
        let x = (x - self.range.0) / self.range.1;
        if self.cyclic && !(0.0..=1.0).contains(&x) { x.rem_euclid(1.0) } else { x }
    }

    /// The piece that `x` lies in or beyond, which is also its first B-spline.
    #[inline]
    pub(super) fn locate(&self, x: f64) -> usize {
        let x = self.unit(x);
        self.starts[1..self.cubics.len()].partition_point(|&start| start <= x)
    }

    /// The B-splines of `piece` at `x`. Beyond the knots they go on straight, or repeat.
    #[inline]
    pub(super) fn values(&self, piece: usize, x: f64) -> [f64; BAND] {
        let x = self.unit(x);
        let inside = x.clamp(0.0, 1.0);
        let (u, [a, b, c, d]) = (inside - self.starts[piece], &self.cubics[piece]);
        let values: [f64; BAND] =
            std::array::from_fn(|i| a[i] + u * (b[i] + u * (c[i] + u * d[i])));
        if inside == x {
            return values;
        }
        std::array::from_fn(|i| {
            values[i] + (x - inside) * (b[i] + u * (2.0 * c[i] + 3.0 * u * d[i]))
        })
    }
}
