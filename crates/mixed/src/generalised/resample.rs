//! The rows of a bootstrap's groups, in which each copy of a group has effects of its own.

use std::sync::Arc;

use loglik_blocks::Buffer;
use loglik_families::Family;
use loglik_likelihood::{Likelihood, Observed, Predictors, Problem, Result};

use crate::effects::{Effects, Replication};

/// A mixed model's rows, with each independent group taken some whole number of times.
pub struct Resample {
    /// The random effects of the new rows.
    pub effects: Arc<Effects>,
    predictors: Predictors,
    observed: Observed,
    frequency: Option<Buffer<f64>>,
}

impl Resample {
    /// `frequency` is each row's own frequency times the number of copies of its group.
    pub fn new(problem: &Problem, effects: &Effects, frequency: &[f64]) -> Result<Self> {
        let own = problem.frame.frequency.as_ref();
        let replication = Replication::new(frequency, own.map(|own| &own[..]));
        let rows = replication.rows();
        Ok(Self {
            effects: Arc::new(replication.effects(effects)?),
            predictors: problem.predictors.select(rows),
            observed: problem.observed.select(rows),
            frequency: own.map(|own| own.select(rows)),
        })
    }

    /// The likelihood of the new rows, without their effects.
    pub fn likelihood<'a>(&'a self, family: &'a dyn Family) -> Likelihood<'a> {
        Likelihood::new(family, &self.predictors, self.observed.rows(), self.frequency.as_deref())
    }
}
