//! `loglik means`

use clap::Args;
use loglik::inference::{Adjust, Contrasts, MeansOptions, Scale};
use loglik::report::tables;

use super::saved::ModelAndData;
use crate::Result;
use crate::flags::values::{Assignments, assignments, choice, level};
use crate::flags::{Global, Reading};
use crate::printer::Printer;

const EXAMPLES: &str = "\
Examples:
  loglik fit example:warpbreaks 'breaks ~ wool * tension' --save breaks.json
  loglik means breaks.json example:warpbreaks tension --by wool --contrast pairwise --adjust tukey";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Means {
    #[command(flatten)]
    files: ModelAndData,

    /// The column whose levels are compared
    factor: String,

    /// Compare them within each level of this factor
    #[arg(long, value_name = "FACTOR")]
    by: Option<String>,

    /// Hold columns at one value, such as age=30,site=B
    #[arg(long, value_name = "VALUES", value_parser = assignments)]
    at: Vec<Assignments<String>>,

    /// Add each level minus the first, or minus every earlier one
    #[arg(long, value_name = "KIND", value_parser = choice!(Contrasts))]
    contrast: Option<Contrasts>,

    /// Adjust the contrasts for their number
    #[arg(long, value_name = "METHOD", default_value = "none", value_parser = choice!(Adjust))]
    adjust: Adjust,

    /// The scale of the means; contrasts stay on the link's
    #[arg(long = "type", value_name = "SCALE", default_value = "link", value_parser = choice!(Scale))]
    scale: Scale,

    /// The confidence level [default: the model's]
    #[arg(long, value_parser = level)]
    level: Option<f64>,

    #[command(flatten)]
    reading: Reading,
}

impl Means {
    pub(crate) fn run(&self, global: &Global) -> Result {
        let mut printer = Printer::open(global, &self.files.inputs())?;
        let (model, table) = self.files.load(&self.reading, global, &mut printer.clock)?;
        let options = MeansOptions {
            factor: self.factor.clone(),
            by: self.by.clone(),
            at: Assignments::joined(&self.at),
            contrast: self.contrast,
            adjust: self.adjust,
            scale: self.scale,
            level: self.level,
        };
        let means = model.means(&table, &options)?;
        printer.print(tables::means(
            &model.description(),
            &means,
            &options,
            self.level.unwrap_or(model.fit.level),
        ))
    }
}
