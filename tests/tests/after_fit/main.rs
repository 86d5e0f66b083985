//! Everything after the fit, through the public API. Reference values are R 4's, from the function
//! that each test names, on the bundled examples.
#![allow(clippy::unwrap_used, clippy::panic)]

mod boundaries;
mod catalogue;
mod comparing;
mod effects;
mod every_verb;
mod fixtures;
mod hypotheses;
mod intervals;
mod rows;
mod saved;

use loglik::{Fitted, Spec, Table};
use serde_json::{Value, json};

fn example(name: &str) -> Table {
    Table::read(&format!("example:{name}")).unwrap()
}

fn csv(text: &str) -> Table {
    Table::from_csv(text).unwrap()
}

/// A specification, with further `options` at their dotted places in its saved form.
fn spec(formula: &str, family: &str, options: Value) -> Spec {
    let mut spec = json!({"regression": {"formula": formula, "family": {"kind": family}}});
    for (path, value) in options.as_object().unwrap() {
        *path.split('.').fold(&mut spec, |place, key| &mut place[key]) = value.clone();
    }
    serde_json::from_value(spec).unwrap()
}

fn fit(data: &str, formula: &str, family: &str) -> Fitted {
    fit_with(data, formula, family, json!({}))
}

fn fit_with(data: &str, formula: &str, family: &str, options: Value) -> Fitted {
    spec(formula, family, options).fit(&example(data)).unwrap()
}

#[track_caller]
fn assert_close(
    found: impl IntoIterator<Item = impl Into<Option<f64>>>,
    expected: &[f64],
    share: f64,
) {
    let found: Vec<f64> = found.into_iter().map(|x| x.into().unwrap_or(f64::NAN)).collect();
    let close = |(a, b): (&f64, &f64)| (a - b).abs() <= share * b.abs() || a.is_nan() && b.is_nan();
    let same = found.len() == expected.len() && found.iter().zip(expected).all(close);
    assert!(same, "found {found:?}\nexpected {expected:?}");
}

#[track_caller]
fn assert_refused<T>(result: loglik::Result<T>, words: &str) {
    let Err(error) = result else { panic!("a result, not a refusal that says `{words}`") };
    assert!(error.to_string().contains(words), "`{error}` does not say `{words}`");
}

/// The rows of `table` in reverse.
fn reversed(table: &Table) -> Table {
    table.select(&Vec::from_iter((0..table.rows() as u32).rev()))
}

const BIRTHS: &str = "low ~ age + lwt * smoke + factor(race)";
const CARS: &str = "mpg ~ wt * factor(cyl) + hp";
