//! Accuracy against values that mpmath computed to over a hundred digits.

#![cfg(test)]

mod bivariate;
mod special;

use loglik_distributions::{
    Expansion, Named, Positive, StudentT, StudentisedRange, Tails, Tweedie, Univariate,
};
use num_dual::{Dual3_64, HyperDual64};
use rand::SeedableRng;

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64, label: impl std::fmt::Debug) {
    let close = (found - expected).abs() <= tolerance * expected.abs();
    assert!(close || found == expected, "{found:e} is not {expected:e}: {label:?}");
}

/// Each line's name, x, arguments, and its log-density and log-tails.
fn references() -> impl Iterator<Item = (&'static str, f64, Vec<f64>, [f64; 3])> {
    include_str!("reference.txt").lines().skip(1).map(|line| {
        let (name, numbers) = line.split_once(' ').unwrap();
        let numbers: Vec<f64> = numbers.split(' ').map(|number| number.parse().unwrap()).collect();
        let (given, expected) = numbers.split_last_chunk().unwrap();
        (name, given[0], given[1..].to_vec(), *expected)
    })
}

fn tweedie(arguments: &[f64]) -> Tweedie {
    let [mean, dispersion] = [0, 1].map(|i| Positive::new(arguments[i]));
    Tweedie::new(mean, dispersion, Tails::from_lower(arguments[2] - 1.0))
}

#[test]
fn densities_and_tails_keep_their_digits_far_out() {
    for (name, x, arguments, expected) in references() {
        let (density, tails) = match Named::find(name) {
            Some(law) => (law.log_density(x, &arguments), law.log_tails(x, &arguments)),
            None => (tweedie(&arguments).log_density(x), tweedie(&arguments).log_tails(x)),
        };
        for (found, expected) in [density, tails.lower, tails.upper].into_iter().zip(expected) {
            assert_close(found, expected, 1e-10, (name, x, &arguments));
        }
    }
}

#[test]
fn quantiles_invert_either_tail() {
    for (name, x, arguments, [_, lower, upper]) in references() {
        let found = match Named::find(name) {
            Some(law) => law.quantile(Tails { lower, upper }, &arguments),
            None => tweedie(&arguments).quantile_at(Tails { lower, upper }),
        };
        assert_close(found, x, 1e-9, (name, &arguments));
    }
}

#[test]
fn a_counts_quantile_is_the_first_value_whose_tail_reaches_the_probability() {
    let laws: [(Named, &[f64]); 7] = [
        (Named::Poisson, &[0.01]),
        (Named::Poisson, &[190.0]),
        (Named::Binomial, &[150.0, 0.9]),
        (Named::Binomial, &[3.0, 1.0 - 1e-12]),
        (Named::NegbinByMean, &[0.05, 30.0]),
        (Named::NegbinByMean, &[1e12, 4.0]),
        (Named::NegbinByMean, &[2.0, 0.0]),
    ];
    for (law, arguments) in laws {
        for p in [1e-12, 1e-6, 0.025, 0.4, 0.975, 1.0 - 1e-8] {
            let k = law.quantile(Tails::from_lower(p), arguments);
            let [before, at] = [k - 1.0, k].map(|k| law.log_tails(k, arguments).lower.exp());
            assert!(before < p && p <= at, "{law:?} {arguments:?} at {p}: {k}");
        }
    }
}

#[test]
fn an_expansion_has_the_derivatives_of_dual_numbers() {
    for &law in Named::ALL.iter().filter(|law| law.arguments().len() == 2) {
        let arguments = typical(law);
        let x = law.quantile(Tails::from_lower(0.8), &arguments);
        let together = [0, 1].map(|k| Expansion::<2>::variable(k, arguments[k]));
        let found = law.log_tails(x.into(), &together).upper;
        for (i, j) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let seeded =
                |k| HyperDual64::new(arguments[k], f64::from(k == i), f64::from(k == j), 0.0);
            let dual = law.log_tails(x.into(), &[0, 1].map(seeded)).upper;
            assert_close(found.value, dual.re, 1e-13, law);
            assert_close(found.first[i], dual.eps1, 1e-12, law);
            assert_close(found.second[i][j], dual.eps1eps2, 1e-11, law);
        }
    }
}

