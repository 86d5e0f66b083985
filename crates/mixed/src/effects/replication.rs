//! Copies of independent groups, for the bootstrap.

use loglik_blocks::Buffer;
use loglik_likelihood::Result;

use super::{Effects, Grouping};

/// The rows of a resample, in which each copy of a group is a group of its own.
#[derive(Clone, Debug)]
pub(crate) struct Replication {
    rows: Vec<u32>,
    /// Which copy of its original each row is, from 0.
    copies: Vec<u32>,
}

impl Replication {
    /// `frequency` is each row's `own` frequency times the number of copies of its independent group.
    pub(crate) fn new(frequency: &[f64], own: Option<&[f64]>) -> Self {
        let count = |row: usize| (frequency[row] / own.map_or(1.0, |own| own[row])).round() as u32;
        let copies = (0..frequency.len())
            .flat_map(|row| (0..count(row)).map(move |copy| (row as u32, copy)));
        let (rows, copies) = copies.unzip();
        Self { rows, copies }
    }

    /// The original of each new row.
    pub(crate) fn rows(&self) -> &[u32] {
        &self.rows
    }

    /// The new number of groups and the new rows' groups, for `levels` groups nested in the independent ones.
    pub(crate) fn codes(&self, codes: &[u32], levels: usize) -> (usize, Buffer<u32>) {
        let originals =
            || self.rows.iter().map(|&row| codes[row as usize] as usize).zip(&self.copies);
        let mut firsts = vec![0; levels + 1];
        originals().for_each(|(level, copy)| firsts[level + 1] = firsts[level + 1].max(copy + 1));
        (1..=levels).for_each(|level| firsts[level] += firsts[level - 1]);
        (firsts[levels] as usize, originals().map(|(level, copy)| firsts[level] + copy).collect())
    }

    /// The random effects of the new rows.
    pub(crate) fn effects(&self, effects: &Effects) -> Result<Effects> {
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
