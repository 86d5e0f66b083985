//! Linearisation and Ising networks against other packages, closed forms and simulation.

#![cfg(test)]

use loglik_families::{FamilySpec, Kind};
use loglik_likelihood::{
    Code, Divergence, Estimator, Fit, Method, Network, Refit, RegressionSpec, Result, Settings,
    Vcov,
};
use loglik_optim::Solver;
use loglik_pseudo::{Ising, Linearised, Nodes};
use loglik_table::{Column, Table};
use rand::{RngExt, SeedableRng};
use rand_distr::{Poisson, StandardNormal};
use rand_pcg::Pcg64;

const HERDS: &str = "cbind(incidence, size - incidence) ~ factor(period) + (1 | herd)";

fn example(name: &str) -> Table {
    Table::read(&format!("example:{name}")).unwrap()
}

fn linearised(
    table: &Table,
    formula: &str,
    kind: Kind,
    method: Method,
) -> Result<(Fit, Linearised)> {
    let formulas = RegressionSpec::new(formula, FamilySpec::new(kind)).parse(table.names())?;
    let (fit, _, estimator) =
        Linearised::fit(&formulas, table, (method, false), &Settings::default())?;
    Ok((fit, estimator))
}

fn network_under(
    table: &Table,
    nodes: &str,
    method: Method,
    settings: &Settings,
) -> Result<(Fit, Nodes)> {
    let mut spec = RegressionSpec::new(format!("cbind({nodes}) ~ 1"), FamilySpec::new(Kind::Ising));
    spec.rows.frequency = table.has_column("count").then(|| "count".into());
    let (fit, nodes, _) = Ising::fit(&spec.parse(table.names())?, table, method, settings)?;
    Ok((fit, nodes))
}

fn network(table: &Table, nodes: &str, method: Method) -> Fit {
    network_under(table, nodes, method, &Settings::default()).unwrap().0
}

#[track_caller]
fn assert_near(found: Option<f64>, expected: f64) {
    assert!(
        found.is_some_and(|found| (found - expected).abs() < 2e-5 * expected.abs()),
        "{found:?} is not {expected}"
    );
}

#[track_caller]
fn assert_term(fit: &Fit, term: &str, estimate: f64, error: f64) {
    let summary = fit.coefficient(term).unwrap().summary;
    assert_near(summary.estimate, estimate);
    assert_near(summary.std_error, error);
}

fn parameter(fit: &Fit, name: &str) -> Option<f64> {
    fit.parameter(name)?.summary.estimate
}

fn covers(fit: &Fit, index: usize, truth: f64) -> bool {
    let summary = fit.coefficients[index].summary;
    (summary.conf_low.unwrap()..summary.conf_high.unwrap()).contains(&truth)
}

fn fates(fit: &Fit) -> Vec<(&str, Divergence)> {
    fit.coefficients.iter().filter_map(|own| Some((own.term.as_str(), own.diverges?))).collect()
}

#[test]
fn linearisation_matches_the_dense_iteration() {
    let restricted = linearised(&example("cbpp"), HERDS, Kind::Binomial, Method::Pseudo).unwrap().0;
    assert_term(&restricted, "factor(period)[4]", -1.55615656, 0.4247258);
    assert_near(parameter(&restricted, "sd"), 0.65936932);
    assert_near(restricted.criterion.objective(), -96.71013019);
    assert_eq!((restricted.criterion.loglik(), restricted.aic()), (None, None));
    let full = linearised(&example("cbpp"), HERDS, Kind::Binomial, Method::PseudoMl).unwrap().0;
    assert_term(&full, "(Intercept)", -1.35751019, 0.22409755);
}

#[test]
fn a_dispersion_is_estimated_as_by_iterating_lme() {
    let formula = "Reaction ~ Days + (1 | Subject)";
    let fit = linearised(&example("sleepstudy"), formula, Kind::Gamma, Method::PseudoMl).unwrap().0;
    assert_term(&fit, "Days", 0.03384533, 0.00251235);
    assert_near(parameter(&fit, "sd"), 0.12457681);
    assert_near(parameter(&fit, "shape"), 0.096815_f64.powi(-2));
}

