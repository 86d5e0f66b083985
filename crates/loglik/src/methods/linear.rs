//! Normal responses with random effects or correlated errors, by their own likelihood.

use loglik_likelihood::{Formulas, Method, Problem};
use loglik_mixed::linear::{LinearMixed, LinearOptions};
use loglik_table::Table;

use super::{Estimated, generalised};
use crate::{Error, Result, Spec, Structure};

/// Refuses `--corr` and `--ddf` where they would do nothing.
pub(super) fn check_options(spec: &Spec, formulas: &Formulas) -> Result<()> {
    let penalised = spec.penalty.is_some() || !formulas.mean.smooths.is_empty();
    if spec.dependence.is_some() && penalised {
        return Err(Error::refused(
            "--corr does not go with --penalty or a smooth: leave one out, or write a curve as ns(x, 5)",
        ));
    }
    let dependent = spec.dependence.is_some() || !formulas.mean.random.is_empty();
    let likelihood = matches!(spec.method, None | Some(Method::Reml | Method::Ml));
    if spec.ddf.is_some()
        && (penalised || !dependent || !likelihood || generalised::applies(spec, formulas))
    {
        return Err(Error::refused(
            "--ddf is for a normal model with random effects or --corr, by --method reml or ml: leave it out",
        ));
    }
    Ok(())
}

pub(super) fn estimate(spec: &Spec, formulas: &Formulas, table: &Table) -> Result<Estimated> {
    let options =
        LinearOptions { dependence: spec.dependence.clone(), ddf: spec.ddf, effects: spec.effects };
    let (problem, method) = (Problem::new(formulas, table)?, spec.method.unwrap_or(Method::Reml));
    let (fit, model, estimator) =
        LinearMixed::fit(problem, &formulas.mean.random, method, &options, &spec.settings)?;
    Ok(Estimated {
        fit,
        structure: Structure::Linear(Box::new(model)),
        estimator: Box::new(estimator),
    })
}
