//! Fitted models against reference values, and against properties that every model must have.
#![allow(clippy::unwrap_used, clippy::panic)]

mod combinations;
mod existence;
mod frequencies;
mod penalized;
mod properties;
mod quasi;
mod regression;
mod simulated;
mod survival;

use loglik::likelihood::Summary;
use loglik::{Fitted, Spec, Table};

fn example(name: &str) -> Table {
    Table::read(&format!("example:{name}")).unwrap()
}

fn with(mut spec: Spec, change: impl FnOnce(&mut Spec)) -> Spec {
    change(&mut spec);
    spec
}

fn summary(model: &Fitted, term: &str) -> Summary {
    model.fit.coefficient(term).unwrap_or_else(|| panic!("no `{term}` in\n{model}")).summary
}

/// A coefficient's estimate and standard error.
fn estimated(model: &Fitted, term: &str) -> [f64; 2] {
    [summary(model, term).estimate, summary(model, term).std_error].map(Option::unwrap)
}

fn estimates(model: &Fitted) -> Vec<f64> {
    model.fit.coefficients.iter().map(|coefficient| coefficient.summary.estimate.unwrap()).collect()
}

fn is_close(got: &[f64], want: &[f64], tolerance: f64) -> bool {
    got.len() == want.len()
        && got.iter().zip(want).all(|(got, want)| (got - want).abs() <= tolerance * want.abs())
}

#[track_caller]
fn assert_close(got: &[f64], want: &[f64], tolerance: f64) {
    assert!(is_close(got, want, tolerance), "{got:?} is not {want:?}");
}

#[track_caller]
fn assert_refused(spec: &Spec, table: &Table, words: &str) {
    let message = spec.fit(table).map(|model| model.to_string()).unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}
