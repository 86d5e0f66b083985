//! Makes a [`Family`] of a [`Law`].

use std::sync::Arc;

use loglik_blocks::wide;
use loglik_distributions::{Real, Tails, Univariate};
use num_dual::Dual64;
use rand::Rng;

use super::{Law, Normaliser};
use crate::{
    Derivatives, Family, Form, Information, Properties, Row, Rows, Summary, Weights,
    derivatives::each_index,
    engine::{
        chain,
        term::{Data, Inputs, Term, differentiate, finite},
    },
    expectation, recession,
};

/// A family that can give the probability of an interval.
pub(crate) trait Censorable: Family {
    /// Like [`Family::evaluate`], for ln P(y < response <= upper).
    fn intervals(&self, rows: Rows, eta: &[&[f64]], order: usize, out: &mut Derivatives);
}

#[derive(Debug)]
pub(crate) struct Parametric<L> {
    law: L,
    properties: Properties,
}

/// What the response is multiplied by to give the distribution's variable.
#[inline(always)]
fn trials<L: Law>(weight: f64) -> f64 {
    if L::WEIGHTS == Weights::Trials { weight } else { 1.0 }
}

#[inline(always)]
fn distribution<L: Law, R: Real>(law: &L, data: Data, [eta, a, b]: [R; 3]) -> L::Distribution<R> {
    law.at(data.mean(eta), [a, b], data.weight())
}

struct Kernel<L>(L);

impl<L: Law> Term for Kernel<L> {
    const VARIABLES: usize = 1 + L::CONSTANTS;
    const HOT_THIRDS: bool = true;

    #[inline(always)]
    fn at<R: Real>(&self, data: Data, eta: [R; 3]) -> R {
        distribution(&self.0, data, eta).log_kernel((data.y() * trials::<L>(data.weight())).into())
    }
}

/// The normaliser, as a function of the constants alone.
struct Constant<L>(L);

impl<L: Law> Term for Constant<L> {
    const VARIABLES: usize = L::CONSTANTS;

    #[inline(always)]
    fn at<R: Real>(&self, data: Data, [a, b, _]: [R; 3]) -> R {
        let law = self.0.at([0.0.into(); 2], [a, b], data.weight());
        law.log_normaliser((data.y() * trials::<L>(data.weight())).into())
    }
}

struct Interval<L>(L);

impl<L: Law> Term for Interval<L> {
    const VARIABLES: usize = 1 + L::CONSTANTS;
    const SUMMED: bool = <L::Distribution<f64>>::SUMMED_TAILS;

    #[inline(always)]
    fn at<R: Real>(&self, data: Data, eta: [R; 3]) -> R {
        let law = distribution(&self.0, data, eta);
        law.log_tails(data.y().into()).log_probability_up_to(law.log_tails(data.upper().into()))
    }
}

struct Mean<L>(L);

impl<L: Law> Term for Mean<L> {
    const VARIABLES: usize = 1 + L::CONSTANTS;
    const LIKELIHOOD: bool = false;

    #[inline(always)]
    fn at<R: Real>(&self, data: Data, eta: [R; 3]) -> R {
        distribution(&self.0, data, eta).mean()
    }
}

impl<L: Law> Parametric<L> {
    pub(crate) fn new(law: L, properties: Properties) -> Self {
        Self { law, properties }
    }

    fn apply_weights(&self, rows: Rows, out: &mut Derivatives) {
        if L::WEIGHTS == Weights::Multiplier {
            chain::multiply(out, rows.weight);
        } else if let Some(weight) = rows.weight.filter(|weight| weight.contains(&0.0)) {
            let counted: Vec<f64> = weight.iter().map(|&w| f64::from(w != 0.0)).collect();
            chain::multiply(out, Some(&counted));
        }
    }

    /// One row's distribution, and what its response is multiplied by.
    fn row(&self, eta: &[f64], weight: f64) -> (L::Distribution<f64>, f64) {
        // A 0/1 response may have any weight, and is then one trial.
        let weight = if trials::<L>(weight).fract() == 0.0 { weight } else { 1.0 };
        let constants = [1, 2].map(|k| eta.get(k).copied().unwrap_or(0.0));
        (self.law.at(L::SPACE.at(self.link(), eta[0]), constants, weight), trials::<L>(weight))
    }

