//! A new family from its log-density alone: Gumbel's distribution of maxima.
#![allow(clippy::print_stdout)]

use loglik::families::{Density, Real, Summary, Transform};
use loglik::{Kind, Spec, Table};

#[derive(Debug)]
struct Gumbel;

impl Density for Gumbel {
    const NAME: &str = "Gumbel";
    const PARAMETERS: &[(&str, Transform)] = &[("sigma", Transform::Log)];

    fn log_density<R: Real>(&self, y: f64, mode: R, [sigma, _]: [R; 2]) -> R {
        let minus_z = (mode - y) / sigma;
        minus_z - minus_z.exp() - sigma.ln()
    }

    fn start(&self, summary: &Summary) -> [f64; 2] {
        [summary.response.variance().sqrt(), 0.0]
    }
}

fn main() -> loglik::Result<()> {
    let table = Table::read("example:mtcars")?;
    let gumbel = Spec::new("mpg ~ wt + hp").fit_density(Gumbel, &table)?;
    println!("{gumbel}");

    // If y is Gumbel, exp(-y) is Weibull, with the same sigma and coefficients of the other sign.
    let weibull = Spec::new("exp(-mpg) ~ wt + hp").family(Kind::Weibull).fit(&table)?;
    let close =
        |a: Option<f64>, b: Option<f64>| a.zip(b).is_some_and(|(a, b)| (a / b - 1.0).abs() < 1e-6);
    for term in 0..3 {
        let [ours, theirs] = [&gumbel.fit, &weibull.fit].map(|fit| fit.coefficients[term].summary);
        assert!(close(ours.estimate, theirs.estimate.map(|estimate| -estimate)));
        assert!(close(ours.std_error, theirs.std_error));
    }
    let [ours, theirs] = [&gumbel.fit, &weibull.fit].map(|fit| fit.parameters[0].summary);
    assert!(close(ours.estimate, theirs.estimate) && close(ours.std_error, theirs.std_error));
    Ok(())
}

#[test]
fn runs() -> loglik::Result<()> {
    main()
}
