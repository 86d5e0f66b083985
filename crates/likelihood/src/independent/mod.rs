//! Fits independent rows by least squares, quasi-likelihood, or maximum or restricted likelihood.

mod least_squares;
mod maximum;
mod scores;
mod statistics;

use loglik_families::{Information, Support};
use loglik_optim::{Constraint, Objective, Options, Order, Starts, Sums};

pub use scores::RowScores;

use crate::{
    Constraints, Error, Estimate, Estimator, Fit, Frame, Likelihood, Method, Problem, Refit,
    Result, Settings,
};

/// The starting points of a likelihood that is not concave.
const DEFAULT_STARTS: usize = 5;

/// A regression of independent rows, with its method.
pub struct Independent {
    problem: Problem,
    method: Method,
    settings: Settings,
    constraints: Constraints,
}

impl Independent {
    /// Least squares for the families whose tables users know from it, and otherwise maximum likelihood.
    pub fn default_method(problem: &Problem) -> Method {
        if problem.has_least_squares() { Method::LeastSquares } else { Method::Ml }
    }

    /// Fits `problem`. [`Method::Quasi`] is for one that assumes only a variance.
    pub fn fit(problem: Problem, method: Method, settings: &Settings) -> Result<(Fit, Self)> {
        check_method(&problem, method)?;
        let mut fit = problem.blank_fit(method);
        let constraints =
            Constraints::parse(&settings.constraints, &fit, problem.predictors.dimension())?;
        let estimator = Self { problem, method, settings: settings.clone(), constraints };
        match method {
            Method::Ml => estimator.maximum_likelihood(&mut fit)?,
            _ => estimator.least_squares(&mut fit)?,
        }
        fit.summarise(settings.level);
        Ok((fit, estimator))
    }

    /// The problem that was fitted.
    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    fn options(&self) -> Options {
        Options { constraints: self.constraints.on_theta.clone(), ..self.settings.options() }
    }

    fn refit_from(&self, request: &Refit<'_>, starts: &Starts) -> Result<Estimate> {
        let options = request.options(&self.options());
        let mut likelihood = self.problem.likelihood();
        likelihood.frequency = request.frequency.or(likelihood.frequency);
        let width = self.problem.predictors.coordinates(0).end;
        let fixes_scale = |given: &Constraint| given.weights.iter().skip(width).any(|w| *w != 0.0);
        if self.method != Method::Ml && !options.constraints.iter().any(fixes_scale) {
            return self.refit_least_squares(&likelihood, request.start, starts, options);
        }
        let solution = likelihood.climb(request.start, starts, &options)?.solution;
        Ok(Estimate { converged: self.problem.has_come_to_rest(&solution), ..solution.into() })
    }

    /// Concave likelihoods pay nothing for the search; others start up to about a standard
    /// deviation of each predictor away.
    fn starts(&self, likelihood: &Likelihood<'_>, start: &[f64]) -> Starts {
        let count = if likelihood.family.is_concave() {
            1
        } else {
            self.settings.starts.unwrap_or(DEFAULT_STARTS)
        };
        let spread = (count > 1).then(|| {
            let (rows, sample) = (self.problem.frame.nobs(), likelihood.sample());
            let (source, ratio) =
                sample.as_ref().map_or((likelihood, 1.0), |(sample, ratio)| (sample, *ratio));
            let information = source.expected_information(start).unwrap_or_default().diagonal();
            let reach = |entry: &f64| {
                Some((rows / (ratio * entry * start.len() as f64)).sqrt()).filter(|x| x.is_finite())
            };
            information.iter().map(|entry| reach(entry).unwrap_or(1.0)).collect()
        });
        let has_outliers = count > 1 && likelihood.family.properties().support == Support::Real;
        let given = Vec::from_iter(has_outliers.then(|| likelihood.central_start()));
        Starts { count, seed: self.settings.seed, spread, given }
    }
}

impl Estimator for Independent {
    fn frame(&self) -> &Frame {
        &self.problem.frame
    }

    fn refit(&self, request: &Refit<'_>) -> Result<Estimate> {
        self.refit_from(request, &Starts::default())
    }

    fn search(&self, request: &Refit<'_>) -> Option<Estimate> {
        let starts = self.starts(&self.problem.likelihood(), request.start);
        (starts.count > 1).then(|| self.refit_from(request, &starts).ok())?
    }

    fn score(&self, theta: &[f64]) -> Option<Sums> {
        let likelihood = Some(self.problem.likelihood())
            .filter(|_| self.problem.family.properties().likelihood)?;
        let closed = likelihood.family.properties().information == Information::Closed;
        Some(match closed {
            true => Sums {
                information: Some(likelihood.expected(theta)),
                ..likelihood.evaluate(theta, Order::Gradient)
            },
            false => likelihood.evaluate(theta, Order::Hessian),
        })
    }

    fn independent_rows(&self) -> Option<&Problem> {
        Some(&self.problem)
    }
}

fn check_method(problem: &Problem, method: Method) -> Result<()> {
    let way_out = match method {
        Method::Quasi if !problem.family.properties().likelihood => return Ok(()),
        Method::Ml if problem.family.properties().likelihood => return Ok(()),
        Method::LeastSquares if problem.has_least_squares() => return Ok(()),
        Method::Reml if problem.is_linear() => return Ok(()),
        Method::LeastSquares => {
            "is for uncensored normal, gamma and inverse-gaussian responses without --scale; use --method ml, or \
             --method quasi to assume only a mean and a variance"
        }
        Method::Reml => {
            "is for an uncensored normal response with the identity link and no --scale; use --method ml"
        }
        Method::Pseudo | Method::PseudoMl => {
            "needs random effects, such as (1 | group), or --family ising; use --method ml"
        }
        Method::Pairwise | Method::Differences => {
            "needs pairs of rows: give --corr with --group or --coords, or use --method ml"
        }
        Method::Quasi | Method::Ml => "does not match what the model assumes of its family",
    };
    Err(Error::Refused(format!("--method {method} {way_out}")))
}
