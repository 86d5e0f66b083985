//! Follows the solution as the penalty's weight falls.
//!
//! A batch of weights is solved on the few columns likely to matter, each from an extrapolation of
//! the last solutions. One reading of all the columns then checks the optimality conditions of the
//! whole batch, and the walk resumes from the first weight that fails them.

use loglik_families::Limit;
use loglik_likelihood::{Error, Likelihood, Predictors, Result, Ridged, Settings};
use loglik_optim::{
    Objective, Options, Order, Solution, Solver, Starts, Status, Step, maximise, maximise_penalised,
};

use super::Model;
use super::screen;
use super::step::NetStep;

/// A logarithm at which a likelihood still has a slope.
const FAR_FROM_BOUNDARY: f64 = 7.0;
/// A column is a candidate if its gradient may come within this factor of the bound.
const MARGIN: f64 = 1.04;
const BATCH: usize = 8;
/// A step that gains less than this share of the criterion is the last at a point on the way. It is
/// still taken, and leaves a tenth of that or less.
const PATH_TOLERANCE: f64 = 2e-8;
/// The most variables whose curvature is factored.
const MOST_FACTORED: usize = 10_000;

/// The solution at one weight.
#[derive(Clone)]
pub(super) struct Point {
    pub(super) lambda: f64,
    /// The coordinates that are not zero.
    pub(super) theta: Vec<(usize, f64)>,
    pub(super) loglik: f64,
    /// The deviance of the rows that were held out.
    pub(super) held_out: f64,
    pub(super) iterations: usize,
    pub(super) converged: bool,
}

impl Point {
    pub(super) fn dense(&self, dimension: usize) -> Vec<f64> {
        let mut theta = vec![0.0; dimension];
        self.theta.iter().for_each(|&(index, value)| theta[index] = value);
        theta
    }
}

/// Some columns of the formula, with all of the family's other predictors.
struct Subset {
    columns: Vec<usize>,
    predictors: Predictors,
    /// The whole model's coordinate behind each of the subset's.
    coordinates: Vec<usize>,
    factors: Vec<f64>,
}

impl Subset {
    fn new(model: &Model<'_>, factors: &[f64], columns: Vec<usize>) -> Result<Self> {
        let variables = columns.len() * model.penalised;
        if variables > MOST_FACTORED && !NetStep::is_wide(variables, model.predictors.rows()) {
            return Err(Error::Limit(format!(
                "the penalty leaves {variables} coefficients in play, and the limit is {MOST_FACTORED}; use a larger \
                 --lambda, --alpha or --lambda-min-ratio"
            )));
        }
        let design = model.predictors.design(0);
        let predictors = model
            .predictors
            .with_first_design(design.narrow(&columns).unwrap_or_else(|| design.clone()))
            .packed();
        let own = (0..model.penalised)
            .flat_map(|k| columns.iter().map(move |column| k * factors.len() + column));
        let coordinates: Vec<usize> =
            own.chain(model.penalised * factors.len()..model.predictors.dimension()).collect();
        let factors = coordinates
            .iter()
            .map(|&index| model.column_of(index).map_or(0.0, |column| factors[column]))
            .collect();
        Ok(Self { columns, predictors, coordinates, factors })
    }

    fn narrow(&self, point: &Point) -> Vec<f64> {
        let mut theta = vec![0.0; self.coordinates.len()];
        for &(index, value) in &point.theta {
            self.coordinates
                .binary_search(&index)
                .into_iter()
                .for_each(|place| theta[place] = value);
        }
        theta
    }

    fn widen(&self, theta: &[f64]) -> Vec<(usize, f64)> {
        self.coordinates
            .iter()
            .copied()
            .zip(theta.iter().copied())
            .filter(|(_, value)| *value != 0.0)
            .collect()
    }
}

/// A walk along the path, on all the rows or on those of one training set.
pub(super) struct Walker<'a> {
    model: &'a Model<'a>,
    rows: Likelihood<'a>,
    nobs: f64,
    factors: Vec<f64>,
    /// The fit of the free columns alone.
    null: (Subset, Solution),
    /// The latest weights at which the gradient in every column is known, with those gradients.
    gradients: Vec<(f64, Vec<f64>)>,
    /// Columns that were left out once and should not have been.
    recalled: Vec<usize>,
}

