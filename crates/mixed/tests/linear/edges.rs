//! Boundaries, estimates that do not exist, and refusals.

use loglik_correlation::{Dependence, Kind};
use loglik_likelihood::{Code, Estimator, Refit, Vcov};
use loglik_mixed::linear::Ddf;
use loglik_optim::Constraint;

use crate::*;

/// Twelve groups of six times, with a response made from the group, the time and some noise.
fn panel(response: impl Fn(f64, f64, f64) -> f64) -> Table {
    let table = with_numbers(
        with_numbers(Table::with_rows(72), "id", |row| (row / 6) as f64),
        "t",
        |row| (row % 6) as f64,
    );
    with_numbers(table, "y", |row| {
        response((row / 6) as f64, (row % 6) as f64, ((row * row) as f64 * 0.77).sin())
    })
}

fn alternating() -> Table {
    panel(|_, t, noise| if t % 2.0 == 0.0 { 3.0 + noise } else { noise - 3.0 })
}

#[track_caller]
fn assert_diagnosed(fit: &Fit, code: Code, terms: &[&str]) {
    assert_eq!(
        Vec::from_iter(fit.diagnostics.iter().map(|found| found.code)),
        [code],
        "{:?}",
        fit.diagnostics
    );
    assert_eq!(fit.diagnostics[0].terms, terms);
}

#[test]
fn a_zero_variance_leaves_the_least_squares_fit() {
    let fit = Case::new("y ~ 1 + (1 | id)").fit(&alternating());
    assert_diagnosed(&fit, Code::Boundary, &["sd((Intercept) | id)"]);
    let deviation = parameter(&fit, "sd((Intercept) | id)");
    assert_eq!((deviation.estimate, deviation.std_error), (Some(0.0), None));
    assert_near(&row(&fit, "(Intercept)")[2..], &[71.0], 1e-6);
}

#[test]
fn a_perfect_correlation_is_a_boundary() {
    let fit = Case::new("y ~ t + (t | id)").fit(&panel(|id, t, noise| {
        id * (1.0 + t) + noise + 2.0 * [1.0, -1.0, 0.0, 0.0, -1.0, 1.0][t as usize]
    }));
    assert_diagnosed(&fit, Code::Boundary, &["cor((Intercept), t | id)"]);
    assert_eq!(estimates(&fit, &["cor((Intercept), t | id)"]), [1.0]);
}

#[test]
fn a_profile_reaches_the_model_without_an_effect() {
    let table = panel(|id, t, noise| id.sin() + noise + 0.5 * (t - 2.5).abs() * id.cos());
    let (fit, _, estimator) = Case::new("y ~ t + (t | id)").try_fit(&table).unwrap();
    let held = |place: usize, form: f64| {
        let constraints = [Constraint::equality(
            fit.parameters[place].estimand.dense_weights(fit.theta.len()),
            form,
        )];
        let found = estimator.refit(&Refit::new(&fit.theta, &constraints)).unwrap();
        found.value.filter(|_| found.converged).unwrap()
    };
    let [slope, intercept] = ["y ~ t + (0 + t | id)", "y ~ t + (1 | id)"]
        .map(|formula| loglik(&Case::new(formula).fit(&table)));
    assert_near(&[held(0, -750.0), held(1, -750.0)], &[slope, intercept], 1e-4);
    assert!(
        [-20.0, -1.0, 0.0, 1.0, 20.0]
            .iter()
            .all(|&z| (intercept - 1e-9..=loglik(&fit) + 1e-9).contains(&held(2, z)))
    );
}

#[test]
fn rho_is_negative_only_where_the_gaps_allow() {
    let (case, table) =
        (Case::new("y ~ 1").corr(Dependence::within(Kind::Ar1, "id").at("t")), alternating());
    assert!(estimates(&case.fit(&table), &["rho"])[0] < -0.9);
    let fit = case.fit(&with_numbers(table, "t", |row| (row % 6) as f64 / 2.0));
    assert_diagnosed(&fit, Code::Boundary, &["rho"]);
    assert_eq!(estimates(&fit, &["rho"]), [0.0]);
}

#[test]
fn a_field_may_have_no_nugget_or_no_correlation() {
    let case = Case::new("y ~ 1").corr(Dependence::over(Kind::Exponential, ["id", "t"]));
    let smooth = case.fit(&panel(|id, t, _| id.sin() * (1.1 * t).cos()));
    assert_diagnosed(&smooth, Code::Boundary, &["nugget"]);
    let rough = case.fit(&panel(|id, t, noise| (id + t) % 2.0 + 0.1 * noise));
    assert_diagnosed(&rough, Code::Boundary, &["range", "sigma"]);
    assert_near(&row(&rough, "(Intercept)")[2..], &[71.0], 1e-5);
}

#[test]
fn precise_measurements_of_unlike_groups_keep_their_digits() {
    let case = Case::new("y ~ t + (1 | id)");
    let [near, far] =
        [1e2, 1e6].map(|spread| case.fit(&panel(|id, _, noise| spread * id.sin() + noise)));
    assert_eq!(far.diagnostics, []);
    assert_near(&row(&far, "t"), &row(&near, "t"), 1e-4);
}

