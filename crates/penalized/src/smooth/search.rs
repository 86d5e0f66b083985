//! Finds the smoothness: a start, the coefficients that have no estimate, and then the climb.
//!
//! Passes over the rows are the cost. With many rows a sample gives the start, and the smoothness
//! is first chosen on one expansion of all the rows, so that the exact climb has little left to do.

use std::f64::consts::E;

use loglik_families::Dispersion;
use loglik_likelihood::{Error, Result, no_start};
use loglik_linalg::Matrix;
use loglik_optim::{Constraint, Differenced, Options, Solution, Status, maximise};

use super::laplace::Expansion;
use super::objectives::{Penalised, Restricted};
use super::random::Random;
use super::rivals::Summit;
use super::rows::{Curvature, Rows};
use super::space::Space;

/// The share of its information that an unpenalised function must have to itself.
const INDEPENDENT: f64 = 1e-9;
/// A coefficient that has run off is left with less information than this.
const FADED: f64 = 1e-5;
/// A sample's estimates are several standard errors off anyway.
const SAMPLE_TOLERANCE: f64 = 1e-2;
/// How far the logarithm of a constant may move before an expansion no longer holds.
const TRUSTED: f64 = 0.2;

/// A search in progress.
pub(super) struct Search<'a> {
    pub(super) rows: &'a dyn Rows,
    /// A sample of the rows, if there are many, and how many rows each of its own stands for.
    pub(super) sample: Option<(&'a dyn Rows, f64)>,
    pub(super) space: Space,
    /// The form of the first constant, if that is a dispersion.
    pub(super) dispersion: Option<Dispersion>,
    pub(super) random: Option<&'a Random>,
    pub(super) nobs: f64,
    pub(super) options: Options,
}

/// The end of a search.
pub(super) struct Found {
    /// The curves that lost a function which other terms already had.
    pub(super) confounded: Vec<usize>,
    /// The first climb, in the coordinates, if it reached no mode; and the space that it had.
    pub(super) astray: Option<(Solution, Space)>,
    /// The climb of the restricted likelihood, and its last expansion.
    pub(super) summit: Option<Summit>,
}

