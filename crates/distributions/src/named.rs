//! Distributions by R's names, with R's arguments in R's order, for likelihoods that users write.

use rand::Rng;

use crate::{
    Beta, Binomial, Cauchy, Fisher, Gamma, InverseGaussian, Logistic, Loglogistic, Lognormal,
    NegativeBinomial, Normal, Poisson, Positive, Real, StudentT, Tails, Uniform, Univariate,
    Weibull, chi_squared,
};

/// One argument of a [`Named`] distribution.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Argument {
    /// R's name for it.
    pub name: &'static str,
    /// Its value if it is left out.
    pub default: Option<f64>,
    range: Range,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Range {
    Any,
    Positive,
    NonNegative,
    Probability,
}

impl Range {
    #[inline(always)]
    fn holds(self, x: f64) -> bool {
        match self {
            Range::Any => !x.is_nan(),
            Range::Positive => x > 0.0,
            Range::NonNegative => x >= 0.0,
            Range::Probability => (0.0..=1.0).contains(&x),
        }
    }
}

/// Each line gives a variant, its long and short names, its arguments, and the distribution.
macro_rules! catalogue {
    ($($variant:ident $long:literal $short:literal
        ($($argument:ident: $range:ident $(= $default:literal)?),*) => $law:expr;)*) => {
        /// A distribution that takes R's arguments. Every method gives NaN if one is out of range.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Named {
            $(#[doc = concat!("`", $long, "(", stringify!($($argument),*), ")`.")] $variant),*
        }

        impl Named {
            /// Every distribution. Of two with one name, the first is the usual form.
            pub const ALL: &[Named] = &[$(Named::$variant),*];

            /// The long name, and the short one that follows `d`, `p` or `q` in R.
            pub fn names(self) -> (&'static str, &'static str) {
                match self { $(Named::$variant => ($long, $short)),* }
            }

            /// The arguments, in order.
            #[inline(always)]
            pub fn arguments(self) -> &'static [Argument] {
                match self {
                    $(Named::$variant => const { &[$(Argument {
                        name: stringify!($argument),
                        default: { let defaults = [$(Some($default),)? None]; defaults[0] },
                        range: Range::$range,
                    }),*] }),*
                }
            }

            /// Calls `visitor` with the distribution. Missing arguments are NaN.
            #[inline(always)]
            fn visit<R: Real, V: Visitor<R>>(self, arguments: &[R], visitor: V) -> V::Output {
                let mut next = arguments.iter().copied();
                match self {
                    $(Named::$variant => {
                        $(let $argument = next.next().unwrap_or(f64::NAN.into());)*
                        let valid = true $(& Range::$range.holds($argument.value()))*;
                        visitor.visit(&$law, valid)
                    })*
                }
            }
        }
    };
}

catalogue! {
    Normal "normal" "norm" (mean: Any = 0.0, sd: Positive = 1.0) => Normal::new(mean, Positive::new(sd));
    Logistic "logistic" "logis" (location: Any = 0.0, scale: Positive = 1.0)
        => Logistic::new(location, Positive::new(scale));
    Cauchy "cauchy" "cauchy" (location: Any = 0.0, scale: Positive = 1.0)
        => Cauchy::new(location, Positive::new(scale));
    StudentT "student_t" "t" (df: Positive, location: Any = 0.0, scale: Positive = 1.0)
        => StudentT::new(location, Positive::new(scale), df);
    Lognormal "lognormal" "lnorm" (meanlog: Any = 0.0, sdlog: Positive = 1.0)
        => Lognormal::new(meanlog, Positive::new(sdlog));
    Weibull "weibull" "weibull" (shape: Positive, scale: Positive = 1.0)
        => Weibull::new(scale.ln(), Positive::new(shape).recip());
    Loglogistic "loglogistic" "llogis" (shape: Positive, scale: Positive = 1.0)
        => Loglogistic::new(scale.ln(), Positive::new(shape).recip());
    Exponential "exponential" "exp" (rate: Positive = 1.0)
        => Weibull::new(-rate.ln(), Positive { value: 1.0.into(), ln: 0.0.into() });
    Gamma "gamma" "gamma" (shape: Positive, rate: Positive = 1.0)
        => Gamma::new(Positive::new(shape / rate), Positive::new(shape));
    GammaByScale "gamma" "gamma" (shape: Positive, scale: Positive)
        => Gamma::new(Positive::new(shape * scale), Positive::new(shape));
    ChiSquared "chi_squared" "chisq" (df: Positive) => chi_squared(df);
    Fisher "f" "f" (df1: Positive, df2: Positive) => Fisher::new(df1, df2);
    InverseGaussian "inverse_gaussian" "invgauss" (mean: Positive = 1.0, shape: Positive = 1.0)
        => InverseGaussian::new(Positive::new(mean), Positive::new(shape).recip());
    Beta "beta" "beta" (shape1: Positive, shape2: Positive) => Beta::with_shapes(shape1, shape2);
    Uniform "uniform" "unif" (min: Any = 0.0, max: Any = 1.0) => Uniform { min, max };
    Poisson "poisson" "pois" (lambda: NonNegative) => Poisson::new(Positive::new(lambda));
    Binomial "binomial" "binom" (size: NonNegative, prob: Probability)
        => Binomial::new(size.value(), Tails::from_lower(prob));
    Bernoulli "bernoulli" "bern" (prob: Probability) => Binomial::new(1.0, Tails::from_lower(prob));
    Negbin "negbin" "nbinom" (size: Positive, prob: Probability) => failures(size, prob);
    NegbinByMean "negbin" "nbinom" (size: Positive, mu: NonNegative)
        => NegativeBinomial::new(Positive::new(mu), Positive::new(size));
    Geometric "geometric" "geom" (prob: Probability) => failures(1.0.into(), prob);
}

