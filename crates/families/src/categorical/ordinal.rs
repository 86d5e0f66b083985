//! Cumulative link models: P(y <= k) = F(threshold k - predictor).
//! Source: McCullagh (1980), Journal of the Royal Statistical Society B 42.

use loglik_blocks::wide;
use loglik_distributions::{ErrorShape, Real, Standard, Tails, errors};

use super::{Categorical, Levels};
use crate::{
    Derivatives, Form, Link, Predictor, Properties, Role, Support, Transform,
    derivatives::each_index,
    engine::{
        chain::add_product,
        term::{Data, Inputs, Term, differentiate},
    },
};

/// The first predictor is the mean, and predictor k + 1 the threshold above level k.
#[derive(Debug)]
pub(crate) struct Ordinal(Standard);

/// The log-chance that the latent error lies between two cuts.
struct Between<E>(E);

impl<E: ErrorShape> Term for Between<E> {
    const VARIABLES: usize = 2;
    const HOT_THIRDS: bool = true;

    #[inline(always)]
    fn at<R: Real>(&self, _: Data, [low, high, _]: [R; 3]) -> R {
        let (first, last) = (low.value() == f64::NEG_INFINITY, high.value() == f64::INFINITY);
        let low = Tails::select(first, Tails::below_all(), E::STANDARD.log_tails(low));
        let high = Tails::select(last, Tails::above_all(), E::STANDARD.log_tails(high));
        low.log_probability_up_to(high)
    }
}

impl Ordinal {
    pub(crate) fn family(link: Link, levels: usize) -> Categorical<Self> {
        let threshold = |k| Predictor::new(Role::Threshold(k), "threshold", Transform::Identity);
        let thresholds: Vec<_> = (0..levels - 1).map(threshold).collect();
        let mut properties =
            Properties::new("ordinal", link, Support::Ordered(levels), &thresholds);
        properties.predictors[0].intercept = false;
        properties.concave = link != Link::Cauchit;
        Categorical { model: Self(link.latent().unwrap_or(Standard::Logistic)), levels, properties }
    }

    /// The derivatives in each row's own two cuts.
    fn in_cuts(&self, y: &[f64], eta: &[&[f64]], order: usize, out: &mut Derivatives) {
        out.with_spare(|out, spare| {
            let (low, high) = spare.scratch(2 * y.len()).split_at_mut(y.len());
            wide(
                #[inline(always)]
                || cuts(y, eta, low, high),
            );
            let inputs = Inputs::new(y.len(), &[low, high], None);
            match self.0 {
                Standard::Logistic => {
                    differentiate(&Between(errors::Logistic), &inputs, order, out)
                }
                Standard::Normal => differentiate(&Between(errors::Normal), &inputs, order, out),
                Standard::Extreme => differentiate(&Between(errors::Extreme), &inputs, order, out),
                Standard::Cauchy => differentiate(&Between(errors::Cauchy), &inputs, order, out),
            }
        });
    }
}

#[inline(always)]
fn cuts(y: &[f64], eta: &[&[f64]], low: &mut [f64], high: &mut [f64]) {
    let rows = y.len();
    let (mean, low, high) = (&eta[0][..rows], &mut low[..rows], &mut high[..rows]);
    low.fill(f64::NEG_INFINITY);
    high.fill(f64::INFINITY);
    for (level, threshold) in eta[1..].iter().enumerate() {
        let (level, threshold) = (level as f64, &threshold[..rows]);
        for i in 0..rows {
            let cut = threshold[i] - mean[i];
            high[i] = f64::select(y[i] == level, cut, high[i]);
            low[i] = f64::select(y[i] == level + 1.0, cut, low[i]);
        }
    }
}

fn add_at_level(sum: &mut [f64], part: &[f64], y: &[f64], level: f64) {
    wide(
        #[inline(always)]
        || {
            for ((sum, &part), &y) in sum.iter_mut().zip(part).zip(y) {
                *sum += if y == level { part } else { 0.0 };
            }
        },
    );
}

/// Adds the derivative `in_mean` times in the mean and then in these cuts (0 low, 1 high). The mean
/// moves both cuts down, so its derivative is minus the sum of theirs.
fn add_derivative(sum: &mut [f64], by_cut: &Derivatives, in_mean: usize, cuts: &[usize]) {
    let mut indices = [0; 3];
    indices[in_mean..in_mean + cuts.len()].copy_from_slice(cuts);
    for choice in 0..1usize << in_mean {
        (0..in_mean).for_each(|i| indices[i] = choice >> i & 1);
        let sign = if in_mean.is_multiple_of(2) { 1.0 } else { -1.0 };
        add_product(sum, sign, [by_cut.get(&indices[..in_mean + cuts.len()])]);
    }
}

impl Levels for Ordinal {
    fn evaluate(&self, y: &[f64], eta: &[&[f64]], order: usize, out: &mut Derivatives) {
        let levels = eta.len();
        out.reset(y.len(), levels, order);
        let mut part = vec![0.0; y.len()];
        out.with_spare(|out, by_cut| {
            self.in_cuts(y, eta, order, by_cut);
            // Each pattern names the mean (0), a row's low cut (1) or its high cut (2).
            each_index(3, order, |pattern| {
                let mut cuts = [0; 3];
                let in_cuts = pattern.iter().take_while(|&&k| k > 0).count();
                (0..in_cuts).for_each(|i| cuts[i] = pattern[i] - 1);
                if in_cuts == 0 {
                    return add_derivative(out.get_mut(pattern), by_cut, pattern.len(), &[]);
                }
                part.fill(0.0);
                add_derivative(&mut part, by_cut, pattern.len() - in_cuts, &cuts[..in_cuts]);
                for level in usize::from(pattern.contains(&1))..levels - cuts[0] {
                    let mut indices = [0; 3];
                    (0..in_cuts).for_each(|i| indices[i] = level + cuts[i]);
                    add_at_level(out.get_mut(&indices[..pattern.len()]), &part, y, level as f64);
                }
            });
        });
    }

    fn is_canonical(&self) -> bool {
        false
    }

    fn start(&self, shares: &[f64]) -> Vec<f64> {
        let threshold = |k: usize| {
            let [lower, upper] = [&shares[..k], &shares[k..]].map(|s| s.iter().sum::<f64>().ln());
            self.0.quantile(Tails { lower, upper })
        };
        std::iter::once(0.0).chain((1..shares.len()).map(threshold)).collect()
    }

    fn recession(&self, level: usize, levels: usize, forms: &mut Vec<Form>) {
        forms.extend((level > 0).then_some(Form::gap(Some(0), Some(level))));
        forms.extend((level + 1 < levels).then_some(Form::gap(Some(level + 1), Some(0))));
    }
}
