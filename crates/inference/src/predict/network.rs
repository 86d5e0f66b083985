//! Predictions for a network: each node's chance of being on, given the others.

use loglik_families::Transform;
use loglik_likelihood::{Estimand, Network, Result, Summary};
use loglik_table::Table;

use crate::inference::refused;
use crate::{Band, Inference, Limits, PredictOptions, Predictions, Scale};

impl Inference<'_> {
    pub(super) fn predict_nodes(
        &self,
        network: &dyn Network,
        table: &Table,
        options: &PredictOptions,
    ) -> Result<Predictions> {
        if options.interval == Some(Band::Prediction) {
            return Err(refused(
                "a new value of a node is 0 or 1, so it has no useful interval; use --interval confidence",
            ));
        }
        let covariance = options.interval.map(|_| self.covariance("--interval")).transpose()?;
        let (levels, level) = (network.names(), self.level(options.level)?);
        let transform =
            if options.scale == Scale::Link { Transform::Identity } else { Transform::Logit };
        let (mut estimate, mut limits) = (Vec::new(), covariance.map(|_| Limits::default()));
        for values in network.observe(table)? {
            for node in 0..levels.len() {
                let chance = values
                    .as_ref()
                    .map(|values| Estimand { transform, ..network.log_odds(values, node) });
                let summary = chance.map_or(Summary::default(), |own| {
                    own.summary(&self.fit.theta, covariance, None, level)
                });
                estimate.push(summary.estimate.unwrap_or(f64::NAN));
                if let Some(limits) = &mut limits {
                    limits.std_error.push(summary.std_error.unwrap_or(f64::NAN));
                    limits.conf_low.push(summary.conf_low.unwrap_or(f64::NAN));
                    limits.conf_high.push(summary.conf_high.unwrap_or(f64::NAN));
                }
            }
        }
        Ok(Predictions { levels, estimate, limits })
    }
}
