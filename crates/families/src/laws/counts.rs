//! The binomial, Poisson and negative binomial families.
//! Source: McCullagh and Nelder (1989), Generalized Linear Models, 2nd ed., chapters 4 and 6.

use loglik_distributions::{self as distributions, NegativeBinomial, Positive, Real, Univariate};
use num_dual::Dual64;

use super::{Law, Normaliser};
use crate::{
    Information, Limit, Link, Predictor, Properties, Summary, Support, Weights,
    engine::linked::{Space, chance, positive},
    quasi::{Variance, VarianceFunction, functions},
};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Binomial;

impl Law for Binomial {
    const CONSTANTS: usize = 0;
    const SPACE: Space = Space::Unit;
    const WEIGHTS: Weights = Weights::Trials;
    const NORMALISER: Normaliser = Normaliser::ByRow;

    type Distribution<R: Real> = distributions::Binomial<R>;

    #[inline(always)]
    fn at<R: Real>(&self, mean: [R; 2], _: [R; 2], trials: f64) -> Self::Distribution<R> {
        distributions::Binomial::new(trials, chance(mean))
    }

    fn properties(&self, link: Link) -> Properties {
        Properties {
            weights: Self::WEIGHTS,
            concave: Variance::Binary.is_concave(link),
            ..Properties::new("binomial", link, Support::Proportion, &[])
        }
    }

    fn start(&self, link: Link, summary: &Summary) -> [f64; 3] {
        [summary.linked_mean(Self::SPACE, link), 0.0, 0.0]
    }

    #[inline(always)]
    fn information(&self, mean: [Dual64; 2], _: [f64; 2], trials: f64) -> Option<[f64; 6]> {
        Some([trials * functions::Binary.information(mean), 0.0, 0.0, 0.0, 0.0, 0.0])
    }

    #[inline(always)]
    fn half_deviance(&self, y: f64, mean: [f64; 2], _: [f64; 2]) -> Option<f64> {
        Some(functions::Binary.half_deviance(y, mean))
    }

    fn variance(&self) -> Option<Variance> {
        Some(Variance::Binary)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Poisson;

impl Law for Poisson {
    const CONSTANTS: usize = 0;
    const SPACE: Space = Space::Positive;
    const NORMALISER: Normaliser = Normaliser::ByCount;

    type Distribution<R: Real> = distributions::Poisson<R>;

    #[inline(always)]
    fn at<R: Real>(&self, mean: [R; 2], _: [R; 2], _: f64) -> Self::Distribution<R> {
        distributions::Poisson::new(positive(mean))
    }

    fn properties(&self, link: Link) -> Properties {
        let concave = Variance::Power(1.0).is_concave(link);
        Properties { concave, ..Properties::new("poisson", link, Support::Count, &[]) }
    }

    fn start(&self, link: Link, summary: &Summary) -> [f64; 3] {
        [summary.linked_mean(Self::SPACE, link), 0.0, 0.0]
    }

    #[inline(always)]
    fn information(&self, mean: [Dual64; 2], _: [f64; 2], _: f64) -> Option<[f64; 6]> {
        Some([functions::Linear.information(mean), 0.0, 0.0, 0.0, 0.0, 0.0])
    }

    #[inline(always)]
    fn half_deviance(&self, y: f64, mean: [f64; 2], _: [f64; 2]) -> Option<f64> {
        Some(functions::Linear.half_deviance(y, mean))
    }

    fn variance(&self) -> Option<Variance> {
        Some(Variance::Power(1.0))
    }
}

/// The negative binomial, with the constant ln theta.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Negbin;

impl Law for Negbin {
    const CONSTANTS: usize = 1;
    const SPACE: Space = Space::Positive;
    const NORMALISER: Normaliser = Normaliser::ByCount;

    type Distribution<R: Real> = NegativeBinomial<R>;

    #[inline(always)]
    fn at<R: Real>(&self, mean: [R; 2], [theta, _]: [R; 2], _: f64) -> NegativeBinomial<R> {
        // Beyond exp(60) it is Poisson in every digit, and a larger logarithm only adds rounding.
        let theta = Positive::from_ln(theta.within(f64::NEG_INFINITY, 60.0));
        NegativeBinomial::new(positive(mean), theta)
    }

    fn properties(&self, link: Link) -> Properties {
        let theta = Predictor::scale("theta", Limit::Diverges, Limit::Boundary);
        Properties {
            concave: link == Link::Log,
            information: Information::Numerical,
            ..Properties::new("negbin", link, Support::Count, &[theta])
        }
    }

    fn start(&self, link: Link, summary: &Summary) -> [f64; 3] {
        let mean = summary.inner_mean(Self::SPACE, link);
        let excess = (summary.response.variance() - mean).max(0.0);
        // The likelihood flattens towards either limit, so the start keeps away from both.
        [link.apply(mean), (mean * mean / excess).clamp(0.05, 10.0).ln(), 0.0]
    }

    #[inline(always)]
    fn half_deviance(&self, y: f64, mean: [f64; 2], constants: [f64; 2]) -> Option<f64> {
        let law = self.at(mean, constants, 1.0);
        Some(law.saturated_kernel(y) - law.log_kernel(y))
    }

    fn variance(&self) -> Option<Variance> {
        None
    }
}
