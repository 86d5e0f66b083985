//! A step for far more variables than rows, taken in each predictor as if the others stood still.

use std::ops::Range;

use loglik_blocks::{fill, map};
use loglik_families::{Derivatives, Family};
use loglik_likelihood::{Likelihood, Loaded, counted};

use super::active_set::ActiveSet;
use super::dual::Root;

/// So many columns without a ridge are factored, however few the rows are.
const MOST_FACTORED: usize = 4000;

/// A curvature as each predictor's own block.
pub(super) struct Blockwise {
    blocks: Vec<(Range<usize>, Block)>,
    /// Further curvature in each variable alone.
    damping: Vec<f64>,
}

enum Block {
    Factored(ActiveSet),
    /// A ridge keeps many variables in use, and makes the way through the rows well-conditioned.
    ByRows(Root),
}

impl Blockwise {
    /// The curvature is Fisher's information if it must be `exact`, and otherwise a cheap stand-in.
    pub(super) fn new(
        likelihood: &Likelihood<'_>,
        theta: &[f64],
        ridge: &[f64],
        damping: Vec<f64>,
        exact: bool,
    ) -> Self {
        let (mut loaded, mut derivatives) = (Loaded::default(), Derivatives::default());
        likelihood.predictors.load(0..likelihood.response.len(), theta, &mut loaded);
        let curvature = if exact { Family::expected } else { Family::scoring };
        curvature(likelihood.family, likelihood.response, &loaded.eta(), &mut derivatives);
        let block = |k: usize| {
            let (own, mut scratch) = (likelihood.predictors.coordinates(k), Vec::new());
            let seconds = counted(derivatives.second(k, k), likelihood.frequency, &mut scratch);
            let weights: Vec<f64> =
                seconds.iter().map(|second| (-second).max(0.0).sqrt()).collect();
            let mut root = loaded.block(k).to_matrix();
            root.as_mut_slice().iter_mut().zip(weights.iter().cycle()).for_each(|(x, w)| *x *= w);
            if own.len() > MOST_FACTORED || ridge[own.clone()].iter().any(|ridge| *ridge > 0.0) {
                return (own, Block::ByRows(Root::new(root)));
            }
            let set =
                ActiveSet::new(root.transposed_product(&root)).stiffened(&damping[own.clone()]);
            (own, Block::Factored(set))
        };
        Self { blocks: map(likelihood.predictors.count(), block), damping }
    }

    /// The x that maximises g'd - d'(H + ridge)d / 2 - sum(bounds |x|), where d = x - theta.
    pub(super) fn solve(
        &mut self,
        theta: &[f64],
        gradient: &[f64],
        bounds: &[f64],
        ridge: &[f64],
    ) -> Vec<f64> {
        let solve = |(own, block): &mut (Range<usize>, Block)| {
            let [theta, gradient, bounds] = [theta, gradient, bounds].map(|all| &all[own.clone()]);
            match block {
                Block::Factored(set) => set.solve(theta, gradient, bounds),
                Block::ByRows(root) => root.solve(
                    theta,
                    gradient,
                    bounds,
                    own.clone().map(|j| ridge[j] + self.damping[j]),
                ),
            }
        };
        let mut tasks = Vec::from_iter(self.blocks.iter_mut().map(|block| (block, Vec::new())));
        fill(&mut tasks, 1, |_, tasks| tasks.iter_mut().for_each(|(block, x)| *x = solve(block)));
        tasks.into_iter().flat_map(|(_, x)| x).collect()
    }
}
