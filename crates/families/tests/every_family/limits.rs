//! Predictors far out, on the edge of their range, and running to a limit.

use loglik_families::{Derivatives, FamilySpec, Kind, Link, Row, Rows, ZeroPart};
use rand::SeedableRng;

use crate::cases::{self, Case, assert_close};

fn row(spec: FamilySpec, y: f64, eta: &[f64]) -> Derivatives {
    let mut out = Derivatives::default();
    Case::block(eta, 1, |eta| spec.build().unwrap().evaluate(Rows::new(&[y]), eta, 3, &mut out));
    out
}

#[test]
fn nothing_is_nan_however_far_out() {
    for case in cases::all() {
        let y = case.responses();
        for (k, far) in (0..case.eta.len()).flat_map(|k| [(k, -1e6), (k, 1e6)]) {
            let mut eta = case.eta.clone();
            eta[k] = far;
            let out = case.evaluate(&y, &eta, 2);
            assert!(
                out.value().iter().all(|&value| value < f64::INFINITY),
                "{}: {eta:?}",
                case.label
            );
            for indices in (0..eta.len()).flat_map(|l| [vec![l], vec![k, l]]) {
                assert!(!out.get(&indices).iter().any(|x| x.is_nan()), "{}: {eta:?}", case.label);
            }
        }
    }
}

/// Every direction that moves one predictor, or two alike, and meets all of a row's forms.
#[test]
fn the_likelihood_never_falls_along_a_direction_of_recession() {
    let mut forms = Vec::new();
    for case in cases::all() {
        let size = case.eta.len();
        let pairs = (0..size).flat_map(|k| (0..=k).flat_map(move |l| [(k, l, -1.0), (k, l, 1.0)]));
        for y in case.responses() {
            case.family.recession(Row { y, upper: y, weight: case.weight }, &mut forms);
            for (k, l, sign) in pairs.clone() {
                let direction = |i: usize| if i == k || i == l { sign } else { 0.0 };
                let change = |form: &loglik_families::Form| {
                    form.terms().map(|(i, c)| c * direction(i)).sum::<f64>()
                };
                if forms
                    .iter()
                    .any(|form| change(form) < 0.0 || (form.equality && change(form) > 0.0))
                {
                    continue;
                }
                let values = [0.0, 1.0, 40.0, 1e6].map(|length| {
                    let eta: Vec<f64> =
                        (0..size).map(|i| case.eta[i] + length * direction(i)).collect();
                    case.evaluate(&[y], &eta, 0).value()[0]
                });
                let label = format!("{}: {y} along {k} {l} {sign}: {values:?}", case.label);
                // Adding 1e6 rounds a predictor by 1e-10.
                assert!(values.windows(2).all(|pair| pair[1] >= pair[0] - 1e-9), "{label}");
                assert_eq!(
                    values[1] > values[0] + 1e-9,
                    forms.iter().any(|form| change(form) > 0.0),
                    "{label}"
                );
            }
        }
    }
}

#[test]
fn a_row_that_can_be_fitted_perfectly_has_a_direction_of_recession() {
    let hurdle = FamilySpec { zero: Some(ZeroPart::Hurdle), ..FamilySpec::new(Kind::Poisson) };
    let expected = [
        (FamilySpec::new(Kind::Binomial), 1.0, Some(1.0)),
        (FamilySpec::new(Kind::Binomial).with_link(Link::Log), 1.0, None),
        (FamilySpec::new(Kind::Negbin), 0.0, Some(-1.0)),
        (FamilySpec::new(Kind::Tweedie), 0.0, Some(-1.0)),
        (FamilySpec::new(Kind::Poisson).with_link(Link::Inverse), 0.0, Some(1.0)),
        (FamilySpec::new(Kind::Poisson).with_link(Link::Identity), 0.0, None),
        (FamilySpec::new(Kind::Poisson), 1.0, None),
        (hurdle, 1.0, Some(-1.0)),
    ];
    let mut forms = Vec::new();
    for (spec, y, sign) in expected {
        spec.build().unwrap().recession(Row { y, upper: y, weight: 1.0 }, &mut forms);
        let found = forms[0].terms().next().filter(|_| !forms[0].equality);
        assert_eq!(found, sign.map(|sign| (0, sign)), "{spec:?}");
    }
}

