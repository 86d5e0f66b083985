//! The directions along which some linear forms all vanish.

use loglik_linalg::{Matrix, SymmetricEigen};

/// Entries below this share of a direction's largest are rounding error.
const NOISE: f64 = 1e-9;

/// A basis of the null space of a Gram matrix, and of any directions too near it to tell.
///
/// The basis is in echelon form, so a direction that concerns one level of a factor has one entry.
/// Each direction comes with its pivot: a coordinate at which it is 1 and the others are 0.
pub(super) fn null_space(gram: &Matrix, tolerance: f64) -> Vec<(usize, Vec<f64>)> {
    let size = gram.rows();
    let scale: Vec<f64> =
        gram.diagonal().iter().map(|&entry| if entry > 0.0 { entry.sqrt() } else { 1.0 }).collect();
    let scaled = Matrix::from_fn(size, size, |i, j| gram[(i, j)] / (scale[i] * scale[j]));
    let Some(eigen) = SymmetricEigen::new(&scaled) else { return Vec::new() };
    let null = eigen.values.iter().take_while(|&&value| value <= tolerance).count();
    let direction = |j| {
        eigen.vectors.column(j).iter().zip(&scale).map(|(entry, scale)| entry / scale).collect()
    };
    echelon((0..null).map(direction).collect())
}

/// Gauss-Jordan elimination, pivoting on each direction's largest entry.
fn echelon(mut directions: Vec<Vec<f64>>) -> Vec<(usize, Vec<f64>)> {
    let mut pivots = Vec::new();
    for j in 0..directions.len() {
        let mut own = std::mem::take(&mut directions[j]);
        let pivot =
            (0..own.len()).max_by(|&a, &b| own[a].abs().total_cmp(&own[b].abs())).unwrap_or(0);
        let size = own[pivot];
        own.iter_mut().for_each(|entry| *entry /= size);
        for other in directions.iter_mut().filter(|other| !other.is_empty()) {
            loglik_linalg::axpy(-other[pivot], &own, other);
        }
        directions[j] = own;
        pivots.push(pivot);
    }
    directions.iter_mut().for_each(|direction| denoise(direction));
    pivots.into_iter().zip(directions).collect()
}

pub(super) fn denoise(direction: &mut [f64]) {
    let size = direction.iter().fold(0.0, |size: f64, entry| size.max(entry.abs()));
    direction.iter_mut().filter(|entry| entry.abs() < NOISE * size).for_each(|entry| *entry = 0.0);
}
