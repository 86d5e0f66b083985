//! Penalised fits against their optimality conditions, glmnet and logistf.

use loglik::inference::PredictOptions;
use loglik::penalized::{Lambda, NetOptions, Penalty};
use loglik::{Column, Kind, Link, Solver, Spec, Table};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

use crate::simulated::numbers;
use crate::*;

fn net(spec: Spec, alpha: f64, lambda: Lambda) -> Spec {
    with(spec, |spec| {
        spec.penalty = Some(Penalty::Net(NetOptions { alpha, lambda, ..NetOptions::default() }))
    })
}

/// Correlated columns on unequal scales, of which three matter, and a constant one.
fn draw(rng: &mut Pcg64, rows: usize, width: usize, family: Kind) -> Table {
    draw_with(rng, rows, width, family, 0.7)
}

/// The same, where each column keeps this share of the one before.
fn draw_with(rng: &mut Pcg64, rows: usize, width: usize, family: Kind, kept: f64) -> Table {
    let normal = |rng: &mut Pcg64| rng.sample::<f64, _>(StandardNormal);
    let mut latent: Vec<f64> = (0..rows).map(|_| normal(rng)).collect();
    let (mut eta, mut columns) =
        (vec![0.0; rows], vec![("same".to_owned(), Column::from(vec![0.3; rows]))]);
    for j in 0..width {
        latent.iter_mut().for_each(|x| *x = kept * *x + (1.0 - kept * kept).sqrt() * normal(rng));
        eta.iter_mut()
            .zip(&latent)
            .for_each(|(eta, value)| *eta += if j < 3 { 0.4 * value } else { 0.0 });
        let scale = 10_f64.powf(rng.random_range(-2.0..2.0));
        columns.push((
            format!("x{j}"),
            latent.iter().map(|value| scale * (value + 3.0)).collect::<Vec<_>>().into(),
        ));
    }
    let response = |eta: &f64| match (family, eta + rng.sample::<f64, _>(StandardNormal)) {
        (Kind::Binomial, noisy) => f64::from(noisy > 0.0),
        (Kind::Poisson, noisy) => noisy.exp().floor(),
        (_, noisy) => noisy,
    };
    columns.push(("y".into(), eta.iter().map(response).collect::<Vec<_>>().into()));
    Table::new(columns).unwrap()
}

#[test]
fn every_solution_meets_the_kkt_conditions() {
    let mut rng = Pcg64::seed_from_u64(1);
    for case in 0..48 {
        let family = [Kind::Normal, Kind::Binomial, Kind::Poisson][case % 3];
        let (rows, width, kept) = match case {
            ..30 => (rng.random_range(15..80), rng.random_range(3..60), 0.7),
            30..36 => (25, 1100, 0.7),
            // Like a spectrum, of which far more columns than there are rows would enter at once.
            _ => (30, 200, 0.999),
        };
        let (alpha, lambda) =
            ([1.0, 0.5, 0.0, 1.0][case % 4], 10_f64.powf(rng.random_range(-2.3..-0.5)));
        let table = draw_with(&mut rng, rows, width, family, kept);
        let model = net(Spec::new("y ~ .").family(family), alpha, Lambda::Value(lambda))
            .fit(&table)
            .unwrap();
        assert!(
            model.fit.converged && summary(&model, "same").estimate == Some(0.0),
            "case {case}"
        );

        // Under a canonical link the score is x'(y - mean).
        let means = model.predict(&table, &PredictOptions::default()).unwrap().estimate;
        let residuals: Vec<f64> = numbers(&table, "y")
            .iter()
            .zip(means)
            .map(|(y, mean)| (y - mean) / rows as f64)
            .collect();
        assert!(residuals.iter().sum::<f64>().abs() < 1e-7, "case {case}");
        for name in (0..width).map(|j| format!("x{j}")) {
            let x = numbers(&table, &name);
            let mean = x.iter().sum::<f64>() / rows as f64;
            let spread = (x.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / rows as f64).sqrt();
            let b = summary(&model, &name).estimate.unwrap() * spread;
            let slope = x
                .iter()
                .zip(&residuals)
                .map(|(x, residual)| (x - mean) / spread * residual)
                .sum::<f64>()
                - lambda * (1.0 - alpha) * b;
            let excess = if b == 0.0 {
                slope.abs() - lambda * alpha
            } else {
                (slope - lambda * alpha * b.signum()).abs()
            };
            assert!(excess < 1e-7, "case {case}, {name}: {excess}");
        }
    }
}

