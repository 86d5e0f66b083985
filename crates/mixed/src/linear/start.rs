//! Starting values, from the moments of the least-squares residuals and from a coarse grid.

use loglik_correlation::{Kind, Layout, Range, Structure};
use loglik_linalg::Matrix;
use loglik_optim::{Objective, Order};

use super::LinearLikelihood;
use super::data::Data;
use super::variance::Variance;
use crate::effects::{CrossProducts, Entry};

/// The random effects' coordinates, by a one-way analysis of variance for each column of Z.
/// `moments` are Z'WZ and Z'W times the residuals, where they are at hand.
pub(super) fn random_start(
    data: &Data,
    variance: &Variance,
    moments: Option<(&CrossProducts, Vec<f64>)>,
) -> Vec<f64> {
    let Some((effects, covariances)) = &variance.random else { return Vec::new() };
    let formed;
    let (products, totals) = match moments {
        Some(moments) => moments,
        None => {
            formed = effects.cross_products(data.weights.as_deref());
            let weighted: Vec<f64> = data
                .residuals
                .iter()
                .enumerate()
                .map(|(row, value)| data.weight(row) * value)
                .collect();
            (&formed, effects.transposed_times(&weighted))
        }
    };
    let total = data.variance();
    // Each column's share of the total variance, its groups' mean size, and their number.
    let analyse = |entry: Entry| {
        let sizes = products.diagonal(effects, entry.grouping, entry.row);
        let sums = totals[effects.range(entry.grouping)]
            .iter()
            .skip(entry.row)
            .step_by(effects.groupings()[entry.grouping].width());
        let seen = || sizes.iter().zip(sums.clone()).filter(|(size, _)| **size > 0.0);
        let (levels, explained) =
            (seen().count() as f64, seen().map(|(size, sum)| sum * sum / size).sum::<f64>());
        let share =
            ((explained / total - levels) / (data.nobs - levels).max(1.0)).clamp(0.0, 1.0 - 1e-14);
        (share, sizes.iter().sum::<f64>(), levels)
    };
    let columns: Vec<_> = covariances
        .entries()
        .map(|entry| (entry.row == entry.column).then(|| analyse(entry)))
        .collect();
    let shares = || columns.iter().flatten().map(|(share, ..)| *share);
    // Nested factors explain the same variance twice.
    let left = (1.0 - shares().sum::<f64>()).max(0.5 * (1.0 - shares().fold(0.0, f64::max)));
    let residual = variance.sigma.map_or(left, |sigma| sigma * sigma / total);
    let deviation = |&(share, size, levels): &(f64, f64, f64)| {
        ((share * data.nobs / residual).max(0.1 * levels) / size).sqrt()
    };
    columns.iter().map(|column| column.as_ref().map_or(0.0, deviation)).collect()
}

impl LinearLikelihood {
    /// Starting values of the working coordinates.
    pub fn start(&self) -> Vec<f64> {
        self.starts().swap_remove(0)
    }

    /// One or more starts, the best first.
    pub(super) fn starts(&self) -> Vec<Vec<f64>> {
        let Some(tiled) = self.tiled() else { return self.ranked_candidates() };
        let mut starts = tiled.ranked_candidates();
        starts.splice(..0, tiled.rough_maximum(&starts[0]));
        starts
    }

    fn ranked_candidates(&self) -> Vec<Vec<f64>> {
        let mut candidates = self.candidates();
        if candidates.len() > 1 {
            let value = |working: &Vec<f64>| {
                Some(self.evaluate(working, Order::Value).value).filter(|value| value.is_finite())
            };
            let value_of = |index: usize| value(&candidates[index]).unwrap_or(f64::MIN);
            let mut ranked =
                Vec::from_iter(self.each(candidates.len(), value_of).into_iter().zip(candidates));
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
            candidates = ranked.into_iter().map(|(_, working)| working).collect();
        }
        candidates
    }

