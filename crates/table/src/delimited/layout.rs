//! Works out from a file's first lines its delimiter, its header and its decimal mark.

use std::ops::RangeInclusive;

use super::grid::{Grid, Row, count_lines};
use crate::cell::{GROUP_MARKS, Notation, composed, decimal_number, is_grouped};
use crate::{Error, ReadOptions, Result};

/// In order of preference: a comma is the likeliest to stand inside the cells of another's file.
const DELIMITERS: [u8; 4] = [b'\t', b';', b',', b'|'];

/// The rows among which a header is sought.
const MOST_TITLE_ROWS: usize = 50;

pub(super) struct Layout {
    pub(super) delimiter: u8,
    /// The byte by which lines are counted.
    pub(super) line_end: u8,
    pub(super) header: Vec<String>,
    /// How many cells a row may have. Those past the header must be empty.
    pub(super) widths: RangeInclusive<usize>,
    pub(super) notation: Notation,
    /// Whether the delimiter was found, and not stated, so that the file may not be quoted by the rules.
    pub(super) guessed: bool,
    /// Where the rows below the header begin.
    pub(super) body: usize,
}

impl Layout {
    /// `head` is the file's first lines. `None` if they hold nothing.
    pub(super) fn detect(head: &str, options: &ReadOptions) -> Result<Option<Self>> {
        let line_end = line_end(head.as_bytes());
        let lines = || head.split_inclusive(char::from(line_end));
        let mut start: usize = lines().take(options.skip.unwrap_or(0)).map(str::len).sum();
        let mut delimiter = options.delimiter.map(checked_delimiter).transpose()?;
        if let Some(line) = lines().nth(options.skip.unwrap_or(0))
            && let Some(declared) = declared_delimiter(line)
        {
            start += line.len();
            delimiter = delimiter.or(Some(declared));
        }
        let text = &head[start..];
        let sample = match delimiter {
            Some(delimiter) => Sample::new(text, delimiter),
            None => Sample::best(text, if options.decimal == Some(',') { b';' } else { b',' }),
        };
        let at = if options.skip.is_some() { 0 } else { sample.header_row() };
        let Some((&row, body)) = sample.grid.rows[at..].split_first() else {
            let line = |quote| 1 + count_lines(&head.as_bytes()[..start + quote], line_end);
            return sample
                .faulty_quote
                .map_or(Ok(None), |quote| Err(Error::Quote { line: line(quote) }));
        };
        let mut header: Vec<String> =
            sample.grid.cells(text, row).map(|name| composed(&name).into()).collect();
        if sample.has_row_names(header.len(), body) {
            header.insert(0, String::new());
        }
        let named = header.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let widths = named..=header.len().max(sample.usual_width);
        let notation = sample.notation(body, options);
        let body = start + sample.grid.span(row, row.cells() - 1).end;
        Ok(Some(Self {
            delimiter: sample.delimiter,
            line_end,
            header,
            widths,
            notation,
            guessed: options.delimiter.is_none(),
            body,
        }))
    }
}

pub(super) fn line_end(text: &[u8]) -> u8 {
    if count_lines(text, b'\r') > 2 * count_lines(text, b'\n') + 1 { b'\r' } else { b'\n' }
}

fn checked_delimiter(delimiter: char) -> Result<u8> {
    let usable = |byte: &u8| byte.is_ascii() && !b"\"\r\n\0".contains(byte);
    u8::try_from(delimiter).ok().filter(usable).ok_or_else(|| Error::BadOption {
        flag: "--delimiter",
        value: delimiter.escape_debug().to_string(),
        expected: "an ASCII character other than a quote or a line break",
    })
}

/// The delimiter that Excel's `sep=;` line declares.
fn declared_delimiter(line: &str) -> Option<u8> {
    let (key, rest) = line.trim_start_matches('"').split_at_checked(4)?;
    let mut rest = rest.chars();
    let delimiter = rest.next().filter(|_| key.eq_ignore_ascii_case("sep="))?;
    let alone = rest.all(|c| c == delimiter || c == '"' || c.is_whitespace());
    checked_delimiter(delimiter).ok().filter(|_| alone)
}

/// The first rows, split by one delimiter.
struct Sample<'a> {
    text: &'a str,
    delimiter: u8,
    grid: Grid,
    faulty_quote: Option<usize>,
    usual_width: usize,
    /// The number of rows that have the usual width.
    regular: usize,
}

impl<'a> Sample<'a> {
    fn new(text: &'a str, delimiter: u8) -> Self {
        let mut grid = Grid::default();
        let faulty_quote = grid.index(text.as_bytes(), delimiter).err();
        let mut widths: Vec<usize> = grid.rows.iter().map(|row| row.cells()).collect();
        widths.sort_unstable();
        let runs = widths.chunk_by(|a, b| a == b).map(|run| (run.len(), run[0]));
        let (regular, usual_width) = runs.max().unwrap_or((0, 1));
        Self { text, delimiter, grid, faulty_quote, usual_width, regular }
    }

