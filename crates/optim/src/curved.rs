//! Equalities that are not linear in the parameters, by the augmented Lagrangian.
//! Source: Nocedal and Wright (2006), Numerical Optimization, 2nd ed., section 17.3.

use loglik_linalg::{Matrix, axpy, dot};

use crate::reporting::{Reporting, jacobian, nudged, spacing};
use crate::{Constraint, Error, Objective, Options, Order, Status, Sums, information_at, maximise};

/// The penalty's curvature over the objective's; each round divides a constraint's gap by it.
const STIFFNESS: f64 = 100.0;
const ROUNDS: usize = 12;
/// A reported coordinate that changes by less has changed by rounding alone.
const UNMOVED: f64 = 1e-11;

/// A maximum under equalities on reported coordinates.
#[derive(Clone, Debug)]
pub struct Held {
    /// The parameters.
    pub working: Vec<f64>,
    /// The value.
    pub value: f64,
    /// Whether the climb reached a maximum that meets the equalities.
    pub converged: bool,
}

/// Maximises under `equalities` on the coordinates that `report` gives.
///
/// `start` and `options` are in working coordinates, and `start` should nearly meet the equalities.
pub fn maximise_where(
    objective: &dyn Objective,
    report: Reporting<'_>,
    equalities: &[Constraint],
    start: &[f64],
    options: &Options,
) -> Result<Held, Error> {
    let movers = Vec::from_iter(equalities.iter().map(|equality| movers(report, equality, start)));
    let hold_at = |working: &[f64]| {
        let reported = report(working);
        equalities.iter().all(|equality| gap(equality, &reported).abs() < UNMOVED)
    };
    // Where one parameter decides each equality, holding those takes a single climb.
    if movers.iter().all(|own| own.len() == 1) && hold_at(start) {
        let mut options = options.clone();
        let fixed = |j: usize| Constraint::bound(start.len(), j, start[j], start[j]);
        options.constraints.extend(movers.iter().map(|own| fixed(own[0])));
        let found = maximise(objective, start, &options)?;
        if hold_at(&found.theta) {
            let converged = matches!(found.status, Status::Converged | Status::Singular);
            return Ok(Held { working: found.theta, value: found.value, converged });
        }
    }
    let mut augmented = Augmented::new(objective, report, equalities.iter().zip(movers), start);
    let (mut working, mut round) = (start.to_vec(), 0);
    loop {
        round += 1;
        let solution = maximise(&augmented, &working, options)?;
        let (reported, mut value) = (report(&solution.theta), solution.value);
        let mut met = true;
        for penalty in &mut augmented.penalties {
            let gap = gap(penalty.equality, &reported);
            penalty.multiplier += penalty.stiffness * gap;
            value -= 0.5 * penalty.stiffness * gap * gap;
            met &= penalty.stiffness * gap * gap < f64::max(1e-9, STIFFNESS * options.enough);
        }
        working = solution.theta;
        let reached = matches!(solution.status, Status::Converged | Status::Singular);
        if met || !reached || round == ROUNDS {
            return Ok(Held { working, value, converged: met && reached });
        }
    }
}

fn gap(equality: &Constraint, reported: &[f64]) -> f64 {
    dot(&equality.weights, reported) - equality.lower
}

/// The parameters that an equality depends on, as a long step in each shows.
fn movers(report: Reporting<'_>, equality: &Constraint, start: &[f64]) -> Vec<usize> {
    let here = gap(equality, &report(start));
    let step = 0.1 * start.iter().fold(1.0, |size: f64, value| size.max(value.abs()));
    let stays = |j: usize| (gap(equality, &report(&nudged(start, j, step))) - here).abs() < UNMOVED;
    (0..start.len()).filter(|&j| !stays(j)).collect()
}

struct Augmented<'a> {
    objective: &'a dyn Objective,
    report: Reporting<'a>,
    penalties: Vec<Penalty<'a>>,
}

struct Penalty<'a> {
    equality: &'a Constraint,
    movers: Vec<usize>,
    multiplier: f64,
    stiffness: f64,
}

impl Penalty<'_> {
    fn normal(&self, report: Reporting<'_>, working: &[f64]) -> Vec<f64> {
        let placed = |mut all: Vec<f64>, own: &[f64]| {
            self.movers.iter().zip(own).for_each(|(&j, &value)| all[j] = value);
            all
        };
        let form = |own: &[f64]| {
            vec![dot(&self.equality.weights, &report(&placed(working.to_vec(), own)))]
        };
        let slopes = jacobian(&form, &Vec::from_iter(self.movers.iter().map(|&j| working[j])));
        placed(vec![0.0; working.len()], slopes.as_slice())
    }
}

