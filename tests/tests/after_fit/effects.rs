//! Marginal effects and least-squares means.

use loglik::inference::{
    Adjust, Contrasts, GroupEffects, MarginsOptions, MeansOptions, PredictOptions,
};
use serde_json::json;

use crate::*;

fn margins(model: &Fitted, table: &Table) -> (Vec<Option<f64>>, Vec<Option<f64>>) {
    let effects = model.margins(table, &MarginsOptions::default()).unwrap().effects;
    effects.iter().map(|effect| (effect.summary.estimate, effect.summary.std_error)).unzip()
}

#[test]
fn margins_agree_with_avg_slopes() {
    let births = example("birthwt");
    let (estimates, errors) = margins(&fit("birthwt", BIRTHS, "binomial"), &births);
    assert_close(
        estimates,
        &[-0.004309497, -0.002752988, 0.20483827, 0.24293028, 0.16423520],
        1e-6,
    );
    assert_close(errors, &[0.006565722, 0.001257081, 0.07351995, 0.10595205, 0.07870317], 1e-5);

    let (estimates, errors) =
        margins(&fit("birthwt", "race ~ lwt + smoke", "multinomial"), &births);
    let expected = [0.002691277, 0.002229956, -0.004921233, 0.33414841, -0.00060255, -0.33354585];
    assert_close(estimates, &expected, 1e-4);
    assert_close(
        errors,
        &[0.0012012848, 0.0006673171, 0.0012290147, 0.06868872, 0.0501896, 0.05960276],
        1e-4,
    );

    let zeros =
        fit_with("quine", "Days ~ Eth + Sex", "poisson", json!({"regression.zero": "~ Eth"}));
    let (estimates, errors) = margins(&zeros, &example("quine"));
    assert_close(estimates, &[-8.952534234, 3.417373565], 1e-5);
    assert_close(errors, &[0.8889597141, 0.6872648276], 1e-5);
}

/// A row at zero moves by a tiny step, which would magnify any noise in a gradient.
#[test]
fn a_slopes_error_does_not_depend_on_where_its_column_is_zero() {
    let table = example("ohio");
    let ages = table.column("age").unwrap().numbers().unwrap().values();
    let later = Vec::from_iter(ages.iter().map(|age| age + 9.0));
    let later = table.clone().with_column("age", later).unwrap();
    let written = loglik::CustomSpec::new("resp ~ bernoulli(plogis(a + b * age))");
    let written = Spec::custom(written).start([("a", 0.0), ("b", 0.0)]);
    for model in [spec("resp ~ age + (age | id)", "binomial", json!({})), written] {
        let [found, expected] =
            [&table, &later].map(|table| margins(&model.fit(table).unwrap(), table).1);
        assert_close(found, &[expected[0].unwrap()], 1e-6);
    }
}

#[test]
fn a_mean_that_is_finite_by_way_of_infinity_keeps_its_error() {
    let curve = loglik::CustomSpec::new("mpg ~ normal(a + d * am + b / (1 + c / wt), s)");
    let start = [("a", 50.0), ("d", 0.0), ("b", -50.0), ("c", 2.0), ("s", 3.0)];
    let model = Spec::custom(curve).start(start).fit(&example("mtcars")).unwrap();
    let at_zero = MarginsOptions { at: vec![("wt".into(), "0".into())], ..Default::default() };
    let effects = model.margins(&example("mtcars"), &at_zero).unwrap().effects;
    let found = effects.iter().find(|effect| effect.term == "am").unwrap().summary.std_error;
    assert_close([found], &[model.fit.coefficient("d").unwrap().summary.std_error.unwrap()], 1e-6);
}

