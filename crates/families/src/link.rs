//! Links between a mean and its linear predictor.

use std::{fmt, str::FromStr};

use loglik_distributions::{Real, Standard, Tails};
use serde::{Deserialize, Serialize};

use crate::{Error, error};

/// The function g in g(mean) = predictor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Link {
    /// mu.
    Identity,
    /// ln mu.
    Log,
    /// ln(mu / (1 - mu)).
    Logit,
    /// The normal quantile.
    Probit,
    /// ln(-ln(1 - mu)).
    Cloglog,
    /// The Cauchy quantile.
    Cauchit,
    /// 1 / mu.
    Inverse,
    /// 1 / mu².
    InverseSquared,
    /// The square root.
    Sqrt,
}

impl Link {
    /// Every link.
    pub const ALL: [Link; 9] = [
        Link::Identity,
        Link::Log,
        Link::Logit,
        Link::Probit,
        Link::Cloglog,
        Link::Cauchit,
        Link::Inverse,
        Link::InverseSquared,
        Link::Sqrt,
    ];

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Link::Identity => "identity",
            Link::Log => "log",
            Link::Logit => "logit",
            Link::Probit => "probit",
            Link::Cloglog => "cloglog",
            Link::Cauchit => "cauchit",
            Link::Inverse => "inverse",
            Link::InverseSquared => "inverse-squared",
            Link::Sqrt => "sqrt",
        }
    }

    /// The distribution whose quantile function this link is, if it is one.
    #[inline(always)]
    pub fn latent(self) -> Option<Standard> {
        match self {
            Link::Logit => Some(Standard::Logistic),
            Link::Probit => Some(Standard::Normal),
            Link::Cloglog => Some(Standard::Extreme),
            Link::Cauchit => Some(Standard::Cauchy),
            _ => None,
        }
    }

    /// The predictor at which the mean is `mean`.
    pub fn apply(self, mean: f64) -> f64 {
        match (self.latent(), self) {
            (Some(latent), _) => latent.quantile(Tails::from_lower(mean)),
            (_, Link::Log) => mean.ln(),
            (_, Link::Inverse) => 1.0 / mean,
            (_, Link::InverseSquared) => 1.0 / (mean * mean),
            (_, Link::Sqrt) => mean.sqrt(),
            _ => mean,
        }
    }

    /// The mean at the predictor `eta`; with its derivatives if `eta` is a dual number.
    #[inline(always)]
    pub fn inverse<R: Real>(self, eta: R) -> R {
        match (self.latent(), self) {
            (Some(latent), _) => latent.log_tails(eta).lower.exp(),
            (_, Link::Log) => eta.exp(),
            (_, Link::Inverse) => eta.recip(),
            (_, Link::InverseSquared) => eta.sqrt().recip(),
            (_, Link::Sqrt) => eta.square(),
            _ => eta,
        }
    }

    /// The mean at `eta` and its first three derivatives.
    pub fn inverse_derivatives(self, eta: f64) -> [f64; 4] {
        let mean = self.inverse(num_dual::Dual3_64::new(eta, 1.0, 0.0, 0.0));
        [mean.re, mean.v1, mean.v2, mean.v3]
    }

    /// Whether the mean rises with the predictor.
    pub fn is_increasing(self) -> bool {
        !matches!(self, Link::Inverse | Link::InverseSquared)
    }
}

impl fmt::Display for Link {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Link {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        error::find("link", name, &Link::ALL)
    }
}
