//! Expectations over each group's effects given its rows, summed one node at a time.

use loglik_blocks::{Kernel, vectorised};
use loglik_families::Derivatives;
use loglik_linalg::{Matrix, axpy};
use loglik_optim::Order;

use super::grid::Grid;
use super::louis::NodeScores;
use super::rule::Rule;

/// The integrals of a batch's groups, and the moments that their derivatives need.
pub(super) struct Posterior {
    /// Each group's integral, relative to Laplace's approximation.
    pub(super) masses: Vec<f64>,
    /// For each group a row: the mean of z, and then that of zz'.
    pub(super) moments: Matrix,
    /// The expected derivatives of each row in its K predictors. A further index K + j stands for
    /// the first predictor, and multiplies a first derivative by z_j and a second one by u_j.
    pub(super) rows: Derivatives,
}

impl Posterior {
    /// Integrates. The scores at each node go to `scores`, if it is given.
    pub(super) fn new(
        grid: &Grid<'_>,
        rule: &Rule,
        order: Order,
        mut scores: Option<&mut NodeScores<'_>>,
    ) -> Self {
        let (batch, width, groups) = (grid.batch, grid.batch.width, grid.batch.groups.len());
        let mut posterior = Self {
            masses: vec![0.0; groups],
            moments: Matrix::zeros(groups, width + width * width),
            rows: Derivatives::default(),
        };
        posterior.rows.reset(batch.rows.len(), grid.centre.predictors() + width, order as usize);
        let (mut z, mut effects, mut weights) =
            (vec![0.0; width], Matrix::zeros(groups, width), Vec::new());
        let (mut at_node, mut by_row) = (Derivatives::default(), Vec::new());
        for node in 0..rule.nodes() {
            let log_weight = rule.node(node, &mut z);
            grid.evaluate(&z, order as usize, &mut by_row, &mut at_node);
            grid.effects(&z, &mut effects);
            // The integrand is highest at the mode, so these ratios do not overflow.
            let (values, groups) =
                (at_node.value(), batch.groups.iter().zip(&grid.peaks).enumerate());
            weights.clear();
            weights.extend(groups.map(|(group, (rows, peak))| {
                let length: f64 = (0..width).map(|j| effects[(group, j)].powi(2)).sum();
                (values[rows.clone()].iter().sum::<f64>() - 0.5 * length - peak + log_weight).exp()
            }));
            axpy(1.0, &weights, &mut posterior.masses);
            if order >= Order::Gradient {
                batch.spread(&weights, &mut by_row);
                posterior.add_first(&z, (&weights, &by_row), &at_node);
            }
            if let Some(scores) = &mut scores {
                posterior.add_second(grid, &effects, (&weights, &mut by_row), &at_node);
                scores.push(&weights, &effects, &at_node);
            }
        }
        posterior.normalise(grid, &mut by_row);
        posterior
    }

    fn add_first(&mut self, z: &[f64], (weights, by_row): (&[f64], &[f64]), at_node: &Derivatives) {
        let (count, width) = (at_node.predictors(), z.len());
        for k in 0..count {
            add_weighted(1.0, by_row, at_node.first(k), self.rows.get_mut(&[k]));
        }
        for i in 0..width {
            add_weighted(z[i], by_row, at_node.first(0), self.rows.get_mut(&[count + i]));
            axpy(z[i], weights, self.moments.column_mut(i));
            (0..width).for_each(|j| {
                axpy(z[i] * z[j], weights, self.moments.column_mut(width * (i + 1) + j))
            });
        }
    }

    fn add_second(
        &mut self,
        grid: &Grid<'_>,
        effects: &Matrix,
        (weights, by_row): (&[f64], &mut Vec<f64>),
        at_node: &Derivatives,
    ) {
        let count = at_node.predictors();
        for k in 0..count {
            for l in (0..=k).filter(|&l| !at_node.is_zero(&[k, l])) {
                add_weighted(1.0, by_row, at_node.second(k, l), self.rows.get_mut(&[k, l]));
            }
        }
        let times = |left: &[f64], j: usize| {
            left.iter().zip(effects.column(j)).map(|(a, b)| a * b).collect::<Vec<_>>()
        };
        for i in 0..effects.columns() {
            let weights = times(weights, i);
            grid.batch.spread(&weights, by_row);
            for k in 0..count {
                add_weighted(1.0, by_row, at_node.second(0, k), self.rows.get_mut(&[count + i, k]));
            }
            for j in 0..=i {
                grid.batch.spread(&times(&weights, j), by_row);
                add_weighted(
                    1.0,
                    by_row,
                    at_node.second(0, 0),
                    self.rows.get_mut(&[count + i, count + j]),
                );
            }
        }
    }

    fn normalise(&mut self, grid: &Grid<'_>, by_row: &mut Vec<f64>) {
        let shares: Vec<f64> = self.masses.iter().map(|mass| mass.recip()).collect();
        for column in self.moments.as_mut_slice().chunks_exact_mut(shares.len()) {
            column.iter_mut().zip(&shares).for_each(|(moment, share)| *moment *= share);
        }
        grid.batch.spread(&shares, by_row);
        self.rows.repeat(Some(by_row));
    }
}

/// Adds `factor` times each weighted value. A node outside the domain has no weight, and adds nothing.
fn add_weighted(factor: f64, weights: &[f64], values: &[f64], out: &mut [f64]) {
    struct Add<'a>(f64, &'a [f64], &'a [f64], &'a mut [f64]);
    impl Kernel for Add<'_> {
        type Output = ();

        #[inline(always)]
        fn run(self) {
            for ((out, &weight), value) in self.3.iter_mut().zip(self.1).zip(self.2) {
                *out += if weight == 0.0 { 0.0 } else { self.0 * weight * value };
            }
        }
    }
    vectorised(Add(factor, weights, values, out));
}
