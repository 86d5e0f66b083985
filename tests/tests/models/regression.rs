//! Independent rows against R 4.5's `glm` and `lm`, and against closed forms.

use loglik::likelihood::{Code, Problem};
use loglik::optim::check_derivatives;
use loglik::{Kind, Link, Method, Spec, Table, Vcov};

use crate::*;

#[test]
fn generalised_linear_models_agree_with_r() {
    let probit =
        with(Spec::new("low ~ lwt + smoke").family(Kind::Binomial).link(Link::Probit), |spec| {
            spec.settings.vcov = Some(Vcov::Expected)
        });
    let weighted =
        with(Spec::new("mpg ~ wt + hp"), |spec| spec.regression.rows.weights = Some("gear".into()));
    let cases = [
        (
            "birthwt",
            probit,
            "lwt",
            [-0.00796902215377, 0.00350473910788, 224.223611751, 234.671996193],
        ),
        (
            "warpbreaks",
            Spec::new("breaks ~ wool + tension").family(Kind::Poisson),
            "wool[B]",
            [-0.2059884426386, 0.0515712427836, 210.391888762, 297.372211805],
        ),
        (
            "mtcars",
            Spec::new("mpg ~ wt + hp").family(Kind::Gamma),
            "wt",
            [-0.1969867714956, 0.0281536152348, 0.368160828198, 2.735289650285],
        ),
        (
            "mtcars",
            weighted,
            "wt",
            [-4.089200570716, 0.618740899806, 704.8314517776, 4255.4946610169],
        ),
    ];
    for (data, spec, term, want) in cases {
        let model = spec.fit(&example(data)).unwrap();
        let deviances =
            [model.fit.statistics.deviance, model.fit.statistics.null_deviance].map(Option::unwrap);
        assert_close(&[estimated(&model, term), deviances].concat(), &want, 1e-7);
    }
}

#[test]
fn a_deviance_needs_no_null_model() {
    let spec = Spec::new("low ~ 0 + factor(race)").family(Kind::Binomial).link(Link::Log);
    let fit = spec.fit(&example("birthwt")).unwrap().fit;
    assert_close(
        &[fit.statistics.deviance.unwrap()],
        &[-2.0 * fit.criterion.loglik().unwrap()],
        1e-12,
    );
    assert_eq!(fit.statistics.null_deviance, None);
}

#[test]
fn the_restricted_likelihood_of_independent_rows_agrees_with_r() {
    let model = Spec::new("mpg ~ wt + hp").method(Method::Reml).fit(&example("mtcars")).unwrap();
    assert_close(&[model.fit.criterion.loglik().unwrap()], &[-77.8737650151], 1e-10);
}

#[test]
fn every_likelihood_has_the_derivatives_of_its_value() {
    let table = simulated::table(20, 2);
    let plain = Kind::ALL
        .into_iter()
        .filter(|&kind| kind != Kind::Ising)
        .map(|kind| Spec::new(simulated::formula(kind, "")).family(kind));
    let parts = with(Spec::new("count ~ x * f").family(Kind::Negbin), |spec| {
        (spec.regression.scale, spec.regression.zero) =
            (Some("~ f".into()), Some("~ z + f".into()));
        spec.regression.rows.frequency = Some("n".into());
    });
    for spec in plain.chain([parts]) {
        let problem = Problem::new(&spec.regression.parse(table.names()).unwrap(), &table).unwrap();
        let theta: Vec<f64> = problem
            .likelihood()
            .start()
            .iter()
            .zip(0..)
            .map(|(start, j)| start + 0.05 * f64::from(j).sin())
            .collect();
        let discrepancy = check_derivatives(&problem.likelihood(), &theta);
        assert!(discrepancy.largest() < 1e-6, "{}: {discrepancy:?}", spec.regression.family.kind);
    }
}

#[test]
fn every_family_recovers_the_parameters_of_its_own_draws() {
    let (small, large) = (simulated::table(50, 9), simulated::table(500, 10));
    for family in Kind::ALL.into_iter().filter(|&kind| kind != Kind::Ising) {
        let spec = Spec::new(simulated::formula(family, "")).family(family).method(Method::Ml);
        let truth = spec.fit(&small).unwrap();
        let drawn = truth.simulate(&large, 1).unwrap().draw(1).unwrap();
        let response = spec.regression.formula.split(' ').next().unwrap();
        let found = spec.fit(&large.clone().with_column(response, drawn).unwrap()).unwrap();
        let summaries = |fit: &loglik::Fit| {
            let coefficients = fit.coefficients.iter().map(|coefficient| coefficient.summary);
            coefficients
                .chain(fit.parameters.iter().map(|parameter| parameter.summary))
                .collect::<Vec<_>>()
        };
        for (truth, found) in summaries(&truth.fit).into_iter().zip(summaries(&found.fit)) {
            let error = found.estimate.unwrap() - truth.estimate.unwrap();
            assert!(
                error.abs() < 4.0 * found.std_error.unwrap(),
                "{family}: {found:?} is not {truth:?}"
            );
        }
    }
}

