//! Directions in which a row's log-likelihood never falls: the input to a test of separation.
//! Source: Albert and Anderson (1984), Biometrika 71; Geyer (2009), Electron. J. Statist. 3.

use crate::{Link, Properties, Row, Support, engine::linked::Space};

/// A condition on a change d of a row's predictors: `d[plus] - d[minus]` is at least, or
/// exactly, zero. An absent side counts as 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    /// The predictor that is added.
    pub plus: Option<usize>,
    /// The predictor that is subtracted.
    pub minus: Option<usize>,
    /// Whether the form must be zero. If not, the likelihood rises wherever the form is positive.
    pub equality: bool,
}

impl Form {
    /// Each predictor in the form, with its coefficient.
    pub fn terms(&self) -> impl Iterator<Item = (usize, f64)> + use<> {
        self.plus.map(|k| (k, 1.0)).into_iter().chain(self.minus.map(|k| (k, -1.0)))
    }

    /// Predictor `k` may only rise (`Some(true)`), only fall (`Some(false)`), or must stay.
    pub(crate) fn moving(k: usize, rising: Option<bool>) -> Self {
        let falls = rising == Some(false);
        Self { plus: (!falls).then_some(k), minus: falls.then_some(k), equality: rising.is_none() }
    }

    /// Predictor `plus` may not lose ground to `minus`.
    pub(crate) fn gap(plus: Option<usize>, minus: Option<usize>) -> Self {
        Self { plus, minus, equality: false }
    }
}

/// The forms of a family with one linked mean. A row that reaches an end of the mean's range draws
/// the mean there, and the predictor follows if the link puts that end at infinity.
pub(crate) fn of_mean(properties: &Properties, space: Space, row: Row, forms: &mut Vec<Form>) {
    let (link, (low, high)) = (properties.link, properties.support.range());
    let real = properties.support == Support::Real;
    let positive_link = !matches!(link, Link::Identity | Link::Inverse);
    let drawn_down = row.y <= low || (real && positive_link && row.upper <= 0.0);
    let drawn_up = row.upper >= high || (link.latent().is_some() && row.y >= 1.0);
    let (least, most) = space.domain(link);
    let (falls, rises) =
        if link.is_increasing() { (drawn_down, drawn_up) } else { (drawn_up, drawn_down) };
    // A real mean under the inverse link jumps at zero, so no direction is safe.
    let smooth = !(real && link == Link::Inverse);
    let falls = falls && smooth && least == f64::NEG_INFINITY;
    let rises = rises && smooth && most == f64::INFINITY;
    forms.clear();
    if !(falls && rises) {
        forms.push(Form::moving(0, (falls || rises).then_some(rises)));
    }
    forms.extend((1..properties.predictors.len()).map(|k| Form::moving(k, None)));
}
