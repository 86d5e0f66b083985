//! Draws a cell's data as CSV. A column's name says how it is drawn.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{BufWriter, Write as _};
use std::path::Path;

use anyhow::Result;
use rand::{RngExt, SeedableRng};
use rand_distr::{Beta, Distribution, Exp1, Gamma, Poisson, StandardNormal, StudentT};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

/// The slopes of the first predictors; any others are noise.
const SLOPES: [f64; 5] = [0.5, -0.4, 0.3, 0.2, -0.1];

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Shape {
    /// The number of predictors, `x1` onwards.
    pub(super) width: usize,
    /// The rows in each group of `g`.
    pub(super) group_rows: usize,
    /// The share of rows that miss `x1`.
    pub(super) missing: f64,
    pub(super) sorted_by: Option<&'static str>,
}

impl Default for Shape {
    fn default() -> Self {
        Self { width: SLOPES.len(), group_rows: 8, missing: 0.0, sorted_by: None }
    }
}

/// What a row's columns have in common.
struct Row {
    random: Pcg64Mcg,
    /// The linear predictor, with the effects of the row's groups and place.
    eta: f64,
    /// A logistic variable that the row's binary columns share.
    shared: f64,
    group: usize,
    time: usize,
    crossed: usize,
    place: [f64; 2],
}

impl Row {
    fn uniform(&mut self) -> f64 {
        self.random.random()
    }

    fn normal(&mut self) -> f64 {
        self.random.sample(StandardNormal)
    }

    fn logistic(&mut self) -> f64 {
        (1.0 / self.uniform() - 1.0).ln()
    }

    /// A draw from `law`, or a missing value if its parameters were out of range.
    fn draw<E>(&mut self, law: Result<impl Distribution<f64>, E>) -> f64 {
        law.map_or(f64::NAN, |law| law.sample(&mut self.random))
    }

    fn gamma(&mut self, shape: f64) -> f64 {
        self.draw(Gamma::new(shape, 1.0 / shape))
    }

    fn count(&mut self, frailty: f64) -> f64 {
        self.draw(Poisson::new((self.eta + 0.5).exp() * frailty))
    }

    fn spread_count(&mut self) -> f64 {
        let frailty = self.gamma(2.0);
        self.count(frailty)
    }

    fn event(&mut self, log_odds: f64) -> f64 {
        f64::from(self.logistic() < log_odds)
    }

    /// One of `levels`, the first being the commonest.
    fn level(&mut self, levels: f64) -> f64 {
        (levels * self.uniform().powf(1.5)).floor()
    }
}

/// A column's name, the prefix that makes it a label, and its value in a row.
type Column = (&'static str, &'static str, fn(&mut Row) -> f64);

const COLUMNS: &[Column] = &[
    ("real", "", |row| row.eta + row.normal()),
    ("heavy", "", |row| row.eta + row.draw(StudentT::new(4.0))),
    ("floored", "", |row| (row.eta + row.normal()).max(0.0)),
    ("binary", "", |row| row.event(row.eta)),
    ("rare", "", |row| row.event(row.eta - 4.9)),
    ("count", "", |row| row.count(1.0)),
    ("spread", "", Row::spread_count),
    ("inflated", "", |row| row.event(1.0) * row.spread_count()),
    ("positive", "", |row| 0.001 + row.eta.exp() * row.gamma(3.0)),
    ("claim", "", |row| (0..row.count(0.5) as usize).map(|_| row.gamma(2.0)).sum()),
    ("share", "", |row| {
        let mean = 1.0 / (1.0 + (-row.eta).exp());
        row.draw(Beta::new(10.0 * mean, 10.0 * (1.0 - mean))).clamp(0.001, 0.999)
    }),
    ("grade", "", |row| (row.eta + row.logistic() + 2.5).floor().clamp(0.0, 4.0)),
    ("life", "", |row| 0.001 + row.eta.exp() * row.random.sample::<f64, _>(Exp1).powf(0.7)),
    ("died", "", |row| row.event(1.0)),
    ("node1", "", |row| row.event(0.5 * row.shared)),
    ("node2", "", |row| row.event(0.5 * row.shared)),
    ("node3", "", |row| row.event(0.5 * row.shared)),
    ("node4", "", |row| row.event(0.5 * row.shared)),
    ("w", "", |row| 1.0 + row.level(4.0)),
    ("f5", "L", |row| row.level(5.0)),
    ("f20", "L", |row| row.level(20.0)),
    ("f500", "L", |row| row.level(500.0)),
    ("g", "G", |row| row.group as f64),
    ("school", "S", |row| (row.group / 5) as f64),
    ("h", "H", |row| row.crossed as f64),
    ("visit", "", |row| row.time as f64),
    ("east", "", |row| row.place[0]),
    ("north", "", |row| row.place[1]),
];

