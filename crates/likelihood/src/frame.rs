//! The rows that a model uses, with their weights, frequencies and clusters.

use loglik_blocks::{Buffer, fold};
use loglik_formula::{Expr, Frozen, drop_missing, filter};
use loglik_table::{Factor, Selection, Table};
use serde::{Deserialize, Serialize};

use crate::{Error, Grouping, Result, Sample, Vcov, counted_noun, listed};

/// Which rows count, and how much.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RowChoice {
    /// Keeps the rows where this condition is true.
    pub filter: Option<String>,
    /// The column of prior weights.
    pub weights: Option<String>,
    /// The column that says how many rows each row stands for.
    pub frequency: Option<String>,
    /// One or two columns whose clusters of rows may be dependent.
    pub clusters: Vec<String>,
}

impl RowChoice {
    /// The columns that this choice reads, among those `available`.
    pub fn selection(&self, available: &[String]) -> Result<Selection> {
        let mut columns: Vec<String> =
            self.weights.iter().chain(&self.frequency).cloned().collect();
        if let Some(condition) = &self.filter {
            columns
                .extend(Expr::parse(condition)?.columns(available)?.into_iter().map(String::from));
        }
        Ok(Selection { columns, labels: self.clusters.clone() })
    }

    /// `table` with its frequencies, which whatever is learnt from it then follows.
    fn counted(&self, table: &Table) -> Table {
        table.clone().with_frequency(self.frequency.as_deref())
    }

    /// The rows of `table` that stand for any. The others go first, so that no summary, refusal or
    /// count of missing values sees them.
    fn present(&self, table: &Table) -> Result<Table> {
        let table = self.counted(table);
        let has_zero = |all: &&[f64]| first_row(all, |times| times == 0.0).is_some();
        let Some(frequency) = table.frequency().filter(has_zero) else { return Ok(table) };
        select_some(&table, |row| frequency[row] != 0.0)
    }

    /// The rows of `table` that meet the filter.
    pub fn filtered(&self, table: &Table) -> Result<Table> {
        let table = self.counted(table);
        let Some(condition) = &self.filter else { return Ok(table) };
        let kept = table.select(&filter(&Expr::parse(condition)?, &table)?);
        if kept.rows() == 0 {
            let rows = counted_noun(table.rows(), "row");
            let counted = if self.frequency.is_some() { " of positive frequency" } else { "" };
            return Err(Error::Data(format!(
                "no rows are left: --where '{condition}' is true in none of the {rows}{counted}"
            )));
        }
        Ok(kept)
    }
}

/// The rows that a model uses: they meet the filter, miss no value and have positive weight.
#[derive(Clone, Debug)]
pub struct Frame {
    /// The rows.
    pub table: Table,
    /// Their prior weights.
    pub weights: Option<Buffer<f64>>,
    /// How many rows each stands for.
    pub frequency: Option<Buffer<f64>>,
    /// Their clusters, in up to two ways.
    pub clusters: Vec<Factor>,
    choice: RowChoice,
    dropped_rows: usize,
    /// The columns that had missing values, with how many.
    gaps: Vec<(String, usize)>,
}

impl Frame {
    /// Chooses the rows of `table`. `complete` keeps those that miss nothing that the model needs, in
    /// the `columns` that it reads, which are asked for only if a row is dropped.
    pub fn new(
        table: &Table,
        choice: &RowChoice,
        columns: impl FnOnce() -> Vec<String>,
        complete: impl FnOnce(&Table) -> Result<Table>,
    ) -> Result<Self> {
        if choice.clusters.len() > 2 {
            return Err(Error::Refused("--cluster takes one column or two".into()));
        }
        let filtered = choice.filtered(&choice.present(table)?)?;
        let own: Vec<&String> =
            choice.weights.iter().chain(&choice.frequency).chain(&choice.clusters).collect();
        own.iter().try_for_each(|name| filtered.column(name).map(|_| ()))?;
        let needed: Vec<Expr> = own.iter().map(|name| Expr::column(name)).collect();
        let table = complete(&drop_missing(&needed, &filtered)?)?;
        let dropped_rows = filtered.rows() - table.rows();
        let gaps = if dropped_rows > 0 {
            gaps(&filtered, columns().iter().chain(own))
        } else {
            Vec::new()
        };
        let (weights, frequency, clusters, choice) = (None, None, Vec::new(), choice.clone());
        let frame =
            Self { table, weights, frequency, clusters, choice, dropped_rows, gaps }.measured()?;
        match frame.weights.clone() {
            Some(weights) => frame.without_zeros(&weights),
            None => Ok(frame),
        }
    }

    /// Leaves out the rows whose weight is zero, since they carry no information.
    pub(crate) fn without_zeros(self, weights: &[f64]) -> Result<Self> {
        if first_row(weights, |weight| weight == 0.0).is_none() {
            return Ok(self);
        }
        Self { table: select_some(&self.table, |row| weights[row] > 0.0)?, ..self }.measured()
    }