#[test]
fn the_formula_for_a_plain_slope_equals_the_differences() {
    let cases = [
        ("birthwt", "low ~ {} + smoke", "lwt", "binomial", json!({})),
        (
            "birthwt",
            "ftv ~ {} + smoke",
            "lwt",
            "ordinal",
            json!({"regression.rows.filter": "ftv < 3"}),
        ),
        ("birthwt", "ftv ~ {}", "age", "poisson", json!({"regression.hurdle": "~ age"})),
        (
            "cbpp",
            "cbind(incidence, size - incidence) ~ {} + (1 | herd)",
            "period",
            "binomial",
            json!({}),
        ),
    ];
    for (data, formula, column, family, options) in cases {
        let of = |term: &str| {
            let model = fit_with(data, &formula.replace("{}", term), family, options.clone());
            let (estimates, errors) = margins(&model, &example(data));
            Vec::from_iter(estimates.into_iter().chain(errors).flatten())
        };
        assert_close(of(column), &of(&format!("I({column})")), 1e-5);
    }
}

#[test]
fn a_margin_is_the_change_of_the_average_prediction() {
    let cases = [
        ("mcycle", "accel ~ ns(times, df = 6)", "times", "normal"),
        ("mtcars", "mpg ~ s(hp, k = 5) + s(wt, k = 4)", "hp", "gamma"),
        ("mtcars", "mpg ~ te(wt, hp, k = 3)", "wt", "normal"),
        ("mtcars", "carb ~ log(hp) * wt + offset(log(hp))", "hp", "poisson"),
        ("sleepstudy", "I(Reaction > 300) ~ Days + (Days | Subject)", "Days", "binomial"),
    ];
    for (data, formula, column, family) in cases {
        let (model, table) = (fit(data, formula, family), example(data));
        let average = |shift: f64| {
            let values = table.column(column).unwrap().numbers().unwrap().values();
            let moved =
                table.clone().with_column(column, Vec::from_iter(values.iter().map(|x| x + shift)));
            let options = PredictOptions { effects: GroupEffects::Marginal, ..Default::default() };
            model.predict(&moved.unwrap(), &options).unwrap().estimate.iter().sum::<f64>()
                / table.rows() as f64
        };
        assert_close(
            [margins(&model, &table).0[0]],
            &[(average(1e-4) - average(-1e-4)) / 2e-4],
            1e-5,
        );
    }
}

#[test]
fn a_jump_is_no_slope_and_a_dropped_column_leaves_none() {
    let births = example("birthwt");
    let model = fit("birthwt", "bwt ~ age + I(age >= 25) + cut(lwt, c(0, 120, 300))", "normal");
    let slope = model.fit.coefficient("age").unwrap().summary.estimate.unwrap();
    assert_close(margins(&model, &births).0, &[slope, f64::NAN], 1e-7);

    let model = fit("quine", "Days ~ Age * Lrn + Eth", "poisson");
    let missing =
        margins(&model, &example("quine")).0.iter().map(Option::is_none).collect::<Vec<_>>();
    assert_eq!(missing, [false, false, true, true, false]);
}

#[test]
fn a_frequency_counts_as_repeated_rows() {
    let cars = example("mtcars");
    let times = cars.column("carb").unwrap().numbers().unwrap().values().clone();
    let rows = (0..32u32).flat_map(|row| std::iter::repeat_n(row, times[row as usize] as usize));
    let repeated = cars.select(&Vec::from_iter(rows));
    let of = |table: &Table, options| {
        let model = spec("mpg ~ poly(wt, 2) + factor(gear)", "gamma", options).fit(table).unwrap();
        let means = model.means(table, &MeansOptions::of("gear")).unwrap().means;
        let (estimates, errors) = margins(&model, table);
        let all =
            estimates.into_iter().chain(errors).chain(means.iter().map(|x| x.summary.estimate));
        Vec::from_iter(all.flatten())
    };
    assert_close(
        of(&cars, json!({"regression.rows.frequency": "carb"})),
        &of(&repeated, json!({})),
        1e-6,
    );
}

