//! A summary of the response that merges over blocks, from which families take their start.
//! Moments merge as in Chan, Golub and LeVeque (1983), The American Statistician 37.

use loglik_blocks::wide;
use loglik_distributions::Real;

use crate::{
    Link, Rows, Support, Weights,
    engine::{
        lanes::{Column, map_rows},
        linked::Space,
    },
};

/// The weighted mean and variance of some numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    /// The sum of the weights.
    pub weight: f64,
    /// The weighted mean.
    pub mean: f64,
    /// The weighted sum of squares about the mean.
    pub squares: f64,
}

/// What a family needs to know of the response to choose a start. The default is that of no rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// The number of rows, or the sum of their frequencies.
    pub rows: f64,
    /// The moments of the response. A censored row counts as a value within its bounds.
    pub response: Moments,
    /// The moments of the logarithm of the positive responses, for a family of positive numbers.
    pub logarithm: Moments,
    /// The weight of the rows that are zero.
    pub zeros: f64,
    /// The least and the greatest response.
    pub extremes: Option<(f64, f64)>,
    /// The weight of each level of a categorical response.
    pub levels: Vec<f64>,
}

impl Moments {
    /// The variance, with the sum of the weights as its divisor.
    pub fn variance(&self) -> f64 {
        if self.weight > 0.0 { self.squares / self.weight } else { 0.0 }
    }

    fn of(values: &[f64], weights: &[f64]) -> Self {
        // Centring on one of the values makes the variance of a constant exactly zero.
        let Some(origin) = weights.iter().position(|&w| w > 0.0).map(|i| values[i]) else {
            return Self::default();
        };
        let weight = weighted_sum(values, weights, |_| 1.0);
        let mean = origin + weighted_sum(values, weights, |x| x - origin) / weight;
        Self { weight, mean, squares: weighted_sum(values, weights, |x| (x - mean).square()) }
    }

    fn merge(self, other: Self) -> Self {
        let weight = self.weight + other.weight;
        if weight <= 0.0 {
            return self;
        }
        let (gap, share) = (other.mean - self.mean, other.weight / weight);
        let squares = self.squares + other.squares + self.weight * share * gap * gap;
        Self { weight, mean: self.mean + gap * share, squares }
    }
}

/// So many running results keep each operation from waiting on the last.
const LANES: usize = 16;

/// Joins the `term` of each value and its weight, over the rows that have weight.
#[inline(always)]
fn reduced(
    (values, weights): (&[f64], &[f64]),
    (empty, join): (f64, impl Fn(f64, f64) -> f64),
    term: impl Fn(f64, f64) -> f64,
) -> f64 {
    let term = |x: f64, weight: f64| f64::select(weight > 0.0, term(x, weight), empty);
    let ((runs, rest), (run_weights, rest_weights)) =
        (values.as_chunks::<LANES>(), weights.as_chunks::<LANES>());
    let lanes = wide(
        #[inline(always)]
        || {
            let mut lanes = [empty; LANES];
            for (run, weights) in runs.iter().zip(run_weights) {
                for i in 0..LANES {
                    lanes[i] = join(lanes[i], term(run[i], weights[i]));
                }
            }
            lanes
        },
    );
    rest.iter().zip(rest_weights).map(|(&x, &w)| term(x, w)).chain(lanes).fold(empty, &join)
}

fn weighted_sum(values: &[f64], weights: &[f64], of: impl Fn(f64) -> f64) -> f64 {
    reduced((values, weights), (0.0, |a, b| a + b), |x, weight| weight * of(x))
}

