//! The Poisson, binomial and negative binomial distributions, in saddle-point form.
//! Source: Loader (2000), Fast and accurate computation of binomial probabilities.

use rand::{Rng, RngExt};

use crate::{
    Gamma, Positive, Real, Tails, Univariate, invert,
    special::{incomplete, log_peak},
    univariate::tails_between,
};

/// Minus infinity unless `x` is a whole number from 0 to `most`.
#[inline(always)]
fn count_edge<R: Real>(x: f64, most: f64) -> Option<R> {
    let impossible = (x < -1e-7) | (x > most + 1e-7) | ((x - x.round_ties_even()).abs() > 1e-7);
    impossible.then_some(f64::NEG_INFINITY.into())
}

/// The tails at `x`, given those at a count k from 0 to below `most` as a function of k + 1.
fn count_tails<R: Real>(x: R, most: f64, inside: impl FnOnce(Positive<R>) -> Tails<R>) -> Tails<R> {
    let count = (x.value() + 1e-7).floor();
    tails_between((-1.0, most), count, || inside(Positive::new((count + 1.0).into())))
}

/// The Poisson log-probability of a count whose mean is that count.
#[inline(always)]
fn saturated(count: f64) -> f64 {
    let shape = Positive::new(count);
    f64::select(count > 0.0, log_peak(shape) - shape.ln, 0.0)
}

/// `count * ln_chance`, which is 0 for no count even if the chance is 0.
#[inline(always)]
fn times<R: Real>(count: f64, ln_chance: R) -> R {
    R::select(count > 0.0, ln_chance * count, 0.0.into())
}

/// The Poisson distribution.
#[derive(Clone, Copy, Debug)]
pub struct Poisson<R = f64> {
    mean: Positive<R>,
}

impl<R: Real> Poisson<R> {
    /// The distribution with this mean, which may be zero.
    #[inline(always)]
    pub fn new(mean: Positive<R>) -> Self {
        Self { mean }
    }
}

impl<R: Real> Univariate<R> for Poisson<R> {
    const DISCRETE: bool = true;

    /// Minus half the unit deviance, for any x >= 0.
    #[inline(always)]
    fn log_kernel(&self, x: R) -> R {
        let x = x.value();
        -R::select(x > 0.0, (self.mean.ln - Real::ln(x)).exp_excess() * x, self.mean.value)
    }

    #[inline(always)]
    fn log_normaliser(&self, x: R) -> R {
        saturated(x.value()).into()
    }

    #[inline(always)]
    fn log_density_at_edge(&self, x: f64) -> Option<R> {
        count_edge(x, f64::INFINITY)
            .or(((x > 0.0) & (self.mean.ln.value() == f64::NEG_INFINITY)).then_some(self.mean.ln))
    }

    fn log_tails(&self, x: R) -> Tails<R> {
        count_tails(x, f64::INFINITY, |next| {
            incomplete::gamma(next, self.mean.over(next)).swapped()
        })
    }

    #[inline(always)]
    fn mean(&self) -> R {
        self.mean.value
    }

    #[inline(always)]
    fn variance(&self) -> R {
        self.mean.value
    }

    fn quantile_at(&self, tails: Tails) -> f64 {
        invert::count(self, f64::INFINITY, tails)
    }

    fn draw(&self, rng: &mut dyn Rng) -> f64 {
        // The sampler refuses a mean of 0 or beyond 1e19, where a draw is the mean to nine digits.
        let mean = self.mean.value.value();
        rand_distr::Poisson::new(mean).map_or(mean.round(), |law| rng.sample(law))
    }
}

/// The binomial distribution of a number of successes.
#[derive(Clone, Copy, Debug)]
pub struct Binomial<R = f64> {
    trials: f64,
    chance: Tails<R>,
}

impl<R: Real> Binomial<R> {
    /// The distribution with these trials, and these log-chances of success and of failure.
    #[inline(always)]
    pub fn new(trials: f64, chance: Tails<R>) -> Self {
        Self { trials, chance }
    }
}

impl<R: Real> Univariate<R> for Binomial<R> {
    const DISCRETE: bool = true;