/// The number of failures before `size` successes.
#[inline(always)]
fn failures<R: Real>(size: R, prob: R) -> NegativeBinomial<R> {
    NegativeBinomial::new(Positive::new(size * (-prob + 1.0) / prob), Positive::new(size))
}

/// A closure that is generic over the distribution.
trait Visitor<R: Real> {
    type Output;
    fn visit<U: Univariate<R>>(self, law: &U, valid: bool) -> Self::Output;
}

macro_rules! visitor {
    ($name:ident $(<$life:lifetime>)? ($field:ty) -> $output:ty,
     |$input:pat_param, $law:pat_param, $valid:pat_param| $body:expr) => {
        struct $name<$($life,)? R>($field, std::marker::PhantomData<R>);

        impl<$($life,)? R: Real> Visitor<R> for $name<$($life,)? R> {
            type Output = $output;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn visit<U: Univariate<R>>(self, $law: &U, $valid: bool) -> $output {
                let Self($input, _) = self;
                $body
            }
        }
    };
}

visitor!(Density(R) -> R, |x, law, valid| or_nan(valid, law.log_density(x)));
visitor!(Mean(()) -> R, |_, law, valid| or_nan(valid, law.mean()));
visitor!(Variance(()) -> R, |_, law, valid| or_nan(valid, law.variance()));
visitor!(Discrete(()) -> bool, |_, _, _| U::DISCRETE);
visitor!(Draw<'a>(&'a mut dyn Rng) -> f64, |rng, law, valid| or_nan(valid, law.draw(rng)));
visitor!(Quantile(Tails<R>) -> R, |tails, law, valid| or_nan(valid, quantile(law, tails)));
visitor!(BothTails(R) -> Tails<R>, |x, law, valid| {
    let tails = law.log_tails(x);
    Tails { lower: or_nan(valid, tails.lower), upper: or_nan(valid, tails.upper) }
});

#[inline(always)]
fn or_nan<R: Real>(valid: bool, value: R) -> R {
    R::select(valid, value, f64::NAN.into())
}

/// The quantile with its derivatives: each Newton step from the solution doubles their order.
fn quantile<R: Real, U: Univariate<R>>(law: &U, target: Tails<R>) -> R {
    let values = target.values();
    if (values.lower + values.upper).is_nan() {
        return f64::NAN.into();
    }
    let solution = law.quantile_at(values);
    let mut x = R::from(solution);
    for _ in 0..if U::DISCRETE { 0 } else { R::ORDER.min(2) } {
        let (at, density) = (law.log_tails(x), law.log_density(x));
        let step = if values.lower < values.upper {
            (target.lower - at.lower) * (at.lower - density).exp()
        } else {
            (at.upper - target.upper) * (at.upper - density).exp()
        };
        x += R::select(step.value().is_finite(), step - step.value(), 0.0.into());
    }
    x
}

impl Named {
    /// The distribution with this long or short name: "normal" or "norm".
    pub fn find(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|law| law.names().0 == name || law.names().1 == name)
    }

    /// The form of this distribution that has an argument of this name: gamma's `scale`, or
    /// negbin's `mu`.
    pub fn with_argument(self, name: &str) -> Option<Self> {
        let forms = Self::ALL.iter().copied().filter(|law| law.names() == self.names());
        std::iter::once(self)
            .chain(forms)
            .find(|law| law.arguments().iter().any(|a| a.name == name))
    }

    /// Whether the variable is a whole number.
    pub fn is_discrete(self) -> bool {
        self.visit::<f64, _>(&[], Discrete((), Default::default()))
    }

    /// The log-density at `x`. If `self` is a constant, a loop over it vectorises.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn log_density<R: Real>(self, x: R, arguments: &[R]) -> R {
        self.visit(arguments, Density(x, Default::default()))
    }

    /// The logarithms of P(X <= x) and P(X > x).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn log_tails<R: Real>(self, x: R, arguments: &[R]) -> Tails<R> {
        self.visit(arguments, BothTails(x, Default::default()))
    }

    /// The least x whose lower tail reaches that of `tails`.
    pub fn quantile<R: Real>(self, tails: Tails<R>, arguments: &[R]) -> R {
        self.visit(arguments, Quantile(tails, Default::default()))
    }

    /// The mean.
    pub fn mean<R: Real>(self, arguments: &[R]) -> R {
        self.visit(arguments, Mean((), Default::default()))
    }

    /// The variance.
    pub fn variance<R: Real>(self, arguments: &[R]) -> R {
        self.visit(arguments, Variance((), Default::default()))
    }

    /// A random value.
    pub fn draw(self, arguments: &[f64], rng: &mut dyn Rng) -> f64 {
        self.visit(arguments, Draw(rng, Default::default()))
    }
}
