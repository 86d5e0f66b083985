//! Parses the selected columns of one chunk of rows, while its bytes are in the core's cache.

use super::decimal::short_decimal;
use super::grid::{Grid, Row, count_lines};
use super::layout::Layout;
use super::splitter::{LONGEST_ROW, Text};
use crate::Error;
use crate::cell::{Notation, decimal_number, plain_integer};
use crate::classify::Role;
use crate::collector::{Cells, Collector, Form};

/// What is wrong at a place in a chunk. Its line is known only once the chunks before are counted.
enum Fault {
    Encoding,
    Quote,
    Swallowed,
    Overlong,
    Ragged(usize),
}

/// One column of a chunk, in the first form that could hold it.
pub(super) struct Piece {
    pub(super) form: Form,
    pub(super) cells: Cells,
}

#[derive(Default)]
pub(super) struct Chunk {
    /// Its place in the file.
    pub(super) sequence: usize,
    pub(super) text: Text,
    pub(super) failure: Option<Error>,
    pub(super) lines: usize,
    pub(super) pieces: Vec<Piece>,
    grid: Grid,
    fault: Option<(usize, Fault)>,
}

impl Chunk {
    pub(super) fn rows(&self) -> usize {
        self.grid.rows.len()
    }

    /// Finds the cells, and parses each column in its collector's form or a later one.
    pub(super) fn parse(&mut self, layout: &Layout, collectors: &[Collector]) {
        self.lines = count_lines(self.text.bytes(), layout.line_end);
        let text = match index(&self.text, &mut self.grid, layout) {
            Ok(text) => text,
            Err(fault) => return self.fault = Some(fault),
        };
        if self.lines > self.rows() && layout.guessed {
            let swallows = |&&row: &&Row| holds_rows(text, &self.grid, row, layout);
            let start =
                self.grid.rows.iter().find(swallows).map(|&row| self.grid.span(row, 0).start);
            self.fault = start.map(|at| (at, Fault::Swallowed));
        }
        self.pieces.resize_with(collectors.len(), || Piece {
            form: Form::Integers,
            cells: Cells::default(),
        });
        for (piece, collector) in self.pieces.iter_mut().zip(collectors) {
            let column = ColumnText { text, grid: &self.grid, layout, collector };
            piece.form = collector.form();
            while !column.parse(piece) {
                piece.form = match (piece.form, collector.role) {
                    (Form::Integers, Role::Value) => Form::Numbers,
                    // Later on, the rows above might hold numbers.
                    (Form::Numbers, _) if self.sequence == 0 => Form::Dates,
                    _ => Form::Labels,
                };
            }
        }
    }

    /// Parses again, as labels, the columns that another chunk found to need it.
    pub(super) fn relabel(&mut self, layout: &Layout, collectors: &[Collector]) {
        let Ok(text) = str::from_utf8(self.text.bytes()) else { return };
        for (piece, collector) in self.pieces.iter_mut().zip(collectors) {
            if collector.form() == Form::Labels && piece.form != Form::Labels {
                piece.form = Form::Labels;
                ColumnText { text, grid: &self.grid, layout, collector }.parse(piece);
            }
        }
    }

    /// The first row, from 0, and cell that do not fit a collector of numbers or dates.
    pub(super) fn first_misfit(
        &self,
        layout: &Layout,
        collector: &Collector,
    ) -> Option<(usize, String)> {
        let text = str::from_utf8(self.text.bytes()).ok()?;
        let value = if collector.form() == Form::Dates { Notation::date } else { Notation::number };
        let cells = self.grid.rows.iter().map(|&row| self.grid.cell(text, row, collector.position));
        let (row, cell) =
            cells.enumerate().find(|(_, cell)| value(&layout.notation, cell).is_none())?;
        Some((row, cell.into()))
    }

    /// What went wrong, given the number of lines before the chunk.
    pub(super) fn take_error(&mut self, layout: &Layout, lines_before: usize) -> Option<Error> {
        self.failure.take().or_else(|| {
            let (at, fault) = self.fault.take()?;
            let line = lines_before + count_lines(&self.text.bytes()[..at], layout.line_end) + 1;
            Some(match fault {
                Fault::Encoding => Error::Encoding { line },
                Fault::Quote => Error::Quote { line },
                Fault::Swallowed => Error::SwallowedRows { line },
                Fault::Overlong => Error::LongLine { line, megabytes: LONGEST_ROW >> 20 },
                Fault::Ragged(found) => {
                    Error::Ragged { line, found, expected: layout.header.len() }
                }
            })
        })
    }
}

