//! The random terms of an additive model: their start, and their part of the fit.

use loglik_likelihood::{Criterion, Error, Fit, Problem, Result, RowBlock};
use loglik_linalg::{Matrix, sum};
use loglik_mixed::effects::{Effects, Factorisation, RandomTerms, SavedEffects};
use loglik_mixed::generalised::learn_effects;
use loglik_optim::{Constraint, Solution, covariance_holding, jacobian};

use super::grouped::{Grouped, Mode};
use super::laplace::Expansion;
use super::objectives::Restricted;
use super::rows::Curvature;
use super::search::Search;

/// The most entries of the information between the coefficients and the effects.
const MOST_SHARED: usize = 50_000_000;
/// A direction with less information than this is held where it is.
const FLAT: f64 = 1e-4;
/// The spacing of differences, in standard errors.
const SPACING: f64 = 0.01;

/// The random terms, with their design.
pub(super) struct Random {
    pub(super) terms: RandomTerms,
    pub(super) effects: Effects,
}

impl Random {
    pub(super) fn learn(terms: &[loglik_formula::RandomTerm], problem: &Problem) -> Result<Self> {
        if !problem.family.properties().likelihood {
            return Err(Error::Refused(
                "--method quasi takes smooths or grouped rows, but not both; leave it out, with --family negbin for \
                 counts that vary too much"
                    .into(),
            ));
        }
        let (terms, effects) = learn_effects(terms, problem)?;
        let (columns, size) = (problem.predictors.dimension(), effects.size());
        if columns.saturating_mul(size) > MOST_SHARED {
            return Err(Error::Limit(format!(
                "{columns} columns by {size} random effects is past the limit of {MOST_SHARED} for a model with \
                 smooths; lower k, or write the curves with ns()"
            )));
        }
        Ok(Self { terms, effects })
    }

    /// The rows, with effects measured against the noise that one row has at `start`.
    pub(super) fn rows<'a>(&'a self, problem: &'a Problem, start: &[f64]) -> Grouped<'a> {
        let likelihood = problem.likelihood();
        let add = |total: &mut f64, mut block: RowBlock<'_>| {
            Curvature::Scoring.evaluate(&likelihood, &mut block);
            *total -= sum(block.derivatives.second(0, 0));
        };
        let information = likelihood.fold(start, false, || 0.0, add, |a, b| a + b);
        let unit =
            Some((self.effects.rows() as f64 / information).sqrt()).filter(|unit| unit.is_normal());
        Grouped::new(likelihood, &self.effects, &self.terms.covariances, unit.unwrap_or(1.0))
    }

    /// Puts the terms' standard deviations and correlations at the end of the fit's `theta`, and
    /// lists the effects if `list` says so.
    pub(super) fn report(
        &self,
        rows: &Grouped<'_>,
        (coordinates, mode): (&[f64], &Mode),
        information: &[f64],
        list: bool,
        fit: &mut Fit,
    ) -> SavedEffects {
        let covariances = &self.terms.covariances;
        let offset = coordinates.len() - covariances.dimension();
        let mut working = coordinates[offset..].to_vec();
        covariances
            .settle(&mut working, &information[information.len() - covariances.dimension()..]);
        fit.theta[offset..].copy_from_slice(&covariances.reported(&working, rows.unit));
        self.terms.report(&working, offset, fit);
        let mut saved = SavedEffects::new(
            self.terms.clone(),
            &self.effects,
            &mode.effects,
            (&working, rows.unit),
            offset,
        );
        let (products, shared) = rows.observed(mode);
        if let Some(factorisation) = Factorisation::new(&self.effects, products, &mode.factors) {
            saved.keep_errors_at_mode(&factorisation, rows.mean_width(), || shared.clone());
        }
        if list {
            fit.random_effects = saved.listed();
        }
        saved
    }

    /// Adds the covariance of the reported parameters, from the exact curvature of the restricted
    /// likelihood. That is also the criterion: a likelihood given the effects compares with no other.
    pub(super) fn complete(
        &self,
        search: &Search<'_>,
        unit: f64,
        (outer, last): (&Solution, &Expansion),
        fit: &mut Fit,
    ) {
        fit.criterion = Criterion::Objective { value: outer.value };
        let Some(information) = exact_information(search, outer, last) else { return };
        let (size, count) = (outer.theta.len(), self.terms.covariances.dimension());
        let mut held = search.constraints();
        let flat = (0..size - count).filter(|&j| {
            search.space.fixed.get(j).is_none_or(Option::is_none) && information[(j, j)] < FLAT
        });
        held.extend(flat.map(|j| Constraint::bound(size, j, 0.0, 0.0)));
        let own = Vec::from_iter(size - count..size);
        let covariance = covariance_holding(&information, &held);
        let report = |working: &[f64]| self.terms.covariances.reported(working, unit);
        let reported: Option<Matrix> = covariance.map(|all| {
            jacobian(&report, &outer.theta[size - count..]).around(&all.select(&own, &own))
        });
        if let (Some(whole), Some(reported)) =
            (&mut fit.covariance, reported.filter(Matrix::is_finite))
        {
            whole.set_block(whole.rows() - count, whole.rows() - count, &reported);
        }
    }
}

/// The search's information, with the constants' rows from differences of the exact gradient.
fn exact_information(search: &Search<'_>, outer: &Solution, last: &Expansion) -> Option<Matrix> {
    let restricted =
        Restricted::new(Some(search.rows), &search.space, last.clone(), search.tolerance());
    let mut information = outer.information.clone();
    for j in search.space.fixed.len()..outer.theta.len() {
        let spacing = SPACING / outer.information[(j, j)].max(1.0).sqrt();
        let gradient = |step: f64| {
            let mut moved = outer.theta.clone();
            moved[j] += step;
            Some(restricted.sums(&moved)?.gradient)
        };
        for (k, (below, above)) in gradient(-spacing)?.iter().zip(gradient(spacing)?).enumerate() {
            let entry = (below - above) / (2.0 * spacing);
            (information[(j, k)], information[(k, j)]) = (entry, entry);
        }
    }
    Some(information)
}
