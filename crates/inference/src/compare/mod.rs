//! Information criteria and likelihood-ratio tests across models, where they are valid.

mod adjusted;
mod nesting;
mod span;
mod types;

use loglik_correlation::Dependence;
use loglik_families::{Censoring, Support};
use loglik_likelihood::{Criterion, Fit, Method, Model};

pub use types::{Comparison, Rank};

use crate::refitting::dispersion;
use crate::{Fingerprint, Test};

/// A larger model whose doubled log-likelihood is this far below a smaller one's missed its maximum.
const SHORTFALL: f64 = 1e-3;

const SAME_SIZE: &str =
    "they have the same number of parameters, so neither is a special case of the other";

/// Why something is left out, as the end of a sentence.
type Reason = String;

/// One of the models to compare.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    /// Its name in tests and notes.
    pub name: &'a str,
    /// Its estimates.
    pub fit: &'a Fit,
    /// Its structure.
    pub model: &'a dyn Model,
    /// The rows that it was fitted to.
    pub rows: &'a Fingerprint,
    /// Its constraints, as the user wrote them.
    pub constraints: &'a [String],
    /// The correlation of its rows, if it has one.
    pub dependence: Option<&'a Dependence>,
}

/// Ranks the models and tests each against the one before. What would not be valid is left out,
/// with a note that says why.
pub fn compare(models: &[Candidate]) -> Comparison {
    let mut comparison = Comparison::default();
    for pair in models.windows(2) {
        let names = format!("{} against {}", pair[1].name, pair[0].name);
        match test(&pair[0], &pair[1], names.clone()) {
            Ok((test, caveat)) => {
                comparison.tests.push(test);
                comparison
                    .notes
                    .extend(caveat.map(|caveat| format!("The test of {names} {caveat}.")));
            }
            Err(reason) => comparison.notes.push(format!("No test of {names}: {reason}.")),
        }
    }
    match rank(models) {
        Ok(ranking) => comparison.ranking = ranking,
        Err(reason) => comparison.notes.push(format!("The models are not ranked: {reason}.")),
    }
    comparison
}

fn rank(models: &[Candidate]) -> Result<Vec<Rank>, Reason> {
    for (index, later) in models.iter().enumerate() {
        for earlier in &models[..index] {
            let named = |reason| format!("of {} and {}, {reason}", earlier.name, later.name);
            on_one_scale(earlier, later).map_err(named)?;
        }
    }
    let entry = |Candidate { name, fit, .. }: &Candidate| {
        let (aic, bic, clic, qic) = (fit.aic(), fit.bic(), fit.statistics.clic, fit.statistics.qic);
        let delta =
            aic.or(clic).or(qic).ok_or_else(|| format!("{name} has no information criterion"))?;
        Ok(Rank { model: (*name).into(), aic, bic, clic, qic, delta })
    };
    let mut ranking = models.iter().map(entry).collect::<Result<Vec<Rank>, Reason>>()?;
    let best = ranking.iter().map(|rank| rank.delta).fold(f64::INFINITY, f64::min);
    ranking.iter_mut().for_each(|rank| rank.delta -= best);
    Ok(ranking)
}

/// Whether the two criteria measure the same thing of the same data.
fn on_one_scale(a: &Candidate, b: &Candidate) -> Result<(), Reason> {
    if let Some(failed) = [a, b].into_iter().find(|model| model.fit.failure().is_some()) {
        return Err(format!("{} has no estimate", failed.name));
    }
    a.rows.obstacle(b.rows).map_or(Ok(()), Err)?;
    if let (Some(1), Some(2..)) | (Some(2..), Some(1)) =
        (a.model.quadrature_points(), b.model.quadrature_points())
    {
        return Err(
            "only one likelihood is Laplace's approximation; fit both with --quadrature 1".into()
        );
    }
    match (a.fit.criterion, b.fit.criterion) {
        (Criterion::Likelihood { .. }, Criterion::Likelihood { .. }) => same_measure(a, b),
        (Criterion::Restricted { .. }, Criterion::Restricted { .. }) if nesting::same_mean(a, b) => Ok(()),
        (Criterion::Restricted { .. }, Criterion::Restricted { .. }) => {
            Err("restricted likelihoods of different means cannot be compared; fit both with --method ml".into())
        }
        (Criterion::Restricted { .. }, Criterion::Likelihood { .. })
        | (Criterion::Likelihood { .. }, Criterion::Restricted { .. }) => {
            Err("one likelihood is restricted and the other is not; fit both with the same --method".into())
        }
        _ if a.fit.method != b.fit.method || a.fit.aic().is_some() != b.fit.aic().is_some() => {
            Err("they rest on different criteria; fit both with the same --method and --penalty".into())
        }
        _ => same_equations(a, b),
    }
}

