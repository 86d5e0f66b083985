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

    pub(crate) fn identity(size: usize) -> Metric {
        let matrix = Matrix::identity(size);
        Metric { factor: Cholesky::from_lower(matrix.clone()), matrix, pivot: 1.0 }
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
    /// The directions that are fixed.
    normals: Span,
}

impl Restricted {
    fn new(information: &Matrix, constraints: &[Constraint], held: &[usize]) -> Restricted {
        let (scale, mut normals) = (scales(information), Span::default());
        for constraint in held.iter().filter_map(|&index| constraints.get(index)) {
            normals.push(&divided(&constraint.weights, &scale));
        }
        let matrix = with_curvature(per_scale(information.clone(), &scale), &normals, 1.0);
        Restricted { scale, matrix, normals }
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

/// Divides each row and each column by its `scale`.
fn per_scale(mut matrix: Matrix, scale: &[f64]) -> Matrix {
    for (j, own) in scale.iter().enumerate() {
        matrix.column_mut(j).iter_mut().zip(scale).for_each(|(x, other)| *x = *x / other / own);
    }
    matrix
}

/// A symmetric matrix in which the `normals` are cut off from other directions, and have their `own` value.
fn with_curvature(mut matrix: Matrix, normals: &Span, own: f64) -> Matrix {
    for normal in &normals.vectors {
        let across = matrix.transposed_times(normal);
        matrix.add_outer(-1.0, normal, &across);
        let along = matrix.times(normal);
        matrix.add_outer(-1.0, &along, normal);
        matrix.add_outer(own, normal, normal);
    }
    matrix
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
    let Restricted { scale, matrix, normals } = Restricted::new(information, constraints, active);
    let mut inverse = with_curvature(Metric::new(matrix)?.factor.inverse(), &normals, 0.0);
    for j in 0..scale.len() {
        if normals.vectors.iter().map(|normal| normal[j] * normal[j]).sum::<f64>() > 1.0 - 1e-15 {
            inverse.column_mut(j).fill(0.0);
            (0..j).for_each(|i| inverse[(j, i)] = 0.0);
        }
    }
    let mut covariance = per_scale(inverse, &scale);
    covariance.mirror_lower();
    Some(covariance)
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
