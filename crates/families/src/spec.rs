//! A family as the user states it, which a saved model keeps.

use serde::{Deserialize, Serialize};

use crate::{Kind, Link};

/// A family with its link and wrappers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FamilySpec {
    /// The family.
    pub kind: Kind,
    /// The link, if not the family's default.
    pub link: Option<Link>,
    /// Tweedie's power, if it is not to be estimated.
    pub power: Option<f64>,
    /// How the response is censored.
    pub censoring: Censoring,
    /// A separate model for zeros.
    pub zero: Option<ZeroPart>,
    /// Whether the scale has a formula. It adds a latent scale to `binomial` and `ordinal`.
    pub scale: bool,
    /// The number of levels of a categorical response.
    pub levels: usize,
}

/// How a response is censored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Censoring {
    /// Every response is exact.
    #[default]
    None,
    /// Each row has its own bounds, in [`Rows::upper`](crate::Rows::upper).
    Intervals,
    /// A response at or beyond a limit is censored there. The family applies the limits to `y`.
    Limits {
        /// The lower limit.
        below: Option<f64>,
        /// The upper limit.
        above: Option<f64>,
    },
}

/// A separate logit model for zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ZeroPart {
    /// For the chance of an excess zero.
    Inflated,
    /// For the chance of a positive response.
    Hurdle,
}

impl FamilySpec {
    /// The family with its default link and no wrappers.
    pub fn new(kind: Kind) -> Self {
        Self { kind, ..Self::default() }
    }

    /// The same with another link.
    #[must_use]
    pub fn with_link(self, link: Link) -> Self {
        Self { link: Some(link), ..self }
    }

    /// The link in force.
    pub fn link(&self) -> Link {
        self.link.unwrap_or(self.kind.default_link())
    }

    /// Whether the response, before any censoring, is its linear predictor plus a normal error.
    pub fn is_linear_normal(&self) -> bool {
        self.kind == Kind::Normal && self.link() == Link::Identity && self.zero.is_none()
    }
}

impl Censoring {
    /// The lower and upper limits; infinite where there is none.
    pub fn limits(self) -> (f64, f64) {
        let Censoring::Limits { below, above } = self else {
            return (f64::NEG_INFINITY, f64::INFINITY);
        };
        (below.unwrap_or(f64::NEG_INFINITY), above.unwrap_or(f64::INFINITY))
    }
}
