//! When a climb is over, in terms that do not depend on the units of the parameters.
//!
//! The Newton decrement g' inverse(I) g is twice the gain that is left, and the squared distance
//! to the maximum in standard errors.
//! Source: Boyd and Vandenberghe (2004), Convex Optimization, section 9.5.

use loglik_linalg::{Matrix, dot};

use crate::vector::within;

/// The levels below which a decrement or a gain no longer matters.
#[derive(Clone, Copy)]
pub(crate) struct Levels {
    /// A decrement this small ends the climb.
    pub converged: f64,
    /// A gain this small may be lost in the error of the value.
    pub noise: f64,
}

impl Levels {
    pub(crate) fn new(tolerance: f64, value: f64) -> Levels {
        let size = if value.is_finite() { value.abs() } else { 0.0 };
        Levels {
            converged: tolerance + 8.0 * f64::EPSILON * size,
            noise: tolerance.sqrt().max(tolerance) + 1e-11 * size,
        }
    }

    /// Whether a climb that can go no further is at the maximum for every practical purpose.
    pub(crate) fn near_enough(self, decrement: f64, step: &[f64], theta: &[f64]) -> bool {
        decrement <= 30.0 * self.noise || within(step, 1e-12, theta)
    }
}

/// Counts the steps that neither raise the value nor lower the decrement.
pub(crate) struct Idleness {
    least_decrement: f64,
    steps: usize,
}

impl Idleness {
    pub(crate) fn new() -> Idleness {
        Idleness { least_decrement: f64::INFINITY, steps: 0 }
    }

    pub(crate) fn record(&mut self, gained: bool, decrement: f64) {
        if gained || decrement < 0.9 * self.least_decrement {
            *self = Idleness { least_decrement: decrement, steps: 0 };
        } else {
            self.steps += 1;
        }
    }

    pub(crate) fn is_stuck(&self) -> bool {
        self.steps >= 4
    }
}

/// Tells a supremum at infinity from a maximum. Near a maximum the curvature settles and the steps
/// shrink; on the way to infinity the curvature fades and the steps do not.
#[derive(Default)]
pub(crate) struct Drift {
    /// The last step and the curvature along it.
    last: Option<(Vec<f64>, f64)>,
    /// The number of steps in a row that had this pattern.
    streak: usize,
    /// The latest of them, with zeros for the parameters that have settled.
    pub direction: Vec<f64>,
}

impl Drift {
    /// `scale` is the largest root curvature that each parameter has had.
    pub(crate) fn record(&mut self, step: &[f64], information: &Matrix, scale: &[f64]) {
        let pull = information.times(step);
        let curvature = dot(&pull, step);
        let drifting = self.last.take().filter(|(last, before)| {
            let now = information.quadratic_form(last);
            curvature > 1e-26 && now > 0.0 && now < 0.8 * before && dot(&pull, last) > 0.8 * now
        });
        self.streak = if drifting.is_some() { self.streak + 1 } else { 0 };
        if let Some((last, _)) = drifting {
            let size = |j: usize| step[j].abs() * scale[j];
            let largest = (0..step.len()).map(size).fold(0.0, f64::max);
            let moves = |j: usize| step[j] / last[j] > 0.6 && size(j) > 1e-6 * largest;
            self.direction =
                (0..step.len()).map(|j| if moves(j) { step[j] } else { 0.0 }).collect();
        }
        self.last = Some((step.to_vec(), curvature));
    }

    /// Whether the next step has one to be compared with.
    pub(crate) fn has_history(&self) -> bool {
        self.last.is_some()
    }

    pub(crate) fn forget(&mut self) {
        (self.last, self.streak) = (None, 0);
    }

    pub(crate) fn is_suspected(&self) -> bool {
        self.streak > 0
    }

    pub(crate) fn is_established(&self) -> bool {
        self.streak >= 3
    }
}
