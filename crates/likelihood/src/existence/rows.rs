//! The conditions that independent rows put on a direction of recession.

use loglik_families::{Derivatives, Form};
use loglik_linalg::{Cholesky, Matrix};
use loglik_optim::{Order, Solution, Status};

use super::{Conditions, Recession, Separation};
use crate::{Likelihood, RowBlock, Summit};

impl Likelihood<'_> {
    /// The separation of the rows, if the climb that ended at `summit` ran into one.
    pub fn separation(&self, summit: &Summit) -> Option<Separation> {
        let Solution { theta, status, information, .. } = &summit.solution;
        // Only a climb that went astray gives cause, so that ordinary fits do not pay for the proof.
        if *status == Status::Converged && !self.has_faded(&information.diagonal()) {
            return None;
        }
        let finished = status.is_at_rest();
        let recession = RowRecession { likelihood: self, theta, finished };
        Separation::find(&recession, theta, &summit.constraints)
    }

    /// Whether some coefficient has lost its curvature. One long step may take it so far that the solver sees no drift.
    fn has_faded(&self, curvatures: &[f64]) -> bool {
        (0..self.predictors.count()).any(|k| {
            let own = curvatures.get(self.predictors.coordinates(k)).unwrap_or_default();
            let most = own.iter().copied().fold(0.0, f64::max);
            own.iter().any(|curvature| *curvature < 1e-12 * most)
        })
    }

    /// Whether the direction of `theta` improves the fit of every row: complete separation.
    pub(crate) fn separates(&self, theta: &[f64]) -> bool {
        let rows = RowRecession { likelihood: self, theta, finished: false };
        let check = |all: &mut bool, block: RowBlock<'_>| {
            rows.each_row(&block, |row, forms| {
                let value = |form: &Form| {
                    form.terms().map(|(k, sign)| sign * block.eta[k][row]).sum::<f64>()
                };
                *all &= forms.iter().all(|form| !form.equality && value(form) > 0.0);
            });
        };
        // Most families hold some predictor in every row, which the first shows without a pass.
        let mut first = Vec::new();
        self.family.recession(self.response.row(0), &mut first);
        first.iter().all(|form| !form.equality)
            && (0..self.predictors.count()).all(|k| self.predictors.offset(k).is_none())
            && self.fold(theta, false, || true, check, |left, right| left && right)
    }
}

/// A likelihood, at the end of a climb.
pub struct RowRecession<'a> {
    /// The rows.
    pub likelihood: &'a Likelihood<'a>,
    /// Where the climb ended.
    pub theta: &'a [f64],
    /// Whether the climb left nothing to gain, so that a row which still pulls is opposed by others.
    pub finished: bool,
}

impl RowRecession<'_> {
    fn each_row(&self, block: &RowBlock<'_>, mut visit: impl FnMut(usize, &[Form])) {
        let mut forms = Vec::new();
        for row in (0..block.rows.len())
            .filter(|&row| block.frequency.is_none_or(|times| times[row] > 0.0))
        {
            self.likelihood.family.recession(block.response.row(row), &mut forms);
            // A limit that is a proper model, as that of no excess zeros is, is a boundary and no failure.
            for form in &mut forms {
                if let (None, Some(k)) = (form.plus, form.minus) {
                    form.equality |= self.likelihood.has_boundary(k, false);
                }
            }
            visit(row, &forms);
        }
    }
}

impl Recession for RowRecession<'_> {
    fn binding_products(&self) -> Matrix {
        let Likelihood { family, predictors, .. } = self.likelihood;
        let sums = self.likelihood.accumulate(self.theta, Order::Hessian, |sums, block| {
            family.evaluate(block.response, block.eta, 2, block.derivatives);
            let mut products = Derivatives::default();
            products.reset(block.rows.len(), predictors.count(), 2);
            let mut pulls = Vec::new();
            self.each_row(&block, |row, forms| {
                multipliers(forms, block.derivatives, row, &mut pulls);
                for (form, pull) in forms.iter().zip(&pulls) {
                    // The squared pull over the curvature is what the row could still gain.
                    let curvature = pairs(form, form)
                        .map(|(k, l, sign)| sign * block.derivatives.second(k, l)[row]);
                    if form.equality
                        || (self.finished
                            && pull * pull > 1e-4 * curvature.sum::<f64>().abs().max(1e-300))
                    {
                        let lower = pairs(form, form).filter(|(k, l, _)| k >= l);
                        lower.for_each(|(k, l, sign)| products.get_mut(&[k, l])[row] -= sign);
                    }
                }
            });
            sums.add_second_derivatives(block.loaded, &products, None);
        });
        sums.information.unwrap_or_default()
    }

    fn conditions<'a>(&self, start: &(dyn Fn() -> Conditions<'a> + Sync)) -> Conditions<'a> {
        let add = |conditions: &mut Conditions<'a>, block: RowBlock<'_>| {
            self.each_row(&block, |row, forms| {
                for form in forms {
                    let terms = form.terms().flat_map(|(k, sign)| {
                        let first = self.likelihood.predictors.coordinates(k).start;
                        block
                            .loaded
                            .block(k)
                            .entries(row)
                            .map(move |(index, value)| (first + index, sign * value))
                    });
                    conditions.push(terms, form.equality);
                }
            });
        };
        self.likelihood.fold(self.theta, false, start, add, Conditions::merge)
    }
}

fn pairs(left: &Form, right: &Form) -> impl Iterator<Item = (usize, usize, f64)> {
    left.terms().flat_map(|(k, a)| right.terms().map(move |(l, b)| (k, l, a * b)))
}

/// Writes a row's score as a sum of multiples of its forms: how hard each of them pulls.
fn multipliers(forms: &[Form], derivatives: &Derivatives, row: usize, pulls: &mut Vec<f64>) {
    pulls.clear();
    pulls.extend(
        forms.iter().map(|form| {
            form.terms().map(|(k, sign)| sign * derivatives.first(k)[row]).sum::<f64>()
        }),
    );
    if forms.len() > 1 {
        let overlap = |i: usize, j: usize| {
            pairs(&forms[i], &forms[j]).filter(|(k, l, _)| k == l).map(|pair| pair.2).sum()
        };
        match Cholesky::new(&Matrix::from_fn(forms.len(), forms.len(), overlap)) {
            Some(factor) => *pulls = factor.solve(pulls),
            None => pulls.fill(0.0),
        }
    }
}
