//! The length of a step: cut back where it fails or leaves the domain, stretched where it is timid.
//!
//! Sources: Nocedal and Wright (2006), Numerical Optimization, 2nd ed., section 3.5; for gains
//! below rounding error, Hager and Zhang (2005), SIAM Journal on Optimization 16, 170-192.

use loglik_linalg::dot;

use crate::climb::{Climb, Point};
use crate::constraint::room;
use crate::vector::{difference, within};
use crate::{Order, Step};

/// A step must gain this fraction of what its slope promises.
const SUFFICIENT: f64 = 1e-4;
const MAX_TRIALS: usize = 60;

/// A line from the current point.
pub(crate) struct Line<'a> {
    pub step: &'a [f64],
    /// The gain per unit length at the start.
    pub slope: f64,
    /// What to evaluate at a point that will probably be kept.
    pub order: Order,
    /// Whether the full step is only a guess, which may be far too short.
    pub stretch: bool,
    pub penalty: Option<&'a dyn Step>,
}

impl Climb<'_> {
    /// Whether `trial` is a fair step up, given the gain that was `promised`.
    pub(crate) fn accepts(&self, trial: &Point, promised: f64) -> bool {
        let (gain, levels) = (trial.value - self.point.value, self.levels());
        if gain > 0.0 && gain >= SUFFICIENT * promised {
            return true;
        }
        if promised > levels.noise || gain < -levels.noise {
            return false;
        }
        // The value cannot resolve so small a gain, but the change in the slope can.
        let step = difference(&trial.theta, &self.point.theta);
        let bend = dot(&difference(&self.point.sums.gradient, &trial.sums.gradient), &step);
        promised <= levels.converged || (0.0..=1.9 * promised).contains(&bend)
    }

    fn trial(&mut self, line: &Line, length: f64, order: Order) -> Option<Point> {
        let mut point = self.visit(length, line.step, order)?;
        point.value -= line.penalty.map_or(0.0, |penalty| penalty.penalty(&point.theta));
        Some(point)
    }

    /// A better point on `line` and its distance, if there is one.
    pub(crate) fn search(&mut self, line: &Line) -> Option<(Point, f64)> {
        self.at_edge = false;
        let (mut length, mut failed) = (1.0, f64::INFINITY);
        for attempt in 0..MAX_TRIALS {
            let order = if attempt < 2 { line.order } else { Order::Gradient };
            let promised = length * line.slope;
            let cut = match self.trial(line, length, order) {
                Some(point) if self.accepts(&point, promised) => {
                    return Some(self.stretch(line, (point, length), failed));
                }
                // The top of the parabola through the two values and the slope.
                Some(point) => 0.5 * promised / (promised + self.point.value - point.value),
                None if self.unbounded => return None,
                None => 0.5,
            };
            // A step can be too long by hundreds of orders of magnitude, so the cuts deepen.
            let deepening = 0.25_f64.powi(attempt.saturating_sub(3).min(12) as i32);
            failed = length;
            length *= if cut.is_nan() { 0.5 } else { cut.clamp(0.1, 0.5) } * deepening;
            let step: Vec<f64> = line.step.iter().map(|change| length * change).collect();
            if within(&step, f64::EPSILON, &self.point.theta)
                || length * line.slope < 1e-3 * self.levels().converged
            {
                break;
            }
        }
        None
    }

    /// Lengthens a step for as long as the objective has hardly begun to bend.
    fn stretch(&mut self, line: &Line, mut best: (Point, f64), mut failed: f64) -> (Point, f64) {
        if failed.is_infinite() && !line.stretch {
            return best;
        }
        let limit = room(&self.point.theta, line.step, &self.options.constraints);
        for _ in 0..MAX_TRIALS {
            let (gain, length) = (best.0.value - self.point.value, best.1);
            let longer = if failed.is_finite() { (length * failed).sqrt() } else { 3.0 * length };
            let longer = longer.min(limit);
            let straight =
                gain >= 0.9 * length * line.slope && gain > 10.0 * self.levels().converged;
            if !straight || longer < 2.0 * length {
                break;
            }
            match self.trial(line, longer, Order::Gradient) {
                Some(point) if point.value > best.0.value => best = (point, longer),
                _ => failed = longer,
            }
        }
        best
    }
}
