//! Predictions, residuals and draws.

use loglik::inference::{
    Band, GroupEffects, PredictOptions, ResidualKind, ResidualOptions, Scale, Unseen,
};
use serde_json::json;

use crate::*;

fn with(interval: Band) -> PredictOptions {
    PredictOptions { interval: Some(interval), ..PredictOptions::default() }
}

fn of_kind(kind: ResidualKind) -> ResidualOptions {
    ResidualOptions { kind: Some(kind), ..ResidualOptions::default() }
}

#[test]
fn predictions_agree_with_predict_in_r() {
    let new = csv("age,lwt,smoke,race\n25,120,1,3\n25,NA,1,3\n");
    let logit = fit("birthwt", BIRTHS, "binomial").predict(&new, &with(Band::Confidence)).unwrap();
    assert_close(logit.estimate, &[0.542770904, f64::NAN], 1e-7);
    assert_close(logit.limits.unwrap().std_error, &[0.105332089, f64::NAN], 1e-7);

    let linear = fit("mtcars", CARS, "normal");
    let limits =
        linear.predict(&csv("wt,cyl,hp\n3,6,110"), &with(Band::Prediction)).unwrap().limits;
    assert_close(
        limits.iter().flat_map(|x| [x.conf_low[0], x.conf_high[0]]),
        &[15.2211275, 25.572573],
        1e-7,
    );

    let zeros =
        fit_with("quine", "Days ~ Eth + Sex", "poisson", json!({"regression.zero": "~ Eth"}));
    let overall = zeros.predict(&csv("Eth,Sex\nN,M"), &with(Band::Confidence)).unwrap();
    assert_close(
        [overall.estimate[0], overall.limits.unwrap().std_error[0]],
        &[13.6547078, 0.7526364],
        1e-5,
    );
}

#[test]
fn an_ordinal_model_predicts_each_level_as_clm_does() {
    let (model, new) =
        (fit("wine", "rating ~ temp + contact", "ordinal"), csv("temp,contact\nwarm,no"));
    let chances = model.predict(&new, &with(Band::Confidence)).unwrap();
    assert_eq!(chances.levels, ["1", "2", "3", "4", "5"]);
    assert_close(
        chances.estimate,
        &[0.02088771, 0.20141572, 0.50157554, 0.20049402, 0.07562701],
        1e-6,
    );
    let errors = [0.01319147, 0.07233205, 0.07498381, 0.06761012, 0.03777829];
    assert_close(chances.limits.unwrap().std_error, &errors, 1e-5);
}

#[test]
fn an_ordinal_link_is_the_plain_linear_predictor() {
    let model = fit("wine", "rating ~ response:bottle", "ordinal");
    let options = PredictOptions { scale: Scale::Link, ..with(Band::Confidence) };
    let link = model.predict(&csv("response,bottle\n1,1"), &options).unwrap();
    let slope = model.fit.coefficient("response:bottle").unwrap().summary;
    let found = [link.estimate[0], link.limits.unwrap().std_error[0]];
    assert_close(found, &[slope.estimate.unwrap(), slope.std_error.unwrap()], 1e-6);
}

#[test]
fn a_row_that_needs_an_empty_cell_or_a_new_level_has_no_prediction() {
    let (model, new) =
        (fit("quine", "Days ~ Age * Lrn", "poisson"), csv("Age,Lrn\nF3,SL\nF3,AL\nF9,AL"));
    assert_refused(model.predict(&new, &PredictOptions::default()), "F9");
    let options = PredictOptions { unseen: Unseen::Null, ..PredictOptions::default() };
    let estimates = model.predict(&new, &options).unwrap().estimate;
    assert_eq!(Vec::from_iter(estimates.iter().map(|x| x.is_nan())), [true, false, true]);
}

