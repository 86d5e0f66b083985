//! Ising networks.

use loglik_likelihood::{Formulas, Method};
use loglik_pseudo::Ising;
use loglik_table::Table;

use super::Estimated;
use crate::{Error, Result, Spec, Structure};

pub(super) fn estimate(spec: &Spec, formulas: &Formulas, table: &Table) -> Result<Estimated> {
    if spec.penalty.is_some() {
        return Err(Error::refused(
            "--penalty does not apply to --family ising: penalise one node's regression on the others, with \
             --family binomial",
        ));
    }
    if spec.dependence.is_some() {
        return Err(Error::refused("--family ising takes independent rows; leave out --corr"));
    }
    let method = spec.method.unwrap_or(Method::Pseudo);
    let (fit, nodes, estimator) = Ising::fit(formulas, table, method, &spec.settings)?;
    Ok(Estimated { fit, structure: Structure::Network(nodes), estimator: Box::new(estimator) })
}
