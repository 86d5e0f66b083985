//! The log-probability of a rectangle under a standard bivariate normal, with two derivatives.
//!
//! Sums over corners serve wherever they keep their digits. Smaller probabilities are integrated in
//! logarithms. The derivatives follow from Plackett (1954), Biometrika 41: the slope of the
//! distribution function in the correlation is the density.

mod corner;
mod tail;

use corner::Corner;

use crate::{Expansion, special::elementary::ln};

/// Corners are good to a few times 1e-16, so smaller probabilities would keep under eleven digits.
const SMALLEST_BY_CORNERS: f64 = 1e-5;
/// The normal tail beyond this is below the smallest number.
const NO_LIMIT: f64 = 40.0;

impl<const N: usize> Expansion<N> {
    /// The expansion of the logarithm, whose value is `ln`, once `scale` has made this one's value 1.
    #[inline(always)]
    fn logarithm(mut self, ln: f64, scale: f64) -> Self {
        for a in 0..N {
            self.first[a] *= scale;
        }
        for a in 0..N {
            for b in 0..N {
                self.second[a][b] = self.second[a][b] * scale - self.first[a] * self.first[b];
            }
        }
        Self { value: ln, ..self }
    }
}

/// Two standard normal variables X and Y.
///
/// Log-probabilities are good to about 1e-11, or 1e-13 of their size, however far out the limits
/// are. They are NaN unless the correlation lies strictly between -1 and 1.
///
/// ```
/// use loglik_distributions::BivariateNormal;
///
/// let both_negative = BivariateNormal { rho: 0.5 }.log_cdf(0.0, 0.0).value.exp();
/// assert!((both_negative - 1.0 / 3.0).abs() < 1e-15);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BivariateNormal {
    /// Their correlation.
    pub rho: f64,
}

impl BivariateNormal {
    /// ln P(X <= h, Y <= k) for finite limits, as a function of (h, k, rho).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn log_cdf(self, h: f64, k: f64) -> Expansion<3> {
        let corner = Corner::at(h, k, self.rho);
        if corner.value >= SMALLEST_BY_CORNERS {
            return corner.expansion().logarithm(ln(corner.value), corner.value.recip());
        }
        let rectangle = Rectangle { low: [f64::NEG_INFINITY; 2], high: [h, k], rho: self.rho };
        let ln = tail::log_probability(&rectangle);
        tail::corner(&rectangle, [true; 2], ln).expansion().logarithm(ln, 1.0)
    }

    /// ln P(low < (X, Y) <= high), as a function of (high of X, high of Y, rho, low of X, low of Y).
    /// Limits may be infinite. An empty rectangle gives minus infinity.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn log_probability(self, low: [f64; 2], high: [f64; 2]) -> Expansion<5> {
        if !(low[0] < high[0] && low[1] < high[1]) {
            return Expansion::constant(f64::NEG_INFINITY);
        }
        // Mirrored so that only a lower end can be open, and its corners can be left out.
        let mirrored = [low[0] + high[0] > 0.0, low[1] + high[1] > 0.0];
        let mut rectangle = Rectangle { low, high, rho: self.rho };
        for axis in 0..2 {
            if mirrored[axis] {
                rectangle = rectangle.mirrored(axis);
            } else if high[axis] == f64::INFINITY {
                rectangle.high[axis] = NO_LIMIT;
            }
        }
        let mut sum = Expansion::constant(0.0);
        for upper in rectangle.corners() {
            let [h, k] = rectangle.limits(upper);
            add_corner(&mut sum, &Corner::at(h, k, rectangle.rho), upper, mirrored);
        }
        if sum.value >= SMALLEST_BY_CORNERS {
            return sum.logarithm(ln(sum.value), sum.value.recip());
        }
        let (mut sum, ln) = (Expansion::constant(0.0), tail::log_probability(&rectangle));
        for upper in rectangle.corners() {
            add_corner(&mut sum, &tail::corner(&rectangle, upper, ln), upper, mirrored);
        }
        sum.logarithm(ln, 1.0)
    }
}

#[derive(Clone, Copy)]
struct Rectangle {
    low: [f64; 2],
    high: [f64; 2],
    rho: f64,
}

impl Rectangle {
    /// The same event in terms of minus one variable.
    #[inline(always)]
    fn mirrored(mut self, axis: usize) -> Self {
        (self.low[axis], self.high[axis]) = (-self.high[axis], -self.low[axis]);
        Self { rho: -self.rho, ..self }
    }

    /// The finite corners, each as whether it is at the upper end of either axis.
    #[inline(always)]
    fn corners(self) -> impl Iterator<Item = [bool; 2]> {
        let all = [[true, true], [true, false], [false, true], [false, false]];
        all.into_iter().filter(move |&upper| self.limits(upper).iter().all(|end| end.is_finite()))
    }

    #[inline(always)]
    fn limits(&self, upper: [bool; 2]) -> [f64; 2] {
        [0, 1].map(|axis| if upper[axis] { self.high[axis] } else { self.low[axis] })
    }
}

/// Adds one corner with its sign, in the variables that the rectangle had before it was mirrored.
#[inline(always)]
fn add_corner(sum: &mut Expansion<5>, corner: &Corner, upper: [bool; 2], mirrored: [bool; 2]) {
    let minus_if = |negative: bool| if negative { -1.0 } else { 1.0 };
    let place = |axis: usize| if upper[axis] == mirrored[axis] { 3 + axis } else { axis };
    let (places, sign) = ([place(0), place(1), 2], minus_if(upper[0] != upper[1]));
    let slopes = [mirrored[0], mirrored[1], mirrored[0] != mirrored[1]].map(minus_if);
    let corner = corner.expansion();
    sum.value += sign * corner.value;
    for a in 0..3 {
        sum.first[places[a]] += sign * slopes[a] * corner.first[a];
        for b in 0..3 {
            sum.second[places[a]][places[b]] += sign * slopes[a] * slopes[b] * corner.second[a][b];
        }
    }
}
