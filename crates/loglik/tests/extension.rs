//! Families and objectives that are written outside the workspace, against built-in ones.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail by panicking")]

use loglik::families::{Density, Real, Support, Transform};
use loglik::likelihood::Code;
use loglik::optim::{Objective, Order, Sums};
use loglik::{Fit, Kind, Link, Maximisation, Method, Solver, Spec, Table, Vcov};

#[derive(Debug)]
struct Negbin;

impl Density for Negbin {
    const NAME: &str = "own negbin";
    const SUPPORT: Support = Support::Count;
    const PARAMETERS: &[(&str, Transform)] = &[("theta", Transform::Log)];

    fn log_density<R: Real>(&self, y: f64, mean: R, [theta, _]: [R; 2]) -> R {
        let choices = (theta + y).ln_gamma() - theta.ln_gamma() - Real::ln_gamma(y + 1.0);
        choices - theta * (mean / theta).ln_1p() - (theta / mean).ln_1p() * y
    }
}

#[derive(Debug)]
struct Bernoulli;

impl Density for Bernoulli {
    const NAME: &str = "Bernoulli";
    const SUPPORT: Support = Support::Proportion;

    fn log_density<R: Real>(&self, y: f64, chance: R, _: [R; 2]) -> R {
        if y == 1.0 { chance.ln() } else { (-chance).ln_1p() }
    }
}

fn assert_same(ours: &Fit, theirs: &Fit) {
    let numbers = |fit: &Fit| -> Vec<f64> {
        let coefficients = fit.coefficients.iter().map(|coefficient| coefficient.summary);
        let summaries = coefficients.chain(fit.parameters.iter().map(|own| own.summary));
        summaries
            .flat_map(|one| [one.estimate, one.std_error])
            .chain([fit.aic()])
            .flatten()
            .collect()
    };
    let (ours, theirs) = (numbers(ours), numbers(theirs));
    assert_eq!(ours.len(), theirs.len());
    for (a, b) in ours.iter().zip(theirs) {
        assert!((a - b).abs() < 1e-5 * (1.0 + b.abs()), "{a} against {b}");
    }
}

#[test]
fn a_density_equals_the_built_in_family_under_each_option() {
    let table = Table::read("example:quine").unwrap();
    let options: [fn(&mut Spec); 6] = [
        |_| {},
        |spec| spec.regression.family.link = Some(Link::Sqrt),
        |spec| spec.regression.scale = Some("~ Sex".into()),
        |spec| spec.regression.rows.clusters = vec!["Age".into()],
        |spec| spec.settings.constraints = vec!["`Eth[N]` >= 0".into()],
        |spec| spec.settings.solver = Solver::Bfgs,
    ];
    for option in options {
        let mut spec = Spec::new("Days ~ Eth + Lrn").family(Kind::Negbin);
        option(&mut spec);
        assert_same(&spec.fit_density(Negbin, &table).unwrap().fit, &spec.fit(&table).unwrap().fit);
    }
}

#[test]
fn a_density_is_told_of_separation() {
    let table = Table::read("example:birthwt").unwrap();
    let spec = Spec::new("low ~ factor(ptl)").family(Kind::Binomial);
    let ours = spec.fit_density(Bernoulli, &table).unwrap().fit;
    assert_eq!(ours.failure().unwrap().terms, ["factor(ptl)[3]"]);
    assert_same(&ours, &spec.fit(&table).unwrap().fit);
}

#[test]
fn a_density_refuses_what_it_cannot_do() {
    let table = Table::read("example:mtcars").unwrap();
    let refusal = |spec: Spec| spec.fit_density(Negbin, &table).unwrap_err().to_string();
    assert!(refusal(Spec::new("mpg ~ wt")).contains("`mpg` is 22.8 in row 3"));
    assert!(refusal(Spec::new("carb ~ (1 | cyl)")).contains("random effects"));
    assert!(refusal(Spec::new("carb ~ s(wt)")).contains("smooths"));
    assert!(refusal(Spec::new("Surv(carb, am) ~ wt")).contains("censoring"));
    assert!(refusal(Spec::new("carb ~ wt").method(Method::Quasi)).contains("method"));
}

/// -(a + b - 1)^2 / 2, which is flat along a ridge.
struct Ridge;

impl Objective for Ridge {
    fn dimension(&self) -> usize {
        2
    }

    fn evaluate(&self, theta: &[f64], _: Order) -> Sums {
        let gap = theta[0] + theta[1] - 1.0;
        Sums { value: -0.5 * gap * gap, gradient: vec![-gap; 2], information: None }
    }
}

#[test]
fn an_objective_is_judged_and_constrained() {
    let short = Maximisation::new("Ridge", Method::Ml, 1).coefficient("a", 0.0);
    assert!(short.fit(&Ridge).unwrap_err().to_string().contains("2 coordinates"));

    let mut both = short.coefficient("b", 0.0);
    assert_eq!(both.fit(&Ridge).unwrap().fit.failure().unwrap().code, Code::NotIdentified);

    both.settings.constraints = vec!["b = 3".into()];
    let a = both.fit(&Ridge).unwrap().fit.coefficients[0].summary;
    assert!((a.estimate.unwrap() + 2.0).abs() < 1e-6 && (a.std_error.unwrap() - 1.0).abs() < 1e-6);

    both.settings.vcov = Some(Vcov::Robust);
    assert!(both.fit(&Ridge).is_err());
}

#[test]
fn slices_may_have_any_name_and_missing_values() {
    let (y, x) = ([1.0, 2.0, 6.0, 9.0], [0.0, 1.0, 2.0, f64::NAN]);
    let fit = Spec::default().fit_slices(("my y", &y), &[("x ~ 1", &x)]).unwrap().fit;
    assert_eq!(fit.sample.dropped_rows, 1);
    assert!((fit.coefficients[1].summary.estimate.unwrap() - 2.5).abs() < 1e-12);

    let alone = Spec::default().fit_slices(("y", &y), &[]).unwrap().fit;
    assert!((alone.coefficients[0].summary.estimate.unwrap() - 4.5).abs() < 1e-12);
    assert!(Spec::default().fit_slices(("y", &y), &[("x", &x[..2])]).is_err());
}
