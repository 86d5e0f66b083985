//! Laplace's approximation for any design of random effects, with its exact gradient.
//!
//! The value is the joint density at the mode, less half of log det A. The determinant moves with
//! the mode, and one solve carries that back to every parameter at once.
//! Source: Skaug and Fournier (2006), Computational Statistics and Data Analysis 51, 699-709.

use loglik_blocks::BLOCK_ROWS;
use loglik_likelihood::{Accumulator, RowBlock};
use loglik_linalg::{Matrix, SymmetricEigen, added};
use loglik_optim::{Objective, Order, Sums};

use super::mode::{Joint, Mode};
use crate::effects::{Covariances, SelectedInverse};

/// The approximate likelihood, in the coefficients and then the entries of Λ.
pub(super) struct Laplace<'a> {
    pub(super) joint: &'a Joint<'a>,
    pub(super) covariances: &'a Covariances,
}

/// What the determinant adds to each row's score.
struct Adjoint<'a> {
    joint: &'a Joint<'a>,
    mode: &'a Mode<'a>,
    inverse: SelectedInverse<'a>,
    /// The conditional variance of each row's first predictor.
    variances: Vec<f64>,
    /// The change in the effects that the determinant pulls for.
    shift: Vec<f64>,
}

impl Objective for Laplace<'_> {
    fn dimension(&self) -> usize {
        self.joint.likelihood.dimension() + self.covariances.dimension()
    }

    fn evaluate(&self, theta: &[f64], order: Order) -> Sums {
        let (coefficients, factors) = self.split(theta);
        let sums = self.joint.at_mode(coefficients, &factors, |mode| Sums {
            value: mode.value - 0.5 * mode.factorisation.log_determinant(),
            gradient: match order {
                Order::Value => Vec::new(),
                _ => self.gradient(coefficients, &factors, mode),
            },
            information: None,
        });
        sums.unwrap_or_else(Sums::outside)
    }

    /// The information of the linear mixed model that matches this one at the mode.
    fn expected_information(&self, theta: &[f64]) -> Option<Matrix> {
        let (coefficients, factors) = self.split(theta);
        self.joint.at_mode(coefficients, &factors, |mode| {
            let mut information = Matrix::zeros(theta.len(), theta.len());
            information.set_block(0, 0, &self.coefficient_information(coefficients, mode));
            let first = coefficients.len();
            information.set_block(first, first, &self.average_information(&factors, mode));
            information
        })
    }
}

