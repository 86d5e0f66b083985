//! The facts about a built family that fitters and reports ask for.

use crate::{Censoring, Link, Predictor};

/// What a built family is like.
#[derive(Clone, Debug, PartialEq)]
pub struct Properties {
    /// The family's name in messages.
    pub name: &'static str,
    /// The link of the mean.
    pub link: Link,
    /// The linear predictors. Those of the model's formula come first.
    pub predictors: Vec<Predictor>,
    /// The values that the response can take.
    pub support: Support,
    /// What a prior weight means.
    pub weights: Weights,
    /// How the response is censored.
    pub censoring: Censoring,
    /// False for a quasi family, which has only a mean and a variance.
    pub likelihood: bool,
    /// Whether one starting point is enough: the log-likelihood is concave, if need be after a
    /// change of parameters, or at least has one peak in the mean whatever the constants are.
    pub concave: bool,
    /// Present if least squares applies, and is then the default method for independent rows.
    /// The predictors are the mean and this dispersion.
    pub dispersion: Option<Dispersion>,
    /// How the expected information is found.
    pub information: Information,
    /// What the exponential of a coefficient of the formula is: "odds ratio", "rate ratio",
    /// "time ratio" and so on. `None` where it is no ratio.
    pub ratio: Option<&'static str>,
}

/// The values that a response can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// Any number.
    Real,
    /// Numbers above zero.
    Positive,
    /// Zero, which may have a probability of its own, and numbers above it.
    NonNegative,
    /// Numbers strictly between 0 and 1.
    Unit,
    /// Numbers from 0 to 1, the ends included.
    ClosedUnit,
    /// 0, 1, 2 and so on.
    Count,
    /// Successes divided by trials, the weight being the trials.
    Proportion,
    /// The index of one of this many ordered levels.
    Ordered(usize),
    /// The index of one of this many unordered levels.
    Unordered(usize),
}

/// What a prior weight means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weights {
    /// It divides the row's dispersion.
    Precision,
    /// It is the row's number of trials.
    Trials,
    /// It multiplies the row's log-likelihood, and leaves its distribution as it is.
    Multiplier,
}

/// How a family finds its expected information.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Information {
    /// By a formula, as fast as the observed information.
    Closed,
    /// By a sum or an integral over the response, which costs hundreds of evaluations a row.
    Numerical,
    /// It depends on how rows came to be censored, which the model does not say. `expected` gives
    /// that of uncensored rows, which serves a solver but is no covariance. Nor does a bare
    /// [`Density`](crate::Density) say how to find it.
    Unknown,
}

/// How a least-squares family's second predictor holds its dispersion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dispersion {
    /// As ln sigma, where the dispersion is sigma².
    Sigma,
    /// As ln shape, where the dispersion is 1 / shape.
    Shape,
    /// As its logarithm.
    Plain,
}

impl Properties {
    /// The commonest case: a concave likelihood of a mean and these constants, with no wrapper.
    pub(crate) fn new(
        name: &'static str,
        link: Link,
        support: Support,
        constants: &[Predictor],
    ) -> Self {
        let ratio = match (link, support) {
            (Link::Logit, _) => Some("odds ratio"),
            (Link::Log, Support::Proportion | Support::ClosedUnit) => Some("risk ratio"),
            (Link::Log, Support::Count | Support::NonNegative) => Some("rate ratio"),
            (Link::Log, _) => Some("mean ratio"),
            _ => None,
        };
        Self {
            name,
            link,
            predictors: [&[Predictor::MEAN], constants].concat(),
            support,
            weights: Weights::Multiplier,
            censoring: Censoring::None,
            likelihood: true,
            concave: true,
            dispersion: None,
            information: Information::Closed,
            ratio,
        }
    }
}

impl Support {
    /// Whether every possible value has a probability of its own.
    pub fn is_discrete(self) -> bool {
        matches!(self, Support::Count | Support::Proportion) || self.levels().is_some()
    }

    /// The number of levels of a categorical response.
    pub fn levels(self) -> Option<usize> {
        match self {
            Support::Ordered(levels) | Support::Unordered(levels) => Some(levels),
            _ => None,
        }
    }

    /// The least and the greatest value, or their limits.
    pub fn range(self) -> (f64, f64) {
        match self {
            Support::Real => (f64::NEG_INFINITY, f64::INFINITY),
            Support::Positive | Support::NonNegative | Support::Count => (0.0, f64::INFINITY),
            Support::Unit | Support::ClosedUnit | Support::Proportion => (0.0, 1.0),
            Support::Ordered(levels) | Support::Unordered(levels) => (0.0, levels as f64 - 1.0),
        }
    }
}

impl Dispersion {
    /// The name of the parameter reported under least squares.
    pub fn name(self) -> &'static str {
        if self == Dispersion::Sigma { "sigma" } else { "dispersion" }
    }

    /// The value reported under that name.
    pub fn reported(self, dispersion: f64) -> f64 {
        if self == Dispersion::Sigma { dispersion.sqrt() } else { dispersion }
    }

    /// The scale predictor that gives this dispersion.
    pub fn predictor(self, dispersion: f64) -> f64 {
        match self {
            Dispersion::Sigma => 0.5 * dispersion.ln(),
            Dispersion::Shape => -dispersion.ln(),
            Dispersion::Plain => dispersion.ln(),
        }
    }

    /// Whether [`Self::most_likely`] is exact whatever the weights.
    pub fn is_exact(self) -> bool {
        self != Dispersion::Shape
    }

    /// The scale predictor of greatest likelihood, given the unscaled deviance of `rows` rows.
    ///
    /// A gamma shape is within 2% for rows of weight 1 (Minka 2002), and a start otherwise.
    pub fn most_likely(self, deviance: f64, rows: f64) -> f64 {
        if self.is_exact() {
            return self.predictor(deviance / rows);
        }
        let gap = 0.5 * deviance / rows;
        ((3.0 - gap + ((gap - 3.0).powi(2) + 24.0 * gap).sqrt()) / (12.0 * gap)).ln()
    }
}
