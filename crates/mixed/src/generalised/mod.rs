//! Generalised mixed models: normal effects of groups on the first predictor of any family.

mod admission;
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
    Code, Constraints, Criterion, Divergence, Error, Fit, Formulas, Method, Model, Problem,
    RandomEffects, Regression, Result, Sandwich, Settings, Vcov, Verdict,
};
use loglik_linalg::Matrix;
use loglik_optim::{Constraint, Options, Solution, Starts, maximise_from_several};
use loglik_table::{Factor, Table};
use serde::{Deserialize, Serialize};

pub use admission::{admit, diagnose_pure_groups};
pub use mode::{Joint, Mode};
pub use resample::Resample;
pub use start::FixedEffects;

use crate::effects::{Effects, RandomTerms, SavedEffects, jacobian};
use integral::Integral;
use laplace::Laplace;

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
}

impl Model for GeneralisedModel {
    fn regression(&self) -> Option<&Regression> {
        Some(&self.regression)
    }

    fn random_effects(&self) -> Option<&dyn RandomEffects> {
        Some(&self.effects)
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
        let (terms, effects) = RandomTerms::learn(&formulas.mean.random, &problem.frame.table)?;
        admit(&problem, &terms, &effects)?;
        let rules = integral::rules(integration.points, &effects)?;
        let mut fit = problem.blank_fit(Method::Ml);
        let mut estimator = Self {
            problem,
            terms,
            effects,
            options: settings.options(),
            points: rules[0],
            unit: 1.0,
        };
        let saved = estimator.estimate(&rules, integration, settings, &mut fit)?;
        fit.summarise(settings.level);
        Ok((
            fit,
            GeneralisedModel { regression: estimator.problem.regression.clone(), effects: saved },
            estimator,
        ))
    }

    fn estimate(
        &mut self,
        rules: &[usize],
        asked: Integration,
        settings: &Settings,
        fit: &mut Fit,
    ) -> Result<SavedEffects> {
        let (vcov, clusters) = self.covariance_kind(settings.vcov)?;
        let (likelihood, covariances) = (self.problem.likelihood(), &self.terms.covariances);
        let (first, dimension) = (self.first(), self.first() + covariances.dimension());
        let constraints = Constraints::parse(&settings.constraints, &fit.coefficients, dimension)?;
        let fixed = FixedEffects::fit(&likelihood, &constraints.on_theta)?;
        let guess = fixed.covariance_start(&likelihood, &self.effects, covariances);
        self.unit = guess.iter().copied().fold(0.0, f64::max);
        let held = fixed
            .held
            .iter()
            .map(|held| Constraint { weights: padded(&held.weights, dimension), ..*held });
        self.options.constraints = constraints.on_theta.iter().cloned().chain(held).collect();

        let mut listing = fit.clone();
        self.report(&[fixed.start, guess].concat(), &mut listing);
        let start = self.working(&listing.start_at(&listing.theta, &settings.start)?);
        if diagnose_pure_groups(&self.problem, &self.terms, &self.effects, &mut listing) {
            *fit = listing;
            return Ok(self.saved(&start, &vec![0.0; self.effects.size()]));
        }
        let joint = Joint::new(likelihood, &self.effects);
        let laplace = Laplace { joint: &joint, covariances };
        let integral = Integral::new(&laplace, rules[0]);
        let maximum =
            integral.maximise(rules, &self.search(&joint, &start, settings, fit), &self.options)?;
        let (solution, working) = (&maximum.solution, self.settled(&maximum.solution));
        self.points = maximum.points;
        self.report(&working, fit);
        constraints.report(solution, fit);
        maximum.describe(&self.effects, asked.points.is_some(), fit);

        let mut verdict = Verdict::new(solution, &self.options.constraints);
        if let Some(separation) = fixed.separation {
            verdict.separate(separation, fit);
            forget_undetermined(solution, fit);
        }
        if !solution.converged() {
            verdict.limit_constants(&likelihood, &start, fit);
        }
        verdict.conclude(fit);
        let parameters = verdict.free() + fixed.held.len();
        if !fit.diagnostics.iter().any(|found| found.code == Code::Unbounded) {
            fit.criterion =
                Criterion::Likelihood { loglik: solution.value, parameters: parameters as f64 };
        }
        if let Some(bread) = &verdict.inverse(&solution.information, fit) {
            let outermost = self.effects.outermost().filter(|_| needs_scores(vcov));
            let scores = outermost
                .and_then(|outermost| integral.scores(self.points, &solution.theta, outermost));
            let units = &scores.unwrap_or_else(|| Matrix::zeros(dimension, 0));
            Sandwich { bread, parameters, units, clusters: &clusters }.apply(vcov, fit)?;
            let slopes = jacobian(&|working| self.reported(working), &working);
            fit.covariance = fit.covariance.take().map(|covariance| slopes.around(&covariance));
        }
        let saved =
            joint.at_mode(&working[..first], &covariances.factors(&working[first..]), |mode| {
                let saved = self.saved(&working, mode.effects);
                let inverse = asked.effects.then(|| mode.factorisation.selected_inverse());
                (
                    inverse.map(|inverse| {
                        saved.listed(&|index, level| inverse.block(index, level), 1.0)
                    }),
                    saved,
                )
            });
        let (listed, saved) =
            saved.unwrap_or_else(|| (None, self.saved(&working, &vec![0.0; self.effects.size()])));
        fit.random_effects = listed.unwrap_or_default();
        Ok(saved)
    }

