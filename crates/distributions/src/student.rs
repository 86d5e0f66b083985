//! Student's t and Fisher's F, which stay accurate as their degrees of freedom go to infinity.

use rand::{Rng, RngExt};

use crate::{
    Gamma, Positive, Real, Standard, Tails, Univariate, invert,
    special::{LN_SQRT_2PI, incomplete},
    univariate::{positive_edge, power_at_zero, tails_between},
};

/// Degrees of freedom beyond this change no digit, so they are held here.
const MOST_DF: f64 = 1e25;

/// Half the degrees of freedom: the shape of the underlying gamma variable.
#[inline(always)]
fn shape<R: Real>(df: R) -> Positive<R> {
    Positive::new(df.within(0.0, MOST_DF) * 0.5)
}

/// A chi-squared variable over its degrees of freedom.
fn mean_square<R: Real>(shape: Positive<R>, rng: &mut dyn Rng) -> f64 {
    Gamma::new(Positive::new(1.0.into()), shape).draw(rng)
}

/// The distribution of location + scale * t.
#[derive(Clone, Copy, Debug)]
pub struct StudentT<R = f64> {
    location: R,
    scale: Positive<R>,
    shape: Positive<R>,
}

impl<R: Real> StudentT<R> {
    /// The distribution with this location, scale and degrees of freedom, which may be infinite.
    #[inline(always)]
    pub fn new(location: R, scale: Positive<R>, df: R) -> Self {
        Self { location, scale, shape: shape(df) }
    }

    /// Location 0 and scale 1.
    #[inline(always)]
    pub fn with_df(df: R) -> Self {
        Self::new(0.0.into(), Positive::new(1.0.into()), df)
    }

    #[inline(always)]
    fn standardised(&self, x: R) -> R {
        (x - self.location) * self.scale.value.recip()
    }

    fn standard_tails(&self, t: R) -> Tails<R> {
        if f64::abs(t.value()) < 1e-4 * self.shape.value.value().min(1.0) {
            // The beta function of t² has no derivative at zero, so integrate the density's series.
            let bend = (self.shape.value.recip() * 0.5 + 1.0) / 6.0;
            let half = self.log_normaliser(t).exp() * t * (-bend * t.square() + 1.0);
            return Tails::from_lower(half + 0.5);
        }
        let size = Positive::new(t.abs());
        let half = Positive::new(R::from(0.5));
        let half_square = Positive::from_ln(size.ln * 2.0 + half.ln);
        let outside = incomplete::beta(self.shape, half, Tails::of_shares(self.shape, half_square));
        let tails = Tails::from_ln_lower(outside.lower + half.ln);
        if t.value() < 0.0 { tails } else { tails.swapped() }
    }
}

impl<R: Real> Univariate<R> for StudentT<R> {
    #[inline(always)]
    fn log_kernel(&self, x: R) -> R {
        let ratio = self.standardised(x).square() * self.shape.value.recip() * 0.5;
        -(self.shape.value + 0.5) * ratio.ln_1p() - self.scale.ln
    }

    #[inline(always)]
    fn log_normaliser(&self, _x: R) -> R {
        let a = self.shape.value;
        let errors = (a + 0.5).stirling_error() - a.stirling_error();
        (a * (a.recip() * 0.5).ln_1p() - 0.5) + errors - LN_SQRT_2PI
    }

    fn log_tails(&self, x: R) -> Tails<R> {
        let t = self.standardised(x);
        tails_between((f64::NEG_INFINITY, f64::INFINITY), t.value(), || self.standard_tails(t))
    }

    /// The location, which is the mean if there is one and otherwise still the centre.
    #[inline(always)]
    fn mean(&self) -> R {
        self.location
    }

    #[inline(always)]
    fn variance(&self) -> R {
        let a = self.shape.value;
        R::select(a.value() > 1.0, self.scale.value.square() * a / (a - 1.0), f64::INFINITY.into())
    }

    fn quantile_at(&self, tails: Tails) -> f64 {
        let standard = StudentT::with_df(2.0 * self.shape.value.value());
        let start = (Standard::Normal.quantile(tails).asinh(), 0.25);
        let t = invert::solve(tails, start, |u| standard.log_tails(u.sinh())).sinh();
        self.location.value() + self.scale.value.value() * t
    }

    fn draw(&self, rng: &mut dyn Rng) -> f64 {
        let normal: f64 = rng.sample(rand_distr::StandardNormal);
        let t = normal / mean_square(self.shape, rng).sqrt();
        self.location.value() + self.scale.value.value() * t
    }
}

/// The F distribution: a ratio of two mean squares.
#[derive(Clone, Copy, Debug)]
pub struct Fisher<R = f64> {
    numerator: Positive<R>,
    denominator: Positive<R>,
}

impl<R: Real> Fisher<R> {
    /// The distribution with these degrees of freedom, of which one may be infinite.
    pub fn new(numerator: R, denominator: R) -> Self {
        Self { numerator: shape(numerator), denominator: shape(denominator) }
    }

    /// The beta variable that `x` stands for.
    fn share(&self, x: R) -> Tails<R> {
        Tails::of_shares(self.numerator.times(Positive::new(x)), self.denominator)
    }
}

impl<R: Real> Univariate<R> for Fisher<R> {
    fn log_kernel(&self, x: R) -> R {
        incomplete::beta_front(self.numerator, self.denominator, self.share(x)) - x.ln()
    }

    fn log_density_at_edge(&self, x: f64) -> Option<R> {
        positive_edge(x, power_at_zero(self.numerator.value, 0.0.into()))
    }

    fn log_tails(&self, x: R) -> Tails<R> {
        tails_between((0.0, f64::INFINITY), x.value(), || {
            incomplete::beta(self.numerator, self.denominator, self.share(x))
        })
    }

    fn mean(&self) -> R {
        let b = self.denominator.value;
        R::select(b.value() > 1.0, b / (b - 1.0), f64::INFINITY.into())
    }

    fn variance(&self) -> R {
        let (a, b) = (self.numerator.value, self.denominator.value);
        let variance = self.mean().square() * (a + b - 1.0) / (a * (b - 2.0));
        R::select(b.value() > 2.0, variance, f64::INFINITY.into())
    }

    fn quantile_at(&self, tails: Tails) -> f64 {
        invert::positive(self, tails)
    }

    fn draw(&self, rng: &mut dyn Rng) -> f64 {
        mean_square(self.numerator, rng) / mean_square(self.denominator, rng)
    }
}
