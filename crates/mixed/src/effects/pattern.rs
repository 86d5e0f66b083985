//! Where Z'WZ is not zero, and the order of elimination that adds nothing to that.
//!
//! The largest grouping factor and a chain of those that it is nested in are the *stages*. Each is
//! block diagonal when its turn comes, so its groups are eliminated one at a time. The factors that
//! cross the chain are left in a dense *core*.

use std::ops::Range;

use loglik_blocks::{Buffer, Lists, is_nested};
use loglik_likelihood::{Error, Result};
use loglik_linalg::Matrix;

use super::design::Grouping;

/// The core and its inverse then take 4 GB, and a step of the solver some 3e12 operations.
const LARGEST_CORE: usize = 15_000;
/// A task should outlast the waking of a thread.
const TASK_ENTRIES: usize = 16_384;

#[derive(Debug)]
pub(super) struct Pattern {
    /// The first effect of each grouping. The stages come first, in their order.
    pub(super) offsets: Vec<usize>,
    pub(super) stages: Vec<Stage>,
    /// The groupings of the core.
    pub(super) core: Vec<usize>,
    pub(super) core_offset: usize,
    pub(super) core_size: usize,
    pub(super) meetings: Vec<Meeting>,
}

/// The columns of one grouping, from the diagonal down.
///
/// Each group has a run of *entries*: its own effects, those of its group in each later stage, and
/// the effects of the core that share a row with it. An entry holds `width` values.
#[derive(Debug)]
pub(super) struct Stage {
    pub(super) grouping: usize,
    pub(super) width: usize,
    pub(super) levels: usize,
    /// The entries of a group before those of the core.
    pub(super) head: usize,
    starts: Vec<u32>,
    /// Each entry's effect.
    pub(super) effects: Vec<u32>,
    /// Each entry's place in the next stage; unused for a group's own effects.
    pub(super) up: Vec<u32>,
    /// For each effect of the core, the groups that meet it.
    pub(super) visits: Lists<Visit>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Visit {
    pub(super) level: u32,
    pub(super) entry: u32,
}

/// Where the products of two groupings' columns go: into a stage's store, or the core's after them.
#[derive(Debug)]
pub(super) struct Meeting {
    pub(super) earlier: usize,
    pub(super) later: usize,
    pub(super) store: usize,
    /// For each row, the place of the product of the two first columns.
    pub(super) places: Buffer<u32>,
    /// The steps to the next column of the earlier and of the later grouping.
    pub(super) strides: (usize, usize),
}

impl Stage {
    #[inline(always)]
    pub(super) fn entries(&self, level: usize) -> Range<usize> {
        self.starts[level] as usize..self.starts[level + 1] as usize
    }

    /// The groups that one task takes.
    pub(super) fn grain(&self) -> usize {
        (TASK_ENTRIES * self.levels / self.effects.len().max(1)).max(1)
    }

    /// The place of `effect` among the entries of a group that has it.
    fn find(&self, level: usize, effect: u32) -> usize {
        let entries = self.entries(level);
        entries.start + self.effects[entries].partition_point(|&other| other < effect)
    }
}

impl Pattern {
    pub(super) fn new(groupings: &[Grouping]) -> Result<Self> {
        let (chain, core) = split(groupings);
        let core_size: usize = core.iter().map(|&index| groupings[index].size()).sum();
        if core_size > LARGEST_CORE {
            return Err(Error::Limit(format!(
                "the crossed factors other than the largest have {core_size} random effects, and \
                 the limit is {LARGEST_CORE}: merge rare levels, drop a random slope, or fit \
                 parts of the data with --where"
            )));
        }
        let (mut offsets, mut size) = (vec![0; groupings.len()], 0);
        for &index in chain.iter().chain(&core) {
            offsets[index] = size;
            size += groupings[index].size();
        }
        let (stages, meetings, core_offset) = (Vec::new(), Vec::new(), size - core_size);
        let mut pattern = Self { offsets, stages, core, core_offset, core_size, meetings };
        for position in 0..chain.len() {
            pattern.add_stage(groupings, &chain[position..])?;
        }
        pattern.link_stages();
        pattern.meet_in_core(groupings);
        Ok(pattern)
    }

    /// Zeros for each stage, and last for the core.
    pub(super) fn stores(&self) -> Vec<Matrix> {
        let stages =
            self.stages.iter().map(|stage| Matrix::zeros(stage.width, stage.effects.len()));
        stages.chain([Matrix::zeros(self.core_size, self.core_size)]).collect()
    }