    /// The covariance in force, with the clusters of the independent groups.
    fn covariance_kind(&self, asked: Option<Vcov>) -> Result<(Vcov, Vec<Factor>)> {
        let vcov = self.problem.frame.vcov(asked, Vcov::Observed)?;
        if vcov == Vcov::Expected {
            let reason = "a generalised mixed model's expected information has no formula: use --vcov observed";
            return Err(Error::Refused(reason.into()));
        }
        match self.effects.outermost() {
            Some(index) => {
                let (outer, name) = (&self.effects.groupings()[index], self.terms.name(index));
                Ok((
                    vcov,
                    admission::clusters_of_groups(&self.problem.frame.clusters, outer, &name)?,
                ))
            }
            None if needs_scores(vcov) => Err(Error::Refused(format!(
                "--vcov {vcov} needs independent groups, and crossed random effects leave none: use --vcov observed \
                 without --cluster"
            ))),
            None => Ok((vcov, Vec::new())),
        }
    }

    /// The highest maximum of Laplace's approximation from several starts, if they were asked for.
    fn search(
        &self,
        joint: &Joint<'_>,
        start: &[f64],
        settings: &Settings,
        fit: &mut Fit,
    ) -> Vec<f64> {
        let Some(count) = settings.starts.filter(|&count| count > 1) else { return start.to_vec() };
        let laplace = Laplace { joint: &joint.forgetful(), covariances: &self.terms.covariances };
        let starts = Starts { count, seed: settings.seed, ..Starts::default() };
        let Ok(search) = maximise_from_several(&laplace, start, &starts, &self.options) else {
            return start.to_vec();
        };
        // The signs of Λ's columns are free, so one maximum appears several times.
        let mut maxima: Vec<f64> = search.maxima.iter().map(|maximum| maximum.value).collect();
        maxima.dedup_by(|a, b| (*a - *b).abs() < 1e-5);
        if maxima.len() > 1 {
            let message = format!(
                "Laplace's approximation has at least {} maxima, and the fit begins at the highest. A larger --starts \
                 searches further.",
                maxima.len()
            );
            fit.diagnose(Code::MultipleMaxima, message, Vec::new());
            fit.maxima = maxima;
        }
        search.best.theta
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

    fn report(&self, working: &[f64], fit: &mut Fit) {
        fit.theta = self.reported(working);
        self.terms.report(&working[self.first()..], self.first(), fit);
    }

    fn saved(&self, working: &[f64], modes: &[f64]) -> SavedEffects {
        SavedEffects::new(
            self.terms.clone(),
            &self.effects,
            modes,
            (&working[self.first()..], 1.0),
            self.first(),
        )
    }
}

fn needs_scores(vcov: Vcov) -> bool {
    !matches!(vcov, Vcov::Observed | Vcov::Model | Vcov::Bootstrap)
}

fn padded(weights: &[f64], dimension: usize) -> Vec<f64> {
    weights.iter().copied().chain(std::iter::repeat(0.0)).take(dimension).collect()
}

/// Where every row is separated, none is left to determine the other parameters.
fn forget_undetermined(solution: &Solution, fit: &mut Fit) {
    for parameter in fit.parameters.iter_mut().filter(|_| solution.value.abs() < 1e-6) {
        (parameter.diverges, parameter.on_bound) = (Some(Divergence::Either), true);
    }
}