/// Far from the data the error of the mean matters: plain quantiles would cover too little.
#[test]
fn a_prediction_interval_allows_for_the_error_of_the_mean() {
    let model = fit("mtcars", "mpg ~ wt", "lognormal");
    let limits = model.predict(&csv("wt\n9"), &with(Band::Prediction)).unwrap().limits.unwrap();
    let options = PredictOptions { scale: Scale::Link, ..with(Band::Confidence) };
    let link = model.predict(&csv("wt\n9"), &options).unwrap();
    let sigma = model.fit.parameter("sigma").unwrap().summary.estimate.unwrap();
    let margin = 1.959963984540054 * sigma.hypot(link.limits.unwrap().std_error[0]);
    let exact = [-margin, margin].map(|margin| (link.estimate[0] + margin).exp());
    assert_close([limits.conf_low[0], limits.conf_high[0]], &exact, 1e-7);

    // Quantiles of the Poisson mixed over a lognormal mean, by integrate().
    let counts = fit("mtcars", "carb ~ hp", "poisson");
    let limits =
        counts.predict(&csv("hp\n100\n500"), &with(Band::Prediction)).unwrap().limits.unwrap();
    assert_eq!((limits.conf_low, limits.conf_high), (vec![0.0, 6.0], vec![5.0, 47.0]));
}

#[test]
fn excess_zeros_do_not_blur_a_prediction_interval() {
    let count = |row: u32| {
        f64::from(u32::from(row % 5 > 1))
            * (5000.0 * (0.3 * f64::from(row / 10).sin()).exp()).round()
    };
    let (y, g): (Vec<f64>, Vec<f64>) =
        (0..100).map(|row| (count(row), f64::from(row / 10))).unzip();
    let rows = Table::new([("y", y.into()), ("g", g.into())]).unwrap();
    let model =
        spec("y ~ 1 + (1 | g)", "poisson", json!({"regression.zero": "~ 1"})).fit(&rows).unwrap();
    let options = PredictOptions { effects: GroupEffects::Population, ..with(Band::Prediction) };
    let high = model.predict(&csv("g\n0"), &options).unwrap().limits.unwrap().conf_high[0];
    // So large a count is lognormal to four digits, and 2.5% of all rows is 1 in 24 of these.
    let (mean, sd) =
        (model.fit.coefficients[0].summary, model.fit.parameters[0].summary.estimate.unwrap());
    let spread = sd.hypot(mean.std_error.unwrap()).hypot(high.sqrt().recip());
    assert_close([high], &[(mean.estimate.unwrap() + 1.731664396 * spread).exp()], 5e-4);
}

#[test]
fn a_marginal_mean_under_the_log_link_is_lognormal() {
    let model = fit("cbpp", "incidence ~ period + (1 | herd)", "poisson");
    let at = |effects| {
        let options = PredictOptions { effects, ..with(Band::Confidence) };
        model.predict(&csv("period\n2"), &options).unwrap()
    };
    let (population, marginal) = (at(GroupEffects::Population), at(GroupEffects::Marginal));
    let sd = model.fit.parameter("sd").unwrap().summary.estimate.unwrap();
    assert_close([marginal.estimate[0]], &[population.estimate[0] * (0.5 * sd * sd).exp()], 1e-9);

    let formula = "exp(`(Intercept)` + 2 * period + `sd((Intercept) | herd)`^2 / 2)";
    let hypothesis = loglik::inference::Hypothesis::joint(&[formula]);
    let delta = model.test(&hypothesis, loglik::inference::TestKind::Wald, None).unwrap();
    let expected = delta.tests[0].difference.unwrap().std_error.unwrap();
    assert_close(marginal.limits.unwrap().std_error, &[expected], 1e-6);
}

#[test]
fn a_mixed_model_s_interval_has_the_degrees_of_freedom_of_its_mean() {
    let model = fit("sleepstudy", "Reaction ~ Days + (1 | Subject)", "normal");
    let options = PredictOptions { effects: GroupEffects::Population, ..with(Band::Confidence) };
    let limits = model.predict(&csv("Days\n0"), &options).unwrap().limits.unwrap();
    let intercept = model.fit.coefficient("(Intercept)").unwrap().summary;
    assert_close([intercept.conf_low], &limits.conf_low, 1e-9);
}

