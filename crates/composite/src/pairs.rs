//! The pairs of rows that a composite likelihood sums over.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use loglik_blocks::{Partition, fill};
use loglik_correlation::{Layout, Tree, widest_axis};
use loglik_likelihood::{Error, Result};
use loglik_linalg::Matrix;

/// A list of this many pairs takes 400 MB, and a pass over them several seconds.
const MOST_PAIRS: usize = 100_000_000;
/// On a grid, rounding must not decide which of the pairs at the cutoff itself are in.
const JUST_INSIDE: f64 = 1.0 - 1e-9;
const SEARCH_ROWS: usize = 1024;
const SAMPLE_STEP: usize = 256;

/// The rows in an order that keeps partners close together. Rows are counted in that order.
pub(crate) struct Pairs {
    /// Each row's place in the frame.
    pub(crate) order: Vec<u32>,
    /// Each row's site, in a column.
    pub(crate) sites: Matrix,
    /// The rows of each group.
    pub(crate) groups: Vec<Range<usize>>,
    /// Where each row's later partners begin among all pairs, and where the last row's end.
    starts: Vec<usize>,
    /// Under a cutoff, the later row of each pair. Otherwise a row's partners follow it.
    listed: Option<Vec<u32>>,
}

impl Pairs {
    /// Finds the pairs. Rows at one site are ordered by their responses `y`, so that the order of
    /// the data changes no random draw.
    pub(crate) fn find(layout: &Layout, y: &[f64]) -> Result<Self> {
        let mut order = layout.groups().items().to_vec();
        let groups: Vec<Range<usize>> =
            (0..layout.groups().count()).map(|group| layout.groups().range(group)).collect();
        for rows in groups.iter().filter(|_| layout.dependence().corr.is_spatial()) {
            sort_sites(&mut order[rows.clone()], layout, y);
        }
        let sites = layout.sites(&order);
        let mut pairs = Self { order, sites, groups, starts: Vec::new(), listed: None };
        match layout.dependence().cutoff {
            Some(cutoff) => pairs.list_within(cutoff)?,
            None => {
                let later = pairs.groups.iter().flat_map(|rows| (0..rows.len()).rev());
                pairs.starts = running_totals(later);
            }
        }
        Ok(pairs)
    }

    fn list_within(&mut self, cutoff: f64) -> Result<()> {
        let trees: Vec<Tree> =
            self.groups.iter().map(|rows| Tree::new(&self.sites, rows.clone())).collect();
        let each_partner = |row: usize, visit: &mut dyn FnMut(u32)| {
            let tree = &trees[self.groups.partition_point(|rows| rows.end <= row)];
            tree.within(self.sites.column(row), cutoff * JUST_INSIDE, |other| {
                if other as usize > row {
                    visit(other);
                }
            });
        };
        // A sample spares the full count where the limit is plainly passed.
        let mut estimate = 0;
        for row in (0..self.rows()).step_by(SAMPLE_STEP) {
            each_partner(row, &mut |_| estimate += SAMPLE_STEP);
            if estimate > 4 * MOST_PAIRS {
                return Err(too_many(true));
            }
        }
        let (mut counts, total) = (vec![0; self.rows()], AtomicUsize::new(0));
        fill(&mut counts, SEARCH_ROWS, |first, counts| {
            for (row, count) in (first..).zip(counts) {
                if total.load(Ordering::Relaxed) <= MOST_PAIRS {
                    each_partner(row, &mut |_| *count += 1);
                    total.fetch_add(*count, Ordering::Relaxed);
                }
            }
        });
        let starts = running_totals(counts.iter().copied());
        let mut listed = match total.into_inner() {
            0 => {
                return Err(Error::Data(format!(
                    "no two sites are closer than --cutoff {cutoff}; raise it, in the units of --coords"
                )));
            }
            total if total > MOST_PAIRS => return Err(too_many(true)),
            total => vec![0; total],
        };
        let mut rest = &mut listed[..];
        let mut lists: Vec<&mut [u32]> =
            counts.iter().filter_map(|&count| rest.split_off_mut(..count)).collect();
        fill(&mut lists, SEARCH_ROWS, |first, lists| {
            for (row, list) in (first..).zip(lists) {
                let mut slots = list.iter_mut();
                each_partner(row, &mut |other| {
                    slots.next().into_iter().for_each(|slot| *slot = other)
                });
                list.sort_unstable();
            }
        });
        (self.starts, self.listed) = (starts, Some(listed));
        Ok(())
    }

    /// Refuses more pairs than can be visited one by one.
    pub(crate) fn check_count(&self, spatial: bool) -> Result<()> {
        if self.count() > MOST_PAIRS { Err(too_many(spatial)) } else { Ok(()) }
    }

    pub(crate) fn rows(&self) -> usize {
        self.order.len()
    }

    pub(crate) fn count(&self) -> usize {
        self.starts[self.rows()]
    }

    /// The later rows that `row` is paired with, in order.
    #[inline(always)]
    pub(crate) fn partners(&self, row: usize) -> impl DoubleEndedIterator<Item = usize> {
        self.partners_from(row, 0)
    }