#[test]
fn the_lasso_agrees_with_glmnet_and_gives_no_p_values() {
    let spec = net(
        Spec::new("low ~ age + lwt + smoke + ht + ftv").family(Kind::Binomial),
        1.0,
        Lambda::Value(0.03),
    );
    let model = spec.fit(&example("birthwt")).unwrap();
    assert_close(
        &estimates(&model),
        &[
            0.46483618931567,
            -0.01151662056648,
            -0.00951086527778,
            0.39475819040101,
            0.99508299537643,
            0.0,
        ],
        1e-7,
    );
    assert!(model.fit.coefficients.iter().all(|found| found.summary.p_value.is_none()));
}

#[test]
fn a_point_of_a_path_is_the_fit_at_its_lambda() {
    let table = draw(&mut Pcg64::seed_from_u64(2), 60, 150, Kind::Binomial);
    let spec = |lambda| net(Spec::new("y ~ .").family(Kind::Binomial), 1.0, lambda);
    let path = spec(Lambda::Path).fit(&table).unwrap().fit.path;
    assert_eq!((path.len(), path[0].nonzero, path[1].nonzero > 0), (100, 0, true));
    for point in path.iter().skip(3).step_by(16) {
        let alone = spec(Lambda::Value(point.lambda)).fit(&table).unwrap();
        assert_close(&[point.deviance], &[alone.fit.statistics.deviance.unwrap()], 1e-5);
    }
}

#[test]
fn cross_validation_scores_the_rows_that_each_fit_left_out() {
    let (table, formula) = (simulated::table(20, 7), "real ~ x + f + z + u");
    let by_visit = with(net(Spec::new(formula), 0.5, Lambda::Cv), |spec| {
        let Some(Penalty::Net(options)) = &mut spec.penalty else { unreachable!() };
        options.fold_column = Some("t".into());
    });
    let point = by_visit.fit(&table).unwrap().fit.path.swap_remove(20);
    let mut squares = 0.0;
    for fold in 0..4 {
        let training = with(net(Spec::new(formula), 0.5, Lambda::Value(point.lambda)), |spec| {
            spec.regression.rows.filter = Some(format!("t != {fold}"))
        });
        let predicted = training
            .fit(&table)
            .unwrap()
            .predict(&table, &PredictOptions::default())
            .unwrap()
            .estimate;
        squares += numbers(&table, "real")
            .iter()
            .zip(predicted)
            .skip(fold)
            .step_by(4)
            .map(|(y, mean)| (y - mean).powi(2))
            .sum::<f64>();
    }
    assert_close(&[point.cv_deviance.unwrap()], &[squares / 80.0], 1e-6);
}

#[test]
fn unpenalised_terms_are_all_that_a_huge_penalty_leaves() {
    let table = simulated::table(40, 8);
    for family in [Kind::Normal, Kind::Negbin, Kind::Weibull, Kind::Ordinal, Kind::Multinomial] {
        let formula = simulated::formula(family, "");
        let penalised =
            with(net(Spec::new(&formula).family(family), 1.0, Lambda::Value(100.0)), |spec| {
                let Some(Penalty::Net(options)) = &mut spec.penalty else { unreachable!() };
                options.unpenalized = vec!["x, f".into()];
            });
        let kept: Vec<f64> = estimates(&penalised.fit(&table).unwrap())
            .into_iter()
            .filter(|estimate| *estimate != 0.0)
            .collect();
        assert_close(
            &kept,
            &estimates(&Spec::new(formula.replace(" + z", "")).family(family).fit(&table).unwrap()),
            1e-6,
        );
    }
}

