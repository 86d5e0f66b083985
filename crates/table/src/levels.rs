//! Turns any column into labels with sorted levels, and finds labels that differ only in spelling.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use foldhash::{HashMap, HashMapExt, HashSet};
use loglik_blocks::{Buffer, fold};

use crate::cell::{EXACT_INTEGERS, number_label, spelling_key};
use crate::column::{SCAN_GRAIN, logical_label};
use crate::interner::Interner;
use crate::{Column, Factor};

impl Column {
    /// The column as labels, with only the levels that occur: text sorted by code point, numbers
    /// by value. Unlike [`Table::factor`](crate::Table::factor), it takes any spelling as it is.
    pub fn to_factor(&self) -> Factor {
        match self {
            Self::Text(factor) => factor.without_unused_levels(),
            Self::Logical(numbers) => of_numbers(&numbers.values, |x| logical_label(x).into()),
            Self::Numeric(numbers) => match &numbers.spelling {
                Some(factor) => factor.without_unused_levels(),
                None => of_numbers(&numbers.values, number_label),
            },
        }
    }
}

impl Factor {
    /// Codes `labels`, of which `None` is missing. The levels sort by code point.
    pub fn from_labels<'a>(labels: impl IntoIterator<Item = Option<&'a str>>) -> Self {
        let mut interner = Interner::default();
        let code = |label: Option<&str>| label.map_or(Self::MISSING, |text| interner.code(text));
        let codes: Buffer<u32> = labels.into_iter().map(code).collect();
        let levels = interner.labels().map(String::from).collect::<Vec<_>>();
        let order = sorted(0..levels.len(), |a, b| levels[a].cmp(&levels[b]));
        Self::new(codes, levels).with_order(&order)
    }

    /// Drops the levels that no row has. The codes are shared if there are none.
    pub fn without_unused_levels(&self) -> Self {
        let codes: &[u32] = &self.codes;
        self.with_order(&present(codes.len(), self.levels.len(), |row| codes[row] as usize))
    }

    /// Keeps the levels whose indices are in `order`, in that order; other rows become missing.
    pub(crate) fn with_order(&self, order: &[usize]) -> Self {
        if order.iter().copied().eq(0..self.levels.len()) {
            return self.clone();
        }
        let (codes, ranks): (&[u32], _) = (&self.codes, ranks(order, self.levels.len()));
        Self {
            codes: Buffer::from_fn(codes.len(), |row| rank(&ranks, codes[row] as usize)),
            levels: order.iter().map(|&level| self.levels[level].clone()).collect(),
        }
    }

    /// The first level that is not among the `known` ones, but differs from one only in spelling, and that one.
    pub fn respelling<'a>(&self, known: &'a [String]) -> Option<(usize, &'a str)> {
        let exact: HashSet<&String> = known.iter().collect();
        let mut new =
            self.levels.iter().enumerate().filter(|level| !exact.contains(level.1)).peekable();
        new.peek()?;
        let keys: HashMap<_, _> = known.iter().map(|label| (spelling_key(label), label)).collect();
        new.find_map(|(level, label)| Some((level, keys.get(&spelling_key(label))?.as_str())))
    }

    /// The first two levels that differ only in case, spacing or the way a number is written.
    pub(crate) fn variant_spellings(&self) -> Option<(usize, usize)> {
        let mut seen = HashMap::with_capacity(self.levels.len());
        self.levels.iter().enumerate().find_map(|(level, label)| {
            seen.insert(spelling_key(label), level).map(|earlier| (earlier, level))
        })
    }
}

pub(crate) fn sorted(
    indices: impl Iterator<Item = usize>,
    compare: impl Fn(usize, usize) -> Ordering,
) -> Vec<usize> {
    let mut order: Vec<usize> = indices.collect();
    order.sort_by(|&a, &b| compare(a, b));
    order
}

/// The slots below `slots` that some row falls in.
fn present(rows: usize, slots: usize, slot: impl Fn(usize) -> usize + Sync) -> Vec<usize> {
    let seen: Vec<AtomicBool> = (0..slots).map(|_| AtomicBool::new(false)).collect();
    let mark = |rows: Range<usize>| {
        // Reading first keeps the cores from fighting over a line that is already marked.
        let flags = rows.filter_map(|row| seen.get(slot(row)));
        flags.filter(|flag| !flag.load(Relaxed)).for_each(|flag| flag.store(true, Relaxed));
    };
    fold(rows, SCAN_GRAIN, mark, |(), ()| ());
    (0..slots).filter(|&slot| seen[slot].load(Relaxed)).collect()
}

fn ranks(order: &[usize], slots: usize) -> Vec<u32> {
    let mut ranks = vec![Factor::MISSING; slots];
    order.iter().zip(0..).for_each(|(&slot, rank)| ranks[slot] = rank);
    ranks
}

#[inline]
fn rank(ranks: &[u32], slot: usize) -> u32 {
    ranks.get(slot).copied().unwrap_or(Factor::MISSING)
}

fn of_numbers(values: &[f64], label: impl Fn(f64) -> String) -> Factor {
    let (codes, levels) = match integer_range(values) {
        Some((low, slots)) => code_integers(values, low, slots),
        None => code_reals(values),
    };
    Factor { codes, levels: levels.into_iter().map(label).collect() }
}

/// The least value and the number of integers up to the greatest, if a table of them is cheap.
fn integer_range(values: &[f64]) -> Option<(f64, usize)> {
    let leaf = |rows: Range<usize>| {
        let (mut low, mut high, mut whole) = (f64::INFINITY, f64::NEG_INFINITY, true);
        for &value in values[rows].iter().filter(|value| !value.is_nan()) {
            (low, high) = (low.min(value), high.max(value));
            whole &= value as i64 as f64 == value && value.abs() < EXACT_INTEGERS;
        }
        (low, high, whole)
    };
    let (low, high, whole) =
        fold(values.len(), SCAN_GRAIN, leaf, |a, b| (a.0.min(b.0), a.1.max(b.1), a.2 && b.2));
    let cheap = whole && low <= high && high - low <= (2 * values.len() + 1024) as f64;
    cheap.then(|| (low, (high - low) as usize + 1))
}

fn code_integers(values: &[f64], low: f64, slots: usize) -> (Buffer<u32>, Vec<f64>) {
    let slot = |row: usize| if values[row].is_nan() { slots } else { (values[row] - low) as usize };
    let order = present(values.len(), slots, slot);
    let ranks = ranks(&order, slots);
    let codes = Buffer::from_fn(values.len(), |row| rank(&ranks, slot(row)));
    (codes, order.iter().map(|&slot| low + slot as f64).collect())
}

fn code_reals(values: &[f64]) -> (Buffer<u32>, Vec<f64>) {
    // Adding zero makes -0 and 0 one level.
    let key = |value: f64| (value + 0.0).to_bits();
    let leaf = |rows: Range<usize>| -> HashSet<u64> {
        values[rows].iter().filter(|value| !value.is_nan()).map(|&value| key(value)).collect()
    };
    let distinct = fold(values.len(), 4 * SCAN_GRAIN, leaf, |mut left, right| {
        left.extend(right);
        left
    });
    let mut levels: Vec<f64> = distinct.into_iter().map(f64::from_bits).collect();
    levels.sort_unstable_by(f64::total_cmp);
    let ranks: HashMap<u64, u32> = levels.iter().map(|&level| key(level)).zip(0..).collect();
    let code = |row: usize| ranks.get(&key(values[row])).copied().unwrap_or(Factor::MISSING);
    (Buffer::from_fn(values.len(), code), levels)
}
