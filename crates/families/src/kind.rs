//! The catalogue's names, and what is known of each family before it is built.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Link, error};

/// A family of the catalogue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Real numbers, with standard deviation `sigma`.
    #[default]
    Normal,
    /// Successes among trials.
    Binomial,
    /// Counts whose variance is their mean.
    Poisson,
    /// Positive numbers, with variance mu²/`shape`.
    Gamma,
    /// Positive numbers, with variance `dispersion` mu³.
    InverseGaussian,
    /// Counts, with variance mu + mu²/`theta`.
    Negbin,
    /// Zeros and positive numbers, with variance `phi` mu^`power`.
    Tweedie,
    /// Shares strictly between 0 and 1, with variance mu(1 - mu)/(1 + `phi`).
    Beta,
    /// Real numbers with heavy tails: scale `sigma`, and `df` degrees of freedom.
    StudentT,
    /// Real numbers, with scale `sigma`.
    Logistic,
    /// Lifetimes with a constant hazard.
    Exponential,
    /// Lifetimes whose logarithm has an extreme-value error.
    Weibull,
    /// Lifetimes whose logarithm has a normal error.
    Lognormal,
    /// Lifetimes whose logarithm has a logistic error.
    Loglogistic,
    /// Unordered levels, each compared with the first.
    Multinomial,
    /// Ordered levels, cut from a latent variable at thresholds.
    Ordinal,
    /// A network of 0/1 nodes. It builds the family of one node given the rest, a logit.
    Ising,
}

/// What a family makes of a response of labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Labels {
    /// It needs numbers.
    Refused,
    /// It takes two labels, and models the second.
    Two,
    /// It takes any column as labels, bare text included.
    Unordered,
    /// It takes numbers, or labels whose order is stated; bare text is refused.
    Ordered,
}

impl Kind {
    /// Every family.
    pub const ALL: [Kind; 17] = [
        Kind::Normal,
        Kind::Binomial,
        Kind::Poisson,
        Kind::Gamma,
        Kind::InverseGaussian,
        Kind::Negbin,
        Kind::Tweedie,
        Kind::Beta,
        Kind::StudentT,
        Kind::Logistic,
        Kind::Exponential,
        Kind::Weibull,
        Kind::Lognormal,
        Kind::Loglogistic,
        Kind::Multinomial,
        Kind::Ordinal,
        Kind::Ising,
    ];

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Normal => "normal",
            Kind::Binomial => "binomial",
            Kind::Poisson => "poisson",
            Kind::Gamma => "gamma",
            Kind::InverseGaussian => "inverse-gaussian",
            Kind::Negbin => "negbin",
            Kind::Tweedie => "tweedie",
            Kind::Beta => "beta",
            Kind::StudentT => "student-t",
            Kind::Logistic => "logistic",
            Kind::Exponential => "exponential",
            Kind::Weibull => "weibull",
            Kind::Lognormal => "lognormal",
            Kind::Loglogistic => "loglogistic",
            Kind::Multinomial => "multinomial",
            Kind::Ordinal => "ordinal",
            Kind::Ising => "ising",
        }
    }

    /// The name within a sentence.
    pub fn in_words(self) -> &'static str {
        match self {
            Kind::Poisson => "Poisson",
            Kind::InverseGaussian => "inverse Gaussian",
            Kind::Negbin => "negative binomial",
            Kind::Tweedie => "Tweedie",
            Kind::StudentT => "Student t",
            Kind::Weibull => "Weibull",
            Kind::Ising => "Ising",
            other => other.name(),
        }
    }

    /// The links that the family takes, the default first.
    pub fn links(self) -> &'static [Link] {
        use Link::{Cauchit, Cloglog, Identity, Inverse, InverseSquared, Log, Logit, Probit, Sqrt};
        match self {
            Kind::Normal | Kind::StudentT | Kind::Logistic => &Link::ALL,
            Kind::Binomial | Kind::Beta => {
                &[Logit, Probit, Cloglog, Cauchit, Log, Identity, Sqrt, Inverse, InverseSquared]
            }
            Kind::Poisson | Kind::Gamma | Kind::InverseGaussian | Kind::Negbin | Kind::Tweedie => {
                &[Log, Identity, Sqrt, Inverse, InverseSquared]
            }
            Kind::Exponential | Kind::Weibull | Kind::Lognormal | Kind::Loglogistic => &[Log],
            Kind::Ordinal => &[Logit, Probit, Cloglog, Cauchit],
            Kind::Multinomial | Kind::Ising => &[Logit],
        }
    }

    /// The link used when none is named.
    pub(crate) fn default_link(self) -> Link {
        self.links()[0]
    }

    /// What the family makes of a response of labels.
    pub fn labels(self) -> Labels {
        match self {
            Kind::Binomial | Kind::Ising => Labels::Two,
            Kind::Multinomial => Labels::Unordered,
            Kind::Ordinal => Labels::Ordered,
            _ => Labels::Refused,
        }
    }

    /// Whether the response is the index of a level, so that the family needs their number.
    pub fn is_categorical(self) -> bool {
        matches!(self.labels(), Labels::Unordered | Labels::Ordered)
    }

    /// Whether the response is several columns, each modelled given the others.
    pub fn is_network(self) -> bool {
        self == Kind::Ising
    }

    /// Whether the response may be `cbind(successes, failures)`.
    pub fn takes_trials(self) -> bool {
        self == Kind::Binomial
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Kind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "gaussian" => Ok(Kind::Normal),
            _ => error::find("family", name, &Kind::ALL),
        }
    }
}
