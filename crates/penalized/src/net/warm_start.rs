//! Where the climb at the next weight of a path begins.

use super::subset::{Point, Subset};

/// Continues the last solutions to `lambda`, along a parabola where a coordinate has been in use
/// for three of them, and never across zero.
pub(super) fn extrapolated(subset: &Subset, earlier: &[Point], lambda: f64) -> Option<Vec<f64>> {
    let [oldest, older, last] = earlier.last_chunk()?;
    let [a, b, c] = [oldest, older, last].map(|point| (point.lambda / lambda).ln());
    let [at_a, at_b, at_c] = [oldest, older, last].map(|point| subset.narrow(point));
    let ahead = |j: usize| {
        let (before, slope) = ((at_b[j] - at_a[j]) / (b - a), (at_c[j] - at_b[j]) / (c - b));
        let bend = if at_a[j] == 0.0 { 0.0 } else { (slope - before) / (c - a) };
        let value = at_c[j] - c * slope + b * c * bend;
        if subset.factors[j] > 0.0 && value * at_c[j] <= 0.0 { 0.0 } else { value }
    };
    (a > b && b > c && c.is_finite()).then(|| (0..at_c.len()).map(ahead).collect())
}
