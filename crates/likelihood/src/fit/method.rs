//! The names of the methods, covariances and intervals.

use serde::{Deserialize, Serialize};

use crate::choices;

choices! {
    /// Which likelihood is maximised.
    Method {
        /// Least squares, reweighted where the variance depends on the mean.
        LeastSquares = "ls",
        /// Maximum likelihood.
        Ml = "ml",
        /// Restricted maximum likelihood.
        Reml = "reml",
        /// Quasi-likelihood, and estimating equations for correlated rows.
        Quasi = "quasi",
        /// Linearisation by restricted likelihood, or Besag's product of conditionals.
        Pseudo = "pseudo",
        /// Linearisation by maximum likelihood.
        PseudoMl = "pseudo-ml",
        /// The composite likelihood of pairs.
        Pairwise = "pairwise",
        /// The composite likelihood of the differences of pairs.
        Differences = "differences",
    }
}

choices! {
    /// How the covariance of the estimates is found.
    Vcov {
        /// The inverse of the observed information.
        Observed = "observed",
        /// The inverse of the expected information.
        Expected = "expected",
        /// The inverse of the outer product of the scores.
        Opg = "opg",
        /// White's sandwich.
        Hc0 = "hc0",
        /// The sandwich times n / (n - p).
        Hc1 = "hc1",
        /// The sandwich with each squared score over 1 - leverage.
        Hc2 = "hc2",
        /// The sandwich with each squared score over (1 - leverage)^2.
        Hc3 = "hc3",
        /// The sandwich of clusters, one-way or two-way.
        Cluster = "cluster",
        /// The spread of the estimate over resamples.
        Bootstrap = "bootstrap",
        /// The unscaled sandwich of the method's own units: Liang and Zeger's, or Godambe's.
        Robust = "robust",
        /// What the working correlation of estimating equations implies.
        Model = "model",
        /// The robust covariance with Mancl and DeRouen's correction for few groups.
        ManclDerouen = "mancl-derouen",
    }
}

impl Vcov {
    /// Whether this trusts the model's own variance, as a likelihood-ratio test does.
    pub fn is_model_based(self) -> bool {
        matches!(self, Self::Observed | Self::Expected | Self::Opg | Self::Model)
    }
}

choices! {
    /// How confidence intervals are found.
    Interval {
        /// From the standard error.
        Wald = "wald",
        /// From the profile likelihood.
        Profile = "profile",
        /// From the percentiles of resamples.
        Bootstrap = "bootstrap",
    }
}
