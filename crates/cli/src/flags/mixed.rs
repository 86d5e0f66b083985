//! Flags for random effects.

use clap::Args;
use loglik::Spec;

#[derive(Args, Debug)]
#[command(next_help_heading = "Random effects")]
pub(crate) struct Mixed {
    /// Adaptive Gauss-Hermite points for each effect; 1 is Laplace [default: enough to be accurate]
    #[arg(long, value_name = "N")]
    quadrature: Option<usize>,

    /// List the predicted random effects, with their standard deviations
    #[arg(long)]
    effects: bool,
}

impl Mixed {
    pub(crate) fn apply(&self, spec: &mut Spec) {
        spec.quadrature = self.quadrature;
        spec.effects = self.effects;
    }
}
