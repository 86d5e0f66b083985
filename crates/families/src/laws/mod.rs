//! The parametric families. Each says how its predictors make a distribution, and little else.

mod continuous;
mod counts;
mod location;
mod parametric;
mod tweedie;

use std::fmt::Debug;

use loglik_distributions::{Positive, Real, Univariate};
use num_dual::{Dual2_64, Dual64};

pub(crate) use self::{
    continuous::{Beta, Gamma, InverseGaussian},
    counts::{Binomial, Negbin, Poisson},
    location::{Lifetime, Location, StudentT},
    parametric::{Censorable, Parametric},
    tweedie::Tweedie,
};
use crate::{
    Derivatives, Link, Properties, Rows, Summary, Weights, engine::linked::Space, quasi::Variance,
};

/// What a density's normaliser depends on besides the constants, and so which rows can share it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Normaliser {
    Absent,
    /// Nothing.
    Constant,
    /// The response, which is a count.
    ByCount,
    ByRow,
}

/// A distribution with a linked mean and up to two more predictors, its constants.
pub(crate) trait Law: Copy + Debug + Send + Sync + 'static {
    const CONSTANTS: usize;
    const SPACE: Space;
    const WEIGHTS: Weights = Weights::Multiplier;
    const NORMALISER: Normaliser = Normaliser::Absent;

    type Distribution<R: Real>: Univariate<R>;

    /// One row's distribution. `mean` is in the two forms of [`Self::SPACE`].
    fn at<R: Real>(&self, mean: [R; 2], constants: [R; 2], weight: f64) -> Self::Distribution<R>;

    /// Gives the normaliser's derivatives in the constants, if the law has a quicker way to them
    /// than row by row.
    fn tabulate(&self, _: Rows, _constants: &[&[f64]], _order: usize, _: &mut Derivatives) -> bool {
        false
    }

    fn properties(&self, link: Link) -> Properties;

    /// The first predictor, then the constants.
    fn start(&self, link: Link, summary: &Summary) -> [f64; 3];

    /// The expected information's lower triangle, row by row, if it has a formula.
    #[inline(always)]
    fn information(&self, _: [Dual64; 2], _constants: [f64; 2], _weight: f64) -> Option<[f64; 6]> {
        None
    }

    /// Half the unit deviance of a row of weight 1, if there is a deviance.
    #[inline(always)]
    fn half_deviance(&self, _y: f64, _mean: [f64; 2], _constants: [f64; 2]) -> Option<f64> {
        None
    }

    /// The variance function, if the variance is a known function of the mean times a constant.
    fn variance(&self) -> Option<Variance>;
}

/// A parameter from its logarithm, multiplied by `weight` to this `power`.
#[inline(always)]
fn weighted<R: Real>(ln: R, weight: f64, power: f64) -> Positive<R> {
    Positive::from_ln(ln + Real::ln(weight) * power)
}

/// a² trigamma(a) - a: the information on the logarithm of a gamma shape a.
#[inline(always)]
fn shape_information(shape: f64) -> f64 {
    let shape = shape.within(1e-100, 1e100);
    0.5 + shape * shape * Dual2_64::new(shape, 1.0, 0.0).stirling_error().v2
}
