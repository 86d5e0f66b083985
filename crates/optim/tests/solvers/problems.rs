//! Objectives for the tests.

use std::sync::Mutex;

use loglik_linalg::{Matrix, axpy, dot};
use loglik_optim::{Objective, Options, Order, Solution, Solver, Sums, maximise};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

/// A value, its gradient, and its second derivatives xx, xy and yy.
type Local = (f64, [f64; 2], [f64; 3]);

/// A function of two parameters.
pub(crate) struct Plane(pub(crate) fn(f64, f64) -> Local);

impl Objective for Plane {
    fn dimension(&self) -> usize {
        2
    }

    fn evaluate(&self, theta: &[f64], order: Order) -> Sums {
        let (value, gradient, second) = self.0(theta[0], theta[1]);
        let information = Matrix::from_fn(2, 2, |i, j| -second[i + j]);
        let information = (order == Order::Hessian).then_some(information);
        Sums { value, gradient: gradient.to_vec(), information }
    }
}

/// Rosenbrock's valley, upside down. Its maximum is at (1, 1).
pub(crate) const ROSENBROCK: Plane = Plane(|x, y| {
    let gap = y - x * x;
    let second = [400.0 * gap - 800.0 * x * x - 2.0, 400.0 * x, -200.0];
    (
        -100.0 * gap * gap - (1.0 - x).powi(2),
        [400.0 * x * gap + 2.0 * (1.0 - x), -200.0 * gap],
        second,
    )
});

/// A logistic regression that records its passes.
pub(crate) struct Logit {
    pub(crate) rows: Vec<(Vec<f64>, f64)>,
    pub(crate) gives_information: bool,
    pub(crate) passes: Mutex<Vec<Order>>,
}

impl Logit {
    pub(crate) fn new(rows: Vec<(Vec<f64>, f64)>) -> Self {
        Self { rows, gives_information: true, passes: Mutex::default() }
    }

    /// An intercept and a uniform column in each of these `units`.
    pub(crate) fn drawn(rows: usize, units: &[f64], seed: u64) -> Self {
        let mut random = Pcg64::seed_from_u64(seed);
        let row = |_| {
            let x: Vec<f64> = units.iter().map(|_| random.random_range(-1.0..1.0)).collect();
            let odds = (0.3 + x.iter().sum::<f64>()).exp();
            let scaled = x.iter().zip(units).map(|(x, unit)| x * unit);
            (
                [1.0].into_iter().chain(scaled).collect(),
                f64::from(random.random_bool(odds / (1.0 + odds))),
            )
        };
        Self::new((0..rows).map(row).collect())
    }

    pub(crate) fn count(&self, order: Order) -> usize {
        self.passes.lock().unwrap().iter().filter(|&&pass| pass == order).count()
    }
}

impl Objective for Logit {
    fn dimension(&self) -> usize {
        self.rows[0].0.len()
    }

    fn evaluate(&self, theta: &[f64], order: Order) -> Sums {
        self.passes.lock().unwrap().push(order);
        let most = if self.gives_information { Order::Hessian } else { Order::Gradient };
        let mut sums = Sums::zeros(theta.len(), order.clamp(Order::Gradient, most));
        for (x, y) in &self.rows {
            let sign = 2.0 * y - 1.0;
            let margin = sign * dot(x, theta);
            let (hit, miss) = (1.0 / (1.0 + (-margin).exp()), 1.0 / (1.0 + margin.exp()));
            sums.value += margin.min(0.0) - (-margin.abs()).exp().ln_1p();
            axpy(sign * miss, x, &mut sums.gradient);
            sums.information.iter_mut().for_each(|sum| sum.add_outer(hit * miss, x, x));
        }
        sums
    }
}

/// `-(theta - top)' curvature (theta - top) / 2`.
pub(crate) struct Quadratic {
    pub(crate) top: Vec<f64>,
    pub(crate) curvature: Matrix,
}

impl Objective for Quadratic {
    fn dimension(&self) -> usize {
        self.top.len()
    }

    fn evaluate(&self, theta: &[f64], _: Order) -> Sums {
        let gap: Vec<f64> = self.top.iter().zip(theta).map(|(top, x)| top - x).collect();
        let gradient = self.curvature.times(&gap);
        Sums {
            value: -0.5 * dot(&gap, &gradient),
            gradient,
            information: Some(self.curvature.clone()),
        }
    }
}

/// The solutions of Newton, BFGS and the trust region.
pub(crate) fn every_way(
    objective: &dyn Objective,
    start: &[f64],
    options: &Options,
) -> Vec<Solution> {
    let ways = [(Solver::Newton, false), (Solver::Bfgs, false), (Solver::Newton, true)];
    let options =
        ways.map(|(solver, trust_region)| Options { solver, trust_region, ..options.clone() });
    options.iter().map(|options| maximise(objective, start, options).unwrap()).collect()
}

#[track_caller]
pub(crate) fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let close =
        |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * if *b == 0.0 { 1.0 } else { b.abs() };
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(close),
        "{found:?} is not {expected:?}"
    );
}
