//! A step for far more variables than rows, found through one unknown for each row.
//!
//! With curvature R'R + D for a diagonal D, the variables are separate once u = Rd is known, and u
//! maximises a smooth dual. Unlike coordinate descent, its cost does not grow with the correlation
//! of the columns. Source: Li, Sun and Toh (2018), SIAM Journal on Optimization 28.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use loglik_blocks::fold;
use loglik_linalg::{Matrix, added, axpy, dot};
use loglik_optim::{Objective, Options, Order, Sums, maximise};

/// The share of its curvature that a variable without a ridge is given in D. It shortens the steps
/// a little, and does not move the solution.
const LEAST_RIDGE: f64 = 1e-6;
const TASK_ENTRIES: usize = 1 << 18;

/// The square root R of a curvature, which is W^(1/2) X.
pub(super) struct Root {
    matrix: Matrix,
    squares: Vec<f64>,
    kernel: Mutex<Kernel>,
}

/// The sum of w rr' over the columns r of R. Few of the weights w change from one step to the next.
#[derive(Default)]
struct Kernel {
    weights: Vec<f64>,
    sum: Matrix,
}

impl Root {
    pub(super) fn new(matrix: Matrix) -> Self {
        let squares = (0..matrix.columns()).map(|j| dot(matrix.column(j), matrix.column(j)));
        Self { squares: squares.collect(), matrix, kernel: Mutex::default() }
    }

    /// The x that maximises g'd - d'(R'R + D)d / 2 - sum(bounds |x|), where d = x - theta; NaN if
    /// the numbers overflow.
    pub(super) fn solve(
        &self,
        theta: &[f64],
        gradient: &[f64],
        bounds: &[f64],
        diagonal: impl Iterator<Item = f64>,
    ) -> Vec<f64> {
        let floored = |(own, square): (f64, &f64)| own.max(LEAST_RIDGE * square).max(1e-100);
        let diagonal = diagonal.zip(&self.squares).map(floored).collect();
        let dual = Dual { root: self, diagonal, theta, gradient, bounds };
        // The dual's value is no more exact than the penalty's.
        let penalty: f64 = bounds.iter().zip(theta).map(|(bound, x)| bound * x.abs()).sum();
        let options = Options { tolerance: 1e-13 * (1.0 + penalty), ..Options::default() };
        match maximise(&dual, &vec![0.0; self.matrix.rows()], &options) {
            Ok(top) => (0..theta.len()).map(|j| dual.alone(j, &top.theta).0).collect(),
            Err(_) => vec![f64::NAN; theta.len()],
        }
    }
}

/// The step, as an objective in u.
struct Dual<'a> {
    root: &'a Root,
    diagonal: Vec<f64>,
    theta: &'a [f64],
    gradient: &'a [f64],
    bounds: &'a [f64],
}

impl Dual<'_> {
    /// The best value of variable `j` given `u`, and what it gains there.
    fn alone(&self, j: usize, u: &[f64]) -> (f64, f64) {
        let (theta, own, bound) = (self.theta[j], self.diagonal[j], self.bounds[j]);
        let slope = self.gradient[j] - dot(self.root.matrix.column(j), u);
        let pull = own * theta + slope;
        let step = if pull.abs() > bound { (slope - bound.copysign(pull)) / own } else { -theta };
        let x = theta + step;
        (x, step * (slope - 0.5 * own * step) - bound * (x.abs() - theta.abs()))
    }
}

impl Objective for Dual<'_> {
    fn dimension(&self) -> usize {
        self.root.matrix.rows()
    }

    fn evaluate(&self, u: &[f64], order: Order) -> Sums {
        let root = &self.root.matrix;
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
            let mut kernel = self.root.kernel.lock().unwrap_or_else(PoisonError::into_inner);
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
