//! The two climbs: of the penalised likelihood in the coefficients, and of the restricted
//! likelihood in the smoothing parameters and the constants.

use std::sync::{Mutex, MutexGuard, PoisonError};

use loglik_linalg::{Matrix, SymmetricEigen, dot};
use loglik_optim::{Error, Objective, Options, Order, Solution, Sums, maximise};

use super::laplace::{Expansion, Peak, penalised};
use super::rows::{Curvature, Rows};
use super::space::Space;

/// No step of the search changes a logarithm by much more than this. Further on, the restricted
/// likelihood is flat, and a step that lands there does not find its way back.
const LONGEST_STEP: f64 = 3.0;
/// An information below this is rounding error.
const LEAST_INFORMATION: f64 = 1e-12;

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The penalised likelihood as a function of the coefficients.
pub(super) struct Penalised<'a> {
    rows: &'a dyn Rows,
    space: &'a Space,
    penalties: Vec<f64>,
    constants: &'a [f64],
    /// The last pass that brought the information.
    latest: Mutex<Option<Expansion>>,
}

impl<'a> Penalised<'a> {
    pub(super) fn new(rows: &'a dyn Rows, space: &'a Space, arguments: &'a [f64]) -> Self {
        let (penalties, constants) = (space.penalties(arguments), &arguments[space.fixed.len()..]);
        Self { rows, space, penalties, constants, latest: Mutex::new(None) }
    }

    fn point(&self, coefficients: &[f64]) -> Vec<f64> {
        [&coefficients[..self.space.width()], self.constants].concat()
    }

    /// The expansion about these coefficients, which takes no pass if it was the last one made.
    pub(super) fn expand(&self, coefficients: &[f64]) -> Option<Expansion> {
        let (point, mut latest) = (self.point(coefficients), locked(&self.latest));
        if latest.as_ref().is_none_or(|known| known.point != point) {
            let sums = self.rows.sums(&self.space.coordinates(&point), Order::Hessian);
            *latest = Some(Expansion::new(point, self.space.sums(&sums))?);
        }
        latest.clone()
    }

    /// Climbs from the coefficients of `start`. Also gives the expansion at which the climb ended.
    pub(super) fn climb(
        &self,
        start: &[f64],
        tolerance: f64,
    ) -> Result<(Solution, Option<Expansion>), Error> {
        let options = Options { tolerance, ..Options::default() };
        let solution = maximise(self, &start[..self.space.width()], &options)?;
        Ok((solution, locked(&self.latest).clone()))
    }
}

impl Objective for Penalised<'_> {
    fn dimension(&self) -> usize {
        self.space.width()
    }

    fn evaluate(&self, theta: &[f64], order: Order) -> Sums {
        let sums = if order == Order::Hessian {
            let Some(Expansion { value, gradient, information, .. }) = self.expand(theta) else {
                return Sums::outside();
            };
            Sums { value, gradient, information: Some(penalised(&information, &self.penalties)) }
        } else {
            self.space.sums(&self.rows.sums(&self.space.coordinates(&self.point(theta)), order))
        };
        let pulls: Vec<f64> =
            self.penalties.iter().zip(theta).map(|(penalty, x)| penalty * x).collect();
        let gradient = sums.gradient.iter().zip(&pulls).map(|(score, pull)| score - pull).collect();
        Sums { value: sums.value - 0.5 * dot(&pulls, theta), gradient, ..sums }
    }

    fn expected_information(&self, theta: &[f64]) -> Option<Matrix> {
        let information = self
            .rows
            .information(&self.space.coordinates(&self.point(theta)), Curvature::Scoring)?;
        Some(penalised(&self.space.information(&information), &self.penalties))
    }
}

/// The restricted likelihood. Each evaluation starts where the last one's expansion says that the
/// mode has gone.
pub(super) struct Restricted<'a> {
    /// Absent if the first expansion is to stand for the rows throughout.
    rows: Option<&'a dyn Rows>,
    space: &'a Space,
    /// The squared distance from the mode, in standard errors, at which an expansion will do.
    tolerance: f64,
    /// The last expansion, and whether it has its volume.
    latest: Mutex<(Expansion, bool)>,
}

