//! The verdict where there is no single, finite maximum.

use loglik_optim::{Options, Starts, Status, maximise, maximise_from_several};

use crate::problems::{Logit, Plane, ROSENBROCK, assert_close, every_way};

#[test]
fn a_saddle_is_left() {
    let saddle = Plane(|x, y| {
        (
            x * x - x.powi(4) / 2.0 - y * y,
            [2.0 * x - 2.0 * x.powi(3), -2.0 * y],
            [2.0 - 6.0 * x * x, 0.0, -2.0],
        )
    });
    for start in [[0.0, 0.0], [0.0, 5.0]] {
        for solution in every_way(&saddle, &start, &Options::default()) {
            assert_eq!(solution.status, Status::Converged);
            assert_close(&[solution.theta[0].abs(), solution.theta[1]], &[1.0, 0.0], 1e-9);
        }
    }
}

#[test]
fn a_curved_ridge_is_singular_along_its_tangent() {
    let ridge = Plane(|x, y| {
        let gap = 6.0 - x * y;
        (-gap * gap / 2.0, [gap * y, gap * x], [-y * y, gap - x * y, -x * x])
    });
    for start in [[1.0, 2.0], [0.0, 0.0], [30.0, 0.9], [-0.01, 7.0]] {
        for solution in every_way(&ridge, &start, &Options::default()) {
            assert_eq!((solution.status, solution.flat.len()), (Status::Singular, 1), "{start:?}");
            let (theta, flat) = (&solution.theta, &solution.flat[0]);
            assert_close(
                &[theta[0] * theta[1], flat[0] / flat[1]],
                &[6.0, -theta[0] / theta[1]],
                1e-6,
            );
        }
    }
}

#[test]
fn a_repeated_column_is_flat_and_the_others_are_not() {
    let mut logit = Logit::drawn(100, &[1.0, 1.0], 1);
    logit.rows.iter_mut().for_each(|(x, _)| x.push(1e3 * x[2]));
    for solution in every_way(&logit, &[0.0; 4], &Options::default()) {
        assert_eq!(solution.status, Status::Singular);
        let flat = &solution.flat[0];
        assert_close(&[flat[0], flat[1], flat[2] / flat[3]], &[0.0, 0.0, -1e3], 1e-9);
    }
}

#[test]
fn separation_diverges_and_leaves_the_rest_at_their_limits() {
    let rows = [(0.0, 1.0), (0.0, 1.0), (0.0, 1.0), (0.0, 0.0), (1.0, 0.0), (1.0, 0.0)];
    let logit = Logit::new(rows.map(|(x, y)| (vec![1.0, x], y)).to_vec());
    for start in [[0.0, 0.0], [3f64.ln(), -35.0]] {
        for solution in every_way(&logit, &start, &Options::default()) {
            assert_eq!(solution.status, Status::Diverging, "{start:?}");
            assert!(solution.drift[0] == 0.0 && solution.drift[1] < 0.0);
            assert_close(&solution.theta[..1], &[3f64.ln()], 1e-7);
        }
    }
}

#[test]
fn one_far_row_is_not_separation() {
    let plain = maximise(&Logit::drawn(60, &[1.0], 5), &[0.0; 2], &Options::default()).unwrap();
    for far in [1e4, 1e6, 1e9, 1e12] {
        let mut logit = Logit::drawn(60, &[1.0], 5);
        logit.rows.push((vec![1.0, far], f64::from(plain.theta[1] > 0.0)));
        for solution in every_way(&logit, &[0.0; 2], &Options::default()) {
            assert_eq!(solution.status, Status::Converged, "{far}");
            assert_close(&solution.theta, &plain.theta, 1e-7);
        }
    }
}

#[test]
fn endless_growth_is_unbounded() {
    let line = Plane(|x, y| (3.0 * x - y * y, [3.0, -2.0 * y], [0.0, 0.0, -2.0]));
    let logarithm =
        Plane(|x, y| (x.ln() - y * y, [1.0 / x, -2.0 * y], [-1.0 / (x * x), 0.0, -2.0]));
    let spike = Plane(|sd, mean| {
        let z = mean / sd;
        let second = [1.0 - 3.0 * z * z, 2.0 * z, -1.0].map(|h| h / (sd * sd));
        (-sd.ln() - z * z / 2.0, [(z * z - 1.0) / sd, -z / sd], second)
    });
    for (place, objective) in [line, logarithm, spike].iter().enumerate() {
        for solution in every_way(objective, &[1.0, 1.0], &Options::default()) {
            assert_eq!(solution.status, Status::Unbounded, "{place}");
        }
    }
}

#[test]
fn an_edge_stalls_and_a_short_budget_runs_out() {
    let cliff = Plane(|x, y| {
        (
            if x > 1.0 { f64::NAN } else { -(x - 2.0).powi(2) - y * y },
            [4.0 - 2.0 * x, -2.0 * y],
            [-2.0, 0.0, -2.0],
        )
    });
    for solution in every_way(&cliff, &[0.1, 0.0], &Options::default()) {
        assert_eq!((solution.status, solution.at_edge), (Status::Stalled, true));
        assert_close(&solution.theta[..1], &[1.0], 1e-8);
    }
    let hurried =
        maximise(&ROSENBROCK, &[-1.2, 1.0], &Options { max_iterations: 3, ..Options::default() });
    assert_eq!(hurried.map(|end| (end.status, end.iterations)), Ok((Status::IterationLimit, 3)));
}

#[test]
fn several_starts_list_the_maxima_best_first() {
    // The slope in x is -(x + 1) x (x - 2).
    let twin = Plane(|x, y| {
        let value = -x.powi(4) / 4.0 + x.powi(3) / 3.0 + x * x - y * y;
        (value, [-(x + 1.0) * x * (x - 2.0), -2.0 * y], [2.0 + 2.0 * x - 3.0 * x * x, 0.0, -2.0])
    });
    let search = |count| {
        let starts = Starts { count, ..Starts::default() };
        maximise_from_several(&twin, &[-1.5, 1.0], &starts, &Options::default()).unwrap()
    };
    let found: Vec<f64> = search(12).maxima.iter().map(|maximum| maximum.theta[0]).collect();
    assert_close(&found, &[2.0, -1.0], 1e-9);
    assert_close(&[search(12).best.value, search(1).best.value], &[8.0 / 3.0, 5.0 / 12.0], 1e-12);
}

#[test]
fn a_step_that_failed_is_not_taken_at_the_end() {
    // The slope promises a small gain, but the value falls off a cliff at once.
    let cliff = Plane(|x, y| {
        (
            if x > 0.0 { -1e3 } else { 0.2 * x - 0.5 * x * x } - y * y,
            [0.2 - x, -2.0 * y],
            [-1.0, 0.0, -2.0],
        )
    });
    let loose = Options { tolerance: 1e-2, ..Options::default() };
    let solution = loglik_optim::maximise(&cliff, &[0.0, 0.0], &loose).unwrap();
    assert_eq!((solution.theta, solution.value), (vec![0.0, 0.0], 0.0));
}
