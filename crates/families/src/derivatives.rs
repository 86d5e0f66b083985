//! Arrays of a function's derivatives in the predictors, one entry for each row of a block.

/// A function of K predictors and its derivatives, for each row of a block.
///
/// Keep one and pass it again: its memory is reused. Indices may come in any order. An array that
/// the family did not fill, being zero or of a higher order than was asked, reads as zeros.
#[derive(Clone, Debug, Default)]
pub struct Derivatives {
    rows: usize,
    predictors: usize,
    order: usize,
    /// Where each derivative's array is in `arrays`. The array at 0 is the shared one of zeros.
    slots: Vec<u32>,
    used: usize,
    arrays: Vec<f64>,
    /// Room for the intermediate results of links and wrappers.
    spare: Vec<Derivatives>,
}

/// How many derivatives of `predictors` variables there are up to `order`, the value included.
pub(crate) const fn count(predictors: usize, order: usize) -> usize {
    let k = predictors;
    match order {
        0 => 1,
        1 => 1 + k,
        2 => (k + 1) * (k + 2) / 2,
        _ => (k + 1) * (k + 2) * (k + 3) / 6,
    }
}

/// Calls `visit` with each derivative's indices, largest first, in the order of dense storage.
pub(crate) fn each_index(predictors: usize, order: usize, mut visit: impl FnMut(&[usize])) {
    let upto = |needed| if order >= needed { predictors } else { 0 };
    visit(&[]);
    (0..upto(1)).for_each(|k| visit(&[k]));
    (0..upto(2)).for_each(|k| (0..=k).for_each(|l| visit(&[k, l])));
    (0..upto(3)).for_each(|k| (0..=k).for_each(|l| (0..=l).for_each(|m| visit(&[k, l, m]))));
}

impl Derivatives {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of predictors, K.
    pub fn predictors(&self) -> usize {
        self.predictors
    }

    /// Each row's value.
    pub fn value(&self) -> &[f64] {
        self.get(&[])
    }

    /// Each row's derivative in predictor `k`.
    pub fn first(&self, k: usize) -> &[f64] {
        self.get(&[k])
    }

    /// Each row's second derivative in predictors `k` and `l`.
    pub fn second(&self, k: usize, l: usize) -> &[f64] {
        self.get(&[k, l])
    }

    /// Each row's third derivative in predictors `k`, `l` and `m`.
    pub fn third(&self, k: usize, l: usize, m: usize) -> &[f64] {
        self.get(&[k, l, m])
    }

    /// Whether the derivative in these predictors is known to be zero in every row of this block,
    /// as it is for two thresholds that are not neighbours.
    pub fn is_zero(&self, indices: &[usize]) -> bool {
        self.slot(indices) == 0
    }

    /// Each row's derivative in up to three predictors; with none, the value.
    #[inline]
    pub fn get(&self, indices: &[usize]) -> &[f64] {
        &self.arrays[self.slot(indices) * self.rows..][..self.rows]
    }

    /// The array of one derivative, to write to. It starts as zeros.
    pub fn get_mut(&mut self, indices: &[usize]) -> &mut [f64] {
        let position = self.position(indices);
        if self.slots[position] == 0 {
            self.slots[position] = self.used as u32;
            self.take_arrays(1).fill(0.0);
        }
        &mut self.arrays[self.slots[position] as usize * self.rows..][..self.rows]
    }

    /// Starts a block in which every derivative up to `order` is zero.
    pub fn reset(&mut self, rows: usize, predictors: usize, order: usize) {
        (self.rows, self.predictors, self.order, self.used) = (rows, predictors, order.min(3), 0);
        self.slots.clear();
        self.slots.resize(count(predictors, order), 0);
        self.take_arrays(1).fill(0.0);
    }

    /// Counts each row `times` over, if that is given. Every count must be positive.
    pub fn repeat(&mut self, times: Option<&[f64]>) {
        if let Some(times) = times {
            self.for_each_array(|array| array.iter_mut().zip(times).for_each(|(x, n)| *x *= n));
        }
    }

    pub(crate) fn order(&self) -> usize {
        self.order
    }

    /// Starts a block and returns all its arrays, end to end in the order of [`each_index`], for
    /// the caller to overwrite.
    pub(crate) fn dense(&mut self, rows: usize, predictors: usize, order: usize) -> &mut [f64] {
        self.reset(rows, predictors, order);
        self.slots.iter_mut().zip(1..).for_each(|(slot, array)| *slot = array);
        self.take_arrays(self.slots.len())
    }

    /// Like [`Self::dense`], for the second derivatives alone.
    pub(crate) fn dense_seconds(&mut self, rows: usize, predictors: usize) -> &mut [f64] {
        self.reset(rows, predictors, 2);
        let seconds = &mut self.slots[count(predictors, 1)..];
        seconds.iter_mut().zip(1..).for_each(|(slot, array)| *slot = array);
        self.take_arrays(count(predictors, 2) - count(predictors, 1))
    }

    /// Makes the value and the first derivatives zero.
    pub(crate) fn keep_seconds(&mut self) {
        self.slots[..count(self.predictors, 1)].fill(0);
    }

    /// Plain memory of this length, with whatever it last held.
    pub(crate) fn scratch(&mut self, length: usize) -> &mut [f64] {
        if self.arrays.len() < length {
            self.arrays.resize(length, 0.0);
        }
        &mut self.arrays[..length]
    }

    /// Lends `work` another set of arrays, which is kept for the next block.
    pub(crate) fn with_spare<T>(&mut self, work: impl FnOnce(&mut Self, &mut Self) -> T) -> T {
        let mut spare = self.spare.pop().unwrap_or_default();
        let result = work(self, &mut spare);
        self.spare.push(spare);
        result
    }

    /// Calls `change` on every array that is not known to be zero.
    pub(crate) fn for_each_array(&mut self, change: impl FnMut(&mut [f64])) {
        let arrays = &mut self.arrays[self.rows..self.used * self.rows];
        arrays.chunks_exact_mut(self.rows.max(1)).for_each(change);
    }

    fn take_arrays(&mut self, arrays: usize) -> &mut [f64] {
        let range = self.used * self.rows..(self.used + arrays) * self.rows;
        self.used += arrays;
        if self.arrays.len() < range.end {
            self.arrays.resize(range.end, 0.0);
        }
        &mut self.arrays[range]
    }

    #[inline]
    fn slot(&self, indices: &[usize]) -> usize {
        self.slots.get(self.position(indices)).map_or(0, |&slot| slot as usize)
    }

    #[inline]
    fn position(&self, indices: &[usize]) -> usize {
        let triangle = |k: usize| k * (k + 1) / 2;
        match *indices {
            [] => 0,
            [k] => 1 + k,
            [k, l] => count(self.predictors, 1) + triangle(k.max(l)) + k.min(l),
            [k, l, m, ..] => {
                let (high, low) = (k.max(l).max(m), k.min(l).min(m));
                let below = triangle(high) * (high + 2) / 3 + triangle(k + l + m - high - low);
                count(self.predictors, 2) + below + low
            }
        }
    }
}
