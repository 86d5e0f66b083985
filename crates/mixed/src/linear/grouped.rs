//! A block diagonal V with correlated errors, summed over the patterns of its units.

use std::sync::Arc;

use loglik_blocks::{Buffer, fold};
use loglik_correlation::{Layout, Structure};
use loglik_likelihood::Result;
use loglik_linalg::Matrix;

use super::block::Block;
use super::data::Data;
use super::marginal::{Factored, Marginal, Point, column};
use super::patterns::{Pattern, Source};
use crate::effects::{Conditional, Effects, Entry};

/// A task should outlast the waking of a thread; in operations.
const LEAST_TASK: f64 = 1e6;
/// The values that Kenward and Roger's adjustment holds at once for one pattern.
const MOST_VALUES: usize = 1 << 22;

/// Correlated errors, with or without random effects.
pub(super) struct Grouped {
    data: Arc<Data>,
    effects: Option<Arc<Effects>>,
    entries: Vec<Entry>,
    structure: Structure,
    patterns: Vec<Pattern>,
    cost: f64,
}

impl Grouped {
    pub(super) fn new(
        data: Arc<Data>,
        (effects, entries): (Option<Arc<Effects>>, Vec<Entry>),
        (layout, structure): (&Layout, Structure),
        (count, units): (usize, &[u32]),
    ) -> Result<Self> {
        let patterns =
            Source { data: &data, layout, effects: effects.as_deref() }.patterns(count, units)?;
        let dense = matches!(structure, Structure::Unstructured { .. } | Structure::Spatial { .. });
        let cost = |pattern: &Pattern| {
            let matrices: f64 =
                pattern.sites.iter().map(|sites| (sites.columns() as f64).powi(3)).sum();
            let width =
                (pattern.data.columns() + pattern.design.columns() + structure.dimension() + 5)
                    as f64;
            2e4 + pattern.data.rows() as f64 * width * width + if dense { matrices } else { 0.0 }
        };
        Ok(Self {
            cost: patterns.iter().map(cost).sum(),
            data,
            effects,
            entries,
            structure,
            patterns,
        })
    }

    fn grain(&self) -> usize {
        self.patterns.len().div_ceil(((self.cost / LEAST_TASK) as usize).clamp(1, 32))
    }
}

impl Marginal for Grouped {
    fn factor(&self, point: &Point) -> Option<Box<dyn Factored + '_>> {
        let width = self.data.width() + 1;
        let leaf = |run: std::ops::Range<usize>| {
            let mut cross = Matrix::zeros(width, width);
            let block =
                |pattern| Block::new(pattern, &self.entries, &self.structure, point, &mut cross);
            Some((self.patterns[run].iter().map(block).collect::<Option<Vec<_>>>()?, cross))
        };
        let (blocks, mut cross) = fold(self.patterns.len(), self.grain(), leaf, |left, right| {
            let ((mut blocks, cross), (more, other)) = (left?, right?);
            blocks.extend(more);
            Some((blocks, cross.plus(other)))
        })?;
        cross.mirror_lower();
        let count =
            self.entries.len() + self.structure.dimension() + point.scales.len().saturating_sub(1);
        Some(Box::new(Solved {
            grouped: self,
            factors: point.factors.clone(),
            blocks,
            cross,
            count,
        }))
    }

    fn cost(&self) -> f64 {
        self.cost
    }
}

struct Solved<'a> {
    grouped: &'a Grouped,
    factors: Vec<Matrix>,
    blocks: Vec<Block<'a>>,
    cross: Matrix,
    /// The number of natural parameters.
    count: usize,
}

impl Solved<'_> {
    /// The sum over the blocks of a matrix of this shape.
    fn sum(
        &self,
        rows: usize,
        columns: usize,
        add: impl Fn(&Block<'_>, &mut Matrix) + Sync,
    ) -> Matrix {
        let leaf = |run: std::ops::Range<usize>| {
            let mut total = Matrix::zeros(rows, columns);
            self.blocks[run].iter().for_each(|block| add(block, &mut total));
            total
        };
        fold(self.blocks.len(), self.grouped.grain(), leaf, Matrix::plus)
    }
}

