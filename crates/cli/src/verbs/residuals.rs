//! `loglik residuals`

use clap::Args;
use loglik::inference::{ResidualKind, ResidualOptions};
use loglik::report::tables;

use super::saved::ModelAndData;
use crate::Result;
use crate::flags::values::choice;
use crate::flags::{Global, Reading};
use crate::printer::RowOutput;

const EXAMPLES: &str = "\
Examples:
  loglik fit example:warpbreaks 'breaks ~ wool + tension' --family poisson --save breaks.json
  loglik residuals breaks.json example:warpbreaks --type deviance";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Residuals {
    #[command(flatten)]
    files: ModelAndData,

    /// The kind of residual [default: quantile, or pearson where no distribution is assumed]
    #[arg(long = "type", value_name = "KIND", value_parser = choice!(ResidualKind))]
    kind: Option<ResidualKind>,

    #[command(flatten)]
    reading: Reading,
}

impl Residuals {
    pub(crate) fn run(&self, global: &Global) -> Result {
        let rows = RowOutput { key: "residuals", counters: &["row"], kept: &[] };
        rows.print(global, &self.files.inputs(), |printer| {
            let (model, table) = self.files.load(&self.reading, global, &mut printer.clock)?;
            let mut residuals =
                model.residuals(&table, &ResidualOptions { kind: self.kind, seed: global.seed })?;
            let notes = std::mem::take(&mut residuals.notes);
            printer.write(&tables::residuals(residuals)?)?;
            Ok(notes)
        })
    }
}
