//! `loglik predict`

use clap::Args;
use loglik::Fitted;
use loglik::inference::{Band, GroupEffects, PredictOptions, Scale, Unseen};
use loglik::report::tables;

use super::saved::ModelAndData;
use crate::Result;
use crate::flags::values::{choice, level};
use crate::flags::{Global, Reading};
use crate::printer::RowOutput;

const EXAMPLES: &str = "\
Examples:
  loglik fit example:mtcars 'mpg ~ wt + hp' --save cars.json
  loglik predict cars.json example:mtcars --interval prediction --keep wt,hp
  loglik predict cars.json example:mtcars -o predictions.parquet";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Predict {
    #[command(flatten)]
    files: ModelAndData,

    /// The overall mean, or the linear predictor
    #[arg(long = "type", value_name = "SCALE", default_value = "response", value_parser = choice!(Scale))]
    scale: Scale,

    /// Add standard errors, and an interval for the mean or for one new response
    #[arg(long, value_name = "KIND", value_parser = choice!(Band))]
    interval: Option<Band>,

    /// The interval's level [default: the model's]
    #[arg(long, value_parser = level, requires = "interval")]
    level: Option<f64>,

    /// Set the random effects to zero
    #[arg(long, conflicts_with = "marginal")]
    population: bool,

    /// Average over the random effects
    #[arg(long)]
    marginal: bool,

    /// Copy these columns of the data beside the predictions
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    keep: Vec<String>,

    /// What to do with a level that the fit did not see
    #[arg(long, value_name = "ACTION", default_value = "refuse", value_parser = choice!(Unseen))]
    unseen: Unseen,

    #[command(flatten)]
    reading: Reading,
}

impl Predict {
    fn options(&self) -> PredictOptions {
        let effects = match (self.population, self.marginal) {
            (true, _) => GroupEffects::Population,
            (_, true) => GroupEffects::Marginal,
            _ => GroupEffects::Predicted,
        };
        PredictOptions {
            scale: self.scale,
            interval: self.interval,
            level: self.level,
            effects,
            unseen: self.unseen,
        }
    }

    pub(crate) fn run(&self, global: &Global) -> Result {
        let options = self.options();
        let names: Vec<String> = self.keep.iter().map(|name| tables::kept_name(name)).collect();
        let rows = RowOutput { key: "predictions", counters: &["row"], kept: &names };
        rows.print(global, &self.files.inputs(), |printer| {
            let model = printer.clock.reading(|| Fitted::load(&self.files.model))?;
            let mut selection = model.prediction_columns(&options);
            selection.labels.extend(self.keep.iter().cloned());
            let source = printer
                .clock
                .reading(|| self.reading.open_to_stream(&self.files.data, &model.spec, global))?;
            let mut batches = source.batches(&selection)?;
            while let Some(batch) = printer.clock.reading(|| batches.next()) {
                let batch = batch?;
                let kept = self
                    .keep
                    .iter()
                    .zip(&names)
                    .map(|(own, name)| Ok((name.clone(), batch.column(own)?.as_written())));
                let kept: Vec<_> = kept.collect::<Result<_>>()?;
                printer.write(&tables::predictions(
                    model.predict(&batch, &options)?,
                    &batch,
                    &kept,
                )?)?;
            }
            Ok(Vec::new())
        })
    }
}
