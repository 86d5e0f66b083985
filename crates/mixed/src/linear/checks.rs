//! What a linear mixed model refuses, and why.

use loglik_correlation::Kind;
use loglik_likelihood::{Error, Method, Problem, Result, Vcov};

use super::{Ddf, LinearOptions, Observations, Variance};

/// The products of the fixed columns are kept a few times over, which then takes some 6 GB.
const MOST_PRODUCTS: usize = 200_000_000;

/// Refuses options without a meaning, and settles the method of degrees of freedom.
pub(super) fn check_options(
    problem: &Problem,
    method: Method,
    vcov: Vcov,
    options: &LinearOptions,
) -> Result<Option<Ddf>> {
    let fault = if !problem.is_linear() {
        "--corr with a likelihood, and --method reml, are for an uncensored normal response with the identity link and \
         no --scale; use --method quasi or pairwise with --corr, or random effects alone by --method ml"
            .to_owned()
    } else if !matches!(method, Method::Reml | Method::Ml) {
        format!(
            "--method {method} does not fit this model of dependent rows; use --method reml or ml"
        )
    } else if matches!(vcov, Vcov::Opg | Vcov::Hc1 | Vcov::Hc2 | Vcov::Hc3 | Vcov::ManclDerouen) {
        format!(
            "--vcov {vcov} does not apply to a linear mixed model; use --cluster GROUP, --vcov hc0 or --vcov bootstrap"
        )
    } else if options.ddf.is_some() && !vcov.is_model_based() {
        format!(
            "--ddf rests on the model's own covariance, which --vcov {vcov} replaces; leave one of them out"
        )
    } else if options.ddf == Some(Ddf::KenwardRoger) && method == Method::Ml {
        "--ddf kenward-roger is derived for restricted likelihood; use --method reml, or --ddf satterthwaite".to_owned()
    } else if options.dependence.as_ref().is_some_and(|dependence| dependence.cutoff.is_some()) {
        "--cutoff is for --method pairwise or differences; a full likelihood uses every pair of sites".to_owned()
    } else if options.dependence.is_some() && problem.frame.frequency.is_some() {
        "--frequency cannot say how a repeated row is correlated with itself under --corr; write the rows out".to_owned()
    } else {
        let by_default = method == Method::Reml && vcov.is_model_based();
        return Ok(options.ddf.or(by_default.then_some(Ddf::Satterthwaite)));
    };
    Err(Error::Refused(fault))
}

/// Refuses a mean whose columns are too many to keep for every random effect or correlated row.
pub(super) fn check_width(rows: &Observations, variance: &Variance) -> Result<()> {
    let (count, what) = match (&variance.random, &variance.residual) {
        (Some((effects, _)), None) => (effects.size(), "random effects"),
        _ => (rows.response.len(), "correlated rows"),
    };
    let width = rows.design.width();
    if width.saturating_mul(count) <= MOST_PRODUCTS {
        return Ok(());
    }
    Err(Error::Limit(format!(
        "{width} coefficients times {count} {what} is past the limit of 2e8: write a fixed factor f with many levels \
         as (1 | f), or keep fewer rows with --where"
    )))
}

/// Refuses rows too few to tell the variances apart.
pub(super) fn check_rows(problem: &Problem, variance: &Variance) -> Result<()> {
    let (nobs, width) = (problem.frame.nobs(), problem.predictors.design(0).width());
    for (effects, covariances) in variance.random.iter() {
        for term in &covariances.terms {
            let (group, count) =
                (&term.group, term.width() * effects.groupings()[term.grouping].levels);
            if count as f64 >= nobs {
                let way_out = if term.width() > 1 {
                    "drop a random slope"
                } else {
                    "drop the term, or group the rows more coarsely"
                };
                return Err(Error::Data(format!(
                    "`{group}` has {count} random effects for {nobs} rows, so they cannot be told from the residuals: {way_out}"
                )));
            }
        }
    }
    if nobs <= width as f64 + 1.0 {
        return Err(Error::Data(format!(
            "{nobs} rows and {width} coefficients leave nothing to estimate variances from: drop some fixed terms"
        )));
    }
    let Some((layout, _)) = &variance.residual else { return Ok(()) };
    layout.check_pairs()?;
    layout.check_size()?;
    let (dependence, groups) = (layout.dependence(), layout.groups().count());
    let times = layout.times().map_or(0, |times| times.levels.len());
    let name = dependence.group.as_deref().unwrap_or_default();
    match dependence.corr {
        Kind::Exchangeable if groups < 2 => Err(Error::Data(format!(
            "the grouping `{name}` has only one level among the rows used, so its correlation cannot be estimated: drop --corr"
        ))),
        Kind::Unstructured if groups <= times && layout.largest_group() >= groups => {
            Err(Error::Data(format!(
                "--corr unstructured needs more groups than times, and `{name}` has {groups} for {times}: use --corr ar1 or exchangeable"
            )))
        }
        _ => Ok(()),
    }
}
