//! Models with smooth terms, random terms beside them included.

use loglik_likelihood::{Formulas, Method};
use loglik_penalized::Additive;
use loglik_table::Table;

use super::Estimated;
use crate::{Error, Result, Spec, Structure};

pub(super) fn estimate(spec: &Spec, formulas: &Formulas, table: &Table) -> Result<Estimated> {
    if let Some(method) =
        spec.method.filter(|&method| !matches!(method, Method::Reml | Method::Quasi))
    {
        return Err(Error::refused(format!(
            "--method {method} does not choose the smoothness of s() and te(); leave --method out, or write the \
             curves with ns()"
        )));
    }
    let others = [
        ("--corr", spec.dependence.is_some()),
        ("--penalty", spec.penalty.is_some()),
        ("--ddf", spec.ddf.is_some()),
    ];
    if let Some((flag, _)) = others.iter().find(|(_, given)| *given) {
        return Err(Error::refused(format!(
            "{flag} does not combine with s() and te(); leave it out, or write the curves with ns()"
        )));
    }
    let estimator = Additive::new(formulas, table)?;
    let (fit, model) = estimator.fit(&spec.settings, spec.effects)?;
    Ok(Estimated {
        fit,
        structure: Structure::Additive(Box::new(model)),
        estimator: Box::new(estimator),
    })
}
