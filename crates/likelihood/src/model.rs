//! What a fitted model offers without its rows: predictions and draws.

use loglik_formula::Frozen;
use loglik_linalg::Matrix;
use loglik_table::{Selection, Table};
use rand::Rng;

use crate::{CustomModel, Estimand, Fit, Regression, Result};

/// The structure of a fitted model, which with its [`Fit`] serves every use after the fit.
pub trait Model: Send + Sync {
    /// The family and its linear predictors, whose coordinates lead the fit's `theta`.
    fn regression(&self) -> Option<&Regression>;

    /// The expressions that make up the response; none if the model does not single one out.
    fn response(&self) -> Vec<&Frozen> {
        self.regression().map(|regression| regression.response.parts()).unwrap_or_default()
    }

    /// The model's random effects.
    fn random_effects(&self) -> Option<&dyn RandomEffects> {
        None
    }

    /// The correlation of the model's rows about their means.
    fn residual_correlation(&self) -> Option<&dyn ResidualCorrelation> {
        None
    }

    /// The model's network, if its response is several binary nodes. It then has no regression.
    fn network(&self) -> Option<&dyn Network> {
        None
    }

    /// The likelihood that the user wrote, if the model is one. It then has no regression.
    fn custom(&self) -> Option<&CustomModel> {
        None
    }

    /// The points of the rule that integrates the random effects out, where no formula does.
    /// One point is Laplace's approximation.
    fn quadrature_points(&self) -> Option<usize> {
        None
    }

    /// The reference distribution for testing that the rows of `contrasts`, which weigh `theta`, are
    /// all zero; none for z and chi-squared tests.
    fn denominator(&self, fit: &Fit, _contrasts: &Matrix) -> Option<Denominator> {
        fit.df.map(|df| Denominator { df, scale: 1.0 })
    }

    /// Whether what the model holds beyond its regression is whole and belongs to `fit`, as it may
    /// not after a saved file was edited. No other method may panic once this is true.
    fn suits(&self, _fit: &Fit) -> bool {
        true
    }
}

/// `scale` times the Wald statistic over its rank is F with `df` in the denominator.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Denominator {
    /// The denominator's degrees of freedom.
    pub df: f64,
    /// Kenward and Roger's factor; otherwise 1.
    pub scale: f64,
}

/// Normal effects of groups on the first linear predictor. Each method gives one value for each row
/// of the table, NaN where a needed value is missing.
pub trait RandomEffects: Sync {
    /// The columns that the effects need.
    fn columns(&self) -> Selection;

    /// Every group's predicted effects, without their errors.
    fn modes(&self) -> Vec<crate::RandomEffect> {
        Vec::new()
    }

    /// The predicted effects, which are zero for a group that the fit did not see.
    fn predicted(&self, table: &Table) -> Result<Vec<f64>>;

    /// The variance of the effects of a new group at `theta`. Needs no grouping column.
    fn variance(&self, theta: &[f64], table: &Table) -> Result<Vec<f64>>;

    /// The derivative of that variance in one coordinate of `theta`.
    fn variance_slope(&self, theta: &[f64], coordinate: usize, table: &Table) -> Result<Vec<f64>>;

    /// The variance of the error of [`predicted`](Self::predicted). That of a new group bounds it.
    fn prediction_variance(&self, theta: &[f64], table: &Table) -> Result<Vec<f64>> {
        self.variance(theta, table)
    }

    /// How each row's prediction, in a column, moves with the first predictor's coordinates, which ties
    /// its error to theirs; none where that is neglected.
    fn prediction_slopes(&self, _table: &Table) -> Result<Option<Matrix>> {
        Ok(None)
    }

    /// New effects, shared within each of the table's groups.
    fn draw(&self, theta: &[f64], table: &Table, rng: &mut dyn Rng) -> Result<Vec<f64>>;
}

/// The dependence of normal, or latent normal, errors within groups or in space.
pub trait ResidualCorrelation: Sync {
    /// The columns that the structure needs.
    fn columns(&self) -> Selection;

    /// Each row's error variance, in units of the family's own.
    fn relative_variance(&self, theta: &[f64], table: &Table) -> Result<Vec<f64>>;

    /// Correlated errors of variance 1, one for each row; NaN where a needed value is missing.
    fn draw(&self, theta: &[f64], table: &Table, rng: &mut dyn Rng) -> Result<Vec<f64>>;
}

/// Binary nodes, each of which has a logistic regression on the others.
pub trait Network {
    /// The nodes' names.
    fn names(&self) -> Vec<String>;

    /// The columns that the nodes need.
    fn columns(&self) -> Selection;

    /// The nodes of each row; none where one is missing.
    fn observe(&self, table: &Table) -> Result<Vec<Option<Vec<bool>>>>;

    /// The log odds of one `node`, given the `values` of the others.
    fn log_odds(&self, values: &[bool], node: usize) -> Estimand;

    /// Independent draws of all the nodes.
    fn draw(&self, theta: &[f64], count: usize, rng: &mut dyn Rng) -> Result<Vec<Vec<bool>>>;
}
