//! Flags for standard errors, tests and intervals.

use clap::Args;
use loglik::{Interval, Spec, Vcov};

use super::values::{choice, count, level};
use crate::failure::Failure;
use crate::{Result, progress};

#[derive(Args, Debug)]
#[command(next_help_heading = "Inference")]
pub(crate) struct Inference {
    /// The covariance of the estimates [default: the method's own]
    #[arg(long, value_name = "KIND", value_parser = choice!(Vcov))]
    vcov: Option<Vcov>,

    /// Cluster the standard errors by one column or by two, as G or G,H
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    cluster: Vec<String>,

    /// How the confidence intervals are found
    #[arg(long, value_name = "KIND", default_value = "wald", value_parser = choice!(Interval))]
    ci: Interval,

    /// The resamples of a bootstrap [default: 1000]
    #[arg(long, value_name = "N", value_parser = count)]
    resamples: Option<usize>,

    /// Remove the first-order (Cox-Snell) bias of the estimates
    #[arg(long)]
    bias_correct: bool,

    /// The confidence level
    #[arg(long, default_value_t = 0.95, value_parser = level)]
    level: f64,
}

impl Inference {
    pub(crate) fn apply(&self, spec: &mut Spec) -> Result {
        spec.regression.rows.clusters = self.cluster.clone();
        (spec.settings.vcov, spec.settings.level) = (self.vcov, self.level);
        let refinement = &mut spec.refinement;
        (refinement.interval, refinement.bias_correct) = (self.ci, self.bias_correct);
        refinement.progress = progress::refitting();
        if let Some(resamples) = self.resamples {
            if self.ci != Interval::Bootstrap && self.vcov != Some(Vcov::Bootstrap) {
                return Err(Failure::Usage(
                    "--resamples needs --ci bootstrap or --vcov bootstrap".into(),
                ));
            }
            refinement.resamples = resamples;
        }
        Ok(())
    }
}