#[test]
fn residuals_agree_with_those_of_lm_and_glm() {
    let cars = example("mtcars");
    let first = |model: &Fitted, kind| {
        let all = model.residuals(&cars, &of_kind(kind)).unwrap();
        [all.residual[0], all.leverage.unwrap()[0], all.cooks_distance.unwrap()[0]]
    };
    let linear = fit("mtcars", CARS, "normal");
    assert_close(
        first(&linear, ResidualKind::Pearson),
        &[-0.6299011713, 0.4796874566, 0.0185447281],
        1e-8,
    );
    let gamma = fit("mtcars", "mpg ~ wt + hp", "gamma");
    assert_close(
        first(&gamma, ResidualKind::Pearson),
        &[-0.08938145, 0.04427691, 0.009694315],
        1e-6,
    );
    assert_close([first(&gamma, ResidualKind::Deviance)[0]], &[-0.09219257601], 1e-6);

    let rows = gamma.residuals(&reversed(&cars), &ResidualOptions::default()).unwrap();
    assert_close(
        [rows.loglik.unwrap().iter().sum::<f64>()],
        &[gamma.fit.criterion.loglik().unwrap()],
        1e-9,
    );
    let other =
        gamma.residuals(&cars.select(&[0, 1, 2, 3, 4]), &ResidualOptions::default()).unwrap();
    assert!(rows.leverage.is_some() && other.leverage.is_none());
}

#[test]
fn quantile_residuals_of_a_model_s_own_draws_are_standard_normal() {
    let models = [
        ("birthwt", "low", "low ~ lwt", "binomial", json!({})),
        ("quine", "Days", "Days ~ Eth", "negbin", json!({"regression.zero": "~ 1"})),
        ("wine", "rating", "rating ~ temp", "ordinal", json!({})),
        (
            "mtcars",
            "mpg",
            "mpg ~ wt",
            "normal",
            json!({"regression.family.censoring": {"limits": {"below": 17, "above": null}}}),
        ),
    ];
    for (data, response, formula, family, options) in models {
        let (model, table) = (fit_with(data, formula, family, options), example(data));
        let many = table.select(&Vec::from_iter((0..4000).map(|row| row % table.rows() as u32)));
        let simulation = model.simulate(&many, 7).unwrap();
        let label =
            |&y: &f64| simulation.levels().get(y as usize).map_or(y, |x| x.parse().unwrap());
        let draws: Vec<f64> = simulation.draw(1).unwrap().iter().map(label).collect();
        // A fresh table, so that each row has a number of its own.
        let columns = many.names().iter().cloned().zip(many.columns().iter().cloned());
        let drawn = Table::new(columns).unwrap().with_column(response, draws).unwrap();
        let residuals = model.residuals(&drawn, &ResidualOptions::default()).unwrap().residual;
        let moment = |power| residuals.iter().map(|z| z.powi(power)).sum::<f64>() / 4000.0;
        assert!(moment(1).abs() < 0.06 && (moment(2) - 1.0).abs() < 0.08, "{family}");
    }
}

#[test]
fn draws_repeat_with_their_seed_and_count_successes() {
    let herds = example("cbpp");
    let model = fit("cbpp", "cbind(incidence, size - incidence) ~ period + (1 | herd)", "binomial");
    let draw = |seed, number| model.simulate(&herds, seed).unwrap().draw(number).unwrap();
    assert!(draw(1, 1) == draw(1, 1) && draw(1, 1) != draw(1, 2) && draw(1, 1) != draw(2, 1));
    let sizes = herds.column("size").unwrap().numbers().unwrap().values().clone();
    assert!(draw(1, 1).iter().zip(sizes.iter()).all(|(y, size)| y.fract() == 0.0 && y <= size));
    assert!(draw(1, 1).iter().any(|&y| y > 1.0));
}
