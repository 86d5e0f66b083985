//! What each of a family's linear predictors stands for.

use loglik_distributions::{Real, Standard};
use serde::{Deserialize, Serialize};

/// One of a family's K linear predictors. Every parameter is one, constant unless it is modelled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Predictor {
    /// The part of the model that it is.
    pub role: Role,
    /// The parameter's name: "mean", "sigma", "theta", "df", "zero" and so on.
    pub name: &'static str,
    /// The way from the predictor to the parameter.
    pub transform: Transform,
    /// False where an intercept is not identified: an ordinal mean, and a latent scale.
    pub intercept: bool,
    /// What it means if the predictor runs to minus infinity.
    pub lower: Limit,
    /// What it means if the predictor runs to plus infinity.
    pub upper: Limit,
}

/// The part of a model that a predictor is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// The model's formula, through the link.
    Mean,
    /// The model's formula, as the log odds of this level (from 1) against level 0.
    Level(usize),
    /// The constant between this level (from 0) and the next.
    Threshold(usize),
    /// The parameter that `--scale` models.
    Scale,
    /// The log odds of an excess zero.
    Zero,
    /// The log odds of a positive response.
    Hurdle,
    /// A further constant: degrees of freedom, or Tweedie's power.
    Shape,
}

/// The way from a predictor to its parameter's natural scale. Each is increasing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Transform {
    /// The predictor is reported as it is.
    Identity,
    /// The predictor is the parameter's logarithm.
    Log,
    /// The predictor is the parameter's log odds.
    Logit,
    /// The predictor is the log odds of the parameter minus 1, which keeps it between 1 and 2.
    Power,
    /// The predictor is Fisher's z of a correlation.
    Fisher,
    /// The predictor is -log(-log(rho)), which a change of the unit of time only shifts.
    Decay,
}

/// What it means when a predictor runs to infinity while the likelihood rises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// No estimate exists, as under separation.
    Diverges,
    /// The limit is a proper model, as Poisson is of negbin.
    Boundary,
    /// The likelihood grows without bound, as when `sigma` goes to zero.
    Unbounded,
}

impl Transform {
    /// The parameter at the predictor `eta`; with its derivatives if `eta` is a dual number.
    #[inline(always)]
    pub fn natural<R: Real>(self, eta: R) -> R {
        match self {
            Transform::Identity => eta,
            Transform::Log => eta.exp(),
            Transform::Logit => Standard::Logistic.log_tails(eta).lower.exp(),
            Transform::Power => Standard::Logistic.log_tails(eta).lower.exp() + 1.0,
            Transform::Decay => (-(-eta).exp()).exp(),
            Transform::Fisher => {
                let tanh = eta.value().tanh();
                let slope = eta.value().cosh().powi(-2);
                eta.lift([tanh, slope, -2.0 * tanh * slope, slope * (4.0 - 6.0 * slope)])
            }
        }
    }

    /// The derivative of the parameter in the predictor, for the delta method.
    pub fn slope(self, eta: f64) -> f64 {
        self.natural(num_dual::Dual64::new(eta, 1.0)).eps
    }

    /// The predictor at which the parameter is `natural`.
    pub fn predictor(self, natural: f64) -> f64 {
        match self {
            Transform::Identity => natural,
            Transform::Log => natural.ln(),
            Transform::Logit => (natural / (1.0 - natural)).ln(),
            Transform::Power => ((natural - 1.0) / (2.0 - natural)).ln(),
            Transform::Fisher => natural.atanh(),
            Transform::Decay => -(-natural.ln()).ln(),
        }
    }
}

impl Predictor {
    pub(crate) const MEAN: Self = Self::new(Role::Mean, "mean", Transform::Identity);

    pub(crate) const fn new(role: Role, name: &'static str, transform: Transform) -> Self {
        let (lower, upper) = (Limit::Diverges, Limit::Diverges);
        Self { role, name, transform, intercept: true, lower, upper }
    }

    /// The logarithm of the parameter that `--scale` models.
    pub(crate) const fn scale(name: &'static str, lower: Limit, upper: Limit) -> Self {
        Self { lower, upper, ..Self::new(Role::Scale, name, Transform::Log) }
    }
}
