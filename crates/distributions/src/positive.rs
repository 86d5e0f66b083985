//! The gamma and inverse Gaussian distributions, in terms of their means.
//! Source: Jørgensen (1997), The Theory of Dispersion Models, chapter 3.

use rand::{Rng, RngExt};

use crate::{
    Positive, Real, Standard, Tails, Univariate, invert,
    special::{LN_SQRT_2PI, incomplete, log_peak},
    univariate::{positive_edge, power_at_zero, tails_between},
};

/// The gamma distribution, with variance mean² / shape.
#[derive(Clone, Copy, Debug)]
pub struct Gamma<R = f64> {
    mean: Positive<R>,
    shape: Positive<R>,
}

/// The chi-squared distribution.
pub fn chi_squared<R: Real>(df: R) -> Gamma<R> {
    Gamma::new(Positive::new(df), Positive::new(df * 0.5))
}

impl<R: Real> Gamma<R> {
    /// The distribution with this mean and shape.
    #[inline(always)]
    pub fn new(mean: Positive<R>, shape: Positive<R>) -> Self {
        Self { mean, shape }
    }
}

impl<R: Real> Univariate<R> for Gamma<R> {
    #[inline(always)]
    fn log_kernel(&self, x: R) -> R {
        let ln_x = x.ln();
        -self.shape.value * (ln_x - self.mean.ln).exp_excess() - ln_x
    }

    #[inline(always)]
    fn log_normaliser(&self, _x: R) -> R {
        log_peak(self.shape)
    }

    #[inline(always)]
    fn log_density_at_edge(&self, x: f64) -> Option<R> {
        positive_edge(x, power_at_zero(self.shape.value, -self.mean.ln))
    }

    fn log_tails(&self, x: R) -> Tails<R> {
        tails_between((0.0, f64::INFINITY), x.value(), || {
            incomplete::gamma(self.shape, Positive::new(x).over(self.mean))
        })
    }

    #[inline(always)]
    fn mean(&self) -> R {
        self.mean.value
    }

    #[inline(always)]
    fn variance(&self) -> R {
        self.mean.value.square() / self.shape.value
    }

    fn quantile_at(&self, tails: Tails) -> f64 {
        invert::positive(self, tails)
    }

    fn draw(&self, rng: &mut dyn Rng) -> f64 {
        let shape = self.shape.value.value();
        let unit = rand_distr::Gamma::new(shape, 1.0).map_or(f64::NAN, |law| rng.sample(law));
        // A small shape can underflow to zero, which is not a gamma value.
        (unit / shape * self.mean.value.value()).clamp(f64::MIN_POSITIVE, f64::INFINITY)
    }
}

/// The inverse Gaussian distribution, with variance dispersion * mean³.
#[derive(Clone, Copy, Debug)]
pub struct InverseGaussian<R = f64> {
    mean: Positive<R>,
    dispersion: Positive<R>,
}

impl<R: Real> InverseGaussian<R> {
    /// The distribution with this mean and dispersion.
    #[inline(always)]
    pub fn new(mean: Positive<R>, dispersion: Positive<R>) -> Self {
        Self { mean, dispersion }
    }
}

impl<R: Real> Univariate<R> for InverseGaussian<R> {
    const SUMMED_TAILS: bool = false;

    #[inline(always)]
    fn log_kernel(&self, x: R) -> R {
        let ln_x = x.ln();
        let squares = (ln_x - self.mean.ln).exp_m1().square() * (self.dispersion.value * x).recip();
        (squares + self.dispersion.ln + ln_x * 3.0) * -0.5 - LN_SQRT_2PI
    }

    #[inline(always)]
    fn log_density_at_edge(&self, x: f64) -> Option<R> {
        positive_edge(x, f64::NEG_INFINITY.into())
    }

    fn log_tails(&self, x: R) -> Tails<R> {
        tails_between((0.0, f64::INFINITY), x.value(), || {
            let ratio = (x.ln() - self.mean.ln).within(-700.0, 100.0).exp();
            let precision = (self.dispersion.value * x).recip();
            let direct = Standard::Normal.log_tails((ratio - 1.0) * precision.sqrt());
            let mirror = Standard::Normal.log_tails((ratio + 1.0) * precision.sqrt());
            let reflected = mirror.upper + ratio * precision * 2.0;
            let lower = direct.lower.ln_add_exp(reflected);
            if lower.value() < -0.5 {
                return Tails::from_ln_lower(lower);
            }
            // Very far out the ratio of the two terms is lost to rounding, and has a limit.
            let far = direct.upper.value() < -1e8;
            let share =
                if far { (-(ratio + 1.0).recip() * 2.0).ln_1p() } else { reflected - direct.upper };
            let rest = share.within(f64::NEG_INFINITY, 0.0).ln_1m_exp();
            Tails::from_ln_lower(direct.upper + rest).swapped()
        })
    }

    #[inline(always)]
    fn mean(&self) -> R {
        self.mean.value
    }

    #[inline(always)]
    fn variance(&self) -> R {
        self.dispersion.value * self.mean.value * self.mean.value.square()
    }

    fn quantile_at(&self, tails: Tails) -> f64 {
        invert::positive(self, tails)
    }

    /// Michael, Schucany and Haas (1976), from the larger root, which does not cancel.
    fn draw(&self, rng: &mut dyn Rng) -> f64 {
        let mean = self.mean.value.value();
        let normal: f64 = rng.sample(rand_distr::StandardNormal);
        let half = 0.5 * normal * normal * mean * self.dispersion.value.value();
        let root = 1.0 + half + (half * (half + 2.0)).sqrt();
        if rng.random::<f64>() * (1.0 + root) < 1.0 { mean * root } else { mean / root }
    }
}
