//! Copies of independent groups, for the bootstrap.

use loglik_blocks::Buffer;
use loglik_likelihood::Result;

use super::{Effects, Grouping};

/// The rows of a resample, in which each copy of a group is a group of its own.
#[derive(Clone, Debug)]
pub struct Replication {
    rows: Vec<u32>,
    /// Which copy of its original each row is, from 0.
    copies: Vec<u32>,
}

impl Replication {
    /// Takes each row `frequency` times, which must be the same whole number throughout an independent group.
    pub fn new(frequency: &[f64]) -> Self {
        let copies = (0..)
            .zip(frequency)
            .flat_map(|(row, &times)| (0..times as u32).map(move |copy| (row, copy)));
        let (rows, copies) = copies.unzip();
        Self { rows, copies }
    }

    /// The original of each new row.
    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    /// The new number of groups and the new rows' groups, for `levels` groups nested in the independent ones.
    pub fn codes(&self, codes: &[u32], levels: usize) -> (usize, Buffer<u32>) {
        let originals =
            || self.rows.iter().map(|&row| codes[row as usize] as usize).zip(&self.copies);
        let mut firsts = vec![0; levels + 1];
        originals().for_each(|(level, copy)| firsts[level + 1] = firsts[level + 1].max(copy + 1));
        (1..=levels).for_each(|level| firsts[level] += firsts[level - 1]);
        (firsts[levels] as usize, originals().map(|(level, copy)| firsts[level] + copy).collect())
    }

    /// The random effects of the new rows.
    pub fn effects(&self, effects: &Effects) -> Result<Effects> {
        let copy = |grouping: &Grouping| {
            let (levels, codes) = self.codes(&grouping.codes, grouping.levels);
            let columns = grouping
                .columns
                .iter()
                .map(|column| column.as_ref().map(|values| values.select(&self.rows)));
            Grouping { codes, levels, columns: columns.collect() }
        };
        Effects::new(effects.groupings().iter().map(copy).collect())
    }
}
