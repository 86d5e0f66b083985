//! The special functions and densities of a graph, whose derivatives come from dual numbers.

use loglik_blocks::{Kernel, vectorised};
use loglik_distributions::{Named, Real, Standard, Tails};
use num_dual::HyperDual64;

/// The most inputs of a function: a value and three arguments of its distribution.
pub(super) const MOST_INPUTS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Function {
    Sqrt,
    Log1p,
    Expm1,
    /// log(1 - exp(x)).
    Log1mExp,
    Sin,
    Cos,
    Atan,
    LogGamma,
    /// The log-density of a location-scale law, of the standardised value alone.
    StandardDensity(Named),
    /// The same for the logarithm of a tail.
    StandardTail {
        law: Named,
        upper: bool,
    },
    /// The log-density, of the value and then the law's arguments.
    Density(Named),
    /// The logarithm of a tail.
    Tail {
        law: Named,
        upper: bool,
    },
    /// The quantile, of the logarithm of a tail and then the law's arguments.
    Quantile {
        law: Named,
        upper: bool,
    },
    /// The mean, of the law's arguments.
    Mean(Named),
}

/// A function, or its derivative in the inputs at these places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Value,
    First(usize),
    Second(usize, usize),
}

impl Part {
    /// No second derivative is differentiated again.
    pub(super) fn derivative(self, place: usize) -> Part {
        match self {
            Part::Value => Part::First(place),
            Part::First(other) | Part::Second(other, _) => {
                Part::Second(place.min(other), place.max(other))
            }
        }
    }

    /// What one [`Sweep`] in the inputs `k <= l` gives.
    pub(super) fn of_sweep(k: usize, l: usize) -> [Part; 4] {
        [Part::Value, Part::First(k), Part::First(l), Part::Second(k, l)]
    }
}

/// A function over a block of rows, with its derivatives in two of its inputs.
pub(super) struct Sweep<'a> {
    /// Those beyond the function's own are ignored.
    pub inputs: [&'a [f64]; MOST_INPUTS],
    pub seeds: (usize, usize),
    pub outputs: &'a mut [Vec<f64>; 4],
}

type Duals = [HyperDual64; MOST_INPUTS];

impl Sweep<'_> {
    #[inline(always)]
    fn each(self, function: impl Fn(Duals) -> HyperDual64) {
        let [value, first, other, second] = self.outputs;
        let rows = value.len();
        let (first, other, second) = (&mut first[..rows], &mut other[..rows], &mut second[..rows]);
        let [a, b, c, d] = self.inputs;
        let (a, b, c, d) = (&a[..rows], &b[..rows], &c[..rows], &d[..rows]);
        let seeds = [0, 1, 2, 3].map(|k| [self.seeds.0, self.seeds.1].map(|at| f64::from(at == k)));
        for row in 0..rows {
            let result = function([
                HyperDual64::new(a[row], seeds[0][0], seeds[0][1], 0.0),
                HyperDual64::new(b[row], seeds[1][0], seeds[1][1], 0.0),
                HyperDual64::new(c[row], seeds[2][0], seeds[2][1], 0.0),
                HyperDual64::new(d[row], seeds[3][0], seeds[3][1], 0.0),
            ]);
            (value[row], first[row]) = (result.re, result.eps1);
            (other[row], second[row]) = (result.eps2, result.eps1eps2);
        }
    }
}

/// Gives a function a loop of its own, which the compiler can vectorise.
macro_rules! vectorise {
    ($sweep:expr, |$inputs:pat_param| $body:expr) => {{
        struct Own<'a>(Sweep<'a>);

        #[inline(always)]
        fn function($inputs: Duals) -> HyperDual64 {
            $body
        }

        impl Kernel for Own<'_> {
            type Output = ();

            #[inline(always)]
            fn run(self) {
                self.0.each(
                    #[inline(always)]
                    |inputs| function(inputs),
                );
            }
        }

        vectorised(Own($sweep))
    }};
}

impl Function {
    /// The standardised form of a location-scale law.
    pub(crate) fn standard(law: Named) -> Option<Standard> {
        match law {
            Named::Normal => Some(Standard::Normal),
            Named::Logistic => Some(Standard::Logistic),
            Named::Cauchy => Some(Standard::Cauchy),
            _ => None,
        }
    }

