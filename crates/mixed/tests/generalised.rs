//! Generalised mixed models against other packages, and the properties that any fit must have.

#![cfg(test)]

use loglik_families::{FamilySpec, Kind, Link};
use loglik_likelihood::{
    Code, Divergence, Estimator, Fit, Refit, RegressionSpec, Result, Settings, Summary, Vcov,
};
use loglik_mixed::generalised::{Generalised, Integration};
use loglik_optim::{Constraint, Solver};
use loglik_table::{Column, Table};

const HERDS: &str = "cbind(incidence, size - incidence) ~ factor(period) + (1 | herd)";

fn example(name: &str) -> Table {
    Table::read(&format!("example:{name}")).unwrap()
}

fn model(formula: &str, kind: Kind) -> RegressionSpec {
    RegressionSpec::new(formula, FamilySpec::new(kind))
}

fn attempt(
    table: &Table,
    spec: &RegressionSpec,
    points: Option<usize>,
    settings: &Settings,
) -> Result<(Fit, Generalised)> {
    let integration = Integration { points, effects: true };
    let (fit, _, estimator) =
        Generalised::fit(&spec.parse(table.names())?, table, integration, settings)?;
    Ok((fit, estimator))
}

fn fitted(table: &Table, spec: &RegressionSpec, points: Option<usize>) -> Fit {
    attempt(table, spec, points, &Settings::default()).unwrap().0
}

fn summaries(fit: &Fit) -> Vec<Summary> {
    fit.coefficients
        .iter()
        .map(|own| own.summary)
        .chain(fit.parameters.iter().map(|own| own.summary))
        .collect()
}

#[track_caller]
fn assert_near(found: Option<f64>, expected: f64, tolerance: f64) {
    let near = found.is_some_and(|found| (found - expected).abs() <= tolerance * expected.abs());
    assert!(near, "{found:?} is not {expected}");
}

#[track_caller]
fn assert_reference(fit: &Fit, loglik: f64, deviation: f64, terms: &[(&str, f64, f64)]) {
    assert_eq!(fit.diagnostics, []);
    assert_near(fit.criterion.loglik(), loglik, 1e-7);
    assert_near(fit.parameter("sd").unwrap().summary.estimate, deviation, 1e-4);
    for &(name, estimate, error) in terms {
        let summary = fit.coefficient(name).unwrap().summary;
        assert_near(summary.estimate, estimate, 1e-4);
        assert_near(summary.std_error, error, 5e-4);
    }
}

#[track_caller]
fn assert_same(fit: &Fit, other: &Fit, tolerance: f64) {
    assert_near(fit.criterion.loglik(), other.criterion.loglik().unwrap(), 1e-2 * tolerance);
    for (found, expected) in summaries(fit).iter().zip(summaries(other)) {
        assert_near(found.estimate, expected.estimate.unwrap(), tolerance);
        assert_near(found.std_error, expected.std_error.unwrap(), 10.0 * tolerance);
    }
}

#[test]
fn ordinal_matches_clmm() {
    let (wine, spec) =
        (example("wine"), model("rating ~ temp + contact + (1 | judge)", Kind::Ordinal));
    let laplace = [("1|2", -1.6236669, 0.68244276), ("temp[warm]", 3.0629966, 0.59537875)];
    assert_reference(&fitted(&wine, &spec, Some(1)), -81.56540929, 1.13113257, &laplace);
    let exact = [("4|5", 6.08615228, 0.97193991), ("contact[yes]", 1.83343336, 0.51217128)];
    assert_reference(&fitted(&wine, &spec, Some(25)), -81.5324607, 1.1347833, &exact);
}

#[test]
fn beta_and_its_effects_match_glmmtmb() {
    let fit = fitted(
        &example("wine"),
        &model("I(response / 100) ~ temp + contact + (1 | judge)", Kind::Beta),
        Some(1),
    );
    assert_reference(&fit, 43.7061721, 0.3384955, &[("temp[warm]", 0.98023246, 0.12839196)]);
    assert_near(fit.parameter("phi").unwrap().summary.estimate, 13.9255013, 1e-4);
    assert_eq!(fit.random_effects.len(), 9);
    assert_near(Some(fit.random_effects[0].estimate), 0.5262495, 1e-4);
}

