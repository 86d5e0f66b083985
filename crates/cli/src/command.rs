//! The verbs.

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Parser, Subcommand};
use clap_complete::Shell;

use crate::flags::Global;
use crate::{Result, verbs};

const EXAMPLES: &str = "\
Examples:
  loglik fit example:birthwt 'low ~ age + lwt + smoke' --family binomial --link probit
  loglik fit example:sleepstudy 'Reaction ~ Days + (Days | Subject)' --save sleep.json
  loglik predict sleep.json example:sleepstudy --interval confidence
  loglik help fit

Exit status:
  0 done   1 failure to read or write   2 wrong usage or input
  3 the estimate does not exist or was not reached";

/// Fit statistical models by every likelihood principle
#[derive(Parser)]
#[command(name = "loglik", version, after_help = EXAMPLES, arg_required_else_help = true, max_term_width = 100)]
pub(crate) struct Command {
    #[command(subcommand)]
    verb: Verb,

    #[command(flatten)]
    global: Global,
}

#[derive(Subcommand)]
enum Verb {
    /// Fit a model
    Fit(Box<verbs::fit::Fit>),
    /// Maximise a likelihood that you write
    Custom(Box<verbs::custom::Custom>),
    /// Predict each row of new data
    Predict(verbs::predict::Predict),
    /// Give each row's fitted value, residual and influence
    Residuals(verbs::residuals::Residuals),
    /// Set models side by side, and test each against the one before
    Compare(verbs::compare::Compare),
    /// Test hypotheses about the coefficients, or each term
    Test(verbs::test::Test),
    /// Average each predictor's effect on the response
    Margins(verbs::margins::Margins),
    /// Compare the least-squares means of a factor's levels
    Means(verbs::means::Means),
    /// Draw new responses from a model
    Simulate(verbs::simulate::Simulate),
    /// Write a web page of a model, with its tables and plots
    Report(verbs::report::Report),
    /// List the bundled data sets
    Examples,
    /// Print a script that completes loglik's verbs and flags in a shell
    #[command(after_help = "Example:\n  loglik completions bash > loglik.bash")]
    Completions {
        /// The shell
        shell: Shell,
    },
}

impl Command {
    /// Parses the command line, or else prints the help or the fault and exits.
    pub(crate) fn from_arguments() -> Self {
        Self::try_parse().unwrap_or_else(|mut error| {
            let stray = error.get(ContextKind::InvalidArg).map(ToString::to_string);
            if error.kind() == ErrorKind::UnknownArgument
                && stray.is_some_and(|word| !word.starts_with('-'))
            {
                let tip =
                    "the shell splits a formula at its spaces unless it is in quotes: 'y ~ x + z'";
                error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
            }
            error.exit()
        })
    }

    pub(crate) fn run(self) -> Result {
        let global = &self.global;
        loglik::set_threads_with_this_one(global.threads.unwrap_or(0));
        match self.verb {
            Verb::Fit(verb) => verb.run(global),
            Verb::Custom(verb) => verb.run(global),
            Verb::Predict(verb) => verb.run(global),
            Verb::Residuals(verb) => verb.run(global),
            Verb::Compare(verb) => verb.run(global),
            Verb::Test(verb) => verb.run(global),
            Verb::Margins(verb) => verb.run(global),
            Verb::Means(verb) => verb.run(global),
            Verb::Simulate(verb) => verb.run(global),
            Verb::Report(verb) => verb.run(global),
            Verb::Examples => verbs::examples::run(global),
            Verb::Completions { shell } => verbs::completions::run(shell, global),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_flags_agree_with_each_other() {
        super::Command::command().debug_assert();
    }
}
