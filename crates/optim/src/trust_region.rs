//! Steps that bend towards the gradient to stay where the quadratic model can be trusted.
//!
//! Source: Moré (1978), The Levenberg-Marquardt algorithm: implementation and theory.

use loglik_linalg::{Matrix, dot};

use crate::active_set::Direction;
use crate::climb::{Climb, Point};
use crate::curvature::{Metric, scales};
use crate::vector::within;
use crate::{Order, StepKind};

const MAX_TRIALS: usize = 60;
/// What is kept of an earlier scale at each step. Some keeps a parameter from running onto a
/// plateau; all would freeze one that has to cross many orders of magnitude and come back.
const MEMORY: f64 = 0.9;
const FIRST_RELATIVE_STEP: f64 = 0.2;

/// A ball in which each parameter is measured by the largest curvature that it has lately had.
#[derive(Default)]
pub(crate) struct TrustRegion {
    radius: Option<f64>,
    scale: Vec<f64>,
}

fn scaled_length(vector: &[f64], scale: &[f64]) -> f64 {
    vector.iter().zip(scale).fold(0.0, |length, (x, s)| length.hypot(x * s))
}

impl TrustRegion {
    fn measure(&mut self, climb: &Climb, information: &Matrix) {
        let theta = &climb.point.theta;
        if let Some(sizes) = &climb.options.sizes {
            self.scale =
                theta.iter().zip(sizes).map(|(x, size)| x.abs().max(*size).recip()).collect();
            self.radius.get_or_insert(FIRST_RELATIVE_STEP);
            return;
        }
        let unit = climb.objective.precision(climb.point.value).sqrt();
        self.scale.resize(theta.len(), 0.0);
        for (largest, now) in self.scale.iter_mut().zip(scales(information)) {
            *largest = (MEMORY * *largest).max(now / unit);
        }
    }

    /// A better point, the fraction of the `full` step's length that reaches it, and the kind of
    /// step if it is not the full one. A full step that is only `guessed` sets no limit.
    pub(crate) fn search(
        &mut self,
        climb: &mut Climb,
        full: &[f64],
        guessed: bool,
    ) -> Option<(Point, f64, Option<StepKind>)> {
        climb.at_edge = false;
        let information = climb.point.sums.information.clone()?;
        self.measure(climb, &information);
        let scale = &self.scale;
        let full_length = scaled_length(full, scale);
        let size = scaled_length(&climb.point.theta, scale);
        let radius = self.radius.get_or_insert(if size > 0.0 { size } else { full_length });
        for _ in 0..MAX_TRIALS {
            let damped = guessed || full_length > 1.1 * *radius;
            let step =
                if damped { bent(climb, &information, scale, *radius)? } else { full.to_vec() };
            if within(&step, f64::EPSILON, &climb.point.theta) || climb.unbounded {
                return None;
            }
            let length = scaled_length(&step, scale);
            let slope = dot(&climb.point.sums.gradient, &step);
            let bend = information.quadratic_form(&step);
            let point = climb.visit(1.0, &step, Order::Hessian);
            let Some(point) = point.filter(|point| climb.accepts(point, slope.max(bend))) else {
                *radius = 0.3 * radius.min(length);
                continue;
            };
            let promised = slope - 0.5 * bend;
            let kept = (point.value - climb.point.value) / promised;
            if kept > 0.75 || promised <= climb.levels().noise {
                *radius = radius.max(2.0 * length);
            } else if kept < 0.25 {
                *radius = 0.5 * length;
            }
            return Some((point, length / full_length, damped.then_some(StepKind::Damped)));
        }
        None
    }
}

/// The best step of about this `radius`, found by bisecting the logarithm of a ridge.
fn bent(climb: &Climb, information: &Matrix, scale: &[f64], radius: f64) -> Option<Vec<f64>> {
    let Point { theta, sums, .. } = &climb.point;
    let step_with = |ridge: f64| {
        let mut matrix = information.clone();
        (0..scale.len()).for_each(|j| matrix[(j, j)] += ridge * scale[j] * scale[j]);
        Direction::new(&Metric::new(matrix)?, &sums.gradient, theta, &climb.options.constraints)
    };
    let slope = sums.gradient.iter().zip(scale).fold(0.0, |sum: f64, (g, s)| sum.hypot(g / s));
    let (mut low, mut high, mut best) = (0.0, f64::INFINITY, None);
    let (mut ridge, mut reached) = (slope / radius, 0.0);
    for _ in 0..MAX_TRIALS {
        match step_with(ridge).map(|found| (scaled_length(&found.step, scale), found.step)) {
            Some((length, step)) if length <= 1.1 * radius => {
                let stagnant = low == 0.0 && length <= 1.001 * reached;
                (high, best, reached) = (ridge, Some(step), length);
                if length >= 0.9 * radius || stagnant {
                    break;
                }
            }
            _ => low = ridge,
        }
        if high < 1.01 * low {
            break;
        }
        ridge = match (low > 0.0, high.is_finite()) {
            (true, true) => low.sqrt() * high.sqrt(),
            (true, false) => 100.0 * low,
            (false, _) => 0.01 * high,
        };
    }
    best
}
