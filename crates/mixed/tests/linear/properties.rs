//! What must not change a fit, and the paths that must agree.

use loglik_correlation::{Dependence, Kind};
use loglik_likelihood::{Estimator, Model, Refit};
use loglik_linalg::dot;
use loglik_optim::Solver;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

use crate::*;

fn cases() -> Vec<Case> {
    let ar1 = Dependence::within(Kind::Ar1, "Subject").at("Days");
    vec![
        Case::new("Reaction ~ Days + (Days | Subject)"),
        Case::new("Reaction ~ Days + (1 | Subject) + (1 | Subject:I(Days > 4))").ml(),
        Case::new("Reaction ~ Days").corr(varying(ar1.clone())),
        Case::new("Reaction ~ Days + (1 | Subject)").corr(ar1),
    ]
}

fn assert_same(found: &Fit, expected: &Fit) {
    let all = |fit: &Fit| {
        Vec::from_iter(
            fit.parameters
                .iter()
                .flat_map(|found| [found.summary.estimate, found.summary.std_error])
                .flatten(),
        )
    };
    assert_near(&[loglik(found)], &[loglik(expected)], 1e-11);
    assert_near(&row(found, "Days"), &row(expected, "Days"), 1e-4);
    assert_near(&all(found), &all(expected), 1e-4);
}

#[test]
fn neither_the_order_of_rows_nor_the_solver_matters() {
    let table = dropouts();
    let shuffled = table.select(&Vec::from_iter(
        (0..table.rows() as u32).map(|row| row * 151 % table.rows() as u32),
    ));
    for case in cases() {
        assert_same(
            &case.clone().with(|case| case.settings.solver = Solver::Bfgs).fit(&shuffled),
            &case.fit(&table),
        );
    }
}

#[test]
fn units_and_origins_raise_no_alarm() {
    let table = dropouts();
    let (case, [days, reaction]) =
        (cases().remove(0).ml(), ["Days", "Reaction"].map(|name| numbers(&table, name)));
    let plain = case.fit(&table);
    for (origin, unit, scale) in [(1.7e9, 86_400.0, 1e-9), (2e6, 1.0, 1.0), (0.0, 1e-8, 1e12)] {
        let moved = with_numbers(table.clone(), "Days", |row| origin + unit * days[row]);
        let fit = case.fit(&with_numbers(moved, "Reaction", |row| scale * (reaction[row] + 1e6)));
        assert_eq!(fit.diagnostics, []);
        assert_near(
            &[loglik(&fit) + table.rows() as f64 * f64::ln(scale)],
            &[loglik(&plain)],
            1e-10,
        );
        let [found, expected] = [&fit, &plain].map(|fit| parameter(fit, "sd(Days | Subject)"));
        let found = [found.estimate, found.std_error].map(|value| value.unwrap() * unit / scale);
        assert_near(&found, &[expected.estimate.unwrap(), expected.std_error.unwrap()], 1e-5);
    }
}

#[test]
fn a_frequency_is_repeated_rows() {
    let table =
        with_numbers(with_numbers(dropouts(), "n", |row| 1.0 + (row % 3) as f64), "w", |row| {
            0.5 + (row % 2) as f64
        });
    let repeated = table
        .select(&Vec::from_iter((0..table.rows()).flat_map(|row| vec![row as u32; 1 + row % 3])));
    let case = cases().remove(0).with(|case| case.spec.rows.weights = Some("w".into()));
    assert_same(
        &case.clone().with(|case| case.spec.rows.frequency = Some("n".into())).fit(&table),
        &case.fit(&repeated),
    );
}

#[test]
fn a_resample_makes_each_copy_a_group_of_its_own() {
    let table = dropouts();
    let subjects = numbers(&table, "Subject");
    let frequency: Vec<f64> = subjects.iter().map(|subject| (subject + 1.0) % 3.0).collect();
    let copies = Vec::from_iter(
        (0..table.rows()).flat_map(|row| (0..frequency[row] as usize).map(move |copy| (row, copy))),
    );
    let written = table.select(&Vec::from_iter(copies.iter().map(|&(row, _)| row as u32)));
    let written = with_numbers(written, "Subject", |row| {
        subjects[copies[row].0] + 1000.0 * copies[row].1 as f64
    });
    for case in cases().into_iter().map(Case::ml) {
        let (fit, _, estimator) = case.try_fit(&table).unwrap();
        let again = estimator
            .refit(&Refit { frequency: Some(&frequency), ..Refit::new(&fit.theta, &[]) })
            .unwrap();
        assert_near(&[again.value.unwrap()], &[loglik(&case.fit(&written))], 1e-10);
    }
}

#[test]
fn sufficient_statistics_agree_with_the_sparse_factorisation() {
    let mut rng = Pcg64::seed_from_u64(5);
    let noise: Vec<f64> = (0..3_000).map(|_| rng.sample(StandardNormal)).collect();
    let table = with_numbers(
        with_numbers(Table::with_rows(900), "id", |row| (row / 3) as f64),
        "x",
        |row| noise[1_000 + row],
    );
    let table = with_numbers(table, "y", |row| noise[row] + noise[2_000 + row / 3]);
    let patterns =
        Case::new("y ~ x").corr(Dependence::within(Kind::Exchangeable, "id")).fit(&table);
    let sparse = Case::new("y ~ x + (1 | id)").fit(&table);
    assert_near(&[loglik(&patterns)], &[loglik(&sparse)], 1e-12);
    assert_near(&row(&patterns, "x"), &row(&sparse, "x"), 1e-5);
}

#[test]
fn a_constraint_that_binds_is_the_smaller_model() {
    let table = dropouts();
    let constrained = |text: &str| {
        Case::new("Reaction ~ Days + g + (Days | Subject)")
            .with(|case| case.settings.constraints = vec![text.into()])
    };
    assert_same(&constrained("g = 0").fit(&table), &cases()[0].fit(&table));
    assert_same(&constrained("g >= 0").ml().fit(&table), &cases().remove(0).ml().fit(&table));
    assert_same(
        &constrained("g <= 0").fit(&table),
        &Case::new("Reaction ~ Days + g + (Days | Subject)").fit(&table),
    );
}

#[test]
fn draws_have_the_fitted_variances_and_correlations() {
    let (fit, model, _) = cases()[0]
        .clone()
        .corr(Dependence::within(Kind::Ar1, "Subject").at("Days"))
        .try_fit(&example("sleepstudy"))
        .unwrap();
    let new = with_numbers(
        with_numbers(Table::with_rows(8_000), "Subject", |row| (1_000 + row / 2) as f64),
        "Days",
        |row| (5 - row % 2 * 2) as f64,
    );
    let (effects, errors, mut rng) = (
        model.random_effects().unwrap(),
        model.residual_correlation().unwrap(),
        Pcg64::seed_from_u64(1),
    );
    let halves = |values: Vec<f64>| {
        [0, 1].map(|first| Vec::from_iter(values.iter().copied().skip(first).step_by(2)))
    };
    let [later, _] = halves(effects.draw(&fit.theta, &new, &mut rng).unwrap());
    assert_near(
        &[dot(&later, &later) / 4e3],
        &effects.variance(&fit.theta, &new).unwrap()[..1],
        0.08,
    );
    let [later, earlier] = halves(errors.draw(&fit.theta, &new, &mut rng).unwrap());
    assert!((dot(&later, &earlier) / 4e3 - estimates(&fit, &["rho"])[0].powi(2)).abs() < 0.05);
    assert!(effects.predicted(&new).unwrap().iter().all(|effect| *effect == 0.0));
}
