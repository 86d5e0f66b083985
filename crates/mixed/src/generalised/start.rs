//! Where a mixed model starts: the fit without random effects, and a guess at their size.

use loglik_families::Link;
use loglik_likelihood::{Likelihood, Result, Separation, no_start};
use loglik_linalg::{axpy, dot};
use loglik_optim::{Constraint, Options, Starts, project};

use super::mode::Joint;
use crate::effects::{Covariances, Effects, Entry};

/// Separated rows go this many steps further than the solver took them, beyond any effect's reach.
const FURTHER: f64 = 30.0;
/// On a logarithmic or probability scale, moments overstate any standard deviation above this.
const LARGEST_START: f64 = 1.5;

/// The fit of the fixed effects alone.
///
/// Whatever direction separates the rows without random effects does so with them, since it
/// improves each row whatever its effect is.
pub struct FixedEffects {
    /// The coefficients to start from.
    pub start: Vec<f64>,
    /// The ways in which they run off, if they do.
    pub separation: Option<Separation>,
    /// Equalities that keep the separated rows at their limits.
    pub held: Vec<Constraint>,
}

impl FixedEffects {
    /// Fits the rows as independent, under `constraints` on the coefficients.
    pub fn fit(likelihood: &Likelihood<'_>, constraints: &[Constraint]) -> Result<Self> {
        let (plain, size) = (likelihood.start(), likelihood.predictors.dimension());

        let options = Options {
            constraints: constraints.iter().map(|given| given.resized(size)).collect(),
            ..Options::default()
        };
        let summit = likelihood.climb(&plain, &Starts::default(), &options).map_err(no_start)?;
        let separation = likelihood.separation(&summit);
        let (mut far, mut held) = (summit.solution.theta.clone(), Vec::new());
        let is_inside =
            summit.solution.converged() && summit.constraints.len() == constraints.len();
        if is_inside && separation.is_none() {
            return Ok(Self { start: far, separation, held });
        }
        axpy(FURTHER, &summit.solution.drift, &mut far);
        for direction in separation.iter().flat_map(Separation::directions) {
            held.push(Constraint::equality(direction.clone(), dot(direction, &far)));
        }
        Ok(Self {
            start: project(&plain, &[&held[..], &options.constraints].concat())?,
            separation,
            held,
        })
    }

    /// Independent effects of the size that the spread of the groups' scores suggests: as the largest groups
    /// have it, and as a typical one does. Each may lead to a maximum of its own.
    pub(crate) fn covariance_starts(
        &self,
        likelihood: &Likelihood<'_>,
        effects: &Effects,
        covariances: &Covariances,
    ) -> [Vec<f64>; 2] {
        let zeros = vec![0.0; effects.size()];
        let rows = Joint::new(*likelihood, effects).row_sums(likelihood, &self.start, &zeros);
        let has_units = matches!(
            likelihood.family.link(),
            Link::Identity | Link::Inverse | Link::InverseSquared | Link::Sqrt
        );
        let deviation = |index: usize, column: usize| {
            let grouping = &effects.groupings()[index];
            let mut precisions = vec![0.0; grouping.levels];
            for (row, (&code, weight)) in grouping.codes.iter().zip(&rows.weights).enumerate() {
                precisions[code as usize] += weight.max(0.0) * grouping.value(column, row).powi(2);
            }
            let scores = rows.score[effects.range(index)].iter().skip(column);
            let groups = scores.step_by(grouping.width()).zip(&precisions);
            [f64::INFINITY, median(&precisions)].map(|typical| {
                match by_moments(groups.clone(), typical) {
                    deviation if !deviation.is_normal() => 1.0,
                    deviation if has_units => deviation,
                    deviation => deviation.min(LARGEST_START),
                }
            })
        };
        let diagonal = |entry: Entry| {
            (entry.row == entry.column).then(|| deviation(entry.grouping, entry.row))
        };
        let both =
            Vec::from_iter(covariances.entries().map(|entry| diagonal(entry).unwrap_or_default()));
        [0, 1].map(|which| both.iter().map(|own| own[which]).collect())
    }
}

/// The standard deviation from each group's score, whose variance is p + p^2 sd^2 for a precision p.
/// A group counts for no more once its precision is well above the `typical` one.
fn by_moments<'a>(groups: impl Iterator<Item = (&'a f64, &'a f64)>, typical: f64) -> f64 {
    let (mut excess, mut total, mut squares) = (0.0, 0.0, 0.0);
    for (score, p) in groups {
        let weight = (1.0 + p / typical).powi(-2);
        excess += weight * (score * score - p);
        total += weight * p;
        squares += weight * p * p;
    }
    // Zero is a stationary point, so the start keeps clear of it.
    (excess.max(0.1 * total) / squares).sqrt()
}

/// Of the precisions that are not zero.
fn median(precisions: &[f64]) -> f64 {
    let mut seen = Vec::from_iter(precisions.iter().copied().filter(|p| *p > 0.0));
    let middle = seen.len().saturating_sub(1) / 2;
    if seen.is_empty() {
        f64::INFINITY
    } else {
        *seen.select_nth_unstable_by(middle, f64::total_cmp).1
    }
}