#[test]
fn zero_parts_match_glmmtmb() {
    let (quine, formula) = (example("quine"), "Days ~ Eth + (1 | Age:Sex)");
    let inflated = RegressionSpec { zero: Some("~ Eth".into()), ..model(formula, Kind::Poisson) };
    let terms = [("Eth[N]", -0.42188985, 0.04194886), ("zero:Eth[N]", 2.06224276, 1.07463504)];
    assert_reference(&fitted(&quine, &inflated, Some(1)), -1042.44409, 0.34671599, &terms);
    let hurdle = RegressionSpec { hurdle: Some("~ 1".into()), ..model(formula, Kind::Negbin) };
    assert_reference(
        &fitted(&quine, &hurdle, Some(1)),
        -552.03931655,
        0.27641878,
        &[("Eth[N]", -0.48422754, 0.1535524)],
    );
}

#[test]
fn modelled_scales_and_gamma_match_glmmtmb() {
    let sleep = example("sleepstudy");
    let spread = RegressionSpec {
        scale: Some("~ Days".into()),
        ..model("Reaction ~ Days + (Days | Subject)", Kind::Normal)
    };
    let terms = [("Days", 10.0860567, 1.55407917), ("scale:Days", 0.0846339, 0.024388)];
    assert_reference(&fitted(&sleep, &spread, None), -870.000348, 25.47819124, &terms);
    let gamma = model("Reaction ~ Days + (1 | Subject)", Kind::Gamma);
    assert_reference(
        &fitted(&sleep, &gamma, Some(1)),
        -883.5783367,
        0.12458658,
        &[("Days", 0.03384509, 0.00250645)],
    );
}

#[test]
fn the_default_is_accurate_where_laplace_is_not() {
    let (ohio, spec) = (example("ohio"), model("resp ~ age + (1 | id)", Kind::Binomial));
    let ohio = ohio.select(&Vec::from_iter((0..2148).filter(|row| row / 4 % 4 == 0)));
    let exact = fitted(&ohio, &spec, Some(60));
    assert_same(&fitted(&ohio, &spec, None), &exact, 2e-3);
    let deviation = |fit: &Fit| fit.parameter("sd").unwrap().summary.estimate.unwrap();
    assert!((deviation(&fitted(&ohio, &spec, Some(1))) / deviation(&exact) - 1.0).abs() > 0.02);
}

#[test]
fn solvers_row_order_and_frequencies_change_nothing() {
    let (herds, mut spec) = (example("cbpp"), model(HERDS, Kind::Binomial));
    for points in [Some(1), Some(3), None] {
        let fit = fitted(&herds, &spec, points);
        let bfgs = Settings { solver: Solver::Bfgs, ..Settings::default() };
        assert_same(&attempt(&herds, &spec, points, &bfgs).unwrap().0, &fit, 1e-5);
        assert_same(
            &fitted(
                &herds.select(&Vec::from_iter((0..56).map(|row| row * 25 % 56))),
                &spec,
                points,
            ),
            &fit,
            1e-6,
        );
    }
    let repeated = herds.select(&Vec::from_iter(
        (0..56).flat_map(|row| std::iter::repeat_n(row, 1 + row as usize % 3)),
    ));
    let expected = fitted(&repeated, &spec, None);
    spec.rows.frequency = Some("n".into());
    let counts = Column::from(Vec::from_iter((0..56).map(|row| f64::from(1 + row % 3))));
    assert_same(&fitted(&herds.with_column("n", counts).unwrap(), &spec, None), &expected, 1e-6);
}

#[test]
fn a_resample_counts_each_copy_as_a_group() {
    let (herds, spec) = (example("cbpp"), model(HERDS, Kind::Binomial));
    let (fit, estimator) = attempt(&herds, &spec, None, &Settings::default()).unwrap();
    let twice = estimator
        .refit(&Refit { frequency: Some(&[2.0; 56]), ..Refit::new(&fit.theta, &[]) })
        .unwrap();
    assert_near(twice.value, 2.0 * fit.criterion.loglik().unwrap(), 1e-10);
}

