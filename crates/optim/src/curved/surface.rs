//! The parameters that meet one equality, with its derivatives by differences.

use loglik_linalg::{Matrix, dot};

use crate::Constraint;
use crate::reporting::{Reporting, jacobian, nudged, spacing};

/// A reported coordinate that changes by less has changed by rounding alone.
const UNMOVED: f64 = 1e-11;

pub(super) struct Surface<'a> {
    report: Reporting<'a>,
    equality: &'a Constraint,
    /// The parameters that the equality depends on.
    movers: Vec<usize>,
    /// A step in one of them that is long enough to show that.
    stride: f64,
}

impl<'a> Surface<'a> {
    pub(super) fn new(report: Reporting<'a>, equality: &'a Constraint, start: &[f64]) -> Self {
        let stride = 0.1 * start.iter().fold(1.0, |size: f64, value| size.max(value.abs()));
        let mut surface = Self { report, equality, movers: Vec::new(), stride };
        let here = surface.gap(start);
        let stays = |j: usize| (surface.gap(&nudged(start, j, stride)) - here).abs() < UNMOVED;
        surface.movers = (0..start.len()).filter(|&j| !stays(j)).collect();
        surface
    }

    /// By how much `working` misses the equality.
    pub(super) fn gap(&self, working: &[f64]) -> f64 {
        dot(&self.equality.weights, &(self.report)(working)) - self.equality.lower
    }

    pub(super) fn contains(&self, working: &[f64]) -> bool {
        self.gap(working).abs() < UNMOVED
    }

    /// The parameter that alone decides the gap.
    pub(super) fn sole_parameter(&self) -> Option<usize> {
        self.movers.first().copied().filter(|_| self.movers.len() == 1)
    }

    /// The parameters in which the gap is linear at `working`, last first, with its slopes in them.
    pub(super) fn linear_parameters(&self, working: &[f64]) -> impl Iterator<Item = (usize, f64)> {
        let here = self.gap(working);
        self.movers.iter().rev().filter_map(move |&j| {
            let [up, down] = [self.stride, -self.stride]
                .map(|step| (self.gap(&nudged(working, j, step)) - here) / step);
            ((up - down).abs() < UNMOVED * up.abs()).then_some((j, up))
        })
    }

    /// The gradient of the gap.
    pub(super) fn normal(&self, working: &[f64]) -> Vec<f64> {
        let placed = |mut all: Vec<f64>, own: &[f64]| {
            self.movers.iter().zip(own).for_each(|(&j, &value)| all[j] = value);
            all
        };
        let gap = |own: &[f64]| vec![self.gap(&placed(working.to_vec(), own))];
        let slopes = jacobian(&gap, &Vec::from_iter(self.movers.iter().map(|&j| working[j])));
        placed(vec![0.0; working.len()], slopes.as_slice())
    }

    /// Adds `pull` times the Hessian of the gap, given its gradient.
    pub(super) fn add_bend(
        &self,
        working: &[f64],
        (pull, normal): (f64, &[f64]),
        out: &mut Matrix,
    ) {
        let here = (self.report)(working);
        for &j in &self.movers {
            let step = 30.0 * spacing(self.report, working, &here, j);
            let beside = self.normal(&nudged(working, j, step));
            for &i in &self.movers {
                let half = 0.5 * pull * (beside[i] - normal[i]) / step;
                out[(i, j)] += half;
                out[(j, i)] += half;
            }
        }
    }
}
