//! Seeded data, and ways to fit them.
#![allow(clippy::unwrap_used)]

mod coverage;
mod fits;
mod sums;

use loglik_correlation::{Dependence, Kind as Corr, Smoothness, Structure};
use loglik_families::{FamilySpec, Kind, Link};
use loglik_likelihood::{Fit, Method, Problem, RegressionSpec, Result, Settings};
use loglik_linalg::Matrix;
use loglik_table::{Column, Table};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

use crate::Composite;
use crate::choices::Margin;

const FIELD: Structure = Structure::Spatial { smoothness: Smoothness::Half, extent: 1.0 };

/// The response's name says its family.
fn problem(table: &Table, formula: &str, dependence: &Dependence) -> Problem {
    let probit = |kind| FamilySpec { link: Some(Link::Probit), ..FamilySpec::new(kind) };
    let family = match formula.split(' ').next() {
        Some("binary") => probit(Kind::Binomial),
        Some("grade") => probit(Kind::Ordinal),
        _ => FamilySpec::new(Kind::Normal),
    };
    let formulas =
        RegressionSpec::new(formula, family).parse_with(table.names(), dependence.columns());
    Problem::new(&formulas.unwrap(), table).unwrap()
}

fn fit_with(
    table: &Table,
    formula: &str,
    method: Method,
    dependence: &Dependence,
    settings: &Settings,
) -> Result<Fit> {
    Ok(Composite::fit(problem(table, formula, dependence), method, dependence, settings)?.0)
}

fn fit(table: &Table, formula: &str, method: Method, dependence: &Dependence) -> Fit {
    fit_with(table, formula, method, dependence, &Settings::default()).unwrap()
}

fn unfitted(table: &Table, formula: &str, method: Method, dependence: &Dependence) -> Composite {
    let problem = problem(table, formula, dependence);
    let margin = Margin::of(&problem, method).unwrap();
    Composite::new(problem, margin, dependence).unwrap()
}

fn within(corr: Corr) -> Dependence {
    Dependence::within(corr, "g").at("t")
}

fn in_space(cutoff: f64) -> Dependence {
    Dependence { cutoff: Some(cutoff), ..Dependence::over(Corr::Exponential, ["a", "b"]) }
}

fn normals(count: usize, rng: &mut Pcg64) -> Vec<f64> {
    (0..count).map(|_| rng.sample(StandardNormal)).collect()
}

/// Groups `g` at times `t`, with y = x / 2 plus errors of variance 1 and correlation 0.4. The
/// responses `binary` and `grade` cut y, and `z` is constant within a group.
fn panel(groups: usize, size: usize, seed: u64) -> Table {
    let (rng, rows) = (&mut Pcg64::seed_from_u64(seed), groups * size);
    let [x, own, shared, z] = [rows, rows, groups, groups].map(|count| normals(count, rng));
    let y = |i: usize| 0.5 * x[i] + 0.6_f64.sqrt() * own[i] + 0.4_f64.sqrt() * shared[i / size];
    let column = |value: &dyn Fn(usize) -> f64| Column::from(Vec::from_iter((0..rows).map(value)));
    let columns = [
        ("g", column(&|i| (i / size) as f64)),
        ("t", column(&|i| (i % size) as f64)),
        ("x", column(&|i| x[i])),
        ("z", column(&|i| z[i / size])),
        ("y", column(&y)),
        ("binary", column(&|i| f64::from(y(i) > 0.0))),
        ("grade", column(&|i| f64::from(y(i) > -0.5) + f64::from(y(i) > 0.7))),
    ];
    Table::new(columns).unwrap()
}

/// Sites (`a`, `b`) in the unit square with a covariate `x`, and a dense factor of their correlation.
struct Square {
    table: Table,
    sites: Matrix,
    x: Vec<f64>,
    correlation: loglik_correlation::Correlation,
}

impl Square {
    fn new(count: usize, parameters: [f64; 2]) -> Self {
        let rng = &mut Pcg64::seed_from_u64(7);
        let (sites, x) = (Matrix::from_fn(2, count, |_, _| rng.random()), normals(count, rng));
        let columns = [("a", sites.row(0)), ("b", sites.row(1)), ("x", x.clone())];
        let table = Table::new(columns.map(|(name, values)| (name, Column::from(values)))).unwrap();
        Self { table, correlation: FIELD.correlation(&parameters, &sites).unwrap(), sites, x }
    }

    /// The table with y = x / 2 plus a field of variance 1.
    fn draw(&self, seed: u64) -> Table {
        let mut errors = Matrix::from_columns(
            self.x.len(),
            &[normals(self.x.len(), &mut Pcg64::seed_from_u64(seed))],
        );
        self.correlation.colour(&mut errors, 0);
        let y =
            Vec::from_iter(self.x.iter().zip(errors.as_slice()).map(|(x, error)| 0.5 * x + error));
        self.table.clone().with_column("y", Column::from(y)).unwrap()
    }
}

/// Every estimate and standard error.
fn numbers(fit: &Fit) -> Vec<f64> {
    let all =
        fit.coefficients.iter().map(|x| x.summary).chain(fit.parameters.iter().map(|x| x.summary));
    all.flat_map(|summary| [summary.estimate, summary.std_error]).flatten().collect()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * (b.abs() + 1e-3);
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(close),
        "{found:?}\n{expected:?}"
    );
}
