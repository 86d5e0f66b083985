//! Printing a result that has a row for each row of the data, a batch at a time.

use std::time::{Duration, Instant};

use loglik::report::{Format, RowWriter, Section};
use loglik::table::{ParquetWriter, Table};

use super::{Clock, aside};
use crate::Result;
use crate::destination::{Destination, Inputs};
use crate::failure::Failure;
use crate::flags::Global;

/// The output of a verb with a result for each row.
pub(crate) struct RowPrinter<'a> {
    sink: Sink<'a>,
    name: String,
    writing: Duration,
    pub(crate) clock: Clock,
}

enum Sink<'a> {
    Text(Box<RowWriter<&'a mut Destination>>),
    Parquet(Box<ParquetWriter<&'a mut Destination>>),
}

/// What a [`RowPrinter`] must know of the rows.
pub(crate) struct RowOutput<'a> {
    /// Their name in JSON.
    pub(crate) key: &'a str,
    /// The columns that count from 1.
    pub(crate) counters: &'a [&'a str],
    /// The user's own columns, which are never rounded.
    pub(crate) kept: &'a [String],
}

impl RowOutput<'_> {
    /// Prints the rows that `produce` writes, and then the notes that it returns.
    pub(crate) fn print(
        self,
        global: &Global,
        inputs: &Inputs,
        produce: impl FnOnce(&mut RowPrinter) -> Result<Vec<String>>,
    ) -> Result {
        let is_parquet = global.extension().as_deref() == Some("parquet");
        let notation = if is_parquet { None } else { Some(global.notation(Format::Csv)?) };
        let mut destination = global.destination(inputs)?;
        let name = destination.name();
        let sink = match notation {
            Some(notation) => Sink::Text(
                RowWriter::new(&mut destination, notation, self.key)
                    .with_verbatim(self.kept)
                    .into(),
            ),
            None => Sink::Parquet(
                ParquetWriter::new(&mut destination).with_integers(self.counters).into(),
            ),
        };
        let mut printer =
            RowPrinter { sink, name, writing: Duration::ZERO, clock: Clock::start(global) };
        let mut sections = vec![Section::notes(&produce(&mut printer)?)];
        sections.extend(printer.clock.section(Some(printer.writing)));
        printer.finish(&sections)?;
        destination.close()?;
        if notation.is_none_or(|notation| notation.format == Format::Csv) {
            aside(sections);
        }
        Ok(())
    }
}

impl RowPrinter<'_> {
    pub(crate) fn write(&mut self, rows: &Table) -> Result {
        let began = Instant::now();
        match &mut self.sink {
            Sink::Text(writer) => {
                writer.write(rows).map_err(|cause| Failure::writing(&self.name, cause))?
            }
            Sink::Parquet(writer) => writer.write(rows)?,
        }
        self.writing += began.elapsed();
        Ok(())
    }

    fn finish(self, sections: &[Section]) -> Result {
        match self.sink {
            Sink::Text(writer) => writer
                .finish(sections)
                .map(drop)
                .map_err(|cause| Failure::writing(&self.name, cause)),
            Sink::Parquet(writer) => Ok(writer.finish()?),
        }
    }
}
