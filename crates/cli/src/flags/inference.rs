//! Flags for standard errors, tests and intervals.

use clap::Args;
use loglik::{Spec, Vcov};

use super::values::{choice, level};

#[derive(Args, Debug)]
#[command(next_help_heading = "Inference")]
pub(crate) struct Inference {
    /// The covariance of the estimates [default: the method's own]
    #[arg(long, value_name = "KIND", value_parser = choice!(Vcov))]
    vcov: Option<Vcov>,

    /// Cluster the standard errors by one column or by two, as G or G,H
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    cluster: Vec<String>,

    /// The confidence level
    #[arg(long, default_value_t = 0.95, value_parser = level)]
    level: f64,
}

impl Inference {
    pub(crate) fn apply(&self, spec: &mut Spec) {
        spec.regression.rows.clusters = self.cluster.clone();
        (spec.settings.vcov, spec.settings.level) = (self.vcov, self.level);
    }
}
