//! Profiles that begin on a bound, or pass from one maximum to another, against plain arithmetic.

use loglik::inference::{Hypothesis, TestKind};
use loglik::likelihood::Summary;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use serde_json::json;

use crate::*;

const CRITICAL: f64 = 3.841458820694124;

fn profiled(formula: &str, family: &str, mut options: Value, table: &Table) -> Fitted {
    options["refinement.interval"] = json!("profile");
    let model = spec(formula, family, options).fit(table).unwrap();
    assert!(model.fit.notes.iter().all(|note| !note.contains("left out")), "{:?}", model.fit.notes);
    model
}

fn table(columns: &[(&str, &[f64])]) -> Table {
    Table::new(columns.iter().map(|(name, values)| (*name, values.to_vec().into()))).unwrap()
}

#[test]
fn an_infinite_theta_has_a_lower_limit() {
    let counts = Vec::from_iter((0..40).map(|row| f64::from(row % 4)));
    let model = profiled("y ~ 1", "negbin", json!({}), &table(&[("y", &counts)]));
    let theta = model.fit.parameter("theta").unwrap().summary.conf_low.unwrap();
    // Whatever theta is, the best mean is 1.5. These are the terms by which Poisson's likelihood differs.
    let excess = |&y: &f64| {
        let rising: f64 = (0..y as u32).map(|k| (theta + f64::from(k)).ln()).sum();
        rising - y * (theta + 1.5).ln() - theta * (1.5 / theta).ln_1p() + 1.5
    };
    assert_close([-2.0 * counts.iter().map(excess).sum::<f64>()], &[CRITICAL], 1e-6);
}

#[test]
fn a_correlation_can_be_anything_if_an_effect_can_vanish() {
    let counts =
        "214002152050004231112253531230014001021420316".bytes().map(|y| f64::from(y - b'0'));
    let (x, g): (Vec<f64>, Vec<f64>) =
        (0..45).map(|row| (f64::from(row % 3 - 1), f64::from(row / 3))).unzip();
    let rows = table(&[("y", &Vec::from_iter(counts)), ("x", &x), ("g", &g)]);
    let model = profiled("y ~ x + (x | g)", "poisson", json!({}), &rows);
    let ends = Vec::from_iter(model.fit.parameters.iter().map(|own| own.summary));
    assert_eq!([ends[0].conf_low, ends[2].conf_low, ends[2].conf_high], [0.0, -1.0, 1.0].map(Some));
}

#[test]
fn a_zero_part_may_vanish_along_a_profile() {
    let counts =
        Vec::from_iter("0010213002413120510232104213".bytes().map(|y| f64::from(y - b'0')));
    let model =
        profiled("y ~ 1", "poisson", json!({"regression.zero": "~ 1"}), &table(&[("y", &counts)]));
    let low = model.fit.coefficients[0].summary.conf_low.unwrap();
    // So small a mean explains all the zeros by itself.
    let poisson =
        |&y: &f64| y * low - low.exp() - (1..=y as u32).map(|k| f64::from(k).ln()).sum::<f64>();
    let fall = model.fit.criterion.loglik().unwrap() - counts.iter().map(poisson).sum::<f64>();
    assert_close([2.0 * fall], &[CRITICAL], 1e-6);
}

/// The normal log-likelihood at the best mean, by Kalman's filter for an exponential field on a line.
fn line_loglik(sites: &[f64], y: &[f64], [sigma, range, nugget]: [f64; 3]) -> f64 {
    let (mut states, mut variance, mut last) = ([0.0; 2], 0.0, f64::NEG_INFINITY);
    let (mut determinant, mut products) = (0.0, [0.0; 3]);
    for (&site, &y) in sites.iter().zip(y) {
        let rho = ((std::mem::replace(&mut last, site) - site) / range).exp();
        let ahead = rho * rho * variance + sigma * sigma * (1.0 - rho * rho);
        let (total, [a, b]) = (ahead + nugget, [y - rho * states[0], 1.0 - rho * states[1]]);
        states = [rho * states[0] + ahead / total * a, rho * states[1] + ahead / total * b];
        (variance, determinant) =
            (ahead * nugget / total, determinant + (std::f64::consts::TAU * total).ln());
        products.iter_mut().zip([a * a, a * b, b * b]).for_each(|(sum, x)| *sum += x / total);
    }
    -0.5 * (determinant + products[0] - products[1] * products[1] / products[2])
}

/// Sites on a line, and responses that are mostly noise.
fn weak_field(seed: u64) -> (Vec<f64>, Vec<f64>) {
    let mut rng = rand_pcg::Pcg64::seed_from_u64(seed);
    let sites = Vec::from_iter((0..24).map(|row| f64::from(row) + rng.random::<f64>()));
    let y =
        Vec::from_iter(sites.iter().map(|t| 0.6 * t.sin() + rng.sample::<f64, _>(StandardNormal)));
    (sites, y)
}

