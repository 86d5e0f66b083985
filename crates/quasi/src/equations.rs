//! The estimating equations D' inverse(V) (y - mu) = 0, summed over groups.
//!
//! Each row of the design is scaled by the mean's slope over its standard deviation, and each
//! group is then whitened by its working correlation. What is left is least squares.

use std::ops::Range;

use loglik_blocks::{BLOCK_ROWS, Buffer, blocks, fold};
use loglik_families::Derivatives;
use loglik_likelihood::{Loaded, Problem};
use loglik_linalg::{Block, Matrix, dot};
use loglik_optim::{Equations, Update};

use crate::moments::{Nuisance, Working};

/// The equations, with the residuals and nuisance values of the last [`refresh`](Equations::refresh).
pub(crate) struct GroupEquations<'a> {
    problem: &'a Problem,
    working: &'a Working,
    frequency: Option<&'a [f64]>,
    /// The coefficients that the constraints leave free.
    free: usize,
    /// Each row's slope of the mean, and its residual, over the root of its variance function.
    standardised: Buffer<[f64; 2]>,
    pub(crate) nuisance: Nuisance,
}

/// Some groups' whitened rows: the design's columns, then the residuals.
struct Whitened {
    values: Matrix,
    /// Each group's rows of `values`.
    groups: Vec<Range<usize>>,
}

impl Whitened {
    /// The product of two columns over one group's rows.
    fn product(&self, rows: &Range<usize>, i: usize, j: usize) -> f64 {
        dot(&self.values.column(i)[rows.clone()], &self.values.column(j)[rows.clone()])
    }
}

impl<'a> GroupEquations<'a> {
    pub(crate) fn new(
        problem: &'a Problem,
        working: &'a Working,
        frequency: Option<&'a [f64]>,
        free: usize,
    ) -> Self {
        Self {
            problem,
            working,
            frequency,
            free,
            standardised: Vec::new().into(),
            nuisance: Nuisance::default(),
        }
    }

    fn standardise(&self, theta: &[f64]) -> Buffer<[f64; 2]> {
        let Problem { family, predictors, observed, .. } = self.problem;
        Buffer::build(predictors.rows(), |start, out: &mut [[f64; 2]]| {
            let (mut loaded, mut mean, mut variance) =
                (Loaded::default(), Derivatives::default(), [0.0; BLOCK_ROWS]);
            for rows in blocks(start..start + out.len()) {
                let (response, variance) =
                    (observed.rows().slice(rows.clone()), &mut variance[..rows.len()]);
                predictors.load(rows.clone(), theta, &mut loaded);
                family.mean(&loaded.eta(), response.weight, 1, &mut mean);
                family.variance(&loaded.eta(), response.weight, variance);
                for (row, out) in out[rows.start - start..rows.end - start].iter_mut().enumerate() {
                    let residual = response.y[row] - mean.value()[row];
                    let certain = variance[row] == 0.0 && residual.abs() < f64::MIN_POSITIVE;
                    *out = if certain {
                        [0.0; 2]
                    } else {
                        [mean.first(0)[row], residual].map(|x| x / variance[row].sqrt())
                    };
                }
            }
        })
    }

    /// Each group's score in a column, as `adjust` leaves it given a way to the group's share of the
    /// information. None if that fails for a group.
    pub(crate) fn scores(
        &self,
        adjust: impl Fn(Vec<f64>, &dyn Fn() -> Matrix) -> Option<Vec<f64>> + Sync,
    ) -> Option<Matrix> {
        let width = self.dimension();
        let of_groups = |whitened: &Whitened| {
            let mut scores = Vec::with_capacity(width * whitened.groups.len());
            for rows in &whitened.groups {
                let score = (0..width).map(|j| whitened.product(rows, j, width)).collect();
                let share = || Matrix::from_fn(width, width, |i, j| whitened.product(rows, i, j));
                scores.extend(adjust(score, &share)?);
            }
            Some(scores)
        };
        let scores = self.fold(of_groups, |left, right| {
            let mut left = left?;
            left.extend(right?);
            Some(left)
        })??;
        Some(Matrix::from_fn(width, self.working.layout.groups().count(), |j, group| {
            scores[group * width + j]
        }))
    }

    /// Visits the groups in order, some at a time. None if a working correlation is impossible.
    fn fold<S: Send>(
        &self,
        visit: impl Fn(&Whitened) -> S + Sync,
        merge: impl Fn(S, S) -> S + Sync,
    ) -> Option<S> {
        let groups = self.working.layout.groups();
        let per_block =
            (BLOCK_ROWS * groups.count() / self.problem.predictors.rows().max(1)).max(1);
        let leaf = |range: Range<usize>| {
            let mut block = Block::default();
            let runs = range
                .clone()
                .step_by(per_block)
                .map(|first| first..range.end.min(first + per_block));
            let mut visited =
                runs.map(|run| self.whiten(run, &mut block).map(|whitened| visit(&whitened)));
            let first = visited.next()??;
            visited.try_fold(first, |so_far, next| Some(merge(so_far, next?)))
        };
        fold(groups.count(), (groups.count() / 32).max(16 * per_block), leaf, |left, right| {
            Some(merge(left?, right?))
        })
    }

    fn whiten(&self, run: Range<usize>, block: &mut Block) -> Option<Whitened> {
        let Working { layout, structure, .. } = self.working;
        let (groups, standardised): (_, &[[f64; 2]]) = (layout.groups(), &self.standardised);
        let first = groups.range(run.start).start;
        let rows = &groups.items()[first..groups.range(run.end - 1).end];
        self.problem.predictors.design(0).gather(rows, block);
        let weight = |row: u32| {
            (self.frequency.map_or(1.0, |all| all[row as usize]) / self.nuisance.dispersion).sqrt()
        };
        let scaled = |which: usize| {
            rows.iter().map(move |&row| standardised[row as usize][which] * weight(row))
        };

        let (mut values, slopes) = (block.to_matrix(), scaled(0).collect::<Vec<f64>>());
        let width = values.columns();
        (0..width).for_each(|j| {
            values.column_mut(j).iter_mut().zip(&slopes).for_each(|(x, slope)| *x *= slope)
        });
        values.reshape(rows.len(), width + 1);
        values
            .column_mut(width)
            .iter_mut()
            .zip(scaled(1))
            .for_each(|(out, residual)| *out = residual);
        let mut ranges = Vec::with_capacity(run.len());
        for group in run {
            let own = groups.range(group);
            structure
                .correlation(&self.nuisance.correlations, &layout.sites(groups.get(group)))?
                .whiten(&mut values, own.start - first);
            ranges.push(own.start - first..own.end - first);
        }
        Some(Whitened { values, groups: ranges })
    }
}

impl Equations for GroupEquations<'_> {
    fn dimension(&self) -> usize {
        self.problem.predictors.dimension()
    }

    fn refresh(&mut self, theta: &[f64]) -> bool {
        self.standardised = self.standardise(theta);
        let standardised: &[[f64; 2]] = &self.standardised;
        let residuals = Buffer::from_fn(standardised.len(), |row| standardised[row][1]);
        self.nuisance = self.working.estimate(&residuals, self.frequency, self.free);
        self.nuisance.dispersion.is_normal()
    }

    fn update(&self, _: &[f64]) -> Option<Update> {
        let products = self
            .fold(|whitened| whitened.values.transposed_product(&whitened.values), Matrix::plus)?;
        let design: Vec<usize> = (0..self.dimension()).collect();
        let score = products.column(design.len())[..design.len()].to_vec();
        products
            .is_finite()
            .then(|| Update::Scoring { score, sensitivity: products.select(&design, &design) })
    }
}
