//! Some of a design's terms on their own, for effects, means and hypotheses about them.

use std::ops::Range;

use loglik_linalg::Design;
use loglik_table::Table;

use super::encode::{add_term, polynomial_scores};
use super::layout::Coding;
use super::{DesignSpec, Term};
use crate::error::Result;
use crate::frozen::{Frozen, Unseen, Values};
use crate::smooth::Smooth;

/// A term or a smooth: the columns of a design that some variables make on their own.
#[derive(Clone, Debug)]
pub struct Summand<'a> {
    /// Its columns.
    pub columns: Range<usize>,
    /// Its variables.
    pub variables: Vec<&'a Frozen>,
    source: Source<'a>,
}

#[derive(Clone, Copy, Debug)]
enum Source<'a> {
    Term(&'a Term),
    Smooth(&'a Smooth),
}

impl<'a> Summand<'a> {
    /// The data columns that it reads, each once.
    pub fn reads(&self) -> Vec<&'a str> {
        let mut names: Vec<&str> = self.variables.iter().flat_map(|x| x.columns()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Whether it is the data column `name` and nothing else.
    pub fn is_column(&self, name: &str) -> bool {
        let is_named = |variable: &&Frozen| variable.expr().as_name() == Some(name);
        matches!(self.source, Source::Term(_)) && self.variables.iter().all(is_named)
    }
}

impl DesignSpec {
    /// The terms, and then the smooths.
    pub fn summands(&self) -> Vec<Summand<'_>> {
        let terms = self.terms().iter().map(|term| Summand {
            columns: term.columns.clone(),
            variables: term.variables.iter().map(|&index| &self.variables()[index]).collect(),
            source: Source::Term(term),
        });
        let smooths = self.smooths().map(|(smooth, columns)| Summand {
            columns,
            variables: smooth.variables().collect(),
            source: Source::Smooth(smooth),
        });
        terms.chain(smooths).collect()
    }

    /// The columns of some of the [`summands`](Self::summands), in their places in a design of the
    /// full width. The table needs only the columns that they read, and must miss no value in those.
    pub fn encode_summands(&self, summands: &[Summand], table: &Table) -> Result<Design> {
        let mut values = vec![Values::Matrix(Vec::new()); self.variables().len()];
        let mut columns = Vec::new();
        for summand in summands.iter().filter(|summand| !summand.columns.is_empty()) {
            let own = summand.variables.iter().map(|x| x.replay(table, Unseen::Refuse));
            let own = own.collect::<Result<Vec<Values>>>()?;
            match summand.source {
                Source::Term(term) => {
                    term.variables.iter().zip(own).for_each(|(&index, own)| values[index] = own);
                    add_term(term, &values, table.rows(), &mut columns);
                }
                Source::Smooth(smooth) => {
                    columns.extend(smooth.encode(&own, summand.columns.clone())?)
                }
            }
        }
        Ok(Design { rows: table.rows(), width: self.width(), columns })
    }
}

impl Term {
    /// How many columns each of the term's variables brings. The term's own columns are their
    /// products, the first variable varying fastest.
    pub fn widths(&self) -> Vec<usize> {
        self.codings.iter().map(|coding| coding.width()).collect()
    }

    /// What one column of the factor at `position` among the term's variables holds at each level.
    /// Empty if that variable is no factor.
    pub fn level_values(&self, position: usize, column: usize) -> Vec<f64> {
        match self.codings[position] {
            Coding::Numbers(_) => Vec::new(),
            Coding::Indicators { levels, skipped } => {
                (0..levels).map(|level| f64::from(level == column + skipped)).collect()
            }
            Coding::Polynomial { levels } => polynomial_scores(levels, column + 1),
        }
    }
}
