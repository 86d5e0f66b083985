//! `loglik test`

use std::path::PathBuf;

use clap::{Args, ValueHint};
use loglik::Fitted;
use loglik::inference::{Hypothesis, TermsType, TestKind};
use loglik::report::tables;

use crate::Result;
use crate::destination::Inputs;
use crate::flags::values::choice;
use crate::flags::{Global, MODEL, Reading};
use crate::printer::Printer;

const EXAMPLES: &str = "\
Examples:
  loglik fit example:birthwt 'low ~ age + smoke + factor(race)' --family binomial --save low.json
  loglik test low.json 'age = 0' 'smoke = 0'
  loglik test low.json '`factor(race)[2]` = `factor(race)[3]`'
  loglik test low.json --terms --kind lr --data example:birthwt";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Test {
    #[arg(help = MODEL)]
    model: PathBuf,

    /// Equations that are tested together; a term that is not a plain name goes in backticks
    #[arg(value_name = "HYPOTHESIS", required_unless_present = "terms", conflicts_with = "terms")]
    hypotheses: Vec<String>,

    /// Test each term of the formula in turn
    #[arg(long)]
    terms: bool,

    /// Test a term after those that do not contain it (2), or after all others (3)
    #[arg(long = "type", value_name = "TYPE", default_value = "2", value_parser = choice!(TermsType), conflicts_with = "hypotheses")]
    terms_type: TermsType,

    /// The kind of test; lr and score need --data
    #[arg(long, default_value = "wald", value_parser = choice!(TestKind))]
    kind: TestKind,

    /// The data that the model was fitted to
    #[arg(long, value_hint = ValueHint::FilePath)]
    data: Option<String>,

    #[command(flatten)]
    reading: Reading,
}

impl Test {
    pub(crate) fn run(&self, global: &Global) -> Result {
        let inputs = self
            .data
            .iter()
            .fold(Inputs::default().model(&self.model), |inputs, data| inputs.data(data));
        let mut printer = Printer::open(global, &inputs)?;
        let model = printer.clock.reading(|| Fitted::load(&self.model))?;
        let read = |data: &String| {
            self.reading.read(data, &model.spec, global, |names| model.columns(names))
        };
        let table = printer.clock.reading(|| self.data.as_ref().map(read).transpose())?;
        let hypothesis = match self.terms {
            true => Hypothesis::Terms(self.terms_type),
            false => Hypothesis::Joint(self.hypotheses.clone()),
        };
        let tests = model.test(&hypothesis, self.kind, table.as_ref())?;
        printer.print(tables::tests(&model.description(), &model.fit, &hypothesis, &tests))
    }
}