    /// The same without the first `skipped`.
    #[inline(always)]
    pub(crate) fn partners_from(
        &self,
        row: usize,
        skipped: usize,
    ) -> impl DoubleEndedIterator<Item = usize> {
        let first = self.starts[row];
        (first + skipped..self.starts[row + 1]).map(move |pair| match &self.listed {
            Some(listed) => listed[pair] as usize,
            None => row + 1 + pair - first,
        })
    }

    /// The rows from the first of `rows` to the last of their partners.
    pub(crate) fn window(&self, rows: Range<usize>) -> Range<usize> {
        let last = rows.clone().filter_map(|row| self.partners(row).next_back()).max();
        rows.start..last.map_or(rows.end, |last| rows.end.max(last + 1))
    }

    /// Runs of rows that have about `size` pairs, and more where that pays for loading their window.
    pub(crate) fn tasks(&self, size: usize) -> Vec<Range<usize>> {
        let (mut tasks, mut first, mut reach) = (Vec::new(), 0, 0);
        for end in 1..=self.rows() {
            reach = reach.max(self.window(end - 1..end).end);
            let pairs = self.starts[end] - self.starts[first];
            if pairs >= size.max(16 * (reach - end)) || end == self.rows() {
                tasks.push(first..end);
                first = end;
            }
        }
        tasks
    }

    /// For each row, the first of those that a chain of pairs joins it to.
    pub(crate) fn anchors(&self) -> Vec<usize> {
        if self.listed.is_none() {
            return self.groups.iter().flat_map(|rows| rows.clone().map(|_| rows.start)).collect();
        }
        let mut partition = Partition::new(self.rows());
        for row in 0..self.rows() {
            self.partners(row).for_each(|other| partition.join(row as u32, other as u32));
        }
        partition.firsts().into_iter().map(|first| first as usize).collect()
    }

    /// 1 for each row of the frame that is in a pair, and 0 for the others.
    pub(crate) fn membership(&self) -> Vec<f64> {
        let mut paired = vec![0.0; self.rows()];
        for (row, anchor) in self.anchors().into_iter().enumerate().filter(|(a, b)| a != b) {
            (paired[self.order[row] as usize], paired[self.order[anchor] as usize]) = (1.0, 1.0);
        }
        paired
    }

    /// The groups that have a pair.
    pub(crate) fn units(&self) -> Vec<Range<usize>> {
        let has_pair = |rows: &&Range<usize>| self.starts[rows.end] > self.starts[rows.start];
        self.groups.iter().filter(has_pair).cloned().collect()
    }

    fn distance(&self, row: usize, other: usize) -> f64 {
        let gaps = self.sites.column(row).iter().zip(self.sites.column(other));
        gaps.fold(0.0, |length: f64, (a, b)| length.hypot(a - b))
    }

    /// Whether the pairs lie at `count` different distances or more.
    pub(crate) fn has_distances(&self, count: usize) -> bool {
        let mut seen: Vec<f64> = Vec::new();
        let mut all = (0..self.rows())
            .flat_map(|row| self.partners(row).map(move |other| self.distance(row, other)));
        all.any(|distance| {
            if seen.iter().all(|known| (known - distance).abs() > 1e-6 * distance) {
                seen.push(distance);
            }
            seen.len() >= count
        })
    }

    /// The median distance between the sites of a pair, among some pairs whose sites differ.
    pub(crate) fn typical_distance(&self) -> Option<f64> {
        let distance = |pair: usize| {
            let row = self.starts.partition_point(|&start| start <= pair) - 1;
            let other = self.partners(row).nth(pair - self.starts[row])?;
            Some(self.distance(row, other)).filter(|&x| x > 0.0)
        };
        let sample = (0..self.count()).step_by(self.count() / 1000 + 1);
        let mut distances: Vec<f64> = sample.filter_map(distance).collect();
        distances.sort_by(f64::total_cmp);
        distances.get(distances.len() / 2).copied()
    }
}

/// Sorts along the longest side of the field, so that close sites are close in the order.
fn sort_sites(rows: &mut [u32], layout: &Layout, y: &[f64]) {
    let axis = widest_axis(rows.iter().map(|&row| layout.site(row as usize)));
    let key =
        |row: u32| (layout.site(row as usize)[axis], layout.site(row as usize), y[row as usize]);
    rows.sort_by(|&a, &b| key(a).partial_cmp(&key(b)).unwrap_or(std::cmp::Ordering::Equal));
}

fn running_totals(counts: impl Iterator<Item = usize>) -> Vec<usize> {
    let add = |total: &mut usize, count| {
        *total += count;
        Some(*total)
    };
    std::iter::once(0).chain(counts.scan(0, add)).collect()
}

fn too_many(spatial: bool) -> Error {
    let way_out = match spatial {
        true => "give a --cutoff that leaves each site some tens of neighbours",
        false => "use smaller groups, --method quasi, or a random effect such as (1 | group)",
    };
    Error::Limit(format!(
        "there are over {} million pairs of rows, which is the limit; {way_out}",
        MOST_PAIRS / 1_000_000
    ))
}
