//! The ordered fold that owns all threading.
//!
//! Work is split by its size alone and merged in a fixed order, so the number of threads never
//! changes a digit. Between tasks, the pages of columns that live on disk are released.

use std::ops::Range;

use rayon::prelude::*;

use crate::disk::release_pages;
use crate::pages::keep_freed_memory;

/// Sets the number of threads for the whole process; 0, the default, is one for each core.
///
/// Returns `false`, and changes nothing, once parallel work has run or if the threads cannot start.
pub fn set_threads(threads: usize) -> bool {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global().is_ok()
}

/// As [`set_threads`], with the calling thread as one of them. That spares each parallel step two
/// hand-overs, which fits of some milliseconds gain most by.
///
/// No other thread may then fit: with one core, it would wait for ever for this one.
pub fn set_threads_with_this_one(threads: usize) -> bool {
    rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global().is_ok()
}

/// The rows that a fitter sees at once: a block of a design then stays in the core's own cache.
pub const BLOCK_ROWS: usize = 256;

/// Splits `rows` into consecutive blocks of at most [`BLOCK_ROWS`].
pub fn blocks(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let end = rows.end;
    rows.step_by(BLOCK_ROWS).map(move |start| {
        release_pages(Some(start));
        start..end.min(start + BLOCK_ROWS)
    })
}

/// Applies `leaf` to consecutive ranges of `grain` units and merges the results, left before right.
///
/// Choose `grain` from the job, never from the thread count. A job of one grain starts no thread.
pub fn fold<S: Send>(
    units: usize,
    grain: usize,
    leaf: impl Fn(Range<usize>) -> S + Sync,
    merge: impl Fn(S, S) -> S + Sync,
) -> S {
    if units > grain {
        keep_freed_memory();
    }
    halve(0..units, grain.max(1), &leaf, &merge)
}

fn halve<S: Send>(
    units: Range<usize>,
    grain: usize,
    leaf: &(dyn Fn(Range<usize>) -> S + Sync),
    merge: &(dyn Fn(S, S) -> S + Sync),
) -> S {
    if units.len() <= grain {
        release_pages(None);
        return leaf(units);
    }
    let middle = units.start + units.len().div_ceil(grain) / 2 * grain;
    let (left, right) = rayon::join(
        || halve(units.start..middle, grain, leaf, merge),
        || halve(middle..units.end, grain, leaf, merge),
    );
    merge(left, right)
}

/// Runs `count` independent tasks in parallel and returns their results in order.
pub fn map<T: Send>(count: usize, task: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let leaf = |indices: Range<usize>| indices.map(&task).collect::<Vec<T>>();
    fold(count, 1, leaf, joined)
}

/// The merge of a [`fold`] whose results are lists.
pub fn joined<T>(mut left: Vec<T>, right: Vec<T>) -> Vec<T> {
    left.extend(right);
    left
}

/// Fills `out` in parallel: `write` gets each run of `grain` values with the index of its first.
pub fn fill<T: Send>(out: &mut [T], grain: usize, write: impl Fn(usize, &mut [T]) + Sync) {
    let grain = grain.max(1);
    if out.len() <= grain {
        return write(0, out);
    }
    keep_freed_memory();
    out.par_chunks_mut(grain).enumerate().for_each(|(run, values)| {
        release_pages(None);
        write(run * grain, values);
    });
}
