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
        if summit.solution.converged() && summit.constraints.len() == constraints.len() {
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

    /// Independent effects of the size that the spread of the groups' scores suggests.
    pub(crate) fn covariance_start(
        &self,
        likelihood: &Likelihood<'_>,
        effects: &Effects,
        covariances: &Covariances,
    ) -> Vec<f64> {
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
            // A group's score has the variance p + p^2 sd^2, where p is its precision.
            let scores =
                rows.score[effects.range(index)].iter().skip(column).step_by(grouping.width());
            let excess: f64 = scores.zip(&precisions).map(|(score, p)| score * score - p).sum();
            let squares = dot(&precisions, &precisions);
            // Zero is a stationary point, so the start keeps clear of it.
            let deviation = (excess.max(0.1 * precisions.iter().sum::<f64>()) / squares).sqrt();
            match deviation.is_normal() {
                true if has_units => deviation,
                true => deviation.min(LARGEST_START),
                false => 1.0,
            }
        };
        let diagonal = |entry: Entry| {
            (entry.row == entry.column).then(|| deviation(entry.grouping, entry.row))
        };
        covariances.entries().map(|entry| diagonal(entry).unwrap_or(0.0)).collect()
    }
}
