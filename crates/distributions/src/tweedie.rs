//! Tweedie's distribution for powers between 1 and 2: a Poisson number of gamma amounts.
//!
//! The density is exp(-deviance / 2) times its value where the mean is x. That value is a series
//! over the number of amounts (Dunn and Smyth 2005, Statistics and Computing 15), written here in
//! saddle-point form so that it keeps its digits as the power nears either end.

use rand::Rng;

use crate::{
    Gamma, Poisson, Positive, Real, Tails, Univariate, invert, special::log_peak,
    univariate::tails_between,
};

/// A series stops when a term and its derivatives are this small beside the sum.
const NEGLIGIBLE: f64 = 1e-16;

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
        // The terms that matter lie between the numbers of amounts likely before and after seeing x.
        let rates = [self.mean.ln, x.ln()].map(|ln| self.ln_rate(ln).value().min(700.0).exp());
        let (least, most) = (rates[0].min(rates[1]), rates[0].max(rates[1]));
        let first = (least - 9.0 * least.sqrt()).floor().max(1.0);
        let span = most + 9.0 * most.sqrt() + 25.0 - first;
        // A sum that is smooth on the scale of its stride loses nothing by it.
        let smooth = 0.5 * (first / (1.0 + self.shape().value.value())).sqrt();
        let stride = smooth.max(span / 5000.0).floor().max(1.0);
        let mut sums = Tails { lower: -self.counts().mean(), upper: f64::NEG_INFINITY.into() };
        for step in 0..=(span / stride) as usize {
            let count = first + step as f64 * stride;
            let weight = self.counts().log_density(count.into()) + stride.ln();
            let tails = self.amounts(count).log_tails(x);
            sums.lower = sums.lower.ln_add_exp(weight + tails.lower);
            sums.upper = sums.upper.ln_add_exp(weight + tails.upper);
        }
        if sums.lower.value() < sums.upper.value() {
            Tails::from_ln_lower(sums.lower)
        } else {
            Tails::from_ln_lower(sums.upper).swapped()
        }
    }
}

/// The logarithm of x times the density at x, where the mean is x.
///
/// `ln_rate` is that of the number of amounts at this mean, and `shape` that of one amount.
pub fn tweedie_series<R: Real>(ln_rate: R, shape: Positive<R>) -> R {
    let precision = shape.value + 1.0;
    // Each term's logarithm, times its count, given ln(rate / count).
    let term = |count: Positive<R>, gap: R| {
        log_peak(count) + log_peak(count.times(shape)) - count.value * precision * gap.exp_excess()
    };
    let rate = ln_rate.value().exp();
    if rate > 100.0 && rate > 3.0 * precision.value() {
        // So many terms matter that the sum is an integral. Nodes that move with the parameters
        // keep its derivatives from cancelling.
        let step = Positive::from_ln((ln_rate + precision.ln()) * -0.5 - 0.5);
        let node = |i: f64| term(Positive::from_ln(ln_rate + step.value * i), -step.value * i);
        return step.ln + ln_sum_outwards(0.0, f64::NEG_INFINITY, node);
    }
    ln_sum_outwards(rate.round().max(1.0), 1.0, |count| {
        let count = Positive::new(R::from(count));
        term(count, ln_rate - count.ln) - count.ln
    })
}

/// ln Σ exp(`term(i)`) over whole i >= `least`, for terms with one peak next to `centre`.
fn ln_sum_outwards<R: Real>(centre: f64, least: f64, term: impl Fn(f64) -> R) -> R {
    let (mut peak, mut sum) = (term(centre), R::from(1.0));
    for direction in [1.0, -1.0] {
        for i in
            (1..500).map(|step| centre + direction * f64::from(step)).take_while(|&i| i >= least)
        {
            let next = term(i);
            if next.value() > peak.value() {
                (peak, sum) = (next, sum * (peak - next).exp() + 1.0);
                continue;
            }
            let share = (next - peak).exp();
            sum += share;
            if share.size().is_nan() || share.size() < NEGLIGIBLE {
                break;
            }
        }
    }
    peak + sum.ln()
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
            tweedie_series(self.ln_rate(x.ln()), self.shape()) - x.ln()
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
