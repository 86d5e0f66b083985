//! Chooses rows: those that meet a condition, and those that miss no value.

use foldhash::HashSet;
use loglik_blocks::Buffer;
use loglik_table::{Column, Table};

use crate::error::{ErrorKind, Result};
use crate::eval::value::{Value, is_missing, rows_where};
use crate::eval::{self, Evaluator};
use crate::expr::Expr;

impl Expr {
    /// Evaluates on `table`, learning what it needs from these rows alone and refusing no value.
    pub fn evaluate(&self, table: &Table) -> Result<Column> {
        Evaluator::learning(table).column(self)
    }

    /// The data columns that evaluation reads, each once. Refuses a column that is not
    /// `available` and an unknown function.
    pub fn columns(&self, available: &[String]) -> Result<Vec<&str>> {
        eval::check_functions(self)?;
        let available = Vec::from_iter(available.iter().map(String::as_str));
        let has_pi = available.contains(&"pi");
        eval::check_names(&eval::column_uses([self], has_pi), &available)?;
        Ok(eval::distinct_columns([self], has_pi))
    }
}

/// The rows, counted from 0, where `condition` is true. Where it is missing, it is not.
pub fn filter(condition: &Expr, table: &Table) -> Result<Vec<u32>> {
    let mut evaluator = Evaluator::learning(table);
    match evaluator.value(condition)? {
        Value::Numbers(truth) if truth.logical => {
            let truth = evaluator.to_rows(condition, truth)?;
            evaluator.check_values(condition, &truth, false)?;
            Ok(rows_where(truth.len(), |row| truth[row] == 1.0))
        }
        _ => {
            let message = format!(
                "`{condition}` is not true or false; compare it, as in x > 0 or g == \"a\""
            );
            Err(condition.error(ErrorKind::Usage, message))
        }
    }
}

/// The rows of `table` in which none of `variables` is missing. If that is all, nothing is copied.
///
/// It is the variable's value that counts, so `is.na(x)` loses no row.
pub fn drop_missing<'a>(
    variables: impl IntoIterator<Item = &'a Expr>,
    table: &Table,
) -> Result<Table> {
    let (has_pi, mut seen) = (table.has_column("pi"), HashSet::default());
    let (mut gappy, mut computed) = (Vec::new(), Vec::new());
    for variable in variables {
        if eval::may_change_missing(variable) {
            computed.push(variable);
            continue;
        }
        for &(name, at) in &eval::column_uses([variable], has_pi) {
            let column = eval::column(table, at, name)?;
            if column.has_missing() && seen.insert(name) {
                gappy.push(column.clone());
            }
        }
    }
    for variable in computed {
        gappy.extend(Some(with_gaps_only(variable, table)?).filter(Column::has_missing));
    }
    if gappy.is_empty() {
        return Ok(table.clone());
    }
    Ok(table.select(&rows_where(table.rows(), |row| !gappy.iter().any(|c| c.is_missing(row)))))
}

/// A column that is missing where `variable` is. An undefined value is kept, to be refused later.
pub(crate) fn with_gaps_only(variable: &Expr, table: &Table) -> Result<Column> {
    let mut evaluator = Evaluator::learning(table);
    let values: &[f64] = &match evaluator.value(variable)? {
        Value::Numbers(vector) => evaluator.to_rows(variable, vector)?,
        Value::Matrix(mut columns) => columns.swap_remove(0),
        labels => return Ok(evaluator.to_factor(variable, labels)?.into()),
    };
    let gap = |row: usize| if is_missing(values[row]) { f64::NAN } else { 0.0 };
    Ok(Buffer::from_fn(values.len(), gap).into())
}
