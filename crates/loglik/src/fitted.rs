//! A fitted model: what was asked for, what was learnt, and the estimates.

use loglik_composite::CompositeModel;
use loglik_likelihood::{CustomModel, Fit, Model, Regression};
use loglik_mixed::generalised::GeneralisedModel;
use loglik_mixed::linear::LinearModel;
use loglik_penalized::AdditiveModel;
use loglik_pseudo::Nodes;
use serde::{Deserialize, Serialize};

use crate::Spec;
use crate::used_rows::UsedRows;

/// A fitted model. A fresh one shares the columns of its table; a saved one holds no rows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fitted {
    /// What was asked for.
    pub spec: Spec,
    /// What the method learnt of the data's shape: levels, knots and groups.
    pub structure: Structure,
    /// The estimates.
    pub fit: Fit,
    pub(crate) rows: UsedRows,
}

/// The structure of each kind of model.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Structure {
    /// A regression whose predictions need nothing but its own parts.
    Regression(Box<Regression>),
    /// A regression of any family, with random effects.
    Generalised(Box<GeneralisedModel>),
    /// A regression with smooths, and perhaps random effects.
    Additive(Box<AdditiveModel>),
    /// A likelihood that the user wrote.
    Custom(Box<CustomModel>),
    /// An Ising network.
    Network(Nodes),
    /// A normal regression with random effects, correlated errors or both.
    Linear(Box<LinearModel>),
    /// A regression with correlated errors, by composite likelihood.
    Composite(Box<CompositeModel>),
}

impl Structure {
    /// The model, for what comes after the fit.
    pub fn model(&self) -> &dyn Model {
        match self {
            Self::Regression(regression) => regression.as_ref(),
            Self::Generalised(model) => model.as_ref(),
            Self::Additive(model) => model.as_ref(),
            Self::Custom(model) => model.as_ref(),
            Self::Network(nodes) => nodes,
            Self::Linear(model) => model.as_ref(),
            Self::Composite(model) => model.as_ref(),
        }
    }
}
