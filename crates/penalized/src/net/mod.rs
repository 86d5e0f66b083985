//! The lasso, ridge and elastic net, at one weight, along a path, or by cross-validation.
//! Source: Zou and Hastie (2005), JRSS B 67; Friedman, Hastie and Tibshirani (2010), J. Stat. Softw. 33.

mod active_set;
mod blockwise;
mod boundaries;
mod columns;
mod deviance;
mod dual;
mod free_parts;
mod gradients;
mod minimum;
mod options;
mod path;
mod quadratic;
mod screen;
mod step;
mod subset;
mod validation;

use std::collections::BTreeSet;

use loglik_families::Role;
use loglik_likelihood::{
    Change, Code, Criterion, Error, Estimate, Estimator, Fit, Formulas, Frame, Independent, Method,
    PathPoint, Problem, Refit, Resampling, Result, Settings,
};
use loglik_linalg::Basis;
use loglik_table::Table;

pub use options::{Lambda, NetOptions};
use path::Walker;
use subset::Point;

/// The number of weights on a path.
const PATH_LENGTH: usize = 100;
const NO_INFERENCE: &str =
    "a penalty shrinks and selects the coefficients, so tests and intervals for them are not valid";

/// A regression under the elastic net.
pub struct ElasticNet {
    problem: Problem,
}

impl ElasticNet {
    /// Minimises `deviance / 2n + lambda (alpha |b|_1 + (1 - alpha) |b|^2 / 2)` over columns of variance 1.
    pub fn fit(
        formulas: &Formulas,
        table: &Table,
        options: &NetOptions,
        settings: &Settings,
    ) -> Result<(Fit, Self)> {
        options.check(settings)?;
        let spreads = std::cell::OnceCell::new();
        let problem = Problem::with_basis(formulas, table, &|design, frame| {
            let (centres, deviations) = columns::moments(design, frame.frequency.as_deref());
            let scales: Vec<f64> =
                deviations.iter().map(|&spread| if spread > 0.0 { spread } else { 1.0 }).collect();
            spreads.get_or_init(|| deviations);
            Ok(Basis::standardised(design, &centres, &scales))
        })?;
        let model = Model::new(&problem, options, spreads.into_inner().unwrap_or_default())?;
        let method = match formulas.assumption {
            loglik_likelihood::Assumption::Distribution => Independent::default_method(&problem),
            _ => Method::Quasi,
        };
        let mut fit = problem.blank_fit(method);
        // A dispersion that no likelihood estimated is not worth reporting.
        fit.parameters.retain(|_| model.predictors.count() == problem.predictors.count());
        model.estimate(options, settings, &mut fit)?;
        fit.summarise(settings.level);
        Ok((fit, Self { problem }))
    }

    /// The problem that was fitted.
    pub fn problem(&self) -> &Problem {
        &self.problem
    }
}

impl Estimator for ElasticNet {
    fn frame(&self) -> &Frame {
        &self.problem.frame
    }

    fn refit(&self, _: &Refit<'_>) -> Result<Estimate> {
        Err(Error::Refused(format!("{NO_INFERENCE}; fit without --penalty")))
    }

    fn resampling(&self) -> Resampling<'_> {
        Resampling::Refused(NO_INFERENCE)
    }
}

/// A problem as the penalty sees it.
struct Model<'a> {
    problem: &'a Problem,
    /// The family whose value is minus half the deviance, up to a constant.
    family: std::sync::Arc<dyn loglik_families::Family>,
    predictors: loglik_likelihood::Predictors,
    /// How many leading predictors are the formula's, and so are penalised.
    penalised: usize,
    /// Each column's share of the penalty: 1, or 0 if it is free, or infinite if it is constant.
    factors: Vec<f64>,
    /// The standard deviation of each of the design's columns.
    deviations: Vec<f64>,
    alpha: f64,
}

impl<'a> Model<'a> {
    fn new(problem: &'a Problem, options: &NetOptions, deviations: Vec<f64>) -> Result<Self> {
        let by_deviance = Independent::default_method(problem) == Method::LeastSquares;
        let (family, predictors) = match problem.family.quasi().filter(|_| by_deviance) {
            Some(quasi) => (quasi, problem.predictors.changed(1, &[], |_| Change::Keep)),
            None => (problem.family.clone(), problem.predictors.clone()),
        };
        let of_formula = |predictor: &&loglik_families::Predictor| {
            matches!(predictor.role, Role::Mean | Role::Level(_))
        };
        let penalised = family.predictors().iter().take_while(of_formula).count();
        let factors =
            columns::factors(&problem.regression.mean, &options.unpenalized, &deviations)?;
        if !factors.contains(&1.0) {
            return Err(Error::Refused("the formula has no column for the penalty to shrink; add one, or leave out --penalty".into()));
        }
        Ok(Self {
            problem,
            family,
            predictors,
            penalised,
            factors,
            deviations,
            alpha: options.alpha,
        })
    }