    fn measured(mut self) -> Result<Self> {
        if self.table.rows() == 0 {
            let cause = self
                .gaps_in_words()
                .map(|gaps| format!("each misses a value ({gaps}); leave such a column out"));
            return Err(Error::Data(format!(
                "no rows are left: {}",
                cause.as_deref().unwrap_or("the data have none")
            )));
        }
        let table = &self.table;
        let read = |name: &Option<String>, what| {
            name.as_deref().map(|name| not_negative(table, name, what)).transpose()
        };
        self.weights = read(&self.choice.weights, "weight")?;
        self.frequency = read(&self.choice.frequency, "frequency")?;
        self.clusters =
            self.choice.clusters.iter().map(|name| table.factor(name)).collect::<Result<_, _>>()?;
        Ok(self)
    }

    /// The number of rows, or the sum of their frequencies.
    pub fn nobs(&self) -> f64 {
        self.frequency.as_deref().map_or(self.table.rows() as f64, loglik_linalg::sum)
    }

    /// What a fit records of these rows.
    pub fn sample(&self) -> Sample {
        let named = self.choice.clusters.iter().zip(&self.clusters);
        let groupings = named
            .map(|(name, factor)| Grouping { name: name.clone(), groups: factor.levels.len() });
        Sample {
            nobs: self.nobs(),
            dropped_rows: self.dropped_rows,
            groupings: groupings.collect(),
        }
    }

    /// Says how many rows were dropped, and for which columns.
    pub fn note(&self) -> Option<String> {
        let why = self.gaps_in_words().map(|gaps| format!(": {gaps}")).unwrap_or_default();
        (self.dropped_rows > 0).then(|| {
            format!("Dropped {} with missing values{why}.", counted_noun(self.dropped_rows, "row"))
        })
    }

    /// The covariance in force: the one asked for, else the clustered one if there are clusters,
    /// else the method's `default`.
    pub fn vcov(&self, asked: Option<Vcov>, default: Vcov) -> Result<Vcov> {
        match (asked, self.clusters.is_empty()) {
            (None, true) => Ok(default),
            (None, false) => Ok(Vcov::Cluster),
            (Some(kind @ (Vcov::Cluster | Vcov::Bootstrap)), _) | (Some(kind), true) => Ok(kind),
            (Some(kind), false) => Err(Error::Refused(format!(
                "--vcov {kind} would ignore --cluster; use --vcov cluster or bootstrap, or leave --cluster out"
            ))),
        }
    }

    fn gaps_in_words(&self) -> Option<String> {
        let counts: Vec<String> =
            self.gaps.iter().map(|(name, count)| format!("{count} in `{name}`")).collect();
        match counts.len() {
            0 => None,
            1..=8 => Some(counts.join(", ")),
            _ => Some(format!(
                "in {}",
                listed(&self.gaps.iter().map(|(name, _)| name).collect::<Vec<_>>())
            )),
        }
    }
}

fn select_some(table: &Table, is_kept: impl Fn(usize) -> bool) -> Result<Table> {
    let kept: Vec<u32> = (0..table.rows() as u32).filter(|&row| is_kept(row as usize)).collect();
    if kept.is_empty() {
        return Err(Error::Data(
            "no rows are left: every weight, frequency or number of trials is zero".into(),
        ));
    }
    Ok(table.select(&kept))
}

fn gaps<'a>(table: &Table, names: impl Iterator<Item = &'a String>) -> Vec<(String, usize)> {
    let mut seen = std::collections::HashSet::new();
    let count = |name: &String| {
        let column = table.column(name).ok().filter(|column| column.has_missing())?;
        let leaf =
            |rows: std::ops::Range<usize>| rows.filter(|&row| column.is_missing(row)).count();
        Some((name.clone(), fold(table.rows(), 1 << 16, leaf, |a, b| a + b)))
    };
    names.filter(|name| seen.insert(*name)).filter_map(count).collect()
}

fn not_negative(table: &Table, name: &str, what: &str) -> Result<Buffer<f64>> {
    let values = Frozen::learn_numbers(&Expr::column(name), table)?.1.values().clone();
    match first_row(&values, |value| value < 0.0) {
        Some(row) => {
            Err(Error::value(name, table, row, values[row], format!("a {what} cannot be negative")))
        }
        None => Ok(values),
    }
}

/// The first row whose value passes `test`.
pub(crate) fn first_row(values: &[f64], test: impl Fn(f64) -> bool + Sync) -> Option<usize> {
    let leaf = |rows: std::ops::Range<usize>| {
        values[rows.clone()].iter().position(|&value| test(value)).map(|at| rows.start + at)
    };
    fold(values.len(), 1 << 18, leaf, Option::or)
}
