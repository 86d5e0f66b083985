//! Linear equalities and inequalities.

use loglik_linalg::{Matrix, Qr, dot};
use loglik_optim::{Constraint, Error, Options, Status, maximise, project, restricted_covariance};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::problems::{Plane, Quadratic, ROSENBROCK, assert_close, every_way};

const OPEN: f64 = f64::INFINITY;

fn under(constraints: &[Constraint]) -> Options {
    Options { constraints: constraints.to_vec(), ..Options::default() }
}

#[test]
fn a_bound_is_met_exactly_from_a_start_beyond_it() {
    let bounds = [Constraint::bound(2, 1, -5.0, OPEN), Constraint::bound(2, 0, -OPEN, 0.3)];
    for solution in every_way(&ROSENBROCK, &[4.0, -9.0], &under(&bounds)) {
        assert_eq!((solution.status, solution.theta[0]), (Status::Converged, 0.3));
        assert_eq!(solution.active, [1]);
        assert_close(&solution.theta[1..], &[0.09], 1e-9);
        let covariance =
            restricted_covariance(&solution.information, &bounds, &solution.active).unwrap();
        assert_close(covariance.as_slice(), &[0.0, 0.0, 0.0, 1.0 / 200.0], 1e-12);
    }
}

#[test]
fn the_objective_need_only_be_concave_along_the_constraints() {
    let product = Plane(|x, y| (x * y, [y, x], [0.0, 1.0, 0.0]));
    let budget = Constraint { weights: vec![1.0, 2.0], lower: -OPEN, upper: 4.0 };
    for constraint in [Constraint::equality(vec![1.0, 2.0], 4.0), budget] {
        for solution in every_way(&product, &[0.5, 0.2], &under(&[constraint])) {
            assert_eq!((solution.status, solution.active), (Status::Converged, vec![0]));
            assert_close(&solution.theta, &[2.0, 1.0], 1e-9);
        }
    }
}

#[test]
fn a_level_bound_that_curves_upwards_is_left() {
    let well = Plane(|x, y| {
        (
            x * x - x.powi(4) / 2.0 - y * y,
            [2.0 * x - 2.0 * x.powi(3), -2.0 * y],
            [2.0 - 6.0 * x * x, 0.0, -2.0],
        )
    });
    for solution in every_way(&well, &[0.0, 1.0], &under(&[Constraint::bound(2, 0, -OPEN, 0.0)])) {
        assert_eq!((solution.status, solution.active), (Status::Converged, vec![]));
        assert_close(&solution.theta, &[-1.0, 0.0], 1e-9);
    }
}

#[test]
fn contradictions_are_named_and_repetitions_are_harmless() {
    let constraints = [
        Constraint::bound(3, 0, 1.0, OPEN),
        Constraint::bound(3, 2, 5.0, 6.0),
        Constraint::bound(3, 1, 1.0, OPEN),
        Constraint::equality(vec![1.0, 1.0, 0.0], 1.0),
    ];
    let indices = vec![0, 2, 3];
    assert_eq!(project(&[0.0; 3], &constraints), Err(Error::ContradictoryConstraints { indices }));
    let twice =
        [Constraint::equality(vec![0.1, 0.2], 0.3), Constraint::equality(vec![0.3, 0.6], 0.9)];
    assert_close(&project(&[0.0; 2], &twice).unwrap(), &[0.6, 1.2], 1e-12);
    assert!(maximise(&ROSENBROCK, &[0.0; 2], &under(&twice)).unwrap().converged());
}

#[test]
fn random_programmes_meet_the_conditions_of_karush_kuhn_and_tucker() {
    let mut random = Pcg64::seed_from_u64(1);
    let mut draw =
        |count: usize| -> Vec<f64> { (0..count).map(|_| random.random_range(-3.0..3.0)).collect() };
    for case in 0..150 {
        let size = 2 + case % 4;
        let root = Matrix::from_columns(size, &Vec::from_iter((0..size + 2).map(|_| draw(size))));
        let objective = Quadratic { top: draw(size), curvature: root.product_transposed(&root) };
        let inside = draw(size);
        let constraint = |index: usize| {
            let weights = draw(size);
            let level = dot(&weights, &inside);
            let equality = index == 0 && case % 3 == 0;
            let upper = if equality { level } else { level + 0.1 + draw(1)[0].abs() };
            Constraint { weights, lower: if equality { level } else { -OPEN }, upper }
        };
        let constraints: Vec<Constraint> = (0..1 + case % 11).map(constraint).collect();
        for solution in every_way(&objective, &draw(size), &under(&constraints)) {
            assert_eq!(solution.status, Status::Converged, "{case}");
            let excess = |x: &Constraint| dot(&x.weights, &solution.theta) - x.upper;
            assert!(constraints.iter().all(|x| excess(x) < 1e-9));
            let active: Vec<&Constraint> =
                solution.active.iter().map(|&k| &constraints[k]).collect();
            let normals = Matrix::from_fn(size, active.len(), |i, k| active[k].weights[i]);
            let multipliers = if active.is_empty() {
                vec![]
            } else {
                Qr::new(&normals).least_squares(&solution.gradient)
            };
            assert!(
                active
                    .iter()
                    .zip(&multipliers)
                    .all(|(x, m)| excess(x) > -1e-9 && (x.is_equality() || *m > 0.0))
            );
            let pushed = normals.times(&multipliers);
            assert!(
                pushed.iter().zip(&solution.gradient).all(|(a, b)| (a - b).abs() < 1e-7),
                "{case}"
            );
        }
    }
}