    /// Adds the stage of the first grouping of `chain`.
    fn add_stage(&mut self, groupings: &[Grouping], chain: &[usize]) -> Result<()> {
        let own = &groupings[chain[0]];
        let (codes, width): (&[u32], _) = (&own.codes, own.width());
        let later: Vec<usize> = chain[1..].iter().chain(&self.core).copied().collect();
        let (starts, effects, places) = self.lay_out(groupings, chain[0], &later);
        if effects.len().saturating_mul(width) > u32::MAX as usize {
            let advice = "fit parts of the data with --where, or drop a random slope";
            return Err(Error::Limit(format!(
                "the random effects meet in too many cells: {advice}"
            )));
        }
        let own_places =
            Buffer::from_fn(codes.len(), |row| starts[codes[row] as usize] * width as u32);
        let places = [own_places].into_iter().chain(places.into_iter().map(Buffer::from));
        for (&later, places) in chain.iter().chain(&self.core).zip(places) {
            let store = self.stages.len();
            self.meetings.push(Meeting {
                earlier: chain[0],
                later,
                store,
                places,
                strides: (1, width),
            });
        }
        let head = chain.iter().map(|&index| groupings[index].width()).sum::<usize>();
        let visits = (0..own.levels as u32).flat_map(|level| {
            let entries = starts[level as usize] + head as u32..starts[level as usize + 1];
            entries.map(move |entry| Visit { level, entry })
        });
        let effect = |visit: Visit| effects[visit.entry as usize] as usize - self.core_offset;
        let visits = Lists::new(self.core_size, visits.map(|visit| (effect(visit), visit)));
        let (grouping, levels, up) = (chain[0], own.levels, Vec::new());
        self.stages.push(Stage { grouping, width, levels, head, starts, effects, up, visits });
        Ok(())
    }

    /// A stage's starts and effects, and for each `later` grouping the place of each row.
    fn lay_out(
        &self,
        groupings: &[Grouping],
        index: usize,
        later: &[usize],
    ) -> (Vec<u32>, Vec<u32>, Vec<Vec<u32>>) {
        let own = &groupings[index];
        let rows = if later.is_empty() { &[] } else { &own.codes[..] };
        let members = Lists::rows_by_code(own.levels, rows);
        let (mut starts, mut effects) = (vec![0], Vec::new());
        let (mut places, mut met) =
            (vec![vec![0; rows.len()]; later.len()], Vec::<(u32, u32)>::new());
        let effects_of = |index: usize, level: usize| {
            let width = groupings[index].width();
            let first = self.offsets[index] + level * width;
            first as u32..(first + width) as u32
        };
        for level in 0..own.levels {
            effects.extend(effects_of(index, level));
            for (&other, places) in later.iter().zip(&mut places) {
                let codes: &[u32] = &groupings[other].codes;
                met.clear();
                met.extend(members.get(level).iter().map(|&row| (codes[row as usize], row)));
                met.sort_unstable_by_key(|&(code, _)| code);
                for cell in met.chunk_by(|a, b| a.0 == b.0) {
                    let place = (effects.len() * own.width()) as u32;
                    cell.iter().for_each(|&(_, row)| places[row as usize] = place);
                    effects.extend(effects_of(other, cell[0].0 as usize));
                }
            }
            starts.push(effects.len() as u32);
        }
        (starts, effects, places)
    }

    fn link_stages(&mut self) {
        for position in 1..self.stages.len() {
            let (stage, next) = (&self.stages[position - 1], &self.stages[position]);
            let mut up = vec![0; stage.effects.len()];
            for level in 0..stage.levels {
                let entries = stage.entries(level);
                let first = entries.start + stage.width;
                let parent =
                    (stage.effects[first] as usize - self.offsets[next.grouping]) / next.width;
                for entry in first..entries.end {
                    up[entry] = next.find(parent, stage.effects[entry]) as u32;
                }
            }
            self.stages[position - 1].up = up;
        }
    }

    fn meet_in_core(&mut self, groupings: &[Grouping]) {
        let place = |index: usize, row: usize| {
            let grouping = &groupings[index];
            self.offsets[index] - self.core_offset + grouping.codes[row] as usize * grouping.width()
        };
        let (store, size) = (self.stages.len(), self.core_size);
        for (position, &earlier) in self.core.iter().enumerate() {
            for &later in &self.core[position..] {
                let cell = |row| (place(earlier, row) * size + place(later, row)) as u32;
                let places = Buffer::from_fn(groupings[earlier].codes.len(), cell);
                self.meetings.push(Meeting { earlier, later, store, places, strides: (size, 1) });
            }
        }
    }
}

/// The chain of nested groupings that holds the most effects, and the other groupings.
fn split(groupings: &[Grouping]) -> (Vec<usize>, Vec<usize>) {
    let mut order: Vec<usize> = (0..groupings.len()).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(groupings[index].levels));
    let size =
        |chain: &&Vec<usize>| chain.iter().map(|&index| groupings[index].size()).sum::<usize>();
    let mut chains: Vec<Vec<usize>> = Vec::new();
    for &outer in &order {
        let fits = |chain: &&Vec<usize>| {
            let inner = &groupings[chain[chain.len() - 1]];
            is_nested(&inner.codes, inner.levels, &groupings[outer].codes)
        };
        let mut chain = chains.iter().filter(fits).max_by_key(size).cloned().unwrap_or_default();
        chain.push(outer);
        chains.push(chain);
    }
    let chain = chains.iter().max_by_key(size).cloned().unwrap_or_default();
    order.retain(|index| !chain.contains(index));
    (chain, order)
}
