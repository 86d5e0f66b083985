//! Columns held at one value, as `--at` asks.

use loglik_blocks::Buffer;
use loglik_formula::{Expr, Frozen, Input, InputKind};
use loglik_likelihood::{Result, listed};
use loglik_table::{Column, Factor, Table, nearest, number_label};

use crate::inference::refused;

/// One value of a data column.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Number(f64),
    Level(String),
}

impl Value {
    /// A column of `input`'s type that holds this in every row.
    pub(crate) fn repeated(&self, input: &Input, rows: usize) -> Column {
        match self {
            Self::Number(number) => vec![*number; rows].into(),
            Self::Level(level) => match input.column([level.as_str()]) {
                Column::Text(factor) => Column::Text(Factor::new(vec![0; rows], factor.levels)),
                other => other.select(&vec![0; rows]),
            },
        }
    }

    pub(crate) fn number(&self) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Level(_) => f64::NAN,
        }
    }

    pub(crate) fn label(&self) -> String {
        match self {
            Self::Number(number) => number_label(*number),
            Self::Level(level) => level.clone(),
        }
    }
}

/// The values of a column that must hold numbers.
pub(crate) fn numbers(name: &str, table: &Table) -> Result<Buffer<f64>> {
    Ok(Frozen::learn_numbers(&Expr::column(name), table)?.1.values().clone())
}

/// A column as a predictor of a model that has no formula. It reads `labels` as categories.
pub(crate) fn input_of(name: &String, labels: &[String], table: &Table) -> Result<Input> {
    let kind = match table.column(name)? {
        Column::Numeric(_) => InputKind::Numeric,
        Column::Logical(_) => InputKind::Logical,
        Column::Text(_) => InputKind::Text,
    };
    let categorical = kind != InputKind::Numeric || labels.contains(name);
    let levels = categorical.then(|| table.factor(name)).transpose()?;
    Ok(Input { name: name.clone(), kind, levels: levels.map(|factor| factor.levels.to_vec()) })
}

/// The input that `name` stands for. `place` is where the user wrote it.
pub(crate) fn find_input<'a>(inputs: &[&'a Input], name: &str, place: &str) -> Result<&'a Input> {
    let inner = name.strip_prefix("factor(").and_then(|rest| rest.strip_suffix(')'));
    let named = |name: &str| inputs.iter().find(|input| input.name == name).copied();
    named(name).or_else(|| named(inner.unwrap_or(name).trim_matches('`'))).ok_or_else(|| {
        let names: Vec<&str> = inputs.iter().map(|input| input.name.as_str()).collect();
        let advice = match nearest(name, names.iter().copied()) {
            Some(near) => format!("did you mean `{near}`?"),
            None if names.is_empty() => "it has none".into(),
            None => format!("they are {}", listed(&names)),
        };
        refused(format!("{place} `{name}` is not among the model's predictors; {advice}"))
    })
}

/// Checks each name and value of `--at` against the model's inputs.
pub(crate) fn parse_held<'a>(
    inputs: &[&'a Input],
    at: &[(String, String)],
) -> Result<Vec<(&'a Input, Value)>> {
    let mut held: Vec<(&Input, Value)> = Vec::new();
    for (name, text) in at {
        let input = find_input(inputs, name.trim(), "--at")?;
        if held.iter().any(|(earlier, _)| earlier.name == input.name) {
            return Err(refused(format!("--at gives `{name}` twice; run once for each value")));
        }
        held.push((input, parse_value(input, text.trim())?));
    }
    Ok(held)
}

fn parse_value(input: &Input, text: &str) -> Result<Value> {
    let name = &input.name;
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite());
    let Some(levels) = &input.levels else {
        let fault = || refused(format!("--at {name}={text}: `{name}` takes a finite number"));
        return number.map(Value::Number).ok_or_else(fault);
    };
    let spelt = match (input.kind, number) {
        (InputKind::Numeric, Some(number)) => number_label(number),
        (InputKind::Logical, Some(0.0)) => "FALSE".into(),
        (InputKind::Logical, Some(1.0)) => "TRUE".into(),
        (InputKind::Logical, _) => text.to_uppercase(),
        _ => text.trim_matches(['"', '\'']).into(),
    };
    let level = [text, &spelt].into_iter().find(|wanted| levels.iter().any(|x| x == wanted));
    level.map(|level| Value::Level(level.into())).ok_or_else(|| {
        refused(format!("--at {name}={text}: the levels of `{name}` are {}", listed(levels)))
    })
}

/// The same rows with these columns held.
pub(crate) fn hold(table: &Table, held: &[(&Input, Value)]) -> Result<Table> {
    let change = |table: Table, (input, value): &(&Input, Value)| {
        let column = value.repeated(input, table.rows());
        table.with_column(&input.name, column)
    };
    Ok(held.iter().try_fold(table.clone(), change)?)
}

/// Says what is held, for a note.
pub(crate) fn describe_held(held: &[(&Input, Value)]) -> Option<String> {
    let each = held.iter().map(|(input, value)| format!("{} = {}", input.name, value.label()));
    (!held.is_empty()).then(|| format!("Held at {}.", each.collect::<Vec<_>>().join(", ")))
}
