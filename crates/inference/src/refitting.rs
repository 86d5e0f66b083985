//! Fitting again under constraints, and how far the criterion then falls.

use loglik_families::{Dispersion, Family};
use loglik_likelihood::{
    Criterion, Estimate, Estimator, Fit, Method, Problem, Refit, Regression, Result,
};
use loglik_optim::Constraint;

use crate::Inference;
use crate::inference::refused;

/// Two maxima whose falls are this close are the same one.
const SAME_FALL: f64 = 1e-5;

/// A fit whose criterion can be compared between estimates, as a likelihood can.
pub(crate) struct Refitting<'a> {
    pub(crate) fit: &'a Fit,
    pub(crate) estimator: &'a dyn Estimator,
    /// The rows of a fit that minimises a deviance, and then estimates a dispersion.
    deviance_of: Option<&'a Problem>,
    /// The maximum, which a corrected estimate has left.
    pub(crate) top: Estimate,
    height: f64,
}

impl<'a> Inference<'a> {
    /// Refuses `what` where the fall of the criterion does not have its usual distribution.
    pub(crate) fn refitting(
        &self,
        estimator: &'a dyn Estimator,
        what: &str,
        way_out: &str,
    ) -> Result<Refitting<'a>> {
        let fit = self.fit;
        self.covariance(what)?;
        if !fit.vcov.is_model_based() {
            return Err(refused(format!(
                "{what} trusts the model's own variance, which the {} covariance of this fit does not; {way_out}",
                fit.vcov
            )));
        }
        let no_criterion = || {
            let method = fit.method;
            refused(format!("{what} needs a likelihood, which --method {method} lacks; {way_out}"))
        };
        if matches!(fit.method, Method::Pseudo | Method::PseudoMl) {
            return Err(no_criterion());
        }
        if !fit.smooths.is_empty() {
            return Err(refused(format!(
                "{what} is not valid beside smooth terms, whose flexibility the data chose; use Wald tests and \
                 intervals, or write the curves with ns()"
            )));
        }
        let deviance_of = estimator.independent_rows().filter(|_| fit.df.is_some());
        let top = estimator.refit(&Refit::new(&fit.theta, &[]))?;
        let mut refitting = Refitting { fit, estimator, deviance_of, top, height: 0.0 };
        refitting.height = -refitting.fall(&refitting.top).ok_or_else(no_criterion)?;
        Ok(refitting)
    }
}

impl Refitting<'_> {
    /// The outcome of a request; none if the climb failed.
    pub(crate) fn meet(&self, request: &Refit<'_>) -> Result<Option<Estimate>> {
        Ok(Some(self.estimator.refit(request)?).filter(Estimate::is_at_rest))
    }

    /// The estimate under further constraints; none if the climb failed.
    pub(crate) fn under(
        &self,
        constraints: &[Constraint],
        start: &[f64],
    ) -> Result<Option<Estimate>> {
        self.meet(&Refit::new(start, constraints))
    }

    /// Another maximum under the same constraints, if a search finds one whose fall is less than that `found`.
    pub(crate) fn rival(&self, constraints: &[Constraint], found: f64) -> Option<Estimate> {
        let request = Refit::new(&self.top.theta, constraints);
        let rival = self.estimator.search(&request).filter(Estimate::is_at_rest)?;
        (self.fall(&rival)? < found - SAME_FALL).then_some(rival)
    }

    /// The estimate under further constraints, or a [`rival`](Self::rival) that is higher.
    pub(crate) fn best_under(&self, constraints: &[Constraint], start: &[f64]) -> Option<Estimate> {
        let estimate = self.under(constraints, start).ok()?;
        let found = estimate.as_ref().and_then(|estimate| self.fall(estimate));
        self.rival(constraints, found.unwrap_or(f64::INFINITY)).or(estimate)
    }

    /// Twice the fall of the log-likelihood from its maximum. Where a dispersion is estimated apart,
    /// the rise of the deviance over that dispersion, whose reference is then t or F.
    pub(crate) fn fall(&self, estimate: &Estimate) -> Option<f64> {
        let level = match (self.deviance_of, self.residual_df()) {
            (Some(problem), _) => {
                let scale = dispersion(self.fit, &problem.regression, problem.family.as_ref());
                problem.likelihood().deviance(&estimate.theta)? / scale
            }
            // The normal likelihood at its best variance is a power of the sum of squares.
            (None, Some(df)) => {
                df * (2.0 * (self.top.value? - estimate.value?) / self.fit.sample.nobs).exp_m1()
            }
            (None, None) => -2.0 * estimate.value?,
        };
        Some(level + self.height).filter(|fall| !fall.is_nan())
    }

    /// The degrees of freedom of the dispersion that the fall is measured in, if there is one.
    pub(crate) fn residual_df(&self) -> Option<f64> {
        self.fit
            .df
            .filter(|_| self.deviance_of.is_some() || self.fit.method == Method::LeastSquares)
    }

    /// Whether the criterion compares different values of the coefficients.
    pub(crate) fn compares_coefficients(&self) -> bool {
        self.deviance_of.is_some() || !matches!(self.fit.criterion, Criterion::Restricted { .. })
    }

    /// Whether it compares different values of the other parameters.
    pub(crate) fn compares_parameters(&self) -> bool {
        self.residual_df().is_none()
    }
}

/// The multiple of the variance function that the fit estimates, or 1 if there is none.
pub(crate) fn dispersion(fit: &Fit, regression: &Regression, family: &dyn Family) -> f64 {
    let value = |name| fit.parameter(name).map(|parameter| parameter.estimand.value(&fit.theta));
    let found = match family.properties().dispersion.filter(|_| regression.scale.is_none()) {
        Some(Dispersion::Sigma) => value("sigma").map(|sigma| sigma * sigma),
        Some(Dispersion::Shape) => value("shape").map(f64::recip),
        Some(Dispersion::Plain) => None,
        None if family.properties().likelihood => Some(1.0),
        None => None,
    };
    found.or_else(|| value("dispersion")).unwrap_or(1.0)
}
