//! A value with its gradient and Hessian, and arithmetic that carries them along.

use std::array::from_fn;
use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

use crate::{Jet, Real};

/// A function of `N` variables at a point, to the second order.
///
/// As a [`Real`] it gives every second derivative in one pass, where num-dual's types need a pass
/// for each. That pays for a function that sums a series, which the passes cannot share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Expansion<const N: usize> {
    /// The value.
    pub value: f64,
    /// The gradient.
    pub first: [f64; N],
    /// The Hessian.
    pub second: [[f64; N]; N],
}

impl<const N: usize> Expansion<N> {
    /// A function that does not vary.
    #[inline(always)]
    pub fn constant(value: f64) -> Self {
        Self { value, first: [0.0; N], second: [[0.0; N]; N] }
    }

    /// The variable with this index, at `value`; a constant if the index is `N` or more.
    #[inline(always)]
    pub fn variable(index: usize, value: f64) -> Self {
        Self { first: from_fn(|i| f64::from(i == index)), ..Self::constant(value) }
    }

    #[inline(always)]
    fn of(value: f64, first: impl Fn(usize) -> f64, second: impl Fn(usize, usize) -> f64) -> Self {
        let mut out = Self::constant(value);
        for i in 0..N {
            out.first[i] = first(i);
            for j in 0..i + 1 {
                out.second[i][j] = second(i, j);
                out.second[j][i] = out.second[i][j];
            }
        }
        out
    }

    #[inline(always)]
    fn zip(self, other: Self, f: impl Fn(f64, f64) -> f64) -> Self {
        Self::of(
            f(self.value, other.value),
            |i| f(self.first[i], other.first[i]),
            |i, j| f(self.second[i][j], other.second[i][j]),
        )
    }

    #[inline(always)]
    fn product(self, other: Self) -> Self {
        let (a, b) = (&self, &other);
        let cross = |i: usize, j: usize| a.first[i] * b.first[j] + a.first[j] * b.first[i];
        Self::of(
            a.value * b.value,
            |i| a.first[i] * b.value + a.value * b.first[i],
            |i, j| a.second[i][j] * b.value + a.value * b.second[i][j] + cross(i, j),
        )
    }
}

impl<const N: usize> Real for Expansion<N> {
    const ORDER: usize = 2;

    #[inline(always)]
    fn value(self) -> f64 {
        self.value
    }

    #[inline(always)]
    fn lift(self, f: Jet) -> Self {
        let Self { first, second, .. } = self;
        Self::of(f[0], |i| f[1] * first[i], |i, j| f[1] * second[i][j] + f[2] * first[i] * first[j])
    }

    #[inline(always)]
    fn size(self) -> f64 {
        let row = |i: usize| self.second[i][..=i].iter().map(|x| f64::abs(*x)).sum::<f64>();
        self.value.abs() + (0..N).map(|i| self.first[i].abs() + row(i)).sum::<f64>()
    }

    #[inline(always)]
    fn select(condition: bool, yes: Self, no: Self) -> Self {
        if condition { yes } else { no }
    }
}

impl<const N: usize> From<f64> for Expansion<N> {
    #[inline(always)]
    fn from(value: f64) -> Self {
        Self::constant(value)
    }
}

impl<const N: usize> Neg for Expansion<N> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self * -1.0
    }
}

macro_rules! operators {
    ($($name:ident::$method:ident $(, $assign:ident::$assign_method:ident)?
        ($a:ident, $b:ident: $other:ty) => $result:expr;)*) => {$(
        impl<const N: usize> $name<$other> for Expansion<N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $b: $other) -> Self {
                let $a = self;
                $result
            }
        }

        $(impl<const N: usize> $assign for Expansion<N> {
            #[inline(always)]
            fn $assign_method(&mut self, other: Self) {
                *self = self.$method(other);
            }
        })?
    )*};
}

operators! {
    Add::add, AddAssign::add_assign (a, b: Self) => a.zip(b, f64::add);
    Sub::sub, SubAssign::sub_assign (a, b: Self) => a.zip(b, f64::sub);
    Mul::mul, MulAssign::mul_assign (a, b: Self) => a.product(b);
    Div::div (a, b: Self) => Self { value: a.value / b.value, ..a.product(b.recip()) };
    Add::add (a, b: f64) => Self { value: a.value + b, ..a };
    Sub::sub (a, b: f64) => Self { value: a.value - b, ..a };
    Mul::mul (a, b: f64) => a.zip(a, |x, _| x * b);
    Div::div (a, b: f64) => a.zip(a, |x, _| x / b);
}