impl Search<'_> {
    /// The coefficients are found to where the weights are good to about six digits.
    pub(super) fn tolerance(&self) -> f64 {
        1e-12 * self.nobs.max(10.0)
    }

    pub(super) fn run(&mut self, start: &[f64]) -> Result<Found> {
        let mut point = self.space.without_curves(start);
        let (information, confounded) = self.identify(&mut point)?;
        let first = self.first_arguments(&information, &point);
        let (mut arguments, mut found) =
            (first.clone(), Found { confounded, astray: None, summit: None });
        let expansion = match self.sampled_start(&point, &mut arguments) {
            Some(expansion) => Some(expansion),
            None => self.first_mode(point, &arguments, &information, &mut found.astray)?,
        };
        if let Some(expansion) = expansion {
            found.summit = Some(self.highest(self.climb(expansion, &arguments)?, &first));
        }
        Ok(found)
    }

    /// Climbs the restricted likelihood from `arguments`, given an expansion that is not far off.
    pub(super) fn climb(&self, near: Expansion, arguments: &[f64]) -> Result<Summit> {
        let restricted = Restricted::new(Some(self.rows), &self.space, near, self.tolerance());
        let options = Options {
            tolerance: 1e-10 + self.tolerance(),
            constraints: self.constraints(),
            ..self.options.clone()
        };
        let mut solution =
            maximise(&restricted, arguments, &options).map_err(|_| no_smoothness())?;
        // The approximate Hessian crawls where a constant changes the weights unevenly.
        if solution.status == Status::IterationLimit
            && let Ok(further) = maximise(
                &Differenced(&restricted),
                &solution.theta,
                &Options { max_iterations: 50, ..options },
            )
        {
            solution = further.after(solution);
        }
        Ok((solution, restricted.latest()))
    }

    /// Drops the unpenalised functions that other terms make up, and gives the information.
    fn identify(&mut self, point: &mut Vec<f64>) -> Result<(Matrix, Vec<usize>)> {
        let (space, coordinates) = (&self.space, self.space.coordinates(point));
        let judge = |(rows, ratio): (&dyn Rows, f64)| {
            let mut information =
                space.information(&rows.information(&coordinates, Curvature::Scoring)?);
            information.scale(ratio);
            let mut lost = space.undetermined(&information, |a| INDEPENDENT * information[(a, a)]);
            lost.retain(|&a| space.coefficients[a].curve.is_some());
            information.is_finite().then_some((information, lost))
        };
        // What is independent in a sample is so in all the rows.
        let sampled = self.sample.and_then(judge).filter(|(_, lost)| lost.is_empty());
        let outside = || no_start(loglik_optim::Error::StartOutsideDomain { theta: Vec::new() });
        let (information, lost) =
            sampled.or_else(|| judge((self.rows, 1.0))).ok_or_else(outside)?;
        let mut confounded: Vec<usize> =
            lost.iter().filter_map(|&a| space.coefficients[a].curve).collect();
        confounded.dedup();
        let kept: Vec<usize> = (0..point.len()).filter(|a| !lost.contains(a)).collect();
        self.space.hold(&lost, point);
        Ok((information.select(&kept, &kept), confounded))
    }

    /// Smoothing parameters that leave each curve about half its freedom, and the constants of `point`.
    fn first_arguments(&self, information: &Matrix, point: &[f64]) -> Vec<f64> {
        let mut ratios = vec![Vec::new(); self.space.fixed.len()];
        for (a, axis) in
            self.space.coefficients.iter().enumerate().filter(|(a, _)| information[(*a, *a)] > 0.0)
        {
            axis.penalty
                .iter()
                .for_each(|&(j, weight)| ratios[j].push((information[(a, a)] / weight).ln()));
        }
        let constants = &point[self.space.width()..];
        let dispersion = self.log_dispersion() * constants.first().unwrap_or(&0.0);
        let first = |(mut ratios, fixed): (Vec<f64>, &Option<f64>)| {
            ratios.sort_unstable_by(f64::total_cmp);
            fixed.map_or_else(
                || *ratios.get(ratios.len() / 2).unwrap_or(&0.0),
                |sp| sp.ln() - dispersion,
            )
        };
        ratios
            .into_iter()
            .zip(&self.space.fixed)
            .map(first)
            .chain(constants.iter().copied())
            .collect()
    }

    /// The logarithm of the dispersion for each unit of the first constant.
    fn log_dispersion(&self) -> f64 {
        self.dispersion.map_or(0.0, |form| form.predictor(E).recip())
    }

    /// A fixed `sp` weighs the penalty against the deviance, so the dispersion divides it.
    pub(super) fn constraints(&self) -> Vec<Constraint> {
        let count = self.space.fixed.len();
        let fix = |(j, sp): (usize, &Option<f64>)| {
            let mut weights = vec![0.0; count + self.space.constants.len()];
            weights[j] = 1.0;
            weights.get_mut(count).into_iter().for_each(|weight| *weight = self.log_dispersion());
            Some(Constraint::equality(weights, sp.as_ref()?.ln()))
        };
        self.space.fixed.iter().enumerate().filter_map(fix).collect()
    }

    /// One expansion of all the rows about a sample's fit; `arguments` move to its best. Where a
    /// sample has an estimate, all the rows have one.
    fn sampled_start(&self, point: &[f64], arguments: &mut Vec<f64>) -> Option<Expansion> {
        let ((sample, _), space, count) = (self.sample?, &self.space, self.space.fixed.len());
        let (solution, first) =
            Penalised::new(sample, space, arguments).climb(point, self.tolerance()).ok()?;
        let restricted =
            Restricted::new(Some(sample), space, first.filter(|_| solution.converged())?, 1e-4);
        let quiet = Options { constraints: self.constraints(), ..Options::default() };
        let rough = maximise(
            &restricted,
            arguments,
            &Options { tolerance: SAMPLE_TOLERANCE, ..quiet.clone() },
        )
        .ok()?;
        let expansion =
            Penalised::new(self.rows, space, &rough.theta).expand(&restricted.latest().point)?;

        let mut options = Options { tolerance: 1e-3 * self.tolerance(), ..quiet };
        let trusted = |j: usize| {
            Constraint::bound(
                arguments.len(),
                j,
                rough.theta[j] - TRUSTED,
                rough.theta[j] + TRUSTED,
            )
        };
        options.constraints.extend((count..arguments.len()).map(trusted));
        // A curve that a sample takes for a line may bend in all the rows, so it starts afresh.
        let start = [&arguments[..count], &rough.theta[count..]].concat();
        *arguments =
            maximise(&Restricted::new(None, space, expansion.clone(), 0.0), &start, &options)
                .ok()?
                .theta;
        Some(expansion)
    }

    /// The mode at the first arguments. Coefficients that run off, which no smoothness can stop,
    /// are held far out, where the others have reached their limits.
    fn first_mode(
        &mut self,
        mut point: Vec<f64>,
        arguments: &[f64],
        before: &Matrix,
        astray: &mut Option<(Solution, Space)>,
    ) -> Result<Option<Expansion>> {
        let tolerance = Options::default().tolerance;
        let (solution, last) = Penalised::new(self.rows, &self.space, arguments)
            .climb(&point, tolerance)
            .map_err(no_start)?;
        if solution.converged() {
            return Ok(last);
        }
        point[..self.space.width()].copy_from_slice(&solution.theta);
        let faded =
            self.space.undetermined(&solution.information, |a| FADED * before[(a, a)].min(1.0));
        let has_limit =
            matches!(solution.status, Status::Diverging | Status::Singular) && !faded.is_empty();
        let direction = |along: &Vec<f64>| self.space.direction(along);
        let (drift, flat) =
            (direction(&solution.drift), solution.flat.iter().map(direction).collect());
        *astray = Some((
            Solution { theta: self.space.coordinates(&point), drift, flat, ..solution },
            self.space.clone(),
        ));
        if !has_limit {
            return Ok(None);
        }
        self.space.hold(&faded, &mut point);
        Ok(Penalised::new(self.rows, &self.space, arguments).expand(&point))
    }
}

fn no_smoothness() -> Error {
    Error::Data(
        "the penalised likelihood has no clear maximum, so no smoothness can be chosen; lower k, or simplify the model"
            .into(),
    )
}
