//! Linear constraints, and the geometry of the region that they leave.

use loglik_linalg::dot;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::active_set::{self, Conflict};
use crate::curvature::Metric;
use crate::solution::check_size;
use crate::vector::{all_finite, along};

/// A constraint is met, or tight, within this fraction of the size of its terms.
const SLACK: f64 = 1e-12;

/// `lower <= weights . theta <= upper`. An open end is infinite.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Constraint {
    /// One weight for each parameter.
    pub weights: Vec<f64>,
    /// The least value of the weighted sum.
    pub lower: f64,
    /// Its greatest value.
    pub upper: f64,
}

impl Constraint {
    /// `lower <= theta[index] <= upper`, among `dimension` parameters.
    pub fn bound(dimension: usize, index: usize, lower: f64, upper: f64) -> Constraint {
        let weights = (0..dimension).map(|j| f64::from(j == index)).collect();
        Constraint { weights, lower, upper }
    }

    /// `weights . theta = value`.
    pub fn equality(weights: Vec<f64>, value: f64) -> Constraint {
        Constraint { weights, lower: value, upper: value }
    }

    /// The same on the first `dimension` parameters, of which any new ones have no weight.
    #[must_use]
    pub fn resized(&self, dimension: usize) -> Constraint {
        let mut resized = self.clone();
        resized.weights.resize(dimension, 0.0);
        resized
    }

    /// Whether both ends are the same.
    pub fn is_equality(&self) -> bool {
        self.lower == self.upper
    }

    /// The parameter that this bounds, if it involves only one.
    pub fn sole_parameter(&self) -> Option<usize> {
        let mut involved = (0..self.weights.len()).filter(|&j| self.weights[j] != 0.0);
        involved.next().filter(|_| involved.next().is_none())
    }

    /// The rounding error of the weighted sum of terms of this size.
    pub(crate) fn rounding(&self, size: &[f64]) -> f64 {
        SLACK * self.weights.iter().zip(size).map(|(w, x)| (w * x).abs()).sum::<f64>()
    }

    pub(crate) fn is_tight(&self, theta: &[f64]) -> bool {
        let level = dot(&self.weights, theta);
        (level - self.lower).abs().min((level - self.upper).abs()) <= 10.0 * self.rounding(theta)
    }

    fn can_hold(&self) -> bool {
        self.lower <= self.upper
            && self.lower < f64::INFINITY
            && self.upper > f64::NEG_INFINITY
            && all_finite(&self.weights)
    }
}

/// JSON has no infinity, so an open end is stored as absent.
#[derive(Serialize, Deserialize)]
struct Stored {
    weights: Vec<f64>,
    lower: Option<f64>,
    upper: Option<f64>,
}

impl From<Constraint> for Stored {
    fn from(Constraint { weights, lower, upper }: Constraint) -> Stored {
        let closed = |end: f64| end.is_finite().then_some(end);
        Stored { weights, lower: closed(lower), upper: closed(upper) }
    }
}

impl From<Stored> for Constraint {
    fn from(Stored { weights, lower, upper }: Stored) -> Constraint {
        let (lower, upper) = (lower.unwrap_or(f64::NEG_INFINITY), upper.unwrap_or(f64::INFINITY));
        Constraint { weights, lower, upper }
    }
}

/// The indices of the equalities.
pub(crate) fn equalities(constraints: &[Constraint]) -> Vec<usize> {
    (0..constraints.len()).filter(|&index| constraints[index].is_equality()).collect()
}

/// The point nearest to `theta` that meets every constraint.
pub fn project(theta: &[f64], constraints: &[Constraint]) -> Result<Vec<f64>, Error> {
    if constraints.is_empty() {
        return Ok(theta.to_vec());
    }
    for (index, constraint) in constraints.iter().enumerate() {
        check_size("a constraint", constraint.weights.len(), theta.len())?;
        if !constraint.can_hold() {
            return Err(Error::ContradictoryConstraints { indices: vec![index] });
        }
    }
    let (metric, still) = (Metric::identity(theta.len()), vec![0.0; theta.len()]);
    active_set::solve(&metric, &still, theta, constraints, Conflict::Report)
        .map(|direction| moved(theta, 1.0, &direction.step, constraints))
        .map_err(|indices| Error::ContradictoryConstraints { indices })
}

/// `theta + length * step`, with a parameter that rounding left beside its bound put on it: the
/// objective may not be defined beyond.
pub(crate) fn moved(
    theta: &[f64],
    length: f64,
    step: &[f64],
    constraints: &[Constraint],
) -> Vec<f64> {
    let mut target = along(theta, length, step);
    for constraint in constraints {
        let Some(j) = constraint.sole_parameter() else { continue };
        let ends = [constraint.lower, constraint.upper].map(|end| end / constraint.weights[j]);
        let (low, high) = (ends[0].min(ends[1]), ends[0].max(ends[1]));
        let rounding = 4.0 * f64::EPSILON * theta[j].abs().max(target[j].abs());
        if target[j] <= low + rounding {
            target[j] = low + 0.0;
        } else if target[j] >= high - rounding {
            target[j] = high + 0.0;
        }
    }
    target
}

/// The greatest multiple of `step` that stays within the inequalities.
pub(crate) fn room(theta: &[f64], step: &[f64], constraints: &[Constraint]) -> f64 {
    let reach = |constraint: &Constraint| {
        let rate = dot(&constraint.weights, step);
        if constraint.is_equality() || rate.abs() <= 1e3 * constraint.rounding(step) {
            return f64::INFINITY;
        }
        let end = if rate > 0.0 { constraint.upper } else { constraint.lower };
        ((end - dot(&constraint.weights, theta)) / rate).max(0.0)
    };
    constraints.iter().map(reach).fold(f64::INFINITY, f64::min)
}
