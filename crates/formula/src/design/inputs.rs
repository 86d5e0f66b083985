//! The data columns behind a design, for those who set them to chosen values.

use loglik_table::{Column, Factor, Table};
use serde::{Deserialize, Serialize};

use crate::error::{ErrorKind, Result};
use crate::eval::{level_positions, takes_labels};
use crate::expr::BinaryOp::{Divide, Multiply};
use crate::expr::{Expr, ExprKind};
use crate::frozen::Frozen;
use crate::limits::{MAX_BARE_LEVELS, ROWS_PER_BARE_LEVEL};

/// A data column that a design reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// The column's name.
    pub name: String,
    /// What the column holds.
    pub kind: InputKind,
    /// If the column is categorical (text, truth values, or numbers inside `factor()`), its
    /// labels as the data spell them, the reference first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub levels: Option<Vec<String>>,
}

/// What a data column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputKind {
    /// Numbers.
    Numeric,
    /// Truth values.
    Logical,
    /// Text.
    Text,
}

impl Input {
    /// A column of this input's type that holds `labels`, one for each row.
    pub fn column<'a>(&self, labels: impl IntoIterator<Item = &'a str>) -> Column {
        let labels = labels.into_iter();
        // A label that a number cannot spell, such as 007, has to stay text.
        let is_number =
            |label: &String| label.parse().is_ok_and(|x| loglik_table::number_label(x) == *label);
        match self.kind {
            InputKind::Logical => Column::logical(labels.map(|label| Some(label == "TRUE"))),
            InputKind::Numeric if self.levels.iter().flatten().all(is_number) => {
                labels.map(|label| label.parse().unwrap_or(f64::NAN)).collect::<Vec<f64>>().into()
            }
            _ => Column::Text(Factor::from_labels(labels.map(Some))),
        }
    }
}

/// The columns that `variables` read, each once, in order of first use.
pub(crate) fn describe<'a>(
    variables: impl IntoIterator<Item = &'a Frozen>,
    table: &Table,
) -> Vec<Input> {
    let variables = variables.into_iter();
    let mut inputs = Vec::<Input>::with_capacity(variables.size_hint().0);
    let mut places = vec![None; table.columns().len()];
    for variable in variables {
        for name in variable.column_uses() {
            let Some(source) = table.position(name) else { continue };
            let column = &table.columns()[source];
            let position = *places[source].get_or_insert(inputs.len());
            if position == inputs.len() {
                let kind = match column {
                    Column::Numeric(_) => InputKind::Numeric,
                    Column::Logical(_) => InputKind::Logical,
                    Column::Text(_) => InputKind::Text,
                };
                inputs.push(Input { name: name.to_owned(), kind, levels: None });
            }
            let input = &mut inputs[position];
            if input.levels.is_none()
                && (input.kind != InputKind::Numeric || makes_factor_of(variable, name))
            {
                input.levels = Some(labels(variable, column));
            }
        }
    }
    inputs
}

/// Whether each value of the column becomes a level, as in `factor(x)` or `factor(x + 2)`.
fn makes_factor_of(variable: &Frozen, name: &str) -> bool {
    fn is_shifted(expr: &Expr) -> bool {
        let linear = matches!(
            expr.kind,
            ExprKind::Name(_)
                | ExprKind::Number(_)
                | ExprKind::Paren(_)
                | ExprKind::Sum(_)
                | ExprKind::Binary(Multiply | Divide, ..)
        );
        linear && expr.children().into_iter().all(is_shifted)
    }
    let mut found = false;
    variable.expr().walk(&mut |part| {
        found |= part.as_call().is_some_and(|(function, _)| takes_labels(function))
            && part.children().into_iter().any(|x| is_shifted(x) && x.names() == [name]);
    });
    found
}

/// The column's labels, in the order of the variable's levels where those are the same.
fn labels(variable: &Frozen, column: &Column) -> Vec<String> {
    let levels = variable.levels().unwrap_or_default();
    if variable.expr().as_name().is_some() && !levels.is_empty() {
        return levels.to_vec();
    }
    let found = column.to_factor().levels;
    let same =
        found.len() == levels.len() && !level_positions(&found, levels).contains(&Factor::MISSING);
    if same { levels.to_vec() } else { found.to_vec() }
}

/// Refuses a bare column of text that looks like ids or dates rather than categories.
pub(super) fn check_bare_levels(variable: &Frozen, table: &Table) -> Result<()> {
    /// So few dummies do little harm, and are usual in a table with one row for each group.
    const FEW: usize = 30;
    let (expr, levels) = (variable.expr(), variable.levels().unwrap_or_default());
    let count = levels.len();
    if count <= FEW || expr.as_name().is_none_or(|name| table.is_verbatim(name)) {
        return Ok(());
    }
    // Frequencies below 1 are shares of a row, which do not make its label any rarer.
    let copies = |all: &[f64]| all.iter().map(|times| times.max(1.0)).sum::<f64>() as usize;
    let rows = table.frequency().map_or(table.rows(), copies);
    let rows_for_each = if count <= MAX_BARE_LEVELS { 2 } else { ROWS_PER_BARE_LEVEL };
    if rows_for_each * count <= rows {
        return Ok(());
    }
    let message = format!(
        "`{expr}` has {count} different labels in {rows} rows, such as \"{}\", as ids and dates do; \
         leave it out (. - {expr}), or write factor({expr}) for a column for each, or (1 | {expr}) for a random effect",
        levels[0]
    );
    Err(expr.error(ErrorKind::Limit, message))
}
