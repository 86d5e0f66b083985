//! Quasi-likelihood and estimating equations against R and statsmodels, and their coverage.

use loglik::correlation::{Dependence, Kind as Corr};
use loglik::{Kind, Method, Spec, Table, Vcov};

use crate::simulated::numbers;
use crate::*;

fn gee(formula: &str, family: Kind, dependence: Dependence) -> Spec {
    with(Spec::new(formula).family(family).method(Method::Quasi), |spec| {
        spec.dependence = Some(dependence)
    })
}

#[test]
fn quasi_likelihoods_agree_with_glm_and_have_no_likelihood() {
    let spec = Spec::new("Days ~ Eth + Sex").family(Kind::Poisson).method(Method::Quasi);
    let own = with(spec.clone(), |spec| spec.variance = Some("mu + mu^2".into()));
    for (spec, want) in [
        (spec, [-0.556449037055, 0.160830054225, 1875.09108547]),
        (own, [-0.574026106169, 0.161224347755, 147.591619786]),
    ] {
        let model = spec.fit(&example("quine")).unwrap();
        assert_close(
            &[&estimated(&model, "Eth[N]")[..], &[model.fit.statistics.deviance.unwrap()]].concat(),
            &want,
            1e-6,
        );
        assert_eq!((model.fit.criterion.loglik(), model.fit.aic()), (None, None));
    }
}

#[test]
fn a_response_may_lie_beyond_a_zero_of_its_variance() {
    // With one mean for each group, every variance function gives the groups' averages.
    let table = Table::from_csv("y,x\n-0.1,0\n1.3,0\n1.8,0\n2,1\n3,1\n7,1\n").unwrap();
    let spec =
        with(Spec::new("y ~ x").method(Method::Quasi), |spec| spec.variance = Some("mu^2".into()));
    assert_close(&estimates(&spec.fit(&table).unwrap()), &[1.0, 3.0], 1e-7);
}

#[test]
fn robust_and_small_sample_errors_agree_with_statsmodels() {
    for (vcov, error) in
        [(Vcov::Robust, 0.5682856684960759), (Vcov::ManclDerouen, 0.5943377325145623)]
    {
        let spec = with(
            gee("resp ~ age + smoke", Kind::Binomial, Dependence::within(Corr::Independence, "id")),
            |spec| {
                (spec.regression.rows.filter, spec.settings.vcov) =
                    (Some("id %% 10 == 0".into()), Some(vcov));
            },
        );
        assert_close(
            &estimated(&spec.fit(&example("ohio")).unwrap(), "smoke"),
            &[0.3064132059427095, error],
            1e-7,
        );
    }
}

#[test]
fn a_group_of_fifty_thousand_rows_builds_no_matrix() {
    let table = simulated::table(12_550, 1);
    let merged: Vec<f64> = numbers(&table, "g").iter().map(|group| group.max(50.0)).collect();
    let table: Table = table.with_column("g", merged).unwrap();
    let model = gee("real ~ x", Kind::Normal, Dependence::within(Corr::Independence, "g"))
        .fit(&table)
        .unwrap();
    let exchangeable = gee(
        "I(real + (g == 50)) ~ 0 + x",
        Kind::Normal,
        Dependence::within(Corr::Exchangeable, "g"),
    )
    .fit(&table)
    .unwrap();
    assert!(
        exchangeable.fit.converged
            && (estimates(&exchangeable)[0] - estimates(&model)[1]).abs() < 0.02
    );
}

#[test]
fn robust_intervals_cover_under_a_wrong_working_correlation() {
    let spec = gee("count ~ x + z", Kind::Poisson, Dependence::within(Corr::Ar1, "g").at("t"));
    let covers = |&seed: &u64| {
        let x = summary(&spec.fit(&simulated::table(80, seed)).unwrap(), "x");
        (x.conf_low.unwrap()..x.conf_high.unwrap()).contains(&0.3)
    };
    let covered = (0..200).filter(covers).count();
    assert!((180..=197).contains(&covered), "{covered} of 200");
}
