//! A maximum on the edge of a parameter's range, where the user has not stated the range.
//!
//! A climb stalls there with the other parameters short of their best. So the edge is located,
//! made a bound, and the climb goes on along it.

use loglik_optim::{Constraint, Objective, Options, Order, Solution, Status, maximise};

/// A stalled climb is within this share of a parameter's size of the edge that stopped it.
const REACH: f64 = 1e-7;

/// The side on which parameter `j` has an edge, and how far to look for it.
#[derive(Clone, Copy)]
struct Probe {
    j: usize,
    offset: f64,
}

impl Probe {
    fn is_inside(self, objective: &dyn Objective, theta: &[f64], value: f64) -> bool {
        let mut moved = theta.to_vec();
        moved[self.j] = value;
        objective.evaluate(&moved, Order::Hessian).is_finite()
    }

    fn meets_edge(self, objective: &dyn Objective, theta: &[f64]) -> bool {
        !self.is_inside(objective, theta, theta[self.j] + self.offset)
    }

    /// The bound at the edge, which is the shortest decimal within reach if that can be evaluated.
    fn bound(self, objective: &dyn Objective, theta: &[f64]) -> Constraint {
        let here = theta[self.j];
        let rounded = (0..7).map(|digits| (here * 10f64.powi(digits)).round() / 10f64.powi(digits));
        let edge = rounded
            .filter(|edge| (0.0..=1.0).contains(&((edge - here) / self.offset)))
            .find(|&edge| self.is_inside(objective, theta, edge))
            .unwrap_or(here);
        match self.offset > 0.0 {
            true => Constraint::bound(theta.len(), self.j, f64::NEG_INFINITY, edge),
            false => Constraint::bound(theta.len(), self.j, edge, f64::INFINITY),
        }
    }
}

/// The maximum along the edges at which `stalled` ended, with the constraints that it was found
/// under. `None` unless each edge bounds one parameter, wherever the others are.
pub(super) fn follow(
    objective: &dyn Objective,
    stalled: &Solution,
    start: &[f64],
    options: &Options,
) -> Option<(Solution, Vec<Constraint>)> {
    let (mut solution, mut options, mut met) = (stalled.clone(), options.clone(), Vec::new());
    while solution.at_edge && solution.status != Status::Unbounded {
        let Solution { theta, gradient, .. } = &solution;
        let probe = |j: usize| Probe {
            j,
            offset: (REACH * theta[j].abs().max(start[j].abs())).copysign(gradient[j]),
        };
        let fresh = (0..theta.len()).filter(|&j| met.iter().all(|known: &Probe| known.j != j));
        let found: Vec<Probe> =
            fresh.map(probe).filter(|x| x.meets_edge(objective, theta)).collect();
        // Several parameters that meet an edge at once may be meeting the same slanted one.
        let &[edge] = &found[..] else { return None };
        options.constraints.push(edge.bound(objective, theta));
        met.push(edge);
        let further = maximise(objective, theta, &options).ok()?;
        solution = further.after(solution);
    }
    let first = options.constraints.len() - met.len();
    let holds = |(place, edge): (usize, &Probe)| {
        !solution.active.contains(&(first + place)) || edge.meets_edge(objective, &solution.theta)
    };
    let sound = !met.is_empty() && solution.converged() && met.iter().enumerate().all(holds);
    sound.then_some((solution, options.constraints))
}
