//! The independent units of a model: the sets of rows that its groups tie together.

/// Each row's unit, numbered from 0 in order of first appearance, and the number of units.
/// A `tie` is the number of groups and each row's group.
pub(super) fn independent_units<'a>(
    rows: usize,
    ties: impl Iterator<Item = (usize, &'a [u32])>,
) -> (usize, Vec<u32>) {
    let mut parents: Vec<u32> = (0..rows as u32).collect();
    for (levels, codes) in ties {
        let mut firsts = vec![None; levels];
        for (row, &code) in (0..).zip(codes) {
            let first = *firsts[code as usize].get_or_insert(row);
            let (a, b) = (root(&mut parents, first), root(&mut parents, row));
            parents[a.max(b) as usize] = a.min(b);
        }
    }
    let (mut count, mut units) = (0, vec![0; rows]);
    for row in 0..rows {
        // A parent is never a later row, so its unit is known.
        let parent = parents[row] as usize;
        units[row] = if parent == row { count as u32 } else { units[parent] };
        count += usize::from(parent == row);
    }
    (count, units)
}

fn root(parents: &mut [u32], mut row: u32) -> u32 {
    while parents[row as usize] != row {
        parents[row as usize] = parents[parents[row as usize] as usize];
        row = parents[row as usize];
    }
    row
}
