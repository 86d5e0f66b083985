//! Likelihoods that the user writes, against the catalogue, R 4's `nls` and certified values.
#![allow(clippy::unwrap_used)]

use loglik::inference::{Band, Hypothesis, PredictOptions, ResidualOptions, TestKind};
use loglik::likelihood::{Code, Divergence, Summary};
use loglik::{CustomSpec, Fit, Fitted, Interval, Kind, Link, Method, Solver, Spec, Table, Vcov};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

fn custom(expression: &str, start: &[(&str, f64)]) -> Spec {
    Spec::custom(CustomSpec::new(expression)).start(start.iter().copied())
}

fn example(name: &str) -> Table {
    Table::read(&format!("example:{name}")).unwrap()
}

fn column(fit: &Fit, field: fn(&Summary) -> Option<f64>) -> Vec<f64> {
    fit.coefficients.iter().filter_map(|coefficient| field(&coefficient.summary)).collect()
}

/// Whether `found` begins with `expected`.
#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * b.abs();
    let all = !expected.is_empty() && found.len() >= expected.len();
    assert!(all && found.iter().zip(expected).all(close), "{found:?} is not {expected:?}");
}

#[track_caller]
fn assert_same(found: &Fit, expected: &Fit) {
    assert_eq!(found.diagnostics, []);
    let fields: [fn(&Summary) -> Option<f64>; 3] =
        [|x| x.estimate, |x| x.std_error, |x| x.conf_low];
    fields.into_iter().for_each(|x| assert_close(&column(found, x), &column(expected, x), 1e-5));
    assert_close(&[found.aic().unwrap()], &[expected.aic().unwrap()], 1e-10);
}

#[test]
fn a_written_probit_is_the_catalogues_under_every_option() {
    let options: [fn(&mut Spec); 9] = [
        |_| (),
        |spec| spec.settings.solver = Solver::Bfgs,
        |spec| spec.settings.vcov = Some(Vcov::Hc1),
        |spec| spec.settings.vcov = Some(Vcov::Opg),
        |spec| spec.regression.rows.clusters = vec!["age".into()],
        |spec| spec.regression.rows.frequency = Some("ftv".into()),
        |spec| spec.regression.rows.filter = Some("race != 2".into()),
        |spec| spec.refinement.interval = Interval::Profile,
        |spec| (spec.refinement.interval, spec.refinement.resamples) = (Interval::Bootstrap, 60),
    ];
    let births = example("birthwt");
    for option in options {
        let mut known = Spec::new("low ~ lwt").family(Kind::Binomial).link(Link::Probit);
        let mut written =
            custom("low * log(p) + (1 - low) * log(1 - p)", &[("a", 0.0), ("b", 0.0)]);
        written.custom.as_mut().unwrap().lets = vec!["p = pnorm(a + b * lwt)".into()];
        [&mut known, &mut written].into_iter().for_each(option);
        assert_same(&written.fit(&births).unwrap().fit, &known.fit(&births).unwrap().fit);
    }
}

#[test]
fn weights_and_least_squares_mean_what_they_do_in_a_regression() {
    let (cars, start) = (example("mtcars"), [("a", 1.0), ("b", 0.0), ("k", 1.0)]);
    let line = "mpg ~ normal(a + b * wt, k)";
    for (text, kind, method, vcov) in [
        (line, Kind::Normal, Method::Ml, None),
        (line, Kind::Normal, Method::LeastSquares, None),
        (line, Kind::Normal, Method::LeastSquares, Some(Vcov::Hc1)),
        ("mpg ~ gamma(k, k / exp(a + b * wt))", Kind::Gamma, Method::Ml, None),
    ] {
        let [written, known] =
            [custom(text, &start), Spec::new("mpg ~ wt").family(kind)].map(|mut spec| {
                (spec.regression.rows.weights, spec.settings.vcov) = (Some("cyl".into()), vcov);
                spec.method(method).fit(&cars).unwrap().fit
            });
        assert_same(&written, &known);
    }
}

#[test]
fn weighted_nonlinear_least_squares_is_that_of_nls() {
    let mut spec =
        custom("mpg ~ normal(a * wt^b, sigma)", &[("a", 1.0), ("b", 1.0), ("sigma", 1.0)]);
    spec.regression.rows.weights = Some("cyl".into());
    let fit = spec.method(Method::LeastSquares).fit(&example("mtcars")).unwrap().fit;
    assert_close(&fit.theta, &[47.7706649439177, -0.8120919864826, 6.263323939126], 1e-7);
    assert_close(&column(&fit, |x| x.std_error), &[3.62492848626402, 0.06983225748395], 1e-6);
    assert_close(&[fit.criterion.loglik().unwrap()], &[-74.632301600377], 1e-10);
    assert!(fit.notes.is_empty() && fit.df == Some(30.0));
}

