//! Flags for where and how the maximum is sought.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use loglik::{Solver, Spec};

use super::Global;
use super::values::{Assignments, count, numeric_assignments};

#[derive(Args, Debug)]
#[command(next_help_heading = "Solving")]
pub(crate) struct Solving {
    /// A linear constraint, such as 'a + b = 1' or 'a >= 0'; may be repeated
    #[arg(long, value_name = "RELATION", allow_hyphen_values = true)]
    constraint: Vec<String>,

    /// Starting values, such as a=1,b=2
    #[arg(long, value_name = "VALUES", value_parser = numeric_assignments)]
    start: Vec<Assignments<f64>>,

    /// How many starting points to try where the likelihood is not concave
    #[arg(long, value_name = "N", value_parser = count)]
    starts: Option<usize>,

    /// How steps are chosen; both reach the same answer
    #[arg(long, default_value = "newton", value_parser = solver())]
    solver: Solver,
}

fn solver() -> impl TypedValueParser<Value = Solver> {
    PossibleValuesParser::new(["newton", "bfgs"])
        .map(|name| if name == "bfgs" { Solver::Bfgs } else { Solver::Newton })
}

impl Solving {
    pub(crate) fn apply(&self, spec: &mut Spec, global: &Global) {
        let settings = &mut spec.settings;
        settings.constraints = self.constraint.clone();
        settings.start = Assignments::joined(&self.start);
        (settings.starts, settings.solver) = (self.starts, self.solver);
        (settings.seed, settings.trace) = (global.seed, global.trace);
    }
}
