//! A smooth's penalties, in coordinates where all of them are diagonal.
//!
//! A tensor product's penalties are Kronecker products with identities, so the margins'
//! eigenvectors diagonalise them together. Source: Wood (2017), section 5.6.1.

use loglik_linalg::{Matrix, axpy, dot};

use super::Smooth;
use super::spline::Spectrum;
use crate::error::{ErrorKind, Result};

/// The functions that one curve of a smooth is a sum of, and what each costs.
#[derive(Clone, Debug)]
pub struct Penalty {
    /// Each function as coefficients of the curve's columns.
    pub functions: Matrix,
    /// For each margin, the penalty on each function's squared coefficient; zero for the functions
    /// that are straight in that direction.
    pub margins: Vec<Vec<f64>>,
}

impl Smooth {
    /// The penalty of each curve. `totals` holds the sum over the rows of each of the smooth's
    /// columns: unless a number multiplies the curve, every function is made to sum to zero.
    pub fn penalty(&self, totals: &[f64]) -> Result<Penalty> {
        let spectra = self.spectra()?;
        let functions = kronecker(spectra.iter().map(|spectrum| spectrum.functions.clone()));
        let scaled = |(margin, spectrum): (usize, &Spectrum)| {
            let scale = self.row_norm.powi(2) / one_norm(&spectrum.natural.1);
            let along = |(other, own): (usize, &Spectrum)| {
                Matrix::from_fn(own.penalty.len(), 1, |i, _| {
                    if other == margin { scale * own.penalty[i] } else { 1.0 }
                })
            };
            kronecker(spectra.iter().enumerate().map(along)).column(0).to_vec()
        };
        let margins = spectra.iter().enumerate().map(scaled).collect();
        let penalty = Penalty { functions, margins };
        Ok(if self.is_centred() { penalty.centred(totals) } else { penalty })
    }

    fn spectra(&self) -> Result<Vec<Spectrum>> {
        let spectrum = |margin: &super::Margin| {
            margin.spline.spectrum(self.margins.len() > 1).ok_or_else(|| {
                let expr = margin.variable.expr();
                let message = format!(
                    "`{expr}` is too unevenly spread for a smooth; transform it, as with log()"
                );
                expr.error(ErrorKind::Value, message)
            })
        };
        self.margins.iter().map(spectrum).collect()
    }

    /// The greatest absolute row sum of the basis in its natural parameters. mgcv scales a penalty
    /// by its square, and doing the same gives `sp` the same meaning.
    pub(super) fn learn_row_norm(&self, values: &[&[f64]]) -> Result<f64> {
        let bases: Vec<Matrix> =
            self.spectra()?.iter().map(|spectrum| spectrum.natural.0.transpose()).collect();
        let pieces: Vec<_> = self.margins.iter().map(|margin| margin.spline.pieces()).collect();
        let leaf = |rows: std::ops::Range<usize>| {
            let mut natural = Vec::new();
            let mut norm = |margin: usize, row: usize| {
                let (x, basis) = (values[margin][row], &bases[margin]);
                let piece = pieces[margin].locate(x);
                natural.clear();
                natural.resize(basis.rows(), 0.0);
                for (column, value) in (piece..).zip(pieces[margin].values(piece, x)) {
                    axpy(value, basis.column(column), &mut natural);
                }
                natural.iter().map(|x| x.abs()).sum::<f64>()
            };
            rows.map(|row| (0..bases.len()).map(|margin| norm(margin, row)).product())
                .fold(0.0, f64::max)
        };
        Ok(loglik_blocks::fold(values[0].len(), crate::eval::value::GRAIN, leaf, f64::max))
    }
}

impl Penalty {
    /// Drops the constant, and takes each other function's mean from it. B-splines sum to one, so
    /// that takes the mean from each coefficient, and changes no penalty.
    fn centred(mut self, totals: &[f64]) -> Self {
        let width = self.functions.rows();
        let mut weights = vec![0.0; width];
        totals.chunks(width).for_each(|curve| axpy(1.0, curve, &mut weights));
        let count: f64 = weights.iter().sum();
        let centre = |j: usize| {
            let mean = dot(&weights, self.functions.column(j)) / count;
            self.functions.column(j).iter().map(|x| x - mean).collect::<Vec<f64>>()
        };
        self.functions = Matrix::from_columns(
            width,
            &(1..self.functions.columns()).map(centre).collect::<Vec<_>>(),
        );
        self.margins.iter_mut().for_each(|margin| _ = margin.remove(0));
        self
    }
}

/// The Kronecker product, in which the last factor's index varies fastest.
fn kronecker(factors: impl Iterator<Item = Matrix>) -> Matrix {
    factors.fold(Matrix::identity(1), |a, b| {
        let entry = |i: usize, j: usize| {
            a[(i / b.rows(), j / b.columns())] * b[(i % b.rows(), j % b.columns())]
        };
        Matrix::from_fn(a.rows() * b.rows(), a.columns() * b.columns(), entry)
    })
}

fn one_norm(matrix: &Matrix) -> f64 {
    (0..matrix.columns())
        .map(|j| matrix.column(j).iter().map(|x| x.abs()).sum())
        .fold(0.0, f64::max)
}
