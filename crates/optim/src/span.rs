//! The span of some constraints' normals, which grows one normal at a time.

use loglik_linalg::dot;

/// A unit normal this close to the span of others depends on them.
pub(crate) const DEPENDENT: f64 = 1e-10;

/// An orthonormal basis that grows by Gram-Schmidt.
#[derive(Default)]
pub(crate) struct Span {
    pub vectors: Vec<Vec<f64>>,
    /// The columns of the triangular factor.
    triangle: Vec<Vec<f64>>,
}

impl Span {
    /// The coordinates of `vector` in the basis, and what is left of it.
    pub(crate) fn split(&self, vector: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let mut coordinates = vec![0.0; self.vectors.len()];
        let mut rest = vector.to_vec();
        // A second sweep removes what rounding left of the first.
        for _ in 0..2 {
            for (coordinate, axis) in coordinates.iter_mut().zip(&self.vectors) {
                let share = dot(axis, &rest);
                *coordinate += share;
                rest.iter_mut().zip(axis).for_each(|(x, a)| *x -= share * a);
            }
        }
        (coordinates, rest)
    }

    /// Adds `vector`, unless it depends on the earlier ones.
    pub(crate) fn push(&mut self, vector: &[f64]) {
        let (mut coordinates, rest) = self.split(vector);
        let length = dot(&rest, &rest).sqrt();
        if length > 0.1 * DEPENDENT * dot(vector, vector).sqrt() {
            coordinates.push(length);
            self.triangle.push(coordinates);
            self.vectors.push(rest.iter().map(|x| x / length).collect());
        }
    }

    /// Turns coordinates in the basis into weights of the vectors that were pushed.
    pub(crate) fn weights(&self, mut coordinates: Vec<f64>) -> Vec<f64> {
        for (k, column) in self.triangle.iter().enumerate().rev() {
            coordinates[k] /= column[k];
            for i in 0..k {
                coordinates[i] -= column[i] * coordinates[k];
            }
        }
        coordinates
    }
}
