//! Maximises a quadratic less a weighted L1 norm exactly, by adding and dropping variables.
//!
//! Unlike coordinate descent, its cost does not grow with the correlation of the columns.
//! Source: Osborne, Presnell and Turlach (2000), IMA Journal of Numerical Analysis 20.

use std::slice::from_mut;

use loglik_linalg::{Cholesky, GrowingCholesky, Matrix, dot};

/// A dependent column keeps this share of its curvature, so that it displaces another.
const LEAST_PIVOT: f64 = 1e-11;
/// A column with less than this share of its curvature to itself enters only as the steepest. Many
/// such at once would leave the factor no digits.
const WEAK_PIVOT: f64 = 1e-4;

/// A curvature, factored on the variables that are not zero.
pub(super) struct ActiveSet {
    curvature: Matrix,
    factor: GrowingCholesky,
    active: Vec<usize>,
    is_active: Vec<bool>,
}

/// A search on its way.
struct Position<'a> {
    x: Vec<f64>,
    signs: Vec<f64>,
    bounds: &'a [f64],
    /// What the penalty leaves of the gradient in the active variables, times inverse(R').
    excess: Vec<f64>,
    /// The length of the way so far, in the curvature's norm.
    distance: f64,
}

impl ActiveSet {
    pub(super) fn new(curvature: Matrix) -> Self {
        let is_active = vec![false; curvature.rows()];
        Self { curvature, factor: GrowingCholesky::default(), active: Vec::new(), is_active }
    }

    /// The x that maximises g'd - d'Hd / 2 - sum(bounds |x|), where d = x - theta.
    pub(super) fn solve(&mut self, theta: &[f64], gradient: &[f64], bounds: &[f64]) -> Vec<f64> {
        self.keep_to(|j| theta[j] != 0.0 || bounds[j] == 0.0);
        let signs: Vec<f64> = theta.iter().map(|value| value.signum()).collect();
        let excess = self.active.iter().map(|&j| gradient[j] - bounds[j] * signs[j]).collect();
        let mut at = Position { x: theta.to_vec(), signs, bounds, excess, distance: 0.0 };
        self.factor.forward(0, from_mut(&mut at.excess));
        for _ in 0..100 + 10 * theta.len() {
            if self.advance(&mut at) {
                continue;
            }
            let (before, steep) = (self.active.len(), self.steepest(theta, gradient, &at));
            if steep.is_empty() {
                break;
            }
            let variables: Vec<usize> = steep.iter().map(|&(j, _)| j).collect();
            self.add(&variables, WEAK_PIVOT);
            for (j, slope) in steep.into_iter().filter(|&(j, _)| self.is_active[j]) {
                at.signs[j] = slope.signum();
                at.excess.push(slope - bounds[j] * at.signs[j]);
            }
            self.factor.forward(before, from_mut(&mut at.excess));
        }
        at.x
    }

    /// Steps towards the maximum for the present signs, and says whether a variable reached zero first.
    fn advance(&mut self, at: &mut Position<'_>) -> bool {
        let mut step = at.excess.clone();
        self.factor.backward(&mut step);
        let (mut length, mut blocked) = (1.0, None);
        for (place, (&j, change)) in self.active.iter().zip(&step).enumerate() {
            let pulls_back = (at.bounds[j] > 0.0) & (change * at.signs[j] < 0.0);
            if pulls_back & (at.x[j] * at.signs[j] <= length * change.abs()) {
                (length, blocked) = ((-at.x[j] / change).max(0.0), Some(place));
            }
        }
        self.active.iter().zip(&step).for_each(|(&j, change)| at.x[j] += length * change);
        at.distance += length * dot(&at.excess, &at.excess).sqrt();
        at.excess.iter_mut().for_each(|excess| *excess *= 1.0 - length);
        if let Some(place) = blocked {
            at.x[self.active[place]] = 0.0;
            self.remove(place, from_mut(&mut at.excess));
        }
        blocked.is_some()
    }