    fn estimate(&self, options: &NetOptions, settings: &Settings, fit: &mut Fit) -> Result<()> {
        let mut walker =
            Walker::new(self, self.problem.frame.frequency.as_deref(), self.factors.clone())?;
        if let Some(failed) = walker.failed_start(fit) {
            *fit = failed;
            return Ok(());
        }
        let origin = walker.origin();
        let lambdas = self.lambdas(options, origin.lambda);
        let points = walker.walk(&lambdas, None)?;
        if !matches!(options.lambda, Lambda::Value(_)) {
            fit.path = self.describe_path(&points, walker.deviance_shift(), fit);
        }
        let last = points.last().unwrap_or(&origin);
        let (start, lambda, unreached) = match options.lambda {
            Lambda::Value(lambda) => (last, lambda, None),
            Lambda::Cv | Lambda::CvOneSe if !points.is_empty() => {
                let chosen =
                    &points[validation::choose(self, options, settings.seed, &lambdas, fit)?];
                (chosen, chosen.lambda, None)
            }
            _ => {
                fit.notes.push("The coefficients are those at the end of the path; --lambda cv chooses a point on it.".into());
                (last, last.lambda, lambdas.get(points.len()).copied())
            }
        };
        let (point, solution) = walker.polish(start, lambda, settings)?;
        let deviance = walker.deviance_shift() - 2.0 * point.loglik;
        fit.theta = self.with_dispersion(point.dense(self.predictors.dimension()), deviance);
        fit.criterion = Criterion::Objective { value: solution.value };
        (fit.statistics.lambda, fit.statistics.deviance) = (Some(point.lambda), Some(deviance));
        fit.iterations =
            points.iter().map(|point| point.iterations).sum::<usize>() + solution.iterations;
        fit.trace = solution.trace;
        if let Some(lambda) = unreached.or((!point.converged).then_some(lambda)) {
            let (low, high) = self.family.domain();
            let has_edge = low.is_finite() || high.is_finite();
            let message = format!(
                "The solver did not reach a minimum at lambda = {lambda:.3e}; use a larger --lambda or --lambda-min-ratio{}.",
                if has_edge { ", or a link under which no mean is impossible" } else { "" }
            );
            fit.diagnose(Code::NotConverged, message, Vec::new());
        }
        if point.converged {
            free_parts::judge(self, fit);
        }
        fit.notes.push(format!("No standard errors are shown: {NO_INFERENCE}."));
        Ok(())
    }

    /// The weights to visit, from the largest down. A single one is approached in a few long steps.
    fn lambdas(&self, options: &NetOptions, largest: f64) -> Vec<f64> {
        if let Lambda::Value(last) = options.lambda {
            let steps = std::iter::successors(Some(largest), |lambda| Some(0.8 * lambda));
            let steps =
                steps.take_while(|&lambda| self.alpha > 0.0 && lambda > last.max(1e-4 * largest));
            return steps.chain([last]).collect();
        }
        let wide = self.factors.iter().filter(|&&factor| factor > 0.0).count() as f64
            > self.problem.frame.nobs();
        let ratio = options.min_ratio.unwrap_or(if wide { 1e-2 } else { 1e-4 });
        (0..PATH_LENGTH)
            .map(|step| largest * ratio.powf(step as f64 / (PATH_LENGTH - 1) as f64))
            .collect()
    }

    /// Completes the regression's coordinates with a dispersion, so that the model can be drawn from.
    fn with_dispersion(&self, mut theta: Vec<f64>, deviance: f64) -> Vec<f64> {
        let lacking = theta.len() < self.problem.predictors.dimension();
        if let Some(form) = self.problem.family.properties().dispersion.filter(|_| lacking) {
            theta.push(
                form.predictor((deviance / self.problem.frame.nobs()).max(f64::MIN_POSITIVE)),
            );
        }
        theta
    }

    fn describe_path(&self, points: &[Point], deviance_shift: f64, fit: &Fit) -> Vec<PathPoint> {
        let intercept = self.predictors.design(0).intercept();
        // Most coefficients of a wide model are zero, so only those that a coordinate enters are visited.
        let mut entered = vec![Vec::new(); self.problem.predictors.dimension()];
        for (place, coefficient) in fit.coefficients.iter().enumerate() {
            coefficient.estimand.weights.iter().for_each(|&(index, _)| entered[index].push(place));
        }
        let describe = |point: &Point| {
            let theta = point.dense(entered.len());
            let places: BTreeSet<usize> =
                point.theta.iter().flat_map(|&(index, _)| entered[index].iter().copied()).collect();
            let values = places
                .into_iter()
                .map(|place| (place, fit.coefficients[place].estimand.value(&theta)));
            let counts = |&&(index, _): &&(usize, f64)| {
                self.column_of(index).is_some_and(|column| Some(column) != intercept)
            };
            PathPoint {
                lambda: point.lambda,
                nonzero: point.theta.iter().filter(counts).count(),
                deviance: deviance_shift - 2.0 * point.loglik,
                cv_deviance: None,
                cv_std_error: None,
                coefficients: values.filter(|(_, value)| *value != 0.0).collect(),
            }
        };
        loglik_blocks::map(points.len(), |place| describe(&points[place]))
    }

    /// The column behind a coordinate of the formula's predictors.
    fn column_of(&self, coordinate: usize) -> Option<usize> {
        (coordinate < self.penalised * self.factors.len()).then(|| coordinate % self.factors.len())
    }
}
