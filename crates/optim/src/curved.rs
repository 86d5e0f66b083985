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
    let sole = equalities.iter().map(|equality| sole_parameter(report, equality, start));
    if let Some(sole) = sole.collect::<Option<Vec<usize>>>() {
        let mut options = options.clone();
        let fixed = |j: usize| Constraint::bound(start.len(), j, start[j], start[j]);
        options.constraints.extend(sole.into_iter().map(fixed));
        let found = maximise(objective, start, &options)?;
        if equalities.iter().all(|equality| holds(report, equality, &found.theta)) {
            let converged = matches!(found.status, Status::Converged | Status::Singular);
            return Ok(Held { working: found.theta, value: found.value, converged });
        }
    }
    let mut augmented = Augmented::new(objective, report, equalities, start);
    let (mut working, mut round) = (start.to_vec(), 0);
    loop {
        round += 1;
        let solution = maximise(&augmented, &working, options)?;
        let (reported, mut value) = (report(&solution.theta), solution.value);
        let mut met = true;
        for penalty in &mut augmented.penalties {
            let gap = penalty.gap(&reported);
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

/// The parameter that alone decides an equality which `start` meets. Holding it takes one climb.
fn sole_parameter(report: Reporting<'_>, equality: &Constraint, start: &[f64]) -> Option<usize> {
    let moves =
        |&j: &usize| !holds(report, equality, &nudged(start, j, 0.01 * start[j].abs().max(0.01)));
    let sole = (0..start.len()).find(moves).filter(|_| holds(report, equality, start))?;
    (sole + 1..start.len()).all(|j| !moves(&j)).then_some(sole)
}

fn holds(report: Reporting<'_>, equality: &Constraint, working: &[f64]) -> bool {
    (dot(&equality.weights, &report(working)) - equality.lower).abs() < UNMOVED
}

struct Augmented<'a> {
    objective: &'a dyn Objective,
    report: Reporting<'a>,
    penalties: Vec<Penalty<'a>>,
}

struct Penalty<'a> {
    equality: &'a Constraint,
    multiplier: f64,
    stiffness: f64,
}

impl Penalty<'_> {
    fn gap(&self, reported: &[f64]) -> f64 {
        dot(&self.equality.weights, reported) - self.equality.lower
    }

    fn normal(&self, report: Reporting<'_>, working: &[f64]) -> Vec<f64> {
        jacobian(&|working| vec![dot(&self.equality.weights, &report(working))], working).row(0)
    }
}

impl<'a> Augmented<'a> {
    fn new(
        objective: &'a dyn Objective,
        report: Reporting<'a>,
        equalities: &'a [Constraint],
        start: &[f64],
    ) -> Self {
        let Sums { gradient, information, .. } = objective.evaluate(start, Order::Hessian);
        let information = information.or_else(|| information_at(objective, start));
        let penalty = |equality: &'a Constraint| {
            let free = Penalty { equality, multiplier: 0.0, stiffness: 0.0 };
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
        Self { objective, report, penalties: equalities.iter().map(penalty).collect() }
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
            let gap = penalty.gap(&(self.report)(working));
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
