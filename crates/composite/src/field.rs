//! The variance of the score of a normal field, which has no independent groups to measure it by.
//!
//! It is taken under the fitted model. The coefficients' score is linear in the errors, so its
//! variance is computed. The other scores are quadratic, and so uncorrelated with it; their variance
//! is that of a parametric bootstrap.

use loglik_blocks::{Kernel, fold, joined, vectorised};
use loglik_correlation::{Smoothness, SparseField, Structure};
use loglik_linalg::{Block, Matrix, SymmetricEigen, sum};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

use crate::runs::{RUN, Runs};
use crate::sums::{PairedRows, Squares};

/// With 2,000 draws a standard error is good to 1.6%, and with 400 to 3.5%.
const DRAWS: std::ops::RangeInclusive<usize> = 400..=2000;
/// Between those limits, the draws times the pairs.
const BUDGET: usize = 200_000_000;

/// Each task holds a batch of fields, so their number bounds the memory on any machine.
const MOST_TASKS: usize = 8;
/// A task takes as many batches through the pairs at once as have this many sites in all.
const HELD_SITES: usize = 1 << 17;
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
            self.factor.draw(|| rng.sample(StandardNormal))
        };
        let leaf = |numbers: std::ops::Range<usize>| {
            let scores = |held: &[usize]| {
                vectorised(Quadratic(self, &Vec::from_iter(held.iter().copied().map(batch))))
            };
            let held = HELD_SITES.div_ceil(self.rows.pairs.rows());
            Vec::from_iter(numbers).chunks(held).flat_map(scores).collect()
        };
        let batches = fold(draws / LANES, (draws / LANES).div_ceil(MOST_TASKS), leaf, joined);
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

/// The scores of batches of standardised fields in log sigma, the range and the nugget's share, up to constants.
struct Quadratic<'a>(&'a Field<'a>, &'a [Vec<Lanes>]);

impl Kernel for Quadratic<'_> {
    type Output = Vec<[Lanes; 3]>;

    #[inline(always)]
    fn run(self) -> Self::Output {
        let Self(field, batches) = self;
        let (mut all, mut runs) = (vec![[[0.0; LANES]; 3]; batches.len()], field.runs());
        let (smoothness, parameters, margin) =
            (field.smoothness, field.parameters, field.rows.margin);
        // What a pair's squared sum, and its squared difference, add to each score.
        let mut factors = [[[0.0; RUN]; 2]; 3];
        while runs.advance() {
            for k in 0..RUN {
                let pair = smoothness.pair(parameters, runs.squared_distances[k].sqrt());
                let Squares { weights, rates, .. } = Squares::new(margin, 1.0, pair.value);
                for part in 0..2 {
                    factors[0][part][k] = 2.0 * weights[part];
                    factors[1][part][k] = -weights[part] * rates[part] * pair.first[0];
                    factors[2][part][k] = -weights[part] * rates[part] * pair.first[1];
                }
            }
            for (errors, total) in batches.iter().zip(&mut all) {
                let mut scores = *total;
                for (k, &[row, other]) in (0..RUN).zip(runs.rows()) {
                    let (own, theirs) = (errors[row], errors[other]);
                    for (score, [of_sum, of_gap]) in scores.iter_mut().zip(&factors) {
                        for lane in 0..LANES {
                            let (sum, gap) = (own[lane] + theirs[lane], own[lane] - theirs[lane]);
                            score[lane] += of_sum[k] * (sum * sum) + of_gap[k] * (gap * gap);
                        }
                    }
                }
                *total = scores;
            }
        }
        all
    }
}
