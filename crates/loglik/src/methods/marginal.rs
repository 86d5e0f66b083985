//! Fits the mean of correlated rows by estimating equations.

use loglik_correlation::Dependence;
use loglik_likelihood::{Formulas, Problem};
use loglik_quasi::Gee;
use loglik_table::Table;

use super::Estimated;
use crate::{Error, Result, Spec, Structure};

pub(super) fn estimate(
    spec: &Spec,
    dependence: &Dependence,
    formulas: &Formulas,
    table: &Table,
) -> Result<Estimated> {
    if !formulas.mean.random.is_empty() || formulas.has_smooths() {
        return Err(Error::refused(
            "--method quasi with --corr takes fixed effects only; --group replaces random effects, and ns() a smooth",
        ));
    }
    let problem = Problem::new(formulas, table)?;
    let structure = Structure::Regression(Box::new(problem.regression.clone()));
    let (fit, estimator) = Gee::fit(problem, dependence, &spec.settings)?;
    Ok(Estimated { fit, structure, estimator: Box::new(estimator) })
}