    fn candidates(&self) -> Vec<Vec<f64>> {
        let Some((layout, correlated)) = &self.variance.residual else {
            return vec![self.random_start.clone()];
        };
        let (structure, moments) = (correlated.structure(), Moments::new(&self.data, layout));
        let ranges = structure.ranges();
        let along = |values: &[f64]| Vec::from_iter(values.iter().map(|&value| vec![value]));
        let own: Vec<Vec<f64>> = match *structure {
            Structure::Independence => vec![Vec::new()],
            Structure::Exchangeable { .. } | Structure::Ar1 { .. } => {
                along(&[0.02, 0.3, 0.7, 0.95, 0.995, -0.3, -0.8])
            }
            Structure::Decay { .. } => {
                along(&[&[0.02, 0.22, 0.9, 2.3][..], &structure.fast_rates()].concat())
            }
            Structure::Unstructured { .. } => {
                [1.0, 0.9, 0.5, 0.0].map(|shrink| moments.correlations(structure, shrink)).to_vec()
            }
            Structure::Spatial { extent, .. } => {
                let ranges = [0.002, 0.01, 0.03, 0.1, 0.3].map(|share| share * extent);
                ranges.iter().flat_map(|&range| [vec![range, 0.15], vec![range, 0.6]]).collect()
            }
        };
        let scales = moments.log_scales().take(correlated.dimension() - ranges.len());
        let working = |own: &Vec<f64>| {
            let free =
                ranges.iter().zip(own).map(|(range, &value): (&Range, _)| range.coordinate(value));
            self.random_start.iter().copied().chain(free).chain(scales.clone()).collect()
        };
        let inside =
            |own: &&Vec<f64>| !matches!(ranges[..], [Range::Between(low, _)] if own[0] <= low);
        own.iter().filter(inside).map(working).collect()
    }
}

/// The residuals' sums of products at each pair of times, in the lower triangle, with their numbers.
pub(super) struct Moments {
    products: Matrix,
    counts: Matrix,
}

impl Moments {
    pub(super) fn new(data: &Data, layout: &Layout) -> Self {
        let times = layout.times().map_or(0, |times| times.levels.len());
        let (mut products, mut counts) = (Matrix::zeros(times, times), Matrix::zeros(times, times));
        let reach = if layout.dependence().corr == Kind::Unstructured { times } else { 1 };
        let Some(codes) = layout.times().map(|times| &times.codes[..]) else {
            return Self { products, counts };
        };
        let mut group = Vec::new();
        for rows in layout.groups().iter() {
            group.clear();
            group.extend(
                rows.iter().map(|&row| row as usize).map(|row| {
                    (codes[row] as usize, data.residuals[row] * data.weight(row).sqrt())
                }),
            );
            for (place, &(earlier, a)) in group.iter().enumerate() {
                for &(later, b) in group[place..].iter().take(reach) {
                    products[(later, earlier)] += a * b;
                    counts[(later, earlier)] += 1.0;
                }
            }
        }
        Self { products, counts }
    }

    pub(super) fn has_pair(&self, (earlier, later): (usize, usize)) -> bool {
        self.counts[(later, earlier)] > 0.0
    }

    /// One time's variance, kept from zero where the mean fits its few rows exactly.
    fn variance(&self, time: usize) -> f64 {
        let own = self.products[(time, time)] / self.counts[(time, time)];
        let pooled = self.products.trace() / self.counts.trace();
        if own > 1e-20 * pooled { own } else { pooled }
    }

    fn log_scales(&self) -> impl Iterator<Item = f64> + Clone {
        (1..self.counts.rows()).map(|time| 0.5 * (self.variance(time) / self.variance(0)).ln())
    }

    fn correlations(&self, structure: &Structure, shrink: f64) -> Vec<f64> {
        let correlation = |(a, b): (usize, usize)| {
            let covariance = self.products[(b, a)] / self.counts[(b, a)].max(1.0);
            shrink
                * (covariance / self.variance(a).sqrt() / self.variance(b).sqrt())
                    .clamp(-0.9999, 0.9999)
        };
        structure.pairs_of_times().map(correlation).collect()
    }
}
