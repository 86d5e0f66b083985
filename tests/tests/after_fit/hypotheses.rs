//! Tests of equations and of terms.

use loglik::inference::TestKind::{Lr, Score, Wald};
use loglik::inference::{Hypothesis, TermsType, Test, TestKind};
use serde_json::json;

use crate::*;

#[test]
fn a_column_that_was_dropped_is_said_to_be() {
    let formula = "mpg ~ wt + I(2 * wt)";
    let constrained =
        spec(formula, "normal", json!({"settings.constraints": ["wt = `I(2 * wt)`"]}));
    assert_refused(constrained.fit(&example("mtcars")), "dropped as collinear");
    let hypothesis = Hypothesis::joint(&["`I(2*wt)` = 0"]);
    assert_refused(
        fit("mtcars", formula, "normal").test(&hypothesis, TestKind::Wald, None),
        "dropped as collinear",
    );
}

fn terms(data: &str, model: &Fitted, kind: TestKind, terms: TermsType) -> Vec<Test> {
    model.test(&Hypothesis::Terms(terms), kind, Some(&reversed(&example(data)))).unwrap().tests
}

fn statistics(tests: &[Test]) -> Vec<Option<f64>> {
    tests.iter().map(|test| test.statistic).collect()
}

fn joint(model: &Fitted, data: &str, kind: TestKind, equations: &[&str]) -> loglik::Result<Test> {
    let tests = model.test(&Hypothesis::joint(equations), kind, Some(&example(data)))?;
    Ok(tests.tests[0].clone())
}

#[test]
fn type_two_agrees_with_anova_in_car() {
    let model = fit("birthwt", BIRTHS, "binomial");
    let of = |kind| statistics(&terms("birthwt", &model, kind, TermsType::Two));
    assert_close(of(Lr), &[0.432523042, 4.284962861, 8.083402921, 7.45511532, 0.91323626], 1e-6);
    assert_close(of(Wald), &[0.42792478, 3.584451452, 7.647131763, 7.109053596, 0.884874599], 1e-6);
    assert_close([of(Score)[3]], &[7.41686414], 1e-6);

    let gamma = fit("mtcars", "mpg ~ wt + hp", "gamma");
    assert_close(
        statistics(&terms("mtcars", &gamma, Lr, TermsType::Two)),
        &[49.8365884, 14.9078907],
        1e-6,
    );
}

#[test]
fn under_least_squares_all_three_kinds_are_the_same_f_test() {
    let model = fit("mtcars", CARS, "normal");
    for kind in [Wald, Lr, Score] {
        let two = terms("mtcars", &model, kind, TermsType::Two);
        assert_close(statistics(&two), &[21.49116285, 3.16394952, 3.78450872, 2.34361031], 1e-7);
        assert_eq!((two[1].df, two[1].df_denominator), (2.0, Some(25.0)));
        let three = terms("mtcars", &model, kind, TermsType::Three);
        assert_close(statistics(&three), &[12.53525309, 3.45588529, 3.78450872, 2.34361031], 1e-7);
    }
}

#[test]
fn type_three_does_not_depend_on_the_coding() {
    let expected = [10.503223, 0.09655541, 2.2356535, 0.36340526, 3.0282965, 3.8906553, 0.82332112];
    for age in ["Age", "relevel(Age, ref = \"F2\")", "ordered(Age)"] {
        let model = fit("quine", &format!("log(Days + 1) ~ Eth * Sex * {age}"), "normal");
        assert_close(statistics(&terms("quine", &model, Wald, TermsType::Three)), &expected, 1e-6);
    }
}

#[test]
fn an_empty_cell_or_a_collinear_column_takes_degrees_of_freedom_away() {
    let model = fit("quine", "Days ~ Age * Lrn + Eth", "poisson");
    let two = terms("quine", &model, Lr, TermsType::Two);
    assert_close(statistics(&two), &[174.752341, 37.759512, 165.871276, 3.674858], 1e-6);
    assert_close(two.iter().map(|test| test.df), &[3.0, 1.0, 1.0, 2.0], 0.0);
    assert_eq!(terms("quine", &model, Wald, TermsType::Three)[0].statistic, None);

    let model = fit("mtcars", "mpg ~ wt + hp + I(wt + hp) + qsec", "normal");
    let two = terms("mtcars", &model, Wald, TermsType::Two);
    assert_close(two.iter().map(|test| test.df), &[0.0, 0.0, 0.0, 1.0], 0.0);
}

#[test]
fn a_curved_hypothesis_has_a_delta_method_and_a_likelihood_ratio() {
    let model = fit("birthwt", BIRTHS, "binomial");
    let ratio = joint(&model, "birthwt", Wald, &["exp(smoke) / age"]).unwrap().difference.unwrap();
    assert_close([ratio.estimate, ratio.std_error], &[-27.5037152, 62.1945907], 1e-6);

    // By optim() with the constraint substituted.
    let model = fit("birthwt", "low ~ smoke + ht", "binomial");
    let product = joint(&model, "birthwt", Lr, &["smoke * ht = 0.5"]).unwrap();
    assert_close([product.statistic], &[0.508917212], 1e-6);
}

#[test]
fn a_parameter_can_be_tested_inside_its_range() {
    let weibull = fit("veteran", "Surv(time, status) ~ karno", "weibull");
    let exponential = fit("veteran", "Surv(time, status) ~ karno", "exponential");
    let rise =
        weibull.fit.criterion.loglik().unwrap() - exponential.fit.criterion.loglik().unwrap();
    assert_close(
        [joint(&weibull, "veteran", Lr, &["sigma = 1"]).unwrap().statistic],
        &[2.0 * rise],
        1e-6,
    );
    assert_refused(joint(&weibull, "veteran", Wald, &["sigma = 0"]), "not inside the range");
}

#[test]
fn what_cannot_be_tested_is_refused() {
    let model = fit("birthwt", BIRTHS, "binomial");
    for (equations, words) in [
        (&["age = 0", "2 * age = 1"][..], "leave one out"),
        (&["agee = 0"], "did you mean `age`"),
        (&["age > 0"], "equation"),
        (&["1 = 2"], "needs a coefficient"),
        (&["log(age) = 0"], "not a finite number"),
    ] {
        assert_refused(joint(&model, "birthwt", Wald, equations), words);
    }
    let age = Hypothesis::joint(&["age = 0"]);
    assert_refused(model.test(&age, Lr, None), "--data");
    let births = example("birthwt");
    let mixed_up =
        births.clone().with_column("lwt", reversed(&births).column("lwt").unwrap().clone());
    assert_refused(model.test(&age, Lr, Some(&mixed_up.unwrap())), "`lwt` differ");

    let robust = fit_with("birthwt", BIRTHS, "binomial", json!({"settings.vcov": "hc0"}));
    assert_refused(joint(&robust, "birthwt", Lr, &["age = 0"]), "--kind wald");
    let few =
        fit_with("birthwt", BIRTHS, "binomial", json!({"regression.rows.clusters": ["race"]}));
    assert_refused(joint(&few, "birthwt", Wald, &["age = 0", "lwt = 0", "smoke = 0"]), "clusters");
}