/// All that decides a file's contents.
#[derive(PartialEq)]
pub(super) struct Recipe {
    rows: usize,
    shape: Shape,
    /// Places in `COLUMNS`.
    columns: Vec<usize>,
}

impl Recipe {
    /// Data with the predictors, and those of `names` that are columns.
    pub(super) fn new(rows: usize, shape: Shape, names: &[&str]) -> Self {
        let columns = (0..COLUMNS.len()).filter(|&j| names.contains(&COLUMNS[j].0)).collect();
        Self { rows, shape, columns }
    }

    pub(super) fn write(&self, path: &Path) -> Result<()> {
        let lines = (0..self.rows).into_par_iter().map(|index| self.line(index));
        let mut lines: Vec<(f64, String)> = lines.collect::<Result<_>>()?;
        lines.par_sort_by(|a, b| a.0.total_cmp(&b.0));
        let predictors = (1..=self.shape.width).map(|j| format!("x{j}"));
        let names: Vec<String> =
            predictors.chain(self.named().map(|(name, ..)| name.into())).collect();
        let mut file = BufWriter::new(File::create(path)?);
        writeln!(file, "{}", names.join(","))?;
        lines.iter().try_for_each(|(_, line)| writeln!(file, "{line}"))?;
        Ok(file.flush()?)
    }

    fn named(&self) -> impl Iterator<Item = Column> {
        self.columns.iter().map(|&j| COLUMNS[j])
    }

    /// A row's text, after the value that it is sorted by.
    fn line(&self, index: usize) -> Result<(f64, String)> {
        let (mut row, mut key, mut line) = (self.row(index), 0.0, String::new());
        let rounded = |value: f64| (value * 1e4).round() / 1e4;
        let mut x = row.normal();
        for j in 0..self.shape.width {
            x = 0.6 * x + 0.8 * row.normal();
            row.eta += SLOPES.get(j).unwrap_or(&0.0) * x;
            if j == 0 && self.has("g") {
                row.eta += 0.3 * effect(2, row.group) * x;
            }
            if j > 0 || row.uniform() >= self.shape.missing {
                write!(line, "{}", rounded(x))?;
            }
            line.push(',');
        }
        for (name, prefix, draw) in self.named() {
            let value = draw(&mut row);
            if self.shape.sorted_by == Some(name) {
                key = value;
            }
            write!(line, "{prefix}{},", rounded(value))?;
        }
        line.pop();
        Ok((key, line))
    }

    /// A row before its predictors. Only the groupings that the data hold have effects.
    fn row(&self, index: usize) -> Row {
        let mut random = Pcg64Mcg::seed_from_u64(index as u64);
        let (group, time) = (index / self.shape.group_rows, index % self.shape.group_rows);
        let crossed = random.random_range(0..(self.rows / 100).max(10));
        // The region grows with the rows, so that a place has as many neighbours at every size.
        let place = [(); 2].map(|()| random.random::<f64>() * (self.rows as f64).sqrt());
        let patch = ((place[0] / 3.0) as usize) << 16 | (place[1] / 3.0) as usize;
        let units =
            [("g", 1, group), ("school", 3, group / 5), ("h", 4, crossed), ("east", 5, patch)];
        let held = units.into_iter().filter(|(name, ..)| self.has(name));
        let eta = held.map(|(_, stream, unit)| 0.7 * effect(stream, unit)).sum();
        let mut row = Row { random, eta, shared: 0.0, group, time, crossed, place };
        row.shared = row.logistic();
        row
    }

    fn has(&self, column: &str) -> bool {
        self.named().any(|(name, ..)| name == column)
    }
}

/// A standard normal value that is the same for all the rows of a unit.
fn effect(stream: u64, unit: usize) -> f64 {
    Pcg64Mcg::seed_from_u64(stream << 48 | unit as u64).sample(StandardNormal)
}