impl<'a> Augmented<'a> {
    fn new(
        objective: &'a dyn Objective,
        report: Reporting<'a>,
        equalities: impl Iterator<Item = (&'a Constraint, Vec<usize>)>,
        start: &[f64],
    ) -> Self {
        let Sums { gradient, information, .. } = objective.evaluate(start, Order::Hessian);
        let information = information.or_else(|| information_at(objective, start));
        let penalty = |(equality, movers)| {
            let free = Penalty { equality, movers, multiplier: 0.0, stiffness: 0.0 };
            let normal = free.normal(report, start);
            let (length, curvature) = (
                dot(&normal, &normal),
                information.as_ref().map_or(0.0, |matrix| matrix.quadratic_form(&normal)),
            );
            // Beside a boundary the objective hardly changes, and a stiff penalty would allow only tiny steps.
            let slope = (dot(&gradient, &gradient) / length).sqrt();
            let stiffness = STIFFNESS * (curvature.abs() / length.powi(2)).max(slope).max(1e-8);
            Penalty { multiplier: dot(&gradient, &normal) / length, stiffness, ..free }
        };
        Self { objective, report, penalties: equalities.map(penalty).collect() }
    }

    /// Adds `pull` times the Hessian of a penalty's gap.
    fn add_bend(
        &self,
        penalty: &Penalty<'_>,
        working: &[f64],
        (pull, normal): (f64, &[f64]),
        information: &mut Matrix,
    ) {
        let here = (self.report)(working);
        for j in (0..working.len()).filter(|&j| normal[j] != 0.0) {
            let step = 30.0 * spacing(self.report, working, &here, j);
            let beside = penalty.normal(self.report, &nudged(working, j, step));
            for i in 0..working.len() {
                let half = 0.5 * pull * (beside[i] - normal[i]) / step;
                information[(i, j)] += half;
                information[(j, i)] += half;
            }
        }
    }
}

impl Objective for Augmented<'_> {
    fn dimension(&self) -> usize {
        self.objective.dimension()
    }

    fn evaluate(&self, working: &[f64], order: Order) -> Sums {
        let mut sums = self.objective.evaluate(working, order);
        for penalty in
            self.penalties.iter().filter(|_| working.iter().all(|value| value.is_finite()))
        {
            let gap = gap(penalty.equality, &(self.report)(working));
            sums.value -= gap * (penalty.multiplier + 0.5 * penalty.stiffness * gap);
            if sums.gradient.is_empty() {
                continue;
            }
            let (pull, normal) = (
                penalty.multiplier + penalty.stiffness * gap,
                penalty.normal(self.report, working),
            );
            axpy(-pull, &normal, &mut sums.gradient);
            if let Some(information) = &mut sums.information {
                information.add_outer(penalty.stiffness, &normal, &normal);
                self.add_bend(penalty, working, (pull, &normal), information);
            }
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Minus half the squared distance from (3, 4).
    struct Bowl;

    impl Objective for Bowl {
        fn dimension(&self) -> usize {
            2
        }

        fn evaluate(&self, theta: &[f64], _: Order) -> Sums {
            let gradient = vec![3.0 - theta[0], 4.0 - theta[1]];
            Sums { value: -0.5 * dot(&gradient, &gradient), gradient, information: None }
        }
    }

    #[test]
    fn an_equality_on_one_parameter_holds_it_exactly() {
        let logarithm = |theta: &[f64]| vec![theta[1].ln()];
        let level = [Constraint::equality(vec![1.0], 2f64.ln())];
        let held =
            maximise_where(&Bowl, &logarithm, &level, &[1.0, 2.0], &Options::default()).unwrap();
        assert!(held.converged && held.working[1] == 2.0 && (held.value + 2.0).abs() < 1e-12);
    }

    #[test]
    fn the_nearest_point_of_a_circle_is_found() {
        let radius = |theta: &[f64]| vec![theta[0].hypot(theta[1])];
        let circle = [Constraint::equality(vec![1.0], 1.0)];
        let held =
            maximise_where(&Bowl, &radius, &circle, &[1.0, 0.0], &Options::default()).unwrap();
        assert!(held.converged && (held.value + 8.0).abs() < 1e-8);
        assert!((held.working[0] - 0.6).abs() < 1e-5 && (held.working[1] - 0.8).abs() < 1e-5);
    }
}