impl<'a> Walker<'a> {
    pub(super) fn new(
        model: &'a Model<'a>,
        frequency: Option<&'a [f64]>,
        factors: Vec<f64>,
    ) -> Result<Self> {
        let rows = Likelihood::new(
            model.family.as_ref(),
            &model.predictors,
            model.problem.observed.rows(),
            frequency,
        );
        let nobs = frequency.map_or(model.predictors.rows() as f64, loglik_linalg::sum);
        let free = Subset::new(
            model,
            &factors,
            (0..factors.len()).filter(|&j| factors[j] == 0.0).collect(),
        )?;
        let null = rows.with(rows.family, &free.predictors);
        let mut options = Options::default();
        if !model.family.properties().likelihood {
            // A deviance has the response's units, so only its own rounding can end the climb.
            options.tolerance = 0.0;
        }
        let solution = null.climb(&null.start(), &Starts::default(), &options)?.solution;
        let design = model.predictors.design(0);
        let gradient = screen::gradients(design, &null, model.penalised, &[&solution.theta]).concat();
        let mut walker = Self {
            model,
            rows,
            nobs,
            factors,
            null: (free, solution),
            gradients: Vec::new(),
            recalled: Vec::new(),
        };
        walker.gradients.push((f64::INFINITY, gradient));
        walker.gradients[0].0 = walker.largest_lambda();
        Ok(walker)
    }

    /// The fit of the free columns, in the whole model's coordinates, if they have no estimate.
    pub(super) fn failed_start(&self) -> Option<Solution> {
        let (free, solution) = &self.null;
        let of_formula =
            &solution.drift[..solution.drift.len().min(free.columns.len() * self.model.penalised)];
        let usable = match solution.status {
            Status::Converged | Status::Singular => true,
            Status::Diverging => of_formula.iter().all(|drift| *drift == 0.0),
            _ => false,
        };
        let widen = |narrow: &[f64]| {
            self.point(0.0, free, narrow, solution).dense(self.model.predictors.dimension())
        };
        (!usable).then(|| Solution {
            theta: widen(&solution.theta),
            drift: widen(&solution.drift),
            ..solution.clone()
        })
    }

    /// The least weight at which every penalised coefficient is zero, for an alpha of at least 0.001.
    pub(super) fn largest_lambda(&self) -> f64 {
        let slopes =
            self.gradients[0].1.iter().zip(&self.factors).filter(|(_, factor)| **factor > 0.0);
        let steepest =
            slopes.fold(0.0, |steepest: f64, (slope, factor)| steepest.max(slope.abs() / factor));
        steepest / (self.nobs * self.model.alpha.max(1e-3))
    }

    /// The deviance plus twice the family's value, which no coefficient changes.
    pub(super) fn deviance_shift(&self) -> f64 {
        let (free, solution) = &self.null;
        let deviance = has_comparable_deviance(&self.rows)
            .then(|| self.rows.with(self.rows.family, &free.predictors).deviance(&solution.theta));
        deviance.flatten().map_or(0.0, |deviance| deviance + 2.0 * solution.value)
    }

    /// Solves at each of the falling `lambdas`, scoring the rows that `held_out` counts.
    pub(super) fn walk(&mut self, lambdas: &[f64], held_out: Option<&[f64]>) -> Result<Vec<Point>> {
        let (free, null) = &self.null;
        let mut points = vec![self.point(self.gradients[0].0, free, &null.theta, null)];
        while points.len() <= lambdas.len() {
            let done = points.len();
            let batch = &lambdas[done - 1..lambdas.len().min(done - 1 + BATCH)];
            let subset = Subset::new(
                self.model,
                &self.factors,
                self.candidates(&points[done - 1], batch[batch.len() - 1]),
            )?;
            let rows = self.rows;
            let likelihood = rows.with(rows.family, &subset.predictors);
            let mut step = NetStep::new(likelihood);
            for &lambda in batch {
                let tolerance = PATH_TOLERANCE * points[points.len() - 1].loglik.abs();
                let options = Options { tolerance, max_iterations: 1000, ..Options::default() };
                let mut point = self.solve(&subset, &mut step, lambda, &points, &options)?.0;
                if let Some(frequency) = held_out {
                    let tested = Likelihood::new(
                        likelihood.family,
                        likelihood.predictors,
                        likelihood.response,
                        Some(frequency),
                    );
                    point.held_out = deviance(&tested, &subset.narrow(&point));
                }
                points.push(point);
            }
            let sound = self.verify(&subset, &points[done..]);
            points.truncate(done + sound);
        }
        points.remove(0);
        Ok(points)
    }

