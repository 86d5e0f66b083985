//! `loglik simulate`

use clap::Args;
use loglik::report::tables;

use super::saved::ModelAndData;
use crate::Result;
use crate::flags::values::count;
use crate::flags::{Global, Reading};
use crate::printer::RowOutput;

const EXAMPLES: &str = "\
Examples:
  loglik fit example:quine 'Days ~ Eth + Age' --family negbin --save absence.json
  loglik simulate absence.json example:quine --draws 100 --seed 7 -o draws.csv";

/// Draws are gathered into batches of about this many values, so that Parquet gets few row groups.
const BATCH: usize = 1 << 16;

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Simulate {
    #[command(flatten)]
    files: ModelAndData,

    /// The number of new responses for each row
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = count)]
    draws: usize,

    #[command(flatten)]
    reading: Reading,
}

impl Simulate {
    pub(crate) fn run(&self, global: &Global) -> Result {
        let rows = RowOutput { key: "draws", counters: &["row", "draw"], kept: &[] };
        rows.print(global, &self.files.inputs(), |printer| {
            let (model, table) = self.files.load(&self.reading, global, &mut printer.clock)?;
            let simulation = model.simulate(&table, global.seed)?;
            let (rows, nodes) = (simulation.rows(), simulation.nodes());
            let at_once = BATCH.div_ceil(rows.len().max(1));
            let wanted = if rows.is_empty() { 1 } else { self.draws };
            for first in (0..wanted).step_by(at_once) {
                let numbers = first..wanted.min(first.saturating_add(at_once));
                let draws = numbers
                    .map(|number| simulation.draw(number))
                    .collect::<std::result::Result<Vec<_>, _>>()?;
                printer.write(&match nodes.is_empty() {
                    true => tables::draws(&rows, first + 1, &draws, simulation.levels())?,
                    false => tables::node_draws(&rows, first + 1, &draws, &nodes)?,
                })?;
            }
            Ok(Vec::new())
        })
    }
}
