//! The beta and uniform distributions.

use rand::{Rng, RngExt};

use crate::{
    Positive, Real, Standard, Tails, Univariate, invert,
    special::{incomplete, log_peak},
    univariate::{positive_edge, power_at_zero, tails_between},
};

/// The beta distribution, with variance mean (1 - mean) / (1 + precision).
#[derive(Clone, Copy, Debug)]
pub struct Beta<R = f64> {
    mean: Tails<R>,
    precision: Positive<R>,
    a: Positive<R>,
    b: Positive<R>,
}

impl<R: Real> Beta<R> {
    /// The distribution with this mean, given as ln mean and ln(1 - mean), and precision.
    #[inline(always)]
    pub fn new(mean: Tails<R>, precision: Positive<R>) -> Self {
        let a = Positive::from_ln(mean.lower + precision.ln);
        Self { mean, precision, a, b: Positive::from_ln(mean.upper + precision.ln) }
    }

    /// The distribution with density proportional to x^(a - 1) (1 - x)^(b - 1).
    #[inline(always)]
    pub fn with_shapes(a: R, b: R) -> Self {
        let (precision, a, b) = (Positive::new(a + b), Positive::new(a), Positive::new(b));
        Self { mean: Tails::of_shares(a, b), precision, a, b }
    }
}

impl<R: Real> Univariate<R> for Beta<R> {
    #[inline(always)]
    fn log_kernel(&self, x: R) -> R {
        let x = Tails::from_lower(x);
        let left = self.a.value * (x.lower - self.mean.lower) + log_peak(self.a) - x.lower;
        left + self.b.value * (x.upper - self.mean.upper) + log_peak(self.b) - x.upper
    }

    #[inline(always)]
    fn log_normaliser(&self, _x: R) -> R {
        -log_peak(self.precision)
    }

    #[inline(always)]
    fn log_density_at_edge(&self, x: f64) -> Option<R> {
        positive_edge(x, power_at_zero(self.a.value, self.b.ln))
            .or(positive_edge(1.0 - x, power_at_zero(self.b.value, self.a.ln)))
    }

    fn log_tails(&self, x: R) -> Tails<R> {
        tails_between((0.0, 1.0), x.value(), || {
            incomplete::beta(self.a, self.b, Tails::from_lower(x))
        })
    }

    #[inline(always)]
    fn mean(&self) -> R {
        self.mean.lower.exp()
    }

    #[inline(always)]
    fn variance(&self) -> R {
        (self.mean.lower + self.mean.upper).exp() / (self.precision.value + 1.0)
    }

    fn quantile_at(&self, tails: Tails) -> f64 {
        let share = |logit: f64| Standard::Logistic.log_tails(R::from(logit));
        let spread = (self.a.value.recip() + self.b.value.recip()).value().sqrt().min(1.0);
        let start = ((self.a.ln - self.b.ln).value(), spread);
        let logit = invert::solve(tails, start, |t| incomplete::beta(self.a, self.b, share(t)));
        share(logit).lower.value().exp()
    }

    fn draw(&self, rng: &mut dyn Rng) -> f64 {
        let law = rand_distr::Beta::new(self.a.value.value(), self.b.value.value());
        // A small shape can round to an end, which is not a beta value.
        law.map_or(f64::NAN, |law| rng.sample(law)).clamp(f64::MIN_POSITIVE, 1f64.next_down())
    }
}

/// The uniform distribution from `min` to `max`.
#[derive(Clone, Copy, Debug)]
pub struct Uniform<R = f64> {
    /// The least value.
    pub min: R,
    /// The greatest value.
    pub max: R,
}

impl<R: Real> Univariate<R> for Uniform<R> {
    const SUMMED_TAILS: bool = false;

    fn log_kernel(&self, _x: R) -> R {
        -(self.max - self.min).ln()
    }

    fn log_density_at_edge(&self, x: f64) -> Option<R> {
        (x < self.min.value() || x > self.max.value()).then_some(f64::NEG_INFINITY.into())
    }

    fn log_tails(&self, x: R) -> Tails<R> {
        tails_between((self.min.value(), self.max.value()), x.value(), || {
            Tails::of_shares(Positive::new(x - self.min), Positive::new(self.max - x))
        })
    }

    fn mean(&self) -> R {
        (self.min + self.max) * 0.5
    }

    fn variance(&self) -> R {
        (self.max - self.min).square() / 12.0
    }

    fn quantile_at(&self, tails: Tails) -> f64 {
        self.min.value() * tails.upper.exp() + self.max.value() * tails.lower.exp()
    }
}
