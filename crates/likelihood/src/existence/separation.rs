//! Decides whether the data are separated, and where each coefficient then goes.
//!
//! Each observation allows some changes of the parameters, as linear conditions. The estimate
//! fails to exist if some direction meets them all and improves the fit of one observation.
//! Source: Albert and Anderson (1984), Biometrika 71; Geyer (2009), Electron. J. Statist. 3.

use loglik_linalg::{Matrix, axpy};
use loglik_optim::Constraint;

use super::cone::Cone;
use super::forms::Forms;
use super::subspace::{denoise, null_space};
use crate::{Divergence, Estimand};

/// The conditions that a method's observations put on a direction of recession.
pub trait Recession {
    /// The sum of aa' over forms a known to vanish along every such direction: the equalities, and
    /// the forms of observations that still pull on the fit at the end of the climb. Leaving forms
    /// out costs only time.
    fn binding_products(&self) -> Matrix;

    /// Gives every form to a [`Conditions`] from `start`, and joins those of parallel tasks.
    fn conditions<'a>(&self, start: &(dyn Fn() -> Conditions<'a> + Sync)) -> Conditions<'a>;
}

/// Collects conditions, restated within the few directions that are still in question.
pub struct Conditions<'a> {
    /// For each coordinate, the directions that move it and by how much.
    moves: &'a [Vec<(u32, f64)>],
    forms: Forms,
    /// For each direction, a running sum and the size of its terms.
    sums: Vec<(f64, f64)>,
    entries: Vec<(u32, f64)>,
}

impl Conditions<'_> {
    /// Requires the form with these (coordinate, weight) terms to be at least, or exactly, zero.
    pub fn push(&mut self, terms: impl Iterator<Item = (usize, f64)>, equality: bool) {
        self.entries.clear();
        for (coordinate, weight) in terms.filter(|&(_, weight)| weight != 0.0) {
            for &(direction, amount) in &self.moves[coordinate] {
                let (sum, size) = &mut self.sums[direction as usize];
                if *size == 0.0 {
                    self.entries.push((direction, 0.0));
                }
                (*sum, *size) = (
                    *sum + weight * amount,
                    *size + (weight * amount).abs().max(f64::MIN_POSITIVE),
                );
            }
        }
        self.entries.retain_mut(|(direction, value)| {
            let (sum, size) = std::mem::take(&mut self.sums[*direction as usize]);
            *value = sum;
            sum.abs() > 1e-9 * size && sum.abs() > 1e-12
        });
        if !self.entries.is_empty() {
            self.forms.push(&self.entries, 1.0);
            if equality {
                self.forms.push(&self.entries, -1.0);
            }
        }
    }

    /// The conditions of both.
    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        Self { forms: self.forms.append(other.forms), ..self }
    }
}

/// The ways in which the parameters can run off while the likelihood rises.
pub struct Separation {
    cone: Cone,
    /// The directions in question, in which the cone is stated.
    candidates: Vec<Vec<f64>>,
    span: Vec<Vec<f64>>,
}

impl Separation {
    /// Finds the separation, if there is one. `theta` is where a climb under `constraints` ended.
    pub fn find(
        recession: &dyn Recession,
        theta: &[f64],
        constraints: &[Constraint],
    ) -> Option<Self> {
        let (pivots, candidates): (Vec<usize>, Vec<_>) =
            null_space(&recession.binding_products(), 1e-10).into_iter().unzip();
        if candidates.is_empty() {
            return None;
        }
        let moving = |coordinate: usize| {
            let amounts =
                candidates.iter().zip(0..).map(|(direction, index)| (index, direction[coordinate]));
            amounts.filter(|&(_, amount)| amount != 0.0).collect()
        };
        let moves: Vec<Vec<(u32, f64)>> = (0..theta.len()).map(moving).collect();
        let sums = vec![(0.0, 0.0); candidates.len()];
        let start = || Conditions {
            moves: &moves,
            forms: Forms::default(),
            sums: sums.clone(),
            entries: Vec::new(),
        };
        let mut conditions = recession.conditions(&start);
        for constraint in constraints {
            let sign = if constraint.lower.is_finite() { 1.0 } else { -1.0 };
            let size = constraint
                .weights
                .iter()
                .fold(f64::MIN_POSITIVE, |size, weight| size.max(weight.abs()));
            let terms = constraint.weights.iter().map(|weight| sign * weight / size).enumerate();
            conditions.push(terms, constraint.lower.is_finite() && constraint.upper.is_finite());
        }

        // A climb that ran off has ended far along the cone.
        let guess: Vec<f64> = pivots.iter().map(|&pivot| theta[pivot]).collect();
        let mut cone = Cone::new(conditions.forms, &guess);
        let gram = cone.tight_products()?;
        let restate = |(_, multiples): (usize, Vec<f64>)| {
            let mut direction = vec![0.0; theta.len()];
            multiples
                .iter()
                .zip(&candidates)
                .for_each(|(&multiple, candidate)| axpy(multiple, candidate, &mut direction));
            denoise(&mut direction);
            direction
        };
        let span: Vec<Vec<f64>> = null_space(&gram, 1e-12).into_iter().map(restate).collect();
        (!span.is_empty()).then_some(Self { cone, candidates, span })
    }

    /// A basis of the directions that the separated observations alone would determine.
    pub fn directions(&self) -> &[Vec<f64>] {
        &self.span
    }

    /// Where a quantity goes on the way to the supremum; none if it has a finite limit.
    pub fn fate(&mut self, estimand: &Estimand) -> Option<Divergence> {
        self.span.iter().find_map(|direction| estimand.rate_along(direction, 1e-7))?;
        let rate = |direction: &Vec<f64>| estimand.rate_along(direction, 1e-9).unwrap_or(0.0);
        let up: Vec<f64> = self.candidates.iter().map(rate).collect();
        let down: Vec<f64> = up.iter().map(|rate| -rate).collect();
        Some(match (self.cone.can_raise(&up), self.cone.can_raise(&down)) {
            (true, false) => Divergence::Up,
            (false, true) => Divergence::Down,
            _ => Divergence::Either,
        })
    }
}
