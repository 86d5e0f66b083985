//! Solves with a factored A = Λ'Z'WZΛ + I: up the stages, through the core, and down again.

use loglik_blocks::fill;
use loglik_linalg::Matrix;

use super::factorisation::{Factorisation, transform_runs};
use super::small::{self, by_width};

impl Factorisation<'_> {
    /// inverse(A) r, for the spherical effects u with b = Λu.
    pub(crate) fn solve(&self, right: &[f64]) -> Vec<f64> {
        let mut spherical = right.to_vec();
        self.sweep(&mut Matrix::zeros(1, right.len()), Some(&mut spherical));
        spherical
    }

    /// Cv = Λ inverse(A) Λ'v for each row v of `vectors`, which has a column for each effect.
    pub fn covariance_times(&self, mut vectors: Matrix) -> Matrix {
        if vectors.rows() > 0 {
            self.sweep(&mut vectors, None);
        }
        vectors
    }

    /// Solves Au = Λ'v + r. Leaves Λu in place of v, and u in place of r, of which there is one at most.
    fn sweep(&self, vectors: &mut Matrix, mut spherical: Option<&mut [f64]>) {
        let pattern = &self.effects.pattern;
        let feeding = pattern.stages.len() - usize::from(pattern.core_size == 0);
        for (position, stage) in pattern.stages[..feeding].iter().enumerate() {
            by_width!(stage.width, |width| self.pass_up(
                width,
                position,
                vectors,
                spherical.as_deref()
            ));
        }
        self.solve_core(vectors, spherical.as_deref_mut());
        for (position, stage) in pattern.stages.iter().enumerate().rev() {
            let (range, count) = (self.effects.range(stage.grouping), vectors.rows());
            let (own, later) =
                vectors.as_mut_slice()[range.start * count..].split_at_mut(range.len() * count);
            let descend = |start: usize, own: &mut [f64], spherical: Option<&mut [f64]>| {
                let first = (position, start / (stage.width * count));
                by_width!(stage.width, |width| self.pass_down(
                    (width, count),
                    first,
                    own,
                    later,
                    spherical
                ));
            };
            match &mut spherical {
                Some(all) => descend(0, own, Some(&mut all[range])),
                None => fill(own, stage.grain() * stage.width * count, |start, own| {
                    descend(start, own, None)
                }),
            }
        }
    }

    #[inline(always)]
    fn pass_up(
        &self,
        width: usize,
        position: usize,
        vectors: &mut Matrix,
        spherical: Option<&[f64]>,
    ) {
        let (stage, count) = (&self.effects.pattern.stages[position], vectors.rows());
        let (values, offset) =
            (&self.stages[position].values, self.effects.pattern.offsets[stage.grouping]);
        let (mut own, mut unit) = (vec![0.0; width * count], vec![0.0; 2 * width]);
        for level in 0..stage.levels {
            let first = offset + level * width;
            let (given, extra) =
                (&vectors.as_slice()[first * count..], spherical.map(|all| &all[first..]));
            self.solve_group(width, (position, level), given, extra, &mut unit, &mut own);
            for entry in stage.entries(level).skip(width) {
                let other = vectors.column_mut(stage.effects[entry] as usize);
                (0..width)
                    .for_each(|j| small::add(-values[entry * width + j], &own[j * count..], other));
            }
        }
    }

    /// Solves for a stage's groups from the `first` on, given the solution for all `later` effects.
    #[inline(always)]
    fn pass_down(
        &self,
        (width, count): (usize, usize),
        (position, first): (usize, usize),
        groups: &mut [f64],
        later: &[f64],
        mut spherical: Option<&mut [f64]>,
    ) {
        let (stage, values): (_, &[f64]) =
            (&self.effects.pattern.stages[position], &self.stages[position].values);
        let end = self.effects.range(stage.grouping).end;
        let (mut given, mut unit) = (vec![0.0; width * count], vec![0.0; 2 * width]);
        for (level, own) in (first..).zip(groups.chunks_exact_mut(width * count)) {
            given.copy_from_slice(own);
            for entry in stage.entries(level).skip(width) {
                let other = &later[(stage.effects[entry] as usize - end) * count..][..count];
                (0..width).for_each(|j| {
                    small::add(-values[entry * width + j], other, &mut given[j * count..])
                });
            }
            let extra = spherical.as_deref().map(|all| &all[level * width..]);
            self.solve_group(width, (position, level), &given, extra, &mut unit, own);
            if let Some(all) = &mut spherical {
                all[level * width..][..width].copy_from_slice(&unit[..width]);
            }
        }
    }

    /// Solves for one group on its own. With an `extra` right side, u is left at the start of `unit`.
    #[inline(always)]
    fn solve_group(
        &self,
        width: usize,
        (position, level): (usize, usize),
        given: &[f64],
        extra: Option<&[f64]>,
        unit: &mut [f64],
        out: &mut [f64],
    ) {
        let (eliminated, block) = (&self.stages[position], level * width * width);
        let Some(extra) = extra else {
            let (gain, count) = (&eliminated.gains[block..][..width * width], out.len() / width);
            for (i, out) in out.chunks_exact_mut(count).enumerate() {
                out.iter_mut().zip(given).for_each(|(out, given)| *out = gain[i * width] * given);
                (1..width).for_each(|j| small::add(gain[i * width + j], &given[j * count..], out));
            }
            return;
        };
        let factor = &self.factors[self.effects.pattern.stages[position].grouping];
        let (unit, right) = unit.split_at_mut(width);
        small::times(width, factor.as_slice(), given, right);
        small::add(1.0, extra, right);
        small::times(width, &eliminated.inverses[block..], right, unit);
        (0..width).for_each(|i| out[i] = (0..width).map(|j| factor[(i, j)] * unit[j]).sum());
    }

    fn solve_core(&self, vectors: &mut Matrix, spherical: Option<&mut [f64]>) {
        let pattern = &self.effects.pattern;
        let (offset, size) = (pattern.core_offset, pattern.core_size);
        let transform = |matrix: &mut Matrix, transposed: bool| {
            for &index in &pattern.core {
                let (range, factor) = (self.effects.range(index), &self.factors[index]);
                let factor = if transposed { &factor.transpose() } else { factor };
                for j in 0..matrix.columns() {
                    transform_runs(
                        factor,
                        &mut matrix.column_mut(j)[range.start - offset..range.end - offset],
                    );
                }
            }
        };
        let mut right = Matrix::from_fn(size, vectors.rows(), |i, j| vectors[(j, offset + i)]);
        transform(&mut right, true);
        match spherical {
            Some(all) => {
                small::add(1.0, &all[offset..], right.as_mut_slice());
                self.core.forward(right.as_mut_slice());
                self.core.backward(right.as_mut_slice());
                all[offset..].copy_from_slice(right.as_slice());
            }
            None => self.core.solve_in_place(&mut right),
        }
        transform(&mut right, false);
        vectors.set_block(0, offset, &right.transpose());
    }
}
