//! The variance of the score of a normal field, which has no independent groups to measure it by.
//!
//! It is taken under the fitted model. The coefficients' score is linear in the errors, so its
//! variance is computed. The other scores are quadratic, and so uncorrelated with it.

mod quadratic;

use loglik_blocks::{Kernel, fold, joined, vectorised};
use loglik_correlation::{Smoothness, SparseField, Structure};
use loglik_linalg::{Block, Matrix, SymmetricEigen};

use crate::runs::{RUN, Runs};
use crate::sums::{PairedRows, Squares};

/// How many vectors go through the pairs together.
const LANES: usize = 16;
/// One site's value in each of those vectors.
type Lanes = [f64; LANES];

/// A normal field at its estimate.
pub(crate) struct Field<'a> {
    rows: &'a PairedRows,
    theta: &'a [f64],
    /// The range and the nugget's share.
    parameters: [f64; 2],
    smoothness: Smoothness,
    factor: SparseField,
}

impl<'a> Field<'a> {
    pub(crate) fn new(rows: &'a PairedRows, theta: &'a [f64]) -> Option<Self> {
        let Structure::Spatial { smoothness, .. } = rows.structure else { return None };
        let natural = rows.natural(theta);
        let (parameters, pairs) = ([natural[0][0], natural[1][0]], &rows.pairs);
        let factor = SparseField::new(&rows.structure, parameters, &pairs.sites, &pairs.groups);
        Some(Self { rows, theta, parameters, smoothness, factor })
    }

    /// Columns whose outer products add up to the variance of the score.
    pub(crate) fn scores(&self, seed: u64) -> Option<Matrix> {
        let root =
            |variance: Matrix| Some(SymmetricEigen::new(&variance)?.apply(|x| x.max(0.0).sqrt()));
        let (width, mut scores) =
            (self.rows.width(), Matrix::zeros(self.theta.len(), self.theta.len()));
        if width > 0 {
            scores.set_block(0, 0, &root(self.of_coefficients())?);
        }
        scores.set_block(width, width, &root(self.of_parameters(seed))?);
        Some(scores)
    }

    /// With X'Ae / sigma^2 the coefficients' score and R the correlation, X'ARAX / sigma^2.
    fn of_coefficients(&self) -> Matrix {
        let (width, rows) = (self.rows.width(), self.rows.pairs.rows());
        let mut design = Block::default();
        self.rows.mean.design(0).load(0..rows, &mut design);
        let batch = |columns: std::ops::Range<usize>| {
            let mut vectors = vec![[0.0; LANES]; rows];
            for (row, out) in vectors.iter_mut().enumerate() {
                let wanted = design.entries(row).filter(|(j, _)| columns.contains(j));
                wanted.for_each(|(j, x)| out[j - columns.start] += x);
            }
            let vectors =
                vectorised(Pulls(self, &self.factor.times(&vectorised(Pulls(self, &vectors)))));
            let column = |lane: usize| {
                let mut out = vec![0.0; width];
                design.add_transposed_times(
                    &Vec::from_iter(vectors.iter().map(|x| x[lane])),
                    &mut out,
                );
                out
            };
            Vec::from_iter((0..columns.len()).map(column))
        };
        let columns = fold(width, LANES, batch, joined);
        let mut variance = Matrix::from_columns(width, &columns);
        variance.mirror_lower();
        variance.scale((-2.0 * self.theta[width]).exp());
        variance
    }

    fn runs(&self) -> Runs<'_> {
        Runs::new(&self.rows.pairs, 0..self.rows.pairs.rows())
    }
}

/// A times some vectors: the slopes in the rows' predictors, were those the standardised errors.
struct Pulls<'a>(&'a Field<'a>, &'a [Lanes]);

impl Kernel for Pulls<'_> {
    type Output = Vec<Lanes>;

    #[inline(always)]
    fn run(self) -> Vec<Lanes> {
        let Self(field @ &Field { smoothness, parameters, .. }, vectors) = self;
        let (mut out, mut runs) = (vec![[0.0; LANES]; vectors.len()], field.runs());
        let (margin, mut weights) = (field.rows.margin, [[0.0; RUN]; 2]);
        while runs.advance() {
            for k in 0..RUN {
                let rho = smoothness.pair(parameters, runs.squared_distances[k].sqrt()).value;
                [weights[0][k], weights[1][k]] = Squares::new(margin, 2.0, rho).weights;
            }
            for (k, &[row, other]) in (0..RUN).zip(runs.rows()) {
                for (row, other) in [(row, other), (other, row)] {
                    let (own, theirs, mut total) = (vectors[row], vectors[other], out[row]);
                    for lane in 0..LANES {
                        total[lane] += weights[0][k] * (own[lane] + theirs[lane])
                            + weights[1][k] * (own[lane] - theirs[lane]);
                    }
                    out[row] = total;
                }
            }
        }
        out
    }
}
