//! Composite likelihoods of pairs of rows, and of their differences.

use loglik_composite::Composite;
use loglik_likelihood::{Formulas, Method, Problem};
use loglik_table::Table;

use super::Estimated;
use crate::{Error, Result, Spec, Structure};

pub(super) fn estimate(
    spec: &Spec,
    method: Method,
    formulas: &Formulas,
    table: &Table,
) -> Result<Estimated> {
    let Some(dependence) = spec.dependence.as_ref().filter(|_| formulas.mean.random.is_empty())
    else {
        return Err(Error::refused(format!(
            "--method {method} takes its pairs from --corr, and no random effect: use --corr exchangeable \
             --group G in place of (1 | G), or --corr exponential --coords X,Y --cutoff D in space"
        )));
    };
    let problem = Problem::new(formulas, table)?;
    let (fit, model, estimator) = Composite::fit(problem, method, dependence, &spec.settings)?;
    Ok(Estimated {
        fit,
        structure: Structure::Composite(Box::new(model)),
        estimator: Box::new(estimator),
    })
}
