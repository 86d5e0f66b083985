//! The same random effects on turned columns, which keep the reported coordinates as they are.

use loglik_blocks::Buffer;
use loglik_likelihood::Result;
use loglik_linalg::{Matrix, SymmetricEigen};

use super::{Covariances, Effects, Term};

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

    /// The principal axes, largest first, of each term whose effects are vast in some direction and
    /// far smaller in another. Along those axes the small part is not a difference of large ones.
    pub(crate) fn lopsided(&self, working: &[f64]) -> Vec<(usize, Matrix)> {
        let axes = |(place, (term, own)): (usize, (&Term, &[f64]))| {
            let (factor, last) = (term.factor(own), term.width() - 1);
            let SymmetricEigen { values, vectors } =
                SymmetricEigen::new(&factor.product_transposed(&factor))?;
            let axes = Matrix::from_fn(term.width(), term.width(), |i, j| vectors[(i, last - j)]);
            (values[last] > LOPSIDED * values[0].max(1.0)).then_some((place, axes))
        };
        self.split(working).enumerate().filter_map(axes).collect()
    }
}
