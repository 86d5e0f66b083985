//! What can replace a fit's Wald intervals, its covariance or its estimate while the rows are at hand.

mod bias;
mod bootstrap;
mod profile;
mod types;
mod walk;

use std::sync::atomic::{AtomicU64, Ordering};

use loglik_likelihood::{Estimator, Fit, Interval, Model, Result, Vcov};

pub use types::{Profile, Refinement};

use crate::Inference;

/// The limits of each coefficient and then each parameter; none where the Wald ones stay.
type NewLimits = Vec<Option<(Option<f64>, Option<f64>)>>;

impl Refinement {
    /// Applies the bootstrap, the profiles and the correction of bias that are asked for. A fit
    /// without an estimate gets only a note.
    pub fn apply(
        &self,
        fit: &mut Fit,
        model: &dyn Model,
        estimator: &dyn Estimator,
        seed: u64,
    ) -> Result<()> {
        let resampled = fit.vcov == Vcov::Bootstrap || self.interval == Interval::Bootstrap;
        if !resampled && !self.bias_correct && self.interval == Interval::Wald {
            return Ok(());
        }
        let Ok(inference) = Inference::new(fit, model) else {
            let note = "Without an estimate there is no profile, bootstrap or correction of bias; \
                        any standard errors and intervals are the plain ones.";
            fit.notes.push(note.into());
            fit.vcov = if fit.vcov == Vcov::Bootstrap { Vcov::Observed } else { fit.vcov };
            return Ok(());
        };
        let mut notes = Vec::new();
        let corrected = self.bias_correct.then(|| bias::corrected(fit, estimator, &mut notes));
        let corrected = corrected.transpose()?;
        let profiled = self.interval == Interval::Profile;
        let limits = profiled.then(|| profile::limits(&inference, estimator, self, &mut notes));
        let mut limits = limits.transpose()?;
        if resampled {
            let resamples = bootstrap::resample(&inference, estimator, self, seed)?;
            notes.extend(resamples.notes(fit.level, self.interval));
            if self.interval == Interval::Bootstrap {
                limits = Some(resamples.percentiles(fit));
            }
            if fit.vcov == Vcov::Bootstrap {
                resamples.replace_covariance(fit);
            }
        }
        if let Some(theta) = corrected {
            fit.theta = theta;
        }
        if self.bias_correct || fit.vcov == Vcov::Bootstrap {
            fit.summarise(fit.level);
        }
        let coefficients = fit.coefficients.iter_mut().map(|x| &mut x.summary);
        let summaries = coefficients.chain(fit.parameters.iter_mut().map(|x| &mut x.summary));
        for (summary, limits) in summaries.zip(limits.into_iter().flatten()) {
            (summary.conf_low, summary.conf_high) =
                limits.unwrap_or((summary.conf_low, summary.conf_high));
        }
        fit.interval = self.interval;
        fit.notes.append(&mut notes);
        Ok(())
    }

    /// Runs `count` tasks in parallel, reporting each as it ends.
    fn run<T: Send>(&self, count: usize, task: impl Fn(usize) -> T + Sync) -> Vec<T> {
        let done = AtomicU64::new(0);
        loglik_blocks::map(count, |index| {
            let result = task(index);
            if let Some(progress) = &self.progress {
                progress.report(done.fetch_add(1, Ordering::Relaxed) + 1, Some(count as u64));
            }
            result
        })
    }
}
