//! Symmetric matrices with the pattern of Z'WZ.

use loglik_blocks::{BLOCK_ROWS, blocks, fill};
use loglik_linalg::{Matrix, axpy, dot};

use super::design::Effects;
use super::small::{self, by_width};

/// Z'WZ, for a diagonal W.
#[derive(Clone, Debug)]
pub struct CrossProducts {
    /// The entries of each stage, and last the lower triangle of the core.
    pub(super) stores: Vec<Matrix>,
}

impl Effects {
    /// Z'WZ. The weights may have either sign; without any, they are ones.
    pub fn cross_products(&self, weights: Option<&[f64]>) -> CrossProducts {
        let mut stores = self.pattern.stores();
        let ones = [1.0; BLOCK_ROWS];
        for meeting in &self.pattern.meetings {
            let (earlier, later) =
                (&self.groupings()[meeting.earlier], &self.groupings()[meeting.later]);
            let store = stores[meeting.store].as_mut_slice();
            for rows in blocks(0..self.rows()) {
                let weights = weights.map_or(&ones[..], |weights| &weights[rows.clone()]);
                for i in 0..earlier.width() {
                    for j in 0..later.width() {
                        let store = &mut store[i * meeting.strides.0 + j * meeting.strides.1..];
                        let columns = earlier
                            .column(i, rows.clone())
                            .iter()
                            .zip(later.column(j, rows.clone()));
                        for ((&place, w), (a, b)) in
                            meeting.places[rows.clone()].iter().zip(weights).zip(columns)
                        {
                            store[place as usize] += w * (a * b);
                        }
                    }
                }
            }
        }
        CrossProducts { stores }
    }

    /// z'Az for each row z of the design, where `stores` hold A.
    pub(super) fn quadratic_forms(&self, stores: &[Matrix]) -> Vec<f64> {
        let mut forms = vec![0.0; self.rows()];
        fill(&mut forms, 256 * BLOCK_ROWS, |start, run| {
            for (rows, out) in blocks(start..start + run.len()).zip(run.chunks_mut(BLOCK_ROWS)) {
                for meeting in &self.pattern.meetings {
                    let (earlier, later) =
                        (&self.groupings()[meeting.earlier], &self.groupings()[meeting.later]);
                    let times = if meeting.earlier == meeting.later { 1.0 } else { 2.0 };
                    for i in 0..earlier.width() {
                        for j in 0..later.width() {
                            let shift = i * meeting.strides.0 + j * meeting.strides.1;
                            let store = &stores[meeting.store].as_slice()[shift..];
                            let columns = earlier
                                .column(i, rows.clone())
                                .iter()
                                .zip(later.column(j, rows.clone()));
                            let places = out.iter_mut().zip(&meeting.places[rows.clone()]);
                            for ((out, &place), (a, b)) in places.zip(columns) {
                                *out += times * a * b * store[place as usize];
                            }
                        }
                    }
                }
            }
        });
        forms
    }
}

impl CrossProducts {
    /// Z'WZv for each row v of `vectors`, which has a column for each effect.
    pub fn times(&self, effects: &Effects, vectors: &Matrix) -> Matrix {
        let (pattern, count) = (&effects.pattern, vectors.rows());
        let mut out = Matrix::zeros(count, vectors.columns());
        for (stage, store) in pattern.stages.iter().zip(&self.stores) {
            let (range, run) = (effects.range(stage.grouping), stage.width * count);
            fill(
                &mut out.as_mut_slice()[range.start * count..range.end * count],
                stage.grain() * run,
                |start, groups| {
                    by_width!(stage.width, |width| for (level, own) in
                        (start / run..).zip(groups.chunks_exact_mut(run))
                    {
                        for entry in stage.entries(level) {
                            let (other, values) = (
                                vectors.column(stage.effects[entry] as usize),
                                &store.as_slice()[entry * width..][..width],
                            );
                            (0..width)
                                .for_each(|j| small::add(values[j], other, &mut own[j * count..]));
                        }
                    });
                },
            );
            for (level, first) in range.step_by(stage.width).enumerate() {
                for entry in stage.entries(level).skip(stage.width) {
                    let other = out.column_mut(stage.effects[entry] as usize);
                    (first..)
                        .zip(store.column(entry))
                        .for_each(|(own, value)| small::add(*value, vectors.column(own), other));
                }
            }
        }
        self.add_core_times(effects, vectors, &mut out);
        out
    }

    fn add_core_times(&self, effects: &Effects, vectors: &Matrix, out: &mut Matrix) {
        let (pattern, core) = (&effects.pattern, &self.stores[self.stores.len() - 1]);
        let (offset, size) = (pattern.core_offset, pattern.core_size);
        for row in 0..vectors.rows() {
            let vector: Vec<f64> =
                (offset..offset + size).map(|effect| vectors[(row, effect)]).collect();
            let mut product = vec![0.0; size];
            for &grouping in &pattern.core {
                let (range, width) =
                    (effects.range(grouping), effects.groupings()[grouping].width());
                let (first, end) = (range.start - offset, range.end - offset);
                for j in first..end {
                    // A grouping meets itself only in the blocks on the diagonal.
                    let (top, column) = (j - (j - first) % width, core.column(j));
                    product[j] += small::inner(width, &column[top..], &vector[top..]);
                    product[j] += dot(&column[end..], &vector[end..]);
                    axpy(vector[j], &column[end..], &mut product[end..]);
                }
            }
            product.iter().enumerate().for_each(|(j, value)| out[(row, offset + j)] += value);
        }
    }

    /// The entry on the diagonal for one column of a grouping, in each of its groups.
    pub(crate) fn diagonal(&self, effects: &Effects, grouping: usize, column: usize) -> Vec<f64> {
        let entry = |level| own_block(effects, &self.stores, grouping, level)(column, column);
        (0..effects.groupings()[grouping].levels).map(entry).collect()
    }
}

/// Reads one group's block on the diagonal.
pub(super) fn own_block<'a>(
    effects: &Effects,
    stores: &'a [Matrix],
    grouping: usize,
    level: usize,
) -> impl Fn(usize, usize) -> f64 + use<'a> {
    let pattern = &effects.pattern;
    let (store, top, left) =
        match pattern.stages.iter().position(|stage| stage.grouping == grouping) {
            Some(stage) => (stage, 0, pattern.stages[stage].entries(level).start),
            None => {
                let first =
                    pattern.offsets[grouping] + level * effects.groupings()[grouping].width();
                (pattern.stages.len(), first - pattern.core_offset, first - pattern.core_offset)
            }
        };
    move |i, j| stores[store][(top + i, left + j)]
}
