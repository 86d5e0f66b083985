//! `loglik fit`

use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use loglik::Spec;

use super::job::Job;
use crate::Result;

use crate::failure::Failure;
use crate::flags::{
    DATA, Dependence, Family, Global, Inference, Mixed, Penalty, Reading, Rows, Solving,
};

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
        job.run(self.spec(global)?, global)
    }
}
