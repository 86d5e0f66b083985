//! `loglik custom`

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueHint};
use loglik::{CustomSpec, Method, Spec};

use super::job::Job;
use crate::Result;
use crate::flags::{DATA, Global, Inference, Reading, Rows, Solving};

const EXAMPLES: &str = "\
Names that are not columns are parameters, and each needs a value in --start.

Examples:
  loglik custom example:mtcars 'mpg ~ normal(a * wt^b, sigma)' --start a=40,b=-1,sigma=3
  loglik custom example:birthwt 'low * log(p) + (1 - low) * log(1 - p)' \\
      --let 'p = pnorm(a + b * lwt)' --start a=0,b=0";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Custom {
    #[arg(help = DATA, value_hint = ValueHint::FilePath)]
    data: String,

    /// A distribution, such as 'y ~ normal(a + b * x, sigma)', or one row's log-likelihood
    #[arg(allow_hyphen_values = true)]
    expression: String,

    /// Name a part, such as 'mu = a + b * x'; may be repeated, and each may use those before it
    #[arg(long = "let", value_name = "DEFINITION")]
    lets: Vec<String>,

    /// Maximum likelihood, or nonlinear least squares [default: ml]
    #[arg(long, value_parser = method())]
    method: Option<Method>,

    /// Sum over the pairs of rows within each group, a column y being y.1 and y.2
    #[arg(long, value_name = "GROUP")]
    pairs: Option<String>,

    /// A penalty to subtract once from the log-likelihood, such as '2 * b^2'
    #[arg(long, value_name = "EXPRESSION", allow_hyphen_values = true)]
    subtract: Option<String>,

    /// Save the model as JSON, for the other verbs
    #[arg(long, value_name = "MODEL")]
    save: Option<PathBuf>,

    #[command(flatten)]
    solving: Solving,
    #[command(flatten)]
    rows: Rows,
    #[command(flatten)]
    inference: Inference,
    #[command(flatten)]
    reading: Reading,
}

fn method() -> impl TypedValueParser<Value = Method> {
    PossibleValuesParser::new(["ml", "ls"])
        .map(|name| if name == "ls" { Method::LeastSquares } else { Method::Ml })
}

impl Custom {
    fn spec(&self, global: &Global) -> Result<Spec> {
        let mut spec = Spec::custom(CustomSpec {
            expression: self.expression.clone(),
            lets: self.lets.clone(),
            subtract: self.subtract.clone(),
            pairs: self.pairs.clone(),
        });
        spec.method = self.method;
        self.rows.apply(&mut spec);
        self.inference.apply(&mut spec)?;
        self.solving.apply(&mut spec, global);
        Ok(spec)
    }

    pub(crate) fn run(&self, global: &Global) -> Result {
        let job = Job {
            data: &self.data,
            reading: &self.reading,
            save: self.save.as_deref(),
            ratios: false,
        };
        job.run(self.spec(global)?, global)
    }
}
