//! Flags for random effects.

use clap::Args;
use loglik::{Ddf, Spec};

use super::values::choice;

#[derive(Args, Debug)]
#[command(next_help_heading = "Random effects")]
pub(crate) struct Mixed {
    /// Adaptive Gauss-Hermite points for each effect; 1 is Laplace [default: enough to be accurate]
    #[arg(long, value_name = "N")]
    quadrature: Option<usize>,

    /// List the predicted random effects, with their standard deviations
    #[arg(long)]
    effects: bool,

    /// The degrees of freedom of a normal model with random effects or --corr [default: satterthwaite]
    #[arg(long, value_name = "METHOD", value_parser = choice!(Ddf))]
    ddf: Option<Ddf>,
}

impl Mixed {
    pub(crate) fn apply(&self, spec: &mut Spec) {
        spec.quadrature = self.quadrature;
        spec.effects = self.effects;
        spec.ddf = self.ddf;
    }
}
