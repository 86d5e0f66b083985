//! Follows the solution as the penalty's weight falls.
//!
//! A batch of weights is solved on the few columns likely to matter, each from an extrapolation of
//! the last solutions. One reading of all the columns then checks the optimality conditions of the
//! whole batch, and the walk resumes from the first weight that fails them.

use std::slice::from_ref;

use loglik_likelihood::{Likelihood, Result, Ridged, RowBlock, Settings};
use loglik_optim::{
    Objective, Options, Order, Solution, Solver, Starts, Status, Step, maximise, maximise_penalised,
};

use super::Model;
use super::deviance::{HeldOut, own_deviance};
use super::quadratic::Quadratic;
use super::screen;
use super::step::NetStep;
use super::subset::{Point, Subset};
use super::warm_start::extrapolated;

/// A column is a candidate if its gradient may come within this factor of the bound.
const MARGIN: f64 = 1.04;
/// Candidates that are this share of a larger set are solved on all of it, which saves changing.
const NEARLY_ALL: f64 = 0.8;
/// The weights that one reading of the columns checks.
const BATCH: usize = 8;
/// The weights over which a gradient's trend is taken.
const SLOPE_SPAN: usize = 3;
const NEWCOMERS: usize = 400;
const MOST_STEPS: usize = 1000;
/// A step that gains less than this share of the criterion is the last at a point on the way. It is
/// still taken, and leaves a tenth of that or less.
const PATH_TOLERANCE: f64 = 2e-8;

