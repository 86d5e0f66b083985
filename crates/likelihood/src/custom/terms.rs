//! The terms of a user's sum, rows or pairs of rows, a block at a time.

use std::ops::Range;

use loglik_blocks::{BLOCK_ROWS, Buffer, Lists, blocks, fill};
use loglik_table::Factor;

use super::compiler::{Graph, Node, Program};
use super::language::Side;
use crate::{Error, Result};

/// A pass over this many takes about a minute.
const MOST_PAIRS: usize = 2_000_000_000;
/// The most columns that are computed once and kept.
const MOST_STORED: usize = 16;

/// The pairs of rows within groups, numbered without being listed.
#[derive(Clone, Debug)]
pub(super) struct Pairs {
    /// Each row's group.
    pub codes: Buffer<u32>,
    members: Lists<u32>,
    /// For each place among the members, the number of its first pair with a later member.
    first_pair: Vec<usize>,
}

impl Pairs {
    pub(super) fn new(name: &str, groups: &Factor) -> Result<Pairs> {
        let members = Lists::rows_by_code(groups.levels.len(), &groups.codes);
        let mut first_pair = vec![0];
        for later in members.iter().flat_map(|group| (0..group.len()).rev()) {
            first_pair.push(first_pair[first_pair.len() - 1] + later);
        }
        let pairs = Pairs { codes: groups.codes.clone(), members, first_pair };
        match pairs.count() {
            0 => Err(Error::Data(format!(
                "no two rows have the same `{name}`, so there are no pairs; give --pairs a column of groups"
            ))),
            count if count > MOST_PAIRS => Err(Error::Limit(format!(
                "`{name}` makes {count} pairs, and the limit is {MOST_PAIRS}; use smaller groups"
            ))),
            _ => Ok(pairs),
        }
    }

    pub(super) fn count(&self) -> usize {
        self.first_pair[self.first_pair.len() - 1]
    }

    pub(super) fn groups(&self) -> usize {
        self.members.count()
    }

    /// The number of pairs in the groups before this one.
    pub(super) fn before(&self, group: usize) -> usize {
        if group < self.groups() {
            self.first_pair[self.members.range(group).start]
        } else {
            self.count()
        }
    }

    /// The two rows of each of these pairs.
    fn list(&self, pairs: Range<usize>, rows: &mut [Vec<u32>; 2]) {
        let members = self.members.items();
        let mut place = self.first_pair.partition_point(|&first| first <= pairs.start) - 1;
        rows.iter_mut().for_each(Vec::clear);
        for pair in pairs {
            while self.first_pair[place + 1] <= pair {
                place += 1;
            }
            rows[0].push(members[place]);
            rows[1].push(members[place + 1 + pair - self.first_pair[place]]);
        }
    }
}

/// The values behind a graph's columns.
#[derive(Clone, Debug)]
pub(super) struct Terms {
    pub rows: usize,
    /// Those that no output reads may be empty.
    pub columns: Vec<(Buffer<f64>, Option<Side>)>,
    pub pairs: Option<Pairs>,
}

/// Room for a block of pairs.
#[derive(Default)]
pub(super) struct Gathered {
    rows: [Vec<u32>; 2],
    columns: Vec<Vec<f64>>,
}

impl Terms {
    pub(super) fn count(&self) -> usize {
        self.pairs.as_ref().map_or(self.rows, Pairs::count)
    }

    /// The longest block.
    pub(super) fn block_size(&self) -> usize {
        self.count().clamp(1, BLOCK_ROWS)
    }

    /// Each column in these `terms`, and their `frequency`, which a pair takes from its group.
    pub(super) fn block<'a>(
        &'a self,
        terms: Range<usize>,
        frequency: Option<&'a [f64]>,
        room: &'a mut Gathered,
    ) -> (Vec<&'a [f64]>, Option<&'a [f64]>) {
        let Some(pairs) = &self.pairs else {
            let part = |values: &'a [f64]| values.get(terms.clone()).unwrap_or_default();
            return (
                self.columns.iter().map(|column| part(&column.0)).collect(),
                frequency.map(part),
            );
        };
        pairs.list(terms, &mut room.rows);
        room.columns.resize(self.columns.len() + 1, Vec::new());
        let sources = self.columns.iter().map(|(values, side)| (&values[..], *side));
        let sources = sources.chain(frequency.map(|counts| (counts, None)));
        for ((values, side), out) in sources.zip(&mut room.columns) {
            let rows = &room.rows[usize::from(side == Some(Side::Second))];
            out.clear();
            out.extend(rows.iter().map(|&row| values[row as usize]));
        }
        let mut columns: Vec<&[f64]> = room.columns.iter().map(Vec::as_slice).collect();
        let counts = columns.pop().filter(|_| frequency.is_some());
        (columns, counts)
    }

    /// The rows of one term.
    pub(super) fn rows_of(&self, term: usize) -> Vec<usize> {
        let Some(pairs) = &self.pairs else { return vec![term] };
        let mut rows = Default::default();
        pairs.list(term..term + 1, &mut rows);
        rows.iter().flatten().map(|&row| row as usize).collect()
    }

    /// The value of `node` in every term.
    pub(super) fn values(&self, graph: &Graph, node: Node, theta: &[f64]) -> Vec<f64> {
        let (program, mut values) = (Program::new(graph, &[node]), vec![0.0; self.count()]);
        fill(&mut values, 64 * BLOCK_ROWS, |first, out| self.write(&program, theta, first, out));
        values
    }

    fn write(&self, program: &Program, theta: &[f64], first: usize, out: &mut [f64]) {
        let (mut workspace, mut room) = (program.at(theta, self.block_size()), Gathered::default());
        for (block, out) in blocks(first..first + out.len()).zip(out.chunks_mut(BLOCK_ROWS)) {
            let (columns, _) = self.block(block, None, &mut room);
            out.copy_from_slice(workspace.run(&columns, out.len())[0]);
        }
    }

    /// Computes once the costly parts of `outputs` that hold only data. Pairs are too many for that.
    pub(super) fn store(&mut self, graph: &mut Graph, outputs: &[Node]) {
        let most = if self.pairs.is_some() { 0 } else { MOST_STORED };
        for node in graph.worth_storing(outputs).into_iter().take(most) {
            let program = Program::new(graph, &[node]);
            let values =
                Buffer::build(self.rows, |first, out| self.write(&program, &[], first, out));
            graph.store(node, self.columns.len());
            self.columns.push((values, None));
        }
    }
}
