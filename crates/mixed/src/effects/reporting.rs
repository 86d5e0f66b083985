//! Between the coordinates in which a solver works and those in which a fit is reported.
//! Source: Nocedal and Wright (2006), Numerical Optimization, 2nd ed., section 17.3.

use loglik_likelihood::{Estimate, Result};
use loglik_linalg::{Matrix, axpy, dot};
use loglik_optim::{Constraint, Objective, Options, Order, Status, Sums, information_at, maximise};

/// The map from working coordinates to reported ones.
pub type Report<'a> = &'a (dyn Fn(&[f64]) -> Vec<f64> + Sync);

/// The penalty's curvature over the objective's; each round divides a constraint's gap by it.
const STIFFNESS: f64 = 100.0;
const ROUNDS: usize = 12;

/// A step in one coordinate that changes no reported one by much.
fn spacing(report: Report<'_>, working: &[f64], here: &[f64], j: usize) -> f64 {
    let gentle = |step: &f64| {
        let changes = report(&moved(working, j, *step)).into_iter().zip(here);
        changes
            .into_iter()
            .all(|(there, here)| (there - here).abs() < 1e-3 * (1.0 + 1e-2 * here.abs()))
    };
    let first = 1e-5 * working[j].abs().max(1e-2);
    std::iter::successors(Some(first), |step| Some(step / 30.0))
        .take(8)
        .find(gentle)
        .unwrap_or(first)
}

fn moved(working: &[f64], j: usize, step: f64) -> Vec<f64> {
    let mut moved = working.to_vec();
    moved[j] += step;
    moved
}

/// The derivatives of the reported coordinates, in rows, by the working ones. `J.around(covariance)`
/// is the delta method.
pub fn jacobian(report: Report<'_>, working: &[f64]) -> Matrix {
    let here = report(working);
    let column = |j: usize| {
        let step = spacing(report, working, &here, j);
        let (up, down) = (moved(working, j, step), moved(working, j, -step));
        let width = up[j] - down[j];
        report(&up)
            .iter()
            .zip(report(&down))
            .map(|(up, down)| (up - down) / width)
            .collect::<Vec<f64>>()
    };
    Matrix::from_columns(here.len(), &(0..working.len()).map(column).collect::<Vec<_>>())
}

/// Maximises under equalities on the reported coordinates, by the augmented Lagrangian.
///
/// `start` and `options` are in working coordinates, and `start` should nearly meet the equalities.
/// The estimate is in reported ones, and its gradient has only the equalities' part. Its working
/// coordinates come with it.
pub(crate) fn climb_where(
    objective: &dyn Objective,
    report: Report<'_>,
    equalities: &[Constraint],
    start: &[f64],
    options: &Options,
) -> Result<(Estimate, Vec<f64>)> {
    let mut augmented = Augmented::new(objective, report, equalities, start);
    let (mut working, mut round) = (start.to_vec(), 0);
    loop {
        round += 1;
        let solution = maximise(&augmented, &working, options)?;
        let (theta, mut value) = (report(&solution.theta), solution.value);
        let (mut met, mut gradient) = (true, vec![0.0; theta.len()]);
        for penalty in &mut augmented.penalties {
            let gap = penalty.gap(&theta);
            penalty.multiplier += penalty.stiffness * gap;
            value -= 0.5 * penalty.stiffness * gap * gap;
            met &= penalty.stiffness * gap * gap < 1e-9;
            axpy(penalty.multiplier, &penalty.equality.weights, &mut gradient);
        }
        let reached = matches!(solution.status, Status::Converged | Status::Singular);
        if met || !reached || round == ROUNDS {
            let (value, gradient) = (Some(value), Some(gradient));
            let estimate =
                Estimate { theta, value, gradient, information: None, converged: met && reached };
            return Ok((estimate, solution.theta));
        }
        working = solution.theta;
    }
}

struct Augmented<'a> {
    objective: &'a dyn Objective,
    report: Report<'a>,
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

    fn normal(&self, report: Report<'_>, working: &[f64]) -> Vec<f64> {
        jacobian(&|working| vec![dot(&self.equality.weights, &report(working))], working).row(0)
    }
}

impl<'a> Augmented<'a> {
    fn new(
        objective: &'a dyn Objective,
        report: Report<'a>,
        equalities: &'a [Constraint],
        start: &[f64],
    ) -> Self {
        let order = if equalities.is_empty() { Order::Value } else { Order::Gradient };
        let gradient = objective.evaluate(start, order).gradient;
        let information =
            if equalities.is_empty() { None } else { information_at(objective, start) };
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
            let beside = penalty.normal(self.report, &moved(working, j, step));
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
