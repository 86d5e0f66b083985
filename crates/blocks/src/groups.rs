//! How groups of rows lie within each other, and which rows they tie together.

/// Whether each of the `levels` groups of `inner` lies within one group of `outer`.
pub fn is_nested(inner: &[u32], levels: usize, outer: &[u32]) -> bool {
    let mut parents = vec![u32::MAX; levels];
    std::ptr::eq(inner, outer)
        || inner.iter().zip(outer).all(|(&inner, &outer)| {
            let earlier = std::mem::replace(&mut parents[inner as usize], outer);
            earlier == outer || earlier == u32::MAX
        })
}

/// Rows in sets that grow as pairs of rows are joined.
#[derive(Clone, Debug)]
pub struct Partition {
    /// An earlier row of each row's set, or the row itself if it is the first.
    parents: Vec<u32>,
}

impl Partition {
    /// Each row in a set of its own.
    pub fn new(rows: usize) -> Self {
        Self { parents: (0..rows as u32).collect() }
    }

    /// Merges the sets of two rows.
    #[inline]
    pub fn join(&mut self, one: u32, other: u32) {
        let (a, b) = (self.first(one), self.first(other));
        self.parents[a.max(b) as usize] = a.min(b);
    }

    /// For each row, the first row of its set.
    pub fn firsts(mut self) -> Vec<u32> {
        for row in 0..self.parents.len() {
            self.parents[row] = self.parents[self.parents[row] as usize];
        }
        self.parents
    }

    #[inline]
    fn first(&mut self, mut row: u32) -> u32 {
        let parents = &mut self.parents;
        while parents[row as usize] != row {
            parents[row as usize] = parents[parents[row as usize] as usize];
            row = parents[row as usize];
        }
        row
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_of_pairs_makes_one_set() {
        let mut partition = Partition::new(6);
        [(4, 5), (3, 4), (0, 2), (1, 3)].into_iter().for_each(|(a, b)| partition.join(a, b));
        assert_eq!(partition.firsts(), [0, 1, 0, 1, 1, 1]);
    }
}
