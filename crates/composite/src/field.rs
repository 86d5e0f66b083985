//! The variance of the score of a normal field, which has no independent groups to measure it by.
//!
//! It is taken under the fitted model. The coefficients' score is linear in the errors, so its
//! variance is computed. The other scores are quadratic, and so uncorrelated with it; their variance
//! is that of a parametric bootstrap.

use loglik_blocks::{Kernel, fold, vectorised};
use loglik_correlation::{Pair, SparseField};
use loglik_linalg::{Block, Matrix, SymmetricEigen, sum};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

use crate::sums::{PairedRows, square_weights};

/// With 2,000 draws a standard error is good to 1.6%, and with 400 to 3.5%.
const DRAWS: std::ops::RangeInclusive<usize> = 400..=2000;
/// Between those limits, the draws times the pairs.
const BUDGET: usize = 200_000_000;

/// Each task holds a batch of fields, so their number bounds the memory on any machine.
const MOST_TASKS: usize = 8;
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
    factor: SparseField,
}

impl<'a> Field<'a> {
    pub(crate) fn new(rows: &'a PairedRows, theta: &'a [f64]) -> Self {
        let natural = rows.natural(theta);
        let (parameters, pairs) = ([natural[0][0], natural[1][0]], &rows.pairs);
        let factor = SparseField::new(&rows.structure, parameters, &pairs.sites, &pairs.groups);
        Self { rows, theta, parameters, factor }
    }

    /// How many fields are drawn.
    pub(crate) fn draws(rows: &PairedRows) -> usize {
        (BUDGET / rows.pairs.count()).clamp(*DRAWS.start(), *DRAWS.end()).next_multiple_of(LANES)
    }

    /// Columns whose outer products add up to the variance of the score.
    pub(crate) fn scores(&self, seed: u64) -> Option<Matrix> {
        let (width, draws) = (self.rows.width(), Self::draws(self.rows));
        let mut scores = Matrix::zeros(self.theta.len(), width + draws);
        if width > 0 {
            let root = SymmetricEigen::new(&self.of_coefficients())?.apply(|x| x.max(0.0).sqrt());
            scores.set_block(0, 0, &root);
        }
        let batch = |number: usize| {
            let stream = (number as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let mut rng = Pcg64::seed_from_u64(seed ^ stream);
            vectorised(Quadratic(self, &self.factor.draw(|| rng.sample(StandardNormal))))
        };
        let batches = fold(
            draws / LANES,
            (draws / LANES).div_ceil(MOST_TASKS),
            |numbers| Vec::from_iter(numbers.map(batch)),
            |left, right| [left, right].concat(),
        );
        let natural = self.rows.natural(self.theta);
        for (k, slope) in [1.0, natural[0][1], natural[1][1]].into_iter().enumerate() {
            let drawn: Vec<f64> = batches.iter().flat_map(|batch| batch[k]).collect();
            let (mean, scale) = (sum(&drawn) / draws as f64, slope / (draws as f64 - 1.0).sqrt());
            for (draw, score) in drawn.iter().enumerate() {
                scores[(width + k, width + draw)] = (score - mean) * scale;
            }
        }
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
            let vectors = self.pulls(&self.factor.times(&self.pulls(&vectors)));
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
        let columns = fold(width, LANES, batch, |left, right| [left, right].concat());
        let mut variance = Matrix::from_columns(width, &columns);
        variance.mirror_lower();
        variance.scale((-2.0 * self.theta[width]).exp());
        variance
    }

    /// A times `vectors`: the slopes in the rows' predictors, were those the standardised errors.
    fn pulls(&self, vectors: &[Lanes]) -> Vec<Lanes> {
        let mut out = vec![[0.0; LANES]; vectors.len()];
        for row in 0..vectors.len() {
            for other in self.rows.pairs.partners(row) {
                let [of_sum, of_gap] =
                    square_weights(self.rows.margin, 2.0, self.pair(row, other).value);
                for lane in 0..LANES {
                    let (own, theirs) = (vectors[row][lane], vectors[other][lane]);
                    out[row][lane] += of_sum * (own + theirs) + of_gap * (own - theirs);
                    out[other][lane] += of_sum * (own + theirs) - of_gap * (own - theirs);
                }
            }
        }
        out
    }

    #[inline(always)]
    fn pair(&self, row: usize, other: usize) -> Pair {
        let sites = &self.rows.pairs.sites;
        self.rows.structure.pair(&self.parameters, sites.column(row), sites.column(other))
    }
}

/// The scores of standardised fields in log sigma, the range and the nugget's share, up to constants.
struct Quadratic<'a>(&'a Field<'a>, &'a [Lanes]);

impl Kernel for Quadratic<'_> {
    type Output = [Lanes; 3];

    #[inline(always)]
    fn run(self) -> [Lanes; 3] {
        let (Self(field, errors), mut scores) = (self, [[0.0; LANES]; 3]);
        for (row, own) in errors.iter().enumerate() {
            for other in field.rows.pairs.partners(row) {
                let (pair, theirs) = (field.pair(row, other), &errors[other]);
                let [of_sum, of_gap] = square_weights(field.rows.margin, 1.0, pair.value);
                let (together, apart) = (4.0 * of_sum, 4.0 * of_gap);
                for lane in 0..LANES {
                    let (sum, gap) = (own[lane] + theirs[lane], own[lane] - theirs[lane]);
                    let (sums, gaps) = (of_sum * sum * sum, of_gap * gap * gap);
                    let in_rho = sums * together - gaps * apart;
                    scores[0][lane] += 2.0 * (sums + gaps);
                    scores[1][lane] += in_rho * pair.first[0];
                    scores[2][lane] += in_rho * pair.first[1];
                }
            }
        }
        scores
    }
}
