//! Groups formed by one variable, or by the combinations of several that occur.

use std::collections::BTreeSet;

use foldhash::HashMap;
use loglik_blocks::Buffer;
use loglik_table::{Column, Factor, Table};
use serde::{Deserialize, Serialize};

use crate::error::{Result, corrupt};
use crate::eval::value::recode;
use crate::expr::{Expr, joined};
use crate::frozen::{Frozen, Unseen};

/// The groups of a random term such as `(1 | a:b)`, fixed so that new rows find theirs.
///
/// Combinations are matched by their parts, never by joined labels, which could collide.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grouping {
    parts: Vec<Frozen>,
    /// With several parts, each group's level of each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    cells: Vec<Vec<u32>>,
}

impl Grouping {
    /// Learns the groups, and gives each row's; [`Factor::MISSING`] where a part is missing.
    pub fn learn(parts: &[Expr], table: &Table) -> Result<(Self, Buffer<u32>)> {
        let learnt = parts.iter().map(|part| Frozen::learn_factor(part, table));
        let (parts, factors): (Vec<Frozen>, Vec<Factor>) = learnt.collect::<Result<_>>()?;
        let (codes, cells) = match &factors[..] {
            [only] => (only.codes.clone(), Vec::new()),
            _ => cross(&factors),
        };
        Ok((Self { parts, cells }, codes))
    }

    /// Each new row's group; [`Factor::MISSING`] where it is missing or has not been seen.
    pub fn encode(&self, table: &Table) -> Result<Buffer<u32>> {
        let replay = |part: &Frozen| match part.evaluate_with(table, Unseen::Missing)? {
            Column::Text(factor) => Ok(factor),
            _ => Err(corrupt(part.expr())),
        };
        let factors = self.parts.iter().map(replay).collect::<Result<Vec<Factor>>>()?;
        let (codes, cells) = match &factors[..] {
            [] => return Err(corrupt("its groups")),
            [only] => return Ok(only.codes.clone()),
            _ => cross(&factors),
        };
        let known: HashMap<&Vec<u32>, u32> = self.cells.iter().zip(0..).collect();
        let groups: Vec<u32> =
            cells.iter().map(|cell| *known.get(cell).unwrap_or(&Factor::MISSING)).collect();
        Ok(recode(&codes, &groups))
    }

    /// The name of the grouping, such as `batch:cask`.
    pub fn label(&self) -> String {
        joined(self.parts.iter().map(Frozen::expr))
    }

    /// The number of groups.
    pub fn count(&self) -> usize {
        match &self.parts[..] {
            [only] => only.levels().map_or(0, <[String]>::len),
            _ => self.cells.len(),
        }
    }

    /// Each group's label, for display.
    pub fn levels(&self) -> Vec<String> {
        if let [only] = &self.parts[..] {
            return only.levels().unwrap_or_default().to_vec();
        }
        let label = |cell: &Vec<u32>| {
            let labels = self
                .parts
                .iter()
                .zip(cell)
                .filter_map(|(part, &code)| part.levels()?.get(code as usize));
            labels.map(String::as_str).collect::<Vec<_>>().join(":")
        };
        self.cells.iter().map(label).collect()
    }

    /// The data columns that the grouping reads.
    pub fn columns(&self) -> Vec<&str> {
        self.parts.iter().flat_map(Frozen::columns).collect()
    }
}

/// Each row's combination of levels, and the combinations that occur, the last factor fastest.
pub(crate) fn cross(factors: &[Factor]) -> (Buffer<u32>, Vec<Vec<u32>>) {
    let rows = factors.first().map_or(0, |factor| factor.codes.len());
    let (mut codes, mut cells) = (Buffer::from(vec![0; rows]), vec![Vec::new()]);
    for factor in factors {
        let pair = |row: usize| (codes[row], factor.codes[row]);
        let present =
            (0..rows).map(pair).filter(|&(a, b)| a != Factor::MISSING && b != Factor::MISSING);
        let pairs = Vec::from_iter(BTreeSet::from_iter(present));
        let code =
            |row| pairs.binary_search(&pair(row)).map_or(Factor::MISSING, |code| code as u32);
        codes = Buffer::from_fn(rows, code);
        cells = pairs
            .iter()
            .map(|&(cell, level)| [&cells[cell as usize][..], &[level]].concat())
            .collect();
    }
    (codes, cells)
}
