//! Nominal 95% intervals cover the truth about that often.

use loglik_blocks::map;

use super::*;

/// Checks each named quantity, to within three binomial standard errors.
#[track_caller]
fn assert_covers(samples: usize, truths: &[(&str, f64)], fit: impl Fn(u64) -> Fit + Sync) {
    let fits = map(samples, |seed| fit(seed as u64));
    assert!(fits.iter().all(|fit| fit.failure().is_none()));
    for &(name, truth) in truths {
        let covers = |fit: &&Fit| {
            let summary = fit
                .coefficient(name)
                .map(|x| x.summary)
                .or(fit.parameter(name).map(|x| x.summary))
                .unwrap();
            summary.conf_low.is_some_and(|low| low <= truth)
                && summary.conf_high.is_some_and(|high| truth <= high)
        };
        let share = fits.iter().filter(covers).count() as f64 / samples as f64;
        assert!(
            (share - 0.95).abs() <= 3.0 * (0.95 * 0.05 / samples as f64).sqrt(),
            "{name}: {share}"
        );
    }
}

#[test]
fn normal_groups() {
    let of =
        |method, seed| fit(&panel(80, 5, seed), "y ~ x + z", method, &within(Corr::Exchangeable));
    assert_covers(200, &[("x", 0.5), ("z", 0.0), ("sigma", 1.0), ("rho", 0.4)], |seed| {
        of(Method::Pairwise, seed)
    });
    assert_covers(200, &[("x", 0.5), ("sigma", 0.6_f64.sqrt())], |seed| {
        of(Method::Differences, seed)
    });
}

#[test]
fn binary_and_ordinal_groups() {
    let of = |formula, seed| {
        fit(&panel(150, 3, seed), formula, Method::Pairwise, &within(Corr::Exchangeable))
    };
    assert_covers(80, &[("(Intercept)", 0.0), ("x", 0.5), ("rho", 0.4)], |seed| {
        of("binary ~ x", seed)
    });
    assert_covers(80, &[("0|1", -0.5), ("x", 0.5), ("rho", 0.4)], |seed| of("grade ~ x", seed));
}

#[test]
fn one_field() {
    let (square, settings) =
        (Square::new(150, [0.04, 0.2]), Settings { starts: Some(1), ..Settings::default() });
    let of = |seed| {
        fit_with(&square.draw(seed), "y ~ x", Method::Pairwise, &in_space(0.12), &settings).unwrap()
    };
    assert_covers(64, &[("(Intercept)", 0.0), ("x", 0.5)], of);
}
