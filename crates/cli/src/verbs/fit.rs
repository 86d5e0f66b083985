//! `loglik fit`

use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use loglik::Spec;

use crate::Result;
use crate::destination::{Destination, Inputs};
use crate::failure::Failure;
use crate::flags::{
    DATA, Dependence, Family, Global, Inference, Mixed, Penalty, Reading, Rows, Solving,
};
use crate::printer::Printer;

const EXAMPLES: &str = "\
Examples:
  loglik fit example:mtcars 'mpg ~ wt + factor(cyl)'
  loglik fit example:birthwt 'low ~ age + lwt + smoke' --family binomial --link probit
  loglik fit example:sleepstudy 'Reaction ~ Days + (Days | Subject)' --save sleep.json
  loglik fit example:ohio 'resp ~ age + smoke' --family binomial --method quasi \\
      --corr exchangeable --group id
  loglik fit example:veteran 'Surv(time, status) ~ trt + karno' --family weibull --exponentiate
  loglik fit example:mtcars 'mpg ~ .' --penalty lasso
  loglik fit example:mcycle 'accel ~ s(times)'";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Fit {
    #[arg(help = DATA, value_hint = ValueHint::FilePath)]
    data: String,

    /// The model in R's notation, such as 'y ~ x + s(z) + (1 | group)'
    formula: String,

    /// Save the model as JSON, for the other verbs
    #[arg(long, value_name = "MODEL")]
    save: Option<PathBuf>,

    /// Add odds, rate or time ratios with their intervals
    #[arg(long)]
    exponentiate: bool,

    #[command(flatten)]
    family: Family,
    #[command(flatten)]
    mixed: Mixed,
    #[command(flatten)]
    dependence: Dependence,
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
        self.dependence.apply(&mut spec);
        self.rows.apply(&mut spec);
        self.penalty.apply(&mut spec)?;
        self.inference.apply(&mut spec)?;
        self.solving.apply(&mut spec, global);
        Ok(spec)
    }

    pub(crate) fn run(&self, global: &Global) -> Result {
        if self.data.contains('~') && !self.formula.contains('~') && !Path::new(&self.data).exists()
        {
            return Err(Failure::Usage(
                "the data come before the formula: loglik fit DATA FORMULA".into(),
            ));
        }
        let job = Job {
            data: &self.data,
            reading: &self.reading,
            save: self.save.as_deref(),
            ratios: self.exponentiate,
        };
        job.run(&self.spec(global)?, global)
    }
}

/// What surrounds any fit: where its data come from, and what is made of it.
pub(super) struct Job<'a> {
    pub(super) data: &'a str,
    pub(super) reading: &'a Reading,
    pub(super) save: Option<&'a Path>,
    pub(super) ratios: bool,
}

impl Job<'_> {
    pub(super) fn run(self, spec: &Spec, global: &Global) -> Result {
        let inputs = Inputs::default().data(self.data);
        let mut printer = Printer::open(global, &inputs)?;
        let saved = Destination::for_model(self.save, inputs, global)?;
        let read = || self.reading.read(self.data, global, |names| spec.selection(names));
        let table = printer.clock.reading(read)?;
        let model = spec.fit(&table)?;
        let document = if self.ratios { model.document_with_ratios()? } else { model.document() };
        if let Some(file) = saved {
            file.put(model.to_json()?)?;
        }
        printer.print_fit(document, &model.fit)
    }
}
