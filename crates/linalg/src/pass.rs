//! One pass over the blocks of a design, or over a sample of them.

use std::ops::Range;

use loglik_blocks::{BLOCK_ROWS, blocks, fold};

/// A sample takes one block in this many.
const SAMPLE_STRIDE: usize = 16;
/// A task should outlast the waking of a thread; in multiply-adds.
const LEAST_TASK: usize = 400_000;
const MOST_TASKS: usize = 32;
/// So many sums get their memory fresh from the system.
pub(crate) const MANY_SUMS: usize = 1 << 20;

/// Which blocks a pass visits, and how they are shared into tasks.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    rows: usize,
    stride: usize,
    row_cost: usize,
    sums: usize,
}

impl Pass {
    /// A pass over every row.
    pub fn over(rows: usize) -> Self {
        Self { rows, stride: 1, row_cost: 64, sums: 0 }
    }

    /// Says what a row costs, in multiply-adds, and how many sums each task keeps.
    pub fn costing(self, row_cost: usize, sums: usize) -> Self {
        Self { row_cost, sums, ..self }
    }

    /// A pass over evenly spaced blocks, if there are rows enough for it to pin `parameters` down.
    pub fn sample(self, parameters: usize) -> Option<Self> {
        let sample = Self { stride: self.stride * SAMPLE_STRIDE, ..self };
        (self.rows / sample.stride >= (30 * parameters).max(8 * BLOCK_ROWS)).then_some(sample)
    }

    /// The number of rows visited.
    pub fn rows(&self) -> usize {
        self.count().checked_sub(1).map_or(0, |last| last * BLOCK_ROWS + self.block(last).len())
    }

    /// Visits the blocks in parallel. Each task begins with `start()`, and results merge in row order.
    pub fn fold<S: Send>(
        &self,
        start: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, Range<usize>) + Sync,
        merge: impl Fn(S, S) -> S + Sync,
    ) -> S {
        // Clearing and merging a sum costs as much as a hundred vectorised multiply-adds, and ten
        // times that in fresh memory.
        let each = if self.sums < MANY_SUMS { 200 } else { 2000 };
        let least = LEAST_TASK.max(self.sums.saturating_mul(each));
        let work = self.rows().saturating_mul(self.row_cost);
        // The second task halves the time for one more set of sums, and so pays sooner than the rest.
        let fewest = if work >= (2 * LEAST_TASK).max(least / 4) { 2 } else { 1 };
        let tasks = (work / least).clamp(fewest, MOST_TASKS);
        let grain = self.count().div_ceil(1 << tasks.ilog2());
        let task = |indices: Range<usize>| {
            let mut state = start();
            // Going through `blocks` releases the pages of columns on disk.
            indices
                .flat_map(|index| blocks(self.block(index)))
                .for_each(|rows| visit(&mut state, rows));
            state
        };
        fold(self.count(), grain, task, merge)
    }

    fn count(&self) -> usize {
        self.rows.div_ceil(self.stride * BLOCK_ROWS)
    }

    fn block(&self, index: usize) -> Range<usize> {
        let start = index * self.stride * BLOCK_ROWS;
        start..self.rows.min(start + BLOCK_ROWS)
    }
}
