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
    // A coordinate that meets no other is decided on sight, which spares a large decomposition.
    let meets = |&j: &usize| (0..size).any(|i| i != j && gram[(i, j)] != 0.0);
    let (joined, alone): (Vec<usize>, Vec<usize>) = (0..size).partition(meets);
    let root = |&j: &usize| if gram[(j, j)] > 0.0 { gram[(j, j)].sqrt() } else { 1.0 };
    let scale: Vec<f64> = joined.iter().map(root).collect();
    let scaled = |i: usize, j: usize| gram[(joined[i], joined[j])] / (scale[i] * scale[j]);
    let scaled = Matrix::from_fn(joined.len(), joined.len(), scaled);
    let Some(eigen) = SymmetricEigen::new(&scaled) else { return Vec::new() };
    let null = eigen.values.iter().take_while(|&&value| value <= tolerance).count();
    let direction = |j| {
        let mut direction = vec![0.0; size];
        (0..joined.len()).for_each(|i| direction[joined[i]] = eigen.vectors[(i, j)] / scale[i]);
        direction
    };
    let unit = |j: usize| (j, (0..size).map(|i| f64::from(i == j)).collect());
    let units = alone.into_iter().filter(|&j| gram[(j, j)] <= 0.0).map(unit);
    echelon((0..null).map(direction).collect()).into_iter().chain(units).collect()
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
