//! From any objective with named coordinates to estimates, standard errors and diagnostics.

use loglik_families::Transform;
use loglik_likelihood::{
    Code, Coefficient, Constraints, Criterion, Error as ModelError, Estimand, Fit, Method,
    Parameter, Problem, Sample, Sandwich, Settings, Units, Vcov, Verdict,
};
use loglik_linalg::Matrix;
use loglik_optim::{Objective, Options, Starts, maximise_from_several};
use loglik_report::tables::Description;

use super::Estimates;
use crate::{Error, Result};

/// Nothing says that the objective is concave, so several starts are tried.
const DEFAULT_STARTS: usize = 5;

/// Names the coordinates of an [`Objective`], maximises it and reports the result.
///
/// Its value is reported as an objective, so the fit has no AIC.
#[derive(Clone, Debug)]
pub struct Maximisation {
    /// The solver, the covariance, constraints and starts.
    pub settings: Settings,
    title: String,
    /// Lists what is reported, and holds the start as its `theta`.
    blank: Fit,
}

impl Maximisation {
    /// An objective of `rows` rows, whose coordinates are then named in their order.
    pub fn new(title: impl Into<String>, method: Method, rows: usize) -> Self {
        let sample = Sample { nobs: rows as f64, ..Sample::default() };
        let blank = Fit::new(method, Vec::new(), Criterion::Equations, sample);
        Self { settings: Settings::default(), title: title.into(), blank }
    }

    /// An objective in the coordinates of a regression's [likelihood](Problem::likelihood).
    pub fn of_regression(title: impl Into<String>, problem: &Problem) -> Self {
        let blank = Fit { theta: problem.likelihood().start(), ..problem.blank_fit(Method::Ml) };
        Self { settings: Settings::default(), title: title.into(), blank }
    }

    /// Names the next coordinate as a coefficient, which is tested against zero.
    #[must_use]
    pub fn coefficient(mut self, name: &str, start: f64) -> Self {
        let estimand = self.next(Transform::Identity, start);
        self.blank.coefficients.push(Coefficient::new(Coefficient::MEAN, name, estimand));
        self
    }

    /// Names the `transform` of the next coordinate as a parameter. `start` is on the natural scale.
    #[must_use]
    pub fn parameter(mut self, name: &str, transform: Transform, start: f64) -> Self {
        let estimand = self.next(transform, start);
        self.blank.parameters.push(Parameter::new(name, estimand));
        self
    }

    fn next(&mut self, transform: Transform, start: f64) -> Estimand {
        self.blank.theta.push(transform.predictor(start));
        Estimand::coordinate(self.blank.theta.len() - 1, transform)
    }

    /// The coefficients, each of which knows how it depends on the coordinates.
    pub fn coefficients(&self) -> &[Coefficient] {
        &self.blank.coefficients
    }

    /// Maximises a full or penalised log-likelihood. The covariance is the inverse of its curvature.
    pub fn fit(&self, objective: &dyn Objective) -> Result<Estimates> {
        if self.settings.vcov.is_some_and(|vcov| vcov != Vcov::Observed) {
            return Err(Error::refused("this covariance needs scores: use `fit_with_scores`"));
        }
        self.solve(objective, Vcov::Observed, |theta| Matrix::zeros(theta.len(), 0))
    }

    /// Maximises a composite log-likelihood. `scores` gives the gradients of its independent units
    /// at the estimate, and the covariance is by default Godambe's sandwich of them.
    pub fn fit_with_scores<U: Units>(
        &self,
        objective: &dyn Objective,
        scores: impl FnOnce(&[f64]) -> U,
    ) -> Result<Estimates> {
        match self.settings.vcov.unwrap_or(Vcov::Robust) {
            vcov @ (Vcov::Expected | Vcov::Bootstrap | Vcov::Cluster) => {
                Err(Error::refused(format!(
                    "an objective and its scores give no {vcov} covariance: use the robust one"
                )))
            }
            vcov => self.solve(objective, vcov, scores),
        }
    }

    fn solve<U: Units>(
        &self,
        objective: &dyn Objective,
        vcov: Vcov,
        scores: impl FnOnce(&[f64]) -> U,
    ) -> Result<Estimates> {
        let (settings, mut fit) = (&self.settings, self.blank.clone());
        settings.check()?;
        self.check_dimension("the objective", objective.dimension())?;
        let start = fit.start_at(&fit.theta, &settings.start)?;
        let constraints = Constraints::parse(&settings.constraints, &fit, start.len())?;
        let options = Options { constraints: constraints.on_theta.clone(), ..settings.options() };
        let count = settings.starts.unwrap_or(DEFAULT_STARTS);
        let starts = Starts { count, seed: settings.seed, ..Starts::default() };
        let search = maximise_from_several(objective, &start, &starts, &options)
            .map_err(ModelError::from)?;
        let solution = &search.best;

        fit.theta.clone_from(&solution.theta);
        constraints.report(solution, &mut fit);
        let maxima = search.maxima.iter().filter(|end| end.converged());
        fit.note_maxima(maxima.map(|maximum| maximum.value).collect());
        let mut verdict = Verdict::new(solution, &options.constraints);
        verdict.conclude(&mut fit);
        if !fit.has(Code::Unbounded) {
            fit.criterion = Criterion::Objective { value: solution.value };
        }
        if let Some(bread) = verdict.inverse(&solution.information, &fit) {
            let units = scores(&solution.theta);
            self.check_dimension("a score", units.dimension())?;
            Sandwich { bread: &bread, parameters: verdict.free(), units: &units, clusters: &[] }
                .apply(vcov, &mut fit)?;
        }
        fit.summarise(settings.level);
        let description = Description { title: self.title.clone(), ..Description::default() };
        Ok(Estimates { description, fit })
    }

    fn check_dimension(&self, what: &str, dimension: usize) -> Result<()> {
        let named = self.blank.theta.len();
        if dimension == named {
            return Ok(());
        }
        Err(Error::refused(format!("{what} has {dimension} coordinates, but {named} are named")))
    }
}