#[test]
fn means_agree_with_emmeans() {
    let (model, table) =
        (fit("warpbreaks", "breaks ~ wool * tension", "normal"), example("warpbreaks"));
    let of = |adjust| {
        let options = MeansOptions {
            contrast: Some(Contrasts::Pairwise),
            adjust,
            ..MeansOptions::of("tension")
        };
        model.means(&table, &options).unwrap()
    };
    let (tukey, holm) = (of(Adjust::Tukey), of(Adjust::Holm));
    assert_close(
        tukey.means.iter().map(|x| x.summary.conf_low),
        &[16.481944, 31.2041662, 21.2041662],
        1e-7,
    );
    let limits_and_p = |contrasts: &[loglik::inference::Contrast]| {
        Vec::from_iter(contrasts.iter().flat_map(|x| [x.summary.conf_low, x.summary.p_value]))
    };
    let expected = [5.90257507, 5.59539222e-4, -4.09742493, 0.404944196, -18.8196472, 0.0228553984];
    assert_close(limits_and_p(&tukey.contrasts), &expected, 1e-5);
    let expected = [5.67539693, 5.81536866e-4, -4.32460307, 0.201545987, -19.0468253, 0.0171042843];
    assert_close(limits_and_p(&holm.contrasts), &expected, 1e-7);

    let ordinal = fit("wine", "rating ~ temp + contact", "ordinal");
    let latent = ordinal.means(&example("wine"), &MeansOptions::of("temp")).unwrap().means;
    let found = latent.iter().flat_map(|x| [x.summary.estimate, x.summary.std_error]);
    assert_close(found, &[-1.3310303, 0.362977321, 1.172071707, 0.345449647], 1e-5);
}

#[test]
fn a_mean_over_an_empty_cell_is_left_out_and_bad_names_are_refused() {
    let (model, table) = (fit("quine", "Days ~ Age * Lrn", "poisson"), example("quine"));
    let means = model.means(&table, &MeansOptions::of("Age")).unwrap().means;
    assert_eq!(
        Vec::from_iter(means.iter().map(|x| x.summary.estimate.is_some())),
        [true, true, true, false]
    );
    let at = |level: &str| MeansOptions {
        at: vec![("Lrn".into(), level.into())],
        ..MeansOptions::of("Age")
    };
    assert!(model.means(&table, &at("AL")).unwrap().means[3].summary.estimate.is_some());
    assert_refused(model.means(&table, &at("XL")), "`AL` and `SL`");
    assert_refused(model.means(&table, &MeansOptions::of("age")), "did you mean `Age`");
}

#[test]
fn the_effect_of_an_additive_factor_is_its_coefficient() {
    let table = example("warpbreaks").select(&Vec::from_iter((0..3000).map(|row| row % 54)));
    let model = spec("breaks ~ wool + tension", "normal", json!({})).fit(&table).unwrap();
    let (estimates, errors) = margins(&model, &table);
    let coefficients = || model.fit.coefficients[1..].iter().map(|x| x.summary);
    assert_close(
        coefficients().map(|x| x.estimate),
        &estimates.into_iter().flatten().collect::<Vec<_>>(),
        1e-9,
    );
    assert_close(
        coefficients().map(|x| x.std_error),
        &errors.into_iter().flatten().collect::<Vec<_>>(),
        1e-9,
    );
}

#[test]
fn a_custom_likelihood_has_the_margins_of_the_same_catalogue_model() {
    let options = json!({
        "custom.expression": "low ~ binomial(1, plogis(a + b * log(lwt) + c * smoke))",
        "settings.start": [["a", 0], ["b", 0], ["c", 0]],
    });
    let models = [
        fit_with("birthwt", "", "normal", options),
        fit("birthwt", "low ~ log(lwt) + smoke", "binomial"),
    ];
    let [custom, usual] = models.map(|model| {
        let (estimates, errors) = margins(&model, &example("birthwt"));
        Vec::from_iter(estimates.into_iter().chain(errors).flatten())
    });
    assert_close(custom, &usual, 1e-5);
}
