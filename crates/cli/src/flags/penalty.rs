//! Flags for a penalty on the coefficients.

use clap::{Args, ValueEnum};
use loglik::Spec;
use loglik::likelihood::Error;
use loglik::penalized::{self, Lambda, NetOptions};

use super::values::{count, number};

#[derive(Args, Debug)]
#[command(next_help_heading = "Penalty")]
pub(crate) struct Penalty {
    /// Shrink the coefficients; firth gives an estimate under separation
    #[arg(long)]
    penalty: Option<Name>,

    /// The lasso's share of an elastic net [default: 0.5]
    #[arg(long, value_parser = number, requires = "penalty")]
    alpha: Option<f64>,

    /// The penalty's weight: a number, path, cv or cv-1se [default: cv]
    #[arg(long, value_name = "WEIGHT", requires = "penalty")]
    lambda: Option<Lambda>,

    /// The last weight of a path over its first [default: 0.0001; 0.01 with more columns than rows]
    #[arg(long, value_name = "RATIO", value_parser = number, requires = "penalty")]
    lambda_min_ratio: Option<f64>,

    /// The number of random folds for cross-validation [default: 10]
    #[arg(long, value_name = "N", value_parser = count, requires = "penalty", conflicts_with = "fold_column")]
    folds: Option<usize>,

    /// The column that gives each row's fold
    #[arg(long, value_name = "COLUMN", requires = "penalty")]
    fold_column: Option<String>,

    /// Terms that the penalty leaves free, such as 'age + sex'
    #[arg(long, value_name = "TERMS", requires = "penalty")]
    unpenalized: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Name {
    Firth,
    Lasso,
    Ridge,
    ElasticNet,
}

impl Penalty {
    pub(crate) fn apply(&self, spec: &mut Spec) -> loglik::Result<()> {
        let Some(name) = self.penalty else { return Ok(()) };
        let defaults = NetOptions::default();
        let options = NetOptions {
            alpha: self.alpha.unwrap_or(defaults.alpha),
            lambda: self.lambda.unwrap_or_default(),
            min_ratio: self.lambda_min_ratio,
            folds: self.folds.unwrap_or(defaults.folds),
            fold_column: self.fold_column.clone(),
            unpenalized: self.unpenalized.clone(),
        };
        let net = |alpha| penalized::Penalty::Net(NetOptions { alpha, ..options.clone() });
        let refuse = |message: &str| Err(Error::Refused(message.into()).into());
        spec.penalty = Some(match (name, self.alpha) {
            (Name::Firth, _) if options == defaults => penalized::Penalty::Firth,
            (Name::Firth, _) => {
                return refuse(
                    "--penalty firth has nothing to tune; --lambda and its like are for lasso, ridge and elastic-net",
                );
            }
            (Name::Lasso, None | Some(1.0)) => net(1.0),
            (Name::Ridge, None | Some(0.0)) => net(0.0),
            (Name::ElasticNet, _) => net(options.alpha),
            _ => {
                return refuse(
                    "the lasso has --alpha 1 and ridge 0; for another, use --penalty elastic-net",
                );
            }
        });
        Ok(())
    }
}
