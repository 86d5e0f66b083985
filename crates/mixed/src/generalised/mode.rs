//! The most likely random effects, given the parameters.
//! Source: Bates, Mächler, Bolker and Walker (2015), Journal of Statistical Software 67(1).

use std::sync::{Arc, Mutex};

use loglik_blocks::{BLOCK_ROWS, blocks};
use loglik_likelihood::{Change, Likelihood, RowBlock};
use loglik_linalg::{Matrix, added, axpy, dot, sum};
use loglik_optim::{Equations, Options, Status, Update, solve_equations};

use crate::effects::{CrossProducts, Effects, Factorisation};

/// The determinant is of the first order in the mode's error, so the mode must be found to about
/// the root of this before the likelihood's gradient can be differenced.
const TOLERANCE: f64 = 1e-19;

/// The mode that was last found, from which the next search starts.
pub(super) type LatestMode = Arc<Mutex<Vec<f64>>>;

/// The rows of a mixed model, and the mode that was last found for them.
pub struct Joint<'a> {
    pub(super) likelihood: Likelihood<'a>,
    pub(super) effects: &'a Effects,
    /// Absent where threads share the rows, since the order of their visits would change digits.
    pub(super) latest: Option<LatestMode>,
}

/// The maximum of the joint density of the responses and the effects.
pub struct Mode<'a> {
    /// The rows, with their coefficients held.
    pub(super) rows: &'a Likelihood<'a>,
    /// The logarithm of that density, without the normal constant.
    pub value: f64,
    /// The effects u, of variance 1.
    pub(super) spherical: &'a [f64],
    /// The effects b = Λu.
    pub effects: &'a [f64],
    /// The gradient of the rows' log-likelihood in b.
    pub score: &'a [f64],
    /// Its observed information in b.
    pub(super) products: &'a CrossProducts,
    pub(super) factorisation: &'a Factorisation<'a>,
}

/// The rows' log-likelihood at some effects, with its gradient in them and each row's curvature.
pub(super) struct RowSums {
    value: f64,
    pub(super) score: Vec<f64>,
    pub(super) weights: Vec<f64>,
}

impl<'a> Joint<'a> {
    /// Joins the rows to their effects.
    pub fn new(likelihood: Likelihood<'a>, effects: &'a Effects) -> Self {
        Self { likelihood, effects, latest: Some(LatestMode::default()) }
    }

    /// The same rows, with every search for the mode starting from zero.
    pub(super) fn forgetful(&self) -> Self {
        Self { latest: None, ..*self }
    }

