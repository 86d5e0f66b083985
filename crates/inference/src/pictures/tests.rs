//! The numbers behind each picture, on models simple enough to work out.

use loglik_distributions::{Normal, Univariate};
use loglik_families::{FamilySpec, Kind};
use loglik_likelihood::{Fit, Frame, Independent, Method, Problem, RegressionSpec, Settings};
use loglik_table::Table;

use crate::Inference;

fn check(table: &Table, spec: RegressionSpec, test: impl Fn(Inference, &Frame, &Fit)) {
    let problem = Problem::new(&spec.parse(table.names()).unwrap(), table).unwrap();
    let (fit, estimator) = Independent::fit(problem, Method::Ml, &Settings::default()).unwrap();
    let problem = estimator.problem();
    test(Inference::new(&fit, &problem.regression).unwrap(), &problem.frame, &fit);
}

fn spec(formula: &str, kind: Kind) -> RegressionSpec {
    RegressionSpec::new(formula, FamilySpec::new(kind))
}

#[test]
fn an_effect_is_the_fitted_line_at_the_median_of_the_rest() {
    let cars = Table::read("example:mtcars").unwrap();
    check(&cars, spec("mpg ~ wt * am + hp", Kind::Normal), |inference, frame, fit| {
        let b: Vec<f64> =
            fit.coefficients.iter().map(|one| one.summary.estimate.unwrap()).collect();
        let effects = inference.effect_curves(frame, 9).unwrap();
        assert_eq!(
            effects.iter().map(|effect| &effect.predictor).collect::<Vec<_>>(),
            ["wt", "am", "hp"]
        );
        let (weights, manual) = (&effects[0].values, &effects[0].curves[1]);
        assert_eq!((weights[0], manual.label.as_str()), (1.513, "am = 1"));
        for (wt, [estimate, low, high]) in weights.iter().zip(&manual.points) {
            let expected = b[0] + b[2] + (b[1] + b[4]) * wt + b[3] * 123.0;
            assert!((estimate - expected).abs() < 1e-9 && low < estimate && estimate < high);
        }
    });
}

#[test]
fn a_saturated_model_is_calibrated_exactly() {
    let table = Table::from_csv("g,yes,no\na,10,40\nb,30,20\n").unwrap();
    check(&table, spec("cbind(yes, no) ~ g", Kind::Binomial), |inference, frame, _| {
        let groups = &inference.calibration(frame).unwrap()[0].groups;
        assert!(
            groups.len() == 2 && groups.iter().all(|one| (one.fitted - one.observed).abs() < 1e-9)
        );
        // R: prop.test(10, 50, correct = FALSE)
        let (low, high) = groups[0].limits;
        assert!((low - 0.112_437_5).abs() < 1e-6 && (high - 0.330_371_1).abs() < 1e-6);
    });
}

#[test]
fn the_density_of_a_constant_model_is_its_family() {
    let births = Table::read("example:birthwt").unwrap();
    check(&births, spec("bwt ~ 1", Kind::Normal), |inference, frame, fit| {
        let [mean, sd] =
            [fit.coefficients[0].summary, fit.parameters[0].summary].map(|x| x.estimate.unwrap());
        let below = |y: f64| Normal::standard().cdf((y - mean) / sd);
        let distribution = inference.distribution(frame).unwrap().unwrap();
        for cell in &distribution.fitted {
            assert!(
                (cell.density * (cell.high - cell.low) - below(cell.high) + below(cell.low)).abs()
                    < 1e-12
            );
        }
        let area: f64 =
            distribution.observed.iter().map(|bin| bin.density * (bin.high - bin.low)).sum();
        assert!(distribution.smooth && (area - 1.0).abs() < 1e-12);
    });
}

#[test]
fn counts_have_a_bin_each_and_frequencies_count() {
    let table = Table::from_csv("y,n\n0,5\n1,3\n3,2\n").unwrap();
    let mut spec = spec("y ~ 1", Kind::Poisson);
    spec.rows.frequency = Some("n".into());
    check(&table, spec, |inference, frame, _| {
        let distribution = inference.distribution(frame).unwrap().unwrap();
        let poisson = [1.0, 0.9, 0.81 / 2.0, 0.729 / 6.0].map(|term| term * (-0.9f64).exp());
        for (bins, expected) in
            [(distribution.observed, [0.5, 0.3, 0.0, 0.2]), (distribution.fitted, poisson)]
        {
            assert!(
                bins.len() == 4
                    && bins.iter().zip(expected).all(|(bin, p)| (bin.density - p).abs() < 1e-9)
            );
        }
    });
}
