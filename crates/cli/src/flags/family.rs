//! Flags for the response's distribution, and for the likelihood that is made of it.

use clap::Args;
use loglik::families::Censoring;
use loglik::{Kind, Link, Method, Spec};

use super::values::{choice, number};

#[derive(Args, Debug)]
#[command(next_help_heading = "Family and method")]
pub(crate) struct Family {
    /// The response's distribution
    #[arg(long, default_value = "normal", value_parser = choice!(Kind, "normal" also "gaussian"))]
    family: Kind,

    /// The link of the mean [default: identity, logit for probabilities, log for positive responses]
    #[arg(long, value_parser = choice!(Link))]
    link: Option<Link>,

    /// Which likelihood to maximise [default: the usual one for the model]
    #[arg(long, value_parser = choice!(Method))]
    method: Option<Method>,

    /// A log-linear model for the family's own parameter, such as '~ z'
    #[arg(long, value_name = "FORMULA")]
    scale: Option<String>,

    /// A logit model for the chance of an excess zero
    #[arg(long, value_name = "FORMULA")]
    zero: Option<String>,

    /// A logit model for the chance of a positive count
    #[arg(long, value_name = "FORMULA")]
    hurdle: Option<String>,

    /// Responses at or below this limit are censored
    #[arg(long, value_name = "LIMIT", value_parser = number, allow_negative_numbers = true)]
    censor_below: Option<f64>,

    /// Responses at or above this limit are censored
    #[arg(long, value_name = "LIMIT", value_parser = number, allow_negative_numbers = true)]
    censor_above: Option<f64>,

    /// Tweedie's power [default: estimated]
    #[arg(long, value_parser = number, allow_negative_numbers = true)]
    power: Option<f64>,

    /// With --method quasi, the variance as a function of mu, such as 'mu + mu^2'
    #[arg(long, value_name = "EXPRESSION")]
    variance: Option<String>,
}

impl Family {
    pub(crate) fn apply(&self, spec: &mut Spec) {
        (spec.method, spec.variance) = (self.method, self.variance.clone());
        let regression = &mut spec.regression;
        regression.scale = self.scale.clone();
        regression.zero = self.zero.clone();
        regression.hurdle = self.hurdle.clone();
        let family = &mut regression.family;
        (family.kind, family.link, family.power) = (self.family, self.link, self.power);
        if self.censor_below.or(self.censor_above).is_some() {
            family.censoring =
                Censoring::Limits { below: self.censor_below, above: self.censor_above };
        }
    }
}
