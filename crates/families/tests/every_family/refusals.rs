//! Names, combinations and responses that are refused, each with the way out.

use loglik_families::{Censoring, FamilySpec, Kind, Link, Rows, ZeroPart};

#[test]
fn names_parse_or_suggest_the_near_miss() {
    assert!(Kind::ALL.iter().all(|kind| kind.name().parse() == Ok(*kind)));
    assert!(Link::ALL.iter().all(|link| link.name().parse() == Ok(*link)));
    assert_eq!("gaussian".parse(), Ok(Kind::Normal));
    assert_eq!("inverse.gaussian".parse(), Ok(Kind::InverseGaussian));
    let message = "poison".parse::<Kind>().unwrap_err().to_string();
    assert_eq!(message, "there is no family `poison`; did you mean `poisson`?");
}

#[test]
fn a_combination_without_meaning_names_the_way_out() {
    let of = FamilySpec::new;
    let limits = |below, above| Censoring::Limits { below, above };
    let refused = [
        (of(Kind::Poisson).with_link(Link::Logit), "use log, identity"),
        (FamilySpec { scale: true, ..of(Kind::Poisson) }, "--family negbin"),
        (FamilySpec { scale: true, ..of(Kind::Binomial).with_link(Link::Log) }, "latent scale"),
        (FamilySpec { zero: Some(ZeroPart::Hurdle), ..of(Kind::Normal) }, "--censor-below 0"),
        (FamilySpec { censoring: Censoring::Intervals, ..of(Kind::Binomial) }, "censoring"),
        (FamilySpec { censoring: limits(Some(2.0), Some(1.0)), ..of(Kind::Normal) }, "less than"),
        (FamilySpec { censoring: limits(None, Some(-1.0)), ..of(Kind::Gamma) }, "range"),
        (FamilySpec { power: Some(1.5), ..of(Kind::Gamma) }, "--family tweedie"),
        (FamilySpec { power: Some(2.5), ..of(Kind::Tweedie) }, "between 1 and 2"),
        (FamilySpec { levels: 1, ..of(Kind::Ordinal) }, "another level"),
        (FamilySpec { levels: 5000, ..of(Kind::Multinomial) }, "merge levels"),
    ];
    for (spec, advice) in refused {
        let message = spec.build().unwrap_err().to_string();
        assert!(message.contains(advice), "{message}");
    }
    for (kind, advice) in
        [(Kind::Negbin, "--variance"), (Kind::Tweedie, "--power"), (Kind::Ordinal, "--method ml")]
    {
        let message = FamilySpec { levels: 3, ..of(kind) }.build_quasi().unwrap_err().to_string();
        assert!(message.contains(advice), "{message}");
    }
}

#[test]
fn a_response_out_of_range_is_found_with_the_way_out() {
    let refused = [
        (Kind::Binomial, [1.0, 7.0], "cbind(successes, failures)"),
        (Kind::Binomial, [1.0, 0.5], "--method quasi"),
        (Kind::Poisson, [1.0, 0.5], "whole number"),
        (Kind::Negbin, [1.0, -1.0], "negative"),
        (Kind::Gamma, [1.0, 0.0], "--hurdle"),
        (Kind::Beta, [0.5, 1.0], "strictly between"),
    ];
    for (kind, y, advice) in refused {
        let bad = FamilySpec::new(kind).build().unwrap().check(Rows::new(&y)).unwrap_err();
        assert!(bad.row == 1 && bad.reason.contains(advice), "{bad:?}");
    }
}

#[test]
fn fractions_need_their_trials_or_a_quasi_family() {
    let rows = Rows { weight: Some(&[2.5, 4.0]), ..Rows::new(&[1.0, 0.75]) };
    assert_eq!(FamilySpec::new(Kind::Binomial).build().unwrap().check(rows), Ok(()));
    for kind in [Kind::Binomial, Kind::Poisson] {
        assert_eq!(FamilySpec::new(kind).build_quasi().unwrap().check(Rows::new(&[0.37])), Ok(()));
    }
}

#[test]
fn bounds_must_hold_a_possible_response() {
    let spec = FamilySpec { censoring: Censoring::Intervals, ..FamilySpec::new(Kind::Weibull) };
    let check = |y, upper| {
        spec.build().unwrap().check(Rows { y: &[y], upper: Some(&[upper]), weight: None })
    };
    assert!(check(0.0, 2.0).is_ok() && check(0.0, f64::INFINITY).is_ok());
    for (y, upper) in [(3.0, 2.0), (0.0, 0.0), (-1.0, 2.0), (f64::NEG_INFINITY, 0.0)] {
        assert!(check(y, upper).is_err(), "{y} to {upper}");
    }
}
