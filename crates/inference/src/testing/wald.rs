//! Wald's statistic: how far the estimate is from a hypothesis, in its own standard errors.

use loglik_likelihood::Result;
use loglik_linalg::{Cholesky, Matrix, dot};

use super::Test;
use super::equations::Equations;
use super::restrictions::normalise;
use super::terms::TermHypothesis;
use crate::Inference;
use crate::inference::refused;

/// A form that keeps less than this share of its variance, given the earlier ones, repeats them.
const SINGULAR: f64 = 1e-12;

pub(super) fn of_equations(
    inference: &Inference,
    covariance: &Matrix,
    equations: &Equations,
) -> Result<Test> {
    let mut gaps = equations.gaps(&inference.fit.theta)?;
    let difference = match &gaps[..] {
        [only] => Some(inference.summary(only.value, &only.gradient, inference.fit.level)),
        _ => None,
    };
    gaps.iter_mut().for_each(|gap| gap.value /= normalise(&mut gap.gradient));
    let forms = Matrix::from_fn(gaps.len(), covariance.rows(), |i, j| gaps[i].gradient[j]);
    let values: Vec<f64> = gaps.iter().map(|gap| gap.value).collect();
    let test = statistic(inference, covariance, &equations.label, &forms, values);
    test.map(|test| Test { difference, ..test }).ok_or_else(|| {
        refused(
            "this cannot be tested: an equation follows from or contradicts the others or a --constraint, \
             or there are more equations than the clusters can support; leave one out",
        )
    })
}

pub(super) fn of_term(
    inference: &Inference,
    covariance: &Matrix,
    hypothesis: &TermHypothesis,
) -> Option<Test> {
    let rows = |rows: &[Vec<f64>]| Matrix::from_columns(covariance.rows(), rows).transpose();
    let mut forms = rows(&hypothesis.tested);
    if !hypothesis.given.is_empty() {
        // What is tested is the part of each form that is uncorrelated with the given ones.
        let given = rows(&hypothesis.given);
        let shared = given.product(covariance).product_transposed(&forms);
        let slopes = factor(&given, covariance)?.solve_matrix(&shared);
        forms.add_scaled(-1.0, &slopes.transposed_product(&given));
    }
    statistic(inference, covariance, &hypothesis.name, &forms, forms.times(&inference.fit.theta))
}

fn statistic(
    inference: &Inference,
    covariance: &Matrix,
    name: &str,
    forms: &Matrix,
    mut values: Vec<f64>,
) -> Option<Test> {
    factor(forms, covariance)?.forward(&mut values);
    let denominator = inference.denominator(forms);
    let chi_squared = dot(&values, &values) * denominator.map_or(1.0, |found| found.scale);
    let df = denominator.map(|found| found.df);
    Some(Test::new(name.to_owned(), chi_squared, values.len() as f64, df))
}

/// The factor of the covariance of the rows of `forms`; none if it is singular but for rounding.
fn factor(forms: &Matrix, covariance: &Matrix) -> Option<Cholesky> {
    let factor = Cholesky::new(&forms.around(covariance))?;
    let variances = covariance.diagonal();
    let free = |i: usize| {
        let terms =
            variances.iter().enumerate().map(|(j, variance)| forms[(i, j)].powi(2) * variance);
        factor.lower()[(i, i)].powi(2) > SINGULAR * terms.sum::<f64>()
    };
    (0..forms.rows()).all(free).then_some(factor)
}
