//! Turns an information matrix, definite or not, into a curvature that gives an uphill step.
//!
//! Rank and sign are judged with the diagonal scaled to one, so that units do not matter.
//! Source: Nocedal and Wright (2006), Numerical Optimization, 2nd ed., section 3.4.

use loglik_linalg::{Cholesky, Matrix, SymmetricEigen, dot};

use crate::Constraint;
use crate::span::Span;

/// A positive definite matrix with its Cholesky factor.
pub(crate) struct Metric {
    pub matrix: Matrix,
    factor: Cholesky,
    /// The least share of a parameter's curvature that the earlier ones leave unexplained.
    pub pivot: f64,
}

impl Metric {
    pub(crate) fn new(matrix: Matrix) -> Option<Metric> {
        if !matrix.is_finite() {
            return None;
        }
        let factor = Cholesky::new(&matrix)?;
        let lower = factor.lower();
        let shares = (0..matrix.rows()).map(|j| lower[(j, j)] * lower[(j, j)] / matrix[(j, j)]);
        let pivot = shares.fold(1.0, f64::min);
        Some(Metric { matrix, factor, pivot })
    }

    /// Solves `L x = vector`.
    pub(crate) fn whiten(&self, vector: &[f64]) -> Vec<f64> {
        let mut x = vector.to_vec();
        self.factor.forward(&mut x);
        x
    }

    /// Solves `L' x = vector`.
    pub(crate) fn unwhiten(&self, vector: &[f64]) -> Vec<f64> {
        let mut x = vector.to_vec();
        self.factor.backward(&mut x);
        x
    }
}

/// The root of each parameter's own curvature, or 1 where it has none.
pub(crate) fn scales(information: &Matrix) -> Vec<f64> {
    let root = |j| information[(j, j)].abs().sqrt();
    (0..information.rows()).map(root).map(|x: f64| if x > 1e-150 { x } else { 1.0 }).collect()
}

/// An information in scaled coordinates, with the directions that some constraints fix given unit
/// curvature of their own. Steps that keep to those constraints do not feel the change.
struct Restricted {
    scale: Vec<f64>,
    matrix: Matrix,
    /// The projection on the free directions, unless all are.
    free: Option<Matrix>,
}

impl Restricted {
    fn new(information: &Matrix, constraints: &[Constraint], held: &[usize]) -> Restricted {
        let (size, scale) = (information.rows(), scales(information));
        let matrix = Matrix::from_fn(size, size, |i, j| information[(i, j)] / scale[i] / scale[j]);
        if held.is_empty() {
            return Restricted { scale, matrix, free: None };
        }
        let mut normals = Span::default();
        for constraint in held.iter().filter_map(|&index| constraints.get(index)) {
            normals.push(&divided(&constraint.weights, &scale));
        }
        let fixed = Matrix::from_fn(size, size, |i, j| {
            normals.vectors.iter().map(|normal| normal[i] * normal[j]).sum()
        });
        let mut free = Matrix::identity(size);
        free.add_scaled(-1.0, &fixed);
        let mut matrix = free.around(&matrix);
        matrix.add_scaled(1.0, &fixed);
        Restricted { scale, matrix, free: Some(free) }
    }

    fn unscaled(&self, matrix: &Matrix) -> Matrix {
        let size = self.scale.len();
        Matrix::from_fn(size, size, |i, j| matrix[(i, j)] * self.scale[i] * self.scale[j])
    }

    /// A scaled unit vector as a direction of the parameters, without its rounding noise.
    fn direction(&self, vector: &[f64]) -> Vec<f64> {
        let cleaned: Vec<f64> =
            vector.iter().map(|&x| if x.abs() < 1e-6 { 0.0 } else { x }).collect();
        divided(&cleaned, &self.scale)
    }
}

fn divided(vector: &[f64], scale: &[f64]) -> Vec<f64> {
    vector.iter().zip(scale).map(|(x, s)| x / s).collect()
}

