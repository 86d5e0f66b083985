//! A few numbers that tell whether two tables hold the same rows, in whatever order.
//!
//! Each row is hashed, and the hashes are added. Saved models keep them, so the hash is fixed.

use std::collections::BTreeMap;
use std::ops::Range;

use loglik_blocks::{blocks, fold};
use loglik_likelihood::{Frame, Model, Regression, Result};
use loglik_table::Column;
use serde::{Deserialize, Serialize};

use crate::random::mix;

const GRAIN: usize = 1 << 14;
const MISSING: u64 = u64::MAX;
/// Beyond this, neighbouring integers may be the same float.
const EXACT_INTEGERS: f64 = 9.0e15;

/// What a model keeps of the rows that it was fitted to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    rows: usize,
    /// Of every column that the model reads.
    all: Hash,
    /// Of the response, the weights and the frequencies.
    response: Hash,
    /// Of the rows' numbers in their file.
    positions: Hash,
    columns: BTreeMap<String, ColumnPrint>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct ColumnPrint {
    /// Of its values, each paired with its row's response.
    hash: Hash,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    span: Option<Span>,
}

/// Where a column of numbers lies.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Span {
    pub(crate) low: f64,
    pub(crate) high: f64,
    pub(crate) whole: bool,
}

/// Saved in hexadecimal, since many readers of JSON round a large integer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
struct Hash(u64);

impl From<Hash> for String {
    fn from(hash: Hash) -> Self {
        format!("{:016x}", hash.0)
    }
}

impl TryFrom<String> for Hash {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(&text, 16).map(Self)
    }
}

impl Fingerprint {
    /// The fingerprint of the `named` columns of a frame, and of the model's response there.
    pub fn of(frame: &Frame, named: &[String], model: &dyn Model) -> Result<Self> {
        let (table, parts) = (&frame.table, model.response());
        let response = parts.iter().map(|part| Ok(part.evaluate(table)?));
        let response: Vec<Column> = response.collect::<Result<_>>()?;
        let designs = model.regression().into_iter().flat_map(Regression::parts);
        let inputs: Vec<&str> =
            designs.flat_map(|x| x.design.inputs()).map(|x| x.name.as_str()).collect();
        let mut only_in_response: Vec<&str> =
            parts.iter().flat_map(|part| part.columns()).collect();
        only_in_response.retain(|name| !inputs.contains(name));
        let named: BTreeMap<&String, Cells> = named
            .iter()
            .filter(|name| !only_in_response.contains(&name.as_str()))
            .map(|name| Ok((name, Cells::new(table.column(name)?))))
            .collect::<Result<_>>()?;
        let counts = frame.weights.iter().chain(&frame.frequency).map(|all| Cells::Numbers(all));
        let response: Vec<Cells> = response.iter().map(Cells::new).chain(counts).collect();
        let leaf = |rows: Range<usize>| {
            let mut sums = Sums::new(named.len());
            sums.positions = total(rows.clone().map(|row| mix(0, table.row_number(row) as u64)));
            blocks(rows).for_each(|rows| sums.add(rows, &response, named.values()));
            sums
        };
        let sums = fold(table.rows(), GRAIN, leaf, Sums::merge);
        let columns = named.keys().zip(sums.columns).map(|(&name, (hash, span))| {
            let span = (span.high - span.low).is_finite().then_some(span);
            (name.clone(), ColumnPrint { hash: Hash(hash), span })
        });
        Ok(Self {
            rows: table.rows(),
            all: Hash(sums.all),
            response: Hash(sums.response),
            positions: Hash(sums.positions),
            columns: columns.collect(),
        })
    }

    /// How `other` differs from these rows, in words; none if it holds the same ones in any order.
    pub fn difference(&self, other: &Self) -> Option<String> {
        if self.rows != other.rows {
            return Some(format!("they have {} usable rows, not {}", other.rows, self.rows));
        }
        if self.response != other.response {
            return Some("the responses or the weights differ".into());
        }
        match self.changed_column(other) {
            Some(name) => Some(format!("the values of `{name}` differ")),
            None => (self.all != other.all).then(|| "the values are paired differently".into()),
        }
    }

    /// Why two models, which may read different columns, are not of the same responses in the
    /// same rows; none if they are.
    pub(crate) fn obstacle(&self, other: &Self) -> Option<String> {
        if self.rows != other.rows {
            return Some(format!("they were fitted to {} and {} rows", self.rows, other.rows));
        }
        if self.response != other.response {
            return Some("their responses, weights or rows differ".into());
        }
        if let Some(name) = self.changed_column(other) {
            return Some(format!("their values of `{name}` differ"));
        }
        // Other rows can have the same number of each outcome, but hardly the same of a covariate too.
        let shared = self.columns.keys().any(|name| other.columns.contains_key(name));
        let same = self.positions == other.positions || shared;
        (!same).then(|| "they were fitted to different rows".into())
    }

