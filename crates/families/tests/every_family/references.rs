//! Values from other software and from closed forms, which fix each parameter's convention.

use loglik_families::{Dispersion, FamilySpec, Kind, Link, Rows};

use crate::cases::{Case, assert_close};

/// From R's densities and `dev.resids`, statmod and mgcv, at weight 2, scale 0.7, 4 degrees of
/// freedom and power 1.3.
#[test]
fn log_likelihoods_and_deviances_are_those_of_r() {
    let expected = [
        (Kind::Normal, 3.0, 2.5, -0.7258940806186208, Some(0.5)),
        (Kind::Binomial, 0.5, 0.4, -0.7339691750802005, Some(0.08164398904051035)),
        (Kind::Poisson, 3.0, 2.5, -3.08577454721118, Some(0.1878586815274552)),
        (Kind::Gamma, 3.0, 2.5, -1.932688063714504, Some(0.07071377282418168)),
        (Kind::InverseGaussian, 3.0, 2.5, -2.060993523005117, Some(0.02666666666666667)),
        (Kind::Negbin, 3.0, 2.5, -4.858025301020001, Some(0.03916493582888636)),
        (Kind::Beta, 0.3, 0.4, -1.161335485820831, None),
        (Kind::StudentT, 3.0, 2.5, -1.848548829582166, None),
        (Kind::Logistic, 3.0, 2.5, -2.30909538709311, None),
        (Kind::Exponential, 3.0, 2.5, -4.232581463748311, Some(0.07071377282418168)),
        (Kind::Weibull, 3.0, 2.5, -3.558007936183951, None),
        (Kind::Lognormal, 3.0, 2.5, -3.389590837647225, None),
        (Kind::Loglogistic, 3.0, 2.5, -4.290287506048058, None),
        (Kind::Tweedie, 3.0, 2.5, -1.223395356412627, Some(0.1401034263366194)),
    ];
    for (kind, y, mean, value, deviance) in expected {
        let spec =
            FamilySpec { power: (kind == Kind::Tweedie).then_some(1.3), ..FamilySpec::new(kind) };
        let case = Case { weight: 2.0, ..Case::new(kind.to_string(), spec.build().unwrap()) };
        let eta = &[spec.link().apply(mean), 0.7f64.ln(), 4f64.ln()][..case.eta.len()];
        assert_close(case.evaluate(&[y], eta, 0).value()[0], value, 1e-13, kind);
        let (y, mut found) = ([y], [0.0]);
        let rows = Rows { weight: Some(&[2.0]), ..Rows::new(&y) };
        let exists = Case::block(eta, 1, |eta| case.family.unit_deviance(rows, eta, &mut found));
        assert_eq!(exists, deviance.is_some(), "{kind}");
        assert_close(found[0], deviance.unwrap_or(0.0), 1e-13, kind);
    }
}

fn each(variance: fn(f64) -> f64) -> impl Fn(&mut [f64]) {
    move |means| means.iter_mut().for_each(|mean| *mean = variance(*mean))
}

#[test]
fn a_users_variance_gives_the_negative_binomial_deviance() {
    let users = FamilySpec::new(Kind::Poisson).build_with_variance(each(|mu| mu + mu * mu / 2.0));
    let (users, known) = (users.unwrap(), FamilySpec::new(Kind::Negbin).build().unwrap());
    let rows = Rows::new(&[0.0, 1.0, 7.0, 400.0]);
    for eta in [-20.0, -1.0, 3.0, 12.0] {
        let (mut found, mut expected) = ([0.0; 4], [0.0; 4]);
        users.unit_deviance(rows, &[&[eta; 4]], &mut found);
        known.unit_deviance(rows, &[&[eta; 4], &[2f64.ln(); 4]], &mut expected);
        found.into_iter().zip(expected).for_each(|(a, b)| assert_close(a, b, 1e-12, eta));
    }
}

#[test]
fn a_users_variance_gives_the_family_that_it_restates() {
    type Variance = fn(f64) -> f64;
    let restated: [(Kind, Option<f64>, Variance, &[f64]); 8] = [
        (Kind::Poisson, None, |mu| mu, &[0.0, 1.0, 5000.0]),
        (Kind::Gamma, None, |mu| mu * mu, &[1e-4, 0.4, 30.0]),
        (Kind::Binomial, None, |mu| mu * (1.0 - mu), &[0.0, 0.3, 1.0]),
        (Kind::Tweedie, Some(1.5), |mu| mu.powf(1.5), &[0.0, 2.0]),
        (Kind::Tweedie, Some(1.2), |mu| mu.powf(1.2), &[0.0, 1e-12, 0.606_53]),
        (Kind::Tweedie, Some(1.95), |mu| mu.powf(1.95), &[0.0, 1e9]),
        (Kind::InverseGaussian, None, |mu| mu.powi(3), &[1e-6, 1e6]),
        (Kind::Normal, None, |_| 1.0, &[-3.0, 0.0, 2.0]),
    ];
    for (kind, power, variance, y) in restated {
        let known = FamilySpec { power, ..FamilySpec::new(kind) }.build_quasi().unwrap();
        let users = FamilySpec::new(kind).build_with_variance(each(variance)).unwrap();
        let [known, users] =
            [known, users].map(|f| Case::new(String::new(), f).evaluate(y, &[-0.5], 3));
        for (indices, tolerance) in
            [(&[][..], 1e-11), (&[0], 1e-14), (&[0, 0], 1e-7), (&[0, 0, 0], 1e-6)]
        {
            let pairs = users.get(indices).iter().zip(known.get(indices));
            pairs.for_each(|(&a, &b)| assert_close(a, b, tolerance, (kind, indices)));
        }
    }
}

