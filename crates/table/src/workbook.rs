//! Turns one sheet of an xlsx workbook into delimited text, so that one set of rules reads both.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs::File;
use std::io::{self, BufReader, Read};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use crate::cell::number_label;
use crate::delimited::Delimited;
use crate::input::Input;
use crate::{Error, ReadOptions, Result};

/// The most that a workbook may hold once decompressed: about 50 million cells.
const LARGEST_WORKBOOK: u64 = 2 << 30;

/// The most that a sheet's cells may take as text.
const LARGEST_SHEET: usize = 1 << 30;

type Workbook = Xlsx<BufReader<File>>;

pub(crate) fn open(input: Input, options: &ReadOptions) -> Result<Delimited> {
    let location = input.location.clone();
    let damaged = |cause: XlsxError| Error::Damaged {
        location: location.clone(),
        format: "xlsx",
        cause: cause.to_string(),
    };
    let mut file = BufReader::new(input.into_file()?);
    if !is_within_limit(&mut file).map_err(damaged)? {
        return Err(too_large("the decompressed workbook", LARGEST_WORKBOOK));
    }
    let mut workbook = Xlsx::new(file).map_err(|cause| match cause {
        XlsxError::FileNotFound(_) => Error::Unsupported {
            location: location.clone(),
            format: "a zip archive but no xlsx workbook",
            advice: "unpack it, or save it as xlsx or CSV",
        },
        cause => damaged(cause),
    })?;
    let sheet = match &options.sheet {
        Some(name) => named_sheet(workbook.sheet_names(), name)?,
        None => match filled_sheets(&mut workbook).map_err(damaged)? {
            available if available.len() > 1 => return Err(Error::SeveralSheets { available }),
            mut available => available.pop().ok_or(Error::Empty { location: location.clone() })?,
        },
    };
    let text = render(&mut workbook, &sheet, options).map_err(damaged)?;
    let text = text.ok_or(too_large("the sheet", LARGEST_SHEET as u64))?;
    let options = ReadOptions { delimiter: Some(','), encoding: None, ..options.clone() };
    Delimited::open(Input::from_bytes(&location, text), &options)
}

fn too_large(what: &'static str, bytes: u64) -> Error {
    Error::TooLarge { what, limit: format!("{} GB", bytes >> 30), advice: "save the sheet as CSV" }
}

/// Checks the sizes that the archive declares, and then that it keeps to them.
fn is_within_limit(file: &mut BufReader<File>) -> std::result::Result<bool, XlsxError> {
    let mut archive = zip::ZipArchive::new(file)?;
    if archive.decompressed_size().is_some_and(|size| size > LARGEST_WORKBOOK.into()) {
        return Ok(false);
    }
    let mut room = LARGEST_WORKBOOK;
    for index in 0..archive.len() {
        let size = io::copy(&mut archive.by_index(index)?.take(room + 1), &mut io::sink())?;
        let Some(left) = room.checked_sub(size) else { return Ok(false) };
        room = left;
    }
    Ok(true)
}

fn named_sheet(available: Vec<String>, name: &str) -> Result<String> {
    let by_name =
        available.iter().find(|other| other.trim().to_lowercase() == name.trim().to_lowercase());
    let by_number = || available.get(name.parse::<usize>().ok()?.checked_sub(1)?);
    let found = by_name.or_else(by_number).cloned();
    found.ok_or_else(|| Error::UnknownSheet { name: name.into(), available })
}

/// The visible sheets that are most like a table: notes in one column give way to a grid.
fn filled_sheets(workbook: &mut Workbook) -> std::result::Result<Vec<String>, XlsxError> {
    let mut widths = Vec::new();
    for sheet in workbook.sheets_metadata().to_vec() {
        if sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible {
            widths.push((width_up_to_two(workbook, &sheet.name)?, sheet.name));
        }
    }
    let widest = widths.iter().map(|sheet| sheet.0).fold(1, usize::max);
    Ok(widths.into_iter().filter(|sheet| sheet.0 == widest).map(|sheet| sheet.1).collect())
}

fn width_up_to_two(workbook: &mut Workbook, sheet: &str) -> std::result::Result<usize, XlsxError> {
    let (mut cells, mut first_column) = (workbook.worksheet_cells_reader(sheet)?, None);
    while let Some(cell) = cells.next_cell()? {
        let column = cell.get_position().1;
        if *cell.get_value() != DataRef::Empty && *first_column.get_or_insert(column) != column {
            return Ok(2);
        }
    }
    Ok(first_column.iter().len())
}

