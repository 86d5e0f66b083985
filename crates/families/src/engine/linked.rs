//! Turns a block of predictors into the mean, in the two forms that a density needs.
//!
//! The jets go into arrays that every family's loop reads, so no loop is compiled for each link.

use loglik_distributions::{Positive, Real, Standard, Tails};
use num_dual::Dual3_64;

use super::{
    lanes::{Column, map_rows},
    term::{Data, Inputs, Term, differentiate},
};
use crate::{Derivatives, Link};

/// A predictor this little beyond a closed edge is on it: a solver's constraint holds only to
/// rounding.
const EDGE_SLACK: f64 = 1e-9;

/// Where a mean lies, which decides the two functions of it that are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    /// The mean alone.
    Real,
    /// The mean and its logarithm.
    Positive,
    /// The logarithms of the mean and of 1 - mean.
    Unit,
}

#[inline(always)]
pub(crate) fn positive<R: Real>([value, ln]: [R; 2]) -> Positive<R> {
    Positive { value, ln }
}

#[inline(always)]
pub(crate) fn chance<R: Real>([lower, upper]: [R; 2]) -> Tails<R> {
    Tails { lower, upper }
}

impl Space {
    /// The closed range of the predictor outside which the mean is not in this space.
    pub(crate) fn domain(self, link: Link) -> (f64, f64) {
        const END: f64 = f64::INFINITY;
        match (self, link) {
            (Space::Unit, Link::Log) => (-END, 0.0),
            (Space::Unit, Link::Identity | Link::Sqrt) => (0.0, 1.0),
            (Space::Unit, Link::Inverse | Link::InverseSquared) => (1.0, END),
            (Space::Positive, Link::Identity | Link::Inverse) => (0.0, END),
            (_, Link::Sqrt | Link::InverseSquared) => (0.0, END),
            _ => (-END, END),
        }
    }

    /// The mean itself, from its two functions.
    #[inline(always)]
    pub(crate) fn plain<R: Real>(self, mean: [R; 2]) -> R {
        if self == Space::Unit { mean[0].exp() } else { mean[0] }
    }

    #[inline(always)]
    fn of_mean<R: Real>(self, mean: R) -> [R; 2] {
        match self {
            Space::Real => [mean, 0.0.into()],
            Space::Positive => [mean, mean.ln()],
            Space::Unit => [mean.ln(), (-mean).ln_1p()],
        }
    }

    /// The two functions of the mean at one predictor; NaN outside the domain.
    pub(crate) fn at<R: Real>(self, link: Link, eta: R) -> [R; 2] {
        let eta = onto(self.domain(link), eta);
        match (self, link, link.latent()) {
            (Space::Unit, _, Some(latent)) => latent_mean(latent, eta),
            (Space::Unit, Link::Log, _) => log_mean(eta),
            (Space::Positive, Link::Log, _) => [Positive::from_ln(eta).value, eta],
            _ => self.of_mean(link.inverse(eta)),
        }
    }

    /// Fills `out` with the derivatives of a term that reads the linked mean.
    pub(crate) fn differentiate(
        self,
        link: Link,
        term: &impl Term,
        inputs: Inputs,
        order: usize,
        out: &mut Derivatives,
    ) {
        self.with_inputs(link, inputs, out, |inputs, out| differentiate(term, inputs, order, out));
    }

    /// Fills `out` with a plain function of each row that reads the linked mean.
    pub(crate) fn map(
        self,
        link: Link,
        inputs: Inputs,
        out: &mut [f64],
        row: impl Fn(Data) -> [f64; 1] + Copy,
    ) {
        self.with_inputs(link, inputs, &mut Derivatives::default(), |inputs, _| {
            inputs.map(out, row)
        });
    }

