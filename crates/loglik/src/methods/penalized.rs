//! Fits independent rows under a penalty.

use loglik_likelihood::{Formulas, Problem};
use loglik_penalized::{ElasticNet, Firth, Penalty};
use loglik_table::Table;

use super::Estimated;
use crate::{Error, Result, Spec, Structure};

pub(super) fn estimate(
    spec: &Spec,
    penalty: &Penalty,
    formulas: &Formulas,
    table: &Table,
) -> Result<Estimated> {
    let name = penalty.name();
    if spec.dependence.is_some() || !formulas.mean.random.is_empty() || formulas.has_smooths() {
        return Err(Error::refused(format!(
            "--penalty {name} is for fixed effects of independent rows; leave out either it, or the random effects, \
             smooths and --corr"
        )));
    }
    let estimated = match penalty {
        Penalty::Firth => {
            let problem = Problem::new(formulas, table)?;
            let structure = Structure::Regression(Box::new(problem.regression.clone()));
            let (fit, estimator) = Firth::fit(problem, &spec.settings)?;
            Estimated { fit, structure, estimator: Box::new(estimator) }
        }
        Penalty::Net(options) => {
            let (fit, estimator) = ElasticNet::fit(formulas, table, options, &spec.settings)?;
            let structure = Structure::Regression(Box::new(estimator.problem().regression.clone()));
            Estimated { fit, structure, estimator: Box::new(estimator) }
        }
    };
    match spec.method.filter(|&method| method != estimated.fit.method) {
        Some(method) => Err(Error::refused(format!(
            "--penalty {name} does not go with --method {method} here; leave --method out"
        ))),
        None => Ok(estimated),
    }
}
