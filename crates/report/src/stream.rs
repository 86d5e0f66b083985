//! Results with a row for each row of the data, written a batch at a time.

use std::io::{self, Write};
use std::ops::Range;

use loglik_table::{Column as Values, Table};

use crate::escape::{push_csv, push_json};
use crate::number::is_whole;
use crate::render::grid::{Entry, Grid};
use crate::render::markup::{Frame, Markup};
use crate::render::{csv, json};
use crate::{Cell, Format, Notation, Section, Style};

/// The rows that one task writes.
const GRAIN: usize = 4096;
/// The rows whose text is held at once.
const HELD: usize = 16 * GRAIN;
/// The rows from which an aligned table learns its widths.
const MEASURED: usize = 1000;

/// Writes tables of the same columns as one long table, in memory that does not grow with it.
///
/// ```
/// use loglik_report::{Format, RowWriter};
/// use loglik_table::Table;
///
/// let mut writer = RowWriter::new(Vec::new(), Format::Csv, "predictions");
/// writer.write(&Table::from_csv("row,estimate\n1,0.5")?)?;
/// writer.write(&Table::from_csv("row,estimate\n2,0.25")?)?;
/// assert_eq!(writer.finish(&[])?, b"row,estimate\n1,0.5\n2,0.25\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct RowWriter<W: Write> {
    sink: W,
    notation: Notation,
    key: String,
    verbatim: Vec<String>,
    /// Learnt from the first batch.
    layout: Option<Layout>,
    written: usize,
}

struct Layout {
    /// Whether each column is exempt from rounding.
    verbatim: Vec<bool>,
    lines: Lines,
}

enum Lines {
    /// Holds what goes before each value.
    Json(Vec<Vec<u8>>),
    Csv,
    Aligned(Frame, Vec<Style>),
}

impl<W: Write> RowWriter<W> {
    /// Writes to `sink`. In JSON the rows are the array `key`, and the columns' names are their keys.
    pub fn new(sink: W, notation: impl Into<Notation>, key: &str) -> Self {
        let (notation, key) = (notation.into(), key.into());
        Self { sink, notation, key, verbatim: Vec::new(), layout: None, written: 0 }
    }

    /// Never rounds these columns, which are the user's own.
    pub fn with_verbatim(self, names: &[String]) -> Self {
        Self { verbatim: names.to_vec(), ..self }
    }

    /// Adds the rows of `batch`.
    pub fn write(&mut self, batch: &Table) -> io::Result<()> {
        let layout = match self.layout.take() {
            Some(layout) => layout,
            None => self.begin(batch)?,
        };
        let layout = &*self.layout.insert(layout);
        let (notation, written) = (self.notation, self.written);
        for start in (0..batch.rows()).step_by(HELD) {
            let end = batch.rows().min(start + HELD);
            let run = |task: usize| start + task * GRAIN..end.min(start + (task + 1) * GRAIN);
            let text = |task| layout.text(batch, run(task), notation, written == 0);
            for text in loglik_blocks::map((end - start).div_ceil(GRAIN), text) {
                self.sink.write_all(&text)?;
            }
        }
        self.written += batch.rows();
        Ok(())
    }

    /// Ends the table, adds `sections` where the format has room for them, and returns the sink.
    pub fn finish(mut self, sections: &[Section]) -> io::Result<W> {
        self.write(&Table::with_rows(0))?;
        let sections = sections.iter().filter(|section| section.len() > 0);
        match self.layout.as_ref().map(|layout| &layout.lines) {
            Some(Lines::Json(_)) => {
                let mut out = b"\n  ]".to_vec();
                for section in sections {
                    out.extend(b",\n  ");
                    json::push_section(&mut out, section, self.notation.digits);
                }
                out.extend(b"\n}\n");
                self.sink.write_all(&out)?;
            }
            Some(Lines::Aligned(frame, _)) => {
                let mut out = String::new();
                frame.push_bottom(&mut out);
                let digits = self.notation.shown_digits();
                out.extend(
                    sections.map(|section| format!("\n{}", frame.markup.section(section, digits))),
                );
                self.sink.write_all(out.as_bytes())?;
            }
            _ => {}
        }
        self.sink.flush()?;
        Ok(self.sink)
    }

