//! Average marginal effects of a custom likelihood, as differences of its average mean.

use loglik_formula::{Input, Unseen};
use loglik_likelihood::{CustomModel, Frame, Result, Summary};
use loglik_linalg::{axpy, dot};
use loglik_table::Table;

use crate::held::{Value, describe_held, hold, input_of, numbers, parse_held};
use crate::inference::refused;
use crate::margins::{deviation, effect_names, levels_of, slope_step};
use crate::{Effect, Inference, Margins, MarginsOptions};

/// Two settings of one column, and the weight of the difference between each row's means there.
struct Move {
    from: Table,
    to: Table,
    weights: Vec<f64>,
}

impl Move {
    fn between(input: &Input, ends: [&Value; 2], table: &Table, shares: &[f64]) -> Result<Self> {
        let [from, to] = ends.map(|value| hold(table, &[(input, value.clone())]));
        Ok(Self { from: from?, to: to?, weights: shares.to_vec() })
    }

    /// A small step either way in `table`, sized by the column's spread in the `original`.
    fn slope(name: &str, original: &Table, table: &Table, shares: &[f64]) -> Result<Self> {
        let (values, size) = (numbers(name, table)?, deviation(&numbers(name, original)?));
        let end =
            |sign: f64| Vec::from_iter(values.iter().map(|&x| x + sign * slope_step(x, size)));
        let (below, above) = (end(-1.0), end(1.0));
        let weights =
            (0..values.len()).map(|row| shares[row] / (above[row] - below[row])).collect();
        let changed = |values: Vec<f64>| table.clone().with_column(name, values);
        Ok(Self { from: changed(below)?, to: changed(above)?, weights })
    }
}

impl Inference<'_> {
    pub(crate) fn custom_margins(
        &self,
        model: &CustomModel,
        frame: &Frame,
        options: &MarginsOptions,
    ) -> Result<Margins> {
        // A likelihood that names no distribution has no mean, and says so here.
        model.means(&self.fit.theta, None, &frame.table.select(&[0]), Unseen::Refuse)?;
        let level = self.level(options.level)?;
        let read = model.predictor_columns(false);
        let is_read = |name: &&String| read.columns.contains(name) || read.labels.contains(name);
        let inputs = frame
            .table
            .names()
            .iter()
            .filter(is_read)
            .map(|name| input_of(name, &read.labels, &frame.table));
        let inputs = inputs.collect::<Result<Vec<Input>>>()?;
        let held = parse_held(&Vec::from_iter(&inputs), &options.at)?;
        let (table, nobs) = (hold(&frame.table, &held)?, frame.nobs());
        let share = |row: usize| frame.frequency.as_ref().map_or(1.0, |all| all[row]) / nobs;
        let shares: Vec<f64> = (0..table.rows()).map(share).collect();

        let mut effects = Vec::new();
        for input in &inputs {
            let levels = levels_of(input, &frame.table)?;
            for (index, term) in effect_names(input, levels.as_deref()).into_iter().enumerate() {
                let change = match &levels {
                    Some(levels) => {
                        Move::between(input, [&levels[0], &levels[index + 1]], &table, &shares)?
                    }
                    None => Move::slope(&input.name, &frame.table, &table, &shares)?,
                };
                effects.extend(self.difference(model, &change, level)?.map(|summary| Effect {
                    term,
                    level: None,
                    summary,
                }));
            }
        }
        if effects.is_empty() {
            return Err(refused(
                "the model's mean depends on no column, so it has no effects; use `predict`",
            ));
        }
        Ok(Margins { effects, notes: Vec::from_iter(describe_held(&held)) })
    }

    /// The weighted change of the means; none if no row's mean moves.
    fn difference(
        &self,
        model: &CustomModel,
        change: &Move,
        level: f64,
    ) -> Result<Option<Summary>> {
        let (theta, ends) = (&self.fit.theta, [&change.from, &change.to]);
        let [from, to] = ends.map(|table| model.means(theta, None, table, Unseen::Refuse));
        let gaps: Vec<f64> = to?.iter().zip(from?).map(|(to, from)| to.0 - from.0).collect();
        if gaps.iter().all(|&gap| gap == 0.0) {
            return Ok(None);
        }
        let [from, to] = ends.map(|table| model.mean_gradient(theta, table, &change.weights));
        let mut gradient = to?;
        axpy(-1.0, &from?, &mut gradient);
        Ok(Some(self.summary(dot(&gaps, &change.weights), &gradient, level)))
    }
}
