//! Families of location + scale * error: normal, logistic and Student's t, and the lifetimes, whose
//! logarithm is one. Student's information is from Lange, Little and Taylor (1989), JASA 84.

use std::f64::consts::{EULER_GAMMA, PI};

use loglik_distributions::{
    self as distributions, ErrorShape, LocationScale, LogLocationScale, Positive, Real, Standard,
    Univariate,
};
use num_dual::Dual64;

use super::{Law, Normaliser, shape_information, weighted};
use crate::{
    Dispersion, Limit, Link, Predictor, Properties, Role, Summary, Support, Transform, Weights,
    engine::linked::Space,
    quasi::{Variance, VarianceFunction, functions},
};

const SIGMA: Predictor = Predictor::scale("sigma", Limit::Unbounded, Limit::Diverges);

/// The information on the location and on ln scale, given the location's slope over the scale.
#[inline(always)]
fn information(error: Standard, slope: f64) -> [f64; 6] {
    const SKEW: f64 = 1.0 - EULER_GAMMA;
    let (location, cross, scale) = match error {
        Standard::Normal => (1.0, 0.0, 2.0),
        Standard::Logistic => (1.0 / 3.0, 0.0, (PI * PI + 3.0) / 9.0),
        Standard::Extreme => (1.0, SKEW, PI * PI / 6.0 + SKEW * SKEW),
        Standard::Cauchy => (0.5, 0.0, 0.5),
    };
    [location * slope * slope, cross * slope, scale, 0.0, 0.0, 0.0]
}

/// The logarithm of the scale that gives this variance.
fn ln_scale<E: ErrorShape>(variance: f64) -> f64 {
    0.5 * (variance / LocationScale::<E>::standard().variance()).ln()
}

/// The normal and logistic families.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Location<E>(pub(crate) E);

impl<E: ErrorShape> Location<E> {
    const NORMAL: bool = matches!(E::STANDARD, Standard::Normal);
}

impl<E: ErrorShape> Law for Location<E> {
    const CONSTANTS: usize = 1;
    const SPACE: Space = Space::Real;
    const WEIGHTS: Weights = if Self::NORMAL { Weights::Precision } else { Weights::Multiplier };

    type Distribution<R: Real> = LocationScale<E, R>;

    #[inline(always)]
    fn at<R: Real>(&self, mean: [R; 2], [sigma, _]: [R; 2], weight: f64) -> LocationScale<E, R> {
        LocationScale::new(mean[0], weighted(sigma, if Self::NORMAL { weight } else { 1.0 }, -0.5))
    }

    fn properties(&self, link: Link) -> Properties {
        let name = if Self::NORMAL { "normal" } else { "logistic" };
        Properties {
            weights: Self::WEIGHTS,
            concave: link == Link::Identity,
            dispersion: Self::NORMAL.then_some(Dispersion::Sigma),
            ..Properties::new(name, link, Support::Real, &[SIGMA])
        }
    }

    fn start(&self, link: Link, summary: &Summary) -> [f64; 3] {
        let variance = summary.spread(Self::WEIGHTS);
        [summary.linked_mean(Self::SPACE, link), ln_scale::<E>(variance), 0.0]
    }

    #[inline(always)]
    fn information(
        &self,
        mean: [Dual64; 2],
        [sigma, _]: [f64; 2],
        weight: f64,
    ) -> Option<[f64; 6]> {
        let scale = weighted(sigma, if Self::NORMAL { weight } else { 1.0 }, -0.5);
        Some(information(E::STANDARD, mean[0].eps / scale.value))
    }

    #[inline(always)]
    fn half_deviance(&self, y: f64, mean: [f64; 2], _: [f64; 2]) -> Option<f64> {
        Self::NORMAL.then_some(functions::Constant.half_deviance(y, mean))
    }

    fn variance(&self) -> Option<Variance> {
        Some(Variance::Power(0.0))
    }
}

/// ln time = predictor + sigma * error. With no constant, sigma is 1: the exponential family.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lifetime<E, const CONSTANTS: usize = 1>(pub(crate) E, pub(crate) &'static str);

impl<E: ErrorShape, const CONSTANTS: usize> Law for Lifetime<E, CONSTANTS> {
    const CONSTANTS: usize = CONSTANTS;
    const SPACE: Space = Space::Positive;

    type Distribution<R: Real> = LogLocationScale<E, R>;