/// Arguments in range for every named distribution.
fn typical(law: Named) -> Vec<f64> {
    let value = |(i, argument): (usize, &loglik_distributions::Argument)| match argument.name {
        "prob" => 0.35,
        "size" | "df" | "df2" => 12.0,
        "shape" => 5.0,
        _ => 0.5 + 0.5 * i as f64,
    };
    law.arguments().iter().enumerate().map(value).collect()
}

#[test]
fn derivatives_in_every_argument_match_finite_differences() {
    const STEP: f64 = 1e-6;
    for &law in Named::ALL {
        let arguments = typical(law);
        let free = (0..arguments.len()).skip(usize::from(law == Named::Binomial));
        for (k, p) in free.flat_map(|k| [(k, 0.1), (k, 0.5), (k, 0.95)]) {
            let x = Dual3_64::from(law.quantile(Tails::from_lower(p), &arguments));
            let at = |step: f64| {
                let mut moved: Vec<Dual3_64> = arguments.iter().map(|&a| a.into()).collect();
                moved[k] = (moved[k] + step).derivative();
                let quantile = law.quantile(Tails::from_lower(p.into()), &moved);
                let lower = law.log_tails(x, &moved).lower;
                [law.log_density(x, &moved), lower, quantile].map(|f| [f.re, f.v1, f.v2, f.v3])
            };
            let (below, exact, above) = (at(-STEP), at(0.0), at(STEP));
            for (f, order) in (0..3).flat_map(|f| (0..3).map(move |order| (f, order))) {
                let slope = (above[f][order] - below[f][order]) / (2.0 * STEP);
                let error = (exact[f][order + 1] - slope).abs() / (1.0 + slope.abs());
                assert!(error < 1e-6, "{law:?}, argument {k}, function {f} at {p}: {error}");
            }
        }
    }
}

#[test]
fn draws_match_the_quartiles_and_the_mean() {
    let mut rng = rand_pcg::Pcg64::seed_from_u64(3);
    for &law in Named::ALL {
        let arguments = typical(law);
        let draws: Vec<f64> = (0..10_000).map(|_| law.draw(&arguments, &mut rng)).collect();
        for p in [0.25, 0.5, 0.75] {
            let x = law.quantile(Tails::from_lower(p), &arguments);
            let share = draws.iter().filter(|&&draw| draw <= x).count() as f64 / 1e4;
            assert!((share - law.log_tails(x, &arguments).lower.exp()).abs() < 0.02, "{law:?}");
        }
        let error = draws.iter().sum::<f64>() / 1e4 - law.mean(&arguments);
        let z = error / (law.variance(&arguments) / 1e4).sqrt();
        assert!(z.abs() < 4.0 || law == Named::Cauchy, "{law:?}: {z}");
    }
}

