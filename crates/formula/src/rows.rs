//! Chooses rows: those that meet a condition, and those that miss no value.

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
        let has_pi = eval::check_names([self], available)?;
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
    let (computed, plain): (Vec<&Expr>, _) =
        variables.into_iter().partition(|v| eval::may_change_missing(v));
    let mut gappy = Vec::new();
    for (name, at) in eval::column_uses(plain, table.has_column("pi")) {
        gappy.extend(Some(eval::column(table, at, name)?).filter(|column| column.has_missing()));
    }
    let mut table = match gappy.is_empty() {
        true => table.clone(),
        false => {
            table.select(&rows_where(table.rows(), |row| !gappy.iter().any(|c| c.is_missing(row))))
        }
    };
    for variable in computed {
        let mut evaluator = Evaluator::learning(&table);
        let kept = match evaluator.value(variable)? {
            Value::Numbers(vector) => present(&evaluator.to_rows(variable, vector)?),
            Value::Matrix(columns) => present(&columns[0]),
            labels => {
                let factor = evaluator.to_factor(variable, labels)?;
                rows_where(table.rows(), |row| factor.label(row).is_some())
            }
        };
        table = table.select(&kept);
    }
    Ok(table)
}

fn present(values: &[f64]) -> Vec<u32> {
    rows_where(values.len(), |row| !is_missing(values[row]))
}