#[test]
fn the_profile_of_a_deviation_ends_at_the_model_without_it() {
    let (fit, estimator) =
        attempt(&example("cbpp"), &model(HERDS, Kind::Binomial), None, &Settings::default())
            .unwrap();
    let constraints = &[Constraint::bound(5, 4, -9.0, -9.0)];
    let held = estimator.refit(&Refit::new(&fit.theta, constraints)).unwrap();
    assert!(held.converged);
    assert_near(held.value, -99.0292, 1e-6);
}

#[test]
fn a_correlation_held_at_zero_gives_independent_effects() {
    let (sleep, settings) = (example("sleepstudy"), Settings::default());
    let (fit, estimator) = attempt(
        &sleep,
        &model("Reaction ~ Days + (Days | Subject)", Kind::Gamma),
        Some(1),
        &settings,
    )
    .unwrap();
    let constraints = &[Constraint::bound(6, 5, 0.0, 0.0)];
    let held = estimator.refit(&Refit::new(&fit.theta, constraints)).unwrap();
    let independent =
        fitted(&sleep, &model("Reaction ~ Days + (Days || Subject)", Kind::Gamma), Some(1));
    assert_near(held.value, independent.criterion.loglik().unwrap(), 1e-9);
}

#[test]
fn constraints_and_clusters_apply() {
    let (herds, mut spec) = (example("cbpp"), model(HERDS, Kind::Binomial));
    let settings = Settings {
        constraints: vec!["`factor(period)[2]` = `factor(period)[3]`".into()],
        ..Settings::default()
    };
    let merged = model(
        "cbind(incidence, size - incidence) ~ I(period > 1 & period < 4) + I(period == 4) + (1 | herd)",
        Kind::Binomial,
    );
    let tied = attempt(&herds, &spec, None, &settings).unwrap().0;
    assert_near(tied.aic(), fitted(&herds, &merged, None).aic().unwrap(), 1e-9);

    let plain =
        attempt(&herds, &spec, None, &Settings { vcov: Some(Vcov::Hc0), ..Settings::default() })
            .unwrap()
            .0;
    spec.rows.clusters = vec!["herd".into()];
    let error = |fit: &Fit| fit.coefficients[1].summary.std_error;
    assert_near(
        error(&fitted(&herds, &spec, None)),
        error(&plain).unwrap() * (15.0_f64 / 14.0).sqrt(),
        1e-9,
    );
}

#[test]
fn a_vanishing_variance_is_a_boundary() {
    for points in [Some(1), None] {
        let fit = fitted(
            &example("wine"),
            &model("rating ~ temp + contact + (1 | bottle)", Kind::Ordinal),
            points,
        );
        assert_eq!(
            Vec::from_iter(fit.diagnostics.iter().map(|found| found.code)),
            [Code::Boundary]
        );
        assert_eq!(fit.parameter("sd").unwrap().summary.estimate, Some(0.0));
        assert_near(fit.criterion.loglik(), -86.49192, 1e-6);
    }
}

#[test]
fn separated_terms_leave_the_others_at_their_limits() {
    let herds = example("cbpp");
    let formula = "cbind(incidence, size - incidence) ~ period + I(incidence == 0 & period == 4) + (1 | herd)";
    let mut rest =
        model("cbind(incidence, size - incidence) ~ period + (1 | herd)", Kind::Binomial);
    rest.rows.filter = Some("incidence > 0 | period < 4".into());
    for points in [Some(1), Some(9)] {
        let mut fit = fitted(&herds, &model(formula, Kind::Binomial), points);
        assert_eq!(fit.failure().unwrap().code, Code::Separation);
        assert_eq!(fit.coefficients.pop().unwrap().diverges, Some(Divergence::Down));
        assert_same(&fit, &fitted(&herds, &rest, points), 1e-5);
    }
}

#[test]
fn pure_groups_have_no_estimate() {
    let fit = fitted(
        &example("wine"),
        &model("I(judge > 4) ~ temp + (1 | judge)", Kind::Binomial),
        Some(1),
    );
    assert_eq!(fit.failure().unwrap().terms, ["sd((Intercept) | judge)"]);
}

