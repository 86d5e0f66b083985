//! Generalised mixed models: normal effects of groups on the first predictor of any family.

mod admission;
mod estimate;
mod integral;
mod laplace;
mod mode;
mod quadrature;
mod refit;
mod resample;
mod start;
#[cfg(test)]
mod tests;

use loglik_likelihood::{
    Fit, Formulas, Method, Model, Problem, RandomEffects, Regression, Result, Settings,
};
use loglik_optim::{Options, Solution};
use loglik_table::Table;
use serde::{Deserialize, Serialize};

pub use admission::{diagnose_pure_groups, learn_effects};
pub use mode::{Joint, Mode};
pub use resample::Resample;
pub use start::FixedEffects;

use crate::effects::{Effects, RandomTerms, SavedEffects};
use quadrature::Sorted;
use refit::Peak;

/// With more rows than this, a second maximum is sought only where there is a sign of one.
const FEW_ROWS: usize = 1_000;

/// How to integrate the random effects out, and whether to list them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Integration {
    /// The adaptive Gauss-Hermite points for each effect; 1 is Laplace's approximation. By default
    /// there are enough to be accurate, where the integral splits by group.
    pub points: Option<usize>,
    /// Whether the fit lists the predicted effects.
    pub effects: bool,
}

/// A fitted generalised mixed model, without its rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GeneralisedModel {
    /// The family and the fixed effects.
    pub regression: Regression,
    /// The random effects.
    pub effects: SavedEffects,
    /// The quadrature points of each effect; none if the model was linearised instead.
    pub points: Option<usize>,
}

impl Model for GeneralisedModel {
    fn regression(&self) -> Option<&Regression> {
        Some(&self.regression)
    }

    fn random_effects(&self) -> Option<&dyn RandomEffects> {
        Some(&self.effects)
    }

    fn quadrature_points(&self) -> Option<usize> {
        self.points
    }

    fn suits(&self, fit: &Fit) -> bool {
        self.effects.suits(&fit.theta)
    }
}

/// A generalised mixed model with its rows, fitted by maximum likelihood.
///
/// ```
/// use loglik_families::{FamilySpec, Kind};
/// use loglik_likelihood::{RegressionSpec, Settings};
/// use loglik_mixed::generalised::{Generalised, Integration};
/// use loglik_table::Table;
///
/// let table = Table::read("example:cbpp")?;
/// let formula = "cbind(incidence, size - incidence) ~ factor(period) + (1 | herd)";
/// let formulas = RegressionSpec::new(formula, FamilySpec::new(Kind::Binomial)).parse(table.names())?;
/// let (fit, ..) = Generalised::fit(&formulas, &table, Integration::default(), &Settings::default())?;
/// let deviation = fit.parameter("sd").and_then(|sd| sd.summary.estimate);
/// assert!(deviation.is_some_and(|estimate| (estimate - 0.6475).abs() < 1e-4));
/// # Ok::<(), loglik_likelihood::Error>(())
/// ```
pub struct Generalised {
    problem: Problem,
    terms: RandomTerms,
    effects: Effects,
    /// The solver's options, with every constraint.
    options: Options,
    points: usize,
    /// The rows in the order of a quadrature, if there is one.
    sorted: Option<Sorted>,
    /// The maximum, if that was reached.
    peak: Option<Peak>,
    /// The order of size of the effects.
    unit: f64,
}

impl Generalised {
    /// Fits formulas that have at least one random term.
    pub fn fit(
        formulas: &Formulas,
        table: &Table,
        integration: Integration,
        settings: &Settings,
    ) -> Result<(Fit, GeneralisedModel, Self)> {
        let problem = Problem::new(formulas, table)?;
        let (terms, effects) = learn_effects(&formulas.mean.random, &problem)?;
        let rules = integral::rules(integration.points, &effects)?;
        let mut fit = problem.blank_fit(Method::Ml);
        let sorted = Sorted::for_rule(rules[0], &Joint::new(problem.likelihood(), &effects))?;
        let mut estimator = Self {
            problem,
            terms,
            effects,
            options: settings.options(),
            points: rules[0],
            sorted,
            peak: None,
            unit: 1.0,
        };
        let effects = estimator.estimate(&rules, integration, settings, &mut fit)?;
        fit.summarise(settings.level);
        let (regression, points) = (estimator.problem.regression.clone(), Some(estimator.points));
        Ok((fit, GeneralisedModel { regression, effects, points }, estimator))
    }

    /// Where the covariances' coordinates begin.
    fn first(&self) -> usize {
        self.problem.predictors.dimension()
    }

    fn reported(&self, working: &[f64]) -> Vec<f64> {
        let (coefficients, factors) = working.split_at(self.first());
        [coefficients, &self.terms.covariances.reported(factors, 1.0)].concat()
    }

    fn working(&self, reported: &[f64]) -> Vec<f64> {
        let (coefficients, covariances) = reported.split_at(self.first());
        [coefficients, &self.terms.covariances.working(covariances, 1.0)].concat()
    }

    /// The estimate, with exact zeros for the entries of Λ that have converged to zero.
    fn settled(&self, solution: &Solution) -> Vec<f64> {
        let (coefficients, factors) = solution.theta.split_at(self.first());
        let mut factors: Vec<f64> = factors.iter().map(|entry| entry / self.unit).collect();
        let information = solution.information.diagonal().into_iter().skip(self.first());
        self.terms.covariances.settle(
            &mut factors,
            &Vec::from_iter(information.map(|entry| entry * self.unit.powi(2))),
        );
        coefficients.iter().copied().chain(factors.iter().map(|entry| entry * self.unit)).collect()
    }
}