/// A walk along the path, on all the rows or on those of one training set.
pub(super) struct Walker<'a> {
    model: &'a Model<'a>,
    rows: Likelihood<'a>,
    nobs: f64,
    factors: Vec<f64>,
    /// The columns that are not constant.
    usable: Vec<usize>,
    /// The least weight at which every penalised coefficient is zero, for an alpha of at least 0.001.
    pub(super) largest_lambda: f64,
    /// The fit of the free columns alone.
    null: (Subset, Solution),
    /// The last one or two weights at which the gradient in every column is known, with those gradients.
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
        let gradient =
            screen::gradients(design, &null, model.penalised, from_ref(&solution.theta)).row(0);
        let slopes = gradient.iter().zip(&factors).filter(|(_, factor)| **factor > 0.0);
        let steepest = slopes.map(|(slope, factor)| slope.abs() / factor).fold(0.0, f64::max);
        let largest_lambda = steepest / (nobs * model.alpha.max(1e-3));
        Ok(Self {
            model,
            rows,
            nobs,
            usable: (0..factors.len()).filter(|&column| factors[column].is_finite()).collect(),
            factors,
            largest_lambda,
            null: (free, solution),
            gradients: vec![(largest_lambda, gradient)],
            recalled: Vec::new(),
        })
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

    /// The deviance plus twice the family's value, which no coefficient changes.
    pub(super) fn deviance_shift(&self) -> f64 {
        let (free, solution) = &self.null;
        own_deviance(&self.rows.with(self.rows.family, &free.predictors), &solution.theta)
            .map_or(0.0, |deviance| deviance + 2.0 * solution.value)
    }

    /// The fit of the free columns, which is the solution at the largest weight.
    pub(super) fn origin(&self) -> Point {
        let (free, null) = &self.null;
        self.point(self.largest_lambda, free, &null.theta, null)
    }

    /// Solves at each of the falling `lambdas`, scoring the `held_out` rows. The walk
    /// ends before the first at which it reaches no minimum.
    pub(super) fn walk(
        &mut self,
        lambdas: &[f64],
        held_out: Option<&HeldOut>,
    ) -> Result<Vec<Point>> {
        let mut points = vec![self.origin()];
        while let Some(columns) = self.next_columns(&points, lambdas) {
            let subset = Subset::new(self.model, &self.factors, columns)?;
            let rows = self.rows;
            let likelihood = rows.with(rows.family, &subset.predictors);
            let is_tall = subset.columns.len() < rows.response.len();
            let quadratic = (is_tall && self.model.problem.is_linear())
                .then(|| Quadratic::about(&likelihood, subset.narrow(&points[points.len() - 1])))
                .flatten();
            let objective = quadratic.as_ref().map_or(&likelihood as &dyn Objective, |own| own);
            let mut step = NetStep::new(likelihood, objective);
            // The subset, and with it the step's curvature, serves for as many batches as it can.
            loop {
                let done = points.len();
                self.solve_batch(&subset, &mut step, &mut points, lambdas)?;
                let sound = self.verify(&subset, &points[done..]);
                points.truncate(done + sound);
                if let Some(held_out) = held_out {
                    held_out.score(self.model, &subset, &mut points[done..]);
                }
                let next = self.next_columns(&points, lambdas);
                if !next.is_some_and(|columns| serves(&subset.columns, &columns)) {
                    break;
                }
            }
        }
        Ok(points.into_iter().skip(1).take_while(|point| point.converged).collect())
    }

    /// The candidates for the batch after `points`, unless the walk is over.
    fn next_columns(&self, points: &[Point], lambdas: &[f64]) -> Option<Vec<usize>> {
        let (last, lambda) = (points.last()?, batch(points, lambdas).last()?);
        (points.len() == 1 || last.converged).then(|| self.candidates(last, *lambda))
    }

    fn solve_batch(
        &self,
        subset: &Subset,
        step: &mut NetStep<'_>,
        points: &mut Vec<Point>,
        lambdas: &[f64],
    ) -> Result<()> {
        for &lambda in batch(points, lambdas) {
            let tolerance = PATH_TOLERANCE * points[points.len() - 1].loglik.abs();
            let options = Options { tolerance, max_iterations: MOST_STEPS, ..Options::default() };
            let point = self.solve(subset, step, lambda, points, &options)?.0;
            let converged = point.converged;
            points.push(point);
            if !converged {
                break;
            }
        }
        Ok(())
    }

    /// Solves at `lambda` from a point of the walk, to full precision and with the user's solver.
    pub(super) fn polish(
        &mut self,
        start: &Point,
        lambda: f64,
        settings: &Settings,
    ) -> Result<(Point, Solution)> {
        let options = Options { tolerance: 0.0, max_iterations: MOST_STEPS, ..settings.options() };
        self.gradients.clear();
        loop {
            let subset = Subset::new(self.model, &self.factors, self.candidates(start, lambda))?;
            let rows = self.rows;
            let likelihood = rows.with(rows.family, &subset.predictors);
            let mut step = NetStep::new(likelihood, &likelihood);
            let polished = self.solve(&subset, &mut step, lambda, from_ref(start), &options)?;
            if !polished.0.converged || self.verify(&subset, from_ref(&polished.0)) == 1 {
                return Ok(polished);
            }
        }
    }

    /// The columns that are in use at `last`, or whose gradients are heading for the bound at `lambda`.
    fn candidates(&self, last: &Point, lambda: f64) -> Vec<usize> {
        let bound = |column: usize| self.nobs * lambda * self.model.alpha * self.factors[column];
        let reach = |column: usize| match &self.gradients[..] {
            [(earlier, before), (latest, now)] if earlier > latest => {
                let ahead = now[column]
                    + (now[column] - before[column]) * (latest - lambda) / (earlier - latest);
                ahead.abs().max(now[column].abs() * lambda / latest) * MARGIN
            }
            [.., (_, now)] => now[column].abs() * MARGIN,
            [] => 0.0,
        };
        let likely = self.usable.iter().filter(|&&column| reach(column) >= bound(column));
        let in_use = last.theta.iter().filter_map(|&(index, _)| self.model.column_of(index));
        let mut columns: Vec<usize> = in_use.collect();
        let (free, likely): (Vec<_>, _) = likely
            .map(|&column| (column, reach(column)))
            .partition(|&(j, _)| self.factors[j] == 0.0);
        columns.extend(self.likeliest(likely, 2 * columns.len()));
        columns.extend(free.into_iter().map(|(column, _)| column));
        columns.extend(&self.recalled);
        columns.sort_unstable();
        columns.dedup();
        if serves(&self.usable, &columns) { self.usable.clone() } else { columns }
    }

    /// The `columns` with the steepest gradients, [`NEWCOMERS`] more than there is `room` for. Among
    /// highly correlated columns nearly all look likely, and few enter.
    fn likeliest(&self, mut columns: Vec<(usize, f64)>, room: usize) -> Vec<usize> {
        let most = if self.model.alpha > 0.0 { room + NEWCOMERS } else { usize::MAX };
        if columns.len() > most {
            let steepness = |&(column, slope): &(usize, f64)| slope / self.factors[column];
            columns.select_nth_unstable_by(most, |a, b| steepness(b).total_cmp(&steepness(a)));
        }
        columns.into_iter().take(most).map(|(column, _)| column).collect()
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
        let objective = Ridged { objective: step.objective, ridge: &ridge, centre: None };
        let [ahead, last] =
            [extrapolated(subset, earlier, lambda), earlier.last().map(|last| subset.narrow(last))];
        let last = last.unwrap_or_default();
        // Where the likelihood is not concave the path may jump, and a curve through a jump overshoots.
        let height = |step: &NetStep<'_>, theta: &[f64]| match likelihood.family.is_concave() {
            true => 0.0,
            false => objective.evaluate(theta, Order::Value).value - step.penalty(theta),
        };
        let floor = height(step, &last);
        let ahead = ahead.filter(|ahead| height(step, ahead) >= floor);
        let climb = |step: &mut NetStep<'_>, start: &[f64]| {
            let start = likelihood.recalled_from_boundaries(start);
            match options.solver {
                Solver::Bfgs if weight * alpha == 0.0 => maximise(&objective, &start, options),
                _ => maximise_penalised(&objective, step, &start, options),
            }
        };
        let solution = match climb(step, ahead.as_ref().unwrap_or(&last)) {
            Ok(solution) if solution.converged() => solution,
            _ => climb(step.afresh(), &last)?,
        };
        let mut point = self.point(lambda, subset, &solution.theta, &solution);
        point.converged &= !reaches_edge(&likelihood, &solution.theta);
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
        if subset.columns.len() == self.usable.len() {
            self.recalled.clone_from(&subset.columns);
            return points.len();
        }
        let mut outside: Vec<bool> = self.factors.iter().map(|factor| factor.is_finite()).collect();
        subset.columns.iter().for_each(|&column| outside[column] = false);
        let thetas: Vec<Vec<f64>> = points.iter().map(|point| subset.narrow(point)).collect();
        let likelihood = self.rows.with(self.rows.family, &subset.predictors);
        let design = self.model.predictors.design(0);
        let gradients = screen::gradients(design, &likelihood, self.model.penalised, &thetas);
        let weight = |point: &Point| match point.converged {
            true => self.nobs * point.lambda * self.model.alpha * (1.0 + 1e-9),
            false => f64::INFINITY,
        };
        let weights: Vec<f64> = points.iter().map(weight).collect();
        let (mut sound, mut missed) = (points.len(), Vec::new());
        for column in (0..outside.len()).filter(|&column| outside[column]) {
            let is_steep = |(slope, weight): (&f64, _)| slope.abs() > weight * self.factors[column];
            if let Some(place) = gradients.column(column).iter().zip(&weights).position(is_steep) {
                sound = sound.min(place);
                missed.push((column, gradients[(place, column)].abs() / points[place].lambda));
            }
        }
        let missed = self.likeliest(missed, subset.columns.len() / 2);
        // After a failure the subset only grows, so that the walk cannot circle.
        self.recalled = if sound == 0 { [missed, subset.columns.clone()].concat() } else { missed };
        if let Some(last) = sound.checked_sub(1) {
            let known = |place: usize| (points[place].lambda, gradients.row(place));
            self.gradients.extend(last.checked_sub(SLOPE_SPAN).map(known));
            self.gradients.push(known(last));
            self.gradients.drain(..self.gradients.len().saturating_sub(2));
        }
        sound
    }
}