#[test]
fn edges_and_bad_arguments_are_treated_as_in_r() {
    let density = |name, x: f64, arguments: &[f64]| {
        Named::find(name).unwrap().log_density(x, arguments).exp()
    };
    assert_eq!(density("pois", 0.0, &[0.0]), 1.0);
    assert_eq!(density("binom", 3.0, &[3.0, 1.0]), 1.0);
    assert_eq!(density("gamma", 0.0, &[0.5, 1.0]), f64::INFINITY);
    assert_close(density("exp", 0.0, &[2.0]), 2.0, 1e-15, "exp");
    assert_close(density("beta", 1.0, &[3.0, 1.0]), 3.0, 1e-15, "beta");
    assert_eq!([density("pois", 2.0, &[0.0]), density("pois", 1.5, &[1.0])], [0.0; 2]);
    assert!(density("norm", 0.0, &[0.0, -1.0]).is_nan() && density("pois", 0.0, &[-1.0]).is_nan());
    for &law in Named::ALL {
        let arguments = typical(law);
        assert!(law.log_density(f64::NAN, &arguments).is_nan(), "{law:?}");
        assert!(law.log_tails(f64::NAN, &arguments).lower.is_nan(), "{law:?}");
        assert_eq!(law.log_tails(f64::NEG_INFINITY, &arguments), Tails::below_all(), "{law:?}");
        assert_eq!(law.log_tails(f64::INFINITY, &arguments), Tails::above_all(), "{law:?}");
        assert_eq!(law.log_density(f64::INFINITY, &arguments), f64::NEG_INFINITY, "{law:?}");
    }
    assert_eq!(Named::Gamma.with_argument("scale"), Some(Named::GammaByScale));
}

#[test]
fn infinite_degrees_of_freedom_give_the_limit() {
    assert_close(
        StudentT::with_df(f64::INFINITY).quantile(0.975),
        1.959_963_984_540_054,
        1e-13,
        "t",
    );
    let fisher = Named::Fisher.log_tails(2.5, &[4.0, f64::INFINITY]).upper;
    assert_close(fisher, Named::ChiSquared.log_tails(10.0, &[4.0]).upper, 1e-12, "F");
}

#[test]
fn the_studentised_range_matches_scipy_and_for_two_means_students_t() {
    let expected = [
        (3, 10.0, 3.5, 0.07710331083841038),
        (6, 4.5, 7.0, 0.03448091055917191),
        (25, 200.0, 5.0, 0.08488757891667875),
        (200, 30.0, 6.0, 0.3135776045562342),
        (4, 1.0, 20.0, 0.0819027162231587),
    ];
    for (groups, df, q, tail) in expected {
        assert_close(StudentisedRange::new(groups).sf(q, df), tail, 1e-9, (groups, df));
    }
    let shared = StudentisedRange::new(56);
    for (df, q, tail) in [
        (165.0, 2.5, 0.9999704591280948),
        (165.0, 5.7, 0.06837548829929829),
        (12.5, 5.7, 0.2217043278932317),
        (3000.0, 4.1, 0.7671516525504444),
        (165.0, 0.9, 1.0),
    ] {
        assert_close(shared.sf(q, df), tail, 1e-9, (df, q));
    }
    for (df, q) in [(1.0, 900.0), (7.0, 0.5), (40.0, 30.0), (1e7, 12.0), (f64::INFINITY, 20.0)] {
        let tail = 2.0 * StudentT::with_df(df).sf(q / 2f64.sqrt());
        assert_close(StudentisedRange::new(2).sf(q, df), tail, 1e-9, df);
    }
    assert_close(StudentisedRange::new(3).quantile(0.95, 10.0), 3.876_776_749, 1e-9, "qtukey");
}

#[test]
fn an_absurd_argument_gives_a_probability_or_nan_and_promptly() {
    let mut rng = rand_pcg::Pcg64::seed_from_u64(5);
    let absurd = [f64::NAN, f64::NEG_INFINITY, -1.0, 0.0, 1e-300, 1e300, f64::INFINITY];
    for &law in Named::ALL {
        for (k, value) in (0..law.arguments().len()).flat_map(|k| absurd.map(|value| (k, value))) {
            let mut arguments = typical(law);
            arguments[k] = value;
            let found =
                [law.quantile(Tails::from_lower(0.3), &arguments), law.draw(&arguments, &mut rng)];
            assert!(!value.is_nan() || found.iter().all(|x| x.is_nan()), "{law:?} {arguments:?}");
            let tails = law.log_tails(0.7, &arguments);
            let total = tails.lower.exp() + tails.upper.exp();
            assert!(total.is_nan() || (total - 1.0).abs() < 1e-12, "{law:?} {arguments:?}");
        }
    }
}
