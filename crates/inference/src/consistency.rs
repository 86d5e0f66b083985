//! Checks that a fit and its model belong together, as they may not after a file was edited.

use loglik_families::Censoring;
use loglik_likelihood::{Estimand, Fit, Model, Regression, ResponseSpec, Summary};

/// The first way in which a fit contradicts itself or its model. No verb can panic on one that passes.
pub fn check_consistency(fit: &Fit, model: &dyn Model) -> Result<(), String> {
    let size = fit.theta.len();
    require(fit.level > 0.0 && fit.level < 1.0, "the confidence level is not between 0 and 1")?;
    require(fit.df.is_none_or(|df| df > 0.0), "the degrees of freedom are not positive")?;
    require(fit.sample.nobs > 0.0, "the number of rows is not positive")?;
    let in_table = |&(place, _): &(usize, f64)| place < fit.coefficients.len();
    let path = fit.path.iter().all(|point| point.coefficients.iter().all(in_table));
    require(path, "the path names a coefficient that the model lacks")?;
    for covariance in fit.covariance.iter().chain(&fit.inverse_sensitivity) {
        let square = covariance.rows() == size && covariance.columns() == size;
        require(square, "the covariance is not of the estimate's size")?;
    }
    let coefficients = fit.coefficients.iter().map(|x| (x.name(), &x.estimand, x.summary));
    // A parameter on its bound is reported at its limit, which `theta` only stands for.
    let parameters = fit.parameters.iter().map(|x| {
        let estimate = x.summary.estimate.filter(|_| !x.on_bound);
        (x.label(), &x.estimand, Summary { estimate, ..x.summary })
    });
    for (name, estimand, summary) in coefficients.chain(parameters) {
        require(agrees(fit, estimand, &summary), &format!("`{name}` does not match the estimate"))?;
    }
    model.regression().map_or(Ok(()), |regression| check_regression(regression, size))?;
    require(model.suits(fit), "the model's structure does not match its estimate")
}

fn require(holds: bool, fault: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault.into()) }
}

/// Whether a reported value is the one that the verbs would compute.
fn agrees(fit: &Fit, estimand: &Estimand, summary: &Summary) -> bool {
    let in_range = estimand.weights.iter().all(|&(index, _)| index < fit.theta.len());
    let same = |reported: f64| {
        let value = estimand.value(&fit.theta);
        (value - reported).abs() <= 1e-6 * (value.abs() + summary.std_error.unwrap_or(1.0).abs())
    };
    in_range && summary.estimate.is_none_or(same) && summary.df.is_none_or(|df| df > 0.0)
}

fn check_regression(regression: &Regression, size: usize) -> Result<(), String> {
    let spec = &regression.family;
    let levels = if spec.kind.is_categorical() { regression.response.levels().len() } else { 0 };
    require(spec.levels == levels, "the family and the response have different levels")?;
    let two = spec.kind.is_categorical() || matches!(regression.response.levels().len(), 0 | 2);
    require(two, "the response has levels that the family cannot take")?;
    let parts = spec.scale == regression.scale.is_some()
        && spec.zero.is_some() == regression.zero.is_some();
    require(parts, "the family and the formulas have different parts")?;
    let bounded =
        matches!(regression.response, ResponseSpec::Survival(..) | ResponseSpec::Interval(..));
    let censoring = bounded == (spec.censoring == Censoring::Intervals);
    require(censoring, "the family and the response are censored differently")?;
    let suits = regression.parts().all(|part| part.basis.suits(part.design.width()));
    require(suits, "a formula and its coordinates have different columns")?;
    let family = regression.build_family().map_err(|error| error.to_string())?;
    let needed = regression.coordinates(family.as_ref()).last().map_or(0, |last| last.end);
    require(needed <= size, "the estimate is shorter than the model needs")
}
