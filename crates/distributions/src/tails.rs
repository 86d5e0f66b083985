//! Probabilities and positive numbers kept with their logarithms, so that neither underflows.

use crate::Real;

/// The logarithms of a probability and of its complement, each with its own digits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tails<R = f64> {
    /// ln P(X <= x), or the logarithm of the chance of success.
    pub lower: R,
    /// ln P(X > x), or the logarithm of the chance of failure.
    pub upper: R,
}

impl<R: Real> Tails<R> {
    /// From the lower probability itself.
    #[inline(always)]
    pub fn from_lower(probability: R) -> Self {
        Self { lower: probability.ln(), upper: (-probability).ln_1p() }
    }

    /// From the logarithm of the lower probability.
    #[inline(always)]
    pub fn from_ln_lower(lower: R) -> Self {
        let lower = lower.within(f64::NEG_INFINITY, 0.0);
        Self { lower, upper: lower.ln_1m_exp() }
    }

    /// The shares of `first` and `second` in their sum.
    #[inline(always)]
    pub fn of_shares(first: Positive<R>, second: Positive<R>) -> Self {
        let less = first.ln.value() < second.ln.value();
        let small = R::select(less, first.value, second.value);
        let greater = -(small * R::select(less, second.value, first.value).recip()).ln_1p();
        let gap = first.ln - second.ln;
        let lesser = greater + R::select(less, gap, -gap);
        Self { lower: R::select(less, lesser, greater), upper: R::select(less, greater, lesser) }
    }

    /// The tails at a point below every possible value.
    #[inline(always)]
    pub fn below_all() -> Self {
        Self { lower: f64::NEG_INFINITY.into(), upper: 0.0.into() }
    }

    /// The tails at a point that no possible value exceeds.
    #[inline(always)]
    pub fn above_all() -> Self {
        Self::below_all().swapped()
    }

    /// The same with the tails exchanged.
    #[inline(always)]
    pub fn swapped(self) -> Self {
        Self { lower: self.upper, upper: self.lower }
    }

    /// The tails without their derivatives.
    pub(crate) fn values(self) -> Tails {
        Tails { lower: self.lower.value(), upper: self.upper.value() }
    }

    /// `yes` if `condition` holds, else `no`.
    #[inline(always)]
    pub fn select(condition: bool, yes: Self, no: Self) -> Self {
        Self {
            lower: R::select(condition, yes.lower, no.lower),
            upper: R::select(condition, yes.upper, no.upper),
        }
    }

    /// ln P(a < X <= b), from these tails at a and those at b.
    #[inline(always)]
    pub fn log_probability_up_to(self, b: Self) -> R {
        // Of the two differences that give it, the one of smaller numbers keeps more digits.
        let left = b.lower.value() < self.upper.value();
        let whole = R::select(left, b.lower, self.upper);
        let part = R::select(left, self.lower, b.upper);
        R::select(part.value() == f64::NEG_INFINITY, whole, whole + (part - whole).ln_1m_exp())
    }
}

impl Tails {
    /// How far these tails are to the right of `target`, judged on its lesser tail, which has the
    /// more digits.
    pub fn beyond(self, target: Self) -> f64 {
        if target.lower < target.upper {
            self.lower - target.lower
        } else {
            target.upper - self.upper
        }
    }
}

/// A positive parameter and its logarithm, which stays exact where the parameter underflows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Positive<R = f64> {
    /// The parameter.
    pub value: R,
    /// Its natural logarithm.
    pub ln: R,
}

impl<R: Real> Positive<R> {
    /// From the parameter itself.
    #[inline(always)]
    pub fn new(value: R) -> Self {
        Self { value, ln: value.ln() }
    }

    /// From its logarithm. The value stops short of zero and infinity, at about 1e±304.
    #[inline(always)]
    pub fn from_ln(ln: R) -> Self {
        Self { value: ln.within(-700.0, 700.0).exp(), ln }
    }

    /// The product with another positive number.
    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        Self { value: self.value * other.value, ln: self.ln + other.ln }
    }

    /// The ratio to another positive number.
    pub(crate) fn over(self, other: Self) -> Self {
        // Near 1, the logarithm of the ratio has digits that a difference of logarithms has lost.
        let ln = self.ln - other.ln;
        let near = ln.value().abs() < 1.0 && self.ln.value().abs() < 600.0;
        if near { Self::new(self.value * other.value.recip()) } else { Self::from_ln(ln) }
    }

    /// The reciprocal.
    #[inline(always)]
    pub fn recip(self) -> Self {
        Self { value: self.value.recip(), ln: -self.ln }
    }
}
