//! One group of each kind, with its rows together, cut into batches of whole groups.

use std::ops::Range;

use loglik_blocks::{Buffer, Lists};
use loglik_families::{Family, Rows};
use loglik_likelihood::{Likelihood, Observed, Predictors, Result};

use super::alike::kinds_of_groups;
use crate::effects::{Effects, Grouping};
use crate::generalised::mode::{Joint, LatestMode};

/// Long enough for vectorised loops, and short enough to stay in cache from node to node.
const BATCH_ROWS: usize = 256;

/// A copy of one grouping's rows. Groups go by size, so that the processor foresees where each ends.
pub(in crate::generalised) struct Sorted {
    /// Where each group of the data, or one that is like it, stands in this order.
    pub(super) places: Vec<u32>,
    /// How many groups of the data each one stands for.
    copies: Vec<f64>,
    /// Each group's first row, and then the number of rows.
    starts: Vec<usize>,
    predictors: Predictors,
    observed: Observed,
    frequency: Option<Buffer<f64>>,
    effects: Effects,
    /// The columns of the effects, row after row.
    z: Vec<f64>,
}

/// Some whole groups.
pub(super) struct Batch<'a> {
    /// Their places among all.
    pub(super) places: Range<usize>,
    /// How many groups of the data each one stands for.
    pub(super) copies: &'a [f64],
    /// Each group's rows within the batch.
    pub(super) groups: Vec<Range<usize>>,
    /// Each row's group within the batch.
    pub(super) group_of: Vec<u32>,
    /// Their rows among all.
    pub(super) rows: Range<usize>,
    pub(super) response: Rows<'a>,
    pub(super) frequency: Option<&'a [f64]>,
    /// The number of effects in a group.
    pub(super) width: usize,
    pub(super) z: &'a [f64],
}

impl Sorted {
    /// The rows that a rule of so many `points` needs; none for Laplace's approximation.
    pub(in crate::generalised) fn for_rule(
        points: usize,
        joint: &Joint<'_>,
    ) -> Result<Option<Self>> {
        (points > 1).then(|| Self::new(joint)).transpose()
    }

    /// Sorts the rows of a model with one grouping.
    pub(in crate::generalised) fn new(joint: &Joint<'_>) -> Result<Self> {
        let (likelihood, grouping) = (&joint.likelihood, &joint.effects.groupings()[0]);
        let members = Lists::rows_by_code(grouping.levels, &grouping.codes);
        let kinds = kinds_of_groups(likelihood, grouping);
        let alike =
            Lists::rows_by_code(kinds.iter().max().map_or(0, |&last| last as usize + 1), &kinds);
        let rows_of = |groups: &[u32]| members.get(groups[0] as usize);
        let mut kept = Vec::from_iter(alike.iter());
        kept.sort_by_key(|groups| rows_of(groups).len());

        let (mut places, mut starts) = (vec![0; grouping.levels], vec![0]);
        let (mut order, mut codes) = (Vec::new(), Vec::new());
        for (groups, place) in kept.iter().zip(0..) {
            groups.iter().for_each(|&group| places[group as usize] = place);
            order.extend_from_slice(rows_of(groups));
            codes.resize(order.len(), place);
            starts.push(order.len());
        }
        let pick = |values: &[f64]| Buffer::from_fn(order.len(), |row| values[order[row] as usize]);
        let columns = grouping.columns.iter().map(|column| column.as_deref().map(pick)).collect();
        let own = Grouping { codes: codes.into(), levels: kept.len(), columns };
        let z = (0..order.len()).flat_map(|row| (0..own.width()).map(move |j| (j, row)));
        let Rows { y, upper, weight } = likelihood.response;
        Ok(Self {
            places,
            copies: kept.iter().map(|groups| groups.len() as f64).collect(),
            starts,
            predictors: likelihood.predictors.select(&order),
            observed: Observed { y: pick(y), upper: upper.map(pick), weight: weight.map(pick) },
            frequency: likelihood.frequency.map(pick),
            z: z.map(|(j, row)| own.value(j, row)).collect(),
            effects: Effects::new(vec![own])?,
        })
    }

    /// These rows with their effects, which keep their mode in `latest` from one rule to the next.
    pub(super) fn joint<'a>(&'a self, family: &'a dyn Family, latest: LatestMode) -> Joint<'a> {
        let (response, frequency) = (self.observed.rows(), self.frequency.as_deref());
        let likelihood = Likelihood::new(family, &self.predictors, response, frequency);
        Joint { likelihood, effects: &self.effects, latest: Some(latest) }
    }

    pub(super) fn width(&self) -> usize {
        self.effects.groupings()[0].width()
    }

    /// Cuts the groups into even runs of no more than `most`.
    pub(super) fn cut(&self, most: usize) -> Vec<Range<usize>> {
        let (mut runs, mut first, groups) = (Vec::new(), 0, self.copies.len());
        let most = groups.div_ceil(groups.div_ceil(most.max(1)).max(1));
        for end in 1..=groups {
            let rows = self.starts[end] - self.starts[first];
            if rows >= BATCH_ROWS || end - first >= most || end == groups {
                runs.push(first..end);
                first = end;
            }
        }
        runs
    }

    pub(super) fn batch(&self, places: Range<usize>) -> Batch<'_> {
        let (rows, width) = (self.starts[places.start]..self.starts[places.end], self.width());
        let within = |place| self.starts[place] - rows.start..self.starts[place + 1] - rows.start;
        let codes = &self.effects.groupings()[0].codes[rows.clone()];
        Batch {
            copies: &self.copies[places.clone()],
            groups: places.clone().map(within).collect(),
            group_of: codes.iter().map(|code| code - places.start as u32).collect(),
            response: self.observed.rows().slice(rows.clone()),
            frequency: self.frequency.as_ref().map(|all| &all[rows.clone()]),
            z: &self.z[rows.start * width..rows.end * width],
            places,
            rows,
            width,
        }
    }
}

impl Batch<'_> {
    /// Gives each row the value of its group.
    pub(super) fn spread(&self, values: &[f64], out: &mut Vec<f64>) {
        out.clear();
        out.extend(self.group_of.iter().map(|&group| values[group as usize]));
    }

    /// One column of the effects.
    pub(super) fn column(&self, column: usize) -> impl Iterator<Item = f64> {
        self.z.iter().skip(column).step_by(self.width).copied()
    }
}
