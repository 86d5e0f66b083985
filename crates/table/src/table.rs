//! Named columns of equal length.

use std::sync::Arc;

use foldhash::HashMap;
use loglik_blocks::{Buffer, fold, map};

use crate::column::SCAN_GRAIN;
use crate::{Column, Error, Factor, Result, Selection, Source};

#[derive(Clone, Debug, Default)]
struct Schema {
    names: Vec<String>,
    positions: HashMap<String, usize>,
    /// The columns whose labels are taken as they are.
    verbatim: Vec<String>,
    /// The columns of the source that were not read.
    unread: Arc<[String]>,
}

/// Named columns of equal length. Cloning shares them.
#[derive(Clone, Debug, Default)]
pub struct Table {
    rows: usize,
    schema: Arc<Schema>,
    columns: Arc<Vec<Column>>,
    /// The rows of the source that come before these.
    rows_before: usize,
    /// Where each row stood before any were selected.
    origins: Option<Buffer<u32>>,
    /// The column that says how many rows each stands for.
    frequency: Option<Arc<str>>,
}

impl Table {
    /// A table of `columns`, which must have the same length and distinct names.
    pub fn new<N: Into<String>>(columns: impl IntoIterator<Item = (N, Column)>) -> Result<Self> {
        let mut columns = columns.into_iter().peekable();
        let empty = Self::with_rows(columns.peek().map_or(0, |(_, column)| column.rows()));
        columns.try_fold(empty, |table, (name, column)| match name.into() {
            name if table.has_column(&name) => Err(Error::DuplicateColumn { column: name }),
            name => table.with_column(name, column),
        })
    }

    /// A table of `rows` rows and no columns.
    pub fn with_rows(rows: usize) -> Self {
        Self { rows, ..Self::default() }
    }

    /// Reads every column of a file, of standard input (`-`) or of `example:NAME`.
    pub fn read(location: &str) -> Result<Self> {
        Self::read_all(Source::open(location, &Default::default())?)
    }

    /// Reads every column of delimited text with a header.
    pub fn from_csv(text: &str) -> Result<Self> {
        Self::read_all(Source::from_bytes("the text", text, &Default::default())?)
    }

    fn read_all(source: Source) -> Result<Self> {
        let selection = Selection::of(source.names());
        source.read(&selection)
    }

    /// Adds a column, or replaces the one of that name.
    pub fn with_column(
        mut self,
        name: impl Into<String>,
        column: impl Into<Column>,
    ) -> Result<Self> {
        let (name, column) = (name.into(), column.into());
        if self.columns.is_empty() && self.rows == 0 && self.origins.is_none() {
            self.rows = column.rows();
        }
        if column.rows() != self.rows {
            return Err(Error::Length { column: name, found: column.rows(), expected: self.rows });
        }
        let columns = Arc::make_mut(&mut self.columns);
        if let Some(&position) = self.schema.positions.get(&name) {
            columns[position] = column;
        } else {
            let schema = Arc::make_mut(&mut self.schema);
            schema.positions.insert(name.clone(), columns.len());
            schema.names.push(name);
            columns.push(column);
        }
        Ok(self)
    }

    /// The same rows with only the columns whose names pass `keep`.
    pub fn keeping(&self, keep: impl Fn(&str) -> bool) -> Self {
        let named = self.schema.names.iter().zip(self.columns.iter());
        let (names, columns): (Vec<String>, Vec<Column>) =
            named.filter(|(name, _)| keep(name)).map(|(name, x)| (name.clone(), x.clone())).unzip();
        let positions = names.iter().cloned().zip(0..).collect();
        let schema = Schema { names, positions, ..Schema::clone(&self.schema) };
        Self { schema: schema.into(), columns: columns.into(), ..self.clone() }
    }

    /// Lets [`Table::factor`] take the labels of these columns as they are spelt.
    pub fn with_verbatim(mut self, names: &[String]) -> Self {
        Arc::make_mut(&mut self.schema).verbatim.extend_from_slice(names);
        self
    }

