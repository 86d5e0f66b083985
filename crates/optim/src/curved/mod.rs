//! Equalities that are not linear in the parameters.
//!
//! One climb serves where a parameter can be held, or solved for. Otherwise it takes several.

mod augmented;
mod eliminated;
mod surface;

use crate::reporting::Reporting;
use crate::{Constraint, Error, Objective, Options, Solution, maximise};
use eliminated::Eliminated;
use surface::Surface;

/// A maximum under equalities on reported coordinates.
#[derive(Clone, Debug)]
pub struct Held {
    /// The parameters.
    pub working: Vec<f64>,
    /// The value.
    pub value: f64,
    /// Whether the climb came to rest where the equalities are met.
    pub converged: bool,
}

impl From<Solution> for Held {
    fn from(end: Solution) -> Self {
        Self { converged: end.status.is_at_rest(), working: end.theta, value: end.value }
    }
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
    let surfaces = Vec::from_iter(equalities.iter().map(|own| Surface::new(report, own, start)));
    let contain = |working: &[f64]| surfaces.iter().all(|surface| surface.contains(working));
    // A curvature of the objective is not that of one which has absorbed an equality.
    let absorbed = || Options { curvature: None, ..options.clone() };
    let sole: Option<Vec<usize>> = surfaces.iter().map(Surface::sole_parameter).collect();
    let direct = match (sole.filter(|_| contain(start)), &surfaces[..]) {
        (Some(sole), _) => {
            let mut options = options.clone();
            let fixed = |j: usize| Constraint::bound(start.len(), j, start[j], start[j]);
            options.constraints.extend(sole.into_iter().map(fixed));
            Some(maximise(objective, start, &options)?.into())
        }
        (None, [only]) => Eliminated::new(objective, only, start, &options.constraints)
            .map(|eliminated| eliminated.maximise(start, &absorbed()))
            .transpose()?,
        (None, _) => None,
    };
    match direct.filter(|held| contain(&held.working)) {
        Some(held) => Ok(held),
        None => augmented::maximise_on(objective, &surfaces, start, &absorbed()),
    }
}

#[cfg(test)]
mod tests {
    use loglik_linalg::dot;

    use super::*;
    use crate::{Order, Sums};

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
    fn the_nearest_point_of_a_parabola_is_found_on_it() {
        let height = |theta: &[f64]| vec![2.0 * theta[1] - theta[0] * theta[0]];
        let parabola = [Constraint::equality(vec![1.0], 7.0)];
        let held =
            maximise_where(&Bowl, &height, &parabola, &[3.0, 8.0], &Options::default()).unwrap();
        // The distance is least where x^3 + x = 6.
        let x = held.working[0];
        assert!(held.converged && (x.powi(3) + x - 6.0).abs() < 1e-7);
        assert!((height(&held.working)[0] - 7.0).abs() < 1e-12);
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