#[test]
fn a_misfit_keeps_its_cost_and_slope() {
    let binomial = |link| FamilySpec::new(Kind::Binomial).with_link(link);
    let misfits = [
        (binomial(Link::Logit), 1.0, vec![-1e6], -1e6, 1.0),
        (binomial(Link::Cloglog), 1.0, vec![-1e6], -1e6, 1.0),
        (binomial(Link::Probit), 0.0, vec![1e6], -500_000_000_014.734_45, -1_000_000.000_001),
        (FamilySpec::new(Kind::Poisson), 1.0, vec![-1e6], -1e6, 1.0),
        (FamilySpec::new(Kind::Negbin), 1.0, vec![-1e6, 0.0], -1e6, 1.0),
        (FamilySpec::new(Kind::Negbin), 0.0, vec![1e6, 0.0], -1e6, -1.0),
        (
            FamilySpec { levels: 3, ..FamilySpec::new(Kind::Multinomial) },
            0.0,
            vec![1e6, 0.0],
            -1e6,
            -1.0,
        ),
    ];
    for (spec, y, eta, value, slope) in misfits {
        let out = row(spec.clone(), y, &eta);
        assert_close(out.value()[0], value, 1e-14, &spec);
        assert_close(out.first(0)[0], slope, 1e-14, &spec);
    }
}

#[test]
fn a_nearly_certain_row_keeps_the_digits_of_its_doubt() {
    let levels = |kind| FamilySpec { levels: 2, ..FamilySpec::new(kind) };
    let certain = [
        (FamilySpec::new(Kind::Binomial), vec![100.0]),
        (levels(Kind::Multinomial), vec![100.0]),
        (levels(Kind::Ordinal), vec![100.0, 0.0]),
    ];
    for (spec, eta) in certain {
        let out = row(spec.clone(), 1.0, &eta);
        for found in [-out.value()[0], out.first(0)[0], -out.second(0, 0)[0]] {
            assert_close(found * 100f64.exp(), 1.0, 1e-14, &spec);
        }
    }
}

#[test]
fn the_edge_of_the_domain_is_inside_for_the_rows_that_allow_it() {
    let edges = [
        (FamilySpec::new(Kind::Poisson).with_link(Link::Identity), 0.0, vec![0.0], -1.0),
        (FamilySpec::new(Kind::Negbin).with_link(Link::Identity), 0.0, vec![0.0, 1.0], -1.0),
        (FamilySpec::new(Kind::Binomial).with_link(Link::Log), 1.0, vec![0.0], 1.0),
    ];
    for (spec, y, mut eta, slope) in edges {
        assert_eq!(row(spec.clone(), y, &eta).value(), [0.0]);
        assert_close(row(spec.clone(), y, &eta).first(0)[0], slope, 1e-15, &spec);
        assert_eq!(row(spec.clone(), 1.0 - y, &eta).value(), [f64::NEG_INFINITY]);
        eta[0] += 1e-6 * slope;
        assert_eq!(row(spec, y, &eta).value(), [f64::NEG_INFINITY]);
    }
}

#[test]
fn a_boundary_is_approached_smoothly() {
    let (huge, eta) = (1e12f64.ln(), 2f64.ln());
    // Each pair differs by a known multiple of 1e-12, and the last slope is minus that.
    let pairs = [
        (
            row(FamilySpec::new(Kind::Negbin), 7.0, &[eta, huge]),
            row(FamilySpec::new(Kind::Poisson), 7.0, &[eta]),
            9.0,
        ),
        (
            row(FamilySpec::new(Kind::StudentT), 3.0, &[0.0, 0.0, huge]),
            row(FamilySpec::new(Kind::Normal), 3.0, &[0.0, 0.0]),
            15.5,
        ),
    ];
    for (near, limit, multiple) in pairs {
        assert_close(1e12 * (near.value()[0] - limit.value()[0]), multiple, 0.01, multiple);
        assert_close(1e12 * near.first(near.predictors() - 1)[0], -multiple, 0.01, multiple);
    }
    let tweedie = row(FamilySpec::new(Kind::Tweedie), 3.0, &[eta, -1.0, 28.0]);
    let gamma = row(FamilySpec::new(Kind::Gamma), 3.0, &[eta, 1.0]);
    assert_close(tweedie.value()[0], gamma.value()[0], 1e-11, "value");
    assert_close(tweedie.second(1, 1)[0], gamma.second(1, 1)[0], 1e-10, "curvature");
    assert_close(tweedie.first(2)[0], 0.0, 1e-11, "slope in the power");
}

/// A prediction can be asked for at any predictor, or at a missing one.
#[test]
fn quantiles_and_draws_stay_in_the_support_however_far_out() {
    let mut rng = rand_pcg::Pcg64::seed_from_u64(2);
    for case in cases::likelihoods() {
        let (low, high) = case.family.properties().support.range();
        for (k, far) in (0..case.eta.len()).flat_map(|k| [(k, -1e6), (k, 1e6), (k, f64::NAN)]) {
            let mut eta = case.eta.clone();
            eta[k] = far;
            let median = case.family.quantile(0.5, &eta, case.weight).unwrap();
            for y in [median, case.family.draw(&eta, case.weight, &mut rng).unwrap()] {
                assert!(y.is_nan() || (low..=high).contains(&y), "{}: {y} at {eta:?}", case.label);
            }
        }
    }
}