#[test]
fn variances_that_the_data_cannot_reach_are_named() {
    let table = panel(|id, _, noise| id.sin() + noise);
    assert_diagnosed(
        &Case::new("y ~ factor(id) + (1 | id)").fit(&table),
        Code::NotIdentified,
        &["sd((Intercept) | id)"],
    );
    let twice = Case::new("y ~ t + (1 | id)")
        .corr(Dependence::within(Kind::Exchangeable, "id"))
        .fit(&table);
    assert_diagnosed(&twice, Code::NotIdentified, &["sd((Intercept) | id)", "sigma", "rho"]);
    assert_diagnosed(
        &Case::new("y ~ 1 + (1 | id)").fit(&panel(|id, _, _| id.sin())),
        Code::Unbounded,
        &["sigma"],
    );
}

#[test]
fn times_that_never_meet_have_no_correlation() {
    let table = example("orthodont");
    let kept = Vec::from_iter((0..108).filter(|row| row % 8 != 0 && row % 8 != 7));
    let fit = Case::new("distance ~ age")
        .corr(Dependence::within(Kind::Unstructured, "Subject").at("age"))
        .fit(&table.select(&kept));
    assert_eq!((fit.diagnostics.len(), fit.parameters.len()), (0, 9));
}

#[test]
fn refusals_say_what_to_change() {
    let table = with_numbers(with_numbers(alternating(), "one", |_| 1.0), "row", |row| row as f64);
    let crossed = Case::new("y ~ 1 + (1 | id) + (1 | t)");
    for (case, words) in [
        (Case::new("y ~ t + (1 | one)"), "only one level"),
        (Case::new("y ~ t + (1 | row)"), "72 random effects for 72 rows"),
        (Case::new("y ~ t + (one | id)"), "`one` is zero, constant"),
        (Case::new("y ~ 1").corr(Dependence::within(Kind::Ar1, "id").at("one")), "is repeated"),
        (
            Case::new("y ~ 1").corr(Dependence::within(Kind::Unstructured, "id").at("row")),
            "72 distinct times",
        ),
        (
            crossed.clone().with(|case| case.settings.vcov = Some(Vcov::Bootstrap)),
            "no independent groups",
        ),
        (crossed.ml().with(|case| case.options.ddf = Some(Ddf::KenwardRoger)), "--method reml"),
        (
            Case::new("y ~ 1 + (1 | id)").with(|case| case.spec.rows.clusters = vec!["t".into()]),
            "outermost",
        ),
    ] {
        let message = case.try_fit(&table).err().unwrap().to_string();
        assert!(message.contains(words), "{message}");
    }
    let field =
        with_numbers(with_numbers(Table::with_rows(8_001), "x", |row| row as f64), "y", |row| {
            (row as f64).sin()
        });
    let message = Case::new("y ~ 1")
        .corr(Dependence::over(Kind::Matern, ["x"]))
        .try_fit(&field)
        .err()
        .unwrap()
        .to_string();
    assert!(message.contains("--method pairwise"), "{message}");
}

#[test]
fn vast_effects_along_one_direction_leave_sigma_determined() {
    let table = panel(|id, t, noise| 2000.0 * (1.0 + 2.0 * t) * (id % 3.0 + 1.0).sin() + noise);
    let fit =
        Case::new("y ~ t + (t | g)").fit(&with_numbers(table, "g", |row| (row / 6 % 3) as f64));
    assert_diagnosed(&fit, Code::Boundary, &["cor((Intercept), t | g)"]);
    // The three groups' slopes are as good as known, which leaves their one-sample t test.
    assert_near(&row(&fit, "t"), &[2522.5, 982.1, 2.0], 1e-3);
}

#[test]
fn a_weak_field_is_not_taken_for_none() {
    let rows = "a,b,x,y 49.9,3,0.06,-0.71 48.6,8.5,-0.41,-1.85 40.8,1.8,-0.76,-1.7 \
        46.9,4.3,-1,-2.52 40.2,0,-0.65,-1.57 41.9,6.4,1.68,1.65 47.5,9.2,0.34,-0.08 \
        40.4,3,-0.61,-1.59 49.3,0.2,-1.23,-1.25 41.4,3.2,-0.96,-1.86 47.7,9.2,0.17,1.13 \
        46.1,6,0.54,-0.04 43.4,6.6,0.42,-0.11 49.6,9.7,0.55,0.3 43.4,8,-0.39,0.75 \
        40.9,9.3,-1.3,-1.62 46.4,3.1,-0.36,-0.21 41.6,8.9,0.14,0.27 49.6,5,1.08,-0.18 \
        44.1,1.6,0.95,0.8 44.9,4.4,1.28,0.76 45.8,4,-1.75,-2.49 43.9,6.5,1.19,1.52 \
        44.4,0.3,-0.06,-0.15 46.3,0.8,0.44,0.41";
    let table = Table::from_csv(&rows.replace(' ', "\n")).unwrap();
    let fit = Case::new("y ~ x").ml().corr(Dependence::over(Kind::Matern, ["a", "b"])).fit(&table);
    // By nlminb on the normal density.
    assert_near(&[loglik(&fit)], &[-23.8201524], 1e-8);
    assert_near(&estimates(&fit, &["range", "sigma"]), &[1.2851, 0.24239], 1e-3);
}

#[test]
fn slopes_that_all_pass_through_the_centre_have_a_singular_maximum() {
    for turn in [34.0, 52.0, 77.0] {
        let table = panel(|id, t, noise| (id * turn).sin() * (t - 2.5) + noise);
        let fit = Case::new("y ~ t + (t | id)").fit(&table);
        assert_diagnosed(&fit, Code::Boundary, &["cor((Intercept), t | id)"]);
        let simpler = Case::new("y ~ t + (0 + I(t - 2.5) | id)").fit(&table);
        assert!((0.0..0.01).contains(&(loglik(&fit) - loglik(&simpler))), "{turn}");
    }
}