/// MGH10 of NIST's Statistical Reference Datasets: Meyer's thermistor.
#[test]
fn least_squares_crosses_a_long_valley_from_a_far_start() {
    let y = [
        34780, 28610, 23650, 19630, 16370, 13720, 11540, 9744, 8261, 7030, 6005, 5147, 4427, 3820,
        3307, 2872,
    ];
    let rows: String = y.iter().zip((50..).step_by(5)).map(|(y, x)| format!("{y},{x}\n")).collect();
    let table = Table::from_csv(&format!("y,x\n{rows}")).unwrap();
    for factor in [0.5, 1.0, 1.3] {
        let start = [("a", 2.0), ("b", 4e5 * factor), ("c", 2.5e4), ("sigma", 1.0)];
        let mut spec = custom("y ~ normal(a * exp(b / (x + c)), sigma)", &start);
        spec.settings.starts = Some(1);
        for method in [Method::LeastSquares, Method::Ml] {
            let fit = spec.clone().method(method).fit(&table).unwrap().fit;
            assert_close(&fit.theta, &[5.609636471e-3, 6181.3463463, 345.22363462], 1e-7);
        }
    }
}

#[test]
fn pairwise_differences_give_the_slope_within_groups_and_its_clustered_error() {
    let mut pairs = custom(
        "Reaction.1 - Reaction.2 ~ normal(b * (Days.1 - Days.2), s)",
        &[("b", 0.0), ("s", 9.0)],
    );
    pairs.custom.as_mut().unwrap().pairs = Some("Subject".into());
    let mut within = Spec::new("Reaction ~ Days + factor(Subject)").method(Method::Ml);
    within.regression.rows.clusters = vec!["Subject".into()];
    let [pairs, within] = [pairs, within].map(|spec| spec.fit(&example("sleepstudy")).unwrap().fit);
    let (found, slope) = (pairs.coefficients[0].summary, within.coefficients[1].summary);
    let unscaled = slope.std_error.unwrap() * (17.0f64 / 18.0).sqrt();
    assert_close(
        &[pairs.theta[0], found.std_error.unwrap()],
        &[slope.estimate.unwrap(), unscaled],
        1e-7,
    );
    assert_eq!(pairs.aic(), None);
}

#[test]
fn a_penalty_is_subtracted_once() {
    let mut spec = custom("y ~ normal(mu, 1)", &[("mu", 0.0)]);
    spec.custom.as_mut().unwrap().subtract = Some("mu^2".into());
    let fit = spec.fit(&Table::from_csv("y\n1\n2\n7\n").unwrap()).unwrap().fit;
    let value = -17.0 - 1.5 * std::f64::consts::TAU.ln();
    assert_close(&[fit.theta[0], fit.criterion.objective().unwrap()], &[2.0, value], 1e-12);
}

#[test]
fn many_rows_are_searched_on_a_sample_and_finished_on_all() {
    let mut random = rand_pcg::Pcg64::seed_from_u64(1);
    let row = |row: usize| {
        let (x, noise) = (row as f64 / 1e4, random.sample::<f64, _>(StandardNormal));
        format!("{},{x},{}\n", 1.0 + x + noise, u8::from(row == 300 || row == 900))
    };
    let table =
        Table::from_csv(&format!("y,x,rare\n{}", String::from_iter((0..34_000).map(row)))).unwrap();
    for (mean, formula, count) in
        [("a + b * x", "y ~ x", 3), ("a + b * x + c * rare", "y ~ x + rare", 4)]
    {
        let mut start = vec![("a", 1.0), ("b", 0.5), ("c", 0.0)];
        start.splice(count - 1.., [("s", 2.0)]);
        let mut spec = custom(&format!("y ~ normal({mean}, s)"), &start);
        spec.settings.starts = Some(2);
        let known = Spec::new(formula).method(Method::Ml).fit(&table).unwrap().fit;
        assert_same(&spec.fit(&table).unwrap().fit, &known);
    }
}

