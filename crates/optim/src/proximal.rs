//! Proximal Newton: a penalty that is not smooth brings its own step to the shared line search.
//!
//! Source: Lee, Sun and Saunders (2014), SIAM Journal on Optimization 24, 1420-1443.

use loglik_linalg::dot;

use crate::climb::Climb;
use crate::executor::{self, Advance, Method, Taken};
use crate::line_search::Line;
use crate::vector::{all_finite, difference, within};
use crate::{Error, Objective, Options, Order, Solution, Status, StepKind, Sums};

/// A convex penalty, with a way to maximise a quadratic less that penalty.
pub trait Step {
    /// The amount subtracted from the objective at `theta`.
    fn penalty(&self, theta: &[f64]) -> f64;

    /// The parameters that maximise a concave quadratic model of the objective around `theta`,
    /// less the penalty. `sums` are those of the objective alone.
    fn propose(&mut self, theta: &[f64], sums: &Sums) -> Vec<f64>;

    /// [`Order::Gradient`] if [`propose`](Step::propose) finds its own curvature. The solution's
    /// information is then empty.
    fn order(&self) -> Order {
        Order::Hessian
    }
}

/// Maximises `objective` less the penalty of `step`.
///
/// The solution's value includes the penalty, and its derivatives do not. A negligible last proposal
/// is taken whole, so its zeros are exact. Keeping to any constraints is the business of `step`.
pub fn maximise_penalised(
    objective: &dyn Objective,
    step: &mut dyn Step,
    start: &[f64],
    options: &Options,
) -> Result<Solution, Error> {
    let order = step.order().max(Order::Gradient);
    let mut climb = Climb::new(objective, start, options, order)?;
    climb.point.value -= step.penalty(&climb.point.theta);
    executor::run(Proximal { climb, step, order }, options.max_iterations, options.trace)
}

struct Proximal<'a> {
    climb: Climb<'a>,
    step: &'a mut dyn Step,
    order: Order,
}

impl Method for Proximal<'_> {
    fn name(&self) -> &'static str {
        "proximal Newton"
    }

    fn advance(&mut self) -> Advance {
        if self.order == Order::Hessian {
            self.climb.inform();
        }
        let (point, levels) = (&self.climb.point, self.climb.levels());
        let target = self.step.propose(&point.theta, &point.sums);
        if target.len() != point.theta.len() || !all_finite(&target) {
            return Advance::Ended(Status::Stalled, None);
        }
        let step = difference(&target, &point.theta);
        let added_penalty = self.step.penalty(&target) - self.step.penalty(&point.theta);
        let gain = dot(&point.sums.gradient, &step) - added_penalty;
        // A proposal that promises a loss is a failed step, not the end of the climb.
        if gain < -levels.noise {
            return Advance::Ended(Status::Stalled, None);
        }
        let decrement = gain.max(0.0);
        let mut taken = Taken { kind: StepKind::Proximal, decrement, length: 1.0 };
        if decrement <= levels.converged || within(&step, 4.0 * f64::EPSILON, &point.theta) {
            self.climb.glide(&step, decrement);
            return Advance::Ended(Status::Converged, Some(taken));
        }
        let near_enough = levels.near_enough(decrement, &step, &point.theta);
        let (order, penalty) = (self.order, Some(&*self.step));
        let line = Line { step: &step, slope: decrement, order, stretch: false, penalty };
        if !self.climb.idleness.is_stuck()
            && let Some((point, length)) = self.climb.search(&line)
        {
            self.climb.go_to(point, decrement);
            taken.length = length;
            return Advance::Stepped(taken);
        }
        // A step that no search has accepted may be far downhill, so it is not taken.
        Advance::Ended(if near_enough { Status::Converged } else { Status::Stalled }, None)
    }

    fn position(&self) -> (&[f64], f64) {
        (&self.climb.point.theta, self.climb.point.value)
    }

    fn finish(mut self, status: Status) -> Solution {
        if self.order == Order::Hessian {
            self.climb.inform();
        }
        self.climb.finish(status)
    }
}
