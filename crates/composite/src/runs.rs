//! Pairs in runs of a fixed length, over which a loop vectorises.

use std::ops::Range;

use loglik_correlation::squared_distance;

use crate::pairs::Pairs;

/// The pairs of a run.
pub(crate) const RUN: usize = 64;

/// A walk through the pairs of some rows with their later partners.
pub(crate) struct Runs<'a> {
    pairs: &'a Pairs,
    /// The rows that have partners left, and how many the first has had.
    waiting: (Range<usize>, usize),
    rows: Vec<[usize; 2]>,
    /// Between the sites of each pair. Places beyond a short last run hold stale ones.
    pub(crate) squared_distances: [f64; RUN],
}

impl<'a> Runs<'a> {
    pub(crate) fn new(pairs: &'a Pairs, rows: Range<usize>) -> Self {
        Self {
            pairs,
            waiting: (rows, 0),
            rows: Vec::with_capacity(RUN),
            squared_distances: [1.0; RUN],
        }
    }

    /// Moves to the next run, if there is one.
    pub(crate) fn advance(&mut self) -> bool {
        let (sites, (waiting, had)) = (&self.pairs.sites, &mut self.waiting);
        self.rows.clear();
        while self.rows.len() < RUN && waiting.start < waiting.end {
            let (row, before) = (waiting.start, self.rows.len());
            self.rows.extend(
                self.pairs.partners_from(row, *had).take(RUN - before).map(|other| [row, other]),
            );
            *had += self.rows.len() - before;
            if self.rows.len() < RUN {
                (waiting.start, *had) = (row + 1, 0);
            }
        }
        for (out, &[row, other]) in self.squared_distances.iter_mut().zip(&self.rows) {
            *out = squared_distance(sites.column(row), sites.column(other));
        }
        !self.rows.is_empty()
    }

    /// The earlier and the later row of each pair of the run.
    #[inline(always)]
    pub(crate) fn rows(&self) -> &[[usize; 2]] {
        &self.rows
    }
}