impl Laplace<'_> {
    pub(super) fn split<'t>(&self, theta: &'t [f64]) -> (&'t [f64], Vec<Matrix>) {
        let (coefficients, working) = theta.split_at(self.joint.likelihood.dimension());
        (coefficients, self.covariances.factors(working))
    }

    fn gradient(&self, coefficients: &[f64], factors: &[Matrix], mode: &Mode<'_>) -> Vec<f64> {
        let Joint { likelihood, effects, .. } = self.joint;
        let adjoint = Adjoint::new(self.joint, mode);
        let start = || {
            (Accumulator::new(likelihood.predictors, Order::Gradient), vec![0.0; effects.size()])
        };
        let add = |(sums, totals): &mut (Accumulator<'_>, Vec<f64>), mut block: RowBlock<'_>| {
            adjoint.scores(&mut block, |block, k, scores| {
                sums.add_score(block.loaded, k, scores);
                if k == 0 {
                    effects.add_transposed_times(scores, block.rows.clone(), totals);
                }
            });
        };
        let (sums, totals) = likelihood.fold(coefficients, false, start, add, |left, right| {
            (left.0.merge(right.0), added(left.1, right.1))
        });
        let (own, mixed) =
            (effects.outer_sums(mode.score, mode.score), effects.outer_sums(&totals, mode.score));
        let slopes = adjoint.inverse.slopes();
        let in_factor = |g: usize| factor_gradient(&own[g], &mixed[g], &slopes[g], &factors[g]);
        let in_factors: Vec<Matrix> = (0..factors.len()).map(in_factor).collect();
        [sums.finish().gradient, self.covariances.gather(&in_factors)].concat()
    }

    /// The score of each group of the `outermost` grouping, one in each column.
    pub(super) fn scores(&self, theta: &[f64], outermost: usize) -> Option<Matrix> {
        let (coefficients, factors) = self.split(theta);
        let Joint { likelihood, effects, .. } = self.joint;
        let (outer, predictors) = (&effects.groupings()[outermost], likelihood.predictors);
        self.joint.at_mode(coefficients, &factors, |mode| {
            let adjoint = Adjoint::new(self.joint, mode);
            let (mut scores, mut totals) =
                (Matrix::zeros(theta.len(), outer.levels), vec![0.0; effects.size()]);
            self.joint.each_block(coefficients, |mut block| {
                adjoint.scores(&mut block, |block, k, values| {
                    for (row, (&code, value)) in
                        outer.codes[block.rows.clone()].iter().zip(values).enumerate()
                    {
                        let own = &mut scores.column_mut(code as usize)[predictors.coordinates(k)];
                        block.loaded.block(k).add_row(row, *value, own);
                    }
                    if k == 0 {
                        effects.add_transposed_times(values, block.rows.clone(), &mut totals);
                    }
                });
            });
            for (index, factor) in factors.iter().enumerate() {
                self.add_factor_scores(
                    &adjoint,
                    &totals,
                    (index, factor),
                    &outer.codes,
                    &mut scores,
                );
            }
            scores
        })
    }

    fn add_factor_scores(
        &self,
        adjoint: &Adjoint<'_>,
        totals: &[f64],
        (index, factor): (usize, &Matrix),
        outer: &[u32],
        scores: &mut Matrix,
    ) {
        let (grouping, first) =
            (&self.joint.effects.groupings()[index], self.joint.effects.range(index).start);
        let mut parents = vec![0; grouping.levels];
        grouping
            .codes
            .iter()
            .zip(outer)
            .for_each(|(&own, &parent)| parents[own as usize] = parent as usize);
        let Some(eigen) = SymmetricEigen::new(&factor.product_transposed(factor)) else { return };
        let least = 1e-12 * eigen.values[grouping.width() - 1];
        let precision = eigen.apply(|value| if value > least { value.recip() } else { 0.0 });
        for (level, parent) in parents.into_iter().enumerate() {
            let at = first + level * grouping.width();
            let score = &adjoint.mode.score[at..];
            let outer_with = |left: &[f64]| {
                Matrix::from_fn(factor.rows(), factor.rows(), |i, j| left[i] * score[j])
            };
            let mut slope = precision.clone();
            slope.add_scaled(-1.0, &precision.around(&adjoint.inverse.block(index, level)));
            let gradient =
                factor_gradient(&outer_with(score), &outer_with(&totals[at..]), &slope, factor);
            let own = &mut scores.column_mut(parent)[self.joint.likelihood.dimension()..];
            for (score, entry) in own.iter_mut().zip(self.covariances.entries()) {
                if entry.grouping == index {
                    *score += gradient[(entry.row, entry.column)];
                }
            }
        }
    }

    /// X'WX - X'WZ C Z'WX, over all the predictors.
    fn coefficient_information(&self, coefficients: &[f64], mode: &Mode<'_>) -> Matrix {
        let likelihood = &self.joint.likelihood;
        let start = || Accumulator::new(likelihood.predictors, Order::Hessian);
        let add = |sums: &mut Accumulator<'_>, mut block: RowBlock<'_>| {
            self.joint.evaluate(&mut block, mode.effects, 2);
            sums.add_second_derivatives(block.loaded, block.derivatives, None);
        };
        let sums = likelihood.fold(coefficients, true, start, add, Accumulator::merge).finish();
        let mut information = sums.information.unwrap_or_default();
        information
            .add_scaled(-1.0, &explained(&self.shared_information(coefficients, mode), mode));
        information
    }

    /// X'WZ at the mode.
    pub(super) fn shared_information(&self, coefficients: &[f64], mode: &Mode<'_>) -> Matrix {
        self.joint
            .shared_information(coefficients, |block| self.joint.evaluate(block, mode.effects, 2))
    }

    /// The average information of Gilmour, Thompson and Cullis (1995), Biometrics 51, 1440-1450.
    fn average_information(&self, factors: &[Matrix], mode: &Mode<'_>) -> Matrix {
        let effects = self.joint.effects;
        let mut variates = Matrix::zeros(self.covariances.dimension(), effects.size());
        for (j, entry) in self.covariances.entries().enumerate() {
            let factor = &factors[entry.grouping];
            for first in effects.range(entry.grouping).step_by(factor.rows()) {
                variates[(j, first + entry.row)] += mode.spherical[first + entry.column];
                for i in 0..factor.rows() {
                    variates[(j, first + i)] +=
                        factor[(i, entry.column)] * mode.score[first + entry.row];
                }
            }
        }
        let weighted = mode.products.times(effects, &variates);
        let mut information = weighted.product_transposed(&variates);
        information.add_scaled(-1.0, &explained(&weighted, mode));
        information.scale(0.5);
        information
    }
}