    #[inline(always)]
    fn log_kernel(&self, x: R) -> R {
        times(x.value(), self.chance.lower) + times(self.trials - x.value(), self.chance.upper)
    }

    /// The logarithm of the binomial coefficient.
    #[inline(always)]
    fn log_normaliser(&self, x: R) -> R {
        let (k, n) = (x.value(), self.trials);
        let share = Tails::of_shares(Positive::new(k), Positive::new(n - k));
        let peak = saturated(k) + saturated(n - k) - saturated(n);
        let coefficient = peak - k * share.lower - (n - k) * share.upper;
        f64::select((k > 0.0) & (k < n), coefficient, 0.0).into()
    }

    #[inline(always)]
    fn log_density_at_edge(&self, x: f64) -> Option<R> {
        count_edge(x, self.trials)
    }

    fn log_tails(&self, x: R) -> Tails<R> {
        count_tails(x, self.trials, |next| {
            if next.value.value() == 1.0 {
                return Tails::from_ln_lower(self.chance.upper * self.trials);
            }
            let rest = Positive::new(-next.value + self.trials + 1.0);
            incomplete::beta(next, rest, self.chance).swapped()
        })
    }

    #[inline(always)]
    fn mean(&self) -> R {
        self.chance.lower.exp() * self.trials
    }

    #[inline(always)]
    fn variance(&self) -> R {
        (self.chance.lower + self.chance.upper).exp() * self.trials
    }

    fn quantile_at(&self, tails: Tails) -> f64 {
        invert::count(self, self.trials, tails)
    }

    fn draw(&self, rng: &mut dyn Rng) -> f64 {
        let chance = self.chance.lower.value().exp();
        let law = rand_distr::Binomial::new(self.trials.min(1e18).round() as u64, chance);
        law.map_or(f64::NAN, |law| rng.sample(law) as f64)
    }
}

/// The negative binomial distribution, with variance mean + mean² / theta.
#[derive(Clone, Copy, Debug)]
pub struct NegativeBinomial<R = f64> {
    mean: Positive<R>,
    theta: Positive<R>,
}

impl<R: Real> NegativeBinomial<R> {
    /// The distribution with this mean, which may be zero, and theta.
    #[inline(always)]
    pub fn new(mean: Positive<R>, theta: Positive<R>) -> Self {
        Self { mean, theta }
    }

    /// The kernel where the mean is `x`, its greatest value.
    #[inline(always)]
    pub fn saturated_kernel(&self, x: R) -> R {
        Self::new(Positive::new(x.value().into()), self.theta).log_kernel(x)
    }
}

impl<R: Real> Univariate<R> for NegativeBinomial<R> {
    const DISCRETE: bool = true;

    #[inline(always)]
    fn log_kernel(&self, x: R) -> R {
        let share = Tails::of_shares(self.mean, self.theta);
        times(x.value(), share.lower) + self.theta.value * share.upper
    }

    #[inline(always)]
    fn log_normaliser(&self, x: R) -> R {
        let count = x.value();
        let peaks = log_peak(self.theta) - log_peak(Positive::new(self.theta.value + count));
        R::select(count > 0.0, peaks + saturated(count) - self.saturated_kernel(x), 0.0.into())
    }

    #[inline(always)]
    fn log_density_at_edge(&self, x: f64) -> Option<R> {
        count_edge(x, f64::INFINITY)
    }

    fn log_tails(&self, x: R) -> Tails<R> {
        count_tails(x, f64::INFINITY, |next| {
            incomplete::beta(self.theta, next, Tails::of_shares(self.theta, self.mean))
        })
    }

    #[inline(always)]
    fn mean(&self) -> R {
        self.mean.value
    }

    #[inline(always)]
    fn variance(&self) -> R {
        self.mean.value * (self.mean.value / self.theta.value + 1.0)
    }

    fn quantile_at(&self, tails: Tails) -> f64 {
        invert::count(self, f64::INFINITY, tails)
    }

    fn draw(&self, rng: &mut dyn Rng) -> f64 {
        Poisson::new(Positive::new(Gamma::new(self.mean, self.theta).draw(rng))).draw(rng)
    }
}