fn index<'a>(text: &'a Text, grid: &mut Grid, layout: &Layout) -> Result<&'a str, (usize, Fault)> {
    if text.overlong {
        return Err((0, Fault::Overlong));
    }
    let text =
        str::from_utf8(text.bytes()).map_err(|error| (error.valid_up_to(), Fault::Encoding))?;
    let quotes = grid.index(text.as_bytes(), layout.delimiter);
    for &row in &grid.rows {
        let mut beyond = layout.header.len()..row.cells();
        if !layout.widths.contains(&row.cells())
            || beyond.any(|at| !grid.cell(text, row, at).is_empty())
        {
            return Err((grid.span(row, 0).start, Fault::Ragged(row.cells())));
        }
    }
    quotes.map(|()| text).map_err(|at| (at, Fault::Quote))
}

/// Whether each line of a row that spans several would be a whole row by itself, with numbers
/// where the first has them, as when two stray quotes pair up.
fn holds_rows(text: &str, grid: &Grid, row: Row, layout: &Layout) -> bool {
    let text = &text[grid.span(row, 0).start..grid.span(row, row.cells() - 1).end];
    let Some((first, rest)) = text.split_once(char::from(layout.line_end)) else { return false };
    let numbers = |line: &str| -> Vec<bool> {
        let cells = line.split(char::from(layout.delimiter));
        cells.map(|cell| layout.notation.number(cell.trim()).is_some()).collect()
    };
    let first = numbers(first);
    let is_like = |line: Vec<bool>| {
        line.len() == first.len() && line.iter().zip(&first).all(|(own, first)| own >= first)
    };
    first.len() == row.cells()
        && first.contains(&true)
        && rest.split(char::from(layout.line_end)).map(numbers).all(is_like)
}

/// The cells of one column of a chunk.
struct ColumnText<'a> {
    text: &'a str,
    grid: &'a Grid,
    layout: &'a Layout,
    collector: &'a Collector,
}

impl ColumnText<'_> {
    /// Fills `piece`, and says whether its form could hold every cell.
    fn parse(&self, piece: &mut Piece) -> bool {
        let (bytes, notation) = (self.text.as_bytes(), &self.layout.notation);
        let mark = notation.decimal;
        match piece.form {
            Form::Integers => self.values(
                &mut piece.cells.values,
                |span| plain_integer(&bytes[span]),
                |cell| {
                    if notation.is_missing(cell) {
                        Some(f64::NAN)
                    } else {
                        plain_integer(cell.as_bytes())
                    }
                },
            ),
            Form::Numbers if notation.undecided => {
                self.values(&mut piece.cells.values, |_| None, |cell| notation.number(cell))
            }
            Form::Numbers => self.values(
                &mut piece.cells.values,
                |span| {
                    let long = || decimal_number(&self.text[span.clone()]).filter(|_| mark == b'.');
                    short_decimal(bytes, span.clone(), mark).or_else(long)
                },
                |cell| notation.number(cell),
            ),
            Form::Dates => {
                self.values(&mut piece.cells.values, |_| None, |cell| notation.date(cell))
            }
            Form::Labels => {
                let cell = |&row| self.grid.cell(self.text, row, self.collector.position);
                piece.cells.set_labels(self.grid.rows.iter().map(cell), self.collector, notation);
                true
            }
        }
    }

    /// Tries `quick` on the bare bytes of each cell, then `careful` on its unquoted text.
    #[inline(always)]
    fn values(
        &self,
        values: &mut Vec<f64>,
        quick: impl Fn(std::ops::Range<usize>) -> Option<f64>,
        careful: impl Fn(&str) -> Option<f64>,
    ) -> bool {
        let position = self.collector.position;
        values.resize(self.grid.rows.len(), 0.0);
        for (out, &row) in values.iter_mut().zip(&self.grid.rows) {
            let value = quick(self.grid.span(row, position));
            match value.or_else(|| careful(&self.grid.cell(self.text, row, position))) {
                Some(value) => *out = value,
                None => return false,
            }
        }
        self.layout.notation.blank_codes(values);
        true
    }
}