/// The weights to solve at after `points`, of which the first is the origin.
fn batch<'a>(points: &[Point], lambdas: &'a [f64]) -> &'a [f64] {
    let rest = &lambdas[points.len() - 1..];
    &rest[..rest.len().min(BATCH)]
}

/// Whether the ascending `columns` hold the `candidates`, and not many more.
fn serves(columns: &[usize], candidates: &[usize]) -> bool {
    candidates.len() as f64 >= NEARLY_ALL * columns.len() as f64
        && candidates.iter().all(|column| columns.binary_search(column).is_ok())
}

/// Whether some row's mean is at the edge of its range. The steps cannot follow an edge, so a climb
/// that ends there has proved nothing.
fn reaches_edge(likelihood: &Likelihood<'_>, theta: &[f64]) -> bool {
    let (low, high) = likelihood.family.domain();
    let own = &theta[likelihood.predictors.coordinates(0)];
    let margin = 1e-6 * own.iter().fold(0.0, |size: f64, value| size.max(value.abs()));
    let visit = |found: &mut bool, block: RowBlock<'_>| {
        let counts = |row: usize| block.frequency.is_none_or(|times| times[row] > 0.0);
        let mut rows = block.eta[0].iter().enumerate();
        *found |= rows.any(|(row, eta)| counts(row) && (eta - low).min(high - eta) <= margin);
    };
    (low.is_finite() || high.is_finite())
        && likelihood.fold(theta, false, || false, visit, |left, right| left | right)
}
