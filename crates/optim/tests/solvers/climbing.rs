//! Reaching a maximum, and the passes that it takes.

use loglik_linalg::Matrix;
use loglik_optim::{
    Error, Objective, Options, Order, Status, StepKind, Sums, check_derivatives, maximise,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::problems::{Logit, Plane, ROSENBROCK, assert_close, every_way};

#[test]
fn every_solver_follows_a_curved_valley() {
    for start in [[-1.2, 1.0], [0.0, 30.0], [-40.0, -7.0]] {
        for solution in every_way(&ROSENBROCK, &start, &Options::default()) {
            assert_eq!(solution.status, Status::Converged);
            assert_close(&solution.theta, &[1.0, 1.0], 1e-9);
            assert_close(solution.information.as_slice(), &[802.0, -400.0, -400.0, 200.0], 1e-5);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn solvers_agree_whatever_the_units_and_the_start(
        seed in 0u64..1000, first in -9i32..9, second in -9i32..9, offset in -40.0..40.0, exact: bool,
    ) {
        let plain = maximise(&Logit::drawn(150, &[1.0, 1.0], seed), &[0.0; 3], &Options::default()).unwrap();
        let units = [1.0, 10f64.powi(first), 10f64.powi(second)];
        let scaled = Logit { gives_information: exact, ..Logit::drawn(150, &units[1..], seed) };
        for solution in every_way(&scaled, &[offset, 0.0, 0.0], &Options::default()) {
            assert_eq!(solution.status, Status::Converged);
            let theta: Vec<f64> = solution.theta.iter().zip(units).map(|(x, unit)| x * unit).collect();
            assert_close(&theta, &plain.theta, 1e-7);
            let curvature: Vec<f64> = (0..3).map(|j| solution.information[(j, j)] / units[j].powi(2)).collect();
            assert_close(&curvature, &plain.information.diagonal(), 1e-5);
        }
    }
}

#[test]
fn newton_makes_one_pass_for_each_step() {
    let logit = Logit::drawn(500, &[1.0; 3], 1);
    let solution =
        maximise(&logit, &[0.0; 4], &Options { trace: true, ..Options::default() }).unwrap();
    assert_eq!(logit.passes.lock().unwrap().len(), solution.iterations);
    let kinds: Vec<StepKind> = solution.trace.iter().map(|row| row.kind).collect();
    assert_eq!(
        kinds,
        [vec![StepKind::Start], vec![StepKind::Newton; solution.iterations]].concat()
    );
    assert_eq!(solution.trace.last().unwrap().theta, solution.theta);
    assert!(
        solution.trace.is_sorted_by(|a, b| a.value <= b.value && a.iteration + 1 == b.iteration)
    );
}

#[test]
fn a_samples_curvature_leaves_one_exact_pass() {
    let (all, sample) = (Logit::drawn(16_000, &[1.0; 3], 2), Logit::drawn(1_000, &[1.0; 3], 2));
    let mut rough = maximise(&sample, &[0.0; 4], &Options::default()).unwrap();
    rough.information.scale(16.0);
    let options = Options { curvature: Some(rough.information), ..Options::default() };
    let quick = maximise(&all, &rough.theta, &options).unwrap();
    assert_eq!(all.count(Order::Hessian), 1);
    assert!(all.count(Order::Gradient) <= 6);
    let plain = maximise(&all, &rough.theta, &Options::default()).unwrap();
    assert_close(&quick.theta, &plain.theta, 1e-9);
    assert_close(&quick.information.diagonal(), &plain.information.diagonal(), 1e-6);
}

#[test]
fn a_wrong_curvature_only_costs_passes() {
    let logit = Logit::drawn(200, &[1.0, 1e3], 3);
    let plain = maximise(&logit, &[0.0; 3], &Options::default()).unwrap();
    for size in [1e-9, 1e12, -1.0, f64::NAN] {
        let curvature = Some(Matrix::from_diagonal(&[size; 3]));
        let solution =
            maximise(&logit, &[0.0; 3], &Options { curvature, ..Options::default() }).unwrap();
        assert_eq!(solution.status, Status::Converged);
        assert_close(&solution.theta, &plain.theta, 1e-8);
    }
}

/// ln x - x + ln y - 1000 y, which is undefined a full step from most starts.
const LOGARITHMS: Plane = Plane(|x, y| {
    (
        x.ln() - x + y.ln() - 1e3 * y,
        [1.0 / x - 1.0, 1.0 / y - 1e3],
        [-1.0 / (x * x), 0.0, -1.0 / (y * y)],
    )
});

#[test]
fn steps_that_leave_the_domain_are_cut_back() {
    for solution in every_way(&LOGARITHMS, &[500.0, 70.0], &Options::default()) {
        assert_eq!(solution.status, Status::Converged);
        assert_close(&solution.theta, &[1.0, 1e-3], 1e-9);
    }
    let outside = maximise(&LOGARITHMS, &[-1.0, 1.0], &Options::default());
    assert!(matches!(outside, Err(Error::StartOutsideDomain { .. })));
    assert!(matches!(
        maximise(&LOGARITHMS, &[1.0], &Options::default()),
        Err(Error::Dimension { .. })
    ));
}

/// A Cauchy location from one observation at 3, with or without Fisher's information.
struct Cauchy(bool);

impl Objective for Cauchy {
    fn dimension(&self) -> usize {
        1
    }

    fn evaluate(&self, theta: &[f64], _: Order) -> Sums {
        let (z, spread) = (3.0 - theta[0], 1.0 + (3.0 - theta[0]).powi(2));
        let information = Matrix::from_diagonal(&[2.0 * (1.0 - z * z) / (spread * spread)]);
        Sums {
            value: -spread.ln(),
            gradient: vec![2.0 * z / spread],
            information: Some(information),
        }
    }

    fn expected_information(&self, _: &[f64]) -> Option<Matrix> {
        self.0.then(|| Matrix::from_diagonal(&[0.5]))
    }
}

#[test]
fn a_convex_start_is_left_by_scoring_or_a_modified_step() {
    let (scoring, modified) = (StepKind::Scoring, StepKind::Modified);
    for (expected, start, kind) in
        [(true, 8.0, scoring), (false, 8.0, modified), (true, -2e3, modified)]
    {
        let options = Options { trace: true, ..Options::default() };
        let solution = maximise(&Cauchy(expected), &[start], &options).unwrap();
        assert_eq!((solution.status, solution.trace[1].kind), (Status::Converged, kind));
        assert_close(&solution.theta, &[3.0], 1e-9);
    }
}

/// Rosenbrock's valley, with an expected information that is nearly singular.
struct PoorScoring;

impl Objective for PoorScoring {
    fn dimension(&self) -> usize {
        2
    }

    fn evaluate(&self, theta: &[f64], order: Order) -> Sums {
        ROSENBROCK.evaluate(theta, order)
    }

    fn expected_information(&self, _: &[f64]) -> Option<Matrix> {
        Some(Matrix::from_diagonal(&[1e-4, 1e5]))
    }
}

#[test]
fn scoring_that_is_cut_short_gives_way_to_the_modified_hessian() {
    let options = Options { trace: true, ..Options::default() };
    let solution = maximise(&PoorScoring, &[0.0, 10.0], &options).unwrap();
    assert_eq!(solution.status, Status::Converged);
    assert_close(&solution.theta, &[1.0, 1.0], 1e-8);
    let kinds = [1, 2].map(|step| solution.trace[step].kind);
    assert_eq!(kinds, [StepKind::Scoring, StepKind::Modified]);
}

#[test]
fn a_sum_of_squares_in_tiny_units_is_not_stopped_early() {
    let tiny = Plane(|x, y| {
        let (value, gradient, second) = ROSENBROCK.0(x, y);
        (1e-30 * (value - 1.0), gradient.map(|g| 1e-30 * g), second.map(|h| 1e-30 * h))
    });
    for solution in
        every_way(&tiny, &[-1.2, 1.0], &Options { tolerance: 0.0, ..Options::default() })
    {
        assert_eq!(solution.status, Status::Converged);
        assert_close(&solution.theta, &[1.0, 1.0], 1e-8);
    }
}

#[test]
fn the_checker_tells_right_derivatives_from_wrong() {
    assert!(
        check_derivatives(&Logit::drawn(100, &[1e-6, 1e6], 4), &[0.1, 1e5, 1e-7]).largest() < 1e-6
    );
    let wrong_slope = Plane(|x, y| (-x * x - y * y, [-2.0 * x, -2.01 * y], [-2.0, 0.0, -2.01]));
    assert!(check_derivatives(&wrong_slope, &[1.0, 1.0]).gradient > 1e-3);
    let wrong_bend = Plane(|x, y| (-x * x - y * y, [-2.0 * x, -2.0 * y], [-2.0, 0.01, -2.0]));
    let found = check_derivatives(&wrong_bend, &[1.0, 1.0]);
    assert!(found.gradient < 1e-8 && found.information > 1e-3);
}
