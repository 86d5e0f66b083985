//! Flags for which rows count, and how much.

use clap::Args;
use loglik::Spec;

#[derive(Args, Debug)]
#[command(next_help_heading = "Rows")]
pub(crate) struct Rows {
    /// Keep the rows where this holds, such as 'age >= 18 & site != "C"'
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    filter: Option<String>,

    /// Prior weights, each of which divides its row's dispersion
    #[arg(long, value_name = "COLUMN")]
    weights: Option<String>,

    /// The number of rows that each row stands for
    #[arg(long, value_name = "COLUMN")]
    frequency: Option<String>,
}

impl Rows {
    pub(crate) fn apply(&self, spec: &mut Spec) {
        let rows = &mut spec.regression.rows;
        rows.filter = self.filter.clone();
        rows.weights = self.weights.clone();
        rows.frequency = self.frequency.clone();
    }
}