    /// Some of the variables at zero whose slopes pass their bounds, with those slopes, the furthest
    /// past first. Most of a great many would only leave again.
    fn steepest(&self, theta: &[f64], gradient: &[f64], at: &Position<'_>) -> Vec<(usize, f64)> {
        let moved: Vec<f64> = at.x.iter().zip(theta).map(|(x, theta)| x - theta).collect();
        let length = |j: usize| self.curvature[(j, j)].sqrt();
        // By Cauchy and Schwarz, a short way cannot have changed a slope by much.
        let may_pass = |&j: &usize| gradient[j].abs() + at.distance * length(j) >= at.bounds[j];
        let mut steep: Vec<(usize, f64)> = (0..moved.len())
            .filter(|j| !self.is_active[*j] && may_pass(j))
            .map(|j| (j, gradient[j] - dot(self.curvature.column(j), &moved)))
            .filter(|&(j, slope)| slope.abs() > at.bounds[j] * (1.0 + 1e-9))
            .collect();
        let past = |&(j, slope): &(usize, f64)| (slope.abs() - at.bounds[j]) / length(j);
        steep.sort_by(|a, b| past(b).total_cmp(&past(a)));
        steep.truncate(16 + self.active.len() / 4);
        steep
    }

    /// Makes just the `wanted` variables active.
    fn keep_to(&mut self, wanted: impl Fn(usize) -> bool) {
        for place in (0..self.active.len()).rev() {
            if !wanted(self.active[place]) {
                self.remove(place, &mut []);
            }
        }
        let lacking = |&j: &usize| wanted(j) && !self.is_active[j];
        let variables: Vec<usize> = (0..self.is_active.len()).filter(lacking).collect();
        if !(self.active.is_empty() && self.begin_with(&variables)) {
            self.add(&variables, f64::NEG_INFINITY);
        }
    }

    /// A first factorisation is quicker in one piece. It fails if some column is dependent.
    fn begin_with(&mut self, variables: &[usize]) -> bool {
        let is_sound = |whole: &Cholesky| {
            let mut pivots = whole.lower().diagonal().into_iter().zip(variables);
            pivots.all(|(pivot, &j)| pivot * pivot > LEAST_PIVOT * self.curvature[(j, j)])
        };
        let whole = Cholesky::in_place(self.curvature.select(variables, variables));
        let Some(whole) = whole.filter(is_sound) else { return false };
        self.factor = GrowingCholesky::from(&whole);
        variables.iter().for_each(|&j| self.is_active[j] = true);
        self.active = variables.to_vec();
        true
    }

    /// Adds the first of `variables`, and each later one that has a `least` share of its curvature to itself.
    fn add(&mut self, variables: &[usize], least: f64) {
        let before = self.active.len();
        let entries = |j: usize, among: &[usize]| {
            let column = self.curvature.column(j);
            Vec::from_iter(among.iter().map(|&i| column[i]))
        };
        let mut columns = Vec::from_iter(variables.iter().map(|&j| entries(j, &self.active)));
        self.factor.forward(0, &mut columns);
        for (mut column, &j) in columns.into_iter().zip(variables) {
            column.extend(entries(j, &self.active[before..]));
            self.factor.forward(before, from_mut(&mut column));
            let whole = self.curvature[(j, j)];
            let own = whole - dot(&column, &column);
            if self.active.len() > before && own < least * whole {
                continue;
            }
            self.factor.push(column, own.max(LEAST_PIVOT * whole).max(1e-100).sqrt());
            self.active.push(j);
            self.is_active[j] = true;
        }
    }

    fn remove(&mut self, place: usize, whitened: &mut [Vec<f64>]) {
        self.is_active[self.active.remove(place)] = false;
        self.factor.remove(place, whitened);
    }

    /// The same curvature with more on its diagonal.
    pub(super) fn stiffened(mut self, extra: &[f64]) -> Self {
        extra.iter().enumerate().for_each(|(j, extra)| self.curvature[(j, j)] += extra);
        Self::new(self.curvature)
    }
}
