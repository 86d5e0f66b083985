//! Sparse linear forms, as many as there are rows, which follow the data to disk.

use std::mem::take;

use loglik_blocks::{Buffer, blocks, fold, joined};

/// The entries that are gathered before they are put away together.
const RUN_ENTRIES: usize = 1 << 20;

/// Consecutive forms that have been put away.
struct Run {
    /// The number of forms before these.
    first: usize,
    indices: Buffer<u32>,
    values: Buffer<f64>,
    ends: Buffer<usize>,
}

/// Forms that are gathered one at a time, and can be read once they are [sealed](Self::seal).
#[derive(Default)]
pub(super) struct Forms {
    runs: Vec<Run>,
    indices: Vec<u32>,
    values: Vec<f64>,
    ends: Vec<usize>,
}

impl Forms {
    /// Adds a form, scaled so that its largest entry is 1.
    pub(super) fn push(&mut self, entries: &[(u32, f64)], sign: f64) {
        let size = entries.iter().fold(0.0, |size: f64, (_, value)| size.max(value.abs()));
        self.indices.extend(entries.iter().map(|&(index, _)| index));
        self.values.extend(entries.iter().map(|&(_, value)| sign * value / size));
        self.ends.push(self.indices.len());
        if self.indices.len() >= RUN_ENTRIES {
            self.seal();
        }
    }

    pub(super) fn seal(&mut self) {
        if !self.ends.is_empty() {
            self.runs.push(Run {
                first: self.len(),
                indices: take(&mut self.indices).into_iter().collect(),
                values: take(&mut self.values).into_iter().collect(),
                ends: take(&mut self.ends).into_iter().collect(),
            });
        }
    }

    pub(super) fn append(mut self, mut other: Self) -> Self {
        self.seal();
        other.seal();
        let before = self.len();
        self.runs
            .extend(other.runs.into_iter().map(|run| Run { first: before + run.first, ..run }));
        self
    }

    pub(super) fn len(&self) -> usize {
        self.runs.last().map_or(0, |run| run.first + run.ends.len())
    }

    /// One form's (coordinate, weight) terms.
    pub(super) fn get(&self, form: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        let run = &self.runs[self.runs.partition_point(|run| run.first <= form) - 1];
        let own = form - run.first;
        let entries = own.checked_sub(1).map_or(0, |before| run.ends[before])..run.ends[own];
        let indices = run.indices[entries.clone()].iter().map(|&index| index as usize);
        indices.zip(run.values[entries].iter().copied())
    }

    /// The terms of each of the forms in `among`.
    pub(super) fn each(
        &self,
        among: &[usize],
    ) -> impl Iterator<Item = impl Iterator<Item = (usize, f64)> + Clone> {
        // Going through `blocks` releases the pages of forms on disk.
        blocks(0..among.len()).flatten().map(|place| self.get(among[place]))
    }

    /// The values at `direction` of the forms in `among` that `keep` accepts.
    pub(super) fn values(
        &self,
        among: &[usize],
        direction: &[f64],
        keep: impl Fn(f64) -> bool + Sync,
    ) -> Vec<(f64, usize)> {
        let leaf = |range: std::ops::Range<usize>| {
            let among = &among[range];
            let values = self.each(among).map(|form| form.map(|(j, x)| x * direction[j]).sum());
            values.zip(among.iter().copied()).filter(|&(value, _)| keep(value)).collect::<Vec<_>>()
        };
        fold(among.len(), 1 << 16, leaf, joined)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_keep_their_numbers_across_runs() {
        let single = |index: u32| {
            let mut forms = Forms::default();
            forms.push(&[(index, 2.0), (index + 1, -4.0)], 1.0);
            forms
        };
        let forms = single(0).append(Forms::default()).append(single(1).append(single(2)));
        let values = forms.values(&[0, 2], &[1.0, 2.0, 4.0, 8.0], |_| true);
        assert_eq!((forms.len(), values), (3, vec![(-1.5, 0), (-6.0, 2)]));
    }
}