#[test]
fn a_path_never_jumps_downhill_where_the_likelihood_is_not_concave() {
    let formula = "I(6 * hp) ~ wt + qsec + drat + carb";
    let (spec, cars) = (Spec::new(formula).family(Kind::StudentT), example("mtcars"));
    let path = net(spec.clone(), 1.0, Lambda::Path).fit(&cars).unwrap().fit.path;
    assert_eq!(path.len(), 100);
    assert!(path.windows(2).all(|pair| pair[1].deviance <= pair[0].deviance + 1e-3));
    let unpenalised = spec.fit(&cars).unwrap().fit.criterion.loglik().unwrap();
    assert_close(&[path[99].deviance], &[-2.0 * unpenalised], 1e-5);
}

#[test]
fn a_path_ends_where_a_mean_reaches_the_edge_of_its_range() {
    let counts = [0, 0, 0, 0, 1, 0, 2, 1, 4, 3, 7, 6].repeat(2).into_iter().map(f64::from);
    let x = (0..24).map(|row| f64::from(row % 12));
    let table = Table::new([("y", Vec::from_iter(counts).into()), ("x", Vec::from_iter(x).into())]);
    let spec = Spec::new("y ~ x").family(Kind::Poisson).link(Link::Identity);
    let fit = |lambda| net(spec.clone(), 1.0, lambda).fit(table.as_ref().unwrap()).unwrap().fit;
    assert!(!fit(Lambda::Value(0.0)).converged);
    let chosen = fit(Lambda::Cv);
    assert!(chosen.converged && chosen.path.len() < 100);
    assert!(chosen.notes.iter().any(|note| note.contains("No minimum was reached")));
}

#[test]
fn a_negative_binomial_that_fits_closely_is_the_poisson() {
    let table = draw(&mut Pcg64::seed_from_u64(2), 30, 40, Kind::Poisson);
    let fit = |family| net(Spec::new("y ~ .").family(family), 0.0, Lambda::Value(0.1)).fit(&table);
    let (negbin, poisson) = (fit(Kind::Negbin).unwrap(), fit(Kind::Poisson).unwrap());
    assert!(negbin.fit.converged);
    assert_close(&estimates(&negbin), &estimates(&poisson), 1e-4);
}

#[test]
fn a_wide_multinomial_lasso_meets_the_kkt_conditions() {
    let (rows, lambda) = (40, 0.03);
    let drawn = draw(&mut Pcg64::seed_from_u64(3), rows, 150, Kind::Normal);
    let class =
        Vec::from_iter(numbers(&drawn, "y").iter().map(|y| (3.0 * y).floor().rem_euclid(8.0)));
    let table = drawn.with_column("y", class.clone()).unwrap();
    let spec = net(Spec::new("y ~ .").family(Kind::Multinomial), 1.0, Lambda::Value(lambda));
    let model = spec.fit(&table).unwrap();
    let chances = model.predict(&table, &PredictOptions::default()).unwrap().estimate;
    let mut steepest: f64 = 0.0;
    for (j, level) in (0..150).flat_map(|j| (1..8).map(move |level| (j, level))) {
        let x = numbers(&table, &format!("x{j}"));
        let mean = x.iter().sum::<f64>() / rows as f64;
        let length = x.iter().map(|x| (x - mean).powi(2)).sum::<f64>().sqrt();
        let residual = |i: usize| f64::from(class[i] == level as f64) - chances[8 * i + level];
        let slope: f64 = (0..rows).map(|i| (x[i] - mean) * residual(i)).sum();
        steepest = steepest.max(slope.abs() / length / (rows as f64).sqrt());
    }
    assert!(model.fit.converged);
    assert_close(&[steepest], &[lambda], 1e-5);
}

#[test]
fn a_free_intercept_can_still_diverge() {
    let births = example("birthwt");
    let lasso = |formula| net(Spec::new(formula).family(Kind::Binomial), 1.0, Lambda::Cv);
    let failure = lasso("I(age > 99) ~ lwt").fit(&births).unwrap().fit.failure().cloned().unwrap();
    assert_eq!(failure.terms, ["(Intercept)"]);
    assert_refused(&lasso("low ~ 1"), &births, "no column for the penalty");
}

