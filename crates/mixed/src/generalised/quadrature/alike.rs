//! Groups whose rows are the same in every respect, and which therefore share one integral.
//!
//! Repeated binary or ordinal responses under a few treatments fall into some dozens of such kinds.

use std::collections::HashMap;
use std::hash::Hash;

use foldhash::fast::FixedState;
use loglik_blocks::{BLOCK_ROWS, Lists, blocks};
use loglik_likelihood::{Likelihood, Loaded};

use crate::effects::Grouping;

/// Each group's kind. Kinds are numbered in the order of their first groups.
pub(super) fn kinds_of_groups(likelihood: &Likelihood<'_>, grouping: &Grouping) -> Vec<u32> {
    let Some(rows) = kinds_of_rows(likelihood, grouping) else {
        return (0..grouping.levels as u32).collect();
    };
    let mut groups =
        Lists::new(grouping.levels, grouping.codes.iter().map(|&code| code as usize).zip(rows));
    (0..groups.count()).for_each(|group| groups.get_mut(group).sort_unstable());
    let mut kinds = Kinds::default();
    groups.iter().map(|rows| kinds.of(rows)).collect()
}

/// Each row's kind; none as soon as most rows prove to be new, as with a continuous predictor.
fn kinds_of_rows(likelihood: &Likelihood<'_>, grouping: &Grouping) -> Option<Vec<u32>> {
    let Likelihood { predictors, response, frequency, .. } = *likelihood;
    let columns = [Some(response.y), response.upper, response.weight, frequency].into_iter();
    let columns =
        Vec::from_iter(columns.chain(grouping.columns.iter().map(Option::as_deref)).flatten());
    let (mut kinds, mut key, mut out) = (Kinds::default(), Vec::new(), Vec::new());
    let (zeros, mut loaded) = (vec![0.0; predictors.dimension()], Loaded::default());
    for rows in blocks(0..response.len()) {
        predictors.load(rows.clone(), &zeros, &mut loaded);
        let offsets = loaded.eta();
        for (place, row) in rows.enumerate() {
            key.clear();
            key.extend(columns.iter().map(|column| column[row].to_bits()));
            for (k, offset) in offsets.iter().enumerate() {
                key.push(offset[place].to_bits());
                key.extend(
                    loaded.block(k).entries(place).flat_map(|(j, x)| [j as u64, x.to_bits()]),
                );
            }
            out.push(kinds.of(&key));
        }
        if kinds.0.len() > 2 * BLOCK_ROWS + out.len() / 4 {
            return None;
        }
    }
    Some(out)
}

/// Numbers the distinct keys as they come.
#[derive(Default)]
struct Kinds<T>(HashMap<Vec<T>, u32, FixedState>);

impl<T: Clone + Eq + Hash> Kinds<T> {
    fn of(&mut self, key: &[T]) -> u32 {
        let next = self.0.len() as u32;
        self.0.get(key).copied().unwrap_or_else(|| *self.0.entry(key.to_vec()).or_insert(next))
    }
}