/// The inverse of `information` in the directions that the `active` constraints leave free, and
/// zero in the others. `None` if it is not positive definite there.
pub fn restricted_covariance(
    information: &Matrix,
    constraints: &[Constraint],
    active: &[usize],
) -> Option<Matrix> {
    let Restricted { scale, matrix, free } = Restricted::new(information, constraints, active);
    let mut inverse = Metric::new(matrix)?.factor.inverse();
    if let Some(free) = &free {
        inverse = free.around(&inverse);
    }
    let fixed = |j: usize| free.as_ref().is_some_and(|free| free[(j, j)].abs() < 1e-15);
    Some(Matrix::from_fn(scale.len(), scale.len(), |i, j| match fixed(i) || fixed(j) {
        true => 0.0,
        false => 0.5 * (inverse[(i, j)] + inverse[(j, i)]) / scale[i] / scale[j],
    }))
}

/// The same where all the constraints are `held`.
pub fn covariance_holding(information: &Matrix, held: &[Constraint]) -> Option<Matrix> {
    restricted_covariance(information, held, &Vec::from_iter(0..held.len()))
}

/// How exactly an information and a gradient are known, in scaled coordinates.
#[derive(Clone, Copy)]
pub(crate) struct Precision {
    pub curvature: f64,
    pub slope: f64,
}

/// A positive definite stand-in for an information, and what had to be changed.
pub(crate) struct Repaired {
    pub metric: Metric,
    /// The directions without curvature or slope.
    pub flat: Vec<Vec<f64>>,
    /// The direction that curves upwards most, with unit curvature.
    pub upward: Option<Vec<f64>>,
    /// Whether the step differs from Newton's in a direction that matters.
    pub modified: bool,
}

impl Repaired {
    /// The information itself, if it is safely positive definite.
    pub(crate) fn sound(information: &Matrix, precision: Precision) -> Option<Repaired> {
        let metric = Metric::new(information.clone())?;
        let sound = metric.pivot > 100.0 * precision.curvature;
        sound.then_some(Repaired { metric, flat: Vec::new(), upward: None, modified: false })
    }

    /// Keeps the size of each curvature in the directions that `held` leave free, and makes its
    /// sign that of a maximum.
    pub(crate) fn new(
        information: &Matrix,
        gradient: &[f64],
        (constraints, held): (&[Constraint], &[usize]),
        precision: Precision,
    ) -> Option<Repaired> {
        let restricted = Restricted::new(information, constraints, held);
        if !restricted.matrix.is_finite() {
            return None;
        }
        let SymmetricEigen { mut values, vectors } = SymmetricEigen::new(&restricted.matrix)?;
        let gradient = divided(gradient, &restricted.scale);
        let reach = 10.0 * (1.0 + dot(&gradient, &gradient).sqrt());
        let largest = values.iter().fold(1.0, |largest: f64, value| largest.max(value.abs()));
        let least = precision.curvature.max(1e-14 * largest);
        let (mut flat, mut upward, mut modified) = (Vec::new(), None, false);
        for (k, value) in values.iter_mut().enumerate().filter(|(_, value)| **value <= least) {
            let vector = vectors.column(k);
            let slope = dot(vector, &gradient).abs();
            if *value < -least && upward.is_none() {
                let unit: Vec<f64> = vector.iter().map(|x| x / (-*value).sqrt()).collect();
                upward = Some(divided(&unit, &restricted.scale));
            }
            if slope <= precision.slope {
                flat.push(restricted.direction(vector));
                *value = value.abs().max(1.0);
            } else {
                modified = true;
                *value = value.abs().max(slope / reach).max(least);
            }
        }
        let size = values.len();
        let weighted = Matrix::from_fn(size, size, |i, k| vectors[(i, k)] * values[k]);
        let metric = Metric::new(restricted.unscaled(&weighted.product_transposed(&vectors)))?;
        Some(Repaired { metric, flat, upward, modified })
    }
}
