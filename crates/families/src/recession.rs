//! Directions in which a row's log-likelihood never falls: the input to a test of separation.
//! Source: Albert and Anderson (1984), Biometrika 71; Geyer (2009), Electron. J. Statist. 3.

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
