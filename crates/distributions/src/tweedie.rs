//! Tweedie's distribution for powers between 1 and 2: a Poisson number of gamma amounts.
//!
//! The density is exp(-deviance / 2) times its value where the mean is x, which is a series.
//! Source: Jørgensen (1997), The Theory of Dispersion Models, chapter 4.

use rand::Rng;

use crate::{
    Gamma, Poisson, Positive, Real, Tails, Univariate, invert, tweedie_series::series,
    univariate::tails_between,
};

/// A term this far below a sum, in logarithms, changes no digit of it or of its derivatives.
const LN_NEGLIGIBLE: f64 = -42.0;
/// A complement that is smaller, in logarithms, has lost more than two digits.
const LN_SMALL: f64 = -4.6;

/// Tweedie's compound Poisson distribution, with variance dispersion * mean^power.
#[derive(Clone, Copy, Debug)]
pub struct Tweedie<R = f64> {
    mean: Positive<R>,
    dispersion: Positive<R>,
    /// power - 1.
    above_one: Positive<R>,
    /// 2 - power.
    below_two: Positive<R>,
}

impl<R: Real> Tweedie<R> {
    /// The distribution whose power is given by ln(power - 1) and ln(2 - power), as
    /// `Tails::from_lower(power - 1.0)` gives them.
    #[inline(always)]
    pub fn new(mean: Positive<R>, dispersion: Positive<R>, power: Tails<R>) -> Self {
        let above_one = Positive::from_ln(power.lower);
        Self { mean, dispersion, above_one, below_two: Positive::from_ln(power.upper) }
    }

    /// The logarithm of the expected number of amounts, were the mean exp(`ln_mean`).
    #[inline(always)]
    pub fn ln_rate(&self, ln_mean: R) -> R {
        self.below_two.value * ln_mean - self.below_two.ln - self.dispersion.ln
    }

    /// The gamma shape of one amount.
    #[inline(always)]
    pub fn shape(&self) -> Positive<R> {
        self.below_two.times(self.above_one.recip())
    }

    /// The distribution of the sum of `count` amounts.
    fn amounts(&self, count: f64) -> Gamma<R> {
        let count = Positive::new(R::from(count));
        let mean = Positive::from_ln(self.mean.ln - self.ln_rate(self.mean.ln) + count.ln);
        Gamma::new(mean, self.shape().times(count))
    }

    fn counts(&self) -> Poisson<R> {
        Poisson::new(Positive::from_ln(self.ln_rate(self.mean.ln)))
    }

    fn positive_tails(&self, x: R) -> Tails<R> {
        // The lesser tail comes from the numbers of amounts that are likely given x.
        let [prior, rate] = [self.mean.ln, x.ln()].map(|ln| self.ln_rate(ln).value().exp());
        let reach = 14.0 * rate.sqrt() + 30.0;
        let first = (rate - reach).floor().max(1.0);
        let span = rate + reach - first;
        // A sum that is smooth on the scale of its stride loses nothing by it.
        let smooth = 0.5 * (first / (1.0 + self.shape().value.value())).sqrt();
        let stride = smooth.max(span / 5000.0).floor().max(1.0);
        let (counts, ln_stride) = (self.counts(), stride.ln());
        let sum = |mut sum: R, side: fn(Tails<R>) -> R| {
            for count in (0..=(span / stride) as usize).map(|step| first + step as f64 * stride) {
                let weight = counts.log_density(count.into()) + ln_stride;
                let term = weight + side(self.amounts(count).log_tails(x));
                sum = sum.ln_add_exp(term);
                if count > rate && (term - sum).value() < LN_NEGLIGIBLE {
                    break;
                }
            }
            Tails::from_ln_lower(sum)
        };
        // The lower sum is the shorter, and its complement serves unless it is small.
        let central = (prior - rate).abs() < 0.2 * reach;
        let lower = (central || rate < prior).then(|| sum(-counts.mean(), |tails| tails.lower));
        lower
            .filter(|tails| !central || tails.upper.value() > LN_SMALL)
            .unwrap_or_else(|| sum(f64::NEG_INFINITY.into(), |tails| tails.upper).swapped())
    }
}

impl<R: Real> Univariate<R> for Tweedie<R> {
    /// Minus half the scaled unit deviance.
    #[inline(always)]
    fn log_kernel(&self, x: R) -> R {
        let ln_x = x.ln();
        let gap = self.mean.ln - ln_x;
        let excess = (self.below_two.value * gap).exp_excess()
            + self.shape().value * (-self.above_one.value * gap).exp_excess();
        let positive = x.value() > 0.0;
        let rate = self.ln_rate(R::select(positive, ln_x, self.mean.ln)).exp();
        -R::select(positive, rate * excess, rate)
    }

    fn log_normaliser(&self, x: R) -> R {
        if x.value() > 0.0 && x.value().is_finite() {
            series(self.ln_rate(x.ln()), self.shape()) - x.ln()
        } else {
            0.0.into()
        }
    }

    #[inline(always)]
    fn log_density_at_edge(&self, x: f64) -> Option<R> {
        (x < 0.0).then_some(f64::NEG_INFINITY.into())
    }

    fn log_tails(&self, x: R) -> Tails<R> {
        if x.value() == 0.0 {
            return Tails::from_ln_lower(self.log_kernel(x));
        }
        tails_between((0.0, f64::INFINITY), x.value(), || self.positive_tails(x))
    }

    #[inline(always)]
    fn mean(&self) -> R {
        self.mean.value
    }

    #[inline(always)]
    fn variance(&self) -> R {
        (self.dispersion.ln + (self.above_one.value + 1.0) * self.mean.ln).exp()
    }

    fn quantile_at(&self, tails: Tails) -> f64 {
        let zero = self.log_kernel(0.0.into()).value();
        if tails.lower <= zero { 0.0 } else { invert::positive(self, tails) }
    }

    fn draw(&self, rng: &mut dyn Rng) -> f64 {
        let count = self.counts().draw(rng);
        if count == 0.0 { 0.0 } else { self.amounts(count).draw(rng) }
    }
}