    /// Adds the normaliser. Where rows can share it, it is found once for each count.
    fn normalise(&self, rows: Rows, constants: &[&[f64]], out: &mut Derivatives) {
        let term = Constant(self.law);
        out.with_spare(|out, part| {
            let shared = shared_counts::<L>(rows, constants);
            let counts: Vec<f64> = (0..shared.unwrap_or(0)).map(|count| count as f64).collect();
            let inputs = match shared {
                Some(_) => Inputs::of(Rows::new(&counts), constants),
                None => Inputs::of(rows, constants),
            };
            if !self.law.tabulate(rows, constants, out.order(), part) {
                differentiate(&term, &inputs, out.order(), part);
            }
            each_index(L::CONSTANTS, out.order(), |indices| {
                let mut shifted = [0; 3];
                shifted.iter_mut().zip(indices).for_each(|(to, k)| *to = k + 1);
                let (sum, part) = (out.get_mut(&shifted[..indices.len()]), part.get(indices));
                match shared {
                    None => chain::add_product(sum, 1.0, [part]),
                    Some(1) => sum.iter_mut().for_each(|sum| *sum += part[0]),
                    Some(_) => add_by_count(sum, part, rows.y),
                }
            });
        });
    }
}

#[inline(always)]
fn has_normaliser<L: Law>(rows: Rows) -> bool {
    let single_trials = L::WEIGHTS == Weights::Trials && rows.weight.is_none();
    !single_trials && const { !matches!(L::NORMALISER, Normaliser::Absent) }
}

/// How many counts, from 0, cover the block's normalisers, if that is fewer than its rows.
fn shared_counts<L: Law>(rows: Rows, constants: &[&[f64]]) -> Option<usize> {
    let unweighted = L::WEIGHTS == Weights::Multiplier || rows.weight.is_none();
    if L::NORMALISER == Normaliser::ByRow || rows.is_empty() || !unweighted {
        return None;
    }
    wide(
        #[inline(always)]
        || {
            let (mut shareable, mut largest) = (true, 0);
            for constant in constants {
                constant.iter().for_each(|&x| shareable &= x == constant[0]);
            }
            if L::NORMALISER == Normaliser::ByCount {
                // Numbers that are not negative are in the order of their bits.
                rows.y.iter().for_each(|y| largest = y.to_bits().max(largest));
                rows.y.iter().for_each(|&y| shareable &= y == y.trunc());
            }
            let largest = f64::from_bits(largest);
            let fits = largest.is_sign_positive() && largest < rows.len() as f64;
            (shareable && fits).then(|| largest as usize + 1)
        },
    )
}

fn add_by_count(sum: &mut [f64], table: &[f64], counts: &[f64]) {
    for (sum, count) in sum.iter_mut().zip(counts) {
        // Adding 2^52 leaves a count in the low bits, faster than a checked conversion.
        *sum += table[(count + (1u64 << 52) as f64).to_bits() as u32 as usize];
    }
}

impl<L: Law> Censorable for Parametric<L> {
    fn intervals(&self, rows: Rows, eta: &[&[f64]], order: usize, out: &mut Derivatives) {
        L::SPACE.differentiate(self.link(), &Interval(self.law), Inputs::of(rows, eta), order, out);
        self.apply_weights(rows, out);
    }
}

impl<L: Law> Family for Parametric<L> {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn evaluate(&self, rows: Rows, eta: &[&[f64]], order: usize, out: &mut Derivatives) {
        L::SPACE.differentiate(self.link(), &Kernel(self.law), Inputs::of(rows, eta), order, out);
        if has_normaliser::<L>(rows) {
            self.normalise(rows, &eta[1..], out);
        }
        self.apply_weights(rows, out);
    }

    fn kernel(&self, rows: Rows, eta: &[&[f64]], order: usize, out: &mut Derivatives) {
        L::SPACE.differentiate(self.link(), &Kernel(self.law), Inputs::of(rows, eta), order, out);
        self.apply_weights(rows, out);
    }