impl Factored for Solved<'_> {
    fn log_determinant(&self) -> f64 {
        self.blocks.iter().map(|block| block.pattern.units() as f64 * block.log_determinant).sum()
    }

    fn cross(&self) -> &Matrix {
        &self.cross
    }

    fn gradient(&self, root: &Matrix) -> Vec<f64> {
        self.sum(self.count, 1, |block, total| block.add_gradient(root, total.as_mut_slice()))
            .as_slice()
            .to_vec()
    }

    fn average(&self, combination: &[f64]) -> (Matrix, Matrix) {
        let (count, width) = (self.count, combination.len());
        let both = self.sum(count, count + width, |block, total| {
            let changes = block.changes(&block.solved.times(combination));
            let (square, pulls) = total.as_mut_slice().split_at_mut(count * count);
            loglik_linalg::axpy(
                1.0,
                changes.transposed_product(&block.solve(changes.clone())).as_slice(),
                square,
            );
            loglik_linalg::axpy(1.0, changes.transposed_product(&block.solved).as_slice(), pulls);
        });
        (
            Matrix::from_fn(count, count, |i, j| both[(i.max(j), i.min(j))]),
            Matrix::from_fn(width, count, |j, i| both[(i, count + j)]),
        )
    }

    fn sensitivities(&self) -> Vec<Matrix> {
        let width = self.cross.rows();
        let of_column = |j: usize| {
            self.sum(width, self.count, |block, total| {
                total.add_scaled(
                    1.0,
                    &block.solved.transposed_product(&block.changes(block.solved.column(j))),
                );
            })
        };
        let columns: Vec<Matrix> = (0..width).map(of_column).collect();
        (0..self.count)
            .map(|index| Matrix::from_fn(width, width, |i, j| columns[i.min(j)][(i.max(j), index)]))
            .collect()
    }

    fn adjustment(&self, root: &Matrix) -> Matrix {
        let width = self.cross.rows();
        self.sum(width, width, |block, total| {
            let (rows, height) = (block.pattern.rows, block.solved.rows());
            let run = rows * (MOST_VALUES / (rows * width * root.columns().max(1))).max(1);
            for first in (0..height).step_by(run).filter(|_| root.columns() > 0) {
                let along = |j: usize| {
                    block
                        .changes(&block.solved.column(j)[first..height.min(first + run)])
                        .product(root)
                };
                let columns: Vec<Matrix> = (0..width).map(along).collect();
                let columns: Vec<&[f64]> = columns.iter().map(Matrix::as_slice).collect();
                let changes = Matrix::from_columns(columns[0].len(), &columns);
                total.add_scaled(1.0, &changes.transposed_product(&block.solve(changes.clone())));
            }
        })
    }

    fn solve_rows(&self, combination: &[f64]) -> Vec<f64> {
        let data = &self.grouped.data;
        let (residuals, mut out): (Buffer<f64>, _) =
            (data.times(combination), vec![0.0; data.residuals.len()]);
        for block in &self.blocks {
            let members = || {
                block
                    .pattern
                    .members
                    .iter()
                    .map(|&row| (row as usize, data.weight(row as usize).sqrt()))
            };
            let weighted: Vec<f64> = members().map(|(row, root)| root * residuals[row]).collect();
            let solved = block.divided(block.solve(block.divided(column(&weighted))));
            members()
                .zip(solved.as_slice())
                .for_each(|((row, root), value)| out[row] = root * value);
        }
        out
    }

    fn modes(&self, combination: &[f64]) -> Vec<f64> {
        let Some(effects) = &self.grouped.effects else { return Vec::new() };
        let scores = effects.transposed_times(&self.solve_rows(combination));
        effects.transform(&self.factors, &effects.transposed_transform(&self.factors, &scores))
    }

    fn conditional(&self) -> Box<Conditional<'_>> {
        let groupings =
            self.grouped.effects.as_ref().map_or(&[][..], |effects| effects.groupings());
        let mut places: Vec<Vec<(usize, usize)>> =
            groupings.iter().map(|own| vec![(0, 0); own.levels]).collect();
        for (index, Block { pattern, .. }) in self.blocks.iter().enumerate() {
            for unit in pattern.members.chunks_exact(pattern.rows) {
                for group in &pattern.groups {
                    let level = groupings[group.grouping].codes[unit[group.row] as usize];
                    places[group.grouping][level as usize] = (index, group.first);
                }
            }
        }
        Box::new(move |row, (a, b)| {
            let [(block, left), (_, right)] =
                [a, b].map(|own| places[own][groupings[own].codes[row] as usize]);
            self.blocks[block]
                .conditional(left..left + groupings[a].width(), right..right + groupings[b].width())
        })
    }
}