    /// Whether the column was asked for as text, as it is spelt.
    pub fn is_verbatim(&self, name: &str) -> bool {
        self.schema.verbatim.iter().any(|other| other == name)
    }

    /// Lets each row stand for as many as the column `name` says, when a formula learns from them.
    pub fn with_frequency(self, name: Option<&str>) -> Self {
        Self { frequency: name.map(Arc::from), ..self }
    }

    /// How many rows each stands for, if [`Table::with_frequency`] named a column of numbers.
    pub fn frequency(&self) -> Option<&[f64]> {
        let position = self.position(self.frequency.as_deref()?)?;
        Some(self.columns[position].numbers()?.values())
    }

    /// The columns of the source that were not read, which a formula may still take out of its dot.
    pub fn unread(&self) -> &[String] {
        &self.schema.unread
    }

    pub(crate) fn out_of(mut self, header: &[String]) -> Self {
        let unread = header.iter().filter(|name| !self.has_column(name)).cloned().collect();
        Arc::make_mut(&mut self.schema).unread = unread;
        self
    }

    pub(crate) fn after_rows(self, rows_before: usize) -> Self {
        Self { rows_before, ..self }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The names of the columns, in order.
    pub fn names(&self) -> &[String] {
        &self.schema.names
    }

    /// The columns, in the order of their names.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Whether a column has this name.
    pub fn has_column(&self, name: &str) -> bool {
        self.schema.positions.contains_key(name)
    }

    /// The place of the column of this name, if there is one.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.schema.positions.get(name).copied()
    }

    /// The column of this name. The error suggests a near miss.
    pub fn column(&self, name: &str) -> Result<&Column> {
        self.position(name)
            .map(|at| &self.columns[at])
            .ok_or_else(|| Error::unknown_column(name, self.names()))
    }

    /// The number in the source of `row`: 0 gives 1 for the first row below the header.
    pub fn row_number(&self, row: usize) -> usize {
        self.rows_before + self.origins.as_ref().map_or(row, |origins| origins[row] as usize) + 1
    }

    /// The rows at `rows`, counted from 0, in that order. Selecting all, in order, copies nothing.
    pub fn select(&self, rows: &[u32]) -> Self {
        let in_place = |mut run: std::ops::Range<usize>| run.all(|row| rows[row] as usize == row);
        if rows.len() == self.rows && fold(rows.len(), SCAN_GRAIN, in_place, |a, b| a && b) {
            return self.clone();
        }
        let select = |column: usize| self.columns[column].select(rows);
        // Long columns are parallel in themselves, and short tables start no thread.
        let columns = if rows.len() < SCAN_GRAIN && rows.len() * self.columns.len() > SCAN_GRAIN {
            map(self.columns.len(), select)
        } else {
            (0..self.columns.len()).map(select).collect()
        };
        let origins = match &self.origins {
            Some(origins) => origins.select(rows),
            None => Buffer::from_fn(rows.len(), |row| rows[row]),
        };
        Self {
            rows: rows.len(),
            columns: Arc::new(columns),
            origins: Some(origins),
            ..self.clone()
        }
    }

    /// Any column as labels, with only the levels that occur: text sorted by code point, numbers
    /// by value. Labels that differ only in spelling are refused unless the column is verbatim.
    pub fn factor(&self, name: &str) -> Result<Factor> {
        let column = self.column(name)?;
        let factor = column.to_factor();
        let spelt = column.numbers().is_none_or(|numbers| numbers.spelling.is_some());
        if spelt
            && !self.is_verbatim(name)
            && let Some((first, second)) = factor.variant_spellings()
        {
            let sighting = |level: usize| {
                let row = factor.codes.iter().position(|&code| code as usize == level);
                (factor.levels[level].clone(), self.row_number(row.unwrap_or(0)))
            };
            let labels = Box::new([sighting(first), sighting(second)]);
            return Err(Error::VariantLabels { column: name.into(), labels });
        }
        Ok(factor)
    }
}
