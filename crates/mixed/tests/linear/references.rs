//! Values from nlme, lme4, lmerTest and pbkrtest, and for Matérn from a dense likelihood in R.

use loglik_correlation::{Dependence, Kind};
use loglik_likelihood::{Estimator, Model, Refit};
use loglik_linalg::Matrix;
use loglik_mixed::linear::Ddf;
use loglik_optim::Constraint;

use crate::*;

#[test]
fn slopes_with_dropouts_by_both_degrees_of_freedom() {
    let cases = [
        (
            Ddf::Satterthwaite,
            [8.8072593977, 1.7651885583, 15.438807616],
            [13.897563328, 1.1122492211],
        ),
        (
            Ddf::KenwardRoger,
            [8.8072593977, 1.8082636696, 13.971860902],
            [13.936974114, 0.96444044827],
        ),
    ];
    for (ddf, days, arms) in cases {
        let case = Case::new("Reaction ~ Days + factor(g) + (Days | Subject)")
            .with(|case| case.options.ddf = Some(ddf));
        let (fit, model, _) = case.try_fit(&dropouts()).unwrap();
        assert_near(&[loglik(&fit)], &[-633.87302772], 1e-10);
        assert_near(&row(&fit, "Days"), &days, 1e-5);
        let rows: Vec<_> = fit.coefficients[2..]
            .iter()
            .map(|arm| arm.estimand.dense_weights(fit.theta.len()))
            .collect();
        let contrasts = Matrix::from_columns(fit.theta.len(), &rows).transpose();
        let precision =
            loglik_linalg::Cholesky::new(&contrasts.around(fit.covariance.as_ref().unwrap()))
                .unwrap()
                .inverse();
        let reference = model.denominator(&fit, &contrasts).unwrap();
        assert_near(
            &[
                reference.df,
                reference.scale * precision.quadratic_form(&contrasts.times(&fit.theta)) / 3.0,
            ],
            &arms,
            1e-5,
        );
    }
}

#[test]
fn predicted_effects_have_their_conditional_deviations() {
    let fit = Case::new("Reaction ~ Days + factor(g) + (Days | Subject)")
        .with(|case| case.options.effects = true)
        .fit(&dropouts());
    let found: Vec<f64> = fit.random_effects[..2]
        .iter()
        .flat_map(|effect| [effect.estimate, effect.std_error.unwrap()])
        .collect();
    assert_eq!((fit.random_effects.len(), &fit.random_effects[1].level[..]), (36, "308"));
    assert_near(&found, &[-14.120913913, 12.3130043571, -2.119297052, 5.1327120145], 1e-5);
}

#[test]
fn unbalanced_crossed_factors() {
    let fit = Case::new("Reaction ~ 1 + (1 | Subject) + (1 | Days)").fit(&dropouts());
    assert_near(&[loglik(&fit)], &[-677.48462818], 1e-10);
    assert_near(&row(&fit, "(Intercept)"), &[295.85810899, 12.529612156, 20.040786791], 1e-5);
    let deviations =
        estimates(&fit, &["sd((Intercept) | Subject)", "sd((Intercept) | Days)", "sigma"]);
    assert_near(&deviations, &[34.251642069, 28.763285060, 29.501390659], 1e-6);
}

#[test]
fn profiles_fall_by_the_critical_value_at_the_reference_limits() {
    let (fit, _, estimator) = Case::new("Reaction ~ Days + (Days | Subject)")
        .ml()
        .try_fit(&example("sleepstudy"))
        .unwrap();
    let limits = [
        [14.381466, 37.715952],
        [3.801165, 8.753385],
        [-0.481501, 0.684986],
        [22.898266, 28.857997],
        [7.358653, 13.575919],
    ];
    let estimands = fit
        .parameters
        .iter()
        .map(|parameter| &parameter.estimand)
        .chain([&fit.coefficients[1].estimand]);
    for (estimand, limit) in
        estimands.zip(limits).flat_map(|(estimand, ends)| ends.map(|end| (estimand, end)))
    {
        let constraints = [Constraint::equality(
            estimand.dense_weights(fit.theta.len()),
            estimand.transform.predictor(limit),
        )];
        let held = estimator.refit(&Refit::new(&fit.theta, &constraints)).unwrap();
        assert!(held.converged);
        assert_near(
            &[2.0 * (loglik(&fit) - held.value.unwrap()), estimand.value(&held.theta)],
            &[3.841459, limit],
            3e-4,
        );
    }
}

