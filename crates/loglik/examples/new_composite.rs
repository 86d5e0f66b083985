//! A new composite likelihood: that of the changes from each day to the next, in which a subject's
//! own level cancels. Neighbouring changes are correlated, so the standard errors are Godambe's.
#![allow(clippy::print_stdout)]

use loglik::optim::{Objective, Order, Sums};
use loglik::{Maximisation, Method, Table, families::Transform, linalg::Matrix};

/// The ten daily responses of each subject. The coordinates are the slope and ln sigma.
struct Changes<'a>(&'a [[f64; 10]]);

impl Objective for Changes<'_> {
    fn dimension(&self) -> usize {
        2
    }

    fn evaluate(&self, theta: &[f64], _: Order) -> Sums {
        let (slope, sd) = (theta[0], 2f64.sqrt() * theta[1].exp());
        let pair = |days: &[f64]| {
            let z = (days[1] - days[0] - slope) / sd;
            let gradient = vec![z / sd, z * z - 1.0];
            Sums { value: -0.5 * z * z - sd.ln(), gradient, information: None }
        };
        let pairs = self.0.iter().flat_map(|subject| subject.windows(2));
        pairs.map(pair).fold(Sums::zeros(2, Order::Gradient), Sums::merge)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let table = Table::read("example:sleepstudy")?;
    let reaction = table.column("Reaction")?.numbers().ok_or("Reaction is text")?;
    let (subjects, _) = reaction.values().as_chunks();
    let scores = |theta: &[f64]| {
        let score =
            |subject: usize| Changes(&subjects[subject..=subject]).evaluate(theta, Order::Gradient);
        Matrix::from_fn(2, subjects.len(), |k, subject| score(subject).gradient[k])
    };
    let model = Maximisation::new("Likelihood of daily changes", Method::Differences, table.rows())
        .coefficient("Days", 0.0)
        .parameter("sigma", Transform::Log, 30.0)
        .fit_with_scores(&Changes(subjects), scores)?;
    println!("{model}");

    // The estimate is the mean of the subjects' own end-to-end slopes, with that mean's error.
    let slopes = || subjects.iter().map(|days| (days[9] - days[0]) / 9.0);
    let mean = slopes().sum::<f64>() / 18.0;
    let error = slopes().map(|slope| (slope - mean).powi(2)).sum::<f64>().sqrt() / 18.0;
    let days = model.fit.coefficients[0].summary;
    assert!(days.estimate.is_some_and(|estimate| (estimate - mean).abs() < 1e-5));
    assert!(days.std_error.is_some_and(|std_error| (std_error - error).abs() < 1e-5));
    Ok(())
}

#[test]
fn runs() -> Result<(), Box<dyn std::error::Error>> {
    main()
}
