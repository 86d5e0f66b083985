//! The rows in the order of their groups, cut into batches of whole groups.

use std::ops::Range;

use loglik_blocks::Lists;
use loglik_families::Rows;
use loglik_likelihood::Likelihood;

use crate::effects::Grouping;

/// Long enough for vectorised loops, and short enough to stay in cache from node to node.
const BATCH_ROWS: usize = 512;

/// One grouping's rows. Groups go by size, so that the processor foresees where each ends.
pub(in crate::generalised) struct Sorted {
    levels: Vec<u32>,
    members: Lists<u32>,
    y: Vec<f64>,
    upper: Option<Vec<f64>>,
    weight: Option<Vec<f64>>,
    frequency: Option<Vec<f64>>,
    width: usize,
    /// The columns of the effects, row after row.
    z: Vec<f64>,
}

/// Some whole groups.
pub(super) struct Batch<'a> {
    /// Each group's place in its grouping.
    pub(super) levels: &'a [u32],
    /// Each group's rows within the batch.
    pub(super) groups: Vec<Range<usize>>,
    /// Each row's group within the batch.
    pub(super) group_of: Vec<u32>,
    /// Each row's place in the data.
    pub(super) rows: &'a [u32],
    pub(super) response: Rows<'a>,
    pub(super) frequency: Option<&'a [f64]>,
    /// The number of effects in a group.
    pub(super) width: usize,
    pub(super) z: &'a [f64],
}

impl Sorted {
    pub(in crate::generalised) fn new(likelihood: &Likelihood<'_>, grouping: &Grouping) -> Self {
        let (codes, width): (&[u32], _) = (&grouping.codes, grouping.width());
        let mut sizes = vec![0_u32; grouping.levels];
        codes.iter().for_each(|&code| sizes[code as usize] += 1);
        let mut levels: Vec<u32> = (0..grouping.levels as u32).collect();
        levels.sort_by_key(|&level| sizes[level as usize]);
        let mut ranks = vec![0; levels.len()];
        levels.iter().enumerate().for_each(|(rank, &level)| ranks[level as usize] = rank);
        let members =
            Lists::new(levels.len(), codes.iter().map(|&code| ranks[code as usize]).zip(0..));
        let order: &[u32] = members.items();
        let pick =
            |values: &[f64]| order.iter().map(|&row| values[row as usize]).collect::<Vec<_>>();
        let z = order
            .iter()
            .flat_map(|&row| (0..width).map(move |j| grouping.value(j, row as usize)))
            .collect();
        let Rows { y, upper, weight } = likelihood.response;
        let (y, upper, weight) = (pick(y), upper.map(pick), weight.map(pick));
        Self {
            y,
            upper,
            weight,
            frequency: likelihood.frequency.map(pick),
            levels,
            members,
            width,
            z,
        }
    }

    pub(in crate::generalised) fn width(&self) -> usize {
        self.width
    }

    pub(super) fn groups(&self) -> usize {
        self.levels.len()
    }

    /// Cuts the groups into runs of no more than `most`.
    pub(super) fn cut(&self, most: usize) -> Vec<Range<usize>> {
        let (mut runs, mut first) = (Vec::new(), 0);
        for end in 1..=self.groups() {
            if self.rows(&(first..end)).len() >= BATCH_ROWS
                || end - first >= most
                || end == self.groups()
            {
                runs.push(first..end);
                first = end;
            }
        }
        runs
    }

    fn rows(&self, groups: &Range<usize>) -> Range<usize> {
        self.members.range(groups.start).start..self.members.range(groups.end - 1).end
    }

    pub(super) fn batch(&self, run: &Range<usize>) -> Batch<'_> {
        let rows = self.rows(run);
        let within = |group| {
            self.members.range(group).start - rows.start..self.members.range(group).end - rows.start
        };
        let groups: Vec<Range<usize>> = run.clone().map(within).collect();
        let mut group_of = vec![0; rows.len()];
        groups.iter().zip(0..).for_each(|(own, group)| group_of[own.clone()].fill(group));
        let all = Rows { y: &self.y, upper: self.upper.as_deref(), weight: self.weight.as_deref() };
        Batch {
            levels: &self.levels[run.clone()],
            groups,
            group_of,
            rows: &self.members.items()[rows.clone()],
            response: all.slice(rows.clone()),
            frequency: self.frequency.as_ref().map(|all| &all[rows.clone()]),
            width: self.width,
            z: &self.z[rows.start * self.width..rows.end * self.width],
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