#[test]
fn no_point_at_a_weak_fields_limit_is_within_its_confidence_region() {
    let options = json!({"method": "ml", "dependence": {"corr": "exponential", "coords": ["t"]}});
    for seed in 0..8 {
        let (sites, y) = weak_field(seed);
        let model =
            profiled("y ~ 1", "normal", options.clone(), &table(&[("t", &sites), ("y", &y)]));
        let top = model.fit.criterion.loglik().unwrap();
        for (k, name) in ["sigma", "range", "nugget"].into_iter().enumerate() {
            let Summary { conf_low, conf_high, .. } = model.fit.parameter(name).unwrap().summary;
            assert!(conf_high.is_some() || name == "range", "seed {seed}: {name}");
            for limit in [conf_low, conf_high].into_iter().flatten().filter(|&limit| limit > 0.0) {
                let fall = |cell: u32| {
                    let mut at = [limit; 3];
                    [at[(k + 1) % 3], at[(k + 2) % 3]] =
                        [cell / 180, cell % 180].map(|i| (0.1 * f64::from(i) - 8.0).exp());
                    2.0 * (top - line_loglik(&sites, &y, at))
                };
                let least = (0..180 * 180).map(fall).fold(f64::INFINITY, f64::min);
                assert!(
                    (-1e-3..0.2).contains(&(least - CRITICAL)),
                    "seed {seed}: {name} at {limit} falls by {least}"
                );
            }
        }
    }
}

/// Under REML the intercept absorbs an endless field, so the longest range sets no limit to sigma.
#[test]
fn sigma_has_no_limit_if_the_range_has_none() {
    let options = json!({"dependence": {"corr": "exponential", "coords": ["t"]}});
    for seed in 0..4 {
        let (sites, y) = weak_field(seed);
        let model =
            profiled("y ~ 1", "normal", options.clone(), &table(&[("t", &sites), ("y", &y)]));
        let upper = |name| model.fit.parameter(name).unwrap().summary.conf_high;
        assert_eq!([upper("range"), upper("sigma")], [None, None], "seed {seed}");
    }
}

fn column(rows: u32, value: impl Fn(f64) -> f64) -> Vec<f64> {
    (0..rows).map(f64::from).map(value).collect()
}

fn noise(row: f64, seed: f64) -> f64 {
    (row * row * 0.37 + seed * row).sin()
}

#[test]
fn a_smooth_field_that_may_be_absent_may_have_any_sigma() {
    let options = json!({"dependence": {"corr": "matern", "coords": ["t"]}});
    for seed in [8.0, 26.0, 29.0] {
        let (t, y) = (column(24, |row| row), column(24, |row| noise(row, seed) + 0.5 * row.sin()));
        let model = profiled("y ~ 1", "normal", options.clone(), &table(&[("t", &t), ("y", &y)]));
        assert_eq!(model.fit.parameter("sigma").unwrap().summary.conf_high, None, "seed {seed}");
    }
}

/// The logarithm of a small deviation has a vast error, and so says little of where to start a refit.
#[test]
fn a_deviation_near_zero_does_not_cut_a_coefficients_interval_short() {
    let (x, y) = (
        column(60, f64::cos),
        column(60, |row| f64::from(noise(row, 544.0) + 0.5 * row.cos() > 0.0)),
    );
    let (g, h) = (column(60, |row| (row / 6.0).floor()), column(60, |row| row % 6.0));
    let rows = table(&[("x", &x), ("y", &y), ("g", &g), ("h", &h)]);
    let model = profiled("y ~ x + (1 | g) + (1 | h)", "binomial", json!({}), &rows);
    let high = model.fit.coefficient("x").unwrap().summary.conf_high.unwrap();
    let held = spec(&format!("y ~ offset({high} * x) + (1 | g) + (1 | h)"), "binomial", json!({}));
    let [top, low] =
        [model, held.fit(&rows).unwrap()].map(|own| own.fit.criterion.loglik().unwrap());
    assert_close([2.0 * (top - low)], &[CRITICAL], 1e-6);
}

#[test]
fn a_linear_models_correlation_can_be_anything_if_an_effect_can_vanish() {
    for seed in [1.0, 45.0, 79.0] {
        let (x, g) = (column(32, |row| 1.0 + row.cos()), column(32, |row| (row / 4.0).floor()));
        let y = column(32, |row| {
            noise(row, seed) + ((row / 4.0).floor() * seed).sin() * (1.0 + 0.4 * row.cos())
        });
        let model = profiled(
            "y ~ x + (x | g)",
            "normal",
            json!({}),
            &table(&[("x", &x), ("y", &y), ("g", &g)]),
        );
        let lows = Vec::from_iter(model.fit.parameters.iter().map(|own| own.summary.conf_low));
        assert!(lows[..2].contains(&Some(0.0)) && lows[2] == Some(-1.0), "seed {seed}: {lows:?}");
    }
}

