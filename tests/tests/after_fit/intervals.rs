//! Profiles, the bootstrap, ratios and the correction of bias.

use loglik::inference::{Hypothesis, TestKind};
use loglik::likelihood::Summary;
use serde_json::json;

use crate::*;

fn summary(model: &Fitted, name: &str) -> Summary {
    let coefficient = model.fit.coefficient(name).map(|x| x.summary);
    coefficient.or_else(|| Some(model.fit.parameter(name)?.summary)).unwrap()
}

fn limits(model: &Fitted, name: &str) -> [f64; 2] {
    [summary(model, name).conf_low, summary(model, name).conf_high].map(|x| x.unwrap_or(f64::NAN))
}

#[test]
fn profile_limits_are_the_roots_of_the_likelihood_ratio() {
    let profiled = || json!({"refinement.interval": "profile"});
    let logit = fit_with("birthwt", BIRTHS, "binomial", profiled());
    assert_close(limits(&logit, "smoke"), &[-3.86400456, 2.74146399], 1e-6);
    let (plain, linear) =
        (fit("mtcars", CARS, "normal"), fit_with("mtcars", CARS, "normal", profiled()));
    assert_close(limits(&linear, "hp"), &limits(&plain, "hp"), 1e-6);

    let normal = fit_with(
        "mtcars",
        "mpg ~ wt",
        "normal",
        json!({"method": "ml", "refinement.interval": "profile"}),
    );
    let fall = |sigma: f64| {
        let ratio = (summary(&normal, "sigma").estimate.unwrap() / sigma).powi(2);
        32.0 * (ratio - 1.0 - ratio.ln())
    };
    assert_close(limits(&normal, "sigma").map(fall), &[3.841458820694124; 2], 1e-6);

    let curves = normal.profiles(&example("mtcars"), 3).unwrap();
    assert!(curves[2].name == "sigma" && curves[2].points.is_sorted_by(|a, b| a.0 < b.0));
    assert!(curves[2].points.iter().all(|&(sigma, found)| (found - fall(sigma)).abs() < 1e-6));
}

#[test]
fn refits_leave_a_boundary_and_may_end_on_it() {
    let fit = |options| fit_with("mtcars", "drat ~ qsec", "student-t", options);
    let profiled = fit(json!({"refinement.interval": "profile"}));
    assert!(profiled.fit.parameter("df").unwrap().summary.estimate.is_none_or(f64::is_infinite));
    assert!(
        ["(Intercept)", "qsec", "sigma"]
            .iter()
            .flat_map(|name| limits(&profiled, name))
            .all(f64::is_finite)
    );
    let resampled = fit(json!({"settings.vcov": "bootstrap", "refinement.resamples": 40}));
    assert!(resampled.fit.notes.iter().any(|note| note.contains("none failed")), "{resampled}");
}

#[test]
fn a_large_constant_is_not_taken_for_its_boundary() {
    // Counts near 100,000 with twice Poisson's variance, so that theta is near 100,000 too.
    let y = Vec::from_iter((0..60).map(|i| (1e5 + 632.0 * f64::from(i).sin()).round()));
    let table = Table::new([("y", y.into())]).unwrap();
    let fit = |options| spec("y ~ 1", "negbin", options).fit(&table).unwrap();
    let profiled = fit(json!({"refinement.interval": "profile"}));
    let [low, high] = limits(&profiled, "theta");
    assert!(3e4 < low && high < 5e5, "{profiled}");
    let from_below = fit(json!({"settings.starts": 1, "settings.start": [["theta", 1000.0]]}));
    let theta = |model: &Fitted| summary(model, "theta").estimate.unwrap_or(f64::NAN);
    assert_close([theta(&from_below)], &[theta(&profiled)], 1e-4);
}

/// The limits are by uniroot() on the best of 60 runs of nlminb(). The nearest maximum ends at 1.562.
#[test]
fn a_profile_moves_to_a_maximum_that_overtakes_its_own() {
    let a = [-1, 1, 0, -3, 8, -2, 3, -2, -1, 9, -6, 3, -1, 3].map(f64::from);
    let b = [5, -3, 3, 3, -1, -7, 2, -9, 7, 7, 7, -9, 9, 9].map(f64::from);
    let y = Vec::from_iter(a.iter().zip(&b).map(|(a, b)| f64::from(a + b > 0.0)));
    let table = Table::new([("y", y.into()), ("a", a[..].into()), ("b", b[..].into())]).unwrap();
    let options = json!({"penalty": "firth", "refinement.interval": "profile"});
    let model = spec("y ~ a + b", "binomial", options).fit(&table).unwrap();
    assert_close(limits(&model, "a"), &[-0.121245471, 1.744445410], 1e-6);

    let at_limit = Hypothesis::joint(&["a = 1.744445410"]);
    let test = model.test(&at_limit, TestKind::Lr, Some(&table)).unwrap();
    assert_close([test.tests[0].p_value], &[0.05], 1e-6);
}

