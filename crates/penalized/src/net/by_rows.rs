//! A step for far more variables than rows, found through one unknown for each row.
//!
//! With curvature R'R + D for a diagonal D, the variables are separate once u = Rd is known, and u
//! maximises a smooth dual. Unlike coordinate descent, its cost does not grow with the correlation
//! of the columns. Source: Li, Sun and Toh (2018), SIAM Journal on Optimization 28.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use loglik_blocks::fold;
use loglik_families::{Derivatives, Family};
use loglik_likelihood::{Likelihood, Loaded, counted};
use loglik_linalg::{Cholesky, Matrix, added, axpy, dot};
use loglik_optim::{Objective, Options, Order, Sums, maximise};

/// The share of its curvature that a variable without a ridge is given in D. It shortens the steps
/// a little, and does not move the solution.
const LEAST_RIDGE: f64 = 1e-6;
const TASK_ENTRIES: usize = 1 << 18;

/// A curvature as each predictor's own block.
pub(super) struct ByRows {
    blocks: Vec<Block>,
    /// Further curvature in each variable alone.
    damping: Vec<f64>,
}

struct Block {
    /// R, which is W^(1/2) X.
    root: Matrix,
    squares: Vec<f64>,
    kernel: Mutex<Kernel>,
}

/// The sum of w rr' over the columns r of R. Few of the weights w change from one step to the next.
#[derive(Default)]
struct Kernel {
    weights: Vec<f64>,
    sum: Matrix,
}

impl ByRows {
    /// The curvature is Fisher's information if it must be `exact`, and otherwise a cheap stand-in.
    pub(super) fn new(
        likelihood: &Likelihood<'_>,
        theta: &[f64],
        damping: Vec<f64>,
        exact: bool,
    ) -> Self {
        let (mut loaded, mut derivatives) = (Loaded::default(), Derivatives::default());
        likelihood.predictors.load(0..likelihood.response.len(), theta, &mut loaded);
        let curvature = if exact { Family::expected } else { Family::scoring };
        curvature(likelihood.family, likelihood.response, &loaded.eta(), &mut derivatives);
        let block = |k: usize| {
            let mut scratch = Vec::new();
            let seconds = counted(derivatives.second(k, k), likelihood.frequency, &mut scratch);
            let weights: Vec<f64> =
                seconds.iter().map(|second| (-second).max(0.0).sqrt()).collect();
            let mut root = loaded.block(k).to_matrix();
            let weigh = |j: usize| {
                root.column_mut(j).iter_mut().zip(&weights).for_each(|(x, w)| *x *= w);
                dot(root.column(j), root.column(j))
            };
            let squares = (0..likelihood.predictors.design(k).width()).map(weigh).collect();
            Block { root, squares, kernel: Mutex::default() }
        };
        Self { blocks: (0..likelihood.predictors.count()).map(block).collect(), damping }
    }

    /// The x that maximises g'd - d'(H + ridge)d / 2 - sum(bounds |x|), where d = x - theta.
    pub(super) fn solve(
        &self,
        theta: &[f64],
        gradient: &[f64],
        bounds: &[f64],
        ridge: &[f64],
    ) -> Vec<f64> {
        let mut x = Vec::with_capacity(theta.len());
        for block in &self.blocks {
            let own = x.len()..x.len() + block.squares.len();
            let diagonal = own.clone().zip(&block.squares).map(|(j, square)| {
                (ridge[j] + self.damping[j]).max(LEAST_RIDGE * square).max(1e-100)
            });
            let dual = Dual {
                block,
                diagonal: diagonal.collect(),
                theta: &theta[own.clone()],
                gradient: &gradient[own.clone()],
                bounds: &bounds[own],
            };
            x.extend(dual.solve().unwrap_or_else(|| vec![f64::NAN; block.squares.len()]));
        }
        x
    }
}

/// One block's step, as an objective in u.
struct Dual<'a> {
    block: &'a Block,
    diagonal: Vec<f64>,
    theta: &'a [f64],
    gradient: &'a [f64],
    bounds: &'a [f64],
}

