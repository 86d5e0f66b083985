//! The same random effects on turned columns, which keep the reported coordinates as they are.

use loglik_blocks::Buffer;
use loglik_likelihood::Result;
use loglik_linalg::{Matrix, SymmetricEigen};

use super::{Covariances, Effects};

/// A relative variance, or a ratio of two, beyond which a gradient has lost the digits for differences.
const LOPSIDED: f64 = 1e4;

impl Covariances {
    /// Multiplies the columns of some terms, each given by its place, by an orthogonal matrix.
    pub(crate) fn turned(
        &self,
        effects: &Effects,
        rotations: &[(usize, Matrix)],
    ) -> Result<(Effects, Self)> {
        let (mut groupings, mut covariances) = (effects.groupings().to_vec(), self.clone());
        for (place, rotation) in rotations {
            let term = &mut covariances.terms[*place];
            let old = &effects.groupings()[term.grouping];
            for j in 0..term.width() {
                let weights = || rotation.column(j).iter().zip(term.first..);
                let value =
                    |row| weights().map(|(weight, column)| weight * old.value(column, row)).sum();
                groupings[term.grouping].columns[term.first + j] =
                    Some(Buffer::from_fn(effects.rows(), value));
            }
            term.to_original = term.to_original.product(rotation);
        }
        Ok((Effects::new(groupings)?, covariances))
    }

    /// Whether some term's effects are vast in one direction and far smaller in another.
    pub(crate) fn is_lopsided(&self, working: &[f64]) -> bool {
        self.spectra(working).any(|(_, SymmetricEigen { values, .. })| {
            values[values.len() - 1] > LOPSIDED * values[0].max(1.0)
        })
    }

    /// The principal axes, largest first, of each term that has several effects. Along them a small
    /// part is no difference of large ones, and a covariance of low rank has one Λ only.
    pub(crate) fn axes(&self, working: &[f64]) -> Vec<(usize, Matrix)> {
        let axes = |(place, SymmetricEigen { vectors, .. }): (usize, SymmetricEigen)| {
            let width = vectors.rows();
            (place, Matrix::from_fn(width, width, |i, j| vectors[(i, width - 1 - j)]))
        };
        self.spectra(working).map(axes).collect()
    }

    fn spectra<'a>(&'a self, working: &'a [f64]) -> impl Iterator<Item = (usize, SymmetricEigen)> {
        let several = self.split(working).enumerate().filter(|(_, (term, _))| term.width() > 1);
        several.filter_map(|(place, (term, own))| {
            let factor = term.factor(own);
            Some((place, SymmetricEigen::new(&factor.product_transposed(&factor))?))
        })
    }
}
