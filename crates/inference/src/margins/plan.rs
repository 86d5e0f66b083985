//! How each data column is moved, and which terms move with it.

use std::collections::HashMap;

use loglik_formula::{Frozen, Input, Summand};
use loglik_likelihood::{Part, Result};
use loglik_table::Table;

use super::moves::{deviation, effect_names, levels_of};
use crate::held::{Value, numbers};
use crate::replay::Replay;

/// How a column is moved.
pub(super) enum Motion {
    /// Not at all: it is a term of its own in each part that has it, so its slope has a formula.
    Plain,
    /// A little either way; this is its standard deviation.
    Slope(f64),
    /// To each of these values, of which the first is the reference.
    Levels(Vec<Value>),
    /// Not at all: it enters only through `cut()` or a comparison, and has no slope.
    Steps,
}

/// What one part of the model has that reads a column.
pub(super) struct Reach<'a> {
    pub(super) part: &'a Part,
    /// The part's place among the regression's.
    pub(super) place: usize,
    /// The predictors that share the part's design.
    pub(super) predictors: Vec<usize>,
    pub(super) terms: Vec<Summand<'a>>,
    pub(super) offsets: Vec<&'a Frozen>,
}

pub(super) struct Plan<'a> {
    pub(super) input: &'a Input,
    pub(super) motion: Motion,
    pub(super) reaches: Vec<Reach<'a>>,
    /// Whether the spread of the random effects depends on the column.
    pub(super) spreads: bool,
    /// The data columns that all of this reads.
    pub(super) columns: Vec<String>,
}

impl<'a> Plan<'a> {
    /// A plan for each input that is in a term.
    pub(super) fn all(
        replay: &Replay<'a>,
        inputs: &[&'a Input],
        table: &Table,
    ) -> Result<Vec<Self>> {
        let random = replay.effects().filter(|_| !replay.is_linear()).map(|all| all.columns());
        let random = random.map(|all| [all.columns, all.labels].concat()).unwrap_or_default();
        let mut reaches = reaches(replay);
        let mut plans = Vec::new();
        for &input in inputs {
            let reaches = reaches.remove(input.name.as_str()).unwrap_or_default();
            if reaches.iter().all(|reach| reach.terms.is_empty()) {
                continue;
            }
            let spreads = random.contains(&input.name);
            let read = reaches.iter().flat_map(Reach::variables).flat_map(Frozen::columns);
            let mut columns: Vec<String> = read.map(String::from).collect();
            columns.extend(random.iter().filter(|_| spreads).cloned());
            columns.sort();
            columns.dedup();
            let motion = motion(input, &reaches, spreads, table)?;
            plans.push(Self { input, motion, reaches, spreads, columns });
        }
        Ok(plans)
    }

    /// The name of each effect.
    pub(super) fn names(&self) -> Vec<String> {
        match &self.motion {
            Motion::Levels(values) => effect_names(self.input, Some(values)),
            _ => effect_names(self.input, None),
        }
    }
}

impl<'a> Reach<'a> {
    fn variables(&self) -> impl Iterator<Item = &'a Frozen> {
        self.terms.iter().flat_map(|term| &term.variables).chain(&self.offsets).copied()
    }
}

fn reaches<'a>(replay: &Replay<'a>) -> HashMap<&'a str, Vec<Reach<'a>>> {
    let (regression, predictors) = (replay.regression, replay.family.predictors());
    let mut all: HashMap<&str, Vec<Reach>> = HashMap::new();
    for (place, part) in regression.parts().enumerate() {
        let shares =
            |&k: &usize| regression.part(predictors[k].role).is_some_and(|x| std::ptr::eq(x, part));
        let mut add = |name: &'a str, term: Option<Summand<'a>>, offset: Option<&'a Frozen>| {
            let reaches = all.entry(name).or_default();
            if reaches.last().is_none_or(|last| last.place != place) {
                let predictors = (0..predictors.len()).filter(shares).collect();
                reaches.push(Reach {
                    part,
                    place,
                    predictors,
                    terms: Vec::new(),
                    offsets: Vec::new(),
                });
            }
            if let Some(reach) = reaches.last_mut() {
                reach.terms.extend(term);
                reach.offsets.extend(offset);
            }
        };
        for term in part.design.summands() {
            term.reads().into_iter().for_each(|name| add(name, Some(term.clone()), None));
        }
        for offset in part.design.offsets() {
            offset.columns().into_iter().for_each(|name| add(name, None, Some(offset)));
        }
    }
    all
}

fn motion(input: &Input, reaches: &[Reach], spreads: bool, table: &Table) -> Result<Motion> {
    if let Some(levels) = levels_of(input, table)? {
        return Ok(Motion::Levels(levels));
    }
    let variables = || reaches.iter().flat_map(Reach::variables);
    let is_plain = |reach: &Reach| {
        reach.offsets.is_empty() && reach.terms.iter().all(|term| term.is_column(&input.name))
    };
    let mut reading =
        variables().filter(|variable| variable.columns().contains(&input.name.as_str()));
    Ok(if reading.all(|variable| variable.levels().is_some()) {
        Motion::Steps
    } else if !spreads && reaches.iter().all(is_plain) {
        Motion::Plain
    } else {
        Motion::Slope(deviation(&numbers(&input.name, table)?))
    })
}
