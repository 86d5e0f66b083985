//! The numbers that densities are written over: `f64`, and dual numbers.

use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

use num_dual::{Dual2_64, Dual3_64, Dual64, HyperDual64, HyperHyperDual64};

use crate::special::{elementary, gamma};

/// A function's value and its first three derivatives at a point.
pub type Jet = [f64; 4];

/// A number that may carry derivatives, to the third order at most.
///
/// Every function here but the power, the sine and the cosine is free of branches and inlined, so a loop
/// over it vectorises. Outside its domain a function returns NaN.
pub trait Real:
    Copy
    + Send
    + Sync
    + 'static
    + From<f64>
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
    + Div<f64, Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
{
    /// The highest order of derivative carried.
    const ORDER: usize;

    /// The number without its derivatives.
    fn value(self) -> f64;

    /// The chain rule: f(self), given the jet of f at `self.value()`.
    fn lift(self, jet: Jet) -> Self;

    /// The sum of the absolute values of the number and its derivatives, to judge convergence.
    fn size(self) -> f64;

    /// `yes` if `condition` holds, else `no`. A NaN in the other one does no harm.
    fn select(condition: bool, yes: Self, no: Self) -> Self;

    /// e to this power.
    #[inline(always)]
    fn exp(self) -> Self {
        self.lift([elementary::exp(self.value()); 4])
    }

    /// exp(x) - 1, accurate near zero.
    #[inline(always)]
    fn exp_m1(self) -> Self {
        let [exp, exp_m1, _] = elementary::exponentials(self.value());
        self.lift([exp_m1, exp, exp, exp])
    }

    /// exp(x) - 1 - x: half the gamma deviance of a ratio whose logarithm is x.
    #[inline(always)]
    fn exp_excess(self) -> Self {
        let [exp, exp_m1, excess] = elementary::exponentials(self.value());
        self.lift([excess, exp_m1, exp, exp])
    }

    /// The natural logarithm.
    #[inline(always)]
    fn ln(self) -> Self {
        // Relative changes are lifted, since powers of 1/x overflow long before 1/x does.
        let x = self.value();
        (self * (1.0 / x)).lift([elementary::ln(x), 1.0, -1.0, 2.0])
    }

    /// ln(1 + x), accurate near zero.
    #[inline(always)]
    fn ln_1p(self) -> Self {
        let x = self.value();
        (self * (1.0 / (1.0 + x))).lift([elementary::ln_1p(x), 1.0, -1.0, 2.0])
    }

    /// ln(1 - exp(x)) for x <= 0, accurate at both ends (Mächler 2012).
    #[inline(always)]
    fn ln_1m_exp(self) -> Self {
        let [p, minus_q, _] = elementary::exponentials(self.value());
        let ln_q = elementary::ln_complement(p, 0.0 - minus_q);
        (self * (1.0 / minus_q)).lift([ln_q, p, -p, p * (1.0 + p)])
    }

    /// ln(exp(x) + exp(other)), without overflow.
    #[inline(always)]
    fn ln_add_exp(self, other: Self) -> Self {
        let first = self.value() > other.value();
        let (high, low) = (Self::select(first, self, other), Self::select(first, other, self));
        Self::select(low.value() == f64::NEG_INFINITY, high, high + (low - high).exp().ln_1p())
    }

    /// 1 / x.
    #[inline(always)]
    fn recip(self) -> Self {
        let r = 1.0 / self.value();
        (self * r).lift([r, -r, 2.0 * r, -6.0 * r])
    }

    /// The square root.
    #[inline(always)]
    fn sqrt(self) -> Self {
        let x = self.value();
        let root = f64::sqrt(x);
        (self * (1.0 / x)).lift([root, 0.5 * root, -0.25 * root, 0.375 * root])
    }

    /// x times x.
    #[inline(always)]
    fn square(self) -> Self {
        self * self
    }

    /// The absolute value.
    #[inline(always)]
    fn abs(self) -> Self {
        Self::select(self.value() < 0.0, -self, self)
    }

    /// The nearest number from `low` to `high`; a constant where it was outside them.
    #[inline(always)]
    fn within(self, low: f64, high: f64) -> Self {
        let raised = Self::select(self.value() < low, low.into(), self);
        Self::select(self.value() > high, high.into(), raised)
    }

    /// x to a constant power; x may be negative if the power is whole.
    fn powf(self, power: f64) -> Self {
        let mut jet = [0.0; 4];
        let mut factor = 1.0;
        for order in 0..=Self::ORDER {
            if factor != 0.0 {
                jet[order] = factor * f64::powf(self.value(), power - order as f64);
            }
            factor *= power - order as f64;
        }
        self.lift(jet)
    }

    /// The sine.
    fn sin(self) -> Self {
        let (sin, cos) = self.value().sin_cos();
        self.lift([sin, cos, -sin, -cos])
    }

    /// The cosine.
    fn cos(self) -> Self {
        let (sin, cos) = self.value().sin_cos();
        self.lift([cos, -sin, -cos, sin])
    }

    /// The arctangent.
    #[inline(always)]
    fn atan(self) -> Self {
        let x = self.value();
        let r = 1.0 / (1.0 + x * x);
        self.lift([elementary::atan(x), r, -2.0 * x * r * r, (6.0 - 8.0 * r) * r * r])
    }

    /// The logarithm of the gamma function, for x >= 0.
    #[inline(always)]
    fn ln_gamma(self) -> Self {
        self.lift(gamma::ln_gamma(self.value(), Self::ORDER))
    }

    /// What Stirling's formula leaves out: ln Γ(x) - (x - 1/2) ln x + x - ln(2π)/2, for x > 0.
    ///
    /// Densities written with it keep their digits when a shape or a count is huge.
    #[inline(always)]
    fn stirling_error(self) -> Self {
        self.lift(gamma::stirling_error(self.value(), Self::ORDER))
    }
}