impl Summary {
    pub(crate) fn of(support: Support, rows: Rows, frequency: Option<&[f64]>) -> Self {
        let mut weights = rows.weight.map_or_else(|| vec![1.0; rows.len()], <[f64]>::to_vec);
        weights.iter_mut().zip(frequency.unwrap_or(&[])).for_each(|(w, f)| *w *= f);
        let counted = (rows.y, &weights[..]);
        let least = reduced(counted, (f64::INFINITY, |a, y| if y < a { y } else { a }), |y, _| y);
        let most =
            reduced(counted, (f64::NEG_INFINITY, |a, y| if y > a { y } else { a }), |y, _| y);
        let mut levels = vec![0.0; support.levels().unwrap_or(0)];
        if !levels.is_empty() {
            for (&y, &weight) in rows.y.iter().zip(&weights).filter(|(_, weight)| **weight > 0.0) {
                levels.get_mut(y as usize).into_iter().for_each(|sum| *sum += weight);
            }
        }
        let mut summary = Self {
            rows: weighted_sum(&weights, frequency.unwrap_or(&vec![1.0; rows.len()]), |w| {
                f64::from(w > 0.0)
            }),
            response: Moments::of(rows.y, &weights),
            logarithm: Moments::default(),
            zeros: weighted_sum(rows.y, &weights, |y| f64::from(y == 0.0)),
            extremes: (least <= most).then_some((least, most)),
            levels,
        };
        if support == Support::Positive {
            let mut logarithms = vec![0.0; rows.len()];
            map_rows(
                rows.len(),
                &[Column::Values(rows.y)],
                &mut logarithms,
                #[inline(always)]
                |&[y]| [Real::ln(y)],
            );
            weights.iter_mut().zip(rows.y).for_each(|(w, &y)| *w = if y > 0.0 { *w } else { 0.0 });
            summary.logarithm = Moments::of(&logarithms, &weights);
        }
        summary
    }

    /// The summary of the rows that are not zero, if there are any.
    pub(crate) fn without_zeros(&self) -> Self {
        let Moments { weight: all, mean, squares } = self.response;
        let weight = all - self.zeros;
        if weight <= 1e-12 * all {
            return self.clone();
        }
        let squares = (squares - mean * mean * all * self.zeros / weight).max(0.0);
        let response = Moments { weight, mean: mean * all / weight, squares };
        Self { rows: self.rows * weight / all, response, zeros: 0.0, ..self.clone() }
    }

    /// The mean response; or, if the link cannot give that mean, a nearby one that it can.
    pub(crate) fn inner_mean(&self, space: Space, link: Link) -> f64 {
        let mean = self.response.mean;
        let margin = 0.5 / (self.rows + 1.0);
        let unit = space == Space::Unit || link.latent().is_some();
        let signed = link == Link::Identity || (link == Link::Inverse && mean != 0.0);
        if unit && mean >= 1.0 {
            1.0 - margin
        } else if mean > 0.0 || (space == Space::Real && signed) {
            mean
        } else if space == Space::Real && !unit {
            0.1 * self.spread(Weights::Multiplier).sqrt()
        } else {
            margin
        }
    }

    pub(crate) fn linked_mean(&self, space: Space, link: Link) -> f64 {
        link.apply(self.inner_mean(space, link))
    }

    /// The variance of a row of weight 1; or, if the response is constant, something positive.
    pub(crate) fn spread(&self, weights: Weights) -> f64 {
        let response = self.response;
        let rows = if weights == Weights::Precision { self.rows } else { response.weight };
        [response.squares / rows, response.mean.square()]
            .into_iter()
            .find(|&x| x > 0.0)
            .unwrap_or(1.0)
    }

    /// The summary of both sets of rows.
    #[must_use]
    pub fn merge(mut self, other: Self) -> Self {
        self.levels.resize(self.levels.len().max(other.levels.len()), 0.0);
        self.levels.iter_mut().zip(other.levels).for_each(|(sum, weight)| *sum += weight);
        let extremes = self.extremes.into_iter().chain(other.extremes);
        Self {
            rows: self.rows + other.rows,
            response: self.response.merge(other.response),
            logarithm: self.logarithm.merge(other.logarithm),
            zeros: self.zeros + other.zeros,
            extremes: extremes.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))),
            levels: self.levels,
        }
    }
}
