//! Items sorted into numbered lists, such as the rows of each group.

use std::ops::Range;

/// Numbered lists that share one allocation.
#[derive(Clone, Debug)]
pub struct Lists<T> {
    starts: Vec<usize>,
    items: Vec<T>,
}

impl Lists<u32> {
    /// The rows that have each of `count` codes, in their order.
    pub fn rows_by_code(count: usize, codes: &[u32]) -> Self {
        Self::new(count, codes.iter().zip(0..).map(|(&code, row)| (code as usize, row)))
    }
}

impl<T: Copy + Default> Lists<T> {
    /// Sorts (list, item) pairs into `count` lists, keeping their order within each.
    pub fn new(count: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut starts = vec![0; count + 2];
        pairs.clone().for_each(|(list, _)| starts[list + 2] += 1);
        (1..starts.len()).for_each(|list| starts[list] += starts[list - 1]);
        let mut items = vec![T::default(); starts[count + 1]];
        pairs.for_each(|(list, item)| {
            items[starts[list + 1]] = item;
            starts[list + 1] += 1;
        });
        starts.pop();
        Self { starts, items }
    }

    /// The number of lists.
    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// Where one list lies among all [`items`](Self::items).
    #[inline]
    pub fn range(&self, list: usize) -> Range<usize> {
        self.starts[list]..self.starts[list + 1]
    }

    /// One list.
    #[inline]
    pub fn get(&self, list: usize) -> &[T] {
        &self.items[self.range(list)]
    }

    /// One list, to change.
    pub fn get_mut(&mut self, list: usize) -> &mut [T] {
        let range = self.range(list);
        &mut self.items[range]
    }

    /// Each list in turn.
    pub fn iter(&self) -> impl Iterator<Item = &[T]> + Clone {
        (0..self.count()).map(|list| self.get(list))
    }

    /// The items of all lists, one list after another.
    pub fn items(&self) -> &[T] {
        &self.items
    }
}
