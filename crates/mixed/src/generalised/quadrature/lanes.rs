//! A batch's rows at `L` nodes at once. With the nodes side by side, a sum over a group's rows is a
//! sum of whole vectors.

use loglik_blocks::wide;
use loglik_families::{Derivatives, Real, Rows};

use super::grid::Grid;
use super::rule::Rule;
use crate::effects::small::by_width;

/// The nodes that fill the widest vector.
pub(super) const LANES: usize = 8;

/// A value at each of `L` nodes.
pub(super) type Lanes<const L: usize> = [f64; L];

#[inline(always)]
pub(super) fn plus<const L: usize>(a: Lanes<L>, b: Lanes<L>) -> Lanes<L> {
    plus_multiple(a, 1.0, b)
}

#[inline(always)]
pub(super) fn plus_multiple<const L: usize>(
    mut sum: Lanes<L>,
    factor: f64,
    values: Lanes<L>,
) -> Lanes<L> {
    for lane in 0..L {
        sum[lane] += factor * values[lane];
    }
    sum
}

/// Where a weight is zero, as at a node outside the domain, its value may be infinite.
#[inline(always)]
pub(super) fn times<const L: usize>(weights: Lanes<L>, mut values: Lanes<L>) -> Lanes<L> {
    for lane in 0..L {
        values[lane] = if weights[lane] == 0.0 { 0.0 } else { weights[lane] * values[lane] };
    }
    values
}

/// The state of a batch at one run of nodes.
pub(super) struct AtNodes<'a, const L: usize> {
    pub(super) grid: &'a Grid<'a>,
    /// The responses, their upper ends, weights and frequencies, each repeated for every lane.
    columns: [Option<Vec<f64>>; 4],
    /// The predictors, likewise.
    eta: Vec<Vec<f64>>,
    /// Each coordinate of the nodes.
    pub(super) z: Vec<Lanes<L>>,
    /// The effects u: the first of every group, then the second, and so on.
    effects: Vec<Lanes<L>>,
    /// Each group's terms of the rule, relative to its integrand at the mode.
    pub(super) weights: Vec<Lanes<L>>,
    /// The derivatives of the rows' kernels, frequencies included.
    pub(super) derivatives: Derivatives,
}

impl<'a, const L: usize> AtNodes<'a, L> {
    pub(super) fn new(grid: &'a Grid<'a>) -> Self {
        let (batch, Rows { y, upper, weight }) = (grid.batch, grid.batch.response);
        let repeat =
            |values: &[f64]| Vec::from_iter(values.iter().map(|&x| [x; L])).into_flattened();
        Self {
            grid,
            columns: [Some(y), upper, weight, batch.frequency].map(|column| column.map(repeat)),
            eta: grid.fixed.iter().copied().map(repeat).collect(),
            z: vec![[0.0; L]; batch.width],
            effects: vec![[0.0; L]; batch.width * batch.groups.len()],
            weights: vec![[0.0; L]; batch.groups.len()],
            derivatives: Derivatives::default(),
        }
    }

    /// One effect of every group.
    pub(super) fn effect(&self, index: usize) -> &[Lanes<L>] {
        &self.effects[index * self.weights.len()..][..self.weights.len()]
    }

    /// One derivative of every row.
    pub(super) fn derivative(&self, indices: &[usize]) -> &[Lanes<L>] {
        self.derivatives.get(indices).as_chunks().0
    }

    /// Moves to the nodes of `rule` from `first` on.
    pub(super) fn visit(&mut self, rule: &Rule, first: usize, order: usize) {
        let log_weights = rule.nodes_from(first, &mut self.z);
        wide(
            #[inline(always)]
            || by_width!(self.z.len(), |width| self.shift(width)),
        );
        let [y, upper, weight, frequency] = self.columns.each_ref().map(Option::as_deref);
        let (rows, eta) = (Rows { y: y.unwrap_or_default(), upper, weight }, self.eta.iter());
        let eta = Vec::from_iter(eta.map(Vec::as_slice));
        self.grid.family.kernel(rows, &eta, order, &mut self.derivatives);
        self.derivatives.repeat(frequency);
        wide(
            #[inline(always)]
            || by_width!(self.z.len(), |width| self.weigh(width, log_weights)),
        );
    }

    #[inline(always)]
    fn shift(&mut self, width: usize) {
        let (grid, groups, z) = (self.grid, self.weights.len(), &self.z[..width]);
        let rows = grid.middle.iter().zip(grid.steps.chunks_exact(width));
        for (eta, (&middle, steps)) in self.eta[0].as_chunks_mut().0.iter_mut().zip(rows) {
            *eta = (0..width).fold([middle; L], |sum, j| plus_multiple(sum, steps[j], z[j]));
        }
        let centres = grid.roots.chunks_exact(width * width).zip(grid.modes.chunks_exact(width));
        for (group, (root, mode)) in centres.enumerate() {
            for i in 0..width {
                self.effects[i * groups + group] = (0..=i)
                    .fold([mode[i]; L], |sum, j| plus_multiple(sum, root[i * width + j], z[j]));
            }
        }
    }

    #[inline(always)]
    fn weigh(&mut self, width: usize, log_weights: Lanes<L>) {
        let (grid, groups) = (self.grid, self.weights.len());
        let values: &[Lanes<L>] = self.derivatives.value().as_chunks().0;
        for (group, (rows, &peak)) in grid.batch.groups.iter().zip(&grid.peaks).enumerate() {
            let mut sum = [-peak; L];
            for &value in &values[rows.clone()] {
                sum = plus(sum, value);
            }
            for i in 0..width {
                let effect = self.effects[i * groups + group];
                sum = plus_multiple(sum, -0.5, times(effect, effect));
            }
            self.weights[group] = plus(sum, log_weights);
        }
        // The integrand is highest at the mode, so these ratios do not overflow.
        for weight in self.weights.as_flattened_mut() {
            *weight = Real::exp(*weight);
        }
    }
}
