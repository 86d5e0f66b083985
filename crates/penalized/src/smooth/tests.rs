//! Additive models against mgcv 1.9, against finite differences, and against themselves.

use loglik_families::{FamilySpec, Kind, Link};
use loglik_formula::Unseen;
use loglik_likelihood::{Assumption, Code, Fit, Formulas, RegressionSpec, Settings};
use loglik_optim::Solver;
use loglik_table::{Column, Table};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::objectives::{Penalised, Restricted};
use super::{Additive, AdditiveModel};

fn spec(formula: &str, kind: Kind) -> RegressionSpec {
    RegressionSpec::new(formula, FamilySpec::new(kind))
}

fn parse(spec: &RegressionSpec, table: &Table) -> Formulas {
    spec.parse(table.names()).unwrap()
}

fn fit_parsed(formulas: &Formulas, table: &Table) -> (Fit, AdditiveModel) {
    Additive::new(formulas, table).unwrap().fit(&Settings::default(), false).unwrap()
}

fn fit(spec: &RegressionSpec, table: &Table) -> Fit {
    fit_parsed(&parse(spec, table), table).0
}

fn example(name: &str) -> Table {
    Table::read(&format!("example:{name}")).unwrap()
}

#[track_caller]
fn assert_close(got: &[f64], want: &[f64], tolerance: f64) {
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * (1e-2 + b.abs());
    assert!(
        got.len() == want.len() && got.iter().zip(want).all(is_close),
        "{got:?} is not {want:?}"
    );
}

/// Each curve's degrees of freedom, and the last coefficient with its standard error.
fn digest(fit: &Fit) -> Vec<f64> {
    let last = fit
        .coefficients
        .iter()
        .rfind(|coefficient| coefficient.diverges.is_none())
        .unwrap()
        .summary;
    fit.smooths.iter().map(|smooth| smooth.edf).chain(last.estimate).chain(last.std_error).collect()
}

fn codes(fit: &Fit) -> Vec<(Code, String)> {
    fit.diagnostics.iter().map(|found| (found.code, found.terms.join(" "))).collect()
}

/// Responses of several kinds about one curve in `x`, with effects of the groups `g`.
fn drawn(rows: usize) -> Table {
    let mut rng = Pcg64::seed_from_u64(7);
    let mut uniform = || (0..rows).map(|_| rng.random::<f64>()).collect::<Vec<_>>();
    let (x, z, u) = (uniform(), uniform(), uniform());
    let column =
        |value: &dyn Fn(usize) -> f64| Column::from((0..rows).map(value).collect::<Vec<_>>());
    let latent = |i: usize| {
        let effect = ((i % 8) as f64).sin() + z[i] * (3.0 * (i % 8) as f64).cos();
        2.0 * (6.0 * x[i]).sin() + effect + (u[i] / (1.0 - u[i])).ln()
    };
    Table::new([
        ("x", column(&|i| x[i])),
        ("z", column(&|i| z[i])),
        ("g", column(&|i| (i % 8) as f64)),
        ("h", column(&|i| (i % 3) as f64)),
        ("real", column(&latent)),
        ("binary", column(&|i| f64::from(latent(i) > 0.0))),
        ("grade", column(&|i| f64::from(latent(i) > -1.0) + f64::from(latent(i) > 1.0))),
        ("positive", column(&|i| (0.3 * latent(i)).exp())),
        (
            "count",
            column(&|i| if i % 5 == 0 { 0.0 } else { (1.5 + 0.4 * latent(i)).exp().floor() }),
        ),
    ])
    .unwrap()
}

#[test]
fn each_basis_gives_mgcvs_curve_within_and_beyond_the_data() {
    let (table, new) = (example("mcycle"), Table::from_csv("times\n-5\n20\n70\n").unwrap());
    for (smooth, edf, error, curve) in [
        ("k = 20", 11.7849, 1.956312, [2.57896809, -112.28908529, 55.07653919]),
        ("bs = 'ps', k = 14", 9.832822, 1.966893, [24.261289, -111.928862, 49.324269]),
        (
            "bs = 'cc', k = 12, sp = 40",
            4.768307,
            2.281652,
            [-2.82419818, -88.36655023, -37.04097474],
        ),
    ] {
        let formulas = parse(&spec(&format!("accel ~ s(times, {smooth})"), Kind::Normal), &table);
        let (fit, AdditiveModel { regression, .. }) = fit_parsed(&formulas, &table);
        assert_close(&digest(&fit), &[edf, -25.54586, error], 1e-5);
        let encoded = regression.encode(&new, Unseen::Refuse).unwrap();
        let predictors =
            regression.predictors(regression.build_family().unwrap().as_ref(), &encoded);
        assert_close(&predictors.values(0, &fit.theta), &curve, 1e-5);
    }
}