    /// Finds the mode and lends it to `finish`; none if the parameters are outside the domain.
    pub fn at_mode<T>(
        &self,
        coefficients: &[f64],
        factors: &[Matrix],
        finish: impl Fn(&Mode<'_>) -> T,
    ) -> Option<T> {
        let Likelihood { family, predictors, .. } = self.likelihood;
        let held = predictors.changed(predictors.count(), coefficients, |_| Change::Hold);
        let rows = self.likelihood.with(family, &held);
        let mut search = Search {
            joint: self,
            rows,
            factors,
            finish,
            enough: TOLERANCE,
            next: None,
            found: None,
        };
        let latest = || self.latest.as_ref()?.lock().ok();
        let known = latest().map(|mode| mode.clone()).filter(|mode| !mode.is_empty());
        let mode = known.and_then(|start| search.run(&start));
        let mode = mode.or_else(|| search.run(&vec![0.0; self.effects.size()]))?;
        if let Some(mut latest) = latest() {
            *latest = mode;
        }
        search.found
    }

    /// Evaluates the family on a block whose first predictor gains Zb, frequencies included. Only the third
    /// derivatives that involve that predictor are whole.
    pub(super) fn evaluate(&self, block: &mut RowBlock<'_>, effects: &[f64], order: usize) {
        let first = &mut [0.0; BLOCK_ROWS][..block.rows.len()];
        first.copy_from_slice(block.eta[0]);
        self.effects.add_times(effects, block.rows.clone(), first);
        let mut eta = block.eta.to_vec();
        eta[0] = first;
        self.likelihood.family.kernel(block.response, &eta, order, block.derivatives);
        self.likelihood.family.add_normaliser(
            block.response,
            &eta,
            order.min(2),
            block.derivatives,
        );
        block.derivatives.repeat(block.frequency);
    }

    /// Z'v, for the v that `values` writes for each block of `rows`, which have no coefficients.
    pub(super) fn totals(
        &self,
        rows: &Likelihood<'_>,
        values: impl Fn(&mut RowBlock<'_>, &mut [f64]) + Sync,
    ) -> Vec<f64> {
        let add = |totals: &mut Vec<f64>, mut block: RowBlock<'_>| {
            let out = &mut [0.0; BLOCK_ROWS][..block.rows.len()];
            values(&mut block, out);
            self.effects.add_transposed_times(out, block.rows, totals);
        };
        rows.fold(&[], false, || vec![0.0; self.effects.size()], add, added)
    }

    /// X'WZ, the information that the coefficients share with the effects, from the second
    /// derivatives that `evaluate` writes for each block in turn.
    pub fn shared_information(
        &self,
        coefficients: &[f64],
        mut evaluate: impl FnMut(&mut RowBlock<'_>),
    ) -> Matrix {
        let (predictors, effects) = (self.likelihood.predictors, self.effects);
        let mut shared = Matrix::zeros(predictors.dimension(), effects.size());
        self.each_block(coefficients, |mut block| {
            evaluate(&mut block);
            for k in (0..predictors.count()).filter(|&k| !block.derivatives.is_zero(&[k, 0])) {
                let (design, seconds) = (block.loaded.block(k), block.derivatives.second(k, 0));
                let first = predictors.coordinates(k).start;
                effects.each_entry(block.rows.clone(), |row, effect, z| {
                    design.add_row(row, -seconds[row] * z, &mut shared.column_mut(effect)[first..]);
                });
            }
        });
        shared
    }

    /// Visits the blocks in turn, for sums too large to keep in every thread.
    pub(super) fn each_block(&self, coefficients: &[f64], mut visit: impl FnMut(RowBlock<'_>)) {
        let (mut loaded, mut derivatives) = Default::default();
        for rows in blocks(0..self.effects.rows()) {
            self.likelihood.predictors.load(rows.clone(), coefficients, &mut loaded);
            let (response, eta) = (self.likelihood.response.slice(rows.clone()), &loaded.eta());
            let frequency = self.likelihood.frequency.map(|all| &all[rows.clone()]);
            visit(RowBlock {
                rows,
                loaded: &loaded,
                eta,
                response,
                frequency,
                derivatives: &mut derivatives,
            });
        }
    }

    pub(super) fn row_sums(
        &self,
        rows: &Likelihood<'_>,
        coefficients: &[f64],
        effects: &[f64],
    ) -> RowSums {
        let start = || RowSums { value: 0.0, score: vec![0.0; effects.len()], weights: Vec::new() };
        let add = |sums: &mut RowSums, mut block: RowBlock<'_>| {
            self.evaluate(&mut block, effects, 2);
            sums.value += sum(block.derivatives.value());
            sums.weights.extend(block.derivatives.second(0, 0).iter().map(|second| -second));
            self.effects.add_transposed_times(
                block.derivatives.first(0),
                block.rows,
                &mut sums.score,
            );
        };
        rows.fold(coefficients, false, start, add, |mut left, right| {
            left.weights.extend(right.weights);
            RowSums {
                value: left.value + right.value,
                score: added(left.score, right.score),
                ..left
            }
        })
    }
}

/// Newton's steps on the spherical effects.
struct Search<'a, T, F> {
    joint: &'a Joint<'a>,
    rows: Likelihood<'a>,
    factors: &'a [Matrix],
    finish: F,
    /// The decrement at which a point counts as the mode.
    enough: f64,
    next: Option<Update>,
    found: Option<T>,
}

impl<T, F: Fn(&Mode<'_>) -> T> Search<'_, T, F> {
    fn run(&mut self, start: &[f64]) -> Option<Vec<f64>> {
        let options = Options { tolerance: TOLERANCE, ..Options::default() };
        self.enough = TOLERANCE;
        let solution = solve_equations(self, start, &options).ok()?;
        // Rounding may keep the decrement above the tolerance.
        if self.found.is_none() && matches!(solution.status, Status::Converged | Status::Diverging)
        {
            self.enough = f64::INFINITY;
            self.refresh(&solution.theta);
        }
        self.found.is_some().then_some(solution.theta)
    }
}

impl<T, F: Fn(&Mode<'_>) -> T> Equations for Search<'_, T, F> {
    fn dimension(&self) -> usize {
        self.joint.effects.size()
    }

    fn refresh(&mut self, spherical: &[f64]) -> bool {
        let design = self.joint.effects;
        let effects = &design.transform(self.factors, spherical);
        let RowSums { value, score, mut weights } = self.joint.row_sums(&self.rows, &[], effects);
        if !value.is_finite() {
            return false;
        }
        let mut gradient = design.transposed_transform(self.factors, &score);
        axpy(-1.0, spherical, &mut gradient);
        let products = &design.cross_products(Some(&weights));
        let step = if let Some(factorisation) = &Factorisation::new(design, products, self.factors)
        {
            let step = factorisation.solve(&gradient);
            if dot(&step, &gradient) <= self.enough {
                let value = value - 0.5 * dot(spherical, spherical);
                let mode = Mode {
                    rows: &self.rows,
                    value,
                    spherical,
                    effects,
                    score: &score,
                    products,
                    factorisation,
                };
                self.found = Some((self.finish)(&mode));
            }
            Some(step)
        } else {
            // Away from its mode a density that is not log-concave can curve upwards.
            weights.iter_mut().for_each(|weight| *weight = weight.max(0.0));
            let products = design.cross_products(Some(&weights));
            Factorisation::new(design, &products, self.factors)
                .map(|factor| factor.solve(&gradient))
        };
        self.next = step.map(|step| Update::Step { score: gradient, step });
        true
    }

    fn update(&self, _: &[f64]) -> Option<Update> {
        self.next.clone()
    }

    fn accelerate(&self) -> bool {
        false
    }
}
