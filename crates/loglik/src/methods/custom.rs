//! A likelihood that the user writes.

use loglik_likelihood::{Custom, CustomSpec, RegressionSpec};
use loglik_table::Table;

use super::Estimated;
use crate::{Error, Result, Spec, Structure};

pub(super) fn estimate(spec: &Spec, custom: &CustomSpec, table: &Table) -> Result<Estimated> {
    let rows = &spec.regression.rows;
    let plain = RegressionSpec { rows: rows.clone(), ..RegressionSpec::default() };
    if spec.regression != plain || spec.dependence.is_some() || spec.penalty.is_some() {
        return Err(Error::refused(
            "a custom likelihood takes no formula, family, correlation or penalty beside its own \
             expression",
        ));
    }
    let (fit, model, estimator) = Custom::fit(custom, rows, spec.method, &spec.settings, table)?;
    Ok(Estimated {
        fit,
        structure: Structure::Custom(Box::new(model)),
        estimator: Box::new(estimator),
    })
}
