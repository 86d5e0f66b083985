//! `loglik margins`

use clap::Args;
use loglik::inference::MarginsOptions;
use loglik::report::tables;

use super::saved::ModelAndData;
use crate::Result;
use crate::flags::values::{Assignments, assignments, level};
use crate::flags::{Global, Reading};
use crate::printer::Printer;

const EXAMPLES: &str = "\
Examples:
  loglik fit example:birthwt 'low ~ age + lwt + smoke' --family binomial --save low.json
  loglik margins low.json example:birthwt --at age=30";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Margins {
    #[command(flatten)]
    files: ModelAndData,

    /// Hold columns at one value in every row, such as age=30,site=B
    #[arg(long, value_name = "VALUES", value_parser = assignments)]
    at: Vec<Assignments<String>>,

    /// The confidence level [default: the model's]
    #[arg(long, value_parser = level)]
    level: Option<f64>,

    #[command(flatten)]
    reading: Reading,
}

impl Margins {
    pub(crate) fn run(&self, global: &Global) -> Result {
        let mut printer = Printer::open(global, &self.files.inputs())?;
        let (model, table) = self.files.load(&self.reading, global, &mut printer.clock)?;
        let margins = model.margins(
            &table,
            &MarginsOptions { at: Assignments::joined(&self.at), level: self.level },
        )?;
        printer.print(tables::margins(
            &model.description(),
            &margins,
            self.level.unwrap_or(model.fit.level),
        ))
    }
}
