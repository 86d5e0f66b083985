//! What can replace a fit's Wald intervals, its covariance or its estimate while the rows are at hand.

mod bias;
mod bootstrap;
mod profile;
mod types;

use std::sync::atomic::{AtomicU64, Ordering};

use loglik_likelihood::{Coefficient, Estimator, Fit, Interval, Model, Result, Vcov};

pub use types::{Profile, Ratio, Refinement};

use crate::Inference;
use crate::inference::refused;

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
        if corrected.is_some() || fit.vcov == Vcov::Bootstrap {
            fit.theta = corrected.unwrap_or_else(|| fit.theta.clone());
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

/// The exponential of each coefficient with its limits, or none for one that is no ratio's
/// logarithm, as a threshold is not. Refuses a model whose link gives no ratios.
pub fn ratios(fit: &Fit, model: &dyn Model) -> Result<Vec<Option<Ratio>>> {
    if model.network().is_some() {
        return Ok(fit.coefficients.iter().map(|own| Some(ratio_of(own))).collect());
    }
    let regression = model.regression().ok_or_else(|| {
        refused("--exponentiate needs a log or logit link, and this model has none; `test 'exp(b)'` gives one ratio")
    })?;
    let family = regression.build_family()?;
    if family.properties().ratio.is_none() {
        return Err(refused(format!(
            "--exponentiate needs a log or logit link: the exponential of a coefficient means nothing \
             under the {} link; `margins` gives effects on the response's scale",
            family.link()
        )));
    }
    let multinomial = regression.family.kind.labels() == loglik_families::Labels::Unordered;
    let ratio = |own: &Coefficient| (multinomial || own.part != "threshold").then(|| ratio_of(own));
    Ok(fit.coefficients.iter().map(ratio).collect())
}

fn ratio_of(Coefficient { summary, .. }: &Coefficient) -> Ratio {
    let exp = |value: Option<f64>| value.map(f64::exp).filter(|ratio| ratio.is_finite());
    Ratio { ratio: exp(summary.estimate), low: exp(summary.conf_low), high: exp(summary.conf_high) }
}
