//! Dear work on single rows, done once for all the rows that are alike.

use std::cmp::Ordering;

use crate::{fold, joined};

/// Enough rows of some microseconds each to outlast the waking of a thread.
const TASK: usize = 16;

/// The result of `task` for each of some `rows`, where it depends only on their values in `columns`.
///
/// ```
/// let x = [2.0, 3.0, 2.0];
/// assert_eq!(loglik_blocks::map_distinct(3, &[&x], |row| row), [0, 1, 0]);
/// ```
pub fn map_distinct<T: Clone + Send>(
    rows: usize,
    columns: &[&[f64]],
    task: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let compare = |a: &usize, b: &usize| {
        let mut orders = columns.iter().map(|column| column[*a].total_cmp(&column[*b]));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    };
    let (mut sorted, mut kinds) = (Vec::from_iter(0..rows), vec![0; rows]);
    sorted.sort_by(compare);
    let alike = Vec::from_iter(sorted.chunk_by(|a, b| compare(a, b).is_eq()));
    for (kind, rows) in alike.iter().enumerate() {
        rows.iter().for_each(|&row| kinds[row] = kind);
    }
    let results: Vec<T> = fold(
        alike.len(),
        TASK,
        |run| alike[run].iter().map(|rows| task(rows[0])).collect(),
        joined,
    );
    kinds.into_iter().map(|kind| results[kind].clone()).collect()
}