    /// Lends `work` the inputs, with the jets of the two functions of their first variable.
    pub(crate) fn with_inputs(
        self,
        link: Link,
        inputs: Inputs,
        out: &mut Derivatives,
        mut work: impl FnMut(&Inputs, &mut Derivatives),
    ) {
        self.with_jets(link, inputs.first(), out, &mut |jets, out| {
            work(&inputs.with_jets(jets), out)
        });
    }

    fn with_jets(
        self,
        link: Link,
        eta: &[f64],
        out: &mut Derivatives,
        work: &mut dyn FnMut([Column; 8], &mut Derivatives),
    ) {
        let (rows, zero, one) = (eta.len(), Column::ZERO, Column::ONE);
        let predictor = Column::Values(eta);
        if (self, link) == (Space::Real, Link::Identity) {
            return work([predictor, one, zero, zero, zero, zero, zero, zero], out);
        }
        out.with_spare(|out, spare| {
            if link == Link::Log && self != Space::Unit {
                let values = spare.scratch(rows);
                map_rows(
                    rows,
                    &[predictor],
                    values,
                    #[inline(always)]
                    |&[eta]| [Real::exp(if eta > 700.0 { 700.0 } else { eta })],
                );
                let mean = Column::Values(values);
                return work([mean, mean, mean, mean, predictor, one, zero, zero], out);
            }
            let jets = spare.scratch(8 * rows);
            self.fill(link, eta, jets);
            work(std::array::from_fn(|i| Column::Values(&jets[i * rows..][..rows])), out)
        })
    }

    fn fill(self, link: Link, eta: &[f64], jets: &mut [f64]) {
        // Each arm is compiled as a loop of its own.
        macro_rules! fill {
            (|$eta:ident| $mean:expr) => {
                map_rows(
                    eta.len(),
                    &[Column::Values(eta)],
                    jets,
                    #[inline(always)]
                    |&[eta]| {
                        let $eta = Dual3_64::new(eta, 1.0, 0.0, 0.0);
                        let [a, b] = $mean;
                        [a.re, a.v1, a.v2, a.v3, b.re, b.v1, b.v2, b.v3]
                    },
                )
            };
        }
        let domain = self.domain(link);
        match (self, link) {
            (Space::Unit, Link::Logit) => fill!(|eta| latent_mean(Standard::Logistic, eta)),
            (Space::Unit, Link::Probit) => fill!(|eta| latent_mean(Standard::Normal, eta)),
            (Space::Unit, Link::Cloglog) => fill!(|eta| latent_mean(Standard::Extreme, eta)),
            (Space::Unit, Link::Cauchit) => fill!(|eta| latent_mean(Standard::Cauchy, eta)),
            (Space::Unit, Link::Log) => fill!(|eta| log_mean(onto(domain, eta))),
            (Space::Positive, Link::Identity) => {
                fill!(|eta| Space::Positive.of_mean(onto(domain, eta)));
            }
            (Space::Positive, Link::Inverse) => {
                fill!(|eta| Space::Positive.of_mean(onto(domain, eta).recip()));
            }
            _ => fill!(|eta| self.at(link, eta)),
        }
    }
}

#[inline(always)]
fn latent_mean<R: Real>(latent: Standard, eta: R) -> [R; 2] {
    let tails = latent.log_tails(eta);
    [tails.lower, tails.upper]
}

#[inline(always)]
fn log_mean<R: Real>(eta: R) -> [R; 2] {
    [eta, eta.ln_1m_exp()]
}

/// Moves a predictor that is within the slack onto the edge, and makes one beyond it NaN.
#[inline(always)]
fn onto<R: Real>((low, high): (f64, f64), eta: R) -> R {
    let x = eta.value();
    let nearest = if is_outside((low, high), x) { f64::NAN } else { x.within(low, high) };
    eta.lift([nearest, 1.0, 0.0, 0.0])
}

#[inline(always)]
pub(crate) fn is_outside((low, high): (f64, f64), eta: f64) -> bool {
    (eta < low - EDGE_SLACK) | (eta > high + EDGE_SLACK)
}
