//! The columns that the verbs read, and the rows of a table that a fitted model can use.

use std::collections::{HashMap, HashSet};

use loglik_formula::{Expr, Frozen, Input, drop_missing};
use loglik_likelihood::{Frame, Regression, ResponseSpec, Result, RowChoice};
use loglik_table::{Selection, Table};

use crate::{Band, GroupEffects, Inference, PredictOptions};

impl Inference<'_> {
    /// The columns that a prediction reads.
    pub fn prediction_columns(&self, options: &PredictOptions) -> Selection {
        if let Some(model) = self.model.custom() {
            return model.predictor_columns(options.interval == Some(Band::Prediction));
        }
        let mut selection = self.model.network().map(|nodes| nodes.columns()).unwrap_or_default();
        let Some(regression) = self.model.regression() else { return selection };
        for input in inputs(regression) {
            let list = match input.levels {
                Some(_) => &mut selection.labels,
                None => &mut selection.columns,
            };
            list.push(input.name.clone());
        }
        let new_rows = options.interval == Some(Band::Prediction);
        if let Some(effects) = self.model.random_effects() {
            match options.effects {
                GroupEffects::Predicted => join(&mut selection, effects.columns()),
                GroupEffects::Population if !new_rows => {}
                _ => join(&mut selection, without_labels(effects.columns())),
            }
        }
        if new_rows {
            selection.columns.extend(regression.weights.clone());
            if let ResponseSpec::Trials(..) = regression.response {
                selection.columns.extend(response_columns(regression));
            }
            if let Some(correlation) = self.model.residual_correlation() {
                join(&mut selection, correlation.columns());
            }
        }
        selection
    }

    /// The columns that residuals, margins, means and draws read from data that have those
    /// `available`. The response is among them only if it is there.
    pub fn columns(&self, choice: &RowChoice, available: &[String]) -> Result<Selection> {
        let mut selection = self.prediction_columns(&PredictOptions::default());
        join(&mut selection, self.dependence_columns());
        join(&mut selection, within(choice, available).selection(available)?);
        if let Some(regression) = self.model.regression() {
            let list = match regression.response {
                ResponseSpec::Levels(_) => &mut selection.labels,
                _ => &mut selection.columns,
            };
            list.extend(response_columns(regression).filter(|name| available.contains(name)));
        }
        Ok(selection)
    }

    /// The rows of `table` that the fit would have used.
    pub fn frame(&self, choice: &RowChoice, table: &Table) -> Result<Frame> {
        let Selection { columns, labels } = self.dependence_columns();
        let dependence: Vec<Expr> =
            columns.iter().chain(&labels).map(|x| Expr::column(x)).collect();
        let regression = self.model.regression();
        let designs = regression.into_iter().flat_map(Regression::parts).map(|part| &part.design);
        let variables = designs.flat_map(|design| {
            design.summands().into_iter().flat_map(|x| x.variables).chain(design.offsets())
        });
        let needed = variables.map(Frozen::expr).chain(&dependence);
        Frame::new(
            table,
            &within(choice, table.names()),
            || table.names().to_vec(),
            |table| {
                if let Some(model) = self.model.custom() {
                    return model.complete_rows(table);
                }
                let table = drop_missing(needed, table)?;
                regression.map_or(Ok(table.clone()), |regression| with_response(regression, &table))
            },
        )
    }

    fn dependence_columns(&self) -> Selection {
        let mut selection = Selection::default();
        let effects = self.model.random_effects().map(|effects| effects.columns());
        let correlation = self.model.residual_correlation().map(|errors| errors.columns());
        effects.into_iter().chain(correlation).for_each(|more| join(&mut selection, more));
        selection
    }
}

/// The data columns behind every part of a regression, each once.
pub(crate) fn inputs(regression: &Regression) -> Vec<&Input> {
    let mut all: Vec<&Input> = regression.parts().flat_map(|part| part.design.inputs()).collect();
    let labelled = all.iter().rev().copied().filter(|x| x.levels.is_some());
    let categorical: HashMap<&String, &Input> = labelled.map(|x| (&x.name, x)).collect();
    let mut seen = HashSet::new();
    all.retain(|input| seen.insert(&input.name));
    // A column that any part takes as labels can hold only those.
    let as_labels = |input: &Input| categorical.get(&input.name).copied();
    all.into_iter().map(|input| as_labels(input).unwrap_or(input)).collect()
}

fn response_columns(regression: &Regression) -> impl Iterator<Item = String> {
    regression.response.parts().into_iter().flat_map(Frozen::columns).map(String::from)
}

/// The rows that have a response, or all if the table lacks the response's columns.
fn with_response(regression: &Regression, table: &Table) -> Result<Table> {
    if !response_columns(regression).all(|name| table.has_column(&name)) {
        return Ok(table.clone());
    }
    let y: &[f64] = &regression.response.observe(table, None)?.y;
    if !y.iter().any(|y| y.is_nan()) {
        return Ok(table.clone());
    }
    Ok(table.select(&Vec::from_iter((0..y.len() as u32).filter(|&row| !y[row as usize].is_nan()))))
}

/// The same choice without the clusters that are not `available`, which no verb needs.
fn within(choice: &RowChoice, available: &[String]) -> RowChoice {
    let mut choice = choice.clone();
    choice.clusters.retain(|name| available.contains(name));
    choice
}

fn without_labels(mut selection: Selection) -> Selection {
    selection.columns.retain(|name| !selection.labels.contains(name));
    Selection::of(&selection.columns)
}

fn join(selection: &mut Selection, more: Selection) {
    selection.columns.extend(more.columns);
    selection.labels.extend(more.labels);
}