impl<'a> Restricted<'a> {
    pub(super) fn new(
        rows: Option<&'a dyn Rows>,
        space: &'a Space,
        first: Expansion,
        tolerance: f64,
    ) -> Self {
        Self { rows, space, tolerance, latest: Mutex::new((first, false)) }
    }

    pub(super) fn latest(&self) -> Expansion {
        locked(&self.latest).0.clone()
    }

    /// The value and its derivatives, the Hessian being approximate.
    pub(super) fn sums(&self, arguments: &[f64]) -> Option<Sums> {
        let (latest, has_volume) = &mut *locked(&self.latest);
        let forecast = latest.peak(self.space, arguments);
        let is_near = |peak: &Peak| *has_volume && latest.distance(peak) <= 1e-3 * self.tolerance;
        let Some(rows) = self.rows.filter(|_| !forecast.as_ref().is_some_and(is_near)) else {
            let peak = forecast?;
            return Some(latest.restricted(self.space, arguments, &peak, &peak.factor.inverse()));
        };
        let penalised = Penalised::new(rows, self.space, arguments);
        let mut starts = forecast.iter().map(|peak| &peak.point).chain(Some(&latest.point));
        let (mut expansion, peak) =
            starts.find_map(|start| self.mode(&penalised, start, arguments))?;
        let covariance = peak.factor.inverse();
        let mut volume = rows.volume(
            &self.space.coordinates(&expansion.point),
            &self.space.covariance(&covariance),
        )?;
        volume.slope = self.space.gradient(&volume.slope);
        expansion.volume = volume;
        let sums = Some(expansion.restricted(self.space, arguments, &peak, &covariance))
            .filter(Sums::is_finite)?;
        (*latest, *has_volume) = (expansion, true);
        Some(sums)
    }

    /// An expansion at the mode. A forecast is often there already, and then one pass confirms it.
    fn mode(
        &self,
        penalised: &Penalised<'_>,
        start: &[f64],
        arguments: &[f64],
    ) -> Option<(Expansion, Peak)> {
        let first = penalised.expand(start)?;
        if let Some(peak) =
            first.peak(self.space, arguments).filter(|peak| first.distance(peak) <= self.tolerance)
        {
            return Some((first, peak));
        }
        let (solution, last) = penalised.climb(start, self.tolerance).ok()?;
        let last = last.filter(|_| solution.converged())?;
        last.peak(self.space, arguments).map(|peak| (last, peak))
    }
}

impl Objective for Restricted<'_> {
    fn dimension(&self) -> usize {
        self.space.fixed.len() + self.space.constants.len()
    }

    fn evaluate(&self, arguments: &[f64], _: Order) -> Sums {
        self.sums(arguments)
            .and_then(|sums| tempered(sums, &self.space.fixed))
            .unwrap_or_else(Sums::outside)
    }
}

/// Makes the information positive, and adds as much as keeps a step short. What is added vanishes
/// with the gradient, so the convergence stays fast (Mishchenko 2023, SIAM J. Optim. 33).
fn tempered(sums: Sums, fixed: &[Option<f64>]) -> Option<Sums> {
    let information = sums.information.as_ref()?;
    let size = information.rows();
    let is_free = |j: usize| fixed.get(j).is_none_or(Option::is_none);
    let damping = |j: usize| {
        LEAST_INFORMATION + if is_free(j) { sums.gradient[j].abs() / LONGEST_STEP } else { 0.0 }
    };
    let scales: Vec<f64> =
        (0..size).map(|j| (information[(j, j)].abs() + damping(j)).sqrt()).collect();
    let scaled = Matrix::from_fn(size, size, |j, k| information[(j, k)] / (scales[j] * scales[k]));
    let positive = SymmetricEigen::new(&scaled)?.apply(f64::abs);
    let entry = |j: usize, k: usize| {
        positive[(j, k)] * scales[j] * scales[k] + if j == k { damping(j) } else { 0.0 }
    };
    let information = Some(Matrix::from_fn(size, size, entry));
    Some(Sums { information, ..sums })
}
