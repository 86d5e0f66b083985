//! One seeded table with a response for every family.

use loglik::{Column, Kind, Table};
use rand::{RngExt, SeedableRng};
use rand_distr::{Gamma, Poisson, StandardNormal};
use rand_pcg::Pcg64;

/// The rows of each group, which are its times `t`.
const VISITS: usize = 4;

/// Predictors `x`, `z` and `f`, groups `g`, times `t`, sites `u` and `v`, counts of rows `n`, and
/// responses that share a group's effect.
pub(crate) fn table(groups: usize, seed: u64) -> Table {
    let (rows, mut rng) = (groups * VISITS, Pcg64::seed_from_u64(seed));
    let mut normal =
        |count: usize| (0..count).map(|_| rng.sample(StandardNormal)).collect::<Vec<f64>>();
    let (x, z, u, v, effects) =
        (normal(rows), normal(rows), normal(rows), normal(rows), normal(groups));
    let f: Vec<usize> = (0..rows).map(|_| rng.random_range(0..3)).collect();
    let eta = |row: usize| {
        0.6 * x[row] - 0.3 * z[row]
            + 0.25 * f[row] as f64
            + 0.8 * effects[row / VISITS]
            + 0.7 * (2.0 * u[row]).sin()
    };
    let mut draw = |each: &dyn Fn(f64, &mut Pcg64) -> f64| {
        Column::from((0..rows).map(|row| each(eta(row), &mut rng)).collect::<Vec<_>>())
    };
    let logistic = |rng: &mut Pcg64| (1.0 / rng.random::<f64>() - 1.0).ln();
    let gamma = |eta: f64, rng: &mut Pcg64| {
        (0.5 * eta).exp() * rng.sample(Gamma::new(3.0, 1.0 / 3.0).unwrap())
    };
    let count = |eta: f64, rng: &mut Pcg64| {
        let rate = 3.0 * gamma(eta, rng);
        rng.sample(Poisson::new(rate).unwrap())
    };
    let binary = |eta: f64, rng: &mut Pcg64| f64::from(eta + logistic(rng) > 0.0);
    let responses = [
        ("real", draw(&|eta, rng| eta + 0.4 * logistic(rng) / rng.random_range(0.4..1.0))),
        ("binary", draw(&binary)),
        ("second", draw(&binary)),
        ("third", draw(&binary)),
        ("count", draw(&count)),
        ("positive", draw(&gamma)),
        ("amount", draw(&|eta, rng| count(eta - 1.5, rng) * gamma(0.0, rng))),
        ("share", draw(&|eta, rng| 1.0 / (1.0 + (-0.5 * (eta + 0.5 * logistic(rng))).exp()))),
        ("grade", draw(&|eta, rng| (0.5 * (eta + logistic(rng))).round().clamp(-1.0, 1.0))),
        ("n", draw(&|_, rng| f64::from(rng.random_range(1..=3)))),
    ];
    let index = |of: fn(usize) -> usize| {
        Column::from((0..rows).map(|row| of(row) as f64).collect::<Vec<_>>())
    };
    let levels = Column::text(f.iter().map(|&level| Some(["a", "b", "c"][level])));
    let layout =
        [("f", levels), ("g", index(|row| row / VISITS)), ("t", index(|row| row % VISITS))];
    let numbers =
        [("x", x), ("z", z), ("u", u), ("v", v)].map(|(name, values)| (name, Column::from(values)));
    Table::new(responses.into_iter().chain(layout).chain(numbers)).unwrap()
}

/// The formula of the response that suits `family`, with `more` terms at its end.
pub(crate) fn formula(family: Kind, more: &str) -> String {
    let response = match family {
        Kind::Ising => return format!("cbind(binary, second, third) ~ 1{more}"),
        Kind::Normal | Kind::StudentT | Kind::Logistic => "real",
        Kind::Binomial => "binary",
        Kind::Poisson | Kind::Negbin => "count",
        Kind::Tweedie => "amount",
        Kind::Beta => "share",
        Kind::Ordinal | Kind::Multinomial => "grade",
        _ => "positive",
    };
    format!("{response} ~ x + f + z{more}")
}

pub(crate) fn numbers(table: &Table, name: &str) -> Vec<f64> {
    table.column(name).unwrap().numbers().unwrap().values().to_vec()
}