    /// Solves again at one point of the walk, to full precision and with the user's solver.
    pub(super) fn polish(
        &mut self,
        point: &Point,
        settings: &Settings,
    ) -> Result<(Point, Solution)> {
        let options = Options { tolerance: 0.0, max_iterations: 1000, ..settings.options() };
        self.gradients.clear();
        loop {
            let subset =
                Subset::new(self.model, &self.factors, self.candidates(point, point.lambda))?;
            let rows = self.rows;
            let mut step = NetStep::new(rows.with(rows.family, &subset.predictors));
            let polished = self.solve(
                &subset,
                &mut step,
                point.lambda,
                std::slice::from_ref(point),
                &options,
            )?;
            if self.verify(&subset, std::slice::from_ref(&polished.0)) == 1 {
                return Ok(polished);
            }
        }
    }

    /// The columns that are in use at `last`, or whose gradients are heading for the bound at `lambda`.
    fn candidates(&self, last: &Point, lambda: f64) -> Vec<usize> {
        let bound = |column: usize| self.nobs * lambda * self.model.alpha * self.factors[column];
        let reach = |column: usize| match &self.gradients[..] {
            [(earlier, before), .., (latest, now)] if earlier > latest => {
                let ahead = now[column]
                    + (now[column] - before[column]) * (latest - lambda) / (earlier - latest);
                ahead.abs().max(now[column].abs() * lambda / latest) * MARGIN
            }
            [.., (_, now)] => now[column].abs() * MARGIN,
            [] => 0.0,
        };
        let likely = (0..self.factors.len())
            .filter(|&column| self.factors[column].is_finite() && reach(column) >= bound(column));
        let in_use = last.theta.iter().filter_map(|&(index, _)| self.model.column_of(index));
        let mut columns: Vec<usize> =
            likely.chain(in_use).chain(self.recalled.iter().copied()).collect();
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    fn solve(
        &self,
        subset: &Subset,
        step: &mut NetStep<'_>,
        lambda: f64,
        earlier: &[Point],
        options: &Options,
    ) -> Result<(Point, Solution)> {
        let (weight, alpha) = (self.nobs * lambda, self.model.alpha);
        let ridge: Vec<f64> =
            subset.factors.iter().map(|factor| weight * (1.0 - alpha) * factor * factor).collect();
        step.weigh(subset.factors.iter().map(|factor| weight * alpha * factor).collect(), &ridge);
        let likelihood = self.rows.with(self.rows.family, &subset.predictors);
        let objective = Ridged { objective: &likelihood, ridge: &ridge, centre: None };
        let mut climb = |mut start: Vec<f64>| {
            recall_from_boundaries(&likelihood, &mut start);
            match options.solver {
                Solver::Bfgs if weight * alpha == 0.0 => maximise(&objective, &start, options),
                _ => maximise_penalised(&objective, step, &start, options),
            }
        };
        let last = earlier.last().map(|point| subset.narrow(point)).unwrap_or_default();
        let solution = climb(extrapolated(subset, earlier, lambda).unwrap_or_else(|| last.clone()))
            .or_else(|_| climb(last))?;
        let mut point = self.point(lambda, subset, &solution.theta, &solution);
        point.loglik += step.penalty(&solution.theta) + objective.penalty(&solution.theta);
        Ok((point, solution))
    }

    fn point(&self, lambda: f64, subset: &Subset, theta: &[f64], solution: &Solution) -> Point {
        let (iterations, converged) = (solution.iterations, solution.converged());
        Point {
            lambda,
            theta: subset.widen(theta),
            loglik: solution.value,
            held_out: 0.0,
            iterations,
            converged,
        }
    }

    /// How many leading `points` no column outside the subset would improve.
    fn verify(&mut self, subset: &Subset, points: &[Point]) -> usize {
        let mut outside: Vec<bool> = self.factors.iter().map(|factor| factor.is_finite()).collect();
        subset.columns.iter().for_each(|&column| outside[column] = false);
        if !outside.contains(&true) {
            self.recalled.clone_from(&subset.columns);
            return points.len();
        }
        let thetas: Vec<Vec<f64>> = points.iter().map(|point| subset.narrow(point)).collect();
        let likelihood = self.rows.with(self.rows.family, &subset.predictors);
        let gradients = screen::gradients(
 self.model.predictors.design(0),            &likelihood,
            self.model.penalised,
            &thetas.iter().map(Vec::as_slice).collect::<Vec<_>>(),
        );
        let (mut sound, mut missed) = (points.len(), Vec::new());
        for (place, (point, gradient)) in points.iter().zip(&gradients).enumerate() {
            let bound = self.nobs * point.lambda * self.model.alpha * (1.0 + 1e-9);
            missed.extend(
                (0..outside.len())
                    .filter(|&j| outside[j] && gradient[j].abs() > bound * self.factors[j]),
            );
            sound = if missed.is_empty() { sound } else { sound.min(place) };
        }
        // After a failure the subset only grows, so that the walk cannot circle.
        self.recalled = if sound == 0 { [missed, subset.columns.clone()].concat() } else { missed };
        self.gradients.extend(points.iter().map(|point| point.lambda).zip(gradients).take(sound));
        self.gradients.drain(..self.gradients.len().saturating_sub(4));
        sound
    }
}

/// Continues the last solutions to `lambda`, along a parabola where a coordinate has been in use
/// for three of them, and never across zero.
fn extrapolated(subset: &Subset, earlier: &[Point], lambda: f64) -> Option<Vec<f64>> {
    let [oldest, older, last] = earlier.last_chunk()?;
    let [a, b, c] = [oldest, older, last].map(|point| (point.lambda / lambda).ln());
    let [at_a, at_b, at_c] = [oldest, older, last].map(|point| subset.narrow(point));
    let ahead = |j: usize| {
        let (before, slope) = ((at_b[j] - at_a[j]) / (b - a), (at_c[j] - at_b[j]) / (c - b));
        let bend = if at_a[j] == 0.0 { 0.0 } else { (slope - before) / (c - a) };
        let value = at_c[j] - c * slope + b * c * bend;
        if subset.factors[j] > 0.0 && value * at_c[j] <= 0.0 { 0.0 } else { value }
    };
    (a > b && b > c && c.is_finite()).then(|| (0..at_c.len()).map(ahead).collect())
}

/// A parameter at a boundary, such as infinite degrees of freedom, has no slope left to bring it back
/// when more columns call for that.
fn recall_from_boundaries(likelihood: &Likelihood<'_>, start: &mut [f64]) {
    for (k, predictor) in likelihood.family.predictors().iter().enumerate() {
        if predictor.upper == Limit::Boundary && likelihood.predictors.design(k).is_constant() {
            let value = &mut start[likelihood.predictors.coordinates(k).start];
            *value = value.min(FAR_FROM_BOUNDARY);
        }
    }
}

/// A deviance that depends on an estimated parameter is not comparable along the path.
fn has_comparable_deviance(likelihood: &Likelihood<'_>) -> bool {
    likelihood.predictors.count() == 1
}

fn deviance(likelihood: &Likelihood<'_>, theta: &[f64]) -> f64 {
    let own = has_comparable_deviance(likelihood).then(|| likelihood.deviance(theta)).flatten();
    own.unwrap_or_else(|| -2.0 * likelihood.evaluate(theta, Order::Value).value)
}