#[test]
fn a_profile_ends_at_a_constraint_and_is_open_where_it_levels_off() {
    let options =
        json!({"refinement.interval": "profile", "settings.constraints": ["smoke >= 0.5"]});
    assert_close(
        [limits(&fit_with("birthwt", "low ~ smoke", "binomial", options), "smoke")[0]],
        &[0.5],
        1e-5,
    );

    let heavy =
        fit_with("mtcars", "qsec ~ 1", "student-t", json!({"refinement.interval": "profile"}));
    assert!(limits(&heavy, "df")[0] > 1.0 && limits(&heavy, "df")[1].is_nan());
    assert!(
        heavy.fit.notes.iter().any(|note| note.contains("levels off")),
        "{:?}",
        heavy.fit.notes
    );
}

#[test]
fn the_bootstrap_of_a_mean_agrees_with_the_sandwich_of_its_units() {
    let cases = [
        (json!({}), "hc0"),
        (json!({"frequency": "age"}), "hc0"),
        (json!({"clusters": ["Subject"]}), "cluster"),
    ];
    for (rows, sandwich) in cases {
        let error = |vcov: &str| {
            let options = json!({"regression.rows": rows, "settings.vcov": vcov});
            summary(&fit_with("orthodont", "distance ~ 1", "normal", options), "(Intercept)")
                .std_error
                .unwrap()
        };
        assert_close([error("bootstrap")], &[error(sandwich)], 0.08);
    }
}

#[test]
fn the_bootstrap_repeats_with_its_seed_and_counts_its_failures() {
    let with = |formula: &str, seed: u64| {
        let options = json!({"refinement": {"interval": "bootstrap", "resamples": 100}, "settings.seed": seed});
        spec(formula, "poisson", options).fit(&example("mtcars"))
    };
    let [first, again, other] =
        [1, 1, 2].map(|seed| limits(&with("carb ~ hp", seed).unwrap(), "hp"));
    assert!(first == again && first != other);
    // One car has eight carburettors, and a resample lacks it with chance 0.36.
    let rare = with("gear ~ I(carb == 8)", 1).unwrap();
    let note = rare
        .fit
        .notes
        .iter()
        .find_map(|note| note.strip_prefix("Bootstrap of 100 resamples of rows: "));
    assert!((22..50).contains(&note.unwrap()[..2].parse::<u32>().unwrap()), "{note:?}");
    assert_refused(with("gear ~ factor(carb)", 1), "have no estimate");
}

#[test]
fn the_correction_of_bias_has_its_known_forms() {
    let both = |data, formula, family| {
        [false, true].map(|correct| {
            fit_with(
                data,
                formula,
                family,
                json!({"method": "ml", "refinement.bias_correct": correct}),
            )
        })
    };
    let value = |model: &Fitted, name| summary(model, name).estimate.unwrap();
    let [_, logit] = both("birthwt", BIRTHS, "binomial");
    assert_close(
        [value(&logit, "lwt"), value(&logit, "smoke")],
        &[-0.0176985501, -0.3904584485],
        1e-6,
    );

    let [plain, normal] = both("mtcars", "mpg ~ wt + hp", "normal");
    assert_close(
        [value(&normal, "sigma").powi(2)],
        &[value(&plain, "sigma").powi(2) * 35.0 / 32.0],
        1e-8,
    );
    assert_close([value(&normal, "wt")], &[value(&plain, "wt")], 1e-9);

    // Bowman and Shenton's series for the bias of a gamma shape.
    let [plain, gamma] = both("mtcars", "mpg ~ 1", "gamma");
    let shape = value(&plain, "shape");
    assert_close(
        [value(&gamma, "shape")],
        &[shape - (3.0 * shape - 2.0 / 3.0 + 1.0 / (9.0 * shape)) / 32.0],
        1e-5,
    );

    // The logarithm of a gamma mean is low by 1 / (2 n shape), however long the tail is.
    let y = Vec::from_iter((1..=30).map(|i| (f64::from(i) / 31.0).powi(8)));
    let skewed = Table::new([("y", y.into())]).unwrap();
    let [plain, gamma] = [false, true].map(|correct| {
        spec("y ~ 1", "gamma", json!({"method": "ml", "refinement.bias_correct": correct}))
            .fit(&skewed)
            .unwrap()
    });
    let shift = value(&gamma, "(Intercept)") - value(&plain, "(Intercept)");
    assert_close([shift], &[1.0 / (60.0 * value(&plain, "shape"))], 1e-5);

    let corrected = || json!({"refinement.bias_correct": true});
    assert_refused(
        spec("Surv(time, status) ~ 1", "weibull", corrected()).fit(&example("veteran")),
        "censored",
    );
    assert_refused(spec("mpg ~ wt", "normal", corrected()).fit(&example("mtcars")), "--method ml");
}

#[test]
fn ratios_need_a_log_or_logit_link() {
    let ordinal = fit("wine", "rating ~ temp", "ordinal");
    let ratios = ordinal.ratios().unwrap();
    assert_close(
        ratios.iter().flatten().map(|x| x.low),
        &[limits(&ordinal, "temp[warm]")[0].exp()],
        1e-15,
    );
    let probit =
        fit_with("birthwt", "low ~ age", "binomial", json!({"regression.family.link": "probit"}));
    assert_refused(probit.ratios(), "probit");
}