#[test]
fn surfaces_families_and_groups_agree_with_mgcv() {
    let surface =
        spec("yield ~ te(latitude, longitude, bs = c('cr', 'ps'), k = c(4, 6))", Kind::Normal);
    assert_close(
        &digest(&fit(&surface, &example("wheat2"))),
        &[15.25486, 25.52701, 0.3120349],
        1e-5,
    );

    let (veteran, formula) = (example("veteran"), "time ~ s(karno, k = 6) + age");
    assert_close(
        &digest(&fit(&spec(formula, Kind::Gamma), &veteran)),
        &[1.734371, 0.001760587, 0.009589622],
        1e-5,
    );
    let quasi = Formulas {
        assumption: Assumption::Variance,
        ..parse(&spec(formula, Kind::Poisson), &veteran)
    };
    assert_close(
        &digest(&fit_parsed(&quasi, &veteran).0),
        &[1.509183, -0.004300542, 0.009288729],
        1e-5,
    );

    let family = FamilySpec::new(Kind::Binomial).with_link(Link::Probit);
    let probit = fit(
        &RegressionSpec::new("low ~ s(age) + s(lwt, by = smoke) + ht", family),
        &example("birthwt"),
    );
    assert_close(&digest(&probit), &[2.465503, 2.0, 0.9072774, 0.4026067], 1e-5);
    // The test's null distribution is approximated where the degrees of freedom are not whole.
    assert_close(&[probit.smooths[0].p_value.unwrap()], &[0.2623369], 2e-2);
    // This curve is a line, which mgcv stops a little short of.
    assert_close(&[probit.smooths[1].p_value.unwrap()], &[0.03060977], 1e-4);

    let grouped = fit(
        &spec("Reaction ~ s(Days, k = 5) + (1 | Subject)", Kind::Normal),
        &example("sleepstudy"),
    );
    assert_close(&digest(&grouped), &[1.0, 298.5079, 9.049936], 1e-5);
    let sd = grouped.parameter("sd").unwrap().summary;
    assert_close(
        &[sd.estimate, sd.conf_low, sd.conf_high].map(Option::unwrap),
        &[37.123827, 25.90983, 53.19134],
        1e-4,
    );
}

#[test]
fn the_gradient_is_that_of_the_restricted_likelihood() {
    let table = drawn(96);
    let inflated = spec("count ~ s(x, k = 4) + (1 | g)", Kind::Negbin);
    let spread = spec("real ~ s(x, k = 4)", Kind::Normal);
    let mut models = [
        spec("positive ~ te(x, z, k = 3)", Kind::Gamma),
        spec("grade ~ s(x, k = 4)", Kind::Multinomial),
        spec("grade ~ s(x, k = 4) + (z | g) + (1 | h)", Kind::Ordinal),
        RegressionSpec { zero: Some("~ s(z, k = 3)".into()), ..inflated },
        RegressionSpec { scale: Some("~ s(z, k = 3)".into()), ..spread },
        spec("count ~ s(x, k = 4)", Kind::Poisson),
    ]
    .map(|spec| parse(&spec, &table));
    models[5].assumption = Assumption::Variance;
    for formulas in models {
        let model = Additive::new(&formulas, &table).unwrap();
        let checked = model.with_search(
            model.problem.likelihood().start(),
            &Settings::default(),
            |search, start, _| {
                let (space, point) = (&search.space, search.space.without_curves(start));
                let mut arguments = vec![0.5; space.fixed.len()];
                arguments.extend(point[space.width()..].iter().map(|constant| constant + 0.1));
                let first = Penalised::new(search.rows, space, &arguments).expand(&point).unwrap();
                let restricted = Restricted::new(Some(search.rows), space, first, 1e-14);
                let gradient = restricted.sums(&arguments).unwrap().gradient;
                let value = |j: usize, step: f64| {
                    let mut moved = arguments.clone();
                    moved[j] += step;
                    restricted.sums(&moved).unwrap().value
                };
                let differences = Vec::from_iter(
                    (0..arguments.len()).map(|j| (value(j, 1e-4) - value(j, -1e-4)) / 2e-4),
                );
                assert_close(&gradient, &differences, 1e-5);
                Ok(())
            },
        );
        checked.unwrap();
    }
}

