//! The groups of rows that are independent of each other, and their clusters.

use loglik_blocks::{Partition, is_nested};
use loglik_table::Factor;

/// The number of sets of rows that `ties` join, and each row's set, numbered from 0 in order of
/// first appearance. A tie is a number of groups and each row's group.
pub(crate) fn independent_units<'a>(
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

/// The rows' `clusters` as those of their `count` groups; none if a cluster splits a group.
pub(crate) fn clusters_of_groups(
    clusters: &[Factor],
    groups: &[u32],
    count: usize,
) -> Option<Vec<Factor>> {
    let of_groups = |cluster: &Factor| {
        let mut codes = vec![0; count];
        for (&group, &code) in groups.iter().zip(cluster.codes.iter()) {
            codes[group as usize] = code;
        }
        is_nested(groups, count, &cluster.codes).then(|| Factor::new(codes, cluster.levels.clone()))
    };
    clusters.iter().map(of_groups).collect()
}