#[test]
fn a_polynomial_in_raw_years_is_the_orthogonal_one() {
    let years: Vec<f64> = (1950..2020).map(f64::from).collect();
    let y: Vec<f64> = years.iter().map(|year| (year / 9.0).sin()).collect();
    let table = Table::new([("year", years.into()), ("y", y.into())]).unwrap();
    let fit = |formula| Spec::new(formula).fit(&table).unwrap();
    let (raw, orthogonal) = (fit("y ~ year + I(year^2) + I(year^3)"), fit("y ~ poly(year, 3)"));
    assert!(raw.fit.diagnostics.is_empty());
    assert_close(
        &[summary(&raw, "I(year^3)").statistic.unwrap()],
        &[summary(&orthogonal, "poly(year, 3)3").statistic.unwrap()],
        1e-7,
    );
}

#[test]
fn the_later_of_collinear_columns_is_dropped_and_named() {
    let cars = example("mtcars");
    let model = Spec::new("mpg ~ wt + hp + I(2 * wt - hp + 1)").fit(&cars).unwrap();
    let [found] = &model.fit.diagnostics[..] else { panic!("{model}") };
    assert_eq!(
        (found.code, &found.terms[..]),
        (Code::Collinear, &["I(2 * wt - hp + 1)".to_owned()][..])
    );
    assert!(found.message.contains("`(Intercept)`, `wt` and `hp`"), "{}", found.message);
    assert_close(
        &estimates(&model),
        &estimates(&Spec::new("mpg ~ wt + hp").fit(&cars).unwrap()),
        1e-10,
    );
}

#[test]
fn a_constraint_equals_the_model_with_it_substituted() {
    let births = example("birthwt");
    let constrained = |constraints: &[&str]| {
        with(Spec::new("low ~ age + smoke + ui").family(Kind::Binomial), |spec| {
            spec.settings.constraints = constraints.iter().map(|&text| text.into()).collect()
        })
    };
    let model = constrained(&["smoke = 2 * ui", "age >= 0"]).fit(&births).unwrap();
    let smaller = Spec::new("low ~ I(2 * smoke + ui)").family(Kind::Binomial).fit(&births).unwrap();
    assert_close(&estimated(&model, "ui"), &estimated(&smaller, "I(2 * smoke + ui)"), 1e-7);
    assert_eq!(
        (summary(&model, "age").estimate, summary(&model, "age").p_value),
        (Some(0.0), None)
    );
    assert_refused(
        &constrained(&["age <= 9", "ui >= 1", "ui + smoke <= 0", "smoke = 0"]),
        &births,
        "`ui >= 1`, `ui + smoke <= 0` and `smoke = 0`",
    );
}

#[test]
fn a_column_that_the_dot_loses_is_not_read() {
    let model = Spec::new("breaks ~ . - tension").fit_file("example:warpbreaks").unwrap();
    assert_eq!(model.fit.coefficients.len(), 2);
}

#[test]
fn bad_requests_name_the_fault() {
    let births = example("birthwt");
    let binomial = |formula| Spec::new(formula).family(Kind::Binomial);
    assert_refused(&binomial("race ~ age"), &births, "`race` is 2 in row 1");
    assert_refused(
        &with(binomial("low ~ age"), |spec| spec.regression.scale = Some("~ 1".into())),
        &births,
        "not identified",
    );
    assert_refused(
        &with(binomial("low ~ age"), |spec| spec.regression.rows.filter = Some("age > 99".into())),
        &births,
        "no rows are left",
    );
    assert_refused(&binomial("low ~ age").method(Method::Reml), &births, "use --method ml");
    let ids: Vec<f64> = (0..24_000).map(|row| f64::from(row / 2)).collect();
    let wide = Table::new([("id", ids.clone().into()), ("y", ids.into())]).unwrap();
    assert_refused(&Spec::new("y ~ factor(id)"), &wide, "the limit is");
}

/// A quarter of the rows lie far off in both x and y, so that least squares has a falling line.
#[test]
fn heavy_tails_see_past_a_cluster_of_leverage() {
    for seed in (1..9).map(f64::from) {
        let point = |row: u32| {
            let [x, noise] = [0.11, 0.37]
                .map(|rate| (f64::from(row * row) * rate + seed * f64::from(row)).sin());
            if row.is_multiple_of(4) {
                (0.3 * x - 3.0, 8.0 + 0.2 * noise)
            } else {
                (x, 1.0 + 0.5 * x + 0.3 * noise)
            }
        };
        let (x, y): (Vec<f64>, Vec<f64>) = (0..120).map(point).unzip();
        let rows = Table::new([("x", x.into()), ("y", y.into())]).unwrap();
        let model = Spec::new("y ~ x").family(Kind::StudentT).fit(&rows).unwrap();
        assert_close(&estimates(&model), &[1.0, 0.5], 0.35);
    }
}