#[test]
fn a_start_from_a_sample_changes_nothing() {
    let table = drawn(33_000);
    let model =
        Additive::new(&parse(&spec("binary ~ s(x, k = 6) + z", Kind::Binomial), &table), &table)
            .unwrap();
    let summit = |sampled: bool| {
        let found = model.with_search(
            model.problem.likelihood().start(),
            &Settings::default(),
            |mut search, start, _| {
                assert!(search.sample.is_some());
                search.sample = search.sample.filter(|_| sampled);
                let (outer, expansion) = search.run(start)?.summit.unwrap();
                Ok([
                    outer.theta.clone(),
                    expansion.peak(&search.space, &outer.theta).unwrap().point,
                ]
                .concat())
            },
        );
        found.unwrap()
    };
    assert_close(&summit(true), &summit(false), 1e-5);
}

#[test]
fn order_units_frequencies_and_the_solver_change_nothing() {
    let table = drawn(90);
    let plain = spec("count ~ factor(h) + s(x, k = 5, by = factor(h))", Kind::Poisson);
    let want = digest(&fit(&plain, &table));
    assert_close(&digest(&fit(&plain, &table.select(&Vec::from_iter((0..90).rev())))), &want, 1e-5);
    let stamped =
        spec("count ~ factor(h) + s(1.7e9 - 86400 * x, k = 5, by = factor(h))", Kind::Poisson);
    assert_close(&digest(&fit(&stamped, &table)), &want, 1e-5);
    let bfgs = Settings { solver: Solver::Bfgs, ..Settings::default() };
    let model = Additive::new(&parse(&plain, &table), &table).unwrap();
    assert_close(&digest(&model.fit(&bfgs, false).unwrap().0), &want, 1e-4);

    let mut counted = spec("real ~ s(x, k = 5) + (1 | g)", Kind::Normal);
    let repeated = fit(&counted, &table.select(&Vec::from_iter((0..90).chain(0..30))));
    counted.rows.frequency = Some("times".into());
    let times = Vec::from_iter((0..90).map(|row| if row < 30 { 2.0 } else { 1.0 }));
    assert_close(
        &digest(&fit(&counted, &table.with_column("times", times).unwrap())),
        &digest(&repeated),
        1e-5,
    );
}

#[test]
fn a_line_that_is_already_there_is_dropped_from_the_smooth() {
    let table = drawn(90);
    let [alone, beside] =
        ["real ~ s(x)", "real ~ x + s(x)"].map(|formula| fit(&spec(formula, Kind::Normal), &table));
    assert_eq!(codes(&beside), [(Code::Collinear, "s(x)".into())]);
    let summary =
        |fit: &Fit, lines: f64| [fit.smooths[0].edf + lines, fit.statistics.deviance.unwrap()];
    assert_close(&summary(&beside, 1.0), &summary(&alone, 0.0), 1e-5);
}

