//! Flags for rows that are correlated within groups or in space.

use clap::Args;
use loglik::Spec;
use loglik::correlation::{self, Kind};

use super::values::{choice, number};

#[derive(Args, Debug)]
#[command(next_help_heading = "Correlated rows")]
pub(crate) struct Dependence {
    /// The correlation of rows within a group, or in space
    #[arg(long, value_name = "STRUCTURE", value_parser = choice!(Kind))]
    corr: Option<Kind>,

    /// The groups within which rows are correlated
    #[arg(long, value_name = "COLUMN", requires = "corr")]
    group: Option<String>,

    /// Each row's time or visit
    #[arg(long, value_name = "COLUMN", requires = "corr")]
    time: Option<String>,

    /// Give each time its own variance
    #[arg(long, requires = "corr")]
    heteroskedastic: bool,

    /// Each row's coordinates, as X,Y
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', requires = "corr")]
    coords: Vec<String>,

    /// The smoothness of matern: 0.5, 1.5 or 2.5 [default: 1.5]
    #[arg(long, value_name = "NU", value_parser = number, requires = "corr")]
    smoothness: Option<f64>,

    /// Use only the pairs of sites closer than this, with --method pairwise or differences
    #[arg(long, value_name = "DISTANCE", value_parser = number, requires = "corr")]
    cutoff: Option<f64>,
}

impl Dependence {
    pub(crate) fn apply(&self, spec: &mut Spec) {
        spec.dependence = self.corr.map(|corr| correlation::Dependence {
            corr,
            group: self.group.clone(),
            time: self.time.clone(),
            coords: self.coords.clone(),
            smoothness: self.smoothness,
            heteroskedastic: self.heteroskedastic,
            cutoff: self.cutoff,
        });
    }
}
