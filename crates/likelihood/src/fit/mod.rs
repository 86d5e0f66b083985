//! The result of any method: estimates, their covariance, and what they rest on.

mod diagnostic;
mod estimand;
mod extras;
mod method;
mod statistics;

use loglik_linalg::Matrix;
use loglik_optim::Iteration;
use serde::{Deserialize, Serialize};

pub use diagnostic::{Code, Diagnostic};
pub use estimand::{Coefficient, Divergence, Estimand, Parameter, Summary};
pub use extras::{PathPoint, RandomEffect, SmoothTerm};
pub use method::{Interval, Method, Vcov};
pub use statistics::{Criterion, Grouping, Sample, Statistics};

/// A fitted model's numbers. It holds no rows.
///
/// The estimate is `theta`, in the method's own well-conditioned coordinates. Each reported
/// quantity is an [`Estimand`], a monotone function of a linear form in `theta`, so that intervals,
/// tests, profiles and the bootstrap are written once for every method.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fit {
    /// The principle by which the model was fitted.
    pub method: Method,
    /// The estimate. A [`Regression`](crate::Regression)'s coordinates come first.
    pub theta: Vec<f64>,
    /// The covariance of `theta`, zero along what is fixed; absent where none is valid.
    pub covariance: Option<Matrix>,
    /// The inverse of a composite likelihood's curvature. It is no covariance: its ratio to
    /// `covariance` calibrates a likelihood-ratio test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inverse_sensitivity: Option<Matrix>,
    /// How `covariance` was estimated.
    pub vcov: Vcov,
    /// How the intervals were found.
    pub interval: Interval,
    /// The confidence level of the intervals.
    pub level: f64,
    /// The degrees of freedom of t and F tests; absent for z and chi-squared tests.
    pub df: Option<f64>,
    /// The coefficients of every part, without those dropped as collinear.
    pub coefficients: Vec<Coefficient>,
    /// The other parameters, on their natural scale.
    pub parameters: Vec<Parameter>,
    /// What was maximised or solved.
    pub criterion: Criterion,
    /// Measures of fit.
    pub statistics: Statistics,
    /// The rows that were used.
    pub sample: Sample,
    /// Whether the solver reached a solution.
    pub converged: bool,
    /// The solver's iterations.
    pub iterations: usize,
    /// What is wrong with the estimate, at most once for each code. Empty for a sound fit.
    pub diagnostics: Vec<Diagnostic>,
    /// Advice that leaves the estimate as it is.
    pub notes: Vec<String>,
    /// The smooth terms.
    pub smooths: Vec<SmoothTerm>,
    /// The path of a penalty.
    pub path: Vec<PathPoint>,
    /// The values of the maxima, best first, when there are several.
    pub maxima: Vec<f64>,
    /// The predicted random effects, if they were asked for.
    pub random_effects: Vec<RandomEffect>,
    /// The solver's steps, if they were asked for.
    #[serde(skip)]
    pub trace: Vec<Iteration>,
}

impl Fit {
    /// A converged fit with nothing reported, for a method to fill in and then [`summarise`](Self::summarise).
    pub fn new(method: Method, theta: Vec<f64>, criterion: Criterion, sample: Sample) -> Self {
        Self {
            method,
            theta,
            covariance: None,
            inverse_sensitivity: None,
            vcov: Vcov::Observed,
            interval: Interval::Wald,
            level: 0.95,
            df: None,
            coefficients: Vec::new(),
            parameters: Vec::new(),
            criterion,
            statistics: Statistics::default(),
            sample,
            converged: true,
            iterations: 0,
            diagnostics: Vec::new(),
            notes: Vec::new(),
            smooths: Vec::new(),
            path: Vec::new(),
            maxima: Vec::new(),
            random_effects: Vec::new(),
            trace: Vec::new(),
        }
    }

    /// Computes every estimate, standard error, test and Wald interval from `theta` and
    /// `covariance`. A coefficient's own degrees of freedom, where set, come before the fit's.
    pub fn summarise(&mut self, level: f64) {
        (self.level, self.interval) = (level, Interval::Wald);
        let covariance = self.covariance.as_ref();
        for coefficient in &mut self.coefficients {
            let df = coefficient.summary.df.or(self.df);
            coefficient.summary = match coefficient.diverges {
                Some(_) => Summary::default(),
                None if coefficient.on_bound => {
                    coefficient.estimand.summary(&self.theta, None, None, level)
                }
                None => coefficient.estimand.summary(&self.theta, covariance, df, level),
            };
        }
        for parameter in &mut self.parameters {
            let covariance = covariance.filter(|_| !parameter.on_bound);
            parameter.summary = match parameter.diverges {
                Some(fate) => parameter.limit(fate),
                None => parameter.estimand.summary(&self.theta, covariance, None, level).untested(),
            };
        }
    }

    /// Records a diagnostic, joining it to any earlier one of the same code.
    pub fn diagnose(&mut self, code: Code, message: impl Into<String>, terms: Vec<String>) {
        let message = message.into();
        self.converged &= !code.is_failure();
        match self.diagnostics.iter_mut().find(|earlier| earlier.code == code) {
            Some(earlier) => earlier.absorb(&message, terms),
            None => self.diagnostics.push(Diagnostic { code, message, terms }),
        }
    }

    /// Records the values of the distinct maxima that a search found, best first, if there are several.
    pub fn note_maxima(&mut self, maxima: Vec<f64>) {
        if maxima.len() > 1 {
            let message = format!(
                "There are at least {} maxima, and the highest is reported. A larger --starts searches further.",
                maxima.len()
            );
            self.diagnose(Code::MultipleMaxima, message, Vec::new());
            self.maxima = maxima;
        }
    }

    /// Whether there is a diagnostic of this kind.
    pub fn has(&self, code: Code) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.code == code)
    }

    /// The reason why the estimate does not exist or was not reached, if there is one.
    pub fn failure(&self) -> Option<&Diagnostic> {
        self.diagnostics.iter().find(|diagnostic| diagnostic.code.is_failure())
    }

    /// The first coefficient with this [name](Coefficient::name), or else with this term.
    pub fn coefficient(&self, name: &str) -> Option<&Coefficient> {
        let named = self.coefficients.iter().find(|coefficient| coefficient.name() == name);
        named.or_else(|| self.coefficients.iter().find(|coefficient| coefficient.term == name))
    }

    /// The first parameter with this name, such as `sigma`.
    pub fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters.iter().find(|parameter| parameter.name == name)
    }

    /// Akaike's criterion, where there is a likelihood.
    pub fn aic(&self) -> Option<f64> {
        self.criterion.penalised(2.0)
    }

    /// Schwarz's criterion, where there is a likelihood.
    pub fn bic(&self) -> Option<f64> {
        self.criterion.penalised(self.sample.nobs.ln())
    }
}
