//! `loglik compare`

use std::path::{Path, PathBuf};

use clap::Args;
use loglik::Fitted;
use loglik::report::tables::{self, Contender};

use crate::Result;
use crate::destination::Inputs;
use crate::flags::Global;
use crate::printer::Printer;

const EXAMPLES: &str = "\
Examples:
  loglik fit example:mtcars 'mpg ~ wt' --save small.json
  loglik fit example:mtcars 'mpg ~ wt + hp' --save large.json
  loglik compare small.json large.json --format latex";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Compare {
    /// Models saved by `fit --save`; each is tested against the one before
    #[arg(value_name = "MODEL", required = true)]
    models: Vec<PathBuf>,
}

impl Compare {
    pub(crate) fn run(&self, global: &Global) -> Result {
        let inputs = self.models.iter().fold(Inputs::default(), |inputs, path| inputs.model(path));
        let mut printer = Printer::open(global, &inputs)?;
        let load = || self.models.iter().map(Fitted::load).collect::<loglik::Result<Vec<_>>>();
        let (models, names) = (printer.clock.reading(load)?, self.names());
        let named: Vec<(&str, &Fitted)> = names.iter().map(String::as_str).zip(&models).collect();
        let contenders: Vec<_> = named
            .iter()
            .map(|&(name, model)| Contender { name, model: model.description(), fit: &model.fit })
            .collect();
        printer.print(tables::comparison(&contenders, &loglik::compare(&named)?))
    }

    /// Each file's stem, or its whole path where stems would not tell the models apart.
    fn names(&self) -> Vec<String> {
        let name = |path: &PathBuf| {
            let alone = self
                .models
                .iter()
                .all(|other| other == path || other.file_stem() != path.file_stem());
            path.file_stem()
                .filter(|_| alone)
                .map_or(path.as_path(), Path::new)
                .display()
                .to_string()
        };
        self.models.iter().map(name).collect()
    }
}
