//! Sets of linear restrictions, kept as orthonormal rows.

use std::ops::Range;

use loglik_linalg::{axpy, dot};

/// What is left of a row of length 1 after those before it must pass this to count.
const INDEPENDENT: f64 = 1e-9;

/// Adds to the orthonormal `basis` what each of `rows` has that is new, by Gram and Schmidt.
pub(super) fn extend_orthonormal(
    basis: &mut Vec<Vec<f64>>,
    rows: impl IntoIterator<Item = Vec<f64>>,
) {
    // The rows of a factor with many levels hardly overlap, and then cost next to nothing.
    let mut extents: Vec<Range<usize>> = basis.iter().map(|row| extent(row)).collect();
    for mut row in rows {
        normalise(&mut row);
        let mut own = extent(&row);
        // The second sweep removes what rounding left of the first.
        for (earlier, theirs) in basis.iter().zip(&extents).cycle().take(2 * basis.len()) {
            let shared = own.start.max(theirs.start)..own.end.min(theirs.end);
            if !shared.is_empty() {
                axpy(
                    -dot(&earlier[shared.clone()], &row[shared]),
                    &earlier[theirs.clone()],
                    &mut row[theirs.clone()],
                );
                own = own.start.min(theirs.start)..own.end.max(theirs.end);
            }
        }
        if normalise(&mut row) > INDEPENDENT {
            basis.push(row);
            extents.push(own);
        }
    }
}

/// The places from a row's first entry that is not zero to its last.
fn extent(row: &[f64]) -> Range<usize> {
    let start = row.iter().position(|&x| x != 0.0).unwrap_or(0);
    start..row.iter().rposition(|&x| x != 0.0).map_or(0, |last| last + 1)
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
