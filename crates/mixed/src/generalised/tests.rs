//! The derivatives of both approximations, against finite differences and against each other.

use loglik_families::{Censoring, FamilySpec, Kind, Link};
use loglik_likelihood::{Problem, RegressionSpec};
use loglik_linalg::Matrix;
use loglik_optim::{Objective, Order, check_derivatives};
use loglik_table::Table;

use super::FixedEffects;
use super::integral::Integral;
use super::laplace::Laplace;
use super::mode::Joint;
use super::quadrature::{Quadrature, Sorted};
use crate::effects::RandomTerms;

/// Lends the Laplace approximation of a model, and a point that is not its maximum.
fn at_some_point(data: &str, spec: &RegressionSpec, work: impl Fn(&Laplace<'_>, &[f64])) {
    let table = Table::read(&format!("example:{data}")).unwrap();
    let formulas = spec.parse(table.names()).unwrap();
    let problem = Problem::new(&formulas, &table).unwrap();
    let (terms, effects) = RandomTerms::learn(&formulas.mean.random, &problem.frame.table).unwrap();
    let (likelihood, covariances) = (problem.likelihood(), &terms.covariances);
    let fixed = FixedEffects::fit(&likelihood, &[]).unwrap();
    let [guess, _] = fixed.covariance_starts(&likelihood, &effects, covariances);
    let factors = guess.iter().map(|entry| entry + 0.3 * guess[0]);
    let theta: Vec<f64> = fixed.start.iter().map(|entry| entry + 0.05).chain(factors).collect();
    work(&Laplace { joint: &Joint::new(likelihood, &effects), covariances }, &theta);
}

fn model(formula: &str, kind: Kind) -> RegressionSpec {
    RegressionSpec::new(formula, FamilySpec::new(kind))
}

fn one_factor_models() -> Vec<(&'static str, RegressionSpec)> {
    let mut probit =
        model("cbind(incidence, size - incidence) ~ period + (period | herd)", Kind::Binomial);
    probit.family.link = Some(Link::Probit);
    probit.rows.frequency = Some("period".into());
    let mut inflated = model("incidence ~ offset(log(size)) + (period || herd)", Kind::Poisson);
    inflated.zero = Some("~ 1".into());
    let mut censored = model("response ~ temp + (1 | judge)", Kind::Normal);
    censored.family.censoring = Censoring::Limits { below: Some(30.0), above: None };
    censored.scale = Some("~ contact".into());
    let ordinal = model("rating ~ temp + (1 | judge)", Kind::Ordinal);
    let mut amounts = model("Days ~ Eth + (1 | Age)", Kind::Tweedie);
    amounts.scale = Some("~ Sex".into());
    // Its 537 groups are of 32 kinds.
    let alike = model("resp ~ age + smoke + (1 | id)", Kind::Binomial);
    vec![
        ("cbpp", probit),
        ("cbpp", inflated),
        ("wine", censored),
        ("wine", ordinal),
        ("quine", amounts),
        ("ohio", alike),
    ]
}

fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    let close =
        found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance * (1.0 + b.abs()));
    assert!(close, "{found:?} is not {expected:?}");
}

fn totals(scores: &Matrix) -> Vec<f64> {
    scores.times(&vec![1.0; scores.columns()])
}

#[test]
fn laplace_has_the_exact_gradient() {
    let crossed = model("response ~ temp + (contact | judge) + (1 | bottle)", Kind::Negbin);
    for (data, spec) in one_factor_models().into_iter().chain([("wine", crossed)]) {
        at_some_point(data, &spec, |laplace, theta| {
            let found = check_derivatives(laplace, theta);
            assert!(found.largest() < 1e-5, "{}: {found:?}", spec.formula);
        });
    }
}

#[test]
fn a_coarse_rule_has_the_exact_gradient() {
    for (data, spec) in one_factor_models() {
        at_some_point(data, &spec, |laplace, theta| {
            let sorted = Sorted::new(laplace.joint).unwrap();
            let found = Integral::new(laplace, Some(&sorted))
                .with_objective(2, |rule| check_derivatives(rule, theta));
            assert!(found.largest() < 1e-5, "{}: {found:?}", spec.formula);
        });
    }
}

#[test]
fn a_fine_rule_has_the_exact_information() {
    for (data, spec) in one_factor_models() {
        at_some_point(data, &spec, |laplace, theta| {
            let sorted = Sorted::new(laplace.joint).unwrap();
            let found = check_derivatives(
                &Quadrature::new(laplace, &sorted, 25, Default::default()),
                theta,
            );
            assert!(found.largest() < 1e-3, "{}: {found:?}", spec.formula);
        });
    }
}

#[test]
fn one_point_is_laplace_group_by_group() {
    for (data, spec) in one_factor_models() {
        at_some_point(data, &spec, |laplace, theta| {
            let sorted = Sorted::new(laplace.joint).unwrap();
            let rule = Quadrature::new(laplace, &sorted, 1, Default::default());
            let value = |objective: &dyn Objective| objective.evaluate(theta, Order::Value).value;
            assert_close(&[value(&rule)], &[value(laplace)], 1e-10);
            assert_close(
                rule.scores(theta).unwrap().as_slice(),
                laplace.scores(theta, 0).unwrap().as_slice(),
                1e-7,
            );
        });
    }
}

#[test]
fn the_scores_of_nested_groups_sum_to_the_gradient() {
    at_some_point(
        "wine",
        &model("rating ~ contact + (1 | judge / temp)", Kind::Ordinal),
        |laplace, theta| {
            let scores = laplace.scores(theta, laplace.joint.effects.outermost().unwrap()).unwrap();
            assert_eq!(scores.columns(), 9);
            assert_close(
                &totals(&scores),
                &laplace.evaluate(theta, Order::Gradient).gradient,
                1e-8,
            );
        },
    );
}
