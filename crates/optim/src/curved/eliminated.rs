//! An equality that is solved for a free parameter in which it is linear, such as the log of a scale.

use loglik_linalg::axpy;

use super::Held;
use super::surface::Surface;
use crate::reporting::nudged;
use crate::vector::all_finite;
use crate::{Constraint, Error, Objective, Options, Order, Sums, maximise};

/// The objective on the surface. It is level in the parameter that is solved for.
pub(super) struct Eliminated<'a> {
    objective: &'a dyn Objective,
    surface: &'a Surface<'a>,
    parameter: usize,
    /// The slope of the gap in that parameter.
    slope: f64,
}

impl<'a> Eliminated<'a> {
    pub(super) fn new(
        objective: &'a dyn Objective,
        surface: &'a Surface<'a>,
        start: &[f64],
        constraints: &[Constraint],
    ) -> Option<Self> {
        let is_free =
            |&(j, _): &(usize, f64)| constraints.iter().all(|other| other.weights[j] == 0.0);
        let (parameter, slope) = surface.linear_parameters(start).find(is_free)?;
        Some(Self { objective, surface, parameter, slope })
    }

    pub(super) fn maximise(&self, start: &[f64], options: &Options) -> Result<Held, Error> {
        let (mut options, own) = (options.clone(), start[self.parameter]);
        options.constraints.push(Constraint::bound(start.len(), self.parameter, own, own));
        let held = Held::from(maximise(self, start, &options)?);
        Ok(Held { working: self.solved(&held.working), ..held })
    }

    fn solved(&self, working: &[f64]) -> Vec<f64> {
        nudged(working, self.parameter, -self.surface.gap(working) / self.slope)
    }
}

impl Objective for Eliminated<'_> {
    fn dimension(&self) -> usize {
        self.objective.dimension()
    }

    fn evaluate(&self, working: &[f64], order: Order) -> Sums {
        let (working, j) = (self.solved(working), self.parameter);
        if !all_finite(&working) {
            return Sums::outside();
        }
        let mut sums = self.objective.evaluate(&working, order);
        if sums.gradient.is_empty() {
            return sums;
        }
        let (normal, pull) = (self.surface.normal(&working), sums.gradient[j] / self.slope);
        axpy(-pull, &normal, &mut sums.gradient);
        if let Some(information) = &mut sums.information {
            let (column, own) = (information.column(j).to_vec(), information[(j, j)]);
            information.add_outer(-self.slope.recip(), &normal, &column);
            information.add_outer(-self.slope.recip(), &column, &normal);
            information.add_outer(own / self.slope.powi(2), &normal, &normal);
            self.surface.add_bend(&working, (pull, &normal), information);
            information[(j, j)] = own;
        }
        sums
    }
}
