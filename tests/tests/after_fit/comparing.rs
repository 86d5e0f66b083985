//! Which models are tested and ranked against each other.

use loglik::inference::Comparison;
use serde_json::json;

use crate::*;

fn compare(a: &Fitted, b: &Fitted) -> Comparison {
    let saved = |model: &Fitted| Fitted::from_json(&model.to_json().unwrap()).unwrap();
    loglik::compare(&[("a", &saved(a)), ("b", &saved(b))]).unwrap()
}

/// Checks whether there is a test and a ranking, and that the notes say `words`.
#[track_caller]
fn expect(a: &Fitted, b: &Fitted, tested: bool, ranked: bool, words: &str) {
    let Comparison { tests, ranking, notes } = compare(a, b);
    assert_eq!((!tests.is_empty(), !ranking.is_empty()), (tested, ranked), "{notes:?}");
    assert!(notes.concat().contains(words), "{notes:?}");
}

#[test]
fn least_squares_models_get_the_f_test_of_anova_in_either_order() {
    let small = fit("mtcars", "mpg ~ wt", "normal");
    let large = spec("mpg ~ poly(wt, 2) + hp", "normal", json!({}))
        .fit(&reversed(&example("mtcars")))
        .unwrap();
    for test in [compare(&small, &large), compare(&large, &small)].map(|x| x.tests[0].clone()) {
        assert_close([test.statistic, test.p_value], &[13.0041341, 1.01337202e-4], 1e-7);
    }
}

#[test]
fn nesting_is_judged_by_what_the_columns_span() {
    let cases = [
        ("cyl", "factor(cyl)", true),
        ("I(wt + qsec)", "wt + qsec", true),
        ("offset(log(hp))", "log(hp)", true),
        ("wt + I(wt^2)", "poly(wt, 3)", true),
        ("wt", "ns(wt, df = 3)", true),
        ("factor(am)", "0 + factor(am):factor(vs)", true),
        ("wt", "log(wt) + hp", false),
        ("wt + offset(log(hp))", "wt + qsec", false),
        ("wt", "0 + wt + hp + qsec", false),
        ("ns(wt, df = 2)", "ns(wt, df = 3)", false),
        ("I(hp > 100)", "I(hp > 120) + wt", false),
    ];
    for (small, large, nested) in cases {
        let [small, large] =
            [small, large].map(|terms| fit("mtcars", &format!("carb ~ {terms}"), "poisson"));
        expect(&small, &large, nested, true, if nested { "" } else { "not nested" });
    }
}

#[test]
fn families_and_random_effects_nest_on_a_boundary() {
    let poisson = fit("cbpp", "incidence ~ period", "poisson");
    expect(&poisson, &fit("cbpp", "incidence ~ period", "negbin"), true, true, "conservative");
    expect(
        &poisson,
        &fit("cbpp", "incidence ~ period + (1 | herd)", "poisson"),
        true,
        true,
        "conservative",
    );
    let hurdle =
        fit_with("cbpp", "incidence ~ period", "poisson", json!({"regression.hurdle": "~ 1"}));
    expect(&poisson, &hurdle, false, true, "zeros");
    let root = fit_with(
        "cbpp",
        "incidence ~ period + size",
        "poisson",
        json!({"regression.family.link": "sqrt"}),
    );
    expect(&poisson, &root, false, true, "links");
}

#[test]
fn an_exponential_model_lies_within_a_gamma_one_unless_rows_have_weights() {
    for (weights, nested) in [(None, true), (Some("carb"), false)] {
        let options = json!({"method": "ml", "regression.rows.weights": weights});
        let [small, large] = ["exponential", "gamma"]
            .map(|family| fit_with("mtcars", "mpg ~ wt", family, options.clone()));
        expect(&small, &large, nested, true, if nested { "" } else { "families differ" });
    }
}

#[test]
fn nothing_is_ranked_across_other_rows_responses_or_measures() {
    let model = fit("warpbreaks", "breaks ~ wool", "normal");
    expect(
        &model,
        &fit("warpbreaks", "log(breaks) ~ wool + tension", "normal"),
        false,
        false,
        "responses",
    );
    expect(
        &model,
        &fit("warpbreaks", "breaks ~ wool + tension", "poisson"),
        false,
        false,
        "density",
    );
    expect(
        &model,
        &fit("warpbreaks", "breaks ~ wool + tension", "lognormal"),
        false,
        true,
        "not nested",
    );

    // Each loses one success, so the responses alone look the same.
    let table = csv("y,a,b\n1,NA,2\n1,1,NA\n0,2,1\n1,3,5\n0,4,6\n1,5,3\n0,0,4\n");
    let of = |formula| spec(formula, "binomial", json!({})).fit(&table).unwrap();
    expect(&of("y ~ a"), &of("y ~ b"), false, false, "different rows");
}

