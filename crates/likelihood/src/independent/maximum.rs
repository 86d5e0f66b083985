//! Maximum likelihood for every parameter at once.

use loglik_families::Information;
use loglik_optim::Solution;

use super::{Independent, RowScores};
use crate::{
    Code, Criterion, Error, Fit, Likelihood, Result, Sandwich, Summit, Vcov, Verdict, no_start,
};

impl Independent {
    pub(super) fn maximum_likelihood(&self, fit: &mut Fit) -> Result<()> {
        let vcov = self.problem.frame.vcov(self.settings.vcov, Vcov::Observed)?;
        let likelihood = self.problem.likelihood();
        if vcov == Vcov::Expected
            && likelihood.family.properties().information == Information::Unknown
        {
            return Err(Error::Refused(
                "censored rows have no expected information, since the model does not say how they came to be \
                 censored; use --vcov observed"
                    .into(),
            ));
        }
        let start = match self.problem.has_least_squares() {
            true => self.least_squares_start(fit)?,
            false => Some(fit.start_at(&likelihood.start(), &self.settings.start)?),
        };
        let Some(start) = start else { return Ok(()) };
        let summit = likelihood
            .climb(&start, &self.starts(&likelihood, &start), &self.options())
            .map_err(no_start)?;
        let Solution { theta, value, information, .. } = &summit.solution;
        fit.theta.clone_from(theta);
        let verdict = self.judge(&likelihood, &summit, &start, fit);
        if !fit.has(Code::Unbounded) {
            fit.criterion =
                Criterion::Likelihood { loglik: *value, parameters: verdict.free() as f64 };
            self.problem.measure_fit(
                &likelihood,
                Some(*value),
                theta.len() as f64,
                vcov.is_model_based(),
                fit,
            );
        }
        let expected = (vcov == Vcov::Expected).then(|| likelihood.expected(theta));
        let Some(bread) = verdict.inverse(expected.as_ref().unwrap_or(information), fit) else {
            return Ok(());
        };
        let units = &RowScores { likelihood, theta, dispersion: 1.0 };
        Sandwich {
            bread: &bread,
            parameters: verdict.free(),
            units,
            clusters: &self.problem.frame.clusters,
        }
        .apply(vcov, fit)
    }

    /// Writes into the fit all that the end of the climb shows.
    pub(super) fn judge<'a>(
        &self,
        likelihood: &Likelihood<'_>,
        summit: &'a Summit,
        start: &[f64],
        fit: &mut Fit,
    ) -> Verdict<'a> {
        self.constraints.report(&summit.solution, fit);
        if summit.solution.active.iter().any(|&index| index >= self.constraints.on_theta.len()) {
            let message = format!(
                "The maximum is on the edge of the mean's range, which the {} link allows some rows to reach. \
                 Standard errors take those rows as held there; another link avoids the edge.",
                likelihood.family.link()
            );
            fit.diagnose(Code::Boundary, message, Vec::new());
        }
        fit.note_maxima(summit.maxima.clone());
        Verdict::of_rows(likelihood, summit, start, fit)
    }
}