    fn add_normaliser(&self, rows: Rows, eta: &[&[f64]], order: usize, out: &mut Derivatives) {
        if has_normaliser::<L>(rows) {
            out.with_spare(|out, part| {
                part.reset(rows.len(), eta.len(), order);
                self.normalise(rows, &eta[1..], part);
                self.apply_weights(rows, part);
                chain::add(out, 1.0, part, None);
            });
        }
    }

    fn expected(&self, rows: Rows, eta: &[&[f64]], out: &mut Derivatives) {
        if self.properties.information != Information::Closed {
            return expectation::expected(self, rows, eta, out);
        }
        L::SPACE.with_inputs(self.link(), Inputs::of(rows, eta), out, |inputs, out| {
            inputs.map(
                out.dense_seconds(rows.len(), 1 + L::CONSTANTS),
                #[inline(always)]
                |data| {
                    let [eta, a, b] = data.variables();
                    let mean = data.mean(Dual64::new(eta, 1.0));
                    let information = self.law.information(mean, [a, b], data.weight());
                    let mut parts = information.unwrap_or_default();
                    for part in &mut parts {
                        *part = finite(-*part);
                    }
                    parts
                },
            );
        });
        self.apply_weights(rows, out);
    }

    fn start(&self, summary: &Summary) -> Vec<f64> {
        self.law.start(self.link(), summary)[..=L::CONSTANTS].to_vec()
    }

    fn mean(&self, eta: &[&[f64]], _: Option<&[f64]>, order: usize, out: &mut Derivatives) {
        L::SPACE.differentiate(
            self.link(),
            &Mean(self.law),
            Inputs::new(eta[0].len(), eta, None),
            order,
            out,
        );
    }

    fn variance(&self, eta: &[&[f64]], weight: Option<&[f64]>, out: &mut [f64]) {
        let inputs = Inputs::new(eta[0].len(), eta, weight);
        L::SPACE.map(
            self.link(),
            inputs,
            out,
            #[inline(always)]
            |data| {
                let variance = distribution(&self.law, data, data.variables()).variance();
                [variance / trials::<L>(data.weight()).square()]
            },
        );
    }

    fn unit_deviance(&self, rows: Rows, eta: &[&[f64]], out: &mut [f64]) -> bool {
        if self.law.half_deviance(1.0, [1.0; 2], [0.0; 2]).is_none() {
            return false;
        }
        L::SPACE.map(
            self.link(),
            Inputs::of(rows, eta),
            out,
            #[inline(always)]
            |data| {
                let [eta, a, b] = data.variables();
                let half = self.law.half_deviance(data.y(), data.mean(eta), [a, b]);
                // Rounding can leave a perfect fit just below zero.
                [2.0 * data.weight() * half.unwrap_or(0.0).within(0.0, f64::INFINITY)]
            },
        );
        true
    }

    fn quasi(&self) -> Option<Arc<dyn Family>> {
        Some(self.law.variance()?.family(self.properties.name, self.link()))
    }

    fn recession(&self, row: Row, forms: &mut Vec<Form>) {
        recession::of_mean(&self.properties, L::SPACE, row, forms);
    }

    fn domain(&self) -> (f64, f64) {
        L::SPACE.domain(self.link())
    }

    fn tails(&self, y: f64, eta: &[f64], weight: f64) -> Option<Tails> {
        let (law, trials) = self.row(eta, weight);
        // A proportion read from a file may be a rounded one.
        let allowance = if L::WEIGHTS == Weights::Trials { 0.01 } else { 0.0 };
        Some(law.log_tails(y * trials + allowance))
    }

    fn quantile_at(&self, tails: Tails, eta: &[f64], weight: f64) -> Option<f64> {
        let (law, trials) = self.row(eta, weight);
        Some(law.quantile_at(tails) / trials)
    }

    fn draw(&self, eta: &[f64], weight: f64, rng: &mut dyn Rng) -> Option<f64> {
        let (law, trials) = self.row(eta, weight);
        Some(law.draw(rng) / trials)
    }
}