#[test]
fn each_way_of_having_no_plain_maximum_is_named() {
    let cars = example("mtcars");
    let start = [("a", 0.5), ("b", 0.4)];
    let verdict = |text: &str, code: Code, terms: &[&str]| {
        let fit = custom(text, &start).fit(&cars).unwrap().fit;
        let found: Vec<_> = fit.diagnostics.iter().map(|x| (x.code, x.terms.join(" "))).collect();
        assert_eq!(found, [(code, terms.join(" "))], "{text}");
        fit
    };
    verdict("carb * a - b^2", Code::Unbounded, &[]);
    verdict("2 * wt ~ normal(a * wt, b)", Code::Unbounded, &[]);
    verdict("carb ~ poisson(a * b)", Code::NotIdentified, &["a", "b"]);
    verdict("-abs(mpg - a) / b - log(b)", Code::NotConverged, &[]);
    let apart = verdict("am ~ bernoulli(plogis(a + b * (gear == 3)))", Code::Separation, &["b"]);
    assert_eq!(apart.coefficients[1].diverges, Some(Divergence::Down));
    assert_close(&apart.theta, &[(13.0f64 / 4.0).ln()], 1e-7);
    let edge = verdict("am ~ bernoulli(ifelse(gear == 3, a, b))", Code::Boundary, &["a"]);
    assert_close(&edge.theta, &[0.0, 13.0 / 17.0], 1e-9);
    assert_eq!(edge.criterion.parameters(), Some(2.0));
    let twin =
        verdict("dcauchy(am / 2, a, 0.02, log = TRUE) - (b - 1)^2", Code::MultipleMaxima, &[]);
    assert!(twin.maxima[0] > twin.maxima[1]);
}

#[test]
fn a_refusal_names_the_place_and_the_way_out() {
    let cars = example("mtcars");
    for (text, expected) in [
        (
            "mpg ~ normal(a * log(wt - b), 1)",
            "`log(wt - b)` is undefined in row 19, where wt = 1.615, b = 2",
        ),
        (
            "mpg ~ normal(a * log(am), b)",
            "`log(am)` is infinite in row 4, where am = 0; leave such rows out",
        ),
        ("wt ~ poisson(a + b)", "has probability zero in row 1"),
        ("mpg ~ normal(sqrt(b - 2), a)", "no finite slope in row 1"),
        ("mpg ~ normal(a * wtt, b)", "did you mean `wt`?"),
        ("mpg ~ normall(a, b)", "did you mean normal()?"),
        ("dnrom(mpg, a, b)", "did you mean dnorm()?"),
        ("dnorm(mpg, a, scale = b)", "it takes `x`, `mean`, `sd` and `log`"),
        ("max(a, b) * wt", "use pmax()"),
        ("mpg^a ~ normal(b, 1)", "needs its Jacobian"),
        ("am ~ binomial(b, a)", "cannot hold a parameter"),
        ("mpg ~ normal(a, 1)", "does not depend on `b`"),
    ] {
        let refusal =
            custom(text, &[("a", 1.0), ("b", 2.0)]).fit(&cars).err().map(|x| x.to_string());
        assert!(refusal.as_ref().is_some_and(|x| x.contains(expected)), "{text}: {refusal:?}");
    }
}

#[test]
fn a_saved_model_predicts_tests_and_draws_as_the_catalogues_does() {
    let breaks = example("warpbreaks");
    let known = Spec::new("breaks ~ wool").family(Kind::Poisson).fit(&breaks).unwrap();
    let written = custom("breaks ~ poisson(exp(a + b * (wool == 'B')))", &[("a", 0.0), ("b", 0.0)]);
    let written = Fitted::from_json(&written.fit(&breaks).unwrap().to_json().unwrap()).unwrap();
    let results = |model: &Fitted, hypothesis: &str| {
        let options =
            PredictOptions { interval: Some(Band::Confidence), ..PredictOptions::default() };
        let new = model.predict(&Table::from_csv("wool\nB\nA\n").unwrap(), &options).unwrap();
        let residuals = model.residuals(&breaks, &ResidualOptions::default()).unwrap();
        let test =
            |kind| model.test(&Hypothesis::joint(&[hypothesis]), kind, Some(&breaks)).unwrap();
        let tests = [TestKind::Wald, TestKind::Lr, TestKind::Score]
            .map(|kind| test(kind).tests[0].p_value.unwrap());
        [
            new.estimate,
            new.limits.unwrap().conf_low,
            residuals.residual,
            residuals.loglik.unwrap(),
            tests.to_vec(),
        ]
    };
    assert_close(
        &results(&written, "b = 0").concat(),
        &results(&known, "`wool[B]` = 0").concat(),
        1e-5,
    );
    let simulation = written.simulate(&breaks, 1).unwrap();
    let total: f64 = (0..100).flat_map(|draw| simulation.draw(draw).unwrap()).sum();
    assert_close(&[total / 100.0], &[1520.0], 0.01);
}