#[test]
fn doubling_every_group_keeps_the_estimate() {
    let (fit, estimator) =
        linearised(&example("cbpp"), HERDS, Kind::Binomial, Method::PseudoMl).unwrap();
    let twice = estimator
        .refit(&Refit { frequency: Some(&[2.0; 56]), ..Refit::new(&fit.theta, &[]) })
        .unwrap();
    twice
        .theta
        .iter()
        .zip(&fit.theta)
        .for_each(|(found, expected)| assert_near(Some(*found), *expected));
}

#[test]
fn linearisation_names_separation_and_refuses_other_parameters() {
    let formula = "cbind(incidence, size - incidence) ~ period + I(incidence == 0 & period == 4) + (1 | herd)";
    let herds = example("cbpp");
    let fit = linearised(&herds, formula, Kind::Binomial, Method::Pseudo).unwrap().0;
    assert_eq!(fit.coefficients[2].diverges, Some(Divergence::Down));
    let open = loglik_formula::filter(
        &loglik_formula::Expr::parse("incidence > 0 | period < 4").unwrap(),
        &herds,
    )
    .unwrap();
    let formula = "cbind(incidence, size - incidence) ~ period + (1 | herd)";
    let rest = linearised(&herds.select(&open), formula, Kind::Binomial, Method::Pseudo)
        .unwrap()
        .0
        .coefficients[1]
        .summary;
    assert_term(&fit, "period", rest.estimate.unwrap(), rest.std_error.unwrap());

    let refusal =
        linearised(&herds, "incidence ~ (1 | herd)", Kind::Negbin, Method::Pseudo).err().unwrap();
    assert!(refusal.to_string().contains("--method ml"));
}

#[test]
fn linearisation_covers_with_large_counts_and_warns_only_of_small_ones() {
    let (mut rng, mut covered) = (Pcg64::seed_from_u64(6), 0);
    let warns = |fit: &Fit| fit.notes.iter().any(|note| note.contains("biased"));
    for _ in 0..200 {
        let mut normal =
            |count| Vec::from_iter((0..count).map(|_| rng.sample::<f64, _>(StandardNormal)));
        let (effects, x) = (normal(15), normal(45));
        let rates = (0..45).map(|row| (3.0 + 0.3 * x[row] + 0.5 * effects[row / 3]).exp());
        let y = Vec::from_iter(rates.map(|rate| rng.sample(Poisson::new(rate).unwrap())));
        let groups = Vec::from_iter((0..45).map(|row| f64::from(row / 3)));
        let table =
            Table::new([("y", Column::from(y)), ("x", x.into()), ("g", groups.into())]).unwrap();
        let fit = linearised(&table, "y ~ x + (1 | g)", Kind::Poisson, Method::Pseudo).unwrap().0;
        covered += usize::from(covers(&fit, 1, 0.3));
        assert!(!warns(&fit));
    }
    assert!((182..=197).contains(&covered), "{covered} of 200");
    assert!(warns(
        &linearised(
            &example("wine"),
            "I(rating > 2) ~ temp + (1 | judge)",
            Kind::Binomial,
            Method::Pseudo
        )
        .unwrap()
        .0
    ));
}

#[test]
fn two_nodes_give_the_log_odds_ratio() {
    let counts = Table::from_csv("a,b,count\n0,0,86\n0,1,44\n1,0,29\n1,1,30").unwrap();
    let error = [86.0, 44.0, 29.0, 30.0].map(f64::recip).iter().sum::<f64>().sqrt();
    for method in [Method::Pseudo, Method::Ml] {
        let fit = network(&counts, "a, b", method);
        assert_term(&fit, "a:b", (86.0_f64 * 30.0 / (44.0 * 29.0)).ln(), error);
        assert_eq!(fit.aic().is_some(), method == Method::Ml);
    }
}

