//! The fitted mean as one predictor varies and the others stay at typical values.
//! Source: Fox (2003), Effect displays in R for generalised linear models, Journal of Statistical
//! Software 8(15).

use std::collections::{BTreeMap, HashSet};

use loglik_families::Censoring;
use loglik_formula::Input;
use loglik_likelihood::{Frame, Regression, Result};
use loglik_table::{Column, Selection, Table};

use super::Sorted;
use crate::held::{Value, input_of, numbers};
use crate::rows::inputs;
use crate::{Band, GroupEffects, Inference, PredictOptions, Unseen};

/// The steps along a numeric predictor.
const STEPS: usize = 80;
/// The most levels of a factor along the axis, and the most that get a curve each.
const MOST_LEVELS: usize = 30;
const MOST_CURVES: usize = 6;
/// A typical value is found from about this many rows.
const SAMPLE: usize = 20_000;

/// The effect of one predictor on the scale of the response, with random effects at zero.
#[derive(Clone, Debug, PartialEq)]
pub struct EffectCurves {
    /// The predictor's column.
    pub predictor: String,
    /// What is predicted, such as `Mean of y`.
    pub outcome: String,
    /// The predictor's values; 0, 1, 2 and so on if it has `labels`.
    pub values: Vec<f64>,
    /// The levels of a factor, or the values of a column that has only two.
    pub labels: Vec<String>,
    /// One curve, or one for each class of the response or value of an interacting predictor.
    pub curves: Vec<Curve>,
    /// The rows' own values and responses, if nothing else predicts them.
    pub observed: Vec<(f64, f64)>,
    /// Whether there are more levels than are given.
    pub abridged: bool,
}

/// One line of [`EffectCurves`].
#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    /// What sets it apart from the others, if there are any.
    pub label: String,
    /// At each value, the estimate and its confidence limits; NaN where one does not exist.
    pub points: Vec<[f64; 3]>,
}

/// The values at which a predictor is shown.
struct Axis<'a> {
    input: &'a Input,
    /// The median, or the commonest level.
    typical: Value,
    /// The values along an axis, and the fewer that get a curve each.
    many: Vec<Value>,
    few: Vec<Value>,
}

impl Inference<'_> {
    /// The effects of the first `most` predictors that have any, over their ranges in `frame`.
    pub fn effect_curves(&self, frame: &Frame, most: usize) -> Result<Vec<EffectCurves>> {
        let ((response, y), counts) = (self.responses(frame)?, self.counts(frame)?);
        let inputs = self.predictors(&frame.table)?;
        let axes = loglik_blocks::map(inputs.len(), |index| {
            Axis::new(&inputs[index], &frame.table, &counts)
        });
        let axes: Vec<Axis> = axes.into_iter().collect::<Result<_>>()?;
        let axis = |name: &str| axes.iter().find(|axis| axis.input.name == name);
        let regression = self.model.regression();
        let categorical = regression.is_some_and(|own| own.family.kind.is_categorical());
        let outcome = match regression.map_or(&[][..], |own| own.response.levels()) {
            [] => format!("Mean of {response}"),
            [_, modelled] if !categorical => format!("Chance that {response} is {modelled}"),
            _ => format!("Chance of each {response}"),
        };

        // In a likelihood that the user wrote, any columns may interact.
        let all = || vec![inputs.iter().map(|input| input.name.as_str()).collect()];
        let terms = regression.map_or_else(all, |own| self.active_terms(own));
        let mut seen = HashSet::new();
        let predictors =
            terms.iter().flatten().filter(|name| seen.insert(**name)).filter_map(|name| axis(name));
        let curves = |along: &Axis| {
            let own = along.input.name.as_str();
            let partner = terms
                .iter()
                .filter(|term| term.contains(&own))
                .flatten()
                .find(|&&name| name != own);
            let by = partner.filter(|_| !categorical).and_then(|name| axis(name));
            // Typical values may not go together, as in log(a - b); such a predictor has no picture.
            Some(along.with_curves(&outcome, by, self.curves(&axes, along, by).ok()?))
        };
        let mut effects: Vec<EffectCurves> = predictors.take(most).filter_map(curves).collect();
        let is_exact = regression.is_none_or(|own| own.family.censoring == Censoring::None);
        if let ([only], [effect]) = (&inputs[..], &mut effects[..])
            && is_exact
            && !categorical
            && effect.labels.is_empty()
        {
            effect.observed = numbers(&only.name, &frame.table)?.iter().copied().zip(y).collect();
        }
        Ok(effects)
    }

    /// The columns that a prediction reads.
    fn predictors(&self, table: &Table) -> Result<Vec<Input>> {
        if let Some(regression) = self.model.regression() {
            return Ok(inputs(regression).into_iter().cloned().collect());
        }
        let Selection { columns, labels } = self.prediction_columns(&PredictOptions::default());
        let input = |name| input_of(name, &labels, table);
        let mut seen = HashSet::new();
        columns.iter().chain(&labels).filter(|name| seen.insert(*name)).map(input).collect()
    }

    /// The columns of each term that a penalty has not removed.
    fn active_terms<'a>(&self, regression: &'a Regression) -> Vec<Vec<&'a str>> {
        let kept = self
            .fit
            .coefficients
            .iter()
            .filter(|coefficient| coefficient.summary.estimate != Some(0.0));
        let kept: HashSet<&String> = kept.map(|coefficient| &coefficient.term).collect();
        let mut terms = Vec::new();
        for design in regression.parts().map(|part| &part.design) {
            // The columns of a smooth have no names.
            let is_kept =
                |column: usize| design.names().get(column).is_none_or(|name| kept.contains(name));
            let active =
                design.summands().into_iter().filter(|term| term.columns.clone().any(is_kept));
            terms.extend(active.map(|term| {
                term.variables.iter().flat_map(|variable| variable.columns()).collect()
            }));
        }
        terms
    }

    fn curves(&self, axes: &[Axis], along: &Axis, by: Option<&Axis>) -> Result<Vec<Curve>> {
        let steps = along.many.len();
        let rows = steps * by.map_or(1, |by| by.few.len());
        let column = |axis: &Axis| {
            let (values, run) = match by {
                _ if axis.input == along.input => (&axis.many, 1),
                Some(by) if axis.input == by.input => (&axis.few, steps),
                _ => return axis.typical.repeated(axis.input, rows),
            };
            let labels: Vec<String> = values.iter().map(Value::label).collect();
            axis.input.column((0..rows).map(|row| labels[row / run % labels.len()].as_str()))
        };
        let grid = Table::new(axes.iter().map(|axis| (&axis.input.name, column(axis))))?;
        let options = PredictOptions {
            interval: self.fit.covariance.as_ref().map(|_| Band::Confidence),
            effects: GroupEffects::Population,
            unseen: Unseen::Null,
            ..PredictOptions::default()
        };
        let predicted = self.predict(&grid, &options)?;

        let point = |cell: usize| match &predicted.limits {
            Some(limits) => {
                [predicted.estimate[cell], limits.conf_low[cell], limits.conf_high[cell]]
            }
            None => [predicted.estimate[cell], f64::NAN, f64::NAN],
        };
        let curve = |label, first: usize, stride: usize| Curve {
            label,
            points: (0..steps).map(|step| point(first + step * stride)).collect(),
        };
        let classes = &predicted.levels;
        Ok(match by {
            Some(by) => {
                let label = |value: &Value| format!("{} = {}", by.input.name, value.label());
                by.few
                    .iter()
                    .enumerate()
                    .map(|(line, value)| curve(label(value), line * steps, 1))
                    .collect()
            }
            None if classes.is_empty() => vec![curve(String::new(), 0, 1)],
            None => (0..classes.len())
                .map(|class| curve(classes[class].clone(), class, classes.len()))
                .collect(),
        })
    }
}

