//! The response's histogram, and the mixture of the rows' fitted distributions that it should follow.

use loglik_families::{Censoring, Properties, Support};
use loglik_formula::Unseen;
use loglik_likelihood::{Frame, Result, RowLaws};

use super::Sorted;
use crate::replay::Replay;
use crate::{GroupEffects, Inference};

/// The most rows whose distributions are mixed, taken evenly along their range.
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

/// The fitted distribution of each row.
struct Laws {
    /// A value that sets like distributions side by side; NaN for a row that has none.
    place: Vec<f64>,
    /// The chance that a row's response is at most a value.
    below: Box<dyn Fn(usize, f64) -> f64 + Sync>,
    /// The limits at which responses are censored.
    limits: (f64, f64),
    is_count: bool,
    smooth: bool,
}

impl Inference<'_> {
    /// The distribution of the response in the rows of `frame`. There is none without a likelihood,
    /// for a proportion or a class, or where each row is censored in its own way.
    pub fn distribution(&self, frame: &Frame) -> Result<Option<Distribution>> {
        let laws = match self.model.custom() {
            Some(custom) => Some(Laws::written(
                custom.laws(&self.fit.theta, &frame.table, Unseen::Refuse, true)?,
                frame,
            )),
            None => Laws::of_family(&self.replay("a plot of the density")?, frame)?,
        };
        let Some(laws) = laws else { return Ok(None) };
        let ((response, mut y), counts) = (self.responses(frame)?, self.counts(frame)?);
        y.iter_mut().for_each(|y| *y = y.max(laws.limits.0).min(laws.limits.1));
        let sorted = Sorted::new(&y, &counts);
        let (low, high) = (sorted.quantile(TRIMMED), sorted.quantile(1.0 - TRIMMED));
        if high.partial_cmp(&low).is_none_or(|order| order.is_le()) {
            return Ok(None);
        }

        let bins = (3.0 * sorted.total().cbrt()).clamp(6.0, MOST_BINS);
        let edges = if laws.is_count {
            whole_edges(low, high, 2.0 * bins)
        } else {
            even_edges(low, high, bins as usize)
        };
        let cells = if laws.smooth { even_edges(low, high, CELLS) } else { edges.clone() };
        let components = components(&laws.place, &counts);
        let mixture = |y: f64| {
            let y = if laws.is_count { y.floor() } else { y };
            components.iter().map(|&(row, share)| share * (laws.below)(row, y)).sum()
        };
        let (observed, fitted) = (shares(&edges, |y| sorted.share_to(y)), shares(&cells, mixture));
        Ok(Some(Distribution { response, observed, fitted, smooth: laws.smooth }))
    }
}

impl Laws {
    fn written(laws: RowLaws, frame: &Frame) -> Self {
        let (law, is_count) = (laws.law, laws.law.is_discrete());
        // Not every law has a mean, and usually only one argument varies.
        let place = |row| laws.arguments(row).iter().sum();
        Self {
            place: (0..frame.table.rows()).map(place).collect(),
            below: Box::new(move |row, y| law.log_tails(y, &laws.arguments(row)).lower.exp()),
            limits: (f64::NEG_INFINITY, f64::INFINITY),
            is_count,
            smooth: !is_count,
        }
    }

    fn of_family(replay: &Replay, frame: &Frame) -> Result<Option<Self>> {
        let family = replay.family.clone();
        let Properties { support, censoring, likelihood, .. } = *family.properties();
        let is_count = support == Support::Count;
        if !likelihood || support.is_discrete() && !is_count || censoring == Censoring::Intervals {
            return Ok(None);
        }
        let rows = replay.over(&frame.table, GroupEffects::Predicted, Unseen::Refuse)?;
        let eta: Vec<_> =
            (0..rows.predictors.count()).map(|k| rows.predictors.values(k, replay.theta)).collect();
        let place = eta[0]
            .iter()
            .zip(&rows.usable)
            .map(|(&eta, &usable)| if usable { eta } else { f64::NAN })
            .collect();
        let weights = replay.weights(&frame.table)?;
        let below = move |row: usize, y: f64| {
            let own: Vec<f64> = eta.iter().map(|values| values[row]).collect();
            let tails = family.tails(y, &own, weights.as_ref().map_or(1.0, |all| all[row]));
            tails.map_or(f64::NAN, |tails| tails.lower.exp())
        };
        let is_continuous = matches!(support, Support::Real | Support::Positive | Support::Unit);
        Ok(Some(Self {
            place,
            below: Box::new(below),
            limits: censoring.limits(),
            is_count,
            smooth: is_continuous && censoring == Censoring::None,
        }))
    }
}

/// The rows whose distributions are mixed, each with its share.
fn components(place: &[f64], counts: &[f64]) -> Vec<(usize, f64)> {
    let sorted = Sorted::new(place, counts);
    if sorted.rows.len() <= COMPONENTS {
        return sorted.rows.iter().map(|own| (own.row, counts[own.row] / sorted.total())).collect();
    }
    let share = 1.0 / COMPONENTS as f64;
    let middles = (0..COMPONENTS).filter_map(|slice| sorted.reaching((slice as f64 + 0.5) * share));
    middles.map(|own| (own.row, share)).collect()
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
