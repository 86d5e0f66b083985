//! Sorts independent units by their covariance, and keeps sufficient statistics for each kind.

use std::collections::HashMap;

use loglik_blocks::{Lists, fold, map};
use loglik_correlation::{Kind, Layout};
use loglik_likelihood::{Error, Result};
use loglik_linalg::{Matrix, Qr};

use super::data::Data;
use crate::effects::Effects;

/// A unit's rows times its effects squared is the work of a step; this much takes some seconds.
const MOST_WORK: usize = 100_000_000_000;
const MOST_ENTRIES: usize = 100_000_000;
const TASK_ROWS: usize = 1 << 13;

/// Units whose times, groups and random-effect columns are alike, so that they share one block of V.
pub(super) struct Pattern {
    /// The rows of one unit.
    pub(super) rows: usize,
    /// Each unit's rows, one unit after another.
    pub(super) members: Vec<u32>,
    /// The sites of each of a unit's correlated groups, in the order of its rows.
    pub(super) sites: Vec<Matrix>,
    /// Each row's time, if the times have parameters.
    pub(super) times: Vec<u32>,
    /// A unit's weighted Z, without the columns of other units.
    pub(super) design: Matrix,
    /// The groups that those columns belong to.
    pub(super) groups: Vec<Group>,
    /// The weighted D of each unit, or of fewer made-up units with the same cross-products, stacked.
    pub(super) data: Matrix,
}

/// One group of random effects within a unit.
#[derive(Clone, Copy)]
pub(super) struct Group {
    pub(super) grouping: usize,
    /// Its first column in the unit's Z.
    pub(super) first: usize,
    /// One of its rows within the unit.
    pub(super) row: usize,
}

impl Pattern {
    pub(super) fn units(&self) -> usize {
        self.members.len() / self.rows
    }
}

/// What patterns are made from.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub(super) data: &'a Data,
    pub(super) layout: &'a Layout,
    pub(super) effects: Option<&'a Effects>,
}

