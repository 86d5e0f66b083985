//! One pattern's block of V = SRS + ZGZ', where S holds the times' standard deviations.
//!
//! Everything is divided through by S, which leaves R + ZGZ' with the inverse inverse(R) - EE' by
//! Woodbury's identity. A *tall* matrix stacks units, and has a column for each variable; the same
//! values as a *wide* matrix have the rows of one unit, and are what the operators act on.

use std::ops::Range;

use loglik_correlation::{Correlation, Structure};
use loglik_linalg::{Cholesky, Matrix, axpy, dot};

use super::marginal::Point;
use super::patterns::Pattern;
use crate::effects::Entry;

pub(super) struct Block<'a> {
    pub(super) pattern: &'a Pattern,
    entries: &'a [Entry],
    /// The numbers of the structure's parameters and of the times' own.
    counts: (usize, usize),
    /// Each correlated group, with its first row.
    groups: Vec<(Correlation, usize)>,
    /// The diagonal of inverse(S), or nothing where it is all ones.
    shrink: Vec<f64>,
    random: Option<Random>,
    pub(super) log_determinant: f64,
    /// inverse(V) D, tall.
    pub(super) solved: Matrix,
}

struct Random {
    design: Matrix,
    /// E.
    spread: Matrix,
    /// The transposed root of the effects' conditional covariance.
    conditional: Matrix,
}

impl<'a> Block<'a> {
    /// Factors the block, and adds its part of D' inverse(V) D to `cross`.
    pub(super) fn new(
        pattern: &'a Pattern,
        entries: &'a [Entry],
        structure: &Structure,
        point: &Point,
        cross: &mut Matrix,
    ) -> Option<Self> {
        let (mut groups, mut first) = (Vec::with_capacity(pattern.sites.len()), 0);
        for sites in &pattern.sites {
            groups.push((structure.correlation(&point.parameters, sites)?, first));
            first += sites.columns();
        }
        let shrink: Vec<f64> = pattern
            .times
            .iter()
            .filter_map(|&time| Some(point.scales.get(time as usize)?.recip()))
            .collect();
        let log_determinant = groups.iter().map(|(group, _)| group.log_determinant()).sum::<f64>()
            - 2.0 * shrink.iter().map(|factor| factor.ln()).sum::<f64>();
        let counts = (structure.dimension(), point.scales.len().saturating_sub(1));
        let mut block = Self {
            pattern,
            entries,
            counts,
            groups,
            shrink,
            random: None,
            log_determinant,
            solved: Matrix::default(),
        };
        if !entries.is_empty() {
            block.add_random(&point.factors)?;
        }
        let data = block.divided(pattern.data.clone());
        block.solved = block.solve(data.clone());
        cross.add_scaled(1.0, &data.transposed_product(&block.solved));
        Some(block)
    }

    fn add_random(&mut self, factors: &[Matrix]) -> Option<()> {
        let design = self.divided(self.pattern.design.clone());
        let mut lambda = Matrix::zeros(design.columns(), design.columns());
        self.pattern
            .groups
            .iter()
            .for_each(|group| lambda.set_block(group.first, group.first, &factors[group.grouping]));
        let scaled = design.product(&lambda);
        let solved = self.solve(scaled.clone());
        let mut inner = scaled.transposed_product(&solved);
        (0..inner.rows()).for_each(|j| inner[(j, j)] += 1.0);
        let factor = Cholesky::new(&inner)?;
        let (mut spread, mut conditional) = (solved.transpose(), lambda.transpose());
        factor.forward_matrix(&mut spread);
        factor.forward_matrix(&mut conditional);
        self.log_determinant += factor.log_determinant();
        self.random = Some(Random { design, spread: spread.transpose(), conditional });
        Some(())
    }

    /// inverse(S) times a tall matrix.
    pub(super) fn divided(&self, mut tall: Matrix) -> Matrix {
        if !self.shrink.is_empty() {
            for unit in tall.as_mut_slice().chunks_exact_mut(self.pattern.rows) {
                unit.iter_mut().zip(&self.shrink).for_each(|(value, factor)| *value *= factor);
            }
        }
        tall
    }

    /// inverse(V) times a tall matrix.
    pub(super) fn solve(&self, tall: Matrix) -> Matrix {
        let (height, mut wide) = (tall.rows(), tall.reshaped(self.pattern.rows));
        let shared = self
            .random
            .as_ref()
            .map(|random| random.spread.product(&random.spread.transposed_product(&wide)));
        self.groups.iter().for_each(|(group, first)| group.solve(&mut wide, *first));
        shared.iter().for_each(|shared| wide.add_scaled(-1.0, shared));
        wide.reshaped(height)
    }

    fn correlation_times(&self, mut wide: Matrix) -> Matrix {
        self.groups.iter().for_each(|(group, first)| group.times(&mut wide, *first));
        wide
    }

