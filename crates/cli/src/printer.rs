//! Printing a result in the chosen format, with its timings.

use std::time::{Duration, Instant};

use loglik::Fit;
use loglik::report::{Column, Document, Format, Notation, RowWriter, Section, Style};
use loglik::table::{ParquetWriter, Table};

use crate::Result;
use crate::destination::{Destination, Inputs};
use crate::failure::{Failure, complain};
use crate::flags::Global;

/// Splits a verb's time into reading and all the rest.
pub(crate) struct Clock {
    shown: bool,
    began: Instant,
    reading: Duration,
}

impl Clock {
    pub(crate) fn start(global: &Global) -> Self {
        Self { shown: global.timings, began: Instant::now(), reading: Duration::ZERO }
    }

    /// Counts `work` as reading.
    pub(crate) fn reading<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let began = Instant::now();
        let result = work();
        self.reading += began.elapsed();
        result
    }

    /// The timings, if they were asked for; `writing` is set apart where rows are streamed.
    fn section(&self, writing: Option<Duration>) -> Option<Section> {
        let rest = self.began.elapsed().saturating_sub(self.reading + writing.unwrap_or_default());
        let spans = [
            ("read_s", "Reading", Some(self.reading)),
            ("fit_s", "Computing", Some(rest)),
            ("write_s", "Writing", writing),
        ];
        let seconds = |(key, label, span): (_, _, Option<Duration>)| {
            Some(Column::new(key, label, Style::Estimate, [span?.as_secs_f64()]))
        };
        self.shown
            .then(|| Section::record("timings", "Seconds", spans.into_iter().filter_map(seconds)))
    }

    /// Shows the timings on standard error, beside an output that has no place for them.
    pub(crate) fn report_aside(&self) {
        aside(self.section(None).into_iter().collect());
    }
}

fn aside(sections: Vec<Section>) {
    let text = Document { sections, ..Document::default() }.to_string();
    text.lines().for_each(complain);
}

/// The output of a verb whose result is one document.
pub(crate) struct Printer {
    destination: Destination,
    notation: Notation,
    pub(crate) clock: Clock,
}

impl Printer {
    pub(crate) fn open(global: &Global, inputs: &Inputs) -> Result<Self> {
        let notation = global.notation(Format::Table)?;
        Ok(Self { destination: global.destination(inputs)?, notation, clock: Clock::start(global) })
    }

    /// CSV holds only tables, so what must be read with them goes to standard error.
    pub(crate) fn print(self, mut document: Document) -> Result {
        document.sections.extend(self.clock.section(None));
        self.destination.put(document.render(self.notation))?;
        if self.notation.format == Format::Csv {
            aside(document.sections.into_iter().filter(Section::is_advice).collect());
            self.clock.report_aside();
        }
        Ok(())
    }

    /// Prints the `document` of a fit, and then fails if the fit has no estimate.
    pub(crate) fn print_fit(self, document: Document, fit: &Fit) -> Result {
        let on_screen = matches!(self.destination, Destination::Terminal(_));
        let seen = on_screen || self.notation.format == Format::Csv;
        self.print(document)?;
        fit.failure().map_or(Ok(()), |failure| {
            Err(Failure::NoEstimate((!seen).then(|| failure.message.clone())))
        })
    }
}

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
pub(crate) struct Rows<'a> {
    /// Their name in JSON.
    pub(crate) key: &'a str,
    /// The columns that count from 1.
    pub(crate) counters: &'a [&'a str],
    /// The user's own columns, which are never rounded.
    pub(crate) kept: &'a [String],
}

impl Rows<'_> {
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