    /// Splits by the delimiter that gives the most rows of one width.
    fn best(text: &'a str, fallback: u8) -> Self {
        let present = DELIMITERS.into_iter().filter(|byte| text.as_bytes().contains(byte));
        let samples = present.map(|delimiter| Self::new(text, delimiter));
        let splitting = samples.filter(|sample| sample.usual_width > 1 && sample.splits_header());
        splitting.min_by_key(|sample| std::cmp::Reverse(sample.regular)).unwrap_or_else(|| {
            // Ragged rows, or one column: the first line decides.
            let first = text.lines().next().unwrap_or_default().as_bytes();
            Self::new(
                text,
                DELIMITERS.into_iter().find(|byte| first.contains(byte)).unwrap_or(fallback),
            )
        })
    }

    fn splits_header(&self) -> bool {
        let header = self.grid.rows[self.header_row()];
        header.cells() > 1 || self.has_row_names(1, &self.grid.rows[1..])
    }

    /// The first row that is as wide as the table and mostly filled, if it holds no number.
    fn header_row(&self) -> usize {
        let rows = &self.grid.rows[..self.grid.rows.len().min(MOST_TITLE_ROWS)];
        let cells = |row: Row| self.grid.cells(self.text, row);
        let extent = |&row: &Row| {
            (0..row.cells())
                .rev()
                .find(|&at| !self.grid.cell(self.text, row, at).is_empty())
                .map_or(0, |at| at + 1)
        };
        let width = rows
            .iter()
            .filter(|row| row.cells() == self.usual_width)
            .map(extent)
            .max()
            .unwrap_or(0);
        let spans_table = |&row: &Row| {
            row.cells() >= width && 2 * cells(row).filter(|cell| !cell.is_empty()).count() > width
        };
        let has_number =
            |row: Row| cells(row).any(|cell| decimal_number(&cell.replace(',', ".")).is_some());
        match rows.iter().position(spans_table) {
            Some(at)
                if at > 0
                    && !has_number(rows[at])
                    && !self.has_row_names(rows[0].cells(), &rows[1..]) =>
            {
                at
            }
            _ => 0,
        }
    }

    /// Whether each row begins with a quoted name that the header has no cell for, as R's
    /// `write.table` leaves them.
    fn has_row_names(&self, names: usize, body: &[Row]) -> bool {
        let named = |&row: &Row| {
            row.cells() == names + 1 && self.text[self.grid.span(row, 0)].starts_with('"')
        };
        let ends_filled = |&row: &Row| !self.grid.cell(self.text, row, names).is_empty();
        self.text.starts_with('"') && body.iter().all(named) && body.iter().any(ends_filled)
    }

    /// Takes the decimal mark from the cells that can be read in only one way.
    fn notation(&self, body: &[Row], options: &ReadOptions) -> Notation {
        let mut notation = Notation::new(options);
        if options.decimal.is_some() || (self.delimiter == b',' && !self.text.contains('"')) {
            return notation;
        }
        let (mut points, mut commas) = (0, 0);
        let cells = body.iter().flat_map(|&row| self.grid.cells(self.text, row));
        for Evidence { comma, grouped } in cells.filter_map(|cell| evidence(&cell)) {
            *(if comma { &mut commas } else { &mut points }) += 1;
            notation.grouped |= grouped;
        }
        // Where both marks begin decimals, neither can be trusted to group thousands.
        notation.grouped &= points == 0 || commas == 0;
        if commas > points {
            notation.decimal = b',';
        }
        // Semicolons are the habit of countries that write a thousand as 1.000.
        notation.undecided = self.delimiter == b';' && points + commas == 0;
        notation
    }
}

/// What a cell shows: whether a comma begins decimals, and whether the other mark groups thousands.
struct Evidence {
    comma: bool,
    grouped: bool,
}

fn evidence(cell: &str) -> Option<Evidence> {
    let at = cell.rfind(['.', ','])?;
    let comma = cell.as_bytes()[at] == b',';
    let (last, other) = if comma { (',', '.') } else { ('.', ',') };
    if is_grouped(cell, last) {
        let repeated = cell[..at].contains(last);
        return repeated.then_some(Evidence { comma: !comma, grouped: true });
    }
    let grouped = is_grouped(&cell[..at], other);
    let spaced = GROUP_MARKS.iter().any(|&mark| is_grouped(&cell[..at], mark));
    let whole = if grouped || spaced { "0" } else { &cell[..at] };
    decimal_number(&format!("{whole}.{}", &cell[at + 1..])).map(|_| Evidence { comma, grouped })
}
