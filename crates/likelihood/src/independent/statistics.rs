//! The deviances of a fit, and the advice that they prompt.

use loglik_families::{Dispersion, Role, Support};
use loglik_optim::{Options, Solution, maximise};

use crate::{Change, Fit, Likelihood, Method, Problem};

/// Pearson's statistic per degree of freedom beyond which counts are worth a second model.
const OVERDISPERSED: f64 = 1.5;

#[derive(Clone, Copy)]
pub(super) struct NullModel {
    deviance: f64,
    /// Its criterion, which is the log-likelihood where the family has one predictor.
    value: f64,
}

impl Problem {
    /// Records the deviances of a fit of `likelihood`, whose `value` there may be known, with so many
    /// free `parameters`. Notes overdispersion if the standard errors have `trusted` the family's variance.
    pub fn measure_fit(
        &self,
        likelihood: &Likelihood<'_>,
        value: Option<f64>,
        parameters: f64,
        trusted: bool,
        fit: &mut Fit,
    ) {
        if !likelihood.has_deviance() {
            return;
        }
        let null = self.null_model(&fit.theta);
        // With one predictor the deviance is a constant less twice the log-likelihood, which spares a
        // pass over the design, unless the difference is so small that it has lost digits.
        let known = null.zip(value).and_then(|(null, loglik)| {
            let deviance = null.deviance - 2.0 * (loglik - null.value);
            (likelihood.predictors.count() == 1 && deviance > 1e-3 * null.value.abs())
                .then_some(deviance)
        });
        let Some(deviance) = known.or_else(|| likelihood.deviance(&fit.theta)) else { return };
        self.record_deviance(fit, deviance, null);
        let way_out = match likelihood.family.properties().support {
            Support::Count => "--family negbin or --method quasi",
            Support::Proportion if likelihood.response.weight.is_some() => "--method quasi",
            _ => return,
        };
        let df = fit.sample.nobs - parameters;
        if likelihood.predictors.count() == 1 && df > 0.0 && trusted && fit.converged {
            let ratio = likelihood.pearson(&fit.theta) / df;
            if ratio > OVERDISPERSED.max(1.0 + 3.0 * (2.0 / df).sqrt()) {
                fit.notes.push(format!(
                    "The counts vary {ratio:.1} times as much as the family allows, so these standard errors are too \
                     small. Use {way_out}."
                ));
            }
        }
    }

    pub(super) fn record_deviance(&self, fit: &mut Fit, deviance: f64, null: Option<NullModel>) {
        let null_deviance = null.map(|null| null.deviance);
        let normal = self.family.properties().dispersion == Some(Dispersion::Sigma);
        let has_r_squared =
            normal && self.regression.scale.is_none() && fit.method != Method::Quasi;
        fit.statistics.r_squared = null_deviance
            .filter(|null| has_r_squared && *null > 0.0)
            .map(|null| 1.0 - deviance / null);
        (fit.statistics.deviance, fit.statistics.null_deviance) = (Some(deviance), null_deviance);
    }

    /// The fit of the intercept and the offset, with the family's other parameters as fitted.
    pub(super) fn null_model(&self, theta: &[f64]) -> Option<NullModel> {
        let scaled_only = self.family.properties().dispersion.is_some();
        let family =
            self.family.quasi().filter(|_| scaled_only).unwrap_or_else(|| self.family.clone());
        let change = |k: usize| match family.predictors()[k] {
            predictor
                if !matches!(predictor.role, Role::Mean | Role::Level(_) | Role::Threshold(_)) =>
            {
                Change::Hold
            }
            predictor if matches!(predictor.role, Role::Threshold(_)) => Change::Keep,
            predictor if predictor.intercept && self.regression.mean.design.has_intercept() => {
                Change::Constant
            }
            _ => Change::OffsetOnly,
        };
        let predictors = self.predictors.changed(family.predictors().len(), theta, change);
        let null = self.likelihood().with(family.as_ref(), &predictors);
        let options = Options { tolerance: 0.0, ..Options::default() };
        let start = null.start();
        let Solution { theta, value, .. } = maximise(&null, &start, &options).ok()?;
        Some(NullModel { deviance: null.deviance(&theta)?, value })
    }
}
