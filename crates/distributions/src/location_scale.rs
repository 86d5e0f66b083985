//! Distributions of location + scale * error, and of its exponential.
//! Source: Kalbfleisch and Prentice (2002), The Statistical Analysis of Failure Time Data, ch. 2.

use std::{f64::consts::PI, marker::PhantomData};

use rand::{Rng, RngExt};

use crate::{
    Positive, Real, Standard, Tails, Univariate,
    univariate::{positive_edge, power_at_zero},
};

/// A [`Standard`] error named by a type, so that a loop is compiled for it alone.
pub trait ErrorShape: Copy + std::fmt::Debug + Send + Sync + 'static {
    /// The error's distribution.
    const STANDARD: Standard;
}

/// The types that name each [`Standard`] error.
pub mod errors {
    macro_rules! shapes {
        ($($name:ident),*) => {$(
            #[doc = concat!("[`Standard::", stringify!($name), "`](crate::Standard) as a type.")]
            #[derive(Clone, Copy, Debug, Default)]
            pub struct $name;

            impl super::ErrorShape for $name {
                const STANDARD: super::Standard = super::Standard::$name;
            }
        )*};
    }
    shapes!(Normal, Logistic, Extreme, Cauchy);
}

/// The distribution of location + scale * error.
#[derive(Clone, Copy, Debug)]
pub struct LocationScale<E, R = f64> {
    location: R,
    scale: Positive<R>,
    error: PhantomData<E>,
}

/// The distribution of exp(location + scale * error).
#[derive(Clone, Copy, Debug)]
pub struct LogLocationScale<E, R = f64>(LocationScale<E, R>);

/// The normal distribution; its scale is the standard deviation.
pub type Normal<R = f64> = LocationScale<errors::Normal, R>;
/// The logistic distribution.
pub type Logistic<R = f64> = LocationScale<errors::Logistic, R>;
/// The Cauchy distribution.
pub type Cauchy<R = f64> = LocationScale<errors::Cauchy, R>;
/// The lognormal distribution.
pub type Lognormal<R = f64> = LogLocationScale<errors::Normal, R>;
/// The log-logistic distribution.
pub type Loglogistic<R = f64> = LogLocationScale<errors::Logistic, R>;
/// The Weibull distribution, whose usual shape is 1 / scale and usual scale exp(location).
pub type Weibull<R = f64> = LogLocationScale<errors::Extreme, R>;

impl<E: ErrorShape> LocationScale<E> {
    /// Location 0 and scale 1.
    pub fn standard() -> Self {
        Self::new(0.0, Positive::new(1.0))
    }
}

impl<E: ErrorShape, R: Real> LocationScale<E, R> {
    /// The distribution with this location and scale.
    #[inline(always)]
    pub fn new(location: R, scale: Positive<R>) -> Self {
        Self { location, scale, error: PhantomData }
    }

    #[inline(always)]
    fn standardised(&self, x: R) -> R {
        (x - self.location) * self.scale.value.recip()
    }

    fn at(&self, error: f64) -> f64 {
        self.location.value() + self.scale.value.value() * error
    }

    /// ln E exp(power * scale * error).
    #[inline(always)]
    fn cumulant(&self, power: f64) -> R {
        let t = self.scale.value * power;
        match E::STANDARD {
            Standard::Normal => t.square() * 0.5,
            Standard::Extreme => (t + 1.0).ln_gamma(),
            Standard::Logistic if t.value() < 1.0 => (t + 1.0).ln_gamma() + (-t + 1.0).ln_gamma(),
            Standard::Logistic | Standard::Cauchy => f64::INFINITY.into(),
        }
    }
}

impl<E: ErrorShape, R: Real> Univariate<R> for LocationScale<E, R> {
    const SUMMED_TAILS: bool = false;

    #[inline(always)]
    fn log_kernel(&self, x: R) -> R {
        E::STANDARD.log_density(self.standardised(x)) - self.scale.ln
    }

    #[inline(always)]
    fn log_tails(&self, x: R) -> Tails<R> {
        let inside = E::STANDARD.log_tails(self.standardised(x));
        let end = Tails::select(x.value() > 0.0, Tails::above_all(), Tails::below_all());
        Tails::select(x.value().is_infinite(), end, inside)
    }

    #[inline(always)]
    fn mean(&self) -> R {
        match E::STANDARD {
            Standard::Normal | Standard::Logistic => self.location,
            Standard::Extreme => self.location - self.scale.value * std::f64::consts::EULER_GAMMA,
            Standard::Cauchy => f64::NAN.into(),
        }
    }

    #[inline(always)]
    fn variance(&self) -> R {
        let standard = match E::STANDARD {
            Standard::Normal => 1.0,
            Standard::Logistic => PI * PI / 3.0,
            Standard::Extreme => PI * PI / 6.0,
            Standard::Cauchy => f64::NAN,
        };
        self.scale.value.square() * standard
    }

    fn quantile_at(&self, tails: Tails) -> f64 {
        self.at(E::STANDARD.quantile(tails))
    }

    fn draw(&self, rng: &mut dyn Rng) -> f64 {
        match E::STANDARD {
            Standard::Normal => self.at(rng.sample(rand_distr::StandardNormal)),
            _ => self.quantile(rng.sample(rand_distr::Open01)),
        }
    }
}

impl<E: ErrorShape, R: Real> LogLocationScale<E, R> {
    /// The distribution whose logarithm has this location and scale.
    #[inline(always)]
    pub fn new(location: R, scale: Positive<R>) -> Self {
        Self(LocationScale::new(location, scale))
    }
}

impl<E: ErrorShape, R: Real> Univariate<R> for LogLocationScale<E, R> {
    const SUMMED_TAILS: bool = false;

    #[inline(always)]
    fn log_kernel(&self, x: R) -> R {
        let ln_x = x.ln();
        self.0.log_kernel(ln_x) - ln_x
    }

    #[inline(always)]
    fn log_density_at_edge(&self, x: f64) -> Option<R> {
        let at_zero = match E::STANDARD {
            Standard::Normal => f64::NEG_INFINITY.into(),
            _ => power_at_zero(self.0.scale.value.recip(), -self.0.location),
        };
        positive_edge(x, at_zero)
    }

    #[inline(always)]
    fn log_tails(&self, x: R) -> Tails<R> {
        self.0.log_tails(x.within(0.0, f64::INFINITY).ln())
    }

    #[inline(always)]
    fn mean(&self) -> R {
        (self.0.location + self.0.cumulant(1.0)).exp()
    }

    #[inline(always)]
    fn variance(&self) -> R {
        let (first, second) = (self.0.cumulant(1.0), self.0.cumulant(2.0));
        let variance = self.mean().square() * (second - first * 2.0).exp_m1();
        R::select(second.value() == f64::INFINITY, second, variance)
    }

    fn quantile_at(&self, tails: Tails) -> f64 {
        self.0.quantile_at(tails).exp()
    }

    fn draw(&self, rng: &mut dyn Rng) -> f64 {
        self.0.draw(rng).exp()
    }
}
