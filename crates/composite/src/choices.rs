//! Which families and options have a composite likelihood.

use loglik_correlation::{Dependence, Kind as Corr};
use loglik_families::{Link, Support};
use loglik_likelihood::{Error, Method, Problem, Result, Settings, Vcov};

/// What one pair contributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Margin {
    /// The density of two normal responses.
    Normal,
    /// The density of their difference.
    Difference,
    /// The chance of two binary responses.
    Binary,
    /// The chance of two ordered responses.
    Ordinal,
}

impl Margin {
    pub(crate) fn of(problem: &Problem, method: Method) -> Result<Self> {
        let family = &problem.regression.family;
        let plain = !family.scale && family.zero.is_none();
        let fault = match (method, problem.family.properties().support, family.link()) {
            (Method::Pairwise, ..) if problem.is_linear() => return Ok(Self::Normal),
            (Method::Differences, ..) if problem.is_linear() => return Ok(Self::Difference),
            (Method::Pairwise, Support::Proportion, Link::Probit) if plain => {
                return Ok(Self::Binary);
            }
            (Method::Pairwise, Support::Ordered(_), Link::Probit) if plain => {
                return Ok(Self::Ordinal);
            }
            (Method::Pairwise, Support::Proportion | Support::Ordered(_), _) if plain => {
                "--method pairwise correlates latent normal variables, so it needs --link probit; for \
                 another link use a random effect such as (1 | group)"
            }
            (Method::Pairwise, ..) => {
                "--method pairwise takes --family normal with the identity link, or binomial or ordinal with \
                 --link probit, all without censoring, --scale or a zero part; otherwise use --method quasi, \
                 or a random effect such as (1 | group)"
            }
            (Method::Differences, ..) => {
                "--method differences takes --family normal with the identity link, without censoring or \
                 --scale; for a binary or ordinal response use --method pairwise --link probit"
            }
            _ => "a composite likelihood is --method pairwise or differences",
        };
        Err(Error::Refused(fault.into()))
    }

    /// Whether the responses cut normal variables that are not seen.
    pub(crate) fn is_latent(self) -> bool {
        matches!(self, Self::Binary | Self::Ordinal)
    }
}

/// Refuses the options that have no meaning here, and gives the covariance in force.
pub(crate) fn check(
    problem: &Problem,
    margin: Margin,
    dependence: &Dependence,
    settings: &Settings,
) -> Result<Vcov> {
    let (frame, vcov) = (&problem.frame, settings.vcov.unwrap_or(Vcov::Robust));
    let fault = if dependence.group.is_none() && !dependence.corr.is_spatial() {
        "a composite likelihood pairs rows within --group; for a single series use --corr exponential \
         --coords TIME --cutoff LAG"
    } else if dependence.group.is_none() && margin.is_latent() {
        "binary and ordinal responses need --group, since their standard errors come from independent \
         groups; cut the field into distant regions and name those"
    } else if dependence.heteroskedastic && margin != Margin::Normal {
        "--heteroskedastic is for a normal response by --method pairwise, reml or ml; leave it out"
    } else if dependence.corr == Corr::Unstructured && margin == Margin::Difference {
        "differences cannot tell sigma from unstructured correlations; use --method pairwise, or --corr ar1"
    } else if frame.weights.is_some() {
        "--weights gives no weight to a pair of rows; leave it out, or use --method quasi or reml"
    } else if frame.frequency.is_some() {
        "--frequency does not say which rows its copies are paired with; write the rows out"
    } else if problem.observed.weight.iter().flat_map(|all| all.iter()).any(|&trials| trials != 1.0)
    {
        "--method pairwise needs one trial in each row; write each trial as a row of 0 or 1"
    } else if !frame.clusters.is_empty() {
        "Godambe standard errors already allow for the correlation within --group or in space; leave out --cluster"
    } else if !matches!(vcov, Vcov::Robust | Vcov::Bootstrap) {
        "a composite likelihood counts each row many times, so only --vcov robust (Godambe's) and \
         --vcov bootstrap are valid"
    } else {
        return Ok(vcov);
    };
    Err(Error::Refused(fault.into()))
}
