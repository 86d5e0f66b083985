//! Evaluates an expression on a table.
//!
//! A function that looks at all rows (`scale`, `poly`, `mean`, ...) writes what it learnt on a
//! tape, in the order of evaluation. Replaying reads the tape instead, so it learns nothing.

mod bases;
mod cut;
mod factors;
mod functions;
mod names;
mod operators;
mod sample;
mod summaries;
pub(crate) mod value;

use std::ops::RangeInclusive;
use std::sync::Arc;

use loglik_blocks::Buffer;
use loglik_table::{Column, Factor, Numbers, Table};
use serde::{Deserialize, Serialize};

use crate::arguments::Call;
use crate::error::{Error, ErrorKind, Result, corrupt};
use crate::expr::{Expr, ExprKind, UnaryOp};
use value::{Value, Vector, find_row, is_undefined};

pub(crate) use bases::Orthonormal;
pub(crate) use factors::{check_respellings, codes_among, known_codes, level_positions};
pub(crate) use functions::{check_functions, may_change_missing, takes_labels};
pub(crate) use names::{check_names, column_uses, distinct_columns};
pub(crate) use sample::{Sample, sorted_quantile};

/// One entry of the tape.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Learnt {
    Numbers(Vec<f64>),
    Labels { levels: Arc<[String]> },
}

enum Tape<'a> {
    Writing(Vec<Learnt>),
    Reading(std::slice::Iter<'a, Learnt>),
}

pub(crate) struct Evaluator<'a> {
    table: &'a Table,
    tape: Tape<'a>,
    /// Whether `pi` is a column rather than the constant.
    has_pi: bool,
    /// Whether the labels of the part at hand go on to be those of the whole expression.
    names_result: bool,
}

impl<'a> Evaluator<'a> {
    pub(crate) fn learning(table: &'a Table) -> Self {
        let has_pi = table.has_column("pi");
        Self { table, tape: Tape::Writing(Vec::new()), has_pi, names_result: true }
    }

    pub(crate) fn replaying(table: &'a Table, tape: &'a [Learnt], has_pi: bool) -> Self {
        Self { table, tape: Tape::Reading(tape.iter()), has_pi, names_result: true }
    }

