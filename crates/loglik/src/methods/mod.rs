//! Sends a specification to the crate that fits it.

mod composite;
mod custom;
mod generalised;
mod linear;
mod marginal;
mod network;
mod penalized;
mod smooth;

use loglik_likelihood::{Estimator, Fit, Formulas, Independent, Method, Problem};
use loglik_table::Table;

use crate::{Result, Spec, Structure};

/// A fit, while its method still has the rows.
pub(crate) struct Estimated {
    pub(crate) fit: Fit,
    pub(crate) structure: Structure,
    pub(crate) estimator: Box<dyn Estimator>,
}

pub(crate) fn estimate(spec: &Spec, table: &Table) -> Result<Estimated> {
    if let Some(custom) = &spec.custom {
        return custom::estimate(spec, custom, table);
    }
    let formulas = spec.formulas(&spec.names_in(table))?;
    generalised::check_options(spec, &formulas)?;
    if formulas.has_smooths() && formulas.family.kind != crate::Kind::Ising {
        return smooth::estimate(spec, &formulas, table);
    }
    linear::check_options(spec, &formulas)?;
    if formulas.family.kind == crate::Kind::Ising {
        return network::estimate(spec, &formulas, table);
    }
    if let Some(penalty) = &spec.penalty {
        return penalized::estimate(spec, penalty, &formulas, table);
    }
    match (&spec.dependence, spec.method) {
        (_, Some(method @ (Method::Pairwise | Method::Differences))) => {
            return composite::estimate(spec, method, &formulas, table);
        }
        (Some(dependence), Some(Method::Quasi)) => {
            return marginal::estimate(spec, dependence, &formulas, table);
        }
        (Some(_), _) => return linear::estimate(spec, &formulas, table),
        (None, _) => {}
    }
    if generalised::applies(spec, &formulas) {
        return generalised::estimate(spec, &formulas, table);
    }
    if !formulas.mean.random.is_empty() {
        return linear::estimate(spec, &formulas, table);
    }
    independent(spec, &formulas, table)
}

fn independent(spec: &Spec, formulas: &Formulas, table: &Table) -> Result<Estimated> {
    let problem = Problem::new(formulas, table)?;
    let method = spec.method.unwrap_or_else(|| Independent::default_method(&problem));
    let structure = Structure::Regression(Box::new(problem.regression.clone()));
    let (fit, estimator) = Independent::fit(problem, method, &spec.settings)?;
    Ok(Estimated { fit, structure, estimator: Box::new(estimator) })
}
