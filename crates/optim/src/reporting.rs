//! Between the coordinates in which a solver works and those in which an estimate is reported.

use loglik_linalg::Matrix;

/// The map from working coordinates to reported ones.
pub type Reporting<'a> = &'a (dyn Fn(&[f64]) -> Vec<f64> + Sync);

/// A step in one coordinate that changes no reported one by much.
pub(crate) fn spacing(report: Reporting<'_>, working: &[f64], here: &[f64], j: usize) -> f64 {
    let gentle = |step: &f64| {
        let mut changes = report(&nudged(working, j, *step)).into_iter().zip(here);
        changes.all(|(there, here)| (there - here).abs() < 1e-3 * (1.0 + 1e-2 * here.abs()))
    };
    let first = 1e-5 * working[j].abs().max(1e-2);
    std::iter::successors(Some(first), |step| Some(step / 30.0))
        .take(8)
        .find(gentle)
        .unwrap_or(first)
}

pub(crate) fn nudged(working: &[f64], j: usize, step: f64) -> Vec<f64> {
    let mut nudged = working.to_vec();
    nudged[j] += step;
    nudged
}

/// The derivatives of the reported coordinates, in rows, by the working ones. `J.around(covariance)`
/// is the delta method.
pub fn jacobian(report: Reporting<'_>, working: &[f64]) -> Matrix {
    let here = report(working);
    let column = |j: usize| {
        let step = spacing(report, working, &here, j);
        let (up, down) = (nudged(working, j, step), nudged(working, j, -step));
        let width = up[j] - down[j];
        report(&up)
            .iter()
            .zip(report(&down))
            .map(|(up, down)| (up - down) / width)
            .collect::<Vec<f64>>()
    };
    Matrix::from_columns(here.len(), &(0..working.len()).map(column).collect::<Vec<_>>())
}
