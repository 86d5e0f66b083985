//! Sends a specification to the crate that fits it.

mod route;

use loglik_composite::Composite;
use loglik_likelihood::{
    Custom, CustomSpec, Estimator, Fit, Formulas, Independent, Method, Problem, RegressionSpec,
};
use loglik_mixed::generalised::{Generalised, Integration};
use loglik_mixed::linear::{LinearMixed, LinearOptions};
use loglik_penalized::{Additive, ElasticNet, Firth, Penalty};
use loglik_pseudo::{Ising, Linearised};
use loglik_quasi::Gee;
use loglik_table::Table;

use crate::used_rows::Read;
use crate::{Error, Result, Spec, Structure};
use route::Route;

/// A fit, while its method still has the rows.
pub(crate) struct Estimated {
    pub(crate) fit: Fit,
    pub(crate) structure: Structure,
    pub(crate) estimator: Box<dyn Estimator>,
}

impl Estimated {
    fn new<M>(
        (fit, model, estimator): (Fit, M, impl Estimator + 'static),
        kind: fn(Box<M>) -> Structure,
    ) -> Self {
        Self { fit, structure: kind(Box::new(model)), estimator: Box::new(estimator) }
    }

    /// The result of a method that learns nothing beyond its regression.
    fn plain<E: Estimator + 'static>(
        problem: Problem,
        fit: impl FnOnce(Problem) -> loglik_likelihood::Result<(Fit, E)>,
    ) -> Result<Self> {
        let regression = problem.regression.clone();
        let (fit, estimator) = fit(problem)?;
        Ok(Self::new((fit, regression, estimator), Structure::Regression))
    }
}

/// The fit, and the columns that it read.
pub(crate) fn estimate(spec: &Spec, table: &Table) -> Result<(Estimated, Read)> {
    let names = spec.names_in(table);
    if let Some(written) = &spec.custom {
        return Ok((custom(spec, written, table)?, Read::Listed(spec.selection(&names)?)));
    }
    let formulas = spec.formulas(&names)?;
    let estimated = by_route(spec, &formulas, table)?;
    // A penalty leaves only one method, which is known once the family is built.
    match spec.method.filter(|&method| spec.penalty.is_some() && method != estimated.fit.method) {
        Some(method) => Err(Error::refused(format!(
            "--penalty does not go with --method {method} here; leave --method out"
        ))),
        None => Ok((estimated, Read::By(formulas.into()))),
    }
}

fn by_route(spec: &Spec, formulas: &Formulas, table: &Table) -> Result<Estimated> {
    let (settings, effects, problem) =
        (&spec.settings, spec.effects, || Problem::new(formulas, table));
    Ok(match Route::of(spec, formulas)? {
        Route::Independent => Estimated::plain(problem()?, |problem| {
            let method = spec.method.unwrap_or_else(|| Independent::default_method(&problem));
            Independent::fit(problem, method, settings)
        })?,
        Route::Marginal(dependence) => {
            Estimated::plain(problem()?, |problem| Gee::fit(problem, dependence, settings))?
        }
        Route::Penalized(Penalty::Firth) => {
            Estimated::plain(problem()?, |problem| Firth::fit(problem, settings))?
        }
        Route::Penalized(Penalty::Net(options)) => {
            let (fit, net) = ElasticNet::fit(formulas, table, options, settings)?;
            Estimated::new((fit, net.problem().regression.clone(), net), Structure::Regression)
        }
        Route::Smooth => {
            let additive = Additive::new(formulas, table)?;
            let (fit, model) = additive.fit(settings, effects)?;
            Estimated::new((fit, model, additive), Structure::Additive)
        }
        Route::Linear => {
            let options =
                LinearOptions { dependence: spec.dependence.clone(), ddf: spec.ddf, effects };
            let method = spec.method.unwrap_or(Method::Reml);
            Estimated::new(
                LinearMixed::fit(problem()?, &formulas.mean.random, method, &options, settings)?,
                Structure::Linear,
            )
        }
        Route::Generalised => {
            let integration = Integration { points: spec.quadrature, effects };
            Estimated::new(
                Generalised::fit(formulas, table, integration, settings)?,
                Structure::Generalised,
            )
        }
        Route::Linearised(method) => Estimated::new(
            Linearised::fit(formulas, table, (method, effects), settings)?,
            Structure::Generalised,
        ),
        Route::Composite(method, dependence) => Estimated::new(
            Composite::fit(problem()?, method, dependence, settings)?,
            Structure::Composite,
        ),
        Route::Network => {
            let method = spec.method.unwrap_or(Method::Pseudo);
            Estimated::new(Ising::fit(formulas, table, method, settings)?, |nodes| {
                Structure::Network(*nodes)
            })
        }
    })
}

fn custom(spec: &Spec, written: &CustomSpec, table: &Table) -> Result<Estimated> {
    let rows = &spec.regression.rows;
    let plain = RegressionSpec { rows: rows.clone(), ..RegressionSpec::default() };
    if spec.regression != plain || spec.dependence.is_some() || spec.penalty.is_some() {
        return Err(Error::refused(
            "a custom likelihood takes no formula, family, correlation or penalty beside its own expression",
        ));
    }
    Ok(Estimated::new(
        Custom::fit(written, rows, spec.method, &spec.settings, table)?,
        Structure::Custom,
    ))
}
