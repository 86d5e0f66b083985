//! The catalogue's variance functions and their deviances.
//! Source: McCullagh and Nelder (1989), Generalized Linear Models, 2nd ed., table 9.1.

use loglik_distributions::{Binomial, Poisson, Real, Tails, Univariate};
use num_dual::Dual64;

use super::VarianceFunction;
use crate::engine::linked::{Space, chance, positive};

/// V = 1.
#[derive(Debug)]
pub(crate) struct Constant;

impl VarianceFunction for Constant {
    const SPACE: Space = Space::Real;

    #[inline(always)]
    fn variance(&self, _: [f64; 2]) -> f64 {
        1.0
    }

    #[inline(always)]
    fn half_deviance<R: Real>(&self, y: f64, [mean, _]: [R; 2]) -> R {
        (mean - y).square() * 0.5
    }
}

/// V = mu.
#[derive(Debug)]
pub(crate) struct Linear;

impl VarianceFunction for Linear {
    const SPACE: Space = Space::Positive;

    #[inline(always)]
    fn variance(&self, [mean, _]: [f64; 2]) -> f64 {
        mean
    }

    #[inline(always)]
    fn half_deviance<R: Real>(&self, y: f64, mean: [R; 2]) -> R {
        -Poisson::new(positive(mean)).log_kernel(y.into())
    }

    #[inline(always)]
    fn information(&self, [mean, ln]: [Dual64; 2]) -> f64 {
        mean.eps * ln.eps
    }
}

/// V = mu².
#[derive(Debug)]
pub(crate) struct Square;

impl VarianceFunction for Square {
    const SPACE: Space = Space::Positive;

    #[inline(always)]
    fn variance(&self, [mean, _]: [f64; 2]) -> f64 {
        mean * mean
    }

    #[inline(always)]
    fn half_deviance<R: Real>(&self, y: f64, [_, ln]: [R; 2]) -> R {
        (-ln + Real::ln(y)).exp_excess()
    }

    #[inline(always)]
    fn information(&self, [_, ln]: [Dual64; 2]) -> f64 {
        ln.eps * ln.eps
    }
}

/// V = mu³.
#[derive(Debug)]
pub(crate) struct Cube;

impl VarianceFunction for Cube {
    const SPACE: Space = Space::Positive;

    #[inline(always)]
    fn variance(&self, [mean, _]: [f64; 2]) -> f64 {
        mean * mean * mean
    }

    #[inline(always)]
    fn half_deviance<R: Real>(&self, y: f64, [_, ln]: [R; 2]) -> R {
        (-ln + Real::ln(y)).exp_m1().square() * (0.5 / y)
    }

    #[inline(always)]
    fn information(&self, [mean, ln]: [Dual64; 2]) -> f64 {
        ln.eps * ln.eps / mean.re
    }
}

/// V = mu^power, for a power other than 1 and 2.
#[derive(Debug)]
pub(crate) struct Power(pub(crate) f64);

impl VarianceFunction for Power {
    const SPACE: Space = Space::Positive;

    #[inline(always)]
    fn variance(&self, [_, ln]: [f64; 2]) -> f64 {
        Real::exp(self.0 * ln)
    }

    #[inline(always)]
    fn half_deviance<R: Real>(&self, y: f64, [_, ln]: [R; 2]) -> R {
        let (a, b, ln_y) = (2.0 - self.0, 1.0 - self.0, Real::ln(y));
        let gap = ln - ln_y;
        let excess = (gap * a).exp_excess() / a - (gap * b).exp_excess() / b;
        R::select(y > 0.0, excess * Real::exp(a * ln_y), (ln * a).exp() / a)
    }

    #[inline(always)]
    fn information(&self, [_, ln]: [Dual64; 2]) -> f64 {
        ln.eps * ln.eps * Real::exp((2.0 - self.0) * ln.re)
    }
}

/// V = mu (1 - mu).
#[derive(Debug)]
pub(crate) struct Binary;

impl VarianceFunction for Binary {
    const SPACE: Space = Space::Unit;

    #[inline(always)]
    fn variance(&self, [ln_p, ln_q]: [f64; 2]) -> f64 {
        Real::exp(ln_p + ln_q)
    }

    #[inline(always)]
    fn half_deviance<R: Real>(&self, y: f64, mean: [R; 2]) -> R {
        let saturated = Binomial::new(1.0, Tails::from_lower(y)).log_kernel(y);
        -Binomial::new(1.0, chance(mean)).log_kernel(y.into()) + saturated
    }

    #[inline(always)]
    fn information(&self, [ln_p, ln_q]: [Dual64; 2]) -> f64 {
        -ln_p.eps * ln_q.eps
    }
}
