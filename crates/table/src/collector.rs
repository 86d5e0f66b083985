//! Gathers one column, a batch of rows at a time, in the cheapest form that loses nothing.

use std::borrow::Cow;
use std::{io, mem};

use loglik_blocks::{Appender, BLOCK_ROWS, blocks};

use crate::cell::{Notation, composed, number_label};
use crate::classify::{Labels, Role};
use crate::column::Gaps;
use crate::interner::Interner;
use crate::{Column, Error, Factor, Numbers, Result};

/// How a column is held while it is read. It only ever moves down this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Form {
    /// Plainly written integers, whose text can be recovered from their values.
    Integers,
    Numbers,
    /// Days, in a column that begins with ISO dates.
    Dates,
    Labels,
}

/// Some consecutive cells of one column.
#[derive(Default)]
pub(crate) struct Cells {
    /// Used by every form but labels.
    pub(crate) values: Vec<f64>,
    /// Used by labels: the collector's own codes, and from `known` on indices into `new_labels`.
    pub(crate) codes: Vec<u32>,
    known: u32,
    new_labels: Interner,
}

impl Cells {
    pub(crate) fn of_values(values: Vec<f64>) -> Self {
        Self { values, ..Self::default() }
    }

    /// Labels that `collector` has seen are coded here, in parallel, and only new ones are left to it.
    pub(crate) fn set_labels<'a>(
        &mut self,
        cells: impl Iterator<Item = Cow<'a, str>>,
        collector: &Collector,
        notation: &Notation,
    ) {
        self.codes.clear();
        self.new_labels.clear();
        self.known = collector.labels.count();
        self.codes.extend(cells.map(|cell| match collector.labels.find(&cell) {
            Some(code) => code,
            None if notation.is_missing(&cell) => Factor::MISSING,
            None => self.known + self.new_labels.code(&cell),
        }));
    }
}

pub(crate) struct Collector {
    pub(crate) name: String,
    /// The column's place among the source's names.
    pub(crate) position: usize,
    pub(crate) role: Role,
    form: Form,
    values: Appender<f64>,
    gaps: Gaps,
    codes: Appender<u32>,
    labels: Interner,
    on_disk: bool,
}

impl Collector {
    pub(crate) fn new(name: String, position: usize, role: Role) -> Self {
        Self {
            name,
            position,
            role,
            form: if role == Role::Verbatim { Form::Labels } else { Form::Integers },
            values: Appender::default(),
            gaps: Gaps::default(),
            codes: Appender::default(),
            labels: Interner::default(),
            on_disk: false,
        }
    }

    pub(crate) fn form(&self) -> Form {
        self.form
    }

    pub(crate) fn bytes_per_row(&self) -> usize {
        if self.form == Form::Labels { size_of::<u32>() } else { size_of::<f64>() }
    }

    pub(crate) fn reserve(&mut self, rows: usize) {
        if self.form == Form::Labels { self.codes.reserve(rows) } else { self.values.reserve(rows) }
    }

    pub(crate) fn move_to_disk(&mut self) -> io::Result<()> {
        self.on_disk = true;
        if self.form == Form::Labels {
            self.codes.move_to_disk()
        } else {
            self.values.move_to_disk()
        }
    }

    /// Moves on to `form`, rewriting the values so far as labels if need be.
    pub(crate) fn widen(&mut self, form: Form) -> io::Result<()> {
        if form <= self.form {
            return Ok(());
        }
        self.form = form;
        if form == Form::Labels {
            let values = mem::take(&mut self.values).finish()?;
            if self.on_disk {
                self.codes.move_to_disk()?;
            }
            let mut codes = Vec::with_capacity(BLOCK_ROWS);
            for rows in blocks(0..values.len()) {
                codes.clear();
                codes.extend(values[rows].iter().map(|&value| match value.is_nan() {
                    true => Factor::MISSING,
                    false => self.labels.code(&number_label(value)),
                }));
                self.codes.extend(&codes)?;
            }
        }
        Ok(())
    }

    /// Adds `runs`, which must be in the collector's form.
    pub(crate) fn append<'a>(&mut self, runs: impl Iterator<Item = &'a Cells>) -> io::Result<()> {
        if self.form != Form::Labels {
            let runs: Vec<&[f64]> = runs.map(|cells| &cells.values[..]).collect();
            self.gaps = runs.iter().map(|run| Gaps::of(run)).fold(self.gaps, Gaps::merge);
            return self.values.extend_all(&runs);
        }
        let mut codes = Vec::new();
        for cells in runs {
            let new = cells.new_labels.labels().map(|label| self.labels.code(&composed(label)));
            let new: Vec<u32> = new.collect();
            let recode = |&code: &u32| match code.checked_sub(cells.known) {
                None => code,
                Some(place) => new.get(place as usize).copied().unwrap_or(Factor::MISSING),
            };
            codes.extend(cells.codes.iter().map(recode));
        }
        self.codes.extend(&codes)
    }

    /// Takes the column out, leaving the collector empty.
    pub(crate) fn finish(&mut self, notation: &Notation, rows_before: usize) -> Result<Column> {
        let full = mem::replace(self, Self::new(self.name.clone(), self.position, self.role));
        let storage = |cause| Error::Storage { cause };
        if full.form != Form::Labels {
            let values = full.values.finish().map_err(storage)?;
            return Ok(Column::Numeric(Numbers { values, gaps: full.gaps, spelling: None }));
        }
        let levels = full.labels.labels().map(String::from).collect();
        let factor = Factor { codes: full.codes.finish().map_err(storage)?, levels };
        Labels { name: &full.name, role: full.role, factor, rows_before }.into_column(notation)
    }
}
