//! What every distribution offers.

use rand::{Rng, RngExt, distr::Open01};

use crate::{Real, Tails};

/// A distribution of one variable, whose parameters may carry derivatives.
///
/// Parameters are taken to be in range; [`Named`](crate::Named) checks them.
pub trait Univariate<R: Real = f64> {
    /// Whether the variable is a whole number.
    const DISCRETE: bool = false;

    /// Whether the tails come from a series or a continued fraction, and so cost far more than
    /// the density.
    const SUMMED_TAILS: bool = true;

    /// The terms of the log-density that involve the mean or location, at a possible `x`.
    fn log_kernel(&self, x: R) -> R;

    /// The rest of the log-density. It holds the costly functions, which rows can often share.
    #[inline(always)]
    fn log_normaliser(&self, _x: R) -> R {
        0.0.into()
    }

    /// The log-density where the formulas do not hold: at the ends of the support, and outside.
    #[inline(always)]
    fn log_density_at_edge(&self, _x: f64) -> Option<R> {
        None
    }

    /// The logarithm of the density, or of the probability of a discrete value.
    #[inline(always)]
    fn log_density(&self, x: R) -> R {
        let inside = self.log_kernel(x) + self.log_normaliser(x);
        let edge = self.log_density_at_edge(x.value());
        let density = R::select(edge.is_some(), edge.unwrap_or(inside), inside);
        // The product is minus infinity at either infinity, and NaN at NaN.
        R::select(x.value().is_finite(), density, (-x.value() * x.value()).into())
    }

    /// The logarithms of P(X <= x) and P(X > x), for any x.
    fn log_tails(&self, x: R) -> Tails<R>;

    /// The mean: infinite or NaN where it does not exist.
    fn mean(&self) -> R;

    /// The variance: infinite or NaN where it does not exist.
    fn variance(&self) -> R;

    /// The least x whose lower tail reaches that of `tails`.
    fn quantile_at(&self, tails: Tails) -> f64;

    /// A random value.
    fn draw(&self, rng: &mut dyn Rng) -> f64 {
        self.quantile(rng.sample(Open01))
    }

    /// P(X <= x).
    fn cdf(&self, x: R) -> R {
        self.log_tails(x).lower.exp()
    }

    /// P(X > x), with its own digits.
    fn sf(&self, x: R) -> R {
        self.log_tails(x).upper.exp()
    }

    /// The least x with P(X <= x) >= `probability`; NaN unless that is from 0 to 1.
    fn quantile(&self, probability: f64) -> f64 {
        if (0.0..=1.0).contains(&probability) {
            self.quantile_at(Tails::from_lower(probability))
        } else {
            f64::NAN
        }
    }
}

/// The log-density at the edge of the numbers above zero, given that at zero.
#[inline(always)]
pub(crate) fn positive_edge<R: Real>(x: f64, at_zero: R) -> Option<R> {
    (x <= 0.0).then_some(R::select(x == 0.0, at_zero, f64::NEG_INFINITY.into()))
}

/// The log-density at zero of one that behaves there as x^(power - 1), given that for power 1.
#[inline(always)]
pub(crate) fn power_at_zero<R: Real>(power: R, if_flat: R) -> R {
    let limit = if power.value() < 1.0 { f64::INFINITY } else { f64::NEG_INFINITY };
    R::select(power.value() == 1.0, if_flat, limit.into())
}

/// The tails of a variable that is above `low` and at most `high`, given those between.
pub(crate) fn tails_between<R: Real>(
    (low, high): (f64, f64),
    x: f64,
    inside: impl FnOnce() -> Tails<R>,
) -> Tails<R> {
    if x <= low {
        Tails::below_all()
    } else if x >= high {
        Tails::above_all()
    } else {
        inside()
    }
}
