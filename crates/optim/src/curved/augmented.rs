//! Any equalities, by the augmented Lagrangian.
//! Source: Nocedal and Wright (2006), Numerical Optimization, 2nd ed., section 17.3.

use loglik_linalg::{axpy, dot};

use super::Held;
use super::surface::Surface;
use crate::vector::all_finite;
use crate::{Error, Objective, Options, Order, Sums, information_at, maximise};

/// The penalty's curvature over the objective's; each round divides a constraint's gap by it.
const STIFFNESS: f64 = 100.0;
const ROUNDS: usize = 12;

pub(super) fn maximise_on(
    objective: &dyn Objective,
    surfaces: &[Surface<'_>],
    start: &[f64],
    options: &Options,
) -> Result<Held, Error> {
    let mut augmented = Augmented::new(objective, surfaces, start);
    let (mut working, mut round) = (start.to_vec(), 0);
    loop {
        round += 1;
        let (mut held, mut met) = (Held::from(maximise(&augmented, &working, options)?), true);
        for penalty in &mut augmented.penalties {
            let gap = penalty.surface.gap(&held.working);
            penalty.multiplier += penalty.stiffness * gap;
            held.value -= 0.5 * penalty.stiffness * gap * gap;
            let enough = if gap.abs() < 1e-3 { STIFFNESS * options.enough } else { 0.0 };
            met &= penalty.stiffness * gap * gap < enough.max(1e-9);
        }
        if met || !held.converged || round == ROUNDS {
            return Ok(Held { converged: met && held.converged, ..held });
        }
        working = held.working;
    }
}

struct Augmented<'a> {
    objective: &'a dyn Objective,
    penalties: Vec<Penalty<'a>>,
}

struct Penalty<'a> {
    surface: &'a Surface<'a>,
    multiplier: f64,
    stiffness: f64,
}

impl<'a> Augmented<'a> {
    fn new(objective: &'a dyn Objective, surfaces: &'a [Surface<'a>], start: &[f64]) -> Self {
        let Sums { gradient, information, .. } = objective.evaluate(start, Order::Hessian);
        let information = information.or_else(|| information_at(objective, start));
        let penalty = |surface: &'a Surface<'a>| {
            let normal = surface.normal(start);
            let (length, curvature) = (
                dot(&normal, &normal),
                information.as_ref().map_or(0.0, |matrix| matrix.quadratic_form(&normal)),
            );
            // Beside a boundary the objective hardly changes, and a stiff penalty would allow only tiny steps.
            let slope = (dot(&gradient, &gradient) / length).sqrt();
            let stiffness = STIFFNESS * (curvature.abs() / length.powi(2)).max(slope).max(1e-8);
            Penalty { surface, multiplier: dot(&gradient, &normal) / length, stiffness }
        };
        Self { objective, penalties: surfaces.iter().map(penalty).collect() }
    }
}

impl Objective for Augmented<'_> {
    fn dimension(&self) -> usize {
        self.objective.dimension()
    }

    fn evaluate(&self, working: &[f64], order: Order) -> Sums {
        let mut sums = self.objective.evaluate(working, order);
        for &Penalty { surface, multiplier, stiffness } in
            self.penalties.iter().filter(|_| all_finite(working))
        {
            let gap = surface.gap(working);
            sums.value -= gap * (multiplier + 0.5 * stiffness * gap);
            if sums.gradient.is_empty() {
                continue;
            }
            let (pull, normal) = (multiplier + stiffness * gap, surface.normal(working));
            axpy(-pull, &normal, &mut sums.gradient);
            if let Some(information) = &mut sums.information {
                information.add_outer(stiffness, &normal, &normal);
                surface.add_bend(working, (pull, &normal), information);
            }
        }
        sums
    }
}
