//! Decides which crate fits a model, and refuses the options that it would ignore.

use loglik_correlation::Dependence;
use loglik_likelihood::{Formulas, Method};
use loglik_penalized::Penalty;

use crate::{Error, Result, Spec};

/// The ways to fit a formula.
#[derive(Clone, Copy)]
pub(super) enum Route<'a> {
    Network,
    Smooth,
    Penalized(&'a Penalty),
    Composite(Method, &'a Dependence),
    Marginal(&'a Dependence),
    /// A normal response with random effects or correlated errors.
    Linear,
    Linearised(Method),
    Generalised,
    Independent,
}

impl<'a> Route<'a> {
    pub(super) fn of(spec: &'a Spec, formulas: &Formulas) -> Result<Self> {
        let random = !formulas.mean.random.is_empty();
        let route = match (&spec.penalty, &spec.dependence, spec.method) {
            _ if formulas.family.kind.is_network() => Self::Network,
            _ if formulas.has_smooths() => Self::Smooth,
            (Some(penalty), ..) => Self::Penalized(penalty),
            (_, Some(dependence), Some(method @ (Method::Pairwise | Method::Differences))) => {
                Self::Composite(method, dependence)
            }
            (_, Some(dependence), Some(Method::Quasi)) => Self::Marginal(dependence),
            (_, Some(_), _) => Self::Linear,
            _ if !random => Self::Independent,
            (_, _, Some(method @ (Method::Pseudo | Method::PseudoMl))) => Self::Linearised(method),
            _ if formulas.is_linear() => Self::Linear,
            _ => Self::Generalised,
        };
        route.fault(spec, random).map_or(Ok(route), |fault| Err(Error::refused(fault)))
    }

    fn fault(self, spec: &Spec, random: bool) -> Option<&'static str> {
        let (penalised, correlated) = (spec.penalty.is_some(), spec.dependence.is_some());
        let method =
            |allowed: &[Method]| spec.method.is_none_or(|method| allowed.contains(&method));
        let paired = matches!(spec.method, Some(Method::Pairwise | Method::Differences));
        Some(match self {
            Self::Smooth if !method(&[Method::Reml, Method::Quasi]) => {
                "only --method reml and quasi choose the smoothness of s() and te(); leave --method out, or write \
                 the curves with ns()"
            }
            _ if paired && (random || !correlated) => {
                "a composite likelihood takes its pairs from --corr, and no random effect; use --corr exchangeable \
                 --group G in place of (1 | G), or --corr exponential --coords X,Y --cutoff D in space"
            }
            Self::Generalised if !method(&[Method::Ml]) => {
                "the random effects of this family take --method ml, pseudo or pseudo-ml; or, in place of the \
                 random term, use --group and --corr with --method quasi or pairwise"
            }
            Self::Network if penalised => {
                "--penalty does not apply to --family ising; penalise one node's regression on the others, with \
                 --family binomial"
            }
            Self::Network if correlated => {
                "--family ising takes independent rows; leave out --corr"
            }
            Self::Smooth if penalised || correlated => {
                "--penalty and --corr do not combine with s() and te(); leave them out, or write the curves with ns()"
            }
            Self::Penalized(_) if random || correlated => {
                "--penalty is for fixed effects of independent rows; leave out either it, or the random effects and \
                 --corr"
            }
            Self::Marginal(_) if random => {
                "--method quasi with --corr takes fixed effects only; --group replaces the random effects"
            }
            _ if spec.effects && !random => {
                "--effects lists random effects; add a term such as (1 | group), or leave it out"
            }
            _ if spec.quadrature.is_some() && !matches!(self, Self::Generalised) => {
                "--quadrature is for the integral of a generalised mixed model under --method ml, and this model \
                 needs none; leave it out"
            }
            _ if spec.ddf.is_some() && !matches!(self, Self::Linear) => {
                "--ddf is for a normal model with random effects or --corr, by --method reml or ml; leave it out"
            }
            _ => return None,
        })
    }
}
