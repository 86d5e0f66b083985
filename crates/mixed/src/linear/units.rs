//! The independent units of a model: the sets of rows that its groups tie together.

use loglik_blocks::Partition;

/// Each row's unit, numbered from 0 in order of first appearance, and the number of units.
/// A `tie` is the number of groups and each row's group.
pub(super) fn independent_units<'a>(
    rows: usize,
    ties: impl Iterator<Item = (usize, &'a [u32])>,
) -> (usize, Vec<u32>) {
    let mut partition = Partition::new(rows);
    for (levels, codes) in ties {
        let mut firsts = vec![None; levels];
        for (row, &code) in (0..).zip(codes) {
            partition.join(*firsts[code as usize].get_or_insert(row), row);
        }
    }
    let (mut count, mut units) = (0, partition.firsts());
    for row in 0..rows {
        let first = units[row] as usize;
        units[row] = if first == row { count as u32 } else { units[first] };
        count += usize::from(first == row);
    }
    (count, units)
}