#[test]
fn firth_agrees_with_logistf_on_separated_data() {
    for solver in [Solver::Newton, Solver::Bfgs] {
        let spec = with(Spec::new("low ~ lwt + factor(ptl)").family(Kind::Binomial), |spec| {
            (spec.penalty, spec.settings.solver) = (Some(Penalty::Firth), solver)
        });
        let model = spec.fit(&example("birthwt")).unwrap();
        assert_close(
            &estimates(&model),
            &[0.6586134142838, -0.0132592971059, 1.667707301354, 0.498249459472, -0.49759247789],
            1e-5,
        );
    }
}

#[test]
fn a_path_begins_with_no_coefficient_whatever_the_family() {
    let table = Table::read("example:mtcars").unwrap();
    for family in [Kind::Normal, Kind::StudentT, Kind::Gamma, Kind::Weibull] {
        let spec = net(Spec::new("mpg ~ wt + hp").family(family), 0.5, Lambda::Path);
        let path = spec.fit(&table).unwrap().fit.path;
        assert!(path[0].nonzero == 0 && path[1].nonzero > 0, "{family:?}");
    }
}

#[test]
fn what_no_penalty_holds_is_said_to_diverge() {
    let zeros = with(Spec::new("Days ~ Eth + Sex + Age + Lrn").family(Kind::Negbin), |spec| {
        spec.regression.zero = Some("~ Eth + Sex".into())
    });
    let fit = net(zeros, 1.0, Lambda::Value(0.1)).fit(&example("quine")).unwrap().fit;
    assert_eq!(fit.failure().unwrap().terms, ["zero:(Intercept)", "zero:Eth[N]"]);

    // Whole numbers have an infinite density as Tweedie's power goes to 1.
    let counts = net(Spec::new("ftv ~ age + lwt").family(Kind::Tweedie), 1.0, Lambda::Value(0.01));
    let fit = counts.fit(&example("birthwt")).unwrap().fit;
    assert_eq!(fit.failure().unwrap().code, loglik::likelihood::Code::Unbounded);

    let light = Spec::new("drat ~ qsec + carb").family(Kind::StudentT);
    let fit = net(light, 1.0, Lambda::Value(0.01)).fit(&example("mtcars")).unwrap().fit;
    assert!(fit.failure().is_none() && fit.parameter("df").unwrap().on_bound);
}

/// Without a predictor these times are best fitted by Tweedie's power of 2, and in some folds by less with them.
#[test]
fn a_parameter_may_leave_its_boundary_along_a_path() {
    let spec = Spec::new("time ~ karno + celltype + age").family(Kind::Tweedie);
    let path = net(spec, 1.0, Lambda::Cv).fit(&example("veteran")).unwrap().fit.path;
    assert_eq!(path.iter().filter(|point| point.cv_deviance.is_some()).count(), 100);
}

#[test]
fn a_path_that_begins_without_heavy_tails_finds_them() {
    let (spec, cars) =
        (Spec::new("mpg ~ wt + hp + factor(cyl)").family(Kind::StudentT), example("mtcars"));
    let path = net(spec.clone(), 1.0, Lambda::Path).fit(&cars).unwrap().fit.path;
    let unpenalised = spec.fit(&cars).unwrap().fit.criterion.loglik().unwrap();
    assert_close(&[path[99].deviance], &[-2.0 * unpenalised], 1e-6);
}

#[test]
fn a_vast_theta_is_not_taken_for_infinite() {
    // Counts near 10,000,000 with twice Poisson's variance.
    let column = |value: fn(f64) -> f64| Vec::from_iter((0..60).map(f64::from).map(value)).into();
    let rows =
        [("y", column(|row| (1e7 + 6320.0 * row.sin()).round())), ("x", column(|row| row % 2.0))];
    let (spec, rows) = (Spec::new("y ~ x").family(Kind::Negbin), Table::new(rows).unwrap());
    let theta = |spec: Spec| {
        spec.fit(&rows).unwrap().fit.parameter("theta").unwrap().summary.estimate.unwrap()
    };
    assert_close(&[theta(net(spec.clone(), 1.0, Lambda::Value(1e-6)))], &[theta(spec)], 1e-3);
}