/// The statistic is from glmmTMB, whose other maximum gives 22.585.
#[test]
fn what_a_hypothesis_leaves_unexplained_goes_to_the_best_grouping() {
    let y = column(36, |row| {
        (1.0 + noise(row, 25.0) + 0.6 * ((row / 6.0).floor() * 25.0).sin()).exp().floor()
    });
    let rows = table(&[
        ("y", &y),
        ("g", &column(36, |row| (row / 6.0).floor())),
        ("h", &column(36, |row| row % 6.0)),
    ]);
    let model = spec("y ~ 1 + (1 | g) + (1 | h)", "poisson", json!({})).fit(&rows).unwrap();
    let test = model.test(&Hypothesis::joint(&["`(Intercept)` = 3"]), TestKind::Lr, Some(&rows));
    assert_close([test.unwrap().tests[0].statistic], &[19.9108136], 1e-7);
}

/// Visits are about 90 days apart, and some are repeated within the hour with an unrelated result.
#[test]
fn a_serial_correlation_can_vanish_at_the_shortest_gap() {
    let t =
        column(60, |row| if row % 10.0 == 3.0 { 90.0 * (row - 1.0) + 0.01 } else { 90.0 * row });
    let y = column(60, |row| (1.0 + 0.3 * noise(row, 1.0)) * (1.0 - 2.0 * (row % 2.0)));
    let rows = table(&[("t", &t), ("y", &y), ("g", &column(60, |row| (row / 5.0).floor()))]);
    let independent = spec("y ~ 1", "normal", json!({"method": "reml"})).fit(&rows).unwrap();
    let serial = |method| {
        let options =
            json!({"method": method, "dependence": {"corr": "ar1", "group": "g", "time": "t"}});
        let model = spec("y ~ 1", "normal", options).fit(&rows).unwrap();
        assert!(model.fit.failure().is_none() && model.fit.parameter("rho").unwrap().on_bound);
        Fitted::from_json(&model.to_json().unwrap()).unwrap();
        model.fit.criterion.loglik()
    };
    assert_close([serial("reml")], &[independent.fit.criterion.loglik().unwrap()], 1e-10);
    assert_eq!(serial("pairwise"), None);
}

/// Two groups of 200 rows and four of 2, with a `response` made from the row and its group's effect.
fn lopsided(seed: f64, response: impl Fn(f64, f64) -> f64) -> Table {
    let group = |row: f64| if row < 400.0 { row / 200.0 } else { row / 2.0 - 198.0 }.floor();
    let y = column(408, |row| response(row, f64::from(row >= 400.0) * (group(row) * seed).sin()));
    table(&[("y", &y), ("x", &column(408, f64::cos)), ("g", &column(408, group))])
}

/// Each model has a lower maximum at which the effect does not vanish.
#[test]
fn a_few_large_groups_do_not_hide_the_maximum_without_an_effect() {
    let fit = |formula, family, rows| spec(formula, family, json!({})).fit(rows).unwrap().fit;
    let rows = lopsided(92.0, |row, effect| effect + noise(row, 92.0));
    let [mixed, plain] = ["y ~ s(x, k = 4) + (1 | g)", "y ~ s(x, k = 4)"]
        .map(|own| fit(own, "normal", &rows).coefficients[0].summary);
    assert_close(
        [mixed.estimate, mixed.std_error],
        &[plain.estimate.unwrap(), plain.std_error.unwrap()],
        1e-4,
    );

    let counts = lopsided(10.0, |row, effect| {
        (1.0 + effect * (1.0 + row.cos()) + 0.7 * noise(row, 10.0)).exp().floor()
    });
    let [both, slope] = ["y ~ x + (x || g)", "y ~ x + (0 + x | g)"]
        .map(|own| fit(own, "poisson", &counts).criterion.loglik().unwrap());
    assert_close([both], &[slope], 1e-5);
}

/// The limit is from a dense likelihood in NumPy. With the range left endless it would be 8.263.
#[test]
fn a_held_nugget_may_bring_an_endless_range_back() {
    let options =
        json!({"dependence": {"corr": "exponential", "coords": ["latitude", "longitude"]}});
    let model = profiled("yield ~ variety", "normal", options, &example("wheat2"));
    assert_close([model.fit.parameter("nugget").unwrap().summary.conf_low], &[8.23627], 1e-5);
}

#[test]
fn the_limits_of_rho_follow_the_unit_of_time() {
    let options = json!({"method": "ml", "dependence": {"corr": "ar1", "time": "t"}});
    for share in [-0.3, 0.8] {
        let y = column(80, |row| noise(row, 1.0) + share * noise(row - 1.0, 1.0));
        let limits = |unit: f64| {
            let t = column(80, |row| unit * (row + 0.499 * (1.7 * row * row).sin()));
            let model =
                profiled("y ~ 1", "normal", options.clone(), &table(&[("t", &t), ("y", &y)]));
            let rho = model.fit.parameter("rho").unwrap().summary;
            [rho.conf_low, rho.conf_high].map(|limit| limit.unwrap().powf(unit))
        };
        let [low, high] = limits(1.0);
        assert!((low > 0.0) == (share > 0.0) && high < 0.8, "{low} to {high}");
        assert_close(limits(100.0), &[low, high], 1e-5);
    }
}