#[test]
fn groups_in_perfect_order_have_no_estimate() {
    let spec = model("I(response > 5 * judge + 20) ~ response + (1 | judge)", Kind::Binomial);
    for points in [Some(1), None] {
        let fit = fitted(&example("wine"), &spec, points);
        assert_eq!(fit.failure().unwrap().terms, ["sd((Intercept) | judge)"]);
    }
}

#[test]
fn a_model_may_have_no_coefficient() {
    let fit =
        fitted(&example("cbpp"), &model("incidence ~ 0 + (1 | herd)", Kind::Poisson), Some(1));
    assert!(fit.converged && fit.parameters[0].summary.std_error.is_some());
}

#[test]
fn refusals_name_the_way_out() {
    let wine = example("wine");
    let refusal = |spec: &RegressionSpec, points| {
        attempt(&wine, spec, points, &Settings::default()).err().unwrap().to_string()
    };
    assert!(
        refusal(&model("factor(rating) ~ temp + (1 | judge)", Kind::Multinomial), None)
            .contains("--cluster")
    );
    assert!(
        refusal(&model("rating ~ (1 | judge) + (1 | bottle)", Kind::Ordinal), Some(5))
            .contains("--quadrature 1")
    );
    assert!(
        refusal(&model("rating ~ (temp + contact | judge)", Kind::Ordinal), Some(50))
            .contains("--quadrature 46")
    );
    let mut lone = model("I(rating > 2) ~ temp + (1 | judge:bottle)", Kind::Binomial);
    lone.family.link = Some(Link::Probit);
    assert!(refusal(&lone, None).contains("one row"));
}

#[test]
fn a_dispersion_does_not_hide_a_higher_maximum_with_large_effects() {
    let rows = "g,x,z,y 2,0.43,0,0 3,0.1,1,9 1,0.72,0,2 5,0.24,0,2 4,0.09,1,0 \
        1,-0.85,0,0 1,-0.85,0,5 1,-0.2,1,17 3,-0.89,0,17 1,-1.77,0,13 1,-0.38,0,3 \
        1,0.98,0,5 4,1.1,0,0 4,-2.55,0,0 3,-0.87,0,2 1,-0.09,0,0";
    let table = Table::from_csv(&rows.replace(' ', "\n")).unwrap();
    let mut fit = fitted(&table, &model("y ~ x + z + (1 | g)", Kind::Negbin), Some(1));
    assert_eq!((fit.diagnostics.remove(0).code, fit.maxima.len()), (Code::MultipleMaxima, 2));
    // glmmTMB's. A lower maximum has a standard deviation of zero.
    assert_reference(&fit, -39.33570624, 1.590073, &[]);
}

/// So large a group is taken one node at a time, and makes a second maximum without any effects.
#[test]
fn a_vast_group_has_the_estimates_of_its_totals() {
    let table = |rows: &[[f64; 4]]| {
        let column = |j: usize| Vec::from_iter(rows.iter().map(|row| row[j])).into();
        Table::new(["g", "x", "yes", "no"].into_iter().zip((0..4).map(column))).unwrap()
    };
    let totals = [
        [0, 0, 3000, 6000],
        [0, 1, 4000, 4000],
        [1, 0, 9, 4],
        [1, 1, 8, 1],
        [2, 0, 1, 9],
        [2, 1, 2, 7],
    ];
    let singly = totals.iter().flat_map(|&[g, x, yes, no]| {
        (0..yes + no)
            .map(move |row| [g, x, i32::from(row < yes), i32::from(row >= yes)].map(f64::from))
    });
    let spec = model("cbind(yes, no) ~ x + (1 | g)", Kind::Binomial);
    let [found, expected] =
        [table(&Vec::from_iter(singly)), table(&totals.map(|row| row.map(f64::from)))]
            .map(|table| summaries(&fitted(&table, &spec, Some(7))));
    // From lme4's glmer() with nAGQ = 7.
    assert_near(found[2].estimate, 1.10289, 1e-4);
    for (found, expected) in found.iter().zip(expected) {
        assert_near(found.estimate, expected.estimate.unwrap(), 1e-6);
        assert_near(found.std_error, expected.std_error.unwrap(), 1e-4);
    }
}
