//! What `fit` and `custom` do round a fit.

use std::path::Path;

use loglik::Spec;

use crate::Result;
use crate::destination::{Destination, Inputs};
use crate::flags::{Global, Reading};
use crate::printer::Printer;

/// Where a fit's data come from, and what is made of it.
pub(super) struct Job<'a> {
    pub(super) data: &'a str,
    pub(super) reading: &'a Reading,
    pub(super) save: Option<&'a Path>,
    pub(super) ratios: bool,
}

impl Job<'_> {
    pub(super) fn run(self, mut spec: Spec, global: &Global) -> Result {
        spec.na.clone_from(&self.reading.na);
        let inputs = Inputs::default().data(self.data);
        let mut printer = Printer::open(global, &inputs)?;
        let saved = Destination::for_model(self.save, inputs, global)?;
        let read = || self.reading.read(self.data, &spec, global, |names| spec.selection(names));
        let table = printer.clock.reading(read)?;
        let model = spec.fit(&table)?;
        let document = if self.ratios { model.document_with_ratios()? } else { model.document() };
        if let Some(file) = saved {
            file.put(model.to_json()?)?;
        }
        printer.print_fit(document, &model.fit)
    }
}
