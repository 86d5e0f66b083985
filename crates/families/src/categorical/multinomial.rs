//! The multinomial logit. Its derivatives are cumulants of the levels' indicators, and so are
//! polynomials in the probabilities. Source: Agresti (2013), Categorical Data Analysis, 8.1.

use loglik_blocks::wide;
use loglik_distributions::Real;

use super::{Categorical, Levels};
use crate::{
    Derivatives, Form, Link, Predictor, Properties, Role, Support,
    derivatives::each_index,
    engine::{
        chain::add_product,
        lanes::{Column::Values, map_rows},
    },
};

#[derive(Debug)]
pub(crate) struct Multinomial;

impl Multinomial {
    pub(crate) fn family(levels: usize) -> Categorical<Self> {
        let level = |level| Predictor { role: Role::Level(level), ..Predictor::MEAN };
        let properties = Properties {
            predictors: (1..levels).map(level).collect(),
            ..Properties::new("multinomial", Link::Logit, Support::Unordered(levels), &[])
        };
        Categorical { model: Self, levels, properties }
    }
}

/// Writes each row's log-probability, and for each level but the first its chance p and 1 - p.
#[inline(always)]
fn softmax(y: &[f64], eta: &[&[f64]], value: &mut [f64], work: &mut [f64], chances: &mut [f64]) {
    let rows = y.len();
    let (top, rest) = work.split_at_mut(rows);
    let (value, rest) = (&mut value[..rows], &mut rest[..rows]);
    top.fill(0.0);
    value.fill(0.0);
    for (k, eta) in eta.iter().enumerate() {
        let (eta, level) = (&eta[..rows], (k + 1) as f64);
        for i in 0..rows {
            top[i] = if eta[i] > top[i] { eta[i] } else { top[i] };
            value[i] += if y[i] == level { eta[i] } else { 0.0 };
        }
    }
    // `rest` sums the odds of all levels but one likeliest, so that 1 - p keeps its digits. It is
    // stored negated until that level has been met and left out.
    for i in 0..rows {
        rest[i] = if top[i] == 0.0 { 0.0 } else { -Real::exp(-top[i]) };
    }
    for (eta, odds) in eta.iter().zip(chances.chunks_exact_mut(2 * rows)) {
        let (eta, odds) = (&eta[..rows], &mut odds[..rows]);
        for i in 0..rows {
            odds[i] = Real::exp(eta[i] - top[i]);
            let first_top = (eta[i] == top[i]) & rest[i].is_sign_negative();
            rest[i] = if first_top { -rest[i] } else { rest[i] + odds[i].copysign(rest[i]) };
        }
    }
    for i in 0..rows {
        let ln_chance = value[i] - top[i] - Real::ln_1p(rest[i]);
        value[i] = if ln_chance.is_nan() { f64::NEG_INFINITY } else { ln_chance };
        top[i] = 1.0 / (1.0 + rest[i]);
    }
    for pair in chances.chunks_exact_mut(2 * rows) {
        let (p, q) = pair.split_at_mut(rows);
        let q = &mut q[..rows];
        for i in 0..rows {
            let (odds, known) = (p[i], !top[i].is_nan());
            p[i] = if known { odds * top[i] } else { 0.0 };
            q[i] = if known { ((1.0 - odds) + rest[i]) * top[i] } else { 0.0 };
        }
    }
}

impl Levels for Multinomial {
    fn evaluate(&self, y: &[f64], eta: &[&[f64]], order: usize, out: &mut Derivatives) {
        let rows = y.len();
        out.reset(rows, eta.len(), order);
        if rows == 0 {
            return;
        }
        out.with_spare(|out, spare| {
            let (work, chances) = spare.scratch(2 * rows * (1 + eta.len())).split_at_mut(2 * rows);
            let value = out.get_mut(&[]);
            wide(
                #[inline(always)]
                || softmax(y, eta, value, work, chances),
            );
            let p = |k: usize| &chances[2 * k * rows..][..rows];
            let q = |k: usize| &chances[(2 * k + 1) * rows..][..rows];
            // The indicator of k = l, minus the chance of l, as a sign and an array.
            let gap = |k: usize, l: usize| if k == l { (1.0, q(l)) } else { (-1.0, p(l)) };
            each_index(eta.len(), order, |indices| match *indices {
                [] => {}
                [k] => map_rows(
                    rows,
                    &[Values(y), Values(p(k)), Values(q(k))],
                    out.get_mut(indices),
                    #[inline(always)]
                    |&[y, p, q]| [if y == (k + 1) as f64 { q } else { -p }],
                ),
                [k, l] => add_product(out.get_mut(indices), -gap(k, l).0, [p(k), gap(k, l).1]),
                [k, l, m, ..] => {
                    let (kl, km, lm) = (gap(k, l), gap(k, m), gap(l, m));
                    add_product(out.get_mut(indices), -kl.0 * km.0, [p(k), kl.1, km.1]);
                    add_product(out.get_mut(indices), lm.0, [p(k), p(l), lm.1]);
                }
            });
        });
    }

    fn is_canonical(&self) -> bool {
        true
    }

    fn start(&self, shares: &[f64]) -> Vec<f64> {
        shares[1..].iter().map(|share| (share / shares[0]).ln()).collect()
    }

    fn recession(&self, level: usize, levels: usize, forms: &mut Vec<Form>) {
        let others = (0..levels).filter(|&other| other != level);
        forms.extend(others.map(|other| Form::gap(level.checked_sub(1), other.checked_sub(1))));
    }
}