#[test]
fn random_effects_with_autoregressive_errors() {
    let (table, ar1) = (example("sleepstudy"), Dependence::within(Kind::Ar1, "Subject").at("Days"));
    let fit = Case::new("Reaction ~ Days + (1 | Subject)")
        .corr(ar1.clone())
        .with(|case| case.options.effects = true)
        .fit(&table);
    assert_near(&[loglik(&fit)], &[-868.09553178], 1e-9);
    assert_near(&row(&fit, "Days"), &[10.466873695, 1.3440801552], 1e-4);
    assert_near(
        &estimates(&fit, &["sd((Intercept) | Subject)", "sigma", "rho"]),
        &[31.713580383, 37.637335571, 0.65313329448],
        1e-4,
    );
    assert_near(&[fit.random_effects[0].estimate], &[31.271340844], 1e-4);
    let fit = Case::new("Reaction ~ Days + (Days || Subject)").corr(ar1).ml().fit(&table);
    assert_near(&[loglik(&fit)], &[-867.34374155], 1e-9);
    assert_near(
        &estimates(&fit, &["sd(Days | Subject)", "sigma", "rho"]),
        &[5.5042665838, 29.364129121, 0.44779887319],
        1e-4,
    );
}

#[test]
fn a_variance_for_each_time() {
    let visits = |kind| varying(Dependence::within(kind, "Subject").at("age"));
    let fit = Case::new("distance ~ age + (1 | Subject)")
        .corr(visits(Kind::Independence))
        .fit(&example("orthodont"));
    assert_near(&[loglik(&fit)], &[-223.11436217], 1e-9);
    assert_near(
        &estimates(&fit, &["sigma(8)", "sigma(10)"]),
        &[1.5720791145, 1.5720791145 * 0.78464240932],
        1e-4,
    );

    let fit = Case::new("distance ~ age * Sex")
        .corr(visits(Kind::Unstructured))
        .fit(&example("orthodont"));
    assert_near(&[loglik(&fit)], &[-212.2734001], 1e-9);
    assert_near(
        &estimates(&fit, &["sigma(8)", "rho(8, 14)", "rho(10, 12)"]),
        &[2.3292125831, 0.52203926206, 0.58060643547],
        1e-4,
    );

    let days = varying(Dependence::within(Kind::Exchangeable, "Subject").at("Days"));
    let fit = Case::new("Reaction ~ Days").corr(days).fit(&example("sleepstudy"));
    assert_near(&[loglik(&fit)], &[-874.02457088], 1e-9);
    assert_near(&row(&fit, "Days"), &[9.7203743363, 0.95108459773], 1e-4);
}

#[test]
fn matern_fields() {
    let cases = [
        (
            None,
            -673.60911872,
            [6.7700071, 7.6184086, 18.717915],
            [2.3637067, 3.0457448, 2.0506177],
            [-0.1839001, 0.17916709],
        ),
        (
            Some(2.5),
            -673.67162086,
            [6.0964234, 4.4684779, 18.906522],
            [1.6577012, 1.2798167, 2.0574305],
            [-0.1804928, 0.15641736],
        ),
    ];
    for (smoothness, value, expected, errors, slope) in cases {
        let field =
            Dependence { smoothness, ..Dependence::over(Kind::Matern, ["latitude", "longitude"]) };
        let fit = Case::new("yield ~ latitude")
            .corr(field)
            .with(|case| case.settings.starts = Some(1))
            .fit(&example("wheat2"));
        assert_near(&[loglik(&fit)], &[value], 1e-9);
        assert_near(&estimates(&fit, &["sigma", "range", "nugget"]), &expected, 1e-4);
        assert_near(
            &["sigma", "range", "nugget"].map(|name| parameter(&fit, name).std_error.unwrap()),
            &errors,
            1e-3,
        );
        assert_near(&row(&fit, "latitude"), &slope, 1e-4);
    }
}

#[test]
fn a_field_that_starts_from_tiles_ends_at_its_own_maximum() {
    let u = |row: usize| (row % 26) as f64 + 0.4 * (row as f64).sin();
    let v = |row: usize| (row / 26) as f64 + 0.4 * (3.0 * row as f64).cos();
    let y = |row: usize| {
        (u(row) / 2.0 + (v(row) / 3.0).sin()).sin()
            + (v(row) / 2.0).cos()
            + ((row * row) as f64 * 0.77).sin()
    };
    let table =
        with_numbers(with_numbers(with_numbers(Table::with_rows(520), "u", u), "v", v), "y", y);
    let fit = Case::new("y ~ 1").corr(Dependence::over(Kind::Exponential, ["u", "v"])).fit(&table);
    // By nlminb on the restricted likelihood.
    assert_near(&[loglik(&fit)], &[-629.476179], 1e-8);
    assert_near(&estimates(&fit, &["range", "sigma", "nugget"]), &[15.656, 1.5933, 0.3877], 1e-3);
}