#[test]
fn separation_is_diagnosed_and_the_rest_is_at_its_limit() {
    let table = drawn(120);
    let separated = fit(
        &spec("ifelse(h == 2, 1, binary) ~ s(x, bs = 'ps', k = 5) + I(h == 2) + z", Kind::Binomial),
        &table,
    );
    assert_eq!(codes(&separated), [(Code::Separation, "I(h == 2)[TRUE]".into())]);
    // The two ends stay, so that the knots do; their weight is next to nothing.
    let x = table.column("x").unwrap().numbers().unwrap().values();
    let is_end = |row: usize| {
        x.iter().all(|&other| other <= x[row]) || x.iter().all(|&other| other >= x[row])
    };
    let weight = |row: usize| if row % 3 != 2 { 1.0 } else { 1e-9 * f64::from(is_end(row)) };
    let mut rest = spec("binary ~ s(x, bs = 'ps', k = 5) + z", Kind::Binomial);
    rest.rows.frequency = Some("weight".into());
    let weighted =
        table.clone().with_column("weight", Vec::from_iter((0..120).map(weight))).unwrap();
    assert_close(&digest(&separated), &digest(&fit(&rest, &weighted)), 1e-4);

    for response in ["x > 0.5", "abs(x - 0.5) < 0.2"] {
        let found = fit(&spec(&format!("I({response}) ~ s(x, k = 5)"), Kind::Binomial), &table);
        assert!(
            found.failure().is_some_and(
                |why| why.code == Code::Separation && why.terms.contains(&"s(x)".into())
            )
        );
    }
}

#[test]
fn a_basis_that_is_too_small_gets_a_note() {
    let is_noted = |k: usize| {
        let fit =
            fit(&spec(&format!("accel ~ s(times, k = {k})"), Kind::Normal), &example("mcycle"));
        fit.notes.iter().any(|note| note.starts_with("k may be too small for `s(times)`"))
    };
    assert!(is_noted(7) && !is_noted(20));
}

#[test]
fn the_higher_of_two_maxima_is_reported() {
    // A slope under a fast wave: the wave is either noise or signal.
    let x = Vec::from_iter((0..120).map(|i| f64::from(i) / 120.0));
    let mut rng = Pcg64::seed_from_u64(3);
    let y = Vec::from_iter(x.iter().map(|x| x + 0.8 * (60.0 * x).sin() + rng.random::<f64>()));
    let table = Table::new([("x", Column::from(x)), ("y", Column::from(y))]).unwrap();
    let model =
        Additive::new(&parse(&spec("y ~ s(x, k = 30)", Kind::Normal), &table), &table).unwrap();
    let checked = model.with_search(
        model.problem.likelihood().start(),
        &Settings::default(),
        |mut search, start, _| {
            let (best, expansion) = search.run(start)?.summit.unwrap();
            let line = search.climb(expansion, &[best.theta[0] + 20.0, best.theta[1]])?;
            let found = [&line.0, &best].map(|summit| (summit.value, summit.theta[0]));
            assert!(found[0].0 < found[1].0 - 1.0 && found[0].1 > found[1].1 + 10.0, "{found:?}");
            assert_close(&search.highest(line, &best.theta).0.theta, &best.theta, 1e-4);
            Ok(())
        },
    );
    checked.unwrap();
}

/// Evenly spaced `x`, evenly scattered `z` between 0 and 1, and noise `u` between -1 and 1.
fn scattered(rows: u32) -> Table {
    let column = |value: &dyn Fn(f64) -> f64| {
        Column::from(Vec::from_iter((0..rows).map(f64::from).map(value)))
    };
    let (x, z) = (column(&|i| i / f64::from(rows)), column(&|i| (i * 0.618).fract()));
    Table::new([("x", x), ("z", z), ("u", column(&|i| (i * i * 0.77).sin()))]).unwrap()
}

#[test]
fn curves_that_fit_every_row_have_no_estimate() {
    let classes = spec("I(sin(6 * x) + z + 0.5 * u > 0.5) ~ s(x) + s(z)", Kind::Binomial);
    let split = fit(&classes, &scattered(20));
    assert_eq!(codes(&split), [(Code::Separation, "s(x) s(z)".into())]);
    let through = fit(&spec("sin(6 * x) ~ s(x, k = 20)", Kind::Normal), &scattered(20));
    assert_eq!(codes(&through), [(Code::Unbounded, "s(x)".into())]);
}

#[test]
fn a_coefficient_that_runs_off_with_a_constant_is_named() {
    // Above a hurdle, a Tweedie response tends to a gamma one as its mean falls and phi grows.
    let mut hurdle =
        spec("I((u > -0.5) * exp(sin(3 * x)) * -log(1 - z)) ~ s(x, k = 5)", Kind::Tweedie);
    hurdle.hurdle = Some("~ 1".into());
    let found = fit(&hurdle, &scattered(30));
    assert_eq!(codes(&found), [(Code::Separation, "(Intercept) phi".into())]);
}
