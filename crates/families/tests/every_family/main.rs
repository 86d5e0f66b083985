//! Checks that every family, link and wrapper must pass, and then those of particular ones.

#![cfg(test)]

mod cases;
mod limits;
mod references;
mod refusals;

use cases::{Case, assert_close, assert_derivatives};
use loglik_families::{Censoring, Derivatives, FamilySpec, Kind, Rows};
use rand::SeedableRng;

#[test]
fn derivatives_match_finite_differences() {
    for case in cases::all() {
        let y = case.responses();
        assert_derivatives(&case.label, &case.eta, |eta, order| case.evaluate(&y, eta, order));
        assert_derivatives(&case.label, &case.eta, |eta, order| case.mean(eta, order));
    }
}

#[test]
fn a_kernel_lacks_only_what_is_free_of_the_first_predictor() {
    for case in cases::all() {
        let (y, mut parts) = (case.responses(), Derivatives::default());
        let rows = Rows { y: &y, upper: None, weight: Some(&vec![case.weight; y.len()]) };
        let whole = case.evaluate(&y, &case.eta, 2);
        let agree = |parts: &Derivatives, indices: &[usize]| {
            let pairs = parts.get(indices).iter().zip(whole.get(indices));
            pairs.for_each(|(&found, &expected)| assert_close(found, expected, 1e-12, &case.label));
        };
        Case::block(&case.eta, y.len(), |eta| {
            case.family.kernel(rows, eta, 2, &mut parts);
            agree(&parts, &[0]);
            case.family.add_normaliser(rows, eta, 2, &mut parts);
            let last = eta.len() - 1;
            for indices in [&[][..], &[last], &[last, 0], &[last, last]] {
                agree(&parts, indices);
            }
        });
    }
}

#[test]
fn an_interval_has_the_probability_between_its_tails() {
    for kind in Kind::ALL {
        let spec = FamilySpec { censoring: Censoring::Intervals, ..FamilySpec::new(kind) };
        let Ok(family) = spec.build() else { continue };
        let case = Case::new(format!("{spec:?}"), family);
        let [_, low, _, high] = case.responses()[..] else { unreachable!() };
        let (y, upper) = ([f64::NEG_INFINITY, low, low, high], [low, high, low, f64::INFINITY]);
        let rows = Rows { y: &y, upper: Some(&upper), weight: Some(&[case.weight; 4]) };
        let evaluate = |eta: &[f64], order| {
            let mut out = Derivatives::default();
            Case::block(eta, 4, |eta| case.family.evaluate(rows, eta, order, &mut out));
            out
        };
        assert_eq!(case.family.check(rows), Ok(()));
        assert_derivatives(&case.label, &case.eta, evaluate);
        for row in [0, 1, 3] {
            let before = case.family.tails_before(y[row], &case.eta, case.weight).unwrap();
            let until = case.family.tails(upper[row], &case.eta, case.weight).unwrap();
            let found = (evaluate(&case.eta, 0).value()[row] / case.multiplier()).exp();
            assert_close(found, until.lower.exp() - before.lower.exp(), 1e-12, &case.label);
        }
    }
}

/// Simpson's rule, or a plain sum, of the density from the least response to the greatest.
#[test]
fn the_density_accumulates_to_the_distribution_function() {
    for case in cases::likelihoods() {
        let (family, properties) = (&case.family, case.family.properties());
        let density = |y: &[f64]| -> Vec<f64> {
            case.evaluate(y, &case.eta, 0)
                .value()
                .iter()
                .map(|v| (v / case.multiplier()).exp())
                .collect()
        };
        let cdf = |y| family.tails(y, &case.eta, case.weight).unwrap().lower.exp();
        let before = |y| family.tails_before(y, &case.eta, case.weight).unwrap().lower.exp();
        let responses = case.responses();
        for (&y, mass) in responses.iter().zip(density(&responses)) {
            if properties.support.is_discrete() || cdf(y) > before(y) + 1e-12 {
                assert_close(mass, cdf(y) - before(y), 1e-12, (&case.label, y));
            }
        }
        if properties.support.is_discrete() {
            let (y, _) = family.outcomes(&case.eta, case.weight).unwrap();
            assert_close(density(&y).iter().sum(), 1.0, 1e-12, &case.label);
        } else {
            let y: Vec<f64> = (0..=100).map(|i| 0.25 + 0.003 * f64::from(i)).collect();
            let panels =
                density(&y).windows(3).step_by(2).map(|f| f[0] + 4.0 * f[1] + f[2]).sum::<f64>();
            assert_close(0.001 * panels, cdf(0.55) - cdf(0.25), 1e-7, &case.label);
        }
        assert_eq!((cdf(f64::NEG_INFINITY), cdf(f64::INFINITY)), (0.0, 1.0), "{}", case.label);
        for (y, p) in responses.into_iter().zip([0.02, 0.3, 0.7, 0.98]) {
            assert!(before(y) <= p + 1e-10 && p <= cdf(y) + 1e-10, "{}: {y} at {p}", case.label);
        }
    }
}

