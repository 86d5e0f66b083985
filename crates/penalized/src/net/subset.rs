//! The few columns on which a stretch of the path is solved, and a solution in the whole model.

use loglik_likelihood::{Error, Predictors, Result};
use loglik_optim::Solution;

use super::Model;
use super::step::NetStep;

/// The most unknowns whose curvature is factored: variables, or rows if those are far fewer.
const MOST_FACTORED: usize = 10_000;

/// The solution at one weight.
#[derive(Clone)]
pub(super) struct Point {
    pub(super) lambda: f64,
    /// The coordinates that are not zero.
    pub(super) theta: Vec<(usize, f64)>,
    pub(super) loglik: f64,
    /// The deviance of the rows that were held out.
    pub(super) held_out: f64,
    pub(super) iterations: usize,
    pub(super) converged: bool,
}

impl Point {
    pub(super) fn dense(&self, dimension: usize) -> Vec<f64> {
        let mut theta = vec![0.0; dimension];
        self.theta.iter().for_each(|&(index, value)| theta[index] = value);
        theta
    }
}

/// Some columns of the formula, with all of the family's other predictors.
pub(super) struct Subset {
    pub(super) columns: Vec<usize>,
    pub(super) predictors: Predictors,
    /// The whole model's coordinate behind each of the subset's.
    coordinates: Vec<usize>,
    /// Each coordinate's share of the penalty.
    pub(super) factors: Vec<f64>,
    /// The rows that count, by which the penalty is multiplied.
    pub(super) nobs: f64,
    /// The lasso's share of it.
    pub(super) alpha: f64,
}

impl Subset {
    pub(super) fn new(
        model: &Model<'_>,
        (factors, nobs): (&[f64], f64),
        columns: Vec<usize>,
    ) -> Result<Self> {
        let variables = columns.len() * model.penalised;
        let rows = model.predictors.rows();
        let unknowns = if NetStep::is_wide(variables, rows) { rows } else { variables };
        if unknowns > MOST_FACTORED {
            return Err(Error::Limit(format!(
                "the penalty leaves {variables} coefficients in play, and the limit is {MOST_FACTORED}; use a larger \
                 --lambda, --alpha or --lambda-min-ratio"
            )));
        }
        let design = model.predictors.design(0);
        let predictors = model
            .predictors
            .with_first_design(design.narrow(&columns).unwrap_or_else(|| design.clone()))
            .packed();
        let own = (0..model.penalised)
            .flat_map(|k| columns.iter().map(move |column| k * factors.len() + column));
        let coordinates: Vec<usize> =
            own.chain(model.penalised * factors.len()..model.predictors.dimension()).collect();
        let factors = coordinates
            .iter()
            .map(|&index| model.column_of(index).map_or(0.0, |column| factors[column]))
            .collect();
        Ok(Self { columns, predictors, coordinates, factors, nobs, alpha: model.alpha })
    }

    pub(super) fn narrow(&self, point: &Point) -> Vec<f64> {
        let mut theta = vec![0.0; self.coordinates.len()];
        // Both lists ascend.
        let mut places = theta.iter_mut().zip(&self.coordinates).peekable();
        for &(index, value) in &point.theta {
            while let Some((place, &coordinate)) = places.next_if(|next| *next.1 <= index) {
                *place = if coordinate == index { value } else { 0.0 };
            }
        }
        theta
    }

    pub(super) fn point(&self, lambda: f64, solution: &Solution) -> Point {
        let (iterations, converged) = (solution.iterations, solution.converged());
        let (theta, loglik) = (self.widen(&solution.theta), solution.value);
        Point { lambda, theta, loglik, held_out: 0.0, iterations, converged }
    }

    pub(super) fn widen(&self, theta: &[f64]) -> Vec<(usize, f64)> {
        self.coordinates
            .iter()
            .copied()
            .zip(theta.iter().copied())
            .filter(|(_, value)| *value != 0.0)
            .collect()
    }
}