    /// The conditional covariance of the effects of these columns of Z.
    pub(super) fn conditional(&self, left: Range<usize>, right: Range<usize>) -> Matrix {
        let entry =
            |root: &Matrix, i, j| dot(root.column(left.start + i), root.column(right.start + j));
        Matrix::from_fn(left.len(), right.len(), |i, j| {
            self.random.as_ref().map_or(0.0, |random| entry(&random.conditional, i, j))
        })
    }

    /// The pairs of columns of Z that one entry of G joins.
    fn joined(&self, entry: Entry) -> impl Iterator<Item = (usize, usize)> {
        let groups =
            self.pattern.groups.iter().filter(move |group| group.grouping == entry.grouping);
        groups.flat_map(move |group| {
            let (a, b) = (group.first + entry.row, group.first + entry.column);
            [(a, b), (b, a)].into_iter().take(1 + usize::from(a != b))
        })
    }

    /// Adds the pattern's part of trace(inverse(V) V_i) - trace(F'P_i F).
    pub(super) fn add_gradient(&self, root: &Matrix, out: &mut [f64]) {
        let (units, mut wide) =
            (self.pattern.units() as f64, self.solved.product(root).reshaped(self.pattern.rows));
        let (random_part, rest) = out.split_at_mut(self.entries.len());
        let (own_part, time_part) = rest.split_at_mut(self.counts.0);
        if let Some(random) = &self.random {
            // The trace against -EE' has the form of the other quadratic terms.
            let first = wide.columns();
            wide.reshape(self.pattern.rows, first + random.spread.columns());
            wide.as_mut_slice()[first * self.pattern.rows..].fill(0.0);
            axpy(
                units.sqrt(),
                random.spread.as_slice(),
                &mut wide.as_mut_slice()[first * self.pattern.rows..],
            );
            let (scores, mut solved) =
                (wide.transposed_product(&random.design), random.design.clone());
            self.groups.iter().for_each(|(group, first)| group.solve(&mut solved, *first));
            let term = |(a, b)| {
                units * dot(random.design.column(a), solved.column(b))
                    - dot(scores.column(a), scores.column(b))
            };
            self.entries
                .iter()
                .zip(random_part)
                .for_each(|(entry, out)| *out += self.joined(*entry).map(term).sum::<f64>());
        }
        self.groups
            .iter()
            .for_each(|(group, first)| group.add_gradient(units, &wide, *first, own_part));
        if self.counts.1 > 0 {
            let spread = self.correlation_times(wide.clone());
            for (row, &time) in self.pattern.times.iter().enumerate().filter(|(_, time)| **time > 0)
            {
                let form: f64 =
                    (0..wide.columns()).map(|j| wide[(row, j)] * spread[(row, j)]).sum();
                time_part[time as usize - 1] += 2.0 * (units - form);
            }
        }
    }

    /// V_i times the stacked `values`, in the i-th column of a tall matrix.
    pub(super) fn changes(&self, values: &[f64]) -> Matrix {
        let (rows, units) = (self.pattern.rows, values.len() / self.pattern.rows);
        let wide = Matrix::from_columns(values.len(), &[values]).reshaped(rows);
        let mut out =
            Matrix::zeros(values.len(), self.entries.len() + self.counts.0 + self.counts.1);
        if let Some(random) = &self.random {
            let scores = random.design.transposed_product(&wide);
            for (index, entry) in self.entries.iter().enumerate() {
                let mut moved = Matrix::zeros(scores.rows(), units);
                self.joined(*entry).for_each(|(a, b)| {
                    (0..units).for_each(|unit| moved[(a, unit)] = scores[(b, unit)])
                });
                out.column_mut(index).copy_from_slice(random.design.product(&moved).as_slice());
            }
        }
        let (own_part, time_part) = out.as_mut_slice()[self.entries.len() * values.len()..]
            .split_at_mut(self.counts.0 * values.len());
        self.groups
            .iter()
            .for_each(|(group, first)| group.derivatives_times(&wide, *first, own_part));
        if self.counts.1 > 0 {
            self.add_time_changes(&wide, time_part);
        }
        out
    }

    /// V_i is ER + RE, for the diagonal E that picks one time's rows.
    fn add_time_changes(&self, wide: &Matrix, out: &mut [f64]) {
        let (spread, times) = (self.correlation_times(wide.clone()), &self.pattern.times);
        for (time, out) in (1..)
            .zip(out.chunks_exact_mut(wide.as_slice().len()))
            .filter(|(time, _)| times.contains(time))
        {
            let picked = |values: &Matrix| {
                Matrix::from_fn(values.rows(), values.columns(), |i, j| {
                    if times[i] == time { values[(i, j)] } else { 0.0 }
                })
            };
            out.copy_from_slice(self.correlation_times(picked(wide)).as_slice());
            axpy(1.0, picked(&spread).as_slice(), out);
        }
    }
}