/// The sheet with a line for each row, or `None` if it is too large.
fn render(
    workbook: &mut Workbook,
    sheet: &str,
    options: &ReadOptions,
) -> std::result::Result<Option<String>, XlsxError> {
    let merges = workbook.merge_cells_by_sheet_name(sheet)?;
    let tall = merges.iter().filter(|merge| merge.start.1 == merge.end.1);
    let last_rows: BTreeMap<(u32, u32), u32> =
        tall.map(|merge| (merge.start, merge.end.0)).collect();
    let mut lines = Lines::default();
    let mut cells = workbook.worksheet_cells_reader(sheet)?;
    while let Some(cell) = cells.next_cell()? {
        let Some(text) = cell_text(cell.get_value(), options.decimal == Some(',')) else {
            continue;
        };
        let (row, column) = cell.get_position();
        if row < lines.row {
            return Err(XlsxError::Unexpected("its rows are out of order"));
        }
        if !lines.advance_to(row) {
            return Ok(None);
        }
        lines.cells.insert(column, (text, last_rows.get(&(row, column)).copied().unwrap_or(row)));
    }
    Ok(lines.advance_to(lines.row.saturating_add(1)).then(|| lines.padded()))
}

/// Rows of text in the making. Their commas come last, once it is known that there is room for them.
#[derive(Default)]
struct Lines {
    text: String,
    /// Each finished cell's row and column, and where it ends in `text`.
    filled: Vec<[u32; 3]>,
    row: u32,
    /// The open row's cells by column, each with the last row that it covers: a merged cell
    /// stands for all of its rows.
    cells: BTreeMap<u32, (String, u32)>,
    last_column: u32,
}

impl Lines {
    /// The size of the rows before `row`, each filled out to the width of the widest.
    fn size(&self, row: u32) -> usize {
        (row as usize).saturating_mul(self.last_column as usize + 1).saturating_add(self.text.len())
    }

    fn fits(&self, row: u32) -> bool {
        self.size(row).max(size_of_val(&self.filled[..])) <= LARGEST_SHEET
    }

    /// Finishes the rows before `row`, and says whether they are within the limit.
    fn advance_to(&mut self, row: u32) -> bool {
        while self.row < row && !self.cells.is_empty() && self.fits(row) {
            for (&column, (cell, _)) in &self.cells {
                self.text.push_str(cell);
                self.filled.push([self.row, column, self.text.len() as u32]);
                self.last_column = self.last_column.max(column);
            }
            self.row += 1;
            self.cells.retain(|_, cell| cell.1 >= self.row);
        }
        self.row = row;
        self.fits(row)
    }

    fn padded(&self) -> String {
        let mut text = String::with_capacity(self.size(self.row));
        let (mut cells, mut start) = (self.filled.iter().peekable(), 0);
        for row in 0..self.row {
            for column in 0..=self.last_column {
                if let Some(&[.., end]) = cells.next_if(|cell| cell[..2] == [row, column]) {
                    text.push_str(&self.text[start..end as usize]);
                    start = end as usize;
                }
                text.push(if column < self.last_column { ',' } else { '\n' });
            }
        }
        text
    }
}

fn cell_text(value: &DataRef<'_>, decimal_comma: bool) -> Option<String> {
    let quoted = |text: &str| format!("\"{}\"", text.replace('"', "\"\""));
    let number = |value: f64| match number_label(value) {
        text if decimal_comma => quoted(&text.replace('.', ",")),
        text => text,
    };
    Some(match value {
        DataRef::Empty => return None,
        DataRef::Int(value) => value.to_string(),
        DataRef::Float(value) => number(*value),
        DataRef::Bool(value) => value.to_string(),
        DataRef::SharedString(text) => quoted(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            quoted(text)
        }
        DataRef::Error(error) => error.to_string(),
        // A duration, or a time without a date, is a number of days.
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            number(time.as_f64())
        }
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            let mut text = format!("{year:04}-{month:02}-{day:02}");
            let _ = match (hour, minute, second, milli) {
                (0, 0, 0, 0) => Ok(()),
                (.., 0) => write!(text, "T{hour:02}:{minute:02}:{second:02}"),
                _ => write!(text, "T{hour:02}:{minute:02}:{second:02}.{milli:03}"),
            };
            text
        }
    })
}
