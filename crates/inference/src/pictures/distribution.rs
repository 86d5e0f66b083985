//! The response's histogram, and the mixture of the rows' fitted distributions that it should follow.

use loglik_families::{Censoring, Support};
use loglik_formula::Unseen;
use loglik_likelihood::{Frame, Result};

use super::Sorted;
use crate::replay::Replay;
use crate::{GroupEffects, Inference};

/// The most rows whose distributions are mixed, taken evenly along the linear predictor.
const COMPONENTS: usize = 400;
const MOST_BINS: f64 = 40.0;
/// The cells over which a smooth density is averaged.
const CELLS: usize = 100;
/// The share of a large sample that is left off each end, lest a few values squeeze the rest.
const TRIMMED: f64 = 0.001;

/// The observed and the fitted distribution of a response.
#[derive(Clone, Debug, PartialEq)]
pub struct Distribution {
    /// The response.
    pub response: String,
    /// The histogram.
    pub observed: Vec<Share>,
    /// The model's density: over narrow cells if it is `smooth`, and else over the same bins.
    pub fitted: Vec<Share>,
    /// False where single values have a probability, as counts and censoring limits do.
    pub smooth: bool,
}

/// The mean density over a range of the response.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share {
    /// The range's lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
    /// Its probability over its width.
    pub density: f64,
}

/// One row's predictors and weight, with its share of the mixture.
struct Component {
    eta: Vec<f64>,
    weight: f64,
    share: f64,
}

impl Inference<'_> {
    /// The distribution of the response in the rows of `frame`. There is none without a likelihood,
    /// for a proportion or a class, or where each row is censored in its own way.
    pub fn distribution(&self, frame: &Frame) -> Result<Option<Distribution>> {
        let replay = self.replay("a plot of the density")?;
        let properties = replay.family.properties();
        let is_count = properties.support == Support::Count;
        let is_class = properties.support.is_discrete() && !is_count;
        if !properties.likelihood || is_class || properties.censoring == Censoring::Intervals {
            return Ok(None);
        }
        let counts = replay.counts(frame);
        let mut y = replay.regression.response.observe(&frame.table, None)?.y.to_vec();
        if let Censoring::Limits { below, above } = properties.censoring {
            y.iter_mut()
                .for_each(|y| *y = y.max(below.unwrap_or(*y)).min(above.unwrap_or(f64::INFINITY)));
        }
        let sorted = Sorted::new(&y, &counts);
        let (low, high) = (sorted.quantile(TRIMMED), sorted.quantile(1.0 - TRIMMED));
        if high.partial_cmp(&low).is_none_or(|order| order.is_le()) {
            return Ok(None);
        }

        let has_atoms =
            !matches!(properties.support, Support::Real | Support::Positive | Support::Unit);
        let smooth = !has_atoms && properties.censoring == Censoring::None;
        let bins = (3.0 * sorted.total().cbrt()).clamp(6.0, MOST_BINS);
        let edges = if is_count {
            whole_edges(low, high, 2.0 * bins)
        } else {
            even_edges(low, high, bins as usize)
        };
        let cells = if smooth { even_edges(low, high, CELLS) } else { edges.clone() };
        let components = replay.components(frame, &counts)?;
        let mixture = |y: f64| {
            let y = if is_count { y.floor() } else { y };
            let chance = |one: &Component| {
                Some(one.share * replay.family.tails(y, &one.eta, one.weight)?.lower.exp())
            };
            components.iter().filter_map(chance).sum()
        };
        Ok(Some(Distribution {
            response: replay.regression.response.label(),
            observed: shares(&edges, |y| sorted.share_to(y)),
            fitted: shares(&cells, mixture),
            smooth,
        }))
    }
}

impl Replay<'_> {
    fn components(&self, frame: &Frame, counts: &[f64]) -> Result<Vec<Component>> {
        let rows = self.over(&frame.table, GroupEffects::Predicted, Unseen::Refuse)?;
        let eta: Vec<_> =
            (0..rows.predictors.count()).map(|k| rows.predictors.values(k, self.theta)).collect();
        let counts: Vec<f64> = counts
            .iter()
            .zip(&rows.usable)
            .map(|(count, &usable)| count * f64::from(usable))
            .collect();
        let (sorted, weights) = (Sorted::new(&eta[0], &counts), self.weights(&frame.table)?);
        let component = |row: usize, share: f64| Component {
            eta: eta.iter().map(|values| values[row]).collect(),
            weight: weights.as_ref().map_or(1.0, |all| all[row]),
            share,
        };
        if sorted.rows.len() <= COMPONENTS {
            return Ok(sorted
                .rows
                .iter()
                .map(|row| component(row.1, counts[row.1] / sorted.total()))
                .collect());
        }
        let share = 1.0 / COMPONENTS as f64;
        let middles =
            (0..COMPONENTS).filter_map(|slice| sorted.reaching((slice as f64 + 0.5) * share));
        Ok(middles.map(|row| component(row.1, share)).collect())
    }
}

/// The first edge lies just below `low`, so that the first bin holds it.
fn even_edges(low: f64, high: f64, bins: usize) -> Vec<f64> {
    let inner = (1..bins).map(|edge| low + (high - low) * edge as f64 / bins as f64);
    [low.next_down()].into_iter().chain(inner).chain([high]).collect()
}

/// Edges halfway between whole numbers, of bins that hold equally many of them.
fn whole_edges(low: f64, high: f64, most: f64) -> Vec<f64> {
    let span = high - low + 1.0;
    let width = (span / most.min(MOST_BINS)).ceil();
    (0..=(span / width).ceil() as usize).map(|edge| low - 0.5 + edge as f64 * width).collect()
}

fn shares(edges: &[f64], cumulative: impl Fn(f64) -> f64 + Sync) -> Vec<Share> {
    let below = loglik_blocks::map(edges.len(), |edge| cumulative(edges[edge]));
    let share = |bin: usize| {
        let (low, high) = (edges[bin - 1], edges[bin]);
        Share { low, high, density: (below[bin] - below[bin - 1]) / (high - low) }
    };
    (1..edges.len()).map(share).collect()
}