#[test]
fn information_and_moments_agree_with_the_density() {
    for case in cases::likelihoods() {
        let (y, chances) = case.family.outcomes(&case.eta, case.weight).unwrap();
        let average = |values: &[f64]| values.iter().zip(&chances).map(|(x, p)| x * p).sum::<f64>();
        let seen = case.evaluate(&y, &case.eta, 2);
        let mut expected = Derivatives::default();
        let rows = Rows { weight: Some(&[case.weight]), ..Rows::new(&[0.0]) };
        Case::block(&case.eta, 1, |eta| case.family.expected(rows, eta, &mut expected));
        for k in 0..case.eta.len() {
            assert_close(average(seen.first(k)), 0.0, 1e-6, (&case.label, k));
            for l in 0..=k {
                assert_close(
                    expected.second(k, l)[0],
                    average(seen.second(k, l)),
                    1e-6,
                    (&case.label, k, l),
                );
            }
        }
        if case.family.properties().censoring == Censoring::None {
            let mean = average(&y);
            let squares: Vec<f64> = y.iter().map(|y| (y - mean).powi(2)).collect();
            assert_close(case.mean(&case.eta, 0).value()[0], mean, 1e-7, &case.label);
            assert_close(case.variance(), average(&squares), 1e-7, &case.label);
        }
    }
}

#[test]
fn a_quasi_score_is_the_residual_over_the_variance() {
    for case in cases::quasi() {
        let (y, mean) = (case.responses(), case.mean(&case.eta, 1));
        let (slope, variance) = (mean.first(0)[0], case.variance());
        for (y, &score) in y.iter().zip(case.evaluate(&y, &case.eta, 1).first(0)) {
            assert_close(score, (y - mean.value()[0]) * slope / variance, 1e-12, &case.label);
        }
        assert_close(case.evaluate(mean.value(), &case.eta, 0).value()[0], 0.0, 1e-14, &case.label);
        let mut expected = Derivatives::default();
        let rows = Rows { weight: Some(&[case.weight]), ..Rows::new(&[0.0]) };
        case.family.expected(rows, &[&case.eta], &mut expected);
        assert_close(expected.second(0, 0)[0], -slope * slope / variance, 1e-12, &case.label);
    }
}

/// The scores of true draws sum to about zero, so a fit would recover the parameters.
#[test]
fn draws_follow_the_density_and_give_a_start_inside_the_domain() {
    let mut rng = rand_pcg::Pcg64::seed_from_u64(1);
    for case in cases::likelihoods() {
        let draw = |_| case.family.draw(&case.eta, case.weight, &mut rng).unwrap();
        let y: Vec<f64> = (0..400).map(draw).collect();
        let rows = Rows { weight: Some(&[case.weight; 400]), ..Rows::new(&y) };
        assert_eq!(case.family.check(rows), Ok(()), "{}", case.label);
        let seen = case.evaluate(&y, &case.eta, 1);
        for k in 0..case.eta.len() {
            let spread = seen.first(k).iter().map(|score| score * score).sum::<f64>().sqrt();
            assert!(seen.first(k).iter().sum::<f64>().abs() < 4.5 * spread, "{}: {k}", case.label);
        }
        let [first, second] =
            [0..150, 150..400].map(|part| case.family.summarise(rows.slice(part), None));
        let start = case.family.start(&first.merge(second));
        for (&merged, whole) in
            start.iter().zip(case.family.start(&case.family.summarise(rows, None)))
        {
            assert_close(merged, whole, 1e-11, &case.label);
        }
        let total = |at: &Derivatives| at.value().iter().sum::<f64>() / 400.0;
        let loss = total(&seen) - total(&case.evaluate(&y, &start, 0));
        assert!(loss < 1.0, "{}: {start:?} loses {loss} a row", case.label);
    }
}

#[test]
fn a_constant_response_has_a_start_inside_the_domain() {
    for case in cases::all() {
        for y in [-1.0, 0.0, 0.5, 1.0, 3.0].map(|y| [y; 3]) {
            let rows = Rows { weight: Some(&[case.weight; 3]), ..Rows::new(&y) };
            if case.family.check(rows).is_ok() {
                let start = case.family.start(&case.family.summarise(rows, None));
                let value = case.evaluate(&y, &start, 0).value()[0];
                assert!(
                    value.is_finite() && start.iter().all(|x| x.is_finite()),
                    "{}: {y:?} {start:?}",
                    case.label
                );
            }
        }
    }
}

/// Rows share work within a block, and the arrays are reused from family to family.
#[test]
fn a_row_is_the_same_in_any_block() {
    let mut block = Derivatives::default();
    for case in cases::all() {
        let responses = case.responses();
        let y: Vec<f64> = responses.iter().copied().cycle().take(37).collect();
        let rows = Rows { weight: Some(&[case.weight; 37]), ..Rows::new(&y) };
        Case::block(&case.eta, 0, |eta| case.family.evaluate(rows.slice(0..0), eta, 3, &mut block));
        Case::block(&case.eta, 37, |eta| case.family.evaluate(rows, eta, 2, &mut block));
        let last = case.eta.len() - 1;
        for row in [0, 1, 2, 35, 36] {
            let alone = case.evaluate(&y[row..=row], &case.eta, 2);
            for indices in [&[][..], &[0], &[last], &[0, last], &[last, last]] {
                assert_eq!(block.get(indices)[row], alone.get(indices)[0], "{}", case.label);
            }
        }
    }
}