    fn begin(&mut self, batch: &Table) -> io::Result<Layout> {
        let verbatim: Vec<bool> =
            batch.names().iter().map(|name| self.verbatim.contains(name)).collect();
        let mut top = Vec::new();
        let lines = match self.notation.format.markup() {
            Some(markup) => {
                aligned(batch, markup, &verbatim, self.notation.shown_digits(), &mut top)
            }
            None if self.notation.format == Format::Json => {
                top.extend(b"{\n  ");
                json::push_key(&mut top, &self.key);
                top.push(b'[');
                Lines::Json(batch.names().iter().enumerate().map(json_lead).collect())
            }
            None => {
                let header: Vec<Cell> = batch.names().iter().map(Cell::from).collect();
                csv::push_line(&mut top, &header, None);
                Lines::Csv
            }
        };
        self.sink.write_all(&top)?;
        Ok(Layout { verbatim, lines })
    }
}

fn json_lead((place, name): (usize, &String)) -> Vec<u8> {
    let mut lead = if place == 0 { b"\n    {".to_vec() } else { b", ".to_vec() };
    json::push_key(&mut lead, name);
    lead
}

fn aligned(
    batch: &Table,
    markup: Markup,
    verbatim: &[bool],
    digits: usize,
    top: &mut Vec<u8>,
) -> Lines {
    let style = |values: &Values| match values {
        Values::Numeric(numbers) => {
            let whole = numbers.values().iter().all(|&value| is_whole(value) || value.is_nan());
            if whole { Style::Count } else { Style::Estimate }
        }
        _ => Style::Label,
    };
    let styles: Vec<Style> = batch.columns().iter().map(style).collect();
    // The last row has the longest number.
    let measured = (0..batch.rows().min(MEASURED)).chain(batch.rows().checked_sub(1));
    let mut grid = Grid {
        columns: batch
            .names()
            .iter()
            .zip(&styles)
            .map(|(name, style)| (name.clone(), style.is_text()))
            .collect(),
        rows: measured
            .map(|row| entries(batch, row, &styles, verbatim, digits).collect())
            .collect(),
        rule: None,
    };
    let frame = Frame::fitted(markup, &mut grid);
    let mut text = String::new();
    frame.push_top(&mut text);
    top.extend(text.bytes());
    Lines::Aligned(frame, styles)
}

fn entries(
    batch: &Table,
    row: usize,
    styles: &[Style],
    verbatim: &[bool],
    digits: usize,
) -> impl Iterator<Item = Entry> {
    let entry = move |((values, &style), &verbatim): ((&Values, &Style), &bool)| match values {
        Values::Numeric(numbers) if !verbatim => {
            Entry::new(&numbers.values()[row].into(), style, digits)
        }
        _ => {
            let text = values.label(row).unwrap_or_default().into_owned();
            Entry { text, is_number: matches!(values, Values::Numeric(_)) && !style.is_text() }
        }
    };
    batch.columns().iter().zip(styles).zip(verbatim).map(entry)
}

impl Layout {
    fn text(&self, batch: &Table, rows: Range<usize>, notation: Notation, opens: bool) -> Vec<u8> {
        let digits =
            |place: usize| notation.digits.filter(|_| self.verbatim.get(place) == Some(&false));
        let mut out = Vec::with_capacity(rows.len() * 24 * batch.columns().len());
        let mut line = String::new();
        for row in rows {
            match &self.lines {
                Lines::Json(leads) => {
                    out.extend((row > 0 || !opens).then_some(b','));
                    for (place, (values, lead)) in batch.columns().iter().zip(leads).enumerate() {
                        out.extend_from_slice(lead);
                        push_json_value(&mut out, values, row, digits(place));
                    }
                    out.push(b'}');
                }
                Lines::Csv => {
                    for (place, values) in batch.columns().iter().enumerate() {
                        out.extend((place > 0).then_some(b','));
                        match values {
                            Values::Numeric(numbers) => {
                                csv::push_number(&mut out, numbers.values()[row], digits(place))
                            }
                            _ => push_csv(&mut out, &values.label(row).unwrap_or_default()),
                        }
                    }
                    out.push(b'\n');
                }
                Lines::Aligned(frame, styles) => {
                    let entries =
                        entries(batch, row, styles, &self.verbatim, notation.shown_digits());
                    line.clear();
                    frame.push_row(&mut line, entries.map(|entry| frame.markup.escaped(entry)));
                    out.extend_from_slice(line.as_bytes());
                }
            }
        }
        out
    }
}

fn push_json_value(out: &mut Vec<u8>, values: &Values, row: usize, digits: Option<usize>) {
    match values {
        Values::Numeric(numbers) => json::push_number(out, numbers.values()[row], digits),
        _ if values.is_missing(row) => out.extend(b"null"),
        Values::Logical(flags) => out.extend((flags.values()[row] != 0.0).to_string().bytes()),
        Values::Text(factor) => push_json(out, factor.label(row).unwrap_or_default()),
    }
}
