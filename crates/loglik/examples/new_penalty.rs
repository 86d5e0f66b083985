//! A new penalty: a log-F(1, 1) prior on each coefficient, which keeps it finite under separation.
#![allow(clippy::print_stdout)]

use loglik::families::{FamilySpec, Kind};
use loglik::likelihood::{Coefficient, Likelihood, Problem, RegressionSpec};
use loglik::optim::{Objective, Order, Sums};
use loglik::{Maximisation, Table};

struct LogF<'a>(Likelihood<'a>, &'a [Coefficient]);

impl Objective for LogF<'_> {
    fn dimension(&self) -> usize {
        self.0.dimension()
    }

    /// The solver takes the curvature from differences of the gradient.
    fn evaluate(&self, theta: &[f64], order: Order) -> Sums {
        let prior = |Coefficient { estimand, .. }: &Coefficient| {
            let (half, weights) =
                (0.5 * estimand.value(theta), estimand.dense_weights(theta.len()));
            let gradient = weights.iter().map(|weight| -0.5 * half.tanh() * weight).collect();
            Sums { value: -half.cosh().ln(), gradient, information: None }
        };
        self.1.iter().map(prior).fold(self.0.evaluate(theta, order), Sums::merge)
    }
}

fn main() -> loglik::Result<()> {
    let table = Table::read("example:birthwt")?;
    let spec = RegressionSpec::new("low ~ 0 + factor(ptl)", FamilySpec::new(Kind::Binomial));
    let problem = Problem::new(&spec.parse(table.names())?, &table)?;
    let maximisation = Maximisation::of_regression("Logit with a log-F penalty", &problem);
    let model = maximisation.fit(&LogF(problem.likelihood(), maximisation.coefficients()))?;
    println!("{model}");

    // The prior adds half a success and half a failure to each level, the last of which has no success.
    for (level, counts) in [[41.0, 118.0], [16.0, 8.0], [2.0, 3.0], [0.0, 1.0]].iter().enumerate() {
        let [yes, no]: [f64; 2] = counts.map(|count| count + 0.5);
        let found = model.fit.coefficients[level].summary;
        assert!(found.estimate.is_some_and(|b| (b - (yes / no).ln()).abs() < 1e-5));
        assert!(found.std_error.is_some_and(|se| (se * se - 1.0 / yes - 1.0 / no).abs() < 1e-5));
    }
    Ok(())
}

#[test]
fn runs() -> loglik::Result<()> {
    main()
}
