//! `loglik fit`

use clap::{Args, ValueHint};
use loglik::Spec;

use crate::Result;
use crate::destination::Inputs;
use crate::flags::{DATA, Family, Global, Inference, Mixed, Penalty, Reading, Rows, Solving};
use crate::printer::Printer;

const EXAMPLES: &str = "\
Examples:
  loglik fit example:mtcars 'mpg ~ wt + factor(cyl)'
  loglik fit example:birthwt 'low ~ age + lwt + smoke' --family binomial --link probit";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Fit {
    #[arg(help = DATA, value_hint = ValueHint::FilePath)]
    data: String,

    /// The model in R's notation, such as 'y ~ x + s(z) + (1 | group)'
    formula: String,

    #[command(flatten)]
    family: Family,
    #[command(flatten)]
    mixed: Mixed,
    #[command(flatten)]
    rows: Rows,
    #[command(flatten)]
    penalty: Penalty,
    #[command(flatten)]
    inference: Inference,
    #[command(flatten)]
    solving: Solving,
    #[command(flatten)]
    reading: Reading,
}

impl Fit {
    fn spec(&self, global: &Global) -> Result<Spec> {
        let mut spec = Spec::new(&self.formula);
        self.family.apply(&mut spec);
        self.mixed.apply(&mut spec);
        self.rows.apply(&mut spec);
        self.penalty.apply(&mut spec)?;
        self.inference.apply(&mut spec);
        self.solving.apply(&mut spec, global);
        Ok(spec)
    }

    pub(crate) fn run(&self, global: &Global) -> Result {
        let spec = self.spec(global)?;
        let mut printer = Printer::open(global, &Inputs::default().data(&self.data))?;
        let table = printer.clock.reading(|| -> Result<_> {
            let source = self.reading.open(&self.data, global)?;
            let selection = spec.selection(source.names())?;
            Ok(source.read(&selection)?)
        })?;
        let model = spec.fit(&table)?;
        printer.print_fit(model.document(), &model.fit)
    }
}