#[test]
fn there_is_no_test_without_a_trusted_likelihood() {
    let of = |formula, options| fit_with("warpbreaks", formula, "poisson", options);
    let pair = |options: Value| {
        (of("breaks ~ wool", options.clone()), of("breaks ~ wool + tension", options))
    };
    let (small, large) = pair(json!({"settings.vcov": "hc1"}));
    expect(&small, &large, false, true, "hc1");
    let (small, large) = pair(json!({"method": "quasi"}));
    expect(&small, &large, false, false, "no likelihood");

    let held =
        |constraint: &str| of("breaks ~ tension", json!({"settings.constraints": [constraint]}));
    expect(&held("`tension[L]` = 0"), &of("breaks ~ tension", json!({})), true, true, "");
    expect(
        &held("`tension[L]` <= 0"),
        &of("breaks ~ tension", json!({})),
        false,
        true,
        "inequality",
    );
    expect(&of("breaks ~ 1", json!({})), &held("`tension[L]` = 1"), false, true, "constraint");
}

#[test]
fn correlations_nest_within_the_unstructured_one_and_restricted_likelihoods_need_one_mean() {
    let of = |formula, corr: &str| {
        let dependence = json!({"corr": corr, "group": "Subject", "time": "age"});
        fit_with("orthodont", formula, "normal", json!({"dependence": dependence}))
    };
    let serial = of("distance ~ age", "ar1");
    let independent = fit_with("orthodont", "distance ~ age", "normal", json!({"method": "reml"}));
    expect(&independent, &serial, true, true, "");
    expect(&serial, &of("distance ~ age", "unstructured"), true, true, "");
    expect(&serial, &of("distance ~ age", "exchangeable"), false, true, "same number");
    expect(&serial, &of("distance ~ I(2 * age)", "unstructured"), false, false, "different means");
    expect(&serial, &fit("orthodont", "distance ~ age", "normal"), false, false, "restricted");
}

#[test]
fn laplace_s_approximation_is_not_weighed_against_quadrature() {
    let of = |formula, points| fit_with("cbpp", formula, "poisson", json!({"quadrature": points}));
    let larger = of("incidence ~ period + (1 | herd)", 1);
    expect(&of("incidence ~ (1 | herd)", 1), &larger, true, true, "");
    expect(&of("incidence ~ (1 | herd)", 9), &larger, false, false, "--quadrature 1");
}

#[test]
fn composite_likelihoods_get_an_adjusted_ratio_if_their_pairs_are_the_same() {
    let of = |formula, corr: &str, group: &str| {
        let dependence = json!({"corr": corr, "group": group, "time": "age"});
        fit_with(
            "orthodont",
            formula,
            "normal",
            json!({"method": "pairwise", "dependence": dependence}),
        )
    };
    let smaller = of("distance ~ age", "exchangeable", "Subject");
    let larger = of("distance ~ age + I(age^2)", "exchangeable", "Subject");
    // Near the hypothesis the adjusted ratio is Wald's statistic, which the plain ratio is not.
    let z = larger.fit.coefficient("I(age^2)").unwrap().summary.statistic.unwrap();
    assert_close([compare(&smaller, &larger).tests[0].statistic], &[z * z], 0.02);
    let times = compare(&smaller, &of("distance ~ age", "unstructured", "Subject"));
    assert!((1.0..5.0).contains(&times.tests[0].df) && times.ranking[0].clic.is_some());
    expect(&of("distance ~ age", "independence", "Subject"), &smaller, true, true, "Satterthwaite");
    expect(
        &smaller,
        &of("distance ~ poly(age, 2)", "exchangeable", "Subject"),
        false,
        true,
        "further terms",
    );
    expect(
        &smaller,
        &of("distance ~ age + Sex", "exchangeable", "age"),
        false,
        false,
        "different pairs",
    );
}