impl Dual<'_> {
    fn solve(&self) -> Option<Vec<f64>> {
        let root = &self.block.root;
        if root.columns() < root.rows() && self.bounds.iter().all(|bound| *bound == 0.0) {
            let mut curvature = root.transposed_product(root);
            curvature.add_scaled(1.0, &Matrix::from_diagonal(&self.diagonal));
            let mut x = Cholesky::in_place(curvature)?.solve(self.gradient);
            axpy(1.0, self.theta, &mut x);
            return Some(x);
        }
        // The dual's value is no more exact than the penalty's.
        let penalty: f64 = self.bounds.iter().zip(self.theta).map(|(b, x)| b * x.abs()).sum();
        let options = Options { tolerance: 1e-13 * (1.0 + penalty), ..Options::default() };
        let u = maximise(self, &vec![0.0; root.rows()], &options).ok()?.theta;
        Some((0..root.columns()).map(|j| self.alone(j, &u).0).collect())
    }

    /// The best value of variable `j` given `u`, and what it gains there.
    fn alone(&self, j: usize, u: &[f64]) -> (f64, f64) {
        let (theta, own, bound) = (self.theta[j], self.diagonal[j], self.bounds[j]);
        let slope = self.gradient[j] - dot(self.block.root.column(j), u);
        let pull = own * theta + slope;
        let step = if pull.abs() > bound { (slope - bound.copysign(pull)) / own } else { -theta };
        let x = theta + step;
        (x, step * (slope - 0.5 * own * step) - bound * (x.abs() - theta.abs()))
    }
}

impl Objective for Dual<'_> {
    fn dimension(&self) -> usize {
        self.block.root.rows()
    }

    fn evaluate(&self, u: &[f64], order: Order) -> Sums {
        let root = &self.block.root;
        let leaf = |variables: Range<usize>| {
            let (mut value, mut gradient, mut weights) = (0.0, vec![0.0; u.len()], Vec::new());
            for j in variables {
                let (x, gain) = self.alone(j, u);
                value -= gain;
                if x != self.theta[j] {
                    axpy(x - self.theta[j], root.column(j), &mut gradient);
                }
                let moves = x != 0.0 || self.bounds[j] == 0.0;
                weights.push(if moves { self.diagonal[j].recip() } else { 0.0 });
            }
            (value, gradient, weights)
        };
        let (value, mut gradient, weights) =
            fold(root.columns(), TASK_ENTRIES / u.len(), leaf, |mut left, right| {
                left.2.extend(right.2);
                (left.0 + right.0, added(left.1, right.1), left.2)
            });
        axpy(-1.0, u, &mut gradient);
        let information = (order == Order::Hessian).then(|| {
            let mut kernel = self.block.kernel.lock().unwrap_or_else(PoisonError::into_inner);
            kernel.reweigh(root, weights);
            let mut information = kernel.sum.clone();
            (0..u.len()).for_each(|i| information[(i, i)] += 1.0);
            information
        });
        Sums { value: value - 0.5 * dot(u, u), gradient, information }
    }
}

impl Kernel {
    fn reweigh(&mut self, root: &Matrix, weights: Vec<f64>) {
        if self.weights.is_empty() {
            self.sum = Matrix::zeros(root.rows(), root.rows());
            self.weights = vec![0.0; weights.len()];
        }
        // Another lambda changes the weights of all penalised variables in one proportion.
        let kept =
            weights.iter().zip(&self.weights).filter(|(new, old)| **new > 0.0 && **old > 0.0);
        let mut ratios: Vec<f64> = kept.map(|(new, old)| new / old).collect();
        ratios.sort_unstable_by(f64::total_cmp);
        let ratio = ratios.get(ratios.len() / 2).copied().unwrap_or(1.0);
        self.sum.scale(ratio);
        let change = |j: usize| weights[j] - ratio * self.weights[j];
        let changed = (0..weights.len()).filter(|&j| change(j).abs() > 1e-12 * weights[j]);
        let changed: Vec<usize> = changed.collect();
        let leaf = |places: Range<usize>| {
            let mut sum = Matrix::zeros(root.rows(), root.rows());
            for run in changed[places].chunks(256) {
                let plain = Matrix::from_columns(
                    root.rows(),
                    &Vec::from_iter(run.iter().map(|&j| root.column(j))),
                );
                let weighted =
                    Matrix::from_fn(root.rows(), run.len(), |i, k| change(run[k]) * plain[(i, k)]);
                sum.add_scaled(1.0, &weighted.product_transposed(&plain));
            }
            sum
        };
        if !changed.is_empty() {
            self.sum.add_scaled(1.0, &fold(changed.len(), 1024, leaf, Matrix::plus));
        }
        self.weights = weights;
    }
}
