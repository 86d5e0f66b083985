//! Random effects beyond the linear mixed model.

use loglik_families::{Censoring, Kind, Link};
use loglik_likelihood::{Formulas, Method};
use loglik_mixed::generalised::{Generalised, Integration};
use loglik_pseudo::Linearised;
use loglik_table::Table;

use super::Estimated;
use crate::{Error, Result, Spec, Structure};

/// Whether the model has random effects and is not a linear mixed model by its own likelihood.
pub(super) fn applies(spec: &Spec, formulas: &Formulas) -> bool {
    let family = &formulas.family;
    let linear = (family.kind, family.link()) == (Kind::Normal, Link::Identity)
        && family.censoring == Censoring::None
        && family.zero.is_none()
        && !family.scale;
    let random = !formulas.mean.random.is_empty() && !formulas.has_smooths();
    random && (!linear || is_linearised(spec))
}

fn is_linearised(spec: &Spec) -> bool {
    matches!(spec.method, Some(Method::Pseudo | Method::PseudoMl))
}

/// Refuses the options of mixed models where they would do nothing.
pub(super) fn check_options(spec: &Spec, formulas: &Formulas) -> Result<()> {
    if spec.effects && formulas.mean.random.is_empty() {
        return Err(Error::refused(
            "--effects lists random effects: add a term such as (1 | group), or leave it out",
        ));
    }
    if spec.quadrature.is_some() && (!applies(spec, formulas) || is_linearised(spec)) {
        return Err(Error::refused(
            "--quadrature is for the integral of a generalised mixed model under --method ml, and this model needs \
             none: leave it out",
        ));
    }
    Ok(())
}

pub(super) fn estimate(spec: &Spec, formulas: &Formulas, table: &Table) -> Result<Estimated> {
    let estimated = |fit, model, estimator| Estimated {
        fit,
        structure: Structure::Generalised(Box::new(model)),
        estimator,
    };
    match spec.method.unwrap_or(Method::Ml) {
        Method::Ml => {
            let integration = Integration { points: spec.quadrature, effects: spec.effects };
            let (fit, model, estimator) =
                Generalised::fit(formulas, table, integration, &spec.settings)?;
            Ok(estimated(fit, model, Box::new(estimator)))
        }
        method @ (Method::Pseudo | Method::PseudoMl) => {
            let (fit, model, estimator) =
                Linearised::fit(formulas, table, (method, spec.effects), &spec.settings)?;
            Ok(estimated(fit, model, Box::new(estimator)))
        }
        method => Err(Error::refused(format!(
            "--method {method} does not apply to the random effects of this family: use --method ml, pseudo or \
             pseudo-ml; or, in place of the random term, --group and --corr with --method quasi or pairwise"
        ))),
    }
}
