//! The gamma, inverse Gaussian and beta families. Beta's information is from Ferrari and
//! Cribari-Neto (2004), Journal of Applied Statistics 31.

use loglik_distributions::{self as distributions, Positive, Real};
use num_dual::Dual64;

use super::{Law, Normaliser, shape_information, weighted};
use crate::{
    Dispersion, Limit, Link, Predictor, Properties, Summary, Support, Weights,
    engine::linked::{Space, chance, positive},
    quasi::{Variance, VarianceFunction, functions},
};

/// The linked mean, and the logarithm of the dispersion if the variance is a `power` of the mean.
pub(super) fn power_start(link: Link, summary: &Summary, power: f64) -> (f64, f64) {
    let mean = summary.inner_mean(Space::Positive, link);
    (link.apply(mean), summary.spread(Weights::Precision).ln() - power * mean.ln())
}

/// The gamma family, with the constant ln shape.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gamma;

impl Law for Gamma {
    const CONSTANTS: usize = 1;
    const SPACE: Space = Space::Positive;
    const WEIGHTS: Weights = Weights::Precision;
    const NORMALISER: Normaliser = Normaliser::Constant;

    type Distribution<R: Real> = distributions::Gamma<R>;

    #[inline(always)]
    fn at<R: Real>(&self, mean: [R; 2], [shape, _]: [R; 2], weight: f64) -> Self::Distribution<R> {
        distributions::Gamma::new(positive(mean), weighted(shape, weight, 1.0))
    }

    fn properties(&self, link: Link) -> Properties {
        let shape = Predictor::scale("shape", Limit::Diverges, Limit::Unbounded);
        Properties {
            weights: Self::WEIGHTS,
            concave: Variance::Power(2.0).is_concave(link),
            dispersion: Some(Dispersion::Shape),
            ..Properties::new("gamma", link, Support::Positive, &[shape])
        }
    }

    fn start(&self, link: Link, summary: &Summary) -> [f64; 3] {
        let (mean, dispersion) = power_start(link, summary, 2.0);
        [mean, -dispersion, 0.0]
    }

    #[inline(always)]
    fn information(
        &self,
        mean: [Dual64; 2],
        [shape, _]: [f64; 2],
        weight: f64,
    ) -> Option<[f64; 6]> {
        let shape = weighted(shape, weight, 1.0).value;
        let of_mean = shape * functions::Square.information(mean);
        Some([of_mean, 0.0, shape_information(shape), 0.0, 0.0, 0.0])
    }

    #[inline(always)]
    fn half_deviance(&self, y: f64, mean: [f64; 2], _: [f64; 2]) -> Option<f64> {
        Some(functions::Square.half_deviance(y, mean))
    }

    fn variance(&self) -> Option<Variance> {
        Some(Variance::Power(2.0))
    }
}

/// The inverse Gaussian family, with the constant ln dispersion.
#[derive(Clone, Copy, Debug)]
pub(crate) struct InverseGaussian;

impl Law for InverseGaussian {
    const CONSTANTS: usize = 1;
    const SPACE: Space = Space::Positive;
    const WEIGHTS: Weights = Weights::Precision;

    type Distribution<R: Real> = distributions::InverseGaussian<R>;

    #[inline(always)]
    fn at<R: Real>(&self, mean: [R; 2], [phi, _]: [R; 2], weight: f64) -> Self::Distribution<R> {
        distributions::InverseGaussian::new(positive(mean), weighted(phi, weight, -1.0))
    }

    fn properties(&self, link: Link) -> Properties {
        let dispersion = Predictor::scale("dispersion", Limit::Unbounded, Limit::Diverges);
        Properties {
            weights: Self::WEIGHTS,
            concave: Variance::Power(3.0).is_concave(link),
            dispersion: Some(Dispersion::Plain),
            ..Properties::new("inverse-gaussian", link, Support::Positive, &[dispersion])
        }
    }

    fn start(&self, link: Link, summary: &Summary) -> [f64; 3] {
        let (mean, dispersion) = power_start(link, summary, 3.0);
        [mean, dispersion, 0.0]
    }

    #[inline(always)]
    fn information(&self, mean: [Dual64; 2], [phi, _]: [f64; 2], weight: f64) -> Option<[f64; 6]> {
        let of_mean = functions::Cube.information(mean) * weight * Real::exp(-phi);
        Some([of_mean, 0.0, 0.5, 0.0, 0.0, 0.0])
    }

    #[inline(always)]
    fn half_deviance(&self, y: f64, mean: [f64; 2], _: [f64; 2]) -> Option<f64> {
        Some(functions::Cube.half_deviance(y, mean))
    }

    fn variance(&self) -> Option<Variance> {
        Some(Variance::Power(3.0))
    }
}

/// The beta family, with the constant ln phi.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Beta;

impl Law for Beta {
    const CONSTANTS: usize = 1;
    const SPACE: Space = Space::Unit;
    const NORMALISER: Normaliser = Normaliser::Constant;

    type Distribution<R: Real> = distributions::Beta<R>;

    #[inline(always)]
    fn at<R: Real>(&self, mean: [R; 2], [phi, _]: [R; 2], _: f64) -> Self::Distribution<R> {
        distributions::Beta::new(chance(mean), Positive::from_ln(phi))
    }

    fn properties(&self, link: Link) -> Properties {
        let phi = Predictor::scale("phi", Limit::Diverges, Limit::Unbounded);
        let concave = Variance::Binary.is_concave(link);
        Properties { concave, ..Properties::new("beta", link, Support::Unit, &[phi]) }
    }

    fn start(&self, link: Link, summary: &Summary) -> [f64; 3] {
        let mean = summary.inner_mean(Self::SPACE, link);
        let phi = mean * (1.0 - mean) / summary.spread(Self::WEIGHTS) - 1.0;
        [link.apply(mean), phi.max(0.5).ln(), 0.0]
    }

    #[inline(always)]
    fn information(&self, [p, q]: [Dual64; 2], [phi, _]: [f64; 2], _: f64) -> Option<[f64; 6]> {
        let (a, b) = (Real::exp(p.re + phi), Real::exp(q.re + phi));
        let (of_a, of_b) = (shape_information(a), shape_information(b));
        let of_mean = (a + of_a) * p.eps * p.eps + (b + of_b) * q.eps * q.eps;
        let of_phi = of_a + of_b - shape_information(a + b);
        Some([of_mean, of_a * p.eps + of_b * q.eps, of_phi, 0.0, 0.0, 0.0])
    }

    fn variance(&self) -> Option<Variance> {
        Some(Variance::Binary)
    }
}