impl Source<'_> {
    /// The patterns of `count` units, given each row's.
    pub(super) fn patterns(self, count: usize, units: &[u32]) -> Result<Vec<Pattern>> {
        let in_order =
            self.layout.groups().items().iter().map(|&row| (units[row as usize] as usize, row));
        let mut known: HashMap<Vec<u64>, usize, foldhash::fast::FixedState> = HashMap::default();
        let (mut members, mut key) = (Vec::<(usize, Vec<u32>)>::new(), Vec::new());
        for rows in Lists::new(count, in_order).iter() {
            self.describe(rows, &mut key);
            match known.get(&key) {
                Some(&pattern) => members[pattern].1.extend_from_slice(rows),
                None => {
                    known.insert(key.clone(), members.len());
                    members.push((rows.len(), rows.to_vec()));
                }
            }
        }
        members.iter().try_for_each(|(rows, members)| self.check_size(&members[..*rows]))?;
        let members = members.iter().flat_map(|(rows, members)| {
            members.chunks(rows * self.units_together(*rows, members)).map(|some| (*rows, some))
        });
        let members: Vec<(usize, &[u32])> = members.collect();
        let some = |run: &[(usize, &[u32])]| {
            Vec::from_iter(run.iter().map(|(rows, members)| self.pattern(*rows, members)))
        };
        let runs: Vec<_> = members.chunks(members.len().div_ceil(16).max(1)).collect();
        Ok(map(runs.len(), |run| some(runs[run])).into_iter().flatten().collect())
    }

    /// How many of a kind of unit make one pattern. Long series that no statistics can summarise are
    /// taken a few at a time, to stay in cache and share the threads, if their V is quick to factor.
    fn units_together(self, rows: usize, members: &[u32]) -> usize {
        let closed = matches!(self.layout.dependence().corr, Kind::Ar1 | Kind::Exchangeable);
        let apart = closed && self.effects.is_none() && !self.can_summarise(rows, members);
        if apart { TASK_ROWS.div_ceil(rows) } else { members.len() / rows }
    }

    fn can_summarise(self, rows: usize, members: &[u32]) -> bool {
        members.len() / rows > 2 * rows * (self.data.width() + 1)
    }

    fn correlated_groups(self, rows: &[u32]) -> impl Iterator<Item = &[u32]> {
        let (codes, independent) =
            (self.layout.codes().clone(), self.layout.dependence().corr == Kind::Independence);
        rows.chunk_by(move |&a, &b| independent || codes[a as usize] == codes[b as usize])
    }

    /// Writes all that a unit's block of V depends on.
    fn describe(self, rows: &[u32], key: &mut Vec<u64>) {
        key.clear();
        let shiftable = self.layout.dependence().corr == Kind::Ar1;
        for group in self.correlated_groups(rows) {
            let origin = if shiftable { self.layout.site(group[0] as usize)[0] } else { 0.0 };
            key.push(group.len() as u64);
            key.extend(
                group
                    .iter()
                    .flat_map(|&row| self.layout.site(row as usize))
                    .map(|at| (at - origin).to_bits()),
            );
        }
        if let Some(times) = self.layout.times() {
            key.extend(rows.iter().map(|&row| u64::from(times.codes[row as usize])));
        }
        self.visit_design(rows, |_, column, value| key.extend([column as u64, value.to_bits()]));
    }

    /// Visits the (row, column, value) of each entry of a unit's weighted Z, and returns its groups and width.
    fn visit_design(
        self,
        rows: &[u32],
        mut visit: impl FnMut(usize, usize, f64),
    ) -> (Vec<Group>, usize) {
        let (mut groups, mut width) = (Vec::new(), 0);
        for (index, grouping) in
            self.effects.iter().flat_map(|effects| effects.groupings()).enumerate()
        {
            let mut firsts: HashMap<u32, usize, foldhash::fast::FixedState> = HashMap::default();
            for (place, row) in rows.iter().map(|&row| row as usize).enumerate() {
                let first = *firsts.entry(grouping.codes[row]).or_insert_with(|| {
                    groups.push(Group { grouping: index, first: width, row: place });
                    width += grouping.width();
                    width - grouping.width()
                });
                let root = self.data.weight(row).sqrt();
                (0..grouping.width())
                    .for_each(|j| visit(place, first + j, root * grouping.value(j, row)));
            }
        }
        (groups, width)
    }

    fn check_size(self, rows: &[u32]) -> Result<()> {
        let (_, width) = self.visit_design(rows, |_, _, _| {});
        let entries = rows.len().saturating_mul(width);
        if entries <= MOST_ENTRIES && entries.saturating_mul(width) <= MOST_WORK {
            return Ok(());
        }
        Err(Error::Limit(format!(
            "with --corr, {} rows and {width} random effects are tied into one block, which is past the limit (rows times \
             effects at most 1e8, and times effects again at most 1e11): drop --corr, or the outer or crossed random term",
            rows.len()
        )))
    }

    fn pattern(self, rows: usize, members: &[u32]) -> Pattern {
        let first = &members[..rows];
        let (groups, width) = self.visit_design(first, |_, _, _| {});
        let mut design = Matrix::zeros(rows, width);
        self.visit_design(first, |row, column, value| design[(row, column)] = value);
        let times = self
            .layout
            .times()
            .map(|times| first.iter().map(|&row| times.codes[row as usize]).collect());
        let sites = self.correlated_groups(first).map(|group| self.layout.sites(group)).collect();
        let data = self.sufficient(rows, members);
        Pattern {
            rows,
            members: members.to_vec(),
            sites,
            times: times.unwrap_or_default(),
            design,
            groups,
            data,
        }
    }

    /// With each unit's D as one row of a matrix, the rows of its triangle R serve as units too.
    fn sufficient(self, rows: usize, members: &[u32]) -> Matrix {
        let (units, width) = (members.len() / rows, rows * (self.data.width() + 1));
        if !self.can_summarise(rows, members) {
            return self.data.gather(members);
        }
        let leaf = |run: std::ops::Range<usize>| {
            let stacked = self.data.gather(&members[run.start * rows..run.end * rows]);
            Qr::new(&Matrix::from_fn(run.len(), width, |unit, k| {
                stacked[(unit * rows + k % rows, k / rows)]
            }))
            .r()
        };
        let merge = |top, bottom| Qr::new(&Matrix::stacked(&[top, bottom], width)).r();
        let triangle = fold(units, (16 * width).max(1024), leaf, merge);
        Matrix::from_fn(triangle.rows() * rows, width / rows, |i, j| {
            triangle[(i / rows, j * rows + i % rows)]
        })
    }
}