    pub(crate) fn table(&self) -> &'a Table {
        self.table
    }

    pub(crate) fn into_tape(self) -> Vec<Learnt> {
        match self.tape {
            Tape::Writing(tape) => tape,
            Tape::Reading(_) => Vec::new(),
        }
    }

    fn is_learning(&self) -> bool {
        matches!(self.tape, Tape::Writing(_))
    }

    fn recall(&mut self, at: &Expr, learn: impl FnOnce() -> Result<Learnt>) -> Result<Learnt> {
        match &mut self.tape {
            Tape::Reading(tape) => tape.next().cloned().ok_or_else(|| corrupt(at)),
            Tape::Writing(tape) => learn().inspect(|learnt| tape.push(learnt.clone())),
        }
    }

    /// `count` finite numbers: from `learn`, or from the tape.
    fn recall_numbers(
        &mut self,
        at: &Expr,
        count: usize,
        learn: impl FnOnce() -> Result<Vec<f64>>,
    ) -> Result<Vec<f64>> {
        match self.recall(at, || learn().map(Learnt::Numbers))? {
            Learnt::Numbers(x) if x.len() == count && x.iter().all(|x| x.is_finite()) => Ok(x),
            _ if self.is_learning() => {
                let message = format!("`{at}` needs more rows, or values of a moderate size");
                Err(at.error(ErrorKind::Value, message))
            }
            _ => Err(corrupt(at)),
        }
    }

    fn recall_levels(&mut self, at: &Expr, factor: &Factor) -> Result<Arc<[String]>> {
        match self.recall(at, || Ok(Learnt::Labels { levels: factor.levels.clone() }))? {
            Learnt::Labels { levels } => Ok(levels),
            Learnt::Numbers(_) => Err(corrupt(at)),
        }
    }

    pub(crate) fn value(&mut self, expr: &Expr) -> Result<Value> {
        let passes_labels = matches!(expr.kind, ExprKind::Paren(_))
            || expr
                .as_call()
                .is_some_and(|(function, _)| function == "I" || takes_labels(function));
        let outer = self.names_result;
        self.names_result &= passes_labels;
        let value = self.compute(expr);
        self.names_result = outer;
        value
    }

    fn compute(&mut self, expr: &Expr) -> Result<Value> {
        let constant = |value| Vector::constants(vec![value]);
        Ok(match &expr.kind {
            ExprKind::Number(value) => constant(*value).into(),
            ExprKind::Logical(value) => constant(f64::from(*value)).logical(true).into(),
            ExprKind::Missing => constant(f64::NAN).logical(true).into(),
            ExprKind::Text(text) => Value::Words(vec![text.clone()]),
            ExprKind::Name(name) if &**name == "pi" && !self.has_pi => {
                constant(std::f64::consts::PI).into()
            }
            ExprKind::Name(name) => match column(self.table, expr, name)? {
                Column::Numeric(x) => Vector::rows(x.values().clone()).into(),
                Column::Logical(x) => Vector::rows(x.values().clone()).logical(true).into(),
                Column::Text(factor) => Value::labels(factor.clone()),
            },
            ExprKind::Paren(inner) => return self.value(inner),
            ExprKind::Unary(UnaryOp::Tilde, _) => return Err(operators::stray_tilde(expr)),
            ExprKind::Unary(operator, operand) => self.unary(*operator, operand)?.into(),
            ExprKind::Sum(operands) => self.sum(expr, operands)?.into(),
            ExprKind::Binary(operator, a, b) => self.binary(expr, *operator, a, b)?.into(),
            ExprKind::Call(..) => {
                return Call::of(expr).map_or(Err(corrupt(expr)), |c| self.call(c));
            }
        })
    }

    /// Evaluates to numbers or truth values.
    fn vector(&mut self, expr: &Expr) -> Result<Vector> {
        let value = self.value(expr)?;
        self.to_vector(expr, value)
    }

    pub(crate) fn to_vector(&self, expr: &Expr, value: Value) -> Result<Vector> {
        let example = match value {
            Value::Numbers(vector) => return Ok(vector),
            // A column with no values at all has no type.
            Value::Labels { factor, .. } if factor.levels.is_empty() => {
                return Ok(Vector::rows(vec![f64::NAN; factor.codes.len()].into()));
            }
            Value::Labels { factor, .. } => factor.levels[0].clone(),
            Value::Words(words) => words.into_iter().next().unwrap_or_default(),
            Value::Matrix(_) => return Err(several_columns(expr)),
        };
        Err(expr.misuse(format!(
            "`{expr}` holds labels, such as \"{example}\", where numbers are needed; \
             use it as a term of its own, or compare it with =="
        )))
    }

    /// Evaluates to a number for each row, none being infinite or undefined.
    fn finite_rows(&mut self, expr: &Expr) -> Result<Buffer<f64>> {
        let vector = self.vector(expr)?;
        let values = self.to_rows(expr, vector)?;
        self.check_values(expr, &values, false)?;
        Ok(values)
    }

    pub(crate) fn to_rows(&self, expr: &Expr, vector: Vector) -> Result<Buffer<f64>> {
        match vector.scalar() {
            Some(value) => Ok(vec![value; self.table.rows()].into()),
            None if vector.constant => Err(not_one_for_each_row(expr)),
            None => Ok(vector.values),
        }
    }

    /// Evaluates to one column of the type that the expression has.
    pub(crate) fn column(&mut self, expr: &Expr) -> Result<Column> {
        match self.value(expr)? {
            Value::Numbers(vector) => {
                Ok(vector.column_type()(Numbers::new(self.to_rows(expr, vector)?)))
            }
            value => Ok(Column::Text(self.to_factor(expr, value)?)),
        }
    }

    /// Refuses an infinite value in any column that `expr` reads.
    pub(crate) fn check_columns(&self, expr: &Expr) -> Result<()> {
        for (name, at) in column_uses([expr], self.has_pi) {
            if let Some(x) = column(self.table, at, name)?.numbers().filter(|x| x.has_infinite()) {
                self.check_values(at, x.values(), false)?;
            }
        }
        Ok(())
    }

    /// Refuses the first value that is undefined or, unless `open`, infinite.
    pub(crate) fn check_values(&self, expr: &Expr, values: &[f64], open: bool) -> Result<()> {
        let is_bad = |row: usize| is_undefined(values[row]) || (!open && values[row].is_infinite());
        let Some(row) = find_row(values.len(), is_bad) else { return Ok(()) };
        let fault = if values[row].is_nan() { "undefined" } else { "infinite" };
        let remedy = if expr.as_name().is_some() { "value" } else { "transformation" };
        let message = format!(
            "`{expr}` is {fault} in {}; change the {remedy}, or leave such rows out with --where",
            describe_row(self.table, expr, row)
        );
        Err(expr.error(ErrorKind::Value, message))
    }

    /// Evaluates to constants, none being missing.
    pub(crate) fn constants(&mut self, expr: &Expr) -> Result<Vec<f64>> {
        match self.value(expr)? {
            Value::Numbers(x) if x.constant && !x.values.iter().any(|x| x.is_nan()) => {
                Ok(x.values.to_vec())
            }
            _ => Err(expr.misuse(format!("`{expr}` should be fixed numbers, as in c(1, 2.5)"))),
        }
    }

    fn number(&mut self, expr: &Expr) -> Result<f64> {
        match self.constants(expr)?[..] {
            [value] if value.is_finite() => Ok(value),
            _ => Err(expr.misuse(format!("`{expr}` should be one finite number"))),
        }
    }

    fn count(&mut self, expr: &Expr, name: &str, range: RangeInclusive<usize>) -> Result<usize> {
        let value = self.number(expr)?;
        whole_number(expr, value, name, range)
    }
}