impl<'a> Axis<'a> {
    fn new(input: &'a Input, table: &Table, counts: &[f64]) -> Result<Self> {
        match &input.levels {
            Some(levels) => Ok(Self::of_levels(input, levels, table.column(&input.name)?, counts)),
            None => Ok(Self::of_numbers(input, &numbers(&input.name, table)?, counts)),
        }
    }

    fn of_levels(input: &'a Input, levels: &[String], column: &Column, counts: &[f64]) -> Self {
        let (factor, mut totals) = (column.to_factor(), BTreeMap::new());
        for (row, count) in counts.iter().enumerate() {
            *totals.entry(factor.label(row)).or_insert(0.0) += count;
        }
        let total = |level: &String| totals.get(&Some(level.as_str())).copied().unwrap_or(0.0);
        let commonest = levels.iter().rev().max_by(|a, b| total(a).total_cmp(&total(b)));
        let first = |most: usize| levels.iter().take(most).cloned().map(Value::Level).collect();
        let typical = Value::Level(commonest.cloned().unwrap_or_default());
        Self { input, typical, many: first(MOST_LEVELS), few: first(MOST_CURVES) }
    }

    fn of_numbers(input: &'a Input, values: &[f64], counts: &[f64]) -> Self {
        let every = (values.len() / SAMPLE) | 1;
        let sample = |all: &[f64]| Vec::from_iter(all.iter().step_by(every).copied());
        let sorted = Sorted::new(&sample(values), &sample(counts));
        let [low, high] =
            [f64::min, f64::max].map(|end| values.iter().copied().fold(f64::NAN, end));
        let (many, mut few) = if values.iter().all(|&value| value == low || value == high) {
            (vec![low, high], vec![low, high])
        } else {
            let step = |step: usize| (low + (high - low) * step as f64 / STEPS as f64).min(high);
            (
                (0..=STEPS).map(step).collect(),
                [0.1, 0.5, 0.9].map(|share| short(sorted.quantile(share), high - low)).into(),
            )
        };
        few.dedup();
        let [many, few] = [many, few].map(|values| values.into_iter().map(Value::Number).collect());
        Self { input, typical: Value::Number(sorted.quantile(0.5)), many, few }
    }

    fn with_curves(&self, outcome: &str, by: Option<&Axis>, curves: Vec<Curve>) -> EffectCurves {
        let is_discrete = self.input.levels.is_some() || self.many.len() <= 2;
        let place = |(place, value): (usize, &Value)| {
            if is_discrete { place as f64 } else { value.number() }
        };
        let exceeds = |axis: &Axis, most| {
            axis.input.levels.as_ref().is_some_and(|levels| levels.len() > most)
        };
        EffectCurves {
            predictor: self.input.name.clone(),
            outcome: outcome.into(),
            values: self.many.iter().enumerate().map(place).collect(),
            labels: self.many.iter().filter(|_| is_discrete).map(Value::label).collect(),
            curves,
            observed: Vec::new(),
            abridged: exceeds(self, MOST_LEVELS) || by.is_some_and(|by| exceeds(by, MOST_CURVES)),
        }
    }
}

/// `value` with the few digits that matter within `range`, for a legend.
fn short(value: f64, range: f64) -> f64 {
    let digits = 2.0 + (value.abs() / range).log10().ceil().clamp(0.0, 14.0);
    format!("{value:.*e}", digits as usize).parse().unwrap_or(value)
}