#[test]
fn a_variance_that_vanishes_at_one_has_the_deviance_that_it_has_at_zero() {
    let variance = each(|mu| (mu * (1.0 - mu)).powf(1.9));
    let family = FamilySpec::new(Kind::Binomial).build_with_variance(variance).unwrap();
    let values = Case::new(String::new(), family).evaluate(&[0.0, 1.0], &[0.0], 0);
    assert_close(values.value()[1], values.value()[0], 1e-5, "at one half");
}

/// Wedderburn's variance for leaf blotch has an infinite deviance at 0, but a sound score.
#[test]
fn a_variance_that_vanishes_fast_still_has_a_value_that_matches_its_score() {
    let family =
        FamilySpec::new(Kind::Binomial).build_with_variance(each(|mu| (mu * (1.0 - mu)).powi(2)));
    let case = Case::new(String::new(), family.unwrap());
    let [low, middle, high] =
        [-1.0001, -1.0, -0.9999].map(|eta| case.evaluate(&[0.0, 1.0], &[eta], 1));
    for row in 0..2 {
        assert_close(
            (high.value()[row] - low.value()[row]) / 2e-4,
            middle.first(0)[row],
            1e-7,
            row,
        );
    }
}

#[test]
fn the_most_likely_dispersion_has_no_score() {
    let y = [0.6, 1.1, 2.9, 1.4, 0.3];
    for kind in [Kind::Normal, Kind::Gamma, Kind::InverseGaussian] {
        let case = Case {
            weight: 1.0,
            ..Case::new(String::new(), FamilySpec::new(kind).build().unwrap())
        };
        let dispersion: Dispersion = case.family.properties().dispersion.unwrap();
        let mut deviances = [0.0; 5];
        case.family.unit_deviance(Rows::new(&y), &[&[0.2; 5], &[0.0; 5]], &mut deviances);
        let at = case.evaluate(&y, &[0.2, dispersion.most_likely(deviances.iter().sum(), 5.0)], 2);
        let step = at.first(1).iter().sum::<f64>() / at.second(1, 1).iter().sum::<f64>();
        assert_close(step, 0.0, if dispersion.is_exact() { 1e-14 } else { 0.02 }, kind);
    }
}

#[test]
fn a_link_and_its_inverse_undo_each_other() {
    for link in Link::ALL {
        let [mean, slope, ..] = link.inverse_derivatives(link.apply(0.3));
        assert_close(mean, 0.3, 1e-15, link);
        assert_close(2e-6 / (link.apply(0.300_001) - link.apply(0.299_999)), slope, 1e-9, link);
        assert_eq!(slope > 0.0, link.is_increasing());
    }
}

/// Third derivatives take the plain series, and lower ones its table.
#[test]
fn tweedies_table_agrees_with_its_series() {
    let case = Case::new(String::new(), FamilySpec::new(Kind::Tweedie).build().unwrap());
    for (phi, power) in
        [-6.0, -3.0, 0.0, 4.0].into_iter().flat_map(|phi| [-5.0, -3.0, 0.0, 5.0].map(|p| (phi, p)))
    {
        let [table, plain] =
            [2, 3].map(|order| case.evaluate(&[1e-5, 0.9, 40.0], &[0.0, phi, power], order));
        for indices in [&[][..], &[1], &[2], &[1, 1], &[1, 2], &[2, 2]] {
            let pairs = table.get(indices).iter().zip(plain.get(indices));
            pairs.for_each(|(&a, &b)| assert_close(a, b, 1e-9, (phi, power, indices)));
        }
    }
}

#[test]
fn a_sum_over_millions_of_counts_gives_the_information_on_their_mean() {
    let family = FamilySpec::new(Kind::Negbin).build().unwrap();
    for (mean, theta) in [(1e9, 3.0), (5e4, 0.2), (1e6, 1e9f64)] {
        let mut out = loglik_families::Derivatives::default();
        family.expected(Rows::new(&[0.0]), &[&[f64::ln(mean)], &[theta.ln()]], &mut out);
        assert_close(-out.second(0, 0)[0], mean * theta / (mean + theta), 1e-8, (mean, theta));
    }
}
