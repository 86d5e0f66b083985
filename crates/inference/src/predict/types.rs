//! What can be asked of a prediction, and what comes back.

use loglik_likelihood::choices;
use serde::{Deserialize, Serialize};

choices! {
    /// The scale on which a result is given.
    Scale {
        /// The overall mean, or the probability of each class.
        Response = "response",
        /// The linear predictor, with its offset.
        Link = "link",
    }
}

choices! {
    /// What an interval round a prediction is meant to cover.
    Band {
        /// The mean.
        Confidence = "confidence",
        /// One new response.
        Prediction = "prediction",
    }
}

choices! {
    /// What a prediction does with a level of a fixed factor that the fit did not see.
    Unseen {
        /// It refuses the data.
        Refuse = "refuse",
        /// It leaves that row without a value.
        Null = "null",
    }
}

/// What a prediction does with random effects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GroupEffects {
    /// It adds each group's predicted effects, which are zero for a new group.
    #[default]
    Predicted,
    /// It sets them to zero.
    Population,
    /// It averages over their distribution.
    Marginal,
}

/// How to predict.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PredictOptions {
    /// The response's scale by default.
    pub scale: Scale,
    /// The interval; without one, no standard errors are computed.
    pub interval: Option<Band>,
    /// The confidence level; the fit's by default.
    pub level: Option<f64>,
    /// The treatment of random effects.
    pub effects: GroupEffects,
    /// The treatment of new levels, which are refused by default.
    pub unseen: Unseen,
}

impl Default for PredictOptions {
    fn default() -> Self {
        Self {
            scale: Scale::Response,
            interval: None,
            level: None,
            effects: GroupEffects::Predicted,
            unseen: Unseen::Refuse,
        }
    }
}

/// Predictions for every row of a table, in order.
///
/// Each vector holds [`per_row`](Self::per_row) consecutive values for each row. NaN stands for a
/// value that does not exist: the row misses something, or depends on a dropped column.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Predictions {
    /// The classes of a categorical response, or the nodes of a network; otherwise empty.
    pub levels: Vec<String>,
    /// The predictions.
    pub estimate: Vec<f64>,
    /// Their uncertainty, if an interval was asked for.
    pub limits: Option<Limits>,
}

impl Predictions {
    /// The number of values for each row: 1, or the number of levels.
    pub fn per_row(&self) -> usize {
        self.levels.len().max(1)
    }
}

/// The standard errors and intervals of [`Predictions`], laid out as they are.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limits {
    /// The standard error of the estimate, whichever interval was asked for.
    pub std_error: Vec<f64>,
    /// The lower limit.
    pub conf_low: Vec<f64>,
    /// The upper limit.
    pub conf_high: Vec<f64>,
}
