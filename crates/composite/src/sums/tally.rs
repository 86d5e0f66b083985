//! Carries the derivatives of pairs over to `theta`.
//!
//! They are first gathered by row, so that products with the design cost as much as for independent
//! rows, however many partners each has.

use loglik_correlation::Pair;
use loglik_distributions::Expansion;
use loglik_linalg::{Block, Matrix};
use loglik_optim::{Order, Sums};

use super::terms::RHO;

/// Running sums over the pairs within one window of rows.
pub(super) struct Tally<'a> {
    pub(super) design: &'a Block,
    pub(super) order: Order,
    pub(super) value: f64,
    /// The slopes in the coordinates after the coefficients.
    pub(super) gradient: Vec<f64>,
    /// The second derivatives among those coordinates.
    pub(super) hessian: Matrix,
    /// The slope in each row's predictor.
    pub(super) slopes: Vec<f64>,
    /// The second derivative in each row's predictor.
    pub(super) bends: Vec<f64>,
    /// In each row's column, the derivatives of its slope in `theta`. For the coefficients these are
    /// through its later partners only, which symmetry completes.
    pub(super) mixed: Matrix,
}

impl<'a> Tally<'a> {
    pub(super) fn new(design: &'a Block, dimension: usize, order: Order) -> Self {
        let (rows, size) =
            if order == Order::Hessian { (design.rows(), dimension) } else { (0, 0) };
        Self {
            design,
            order,
            value: 0.0,
            gradient: vec![0.0; dimension],
            hessian: Matrix::zeros(size, size),
            slopes: vec![0.0; design.rows()],
            bends: vec![0.0; rows],
            mixed: Matrix::zeros(size, rows),
        }
    }

    /// Adds `times` the term of two rows of the window. The index of `pair` counts within `theta`.
    #[inline(always)]
    pub(super) fn add<const N: usize>(
        &mut self,
        rows: [usize; 2],
        (term, coordinates): &(Expansion<N>, [usize; N]),
        pair: &Pair,
        times: f64,
    ) {
        self.value += times * term.value;
        if self.order == Order::Value {
            return;
        }
        let spread = |out: &mut [f64], factor: f64, by_variable: &[f64; N]| {
            for k in 0..pair.count {
                out[pair.index + k] += factor * by_variable[RHO] * pair.first[k];
            }
            for variable in RHO + 1..N {
                out[coordinates[variable]] += factor * by_variable[variable];
            }
        };
        spread(&mut self.gradient, times, &term.first);
        for a in 0..2 {
            self.slopes[rows[a]] += times * term.first[a];
        }
        if self.order == Order::Gradient {
            return;
        }
        for a in 0..2 {
            self.bends[rows[a]] += times * term.second[a][a];
            spread(self.mixed.column_mut(rows[a]), times, &term.second[a]);
        }
        self.add_row(rows[0], times * term.second[0][1], rows[1]);
        for variable in RHO + 1..N {
            spread(self.hessian.column_mut(coordinates[variable]), times, &term.second[variable]);
        }
        for k in 0..pair.count {
            let column = self.hessian.column_mut(pair.index + k);
            spread(column, times * pair.first[k], &term.second[RHO]);
            for l in 0..pair.count {
                column[pair.index + l] += times * term.first[RHO] * pair.second[k][l];
            }
        }
    }

    /// Adds a multiple of the design's row `other` to the mixed derivatives of `row`.
    #[inline(always)]
    pub(super) fn add_row(&mut self, row: usize, factor: f64, other: usize) {
        self.design.add_row(other, factor, self.mixed.column_mut(row));
    }

    /// The sums, for a design of `width` coefficients.
    pub(super) fn finish(mut self, width: usize) -> Sums {
        self.design.add_transposed_times(&self.slopes, &mut self.gradient[..width]);
        let information = (self.order == Order::Hessian).then(|| {
            let (rows, dimension) = (self.design.rows(), self.gradient.len());
            (0..rows).for_each(|row| self.add_row(row, 0.5 * self.bends[row], row));
            let mut half = Matrix::zeros(dimension, dimension);
            self.design.add_transposed_product(&self.mixed.transpose(), 0..rows, &mut half);
            let entry = |i, j| -(self.hessian[(i, j)] + (half[(i, j)] + half[(j, i)]));
            Matrix::from_fn(dimension, dimension, entry)
        });
        Sums { value: self.value, gradient: self.gradient, information }
    }
}
