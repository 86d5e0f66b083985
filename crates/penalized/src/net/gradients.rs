//! The gradient in every column at several points at once, which proves a solution optimal.
//!
//! Reading the whole design is the dear part of a path, so one reading serves a batch of points.

use std::ops::Range;

use loglik_families::Derivatives;
use loglik_likelihood::{Likelihood, Loaded, counted};
use loglik_linalg::{Conditioned, Matrix};

/// For each column of `design`, its gradient at each of the `points` of `likelihood`: of those in the
/// first `penalised` predictors, the steepest.
pub(super) fn gradients(
    design: &Conditioned,
    likelihood: &Likelihood<'_>,
    penalised: usize,
    points: &[Vec<f64>],
) -> Matrix {
    let products = design.crossed_with(&scores(likelihood, penalised, points));
    if penalised == 1 {
        return products;
    }
    Matrix::from_fn(points.len(), design.width(), |point, column| {
        let levels = products.column(column)[point * penalised..][..penalised].iter().copied();
        levels.reduce(|a, b| if b.abs() > a.abs() { b } else { a }).unwrap_or(0.0)
    })
}

/// Each row's derivative, times its frequency, in each of the first `penalised` predictors at each point.
fn scores(likelihood: &Likelihood<'_>, penalised: usize, points: &[Vec<f64>]) -> Matrix {
    let Likelihood { family, predictors, response, frequency, .. } = *likelihood;
    let start = || (Vec::new(), Loaded::default(), Derivatives::default());
    let add = |(blocks, loaded, derivatives): &mut (Vec<Matrix>, Loaded, Derivatives),
               rows: Range<usize>| {
        let (mut scores, mut scratch) =
            (Matrix::zeros(rows.len(), points.len() * penalised), Vec::new());
        predictors.load(rows.clone(), &points[0], loaded);
        for (point, theta) in points.iter().enumerate() {
            predictors.move_to(rows.clone(), theta, loaded);
            family.evaluate(response.slice(rows.clone()), &loaded.eta(), 1, derivatives);
            for k in 0..penalised {
                let own = counted(
                    derivatives.first(k),
                    frequency.map(|all| &all[rows.clone()]),
                    &mut scratch,
                );
                scores.column_mut(point * penalised + k).copy_from_slice(own);
            }
        }
        blocks.push(scores);
    };
    let (blocks, ..) = predictors.pass(false).fold(start, add, |mut left, right| {
        left.0.extend(right.0);
        left
    });
    Matrix::stacked(&blocks, points.len() * penalised)
}
