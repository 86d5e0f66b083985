//! Odds, rate and time ratios: the exponentials of coefficients.

use loglik_families::Labels;
use loglik_likelihood::{Coefficient, Fit, Model, Result};

use crate::inference::refused;

/// The exponential of a coefficient and of its limits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ratio {
    /// The odds, rate or time ratio.
    pub ratio: Option<f64>,
    /// Its lower limit.
    pub low: Option<f64>,
    /// Its upper limit.
    pub high: Option<f64>,
}

/// The exponential of each coefficient with its limits, or none for one that is no ratio's
/// logarithm, as a threshold is not. Refuses a model whose link gives no ratios.
pub fn ratios(fit: &Fit, model: &dyn Model) -> Result<Vec<Option<Ratio>>> {
    if model.network().is_some() {
        return Ok(fit.coefficients.iter().map(|own| Some(ratio_of(own))).collect());
    }
    let regression = model.regression().ok_or_else(|| {
        refused("--exponentiate needs a log or logit link, and this model has none; `test 'exp(b)'` gives one ratio")
    })?;
    let family = regression.build_family()?;
    if family.properties().ratio.is_none() {
        return Err(refused(format!(
            "--exponentiate needs a log or logit link: the exponential of a coefficient means nothing \
             under the {} link; `margins` gives effects on the response's scale",
            family.link()
        )));
    }
    let multinomial = regression.family.kind.labels() == Labels::Unordered;
    let ratio = |own: &Coefficient| (multinomial || own.part != "threshold").then(|| ratio_of(own));
    Ok(fit.coefficients.iter().map(ratio).collect())
}

fn ratio_of(Coefficient { summary, .. }: &Coefficient) -> Ratio {
    let exp = |value: Option<f64>| value.map(f64::exp).filter(|ratio| ratio.is_finite());
    Ratio { ratio: exp(summary.estimate), low: exp(summary.conf_low), high: exp(summary.conf_high) }
}