/// `value` as a count in `range`, for the argument `name`.
pub(crate) fn whole_number(
    at: &Expr,
    value: f64,
    name: &str,
    range: RangeInclusive<usize>,
) -> Result<usize> {
    let count = value as usize;
    if count as f64 == value && range.contains(&count) {
        return Ok(count);
    }
    let kind = if count > *range.end() { ErrorKind::Limit } else { ErrorKind::Usage };
    let (low, high) = range.into_inner();
    Err(at.error(kind, format!("`{name}` is {at}; give a whole number from {low} to {high}")))
}

pub(crate) fn column<'t>(table: &'t Table, at: &Expr, name: &str) -> Result<&'t Column> {
    table.column(name).map_err(|error| at.error(ErrorKind::Unknown, error.to_string()))
}

/// "row 7, where x is 0": the row's number, and the cells that `expr` reads there.
pub(crate) fn describe_row(table: &Table, expr: &Expr, row: usize) -> String {
    let cell = |name: &str| {
        let label = table.column(name).ok()?.label(row).unwrap_or("missing".into());
        Some(format!("`{name}` is {label}"))
    };
    let cells: Vec<String> = expr.names().into_iter().filter_map(cell).take(4).collect();
    match expr.as_name() {
        None if !cells.is_empty() => {
            format!("row {}, where {}", table.row_number(row), cells.join(" and "))
        }
        _ => format!("row {}", table.row_number(row)),
    }
}

pub(crate) fn several_columns(expr: &Expr) -> Error {
    expr.misuse(format!("`{expr}` has several columns; use it only as a term of its own"))
}

fn not_one_for_each_row(expr: &Expr) -> Error {
    expr.misuse(format!(
        "`{expr}` is a list of constants; use a column, which has a value for each row"
    ))
}
