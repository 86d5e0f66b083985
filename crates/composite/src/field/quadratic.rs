//! The variance of a field's scores in log sigma, the range and the nugget's share, which are quadratic
//! forms in its errors. It is exact for a small field, and otherwise that of a parametric bootstrap.

use loglik_blocks::{Kernel, fold, joined, map, vectorised};
use loglik_linalg::{Matrix, dot, sum};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

use super::{Field, LANES, Lanes};
use crate::runs::RUN;
use crate::sums::{PairedRows, Squares};

/// Up to so many sites, products of whole matrices cost less than draws.
const FEW_SITES: usize = 400;
/// With 2,000 draws a standard error is good to 1.6%, and with 400 to 3.5%.
const DRAWS: std::ops::RangeInclusive<usize> = 400..=2000;
/// Between those limits, the draws times the pairs.
const BUDGET: usize = 200_000_000;

/// Each task holds a batch of fields, so their number bounds the memory on any machine.
const MOST_TASKS: usize = 8;
/// A task takes as many batches through the pairs at once as have this many sites in all.
const HELD_SITES: usize = 1 << 17;

impl Field<'_> {
    /// How many fields are drawn, if any are.
    pub(crate) fn draws(rows: &PairedRows) -> Option<usize> {
        let draws = (BUDGET / rows.pairs.count()).clamp(*DRAWS.start(), *DRAWS.end());
        (rows.pairs.rows() > FEW_SITES).then(|| draws.next_multiple_of(LANES))
    }

    /// The variance, in the fit's coordinates.
    pub(super) fn of_parameters(&self, seed: u64) -> Matrix {
        let variance =
            Self::draws(self.rows).map_or_else(|| self.exact(), |draws| self.drawn(draws, seed));
        let natural = self.rows.natural(self.theta);
        Matrix::from_diagonal(&[1.0, natural[0][1], natural[1][1]]).around(&variance)
    }

    /// What the squared sum and the squared difference of each pair of a run add to each score.
    #[inline(always)]
    fn weigh(&self, squared_distances: &[f64; RUN], factors: &mut [[[f64; RUN]; 2]; 3]) {
        let (smoothness, parameters, margin) = (self.smoothness, self.parameters, self.rows.margin);
        for k in 0..RUN {
            let pair = smoothness.pair(parameters, squared_distances[k].sqrt());
            let Squares { weights, rates, .. } = Squares::new(margin, 1.0, pair.value);
            for part in 0..2 {
                factors[0][part][k] = 2.0 * weights[part];
                factors[1][part][k] = -weights[part] * rates[part] * pair.first[0];
                factors[2][part][k] = -weights[part] * rates[part] * pair.first[1];
            }
        }
    }

    /// The covariance of e'Ae and e'Be is 2 trace(ARBR), for errors with the correlation R.
    pub(crate) fn exact(&self) -> Matrix {
        let (pairs, size) = (&self.rows.pairs, self.rows.pairs.rows());
        let (mut forms, mut runs) = ([(); 3].map(|()| Matrix::zeros(size, size)), self.runs());
        let mut factors = [[[0.0; RUN]; 2]; 3];
        while runs.advance() {
            self.weigh(&runs.squared_distances, &mut factors);
            for (form, [of_sum, of_gap]) in forms.iter_mut().zip(&factors) {
                for (k, &[row, other]) in runs.rows().iter().enumerate() {
                    form[(row, row)] += of_sum[k] + of_gap[k];
                    form[(other, other)] += of_sum[k] + of_gap[k];
                    form[(other, row)] += of_sum[k] - of_gap[k];
                }
            }
        }
        let mut correlation = Matrix::identity(size);
        for (j, end) in pairs.groups.iter().flat_map(|rows| rows.clone().map(|j| (j, rows.end))) {
            for i in j + 1..end {
                let [a, b] = [i, j].map(|row| pairs.sites.column(row));
                correlation[(i, j)] = self.rows.structure.pair(&self.parameters, a, b).value;
            }
        }
        forms.iter_mut().chain([&mut correlation]).for_each(Matrix::mirror_lower);
        let products = map(3, |k| forms[k].product(&correlation));
        let transposed = Vec::from_iter(products.iter().map(Matrix::transpose));
        Matrix::from_fn(3, 3, |k, l| 2.0 * dot(products[k].as_slice(), transposed[l].as_slice()))
    }

    /// The same from so many `draws` of the field.
    pub(crate) fn drawn(&self, draws: usize, seed: u64) -> Matrix {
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
        let centred = [0, 1, 2].map(|k| {
            let drawn: Vec<f64> = batches.iter().flat_map(|batch| batch[k]).collect();
            let mean = sum(&drawn) / draws as f64;
            Vec::from_iter(drawn.iter().map(|score| score - mean))
        });
        Matrix::from_fn(3, 3, |k, l| dot(&centred[k], &centred[l]) / (draws as f64 - 1.0))
    }
}

/// The three scores of batches of standardised fields, up to constants.
struct Quadratic<'a>(&'a Field<'a>, &'a [Vec<Lanes>]);

impl Kernel for Quadratic<'_> {
    type Output = Vec<[Lanes; 3]>;

    #[inline(always)]
    fn run(self) -> Self::Output {
        let Self(field, batches) = self;
        let (mut all, mut runs) = (vec![[[0.0; LANES]; 3]; batches.len()], field.runs());
        let mut factors = [[[0.0; RUN]; 2]; 3];
        while runs.advance() {
            field.weigh(&runs.squared_distances, &mut factors);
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
