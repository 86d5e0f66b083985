//! Printing a result in the chosen format.

mod clock;
mod rows;

use loglik::Fit;
use loglik::report::{Document, Format, Notation, Section};

pub(crate) use clock::Clock;
pub(crate) use rows::RowOutput;

use crate::Result;
use crate::destination::{Destination, Inputs};
use crate::failure::{Failure, complain};
use crate::flags::Global;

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

/// Shows `sections` on standard error.
fn aside(sections: Vec<Section>) {
    let text = Document { sections, ..Document::default() }.to_string();
    text.lines().for_each(complain);
}