impl Real for f64 {
    const ORDER: usize = 0;

    #[inline(always)]
    fn value(self) -> f64 {
        self
    }

    #[inline(always)]
    fn lift(self, jet: Jet) -> f64 {
        jet[0]
    }

    fn size(self) -> f64 {
        f64::abs(self)
    }

    #[inline(always)]
    fn select(condition: bool, yes: f64, no: f64) -> f64 {
        if condition { yes } else { no }
    }
}

/// num-dual keeps its chain rule private, so each type's is spelt out, part by part.
macro_rules! real {
    ($dual:ident, $order:literal, |$x:ident, $f:ident| { $($part:ident: $rule:expr),* $(,)? }) => {
        impl Real for $dual {
            const ORDER: usize = $order;

            #[inline(always)]
            fn value(self) -> f64 {
                self.re
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn lift(self, $f: Jet) -> Self {
                let $x = self;
                Self { re: $f[0], $($part: $rule),* }
            }

            fn size(self) -> f64 {
                f64::abs(self.re) $(+ f64::abs(self.$part))*
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn select(condition: bool, yes: Self, no: Self) -> Self {
                Self {
                    re: f64::select(condition, yes.re, no.re),
                    $($part: f64::select(condition, yes.$part, no.$part)),*
                }
            }
        }
    };
}

real!(Dual64, 1, |x, f| { eps: f[1] * x.eps });
real!(Dual2_64, 2, |x, f| { v1: f[1] * x.v1, v2: f[1] * x.v2 + f[2] * x.v1 * x.v1 });
real!(Dual3_64, 3, |x, f| {
    v1: f[1] * x.v1,
    v2: f[1] * x.v2 + f[2] * x.v1 * x.v1,
    v3: f[1] * x.v3 + 3.0 * f[2] * x.v1 * x.v2 + f[3] * x.v1 * x.v1 * x.v1,
});
real!(HyperDual64, 2, |x, f| {
    eps1: f[1] * x.eps1,
    eps2: f[1] * x.eps2,
    eps1eps2: f[1] * x.eps1eps2 + f[2] * x.eps1 * x.eps2,
});
real!(HyperHyperDual64, 3, |x, f| {
    eps1: f[1] * x.eps1,
    eps2: f[1] * x.eps2,
    eps3: f[1] * x.eps3,
    eps1eps2: f[1] * x.eps1eps2 + f[2] * x.eps1 * x.eps2,
    eps1eps3: f[1] * x.eps1eps3 + f[2] * x.eps1 * x.eps3,
    eps2eps3: f[1] * x.eps2eps3 + f[2] * x.eps2 * x.eps3,
    eps1eps2eps3: f[1] * x.eps1eps2eps3
        + f[2] * x.eps1 * x.eps2eps3
        + f[2] * x.eps2 * x.eps1eps3
        + f[2] * x.eps3 * x.eps1eps2
        + f[3] * x.eps1 * x.eps2 * x.eps3,
});