    /// Where a column of numbers lies.
    pub(crate) fn span(&self, name: &str) -> Option<Span> {
        self.columns.get(name)?.span
    }

    fn changed_column(&self, other: &Self) -> Option<&String> {
        let changed = |(name, own): &(&String, &ColumnPrint)| {
            other.columns.get(*name).is_some_and(|theirs| theirs.hash != own.hash)
        };
        self.columns.iter().find(changed).map(|(name, _)| name)
    }
}

/// A column's cells as bits. A number hashes alike whether a file holds it as a number or as text.
enum Cells<'a> {
    Numbers(&'a [f64]),
    Labels(&'a [u32], Vec<u64>),
}

impl<'a> Cells<'a> {
    fn new(column: &'a Column) -> Self {
        let label_bits = |label: &String| match label.parse::<f64>() {
            Ok(x) if x.abs() < EXACT_INTEGERS && loglik_table::number_label(x) == *label => bits(x),
            _ => label.bytes().fold(1, |state, byte| mix(state, byte.into())),
        };
        match column {
            Column::Numeric(numbers) | Column::Logical(numbers) => Self::Numbers(numbers.values()),
            Column::Text(factor) => {
                Self::Labels(&factor.codes, factor.levels.iter().map(label_bits).collect())
            }
        }
    }

    fn write(&self, rows: Range<usize>, out: &mut Vec<u64>) {
        out.clear();
        match self {
            Self::Numbers(values) => out.extend(values[rows].iter().map(|&x| bits(x))),
            Self::Labels(codes, levels) => out.extend(
                codes[rows].iter().map(|&code| *levels.get(code as usize).unwrap_or(&MISSING)),
            ),
        }
    }
}

fn bits(x: f64) -> u64 {
    // Adding zero makes -0 into 0.
    if x.is_nan() { MISSING } else { (x + 0.0).to_bits() }
}

fn total(hashes: impl Iterator<Item = u64>) -> u64 {
    hashes.fold(0, u64::wrapping_add)
}

struct Sums {
    all: u64,
    response: u64,
    positions: u64,
    columns: Vec<(u64, Span)>,
}

impl Sums {
    fn new(columns: usize) -> Self {
        let nowhere = Span { low: f64::INFINITY, high: f64::NEG_INFINITY, whole: true };
        Self { all: 0, response: 0, positions: 0, columns: vec![(0, nowhere); columns] }
    }

    fn add<'a>(
        &mut self,
        rows: Range<usize>,
        response: &[Cells],
        columns: impl Iterator<Item = &'a Cells<'a>>,
    ) {
        let (mut responses, mut cells) = (vec![0; rows.len()], Vec::new());
        for part in response {
            part.write(rows.clone(), &mut cells);
            responses.iter_mut().zip(&cells).for_each(|(state, &cell)| *state = mix(*state, cell));
        }
        let mut whole = responses.clone();
        for (column, (sum, span)) in columns.zip(&mut self.columns) {
            column.write(rows.clone(), &mut cells);
            for ((row, &response), &cell) in whole.iter_mut().zip(&responses).zip(&cells) {
                let hash = mix(response, cell);
                *sum = sum.wrapping_add(hash);
                *row = row.rotate_left(7).wrapping_add(hash);
            }
            if let Cells::Numbers(values) = column {
                span.include(&values[rows.clone()]);
            }
        }
        self.response = self.response.wrapping_add(total(responses.into_iter()));
        self.all = self.all.wrapping_add(total(whole.into_iter().map(|row| mix(0, row))));
    }

    fn merge(mut self, other: Self) -> Self {
        self.all = self.all.wrapping_add(other.all);
        self.response = self.response.wrapping_add(other.response);
        self.positions = self.positions.wrapping_add(other.positions);
        for (own, theirs) in self.columns.iter_mut().zip(other.columns) {
            *own = (own.0.wrapping_add(theirs.0), own.1.join(theirs.1));
        }
        self
    }
}

impl Span {
    fn include(&mut self, values: &[f64]) {
        self.whole = self.whole && values.iter().all(|x| x.is_nan() || x.fract() == 0.0);
        for &x in values {
            if x < self.low || x > self.high {
                (self.low, self.high) = (self.low.min(x), self.high.max(x));
            }
        }
    }

    fn join(self, other: Self) -> Self {
        let whole = self.whole & other.whole;
        Self { low: self.low.min(other.low), high: self.high.max(other.high), whole }
    }
}