    pub(super) fn other_tail(self) -> Option<Function> {
        match self {
            Self::StandardTail { law, upper } => Some(Self::StandardTail { law, upper: !upper }),
            Self::Tail { law, upper } => Some(Self::Tail { law, upper: !upper }),
            _ => None,
        }
    }

    /// Writes the values alone of an elementary function, which is several times faster without
    /// dual numbers. It leaves any other function to [`run`](Self::run), and then gives `false`.
    #[inline(always)]
    pub(super) fn values(self, x: &[f64], out: &mut [f64]) -> bool {
        macro_rules! each {
            ($function:expr) => {
                for (out, &x) in out.iter_mut().zip(x) {
                    *out = $function(x);
                }
            };
        }
        match self {
            Self::Sqrt => each!(f64::sqrt),
            Self::Log1p => each!(Real::ln_1p),
            Self::Expm1 => each!(Real::exp_m1),
            Self::Sin => each!(f64::sin),
            Self::Cos => each!(f64::cos),
            Self::Atan => each!(f64::atan),
            Self::StandardTail { law: Named::Logistic, upper: false } => {
                for (out, &z) in out.iter_mut().zip(x) {
                    *out = Standard::Logistic.log_tails(z).lower;
                }
            }
            _ => return false,
        }
        true
    }

    pub(super) fn run(self, sweep: Sweep<'_>) {
        use Named::{Exponential, Gamma, Logistic, Normal, Poisson, Weibull};
        match self {
            Self::Sqrt => vectorise!(sweep, |[x, ..]| x.sqrt()),
            Self::Log1p => vectorise!(sweep, |[x, ..]| x.ln_1p()),
            Self::Expm1 => vectorise!(sweep, |[x, ..]| x.exp_m1()),
            Self::Log1mExp => vectorise!(sweep, |[x, ..]| x.ln_1m_exp()),
            Self::LogGamma => vectorise!(sweep, |[x, ..]| x.ln_gamma()),
            Self::StandardDensity(Normal) => {
                vectorise!(sweep, |[z, ..]| Standard::Normal.log_density(z));
            }
            Self::StandardTail { law: Normal, upper: false } => {
                vectorise!(sweep, |[z, ..]| Standard::Normal.log_tails(z).lower);
            }
            Self::StandardTail { law: Normal, upper: true } => {
                vectorise!(sweep, |[z, ..]| Standard::Normal.log_tails(z).upper);
            }
            Self::StandardTail { law: Logistic, upper: false } => {
                vectorise!(sweep, |[z, ..]| Standard::Logistic.log_tails(z).lower);
            }
            Self::StandardTail { law: Logistic, upper: true } => {
                vectorise!(sweep, |[z, ..]| Standard::Logistic.log_tails(z).upper);
            }
            Self::Density(Poisson) => vectorise!(sweep, |[x, a, ..]| Poisson.log_density(x, &[a])),
            Self::Density(Exponential) => {
                vectorise!(sweep, |[x, a, ..]| Exponential.log_density(x, &[a]));
            }
            Self::Density(Gamma) => vectorise!(sweep, |[x, a, b, _]| Gamma.log_density(x, &[a, b])),
            Self::Density(Weibull) => {
                vectorise!(sweep, |[x, a, b, _]| Weibull.log_density(x, &[a, b]));
            }
            _ => sweep.each(|inputs| self.of_row(inputs)),
        }
    }

    /// The functions that are rare, or that iterate and so gain nothing from a loop of their own.
    #[inline(never)]
    fn of_row(self, inputs: Duals) -> HyperDual64 {
        let [x, arguments @ ..] = inputs;
        let side = |tails: Tails<HyperDual64>, upper| if upper { tails.swapped() } else { tails };
        let undefined = HyperDual64::from(f64::NAN);
        match self {
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Atan => x.atan(),
            Self::StandardDensity(law) => {
                Self::standard(law).map_or(undefined, |z| z.log_density(x))
            }
            Self::StandardTail { law, upper } => {
                Self::standard(law).map_or(undefined, |z| side(z.log_tails(x), upper).lower)
            }
            Self::Density(law) => law.log_density(x, &arguments),
            Self::Tail { law, upper } => side(law.log_tails(x, &arguments), upper).lower,
            Self::Quantile { law, upper } if x.re <= 0.0 => {
                law.quantile(side(Tails::from_ln_lower(x), upper), &arguments)
            }
            Self::Mean(law) => law.mean(&inputs),
            _ => undefined,
        }
    }
}
