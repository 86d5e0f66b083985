//! Linear mixed models against reference values, dense algebra and their own invariances.
#![allow(clippy::unwrap_used)]

mod dense;
mod edges;
mod properties;
mod references;

use loglik_correlation::Dependence;
use loglik_families::FamilySpec;
use loglik_likelihood::{Fit, Method, Problem, RegressionSpec, Result, Settings, Summary};
use loglik_mixed::linear::{LinearMixed, LinearModel, LinearOptions};
use loglik_table::{Column, Table};

#[derive(Clone)]
struct Case {
    spec: RegressionSpec,
    method: Method,
    options: LinearOptions,
    settings: Settings,
}

impl Case {
    fn new(formula: &str) -> Self {
        let spec = RegressionSpec::new(formula, FamilySpec::default());
        Self {
            spec,
            method: Method::Reml,
            options: LinearOptions::default(),
            settings: Settings::default(),
        }
    }

    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    fn ml(self) -> Self {
        Self { method: Method::Ml, ..self }
    }

    fn corr(self, dependence: Dependence) -> Self {
        self.with(|case| case.options.dependence = Some(dependence))
    }

    fn try_fit(&self, table: &Table) -> Result<(Fit, LinearModel, LinearMixed)> {
        let further = self.options.dependence.as_ref().map(Dependence::columns).unwrap_or_default();
        let formulas = self.spec.parse_with(table.names(), further)?;
        LinearMixed::fit(
            Problem::new(&formulas, table)?,
            &formulas.mean.random,
            self.method,
            &self.options,
            &self.settings,
        )
    }

    fn fit(&self, table: &Table) -> Fit {
        self.try_fit(table).unwrap().0
    }
}

fn example(name: &str) -> Table {
    Table::read(&format!("example:{name}")).unwrap()
}

fn numbers(table: &Table, name: &str) -> Vec<f64> {
    table.column(name).unwrap().numbers().unwrap().values().to_vec()
}

fn with_numbers(table: Table, name: &str, value: impl FnMut(usize) -> f64) -> Table {
    let values: Vec<f64> = (0..table.rows()).map(value).collect();
    table.with_column(name, Column::from(values)).unwrap()
}

/// The sleep study with some subjects leaving early, and in four arms `g`.
fn dropouts() -> Table {
    let table = example("sleepstudy");
    let (days, subjects) = (numbers(&table, "Days"), numbers(&table, "Subject"));
    let stays = |&row: &u32| {
        let (day, subject) = (days[row as usize], subjects[row as usize]);
        !(day > 5.0 && subject % 3.0 == 0.0 || day > 2.0 && subject % 7.0 == 0.0)
    };
    with_numbers(table, "g", |row| subjects[row] % 4.0)
        .select(&Vec::from_iter((0..180).filter(stays)))
}

fn varying(dependence: Dependence) -> Dependence {
    Dependence { heteroskedastic: true, ..dependence }
}

fn parameter(fit: &Fit, label: &str) -> Summary {
    fit.parameters.iter().find(|parameter| parameter.label() == label).unwrap().summary
}

fn estimates(fit: &Fit, labels: &[&str]) -> Vec<f64> {
    labels.iter().map(|label| parameter(fit, label).estimate.unwrap()).collect()
}

/// A coefficient's estimate, standard error and any degrees of freedom.
fn row(fit: &Fit, term: &str) -> Vec<f64> {
    let Summary { estimate, std_error, df, .. } = fit.coefficient(term).unwrap().summary;
    [estimate, std_error, df].into_iter().flatten().collect()
}

fn loglik(fit: &Fit) -> f64 {
    fit.criterion.loglik().unwrap()
}

/// Compares as many values as are expected, relative to their size.
#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance * b.abs());
    assert!(near && found.len() >= expected.len(), "{found:?} is not {expected:?}");
}