    #[inline(always)]
    fn at<R: Real>(&self, mean: [R; 2], [sigma, _]: [R; 2], _: f64) -> LogLocationScale<E, R> {
        let sigma = if CONSTANTS == 0 { 0.0.into() } else { sigma };
        LogLocationScale::new(mean[1], Positive::from_ln(sigma))
    }

    fn properties(&self, link: Link) -> Properties {
        let plain = Properties::new(self.1, link, Support::Positive, &[SIGMA][..CONSTANTS]);
        Properties { ratio: Some("time ratio"), ..plain }
    }

    fn start(&self, link: Link, summary: &Summary) -> [f64; 3] {
        let logarithm = summary.logarithm;
        if CONSTANTS == 0 || logarithm.variance() == 0.0 {
            return [summary.linked_mean(Self::SPACE, link), 0.0, 0.0];
        }
        let mut sigma = ln_scale::<E>(logarithm.variance()).exp();
        if let (Standard::Extreme, Some((_, longest))) = (E::STANDARD, summary.extremes) {
            // This error's upper tail is so thin that one long life could swamp the rest.
            sigma = sigma.max((longest.ln() - logarithm.mean) / (2.0 + summary.rows.max(1.0).ln()));
        }
        [logarithm.mean - sigma * LocationScale::<E>::standard().mean(), sigma.ln(), 0.0]
    }

    #[inline(always)]
    fn information(&self, _: [Dual64; 2], [sigma, _]: [f64; 2], _: f64) -> Option<[f64; 6]> {
        Some(information(E::STANDARD, Real::exp(-sigma)))
    }

    #[inline(always)]
    fn half_deviance(&self, y: f64, mean: [f64; 2], _: [f64; 2]) -> Option<f64> {
        (CONSTANTS == 0).then_some(functions::Square.half_deviance(y, mean))
    }

    fn variance(&self) -> Option<Variance> {
        Some(Variance::Power(2.0))
    }
}

/// The domain ends where sigma is 1e-100. Tails this heavy let the likelihood rise until its
/// derivatives overflow, and a solver would take that point for a maximum.
const LEAST_LN_SIGMA: f64 = -230.0;

/// Student's t, with constants ln sigma and ln df.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StudentT;

impl Law for StudentT {
    const CONSTANTS: usize = 2;
    const SPACE: Space = Space::Real;
    const NORMALISER: Normaliser = Normaliser::Constant;

    type Distribution<R: Real> = distributions::StudentT<R>;

    #[inline(always)]
    fn at<R: Real>(&self, mean: [R; 2], [sigma, df]: [R; 2], _: f64) -> Self::Distribution<R> {
        let sigma = R::select(sigma.value() < LEAST_LN_SIGMA, f64::NAN.into(), sigma);
        distributions::StudentT::new(mean[0], Positive::from_ln(sigma), Positive::from_ln(df).value)
    }

    fn properties(&self, link: Link) -> Properties {
        let df = Predictor::new(Role::Shape, "df", Transform::Log);
        let constants = [SIGMA, Predictor { upper: Limit::Boundary, ..df }];
        Properties {
            concave: false,
            ..Properties::new("student-t", link, Support::Real, &constants)
        }
    }

    fn start(&self, link: Link, summary: &Summary) -> [f64; 3] {
        const DF: f64 = 5.0;
        let square = summary.spread(Self::WEIGHTS) * (DF - 2.0) / DF;
        [summary.linked_mean(Self::SPACE, link), 0.5 * square.ln(), DF.ln()]
    }

    #[inline(always)]
    fn information(&self, mean: [Dual64; 2], [sigma, df]: [f64; 2], _: f64) -> Option<[f64; 6]> {
        let df = Real::exp(df.within(-100.0, 100.0));
        let (one, three) = (df / (df + 1.0), df / (df + 3.0));
        let trigammas = shape_information(0.5 * df) + 0.5 * one
            - one * one * shape_information(0.5 * (df + 1.0));
        let exact = trigammas - 0.5 * one * (df + 5.0) / (df + 3.0);
        // The exact form cancels as the degrees of freedom grow.
        let series = (3.5 + (39.5 / df - 13.0) / df) / (df * df);
        let location = three / one * (mean[0].eps * Real::exp(-sigma)).square();
        let cross = -2.0 * one / (df + 3.0);
        Some([location, 0.0, 2.0 * three, 0.0, cross, if df > 1500.0 { series } else { exact }])
    }

    fn variance(&self) -> Option<Variance> {
        Some(Variance::Power(0.0))
    }
}
