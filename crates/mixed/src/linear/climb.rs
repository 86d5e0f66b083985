//! Climbs by the average information, and confirms the maximum with the observed one.

use loglik_correlation::Structure;
use loglik_likelihood::{Error, Result};
use loglik_linalg::{Matrix, axpy};
use loglik_optim::{
    Constraint, Differenced, Objective, Options, Order, Solution, Starts, Status, Sums, maximise,
    maximise_from_several, restricted_covariance,
};

use super::held::Held;
use super::{Evaluation, LinearLikelihood};

/// The average information has had its chance after this many steps.
pub(super) const AVERAGE_STEPS: usize = 40;
/// Below this many operations for a gradient, care costs no noticeable time.
const CHEAP: f64 = 3e6;
/// Maxima whose values differ by less are the same.
pub(super) const SAME: f64 = 1e-5;

/// The end of a search for the maximum.
pub struct Summit<'a> {
    /// The solver's account, in the working coordinates.
    pub solution: Solution,
    /// The model there.
    pub evaluation: Evaluation<'a>,
    /// The observed information in the working coordinates and log sigma.
    pub(super) information: Matrix,
    /// The constraints on the working coordinates, which `solution.active` counts in.
    pub(super) constraints: Vec<Constraint>,
    pub(super) held: Held,
    /// The values of the distinct maxima, best first.
    pub(super) maxima: Vec<f64>,
}

impl LinearLikelihood {
    /// Climbs from `start` by the average information alone: the quick way from a nearby estimate.
    pub fn climb(&self, start: &[f64], options: &Options) -> Result<Solution> {
        let (mut options, start) = (self.bounded(options), self.off_boundary(start));
        options.constraints.extend(self.held().constraints(&start));
        let solution =
            maximise(self, &start, &Options { max_iterations: AVERAGE_STEPS, ..options.clone() })?;
        let mut solution =
            if solution.converged() { solution } else { self.climb_on(solution, &options)? };
        self.settle(&mut solution);
        Ok(solution)
    }

    /// Finds the highest maximum from `count` starts, or from `start` and others, with its observed
    /// information. By default there are several starts only where they are cheap.
    pub fn search(
        &self,
        start: Option<&[f64]>,
        count: Option<usize>,
        seed: u64,
        options: &Options,
    ) -> Result<Summit<'_>> {
        let mut options = self.bounded(options);
        let mut given: Vec<Vec<f64>> = start
            .map(|start| self.off_boundary(start))
            .into_iter()
            .chain(self.spread_starts())
            .collect();
        let start = given.remove(0);
        let held = self.held();
        options.constraints.extend(held.constraints(&start));
        let count = count.unwrap_or(if self.is_cheap() { (1 + given.len()).min(3) } else { 1 });
        let starts = Starts { count, seed, spread: None, given };
        let search = maximise_from_several(
            self,
            &start,
            &starts,
            &Options { max_iterations: AVERAGE_STEPS, ..options.clone() },
        )?;
        let mut maxima: Vec<f64> =
            search.maxima.iter().filter(|end| end.converged()).map(|end| end.value).collect();
        let best = self.best_of_field(search.beyond.unwrap_or(search.best), &mut options)?;
        let best = self.or_uncorrelated(best, &mut options);
        let mut summit = self.summit(best, &options)?;
        if !summit.is_confirmed(options.tolerance) {
            let further = self.or_endless(self.climb_on(summit.solution, &options)?, &mut options);
            summit = self.summit(further, &options)?;
        }
        maxima.retain(|value| *value < summit.solution.value - SAME - 1e-10 * value.abs());
        maxima.insert(0, summit.solution.value);
        maxima.dedup_by(|a, b| (*a - *b).abs() < SAME);
        Ok(Summit { held, maxima, ..summit })
    }

    /// A serial correlation that has died away leaves no slope, so the solver may stop anywhere short of the bound.
    fn or_uncorrelated(&self, best: Solution, options: &mut Options) -> Solution {
        let structure @ Structure::Decay { .. } = self.variance.structure() else { return best };
        let (rate, mut limit) = (self.variance.random_dimension(), best.theta.clone());
        limit[rate] = structure.ranges()[0].bounds().1;
        match self.evaluate(&limit, Order::Value).value > best.value - SAME {
            true => self.or_held(best, (rate, limit[rate]), SAME, options),
            false => best,
        }
    }

    /// The maximum with one coordinate at its limit, which `options` then hold, unless that is below
    /// `best` by more than `slack`.
    pub(super) fn or_held(
        &self,
        best: Solution,
        (index, limit): (usize, f64),
        slack: f64,
        options: &mut Options,
    ) -> Solution {
        let mut held = options.clone();
        held.constraints.push(Constraint::bound(best.theta.len(), index, limit, limit));
        match maximise(self, &best.theta, &held) {
            Ok(mut end) if end.status.is_at_rest() && end.value > best.value - slack => {
                (end.theta[index], *options) = (limit, held);
                end.after(best)
            }
            _ => best,
        }
    }

    /// The best start first, then those most unlike it.
    fn spread_starts(&self) -> Vec<Vec<f64>> {
        let mut starts = self.starts();
        let scaled = |factor: f64| {
            let mut start = starts[0].clone();
            start[..self.random_start.len()].iter_mut().for_each(|entry| *entry *= factor);
            start
        };
        let random =
            if self.random_start.is_empty() { Vec::new() } else { vec![scaled(0.1), scaled(5.0)] };
        if !matches!(
            self.variance.structure(),
            Structure::Spatial { .. } | Structure::Ar1 { .. } | Structure::Decay { .. }
        ) {
            starts.truncate(1);
        }
        starts.splice(1..1, random);
        starts
    }

    /// Whether some dozens of evaluations take no noticeable time.
    pub(super) fn is_cheap(&self) -> bool {
        self.marginal.cost() < 10.0 * CHEAP
    }

    /// Runs tasks that each evaluate the likelihood, at once where that pays. A large factorisation has
    /// all the threads already, and takes much memory.
    pub(super) fn each<T: Send>(&self, count: usize, task: impl Fn(usize) -> T + Sync) -> Vec<T> {
        let together = (0.1 * CHEAP..1e3 * CHEAP).contains(&self.marginal.cost());
        if together { loglik_blocks::map(count, task) } else { (0..count).map(task).collect() }
    }

    pub(super) fn bounded(&self, options: &Options) -> Options {
        // The error that is left is then the same share of each estimate, however many rows there are.
        let tolerance = options.tolerance.max(1e-14 * self.data.nobs);
        Options {
            constraints: self.variance.bounds(self.dimension()),
            tolerance,
            approximate: true,
            ..options.clone()
        }
    }

    pub(super) fn off_boundary(&self, start: &[f64]) -> Vec<f64> {
        let mut start = start.to_vec();
        self.variance.random.iter().for_each(|(_, covariances)| covariances.unsettle(&mut start));
        start
    }

    /// Goes on by Newton's method on the observed information.
    fn climb_on(&self, earlier: Solution, options: &Options) -> Result<Solution> {
        let further = maximise(
            &Differenced(self),
            &earlier.theta,
            &Options { max_iterations: 60, ..options.clone() },
        )?;
        Ok(further.after(earlier))
    }

    fn settle(&self, solution: &mut Solution) {
        if let Some((_, covariances)) = &self.variance.random {
            covariances.settle(&mut solution.theta, &solution.information.diagonal());
        }
    }

    fn summit(&self, mut solution: Solution, options: &Options) -> Result<Summit<'_>> {
        self.settle(&mut solution);
        let lost = || {
            Error::Data(
                "the covariance of the rows is singular at the last step: simplify the model"
                    .into(),
            )
        };
        let evaluation = self.at(&solution.theta).ok_or_else(lost)?;
        let whole = evaluation.observed(&solution.information.diagonal());
        let information = whole.information.clone().unwrap_or_default();
        let own = self.without_scale(whole);
        (solution.value, solution.gradient, solution.information) =
            (own.value, own.gradient, own.information.unwrap_or_default());
        Ok(Summit {
            solution,
            evaluation,
            information,
            constraints: options.constraints.clone(),
            held: Held::default(),
            maxima: Vec::new(),
        })
    }
}

