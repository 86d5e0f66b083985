//! Each structure's parameters, and the correlation of two rows.
//! Source: Pinheiro and Bates (2000), Mixed-Effects Models in S and S-PLUS, section 5.3.

use loglik_distributions::Real;
use serde::{Deserialize, Serialize};

use crate::Range;

/// The smoothness of a Matérn correlation, in terms of u = distance / range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Smoothness {
    /// exp(-u).
    #[default]
    Half,
    /// (1 + u) exp(-u).
    ThreeHalves,
    /// (1 + u + u^2 / 3) exp(-u).
    FiveHalves,
}

impl Smoothness {
    /// The correlation of two rows at a `distance`, given the range and the nugget's share. It has no
    /// branch, so a loop over it vectorises.
    #[inline(always)]
    pub fn pair(self, [range, nugget]: [f64; 2], distance: f64) -> Pair {
        let (rate, smooth) = (range.recip(), 1.0 - nugget);
        // Beyond this the correlation is below 1e-100, and its products would be slow subnormals.
        let u = (distance * rate).min(250.0);
        let decay = if u < 250.0 { Real::exp(-u) } else { 0.0 };
        // The kernel is (1 + au + bu^2) exp(-u).
        let (a, b) = (f64::from(self != Self::Half), f64::from(self == Self::FiveHalves) / 3.0);
        let value = (1.0 + u * (a + b * u)) * decay;
        let first = u * (1.0 - a + u * (a - 2.0 * b + b * u)) * decay * rate;
        let bend = 2.0 * (a - 1.0) + u * (1.0 - 4.0 * a + 6.0 * b + u * (a - 6.0 * b + b * u));
        let second = [[smooth * u * bend * decay * rate * rate, -first], [-first, 0.0]];
        Pair { value: smooth * value, index: 0, count: 2, first: [smooth * first, -value], second }
    }
}

/// The squared distance between two sites.
#[inline(always)]
pub fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    match (a, b) {
        ([a, c], [b, d]) => (a - b) * (a - b) + (c - d) * (c - d),
        _ => a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum(),
    }
}

/// A correlation of exp(-50) is none.
const FADED: f64 = 50.0;

/// A correlation structure, with what it learnt from its rows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Structure {
    /// No correlation, and no parameter.
    Independence,
    /// One parameter, the correlation of any two rows of a group.
    Exchangeable {
        /// The rows of the largest group, which limits a negative correlation.
        largest: usize,
    },
    /// One parameter, the correlation of rows that are one `step` apart.
    Ar1 {
        /// The gap in time that the parameter belongs to.
        step: f64,
    },
    /// The same where it cannot be negative, as gaps are not odd whole numbers. The parameter is the rate
    /// of decay, minus its logarithm, since the correlation may underflow long before it has died away.
    Decay {
        /// The typical gap in time, which the rate belongs to.
        step: f64,
        /// The shortest gap.
        shortest: f64,
    },
    /// A correlation for each pair of times, in the order of [`Structure::pairs_of_times`].
    Unstructured {
        /// The number of times.
        times: usize,
    },
    /// Two parameters: the range, and the nugget's share of a row's variance.
    Spatial {
        /// The shape of the decay.
        smoothness: Smoothness,
        /// The size of the field, which gives the range its scale.
        extent: f64,
    },
}

/// The correlation of two rows, which depends on at most two consecutive parameters.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pair {
    /// The correlation.
    pub value: f64,
    /// The first parameter that it depends on.
    pub index: usize,
    /// How many it depends on.
    pub count: usize,
    /// Its derivatives in those parameters.
    pub first: [f64; 2],
    /// Its second derivatives.
    pub second: [[f64; 2]; 2],
}

impl Pair {
    fn of_one(index: usize, [value, first, second]: [f64; 3]) -> Self {
        Self { value, index, count: 1, first: [first, 0.0], second: [[second, 0.0], [0.0; 2]] }
    }
}

