//! Sets of linear restrictions, kept as orthonormal rows.

use loglik_linalg::{axpy, dot};

/// What is left of a row of length 1 after those before it must pass this to count.
const INDEPENDENT: f64 = 1e-9;

/// Adds to the orthonormal `basis` what each of `rows` has that is new, by Gram and Schmidt.
pub(super) fn extend_orthonormal(
    basis: &mut Vec<Vec<f64>>,
    rows: impl IntoIterator<Item = Vec<f64>>,
) {
    for mut row in rows {
        normalise(&mut row);
        // The second sweep removes what rounding left of the first.
        for earlier in basis.iter().chain(basis.iter()) {
            let along = dot(earlier, &row);
            if along != 0.0 {
                axpy(-along, earlier, &mut row);
            }
        }
        if normalise(&mut row) > INDEPENDENT {
            basis.push(row);
        }
    }
}

/// Scales a row to length 1, and returns the length that it had.
pub(super) fn normalise(row: &mut [f64]) -> f64 {
    let size = row.iter().fold(f64::MIN_POSITIVE, |size, x| size.max(x.abs()));
    let length = size * row.iter().map(|x| (x / size).powi(2)).sum::<f64>().sqrt();
    if length > 0.0 {
        row.iter_mut().for_each(|x| *x /= length);
    }
    length
}