/// A probability cannot be weighed against a density.
fn same_measure(a: &Candidate, b: &Candidate) -> Result<(), Reason> {
    let measure = |model: &Candidate| {
        if let Some(law) = model.model.custom().and_then(|custom| custom.law()) {
            return Some((law.is_discrete(), false, None));
        }
        let regression = model.model.regression()?;
        let support = regression.build_family().ok()?.properties().support;
        let at_zero = support == Support::NonNegative || regression.family.zero.is_some();
        let limits =
            Some(regression.family.censoring).filter(|x| matches!(x, Censoring::Limits { .. }));
        Some((support.is_discrete(), at_zero && !support.is_discrete(), limits))
    };
    match (measure(a), measure(b)) {
        _ if [a, b].iter().any(|candidate| candidate.model.response().is_empty()) => {
            Err("a likelihood that is written out does not say what its response is".into())
        }
        (one, other) if one == other => Ok(()),
        (Some(_), Some(_)) => Err("one gives a probability where the other gives a density".into()),
        _ => Err("only one is of the catalogue, so their likelihoods may keep different constants"
            .into()),
    }
}

/// Criteria other than likelihoods depend on the variance function, and on the pairs that are used.
fn same_equations(a: &Candidate, b: &Candidate) -> Result<(), Reason> {
    let variance = |model: &Candidate| {
        model.model.regression().map(|x| (x.family.kind, x.family.power, x.assumption.clone()))
    };
    let pairs = |model: &Candidate| {
        let composite = model.fit.statistics.clic.and(model.dependence);
        composite.map(|x| (x.group.clone(), x.coords.clone(), x.cutoff))
    };
    if variance(a) != variance(b) {
        return Err("without a likelihood, different families cannot be compared".into());
    }
    (pairs(a) == pairs(b))
        .then_some(())
        .ok_or_else(|| "they are sums over different pairs of rows".into())
}

/// The test of whichever is smaller within the other, with anything that must be said of it.
fn test(
    a: &Candidate,
    b: &Candidate,
    name: String,
) -> Result<(Test, Option<&'static str>), Reason> {
    on_one_scale(a, b)?;
    if [a, b].iter().all(|model| model.fit.inverse_sensitivity.is_some()) {
        return Ok((adjusted::test(a, b, name)?, Some(adjusted::CAVEAT)));
    }
    let (a_size, b_size) = (likelihood(a)?, likelihood(b)?);
    let ((smaller, low), (larger, high)) =
        if a_size.1 <= b_size.1 { ((a, a_size), (b, b_size)) } else { ((b, b_size), (a, a_size)) };
    let (statistic, df) = (2.0 * (high.0 - low.0), high.1 - low.1);
    if df == 0.0 {
        return Err(SAME_SIZE.into());
    }
    let on_boundary = nesting::check(smaller, larger)?;
    if statistic < -SHORTFALL {
        return Err(format!(
            "{} has more parameters but a lower likelihood, so the two were not maximised alike; check --starts and --quadrature",
            larger.name
        ));
    }
    let test =
        f_test(smaller, larger, &name, df).unwrap_or_else(|| Test::new(name, statistic, df, None));
    let caveat =
        "is conservative, since the smaller model lies on the boundary of the larger's range";
    Ok((test, on_boundary.then_some(caveat)))
}

/// The log-likelihood and its number of parameters, if twice its rise is chi-squared.
fn likelihood(Candidate { name, fit, .. }: &Candidate) -> Result<(f64, f64), Reason> {
    if !fit.smooths.is_empty() || fit.statistics.lambda.is_some() {
        return Err(format!(
            "the data chose how flexible {name} is, so its parameters cannot be counted for a test"
        ));
    }
    let found = fit.criterion.loglik().zip(fit.criterion.parameters());
    let found = found.ok_or_else(|| {
        format!("{name} has no likelihood; `test` gives a Wald test within the larger model")
    })?;
    match fit.vcov.is_model_based() {
        true => Ok(found),
        false => Err(format!(
            "a likelihood ratio trusts the model's own variance, which the {} covariance of {name} does not; \
             `test` gives a Wald test within the larger model",
            fit.vcov
        )),
    }
}

/// Under least squares the test is F: the fall of the deviance over the larger model's dispersion.
fn f_test(smaller: &Candidate, larger: &Candidate, name: &str, df: f64) -> Option<Test> {
    let deviance = |model: &Candidate| {
        model.fit.statistics.deviance.filter(|_| model.fit.method == Method::LeastSquares)
    };
    let regression = larger.model.regression()?;
    let scale = dispersion(larger.fit, regression, regression.build_family().ok()?.as_ref());
    let fall = (deviance(smaller)? - deviance(larger)?) / scale;
    Some(Test::new(name.into(), fall, df, Some(larger.fit.df?)))
}
