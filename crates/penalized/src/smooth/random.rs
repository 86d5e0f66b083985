//! The random terms of an additive model: their start, and their part of the fit.

use loglik_likelihood::{Change, Criterion, Error, Fit, Problem, Result};
use loglik_linalg::Matrix;
use loglik_mixed::effects::{Effects, Factorisation, RandomTerms, SavedEffects, jacobian};
use loglik_mixed::generalised::admit;
use loglik_optim::{
    Constraint, Objective, Order, Solution, Sums, information_at, restricted_covariance,
};

use super::grouped::{Grouped, Mode};
use super::laplace::Expansion;
use super::objectives::Restricted;
use super::rows::{Curvature, Rows};
use super::search::Search;

/// The most entries of the information between the coefficients and the effects.
const MOST_SHARED: usize = 50_000_000;
/// A direction with less information than this is held where it is.
const FLAT: f64 = 1e-4;

/// The random terms, with their design.
pub(super) struct Random {
    pub(super) terms: RandomTerms,
    pub(super) effects: Effects,
}

/// The restricted likelihood without its approximate Hessian, so that it is differenced.
struct Slopes<'a>(Restricted<'a>);

impl Objective for Slopes<'_> {
    fn dimension(&self) -> usize {
        self.0.dimension()
    }

    fn evaluate(&self, arguments: &[f64], _: Order) -> Sums {
        self.0.sums(arguments).map_or_else(Sums::outside, |sums| Sums { information: None, ..sums })
    }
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
        let (terms, effects) = RandomTerms::learn(terms, &problem.frame.table)?;
        admit(problem, &terms, &effects)?;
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
        let constant = problem.predictors.changed(problem.predictors.count(), start, |k| match k {
            0 => Change::Constant,
            _ => Change::Hold,
        });
        let level =
            loglik_linalg::sum(&problem.predictors.values(0, start)) / constant.rows() as f64;
        let offset = constant
            .offset(0)
            .map_or(0.0, |offset| loglik_linalg::sum(offset) / constant.rows() as f64);
        let likelihood = problem.likelihood();
        let information = likelihood
            .with(likelihood.family, &constant)
            .information(&[level - offset], Curvature::Scoring);
        let unit =
            information.map(|information| (problem.frame.nobs() / information[(0, 0)]).sqrt());
        Grouped::new(
            likelihood,
            &self.effects,
            &self.terms.covariances,
            unit.filter(|unit| unit.is_normal()).unwrap_or(1.0),
        )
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
        let saved = SavedEffects::new(
            self.terms.clone(),
            &self.effects,
            &mode.effects,
            (&working, rows.unit),
            offset,
        );
        let products = list.then(|| rows.products(mode, coordinates, Curvature::Observed).0);
        if let Some(factorisation) =
            products.as_ref().and_then(|own| Factorisation::new(&self.effects, own, &mode.factors))
        {
            let inverse = factorisation.selected_inverse();
            fit.random_effects =
                saved.listed(&|grouping, level| inverse.block(grouping, level), 1.0);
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
        let slopes = Slopes(
            Restricted::new(Some(search.rows), &search.space, last.clone(), search.tolerance())
                .afresh(),
        );
        let Some(information) = information_at(&slopes, &outer.theta) else { return };
        let (size, count) = (outer.theta.len(), self.terms.covariances.dimension());
        let mut held = search.with_constraints().constraints;
        let flat = (0..size - count).filter(|&j| {
            search.space.fixed.get(j).is_none_or(Option::is_none) && information[(j, j)] < FLAT
        });
        held.extend(flat.map(|j| Constraint::bound(size, j, 0.0, 0.0)));
        let own = Vec::from_iter(size - count..size);
        let covariance = restricted_covariance(&information, &held, &Vec::from_iter(0..held.len()));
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