impl Summit<'_> {
    /// Adds a constant to every value of the likelihood.
    pub(super) fn shift(&mut self, constant: f64) {
        let trace = self.solution.trace.iter_mut().filter_map(|step| step.value.as_mut());
        trace
            .chain(&mut self.maxima)
            .chain([&mut self.solution.value])
            .for_each(|value| *value += constant);
    }

    /// Whether the observed information is definite, and agrees that the maximum is at hand.
    fn is_confirmed(&self, tolerance: f64) -> bool {
        let Solution { status, information, gradient, active, .. } = &self.solution;
        let covariance = restricted_covariance(information, &self.constraints, active);
        let sound = |covariance: Matrix| {
            let inflation = (0..gradient.len())
                .map(|j| covariance[(j, j)] * information[(j, j)])
                .fold(0.0, f64::max);
            inflation < 1e5 && covariance.quadratic_form(gradient) < 100.0 * tolerance.max(1e-12)
        };
        *status == Status::Converged && covariance.is_some_and(sound)
    }
}

impl Evaluation<'_> {
    /// The sums with the observed information, by differences of the exact gradient. Each coordinate's
    /// rough `curvature` sets its spacing.
    fn observed(&self, curvature: &[f64]) -> Sums {
        let (likelihood, last) = (self.likelihood, self.working.len());
        let mut sums = self.sums(Order::Gradient);
        let gradient_at = |j: usize, step: f64| {
            let mut moved = self.working.clone();
            moved[j] += step;
            let there =
                likelihood.at_point(&moved, &likelihood.variance.point(&moved), Some(self.sigma));
            there.map(|there| (moved[j] - self.working[j], there.sums(Order::Gradient).gradient))
        };
        let central = likelihood.marginal.cost() * (last as f64).sqrt() < 10.0 * CHEAP;
        let column = |j: usize| {
            let size = self.working[j].abs().max(1.0).min(curvature[j].abs().sqrt().recip());
            let step = size * if central { 3e-4 } else { 3e-5 };
            let up = gradient_at(j, step);
            let down = if central || up.is_none() { gradient_at(j, -step) } else { None };
            let [(low, mut change), (high, other)] =
                [down, up].map(|end| end.unwrap_or((0.0, sums.gradient.clone())));
            axpy(-1.0, &other, &mut change);
            change.iter().map(|change| change / (high - low)).collect::<Vec<f64>>()
        };
        let columns = likelihood.each(last, column);
        sums.information = Some(Matrix::from_fn(last + 1, last + 1, |i, j| {
            match (i.min(j) == last, i.max(j) == last) {
                (true, _) => 2.0 * self.standardised_squares(),
                (_, true) => columns[i.min(j)][last],
                _ => 0.5 * (columns[i][j] + columns[j][i]),
            }
        }));
        sums
    }
}
