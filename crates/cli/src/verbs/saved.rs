//! The first arguments of the verbs that apply a saved model to data.

use std::path::PathBuf;

use clap::{Args, ValueHint};
use loglik::{Fitted, Table};

use crate::Result;
use crate::destination::Inputs;
use crate::flags::{DATA, Global, MODEL, Reading};
use crate::printer::Clock;

#[derive(Args)]
pub(crate) struct ModelAndData {
    #[arg(help = MODEL)]
    pub(crate) model: PathBuf,

    #[arg(help = DATA, value_hint = ValueHint::FilePath)]
    pub(crate) data: String,
}

impl ModelAndData {
    pub(crate) fn inputs(&self) -> Inputs {
        Inputs::default().model(&self.model).data(&self.data)
    }

    /// The model, and the columns of the data that it uses.
    pub(crate) fn load(
        &self,
        reading: &Reading,
        global: &Global,
        clock: &mut Clock,
    ) -> Result<(Fitted, Table)> {
        clock.reading(|| {
            let model = Fitted::load(&self.model)?;
            let table =
                reading.read(&self.data, &model.spec, global, |names| model.columns(names))?;
            Ok((model, table))
        })
    }
}