impl Structure {
    /// The number of parameters.
    pub fn dimension(&self) -> usize {
        match *self {
            Self::Independence => 0,
            Self::Exchangeable { .. } | Self::Ar1 { .. } | Self::Decay { .. } => 1,
            Self::Unstructured { times } => times * times.saturating_sub(1) / 2,
            Self::Spatial { .. } => 2,
        }
    }

    /// Each parameter's range. Unstructured correlations must also be positive definite together.
    pub fn ranges(&self) -> Vec<Range> {
        match *self {
            Self::Exchangeable { largest } => {
                vec![Range::Between(-1.0 / (largest as f64 - 1.0), 1.0)]
            }
            Self::Decay { step, shortest } => {
                vec![Range::Rate(FADED * (step / shortest).min(1e15))]
            }
            Self::Spatial { extent, .. } => vec![Range::Distance(extent), Range::Between(0.0, 1.0)],
            _ => vec![Range::Between(-1.0, 1.0); self.dimension()],
        }
    }

    /// Rates of decay that leave a correlation only to ever shorter gaps, as starts for a search.
    pub fn fast_rates(&self) -> Vec<f64> {
        let [Range::Rate(most)] = self.ranges()[..] else { return Vec::new() };
        let rates = std::iter::successors(Some(7.0), |rate| Some(5.0 * rate));
        rates.take_while(|rate| *rate < 0.2 * most).collect()
    }

    /// The (earlier, later) times of each unstructured correlation; none for other structures.
    pub fn pairs_of_times(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let times = if let Self::Unstructured { times } = *self { times } else { 0 };
        (0..times).flat_map(move |earlier| (earlier + 1..times).map(move |later| (earlier, later)))
    }

    /// The correlation of two different rows of one group, from their [sites](crate::Layout::site).
    ///
    /// It is NaN for a negative `ar1` parameter at a gap that is not a whole number of steps.
    #[inline(always)]
    pub fn pair(&self, parameters: &[f64], a: &[f64], b: &[f64]) -> Pair {
        match *self {
            Self::Independence => Pair::default(),
            Self::Exchangeable { .. } => Pair::of_one(0, [parameters[0], 1.0, 0.0]),
            Self::Ar1 { step } => Pair::of_one(0, power(parameters[0], (a[0] - b[0]).abs() / step)),
            Self::Decay { step, .. } => {
                let (steps, rate) = ((a[0] - b[0]).abs() / step, parameters[0]);
                let value = if steps * rate < 250.0 { Real::exp(-steps * rate) } else { 0.0 };
                Pair::of_one(0, [value, -steps * value, steps * steps * value])
            }
            Self::Unstructured { times } => {
                let (earlier, later) = (a[0].min(b[0]) as usize, a[0].max(b[0]) as usize);
                let index = earlier * (2 * times - earlier - 1) / 2 + later - earlier - 1;
                Pair::of_one(index, [parameters[index], 1.0, 0.0])
            }
            Self::Spatial { smoothness, .. } => {
                smoothness.pair([parameters[0], parameters[1]], squared_distance(a, b).sqrt())
            }
        }
    }
}

/// base^exponent with two derivatives in the base.
#[inline]
fn power(base: f64, exponent: f64) -> [f64; 3] {
    // Times such as 0.1, 0.2 and 0.3 are a whole number of steps apart, but for rounding.
    let whole = (exponent + 0.5) as i64 as f64;
    let exponent = if (exponent - whole).abs() < 1e-9 * whole { whole } else { exponent };
    if exponent == 1.0 {
        return [base, 1.0, 0.0];
    }
    if base == 0.0 {
        return [0.0, 0.0, if exponent == 2.0 { 2.0 } else { 0.0 }];
    }
    // Repeated squaring is several times quicker, and as accurate for a few steps.
    let few = exponent == whole && whole <= 32.0;
    let value = if few { base.powi(whole as i32) } else { base.powf(exponent) };
    let first = exponent * value / base;
    [value, first, (exponent - 1.0) * first / base]
}