#[test]
fn an_empty_cell_leaves_the_other_terms_at_their_limits() {
    let (births, nodes) = (example("birthwt"), "low, smoke, ht, ui");
    // From the stacked conditionals, and from the log-linear model of the table, both by glm().
    let (besag, exact) =
        (network(&births, nodes, Method::Pseudo), network(&births, nodes, Method::Ml));
    assert_near(besag.coefficient("low:ht").unwrap().summary.estimate, 1.41941491);
    assert_term(&exact, "low:ht", 1.41742232, 0.62352883);
    assert_near(exact.criterion.loglik(), -358.107933);
    for fit in [besag, exact] {
        assert_eq!(fit.failure().unwrap().code, Code::Separation);
        assert_eq!(fates(&fit), [("ht:ui", Divergence::Down)]);
    }
}

#[test]
fn separation_is_found_beyond_empty_cells() {
    let implied = Table::from_csv("a,b\n0,0\n0,1\n1,1").unwrap();
    // No pair lacks a combination here, yet the three nodes never agree.
    let frustrated = Table::from_csv("a,b,c\n1,0,0\n0,1,0\n0,0,1\n1,1,0\n1,0,1\n0,1,1").unwrap();
    for method in [Method::Pseudo, Method::Ml] {
        assert_eq!(
            fates(&network(&implied, "a, b", method)),
            [("a", Divergence::Down), ("a:b", Divergence::Up)]
        );
        let fit = network(&frustrated, "a, b, c", method);
        assert_eq!(
            Vec::from_iter(fates(&fit).iter().map(|fate| fate.1 == Divergence::Up)),
            [true, true, true, false, false, false]
        );
    }
}

#[test]
fn bfgs_agrees_and_naive_errors_are_refused() {
    let (births, nodes) = (example("birthwt"), "low, smoke, ui, age > 25");
    let summary = network(&births, nodes, Method::Pseudo).coefficient("low:ui").unwrap().summary;
    let bfgs = Settings { solver: Solver::Bfgs, ..Settings::default() };
    let fit = network_under(&births, nodes, Method::Pseudo, &bfgs).unwrap().0;
    assert_term(&fit, "low:ui", summary.estimate.unwrap(), summary.std_error.unwrap());
    let naive = Settings { vcov: Some(Vcov::Observed), ..Settings::default() };
    assert!(network_under(&births, nodes, Method::Pseudo, &naive).is_err());
    let refusal =
        network_under(&births, "low, race", Method::Pseudo, &Settings::default()).err().unwrap();
    assert!(refusal.to_string().contains("`race` is 2 in row 1"));
}

#[test]
fn the_sandwich_covers() {
    let table = |rows: &[Vec<bool>]| {
        let column =
            |node: usize| Column::from(Vec::from_iter(rows.iter().map(|row| f64::from(row[node]))));
        Table::new([("a", column(0)), ("b", column(1)), ("c", column(2))]).unwrap()
    };
    let every = Vec::from_iter(
        (0..8).map(|state| Vec::from_iter((0..3).map(|node| state >> node & 1 == 1))),
    );
    let nodes =
        network_under(&table(&every), "a, b, c", Method::Pseudo, &Settings::default()).unwrap().1;
    let (truth, mut rng, mut covered) =
        ([-0.5, -0.3, -0.2, 1.0, 0.4, -0.5], Pcg64::seed_from_u64(6), 0);
    for _ in 0..200 {
        let fit =
            network(&table(&nodes.draw(&truth, 300, &mut rng).unwrap()), "a, b, c", Method::Pseudo);
        covered += (0..6).filter(|&index| covers(&fit, index, truth[index])).count();
    }
    assert!((1116..=1164).contains(&covered), "{covered} of 1200");
}
