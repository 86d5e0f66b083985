//! Steps from gradients alone, with a curvature that BFGS updates keep in line with them.
//!
//! Source: Nocedal and Wright (2006), Numerical Optimization, 2nd ed., sections 6.1 and 18.3.

use loglik_linalg::{Matrix, dot};

use crate::active_set::Direction;
use crate::climb::{Climb, Point};
use crate::curvature::Metric;
use crate::executor::{Advance, Taken};
use crate::line_search::Line;
use crate::vector::{along, difference};
use crate::{Order, Status, StepKind};

/// A step is slow if it leaves more than this fraction of the decrement.
const SLOW: f64 = 0.1;

pub(crate) struct Secant {
    /// `None` once the exact information is due.
    curvature: Option<Matrix>,
    last_decrement: Option<f64>,
    /// How many more slow steps cost less than the exact information.
    patience: usize,
}

impl Secant {
    pub(crate) fn new(curvature: Matrix, patience: usize) -> Secant {
        Secant { curvature: Some(curvature), last_decrement: None, patience }
    }

    /// Takes a step, or returns `None` if the exact information should take over.
    pub(crate) fn advance(&mut self, climb: &mut Climb) -> Option<Advance> {
        let metric = Metric::new(self.curvature.take()?)?;
        let Point { theta, sums, .. } = &climb.point;
        let direction = Direction::new(&metric, &sums.gradient, theta, &climb.options.constraints)?;
        let Direction { ref step, decrement, .. } = direction;
        let taken = |length| Taken { kind: StepKind::Secant, decrement, length };
        if climb.options.trusts_secant() && decrement <= climb.options.enough {
            climb.active = direction.active(&climb.options.constraints);
            climb.point.sums.information = Some(metric.matrix);
            climb.glide(step, decrement);
            return Some(Advance::Ended(Status::Converged, Some(taken(1.0))));
        }
        let levels = climb.levels();
        let rate = self.last_decrement.replace(decrement).map(|last| decrement / last);
        if rate.is_some_and(|rate| rate > SLOW) {
            self.patience = self.patience.checked_sub(1)?;
        }
        // Only exact steps can tell whether a fading curvature means that a parameter diverges.
        if climb.idleness.is_stuck() || (decrement < levels.noise && climb.outruns_curvature(step))
        {
            return None;
        }
        // The pass that is expected to be the last also brings the information.
        let last = decrement * rate.map_or(1.0, |rate| rate.min(1.0)) <= levels.converged;
        let order = if last { Order::Hessian } else { Order::Gradient };
        let line = Line { step, slope: decrement, order, stretch: !last, penalty: None };
        let (point, length) = climb.search(&line)?;
        let left = climb.go_to(point, decrement);
        climb.decrement = decrement;
        self.curvature = (!last).then(|| updated(metric.matrix, &left, &climb.point));
        Some(Advance::Stepped(taken(length)))
    }
}

/// The BFGS update for a move between two points, with Powell's damping to keep it definite.
pub(crate) fn updated(mut curvature: Matrix, from: &Point, to: &Point) -> Matrix {
    let step = difference(&to.theta, &from.theta);
    let mut change = difference(&from.sums.gradient, &to.sums.gradient);
    let expected = curvature.times(&step);
    let (assumed, seen) = (dot(&step, &expected), dot(&step, &change));
    if assumed <= 0.0 {
        return curvature;
    }
    if seen < 0.2 * assumed {
        let share = 0.8 * assumed / (assumed - seen);
        change = along(&expected, share, &difference(&change, &expected));
    }
    let seen = seen.max(0.2 * assumed);
    for j in 0..step.len() {
        let (gained, lost) = (change[j] / seen, expected[j] / assumed);
        for (i, entry) in curvature.column_mut(j).iter_mut().enumerate() {
            *entry += change[i] * gained - expected[i] * lost;
        }
    }
    curvature
}