impl<'a> Adjoint<'a> {
    fn new(joint: &'a Joint<'a>, mode: &'a Mode<'a>) -> Self {
        let inverse = mode.factorisation.selected_inverse();
        let variances = inverse.row_variances();
        let pull = joint.totals(mode.rows, |block, out| {
            joint.evaluate(block, mode.effects, 3);
            let terms = block.derivatives.third(0, 0, 0).iter().zip(&variances[block.rows.clone()]);
            out.iter_mut()
                .zip(terms)
                .for_each(|(out, (third, variance))| *out = 0.5 * third * variance);
        });
        let shift =
            mode.factorisation.covariance_times(Matrix::from_fn(1, pull.len(), |_, j| pull[j]));
        Self { joint, mode, inverse, variances, shift: shift.as_slice().to_vec() }
    }

    /// Gives `visit` the total derivative of the approximation in each predictor of each row.
    fn scores(
        &self,
        block: &mut RowBlock<'_>,
        mut visit: impl FnMut(&RowBlock<'_>, usize, &[f64]),
    ) {
        self.joint.evaluate(block, self.mode.effects, 3);
        let (shift, scores) = (
            &mut [0.0; BLOCK_ROWS][..block.rows.len()],
            &mut [0.0; BLOCK_ROWS][..block.rows.len()],
        );
        self.joint.effects.add_times(&self.shift, block.rows.clone(), shift);
        let (derivatives, variances) = (&*block.derivatives, &self.variances[block.rows.clone()]);
        for k in 0..derivatives.predictors() {
            let (first, second, third) =
                (derivatives.first(k), derivatives.second(0, k), derivatives.third(0, 0, k));
            for (i, score) in scores.iter_mut().enumerate() {
                *score = first[i] + shift[i] * second[i] + 0.5 * variances[i] * third[i];
            }
            visit(block, k, scores);
        }
    }
}

/// The gradient in Λ, given gg' and hg' for the conditional score g and the total one h in the
/// effects, and the slope of log det A in their covariance.
fn factor_gradient(own: &Matrix, mixed: &Matrix, slope: &Matrix, factor: &Matrix) -> Matrix {
    let entry = |i, j| mixed[(i, j)] + mixed[(j, i)] - own[(i, j)] - slope[(i, j)];
    Matrix::from_fn(factor.rows(), factor.rows(), entry).product(factor)
}

/// VCV', for the conditional covariance C of the effects.
fn explained(vectors: &Matrix, mode: &Mode<'_>) -> Matrix {
    mode.factorisation.covariance_times(vectors.clone()).product_transposed(vectors)
}
