//! Follows the solution as the penalty's weight falls.
//!
//! A batch of weights is solved on the few columns likely to matter, each from an extrapolation of
//! the last solutions. One reading of all the columns then checks the optimality conditions of the
//! whole batch, and the walk resumes from the first weight that fails them.

use std::slice::from_ref;

use loglik_likelihood::{Code, Fit, Likelihood, Result, Settings, Verdict};
use loglik_optim::{Objective, Options, Solution, Starts};

use super::Model;
use super::deviance::{HeldOut, own_deviance};
use super::minimum::minimum;
use super::quadratic::Quadratic;
use super::screen::{Screen, serves};
use super::step::NetStep;
use super::subset::{Point, Subset};

/// The weights that one reading of the columns checks.
const BATCH: usize = 8;
const MOST_STEPS: usize = 1000;
/// A step that gains less than this share of the criterion is the last at a point on the way. It is
/// still taken, and leaves a tenth of that or less.
const PATH_TOLERANCE: f64 = 2e-8;

const NO_ORIGIN: &str = "A path begins at the fit without the penalised columns, and there the intercept runs off together \
    with a parameter of the family. With those columns an estimate may exist: name a strong one in --unpenalized, or leave out --penalty.";

/// A walk along the path, on all the rows or on those of one training set.
pub(super) struct Walker<'a> {
    model: &'a Model<'a>,
    rows: Likelihood<'a>,
    screen: Screen<'a>,
    /// The fit of the free columns alone.
    null: (Subset, Solution),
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
        let free = Subset::new(
            model,
            (&factors, rows.nobs()),
            (0..factors.len()).filter(|&j| factors[j] == 0.0).collect(),
        )?;
        let null = rows.with(rows.family, &free.predictors);
        let mut options = Options::default();
        if !model.family.properties().likelihood {
            // A deviance has the response's units, so only its own rounding can end the climb.
            options.tolerance = 0.0;
        }
        let solution = null.climb(&null.start(), &Starts::default(), &options)?.solution;
        let screen = Screen::new(model, factors, &null, &solution.theta);
        Ok(Self { model, rows, screen, null: (free, solution) })
    }

    /// Whether the fit of the free columns can begin a path. A family's own parameter may be at a limit.
    fn has_origin(&self) -> bool {
        let (free, solution) = &self.null;
        let mut of_formula = solution.drift.iter().take(free.columns.len() * self.model.penalised);
        solution.status.is_at_rest() && of_formula.all(|drift| *drift == 0.0)
    }

    /// The `blank` fit with what is wrong, if the free columns have no estimate or no bounded likelihood.
    pub(super) fn failed_start(&self, blank: &Fit) -> Option<Fit> {
        let (free, solution) = Some(&self.null).filter(|(_, solution)| !solution.converged())?;
        let dimension = self.model.predictors.dimension();
        let widen =
            |narrow: &[f64]| Point { theta: free.widen(narrow), ..self.origin() }.dense(dimension);
        let (theta, drift) = (widen(&solution.theta), widen(&solution.drift));
        let mut fit =
            Fit { theta: self.model.with_dispersion(theta.clone(), 0.0), ..blank.clone() };
        let solution = Solution { theta, drift, ..solution.clone() };
        let mut verdict = Verdict::new(&solution, &[]);
        verdict.limit_constants(&self.rows, &self.rows.start(), &mut fit);
        (!self.has_origin() || fit.has(Code::Unbounded)).then(|| {
            let mut own =
                solution.drift.iter().skip(self.model.penalised * self.model.factors.len());
            match own.any(|drift| *drift != 0.0) && fit.diagnostics.is_empty() {
                true => fit.diagnose(Code::NotConverged, NO_ORIGIN, Vec::new()),
                false => verdict.conclude(&mut fit),
            }
            fit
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
        free.point(self.screen.largest_lambda, null)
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
            let subset = self.screen.subset(columns)?;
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
                let sound = self.screen.verify(&likelihood, &subset, &points[done..]);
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
        (points.len() == 1 || last.converged).then(|| self.screen.candidates(last, *lambda))
    }

    fn solve_batch(
        &self,
        subset: &Subset,
        step: &mut NetStep<'_>,
        points: &mut Vec<Point>,
        lambdas: &[f64],
    ) -> Result<()> {
        for &lambda in batch(points, lambdas) {
            if self.screen.leaves_nothing(lambda) && self.has_origin() {
                points.push(Point { lambda, iterations: 0, converged: true, ..self.origin() });
                continue;
            }
            let tolerance = PATH_TOLERANCE * points[points.len() - 1].loglik.abs();
            let options = Options { tolerance, max_iterations: MOST_STEPS, ..Options::default() };
            let point = minimum(subset, step, lambda, points, &options)?.0;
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
        self.screen.forget();
        loop {
            let subset = self.screen.subset(self.screen.candidates(start, lambda))?;
            let rows = self.rows;
            let likelihood = rows.with(rows.family, &subset.predictors);
            let mut step = NetStep::new(likelihood, &likelihood);
            let polished = minimum(&subset, &mut step, lambda, from_ref(start), &options)?;
            if !polished.0.converged
                || self.screen.verify(&likelihood, &subset, from_ref(&polished.0)) == 1
            {
                return Ok(polished);
            }
        }
    }
}

/// The weights to solve at after `points`, of which the first is the origin.
fn batch<'a>(points: &[Point], lambdas: &'a [f64]) -> &'a [f64] {
    let rest = &lambdas[points.len() - 1..];
    &rest[..rest.len().min(BATCH)]
}
