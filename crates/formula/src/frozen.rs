//! One expression together with what it learnt from the data.

use std::sync::Arc;

use foldhash::HashSet;
use loglik_blocks::Buffer;
use loglik_table::{Column, Factor, Numbers, Table};
use serde::{Deserialize, Serialize};

use crate::error::{Result, corrupt};
use crate::eval::value::Value;
use crate::eval::{self, Evaluator, Learnt};
use crate::expr::Expr;

/// An expression with its levels, centres and knots fixed, so that new rows get the same coding.
///
/// Missing values pass through. Infinite and undefined ones are refused, with their row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frozen {
    expr: Expr,
    pub(crate) shape: Shape,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    learnt: Vec<Learnt>,
    /// Whether `pi` was a column.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_pi: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Shape {
    Numbers,
    /// Numbers that may be infinite.
    Bound,
    Logical,
    Factor {
        levels: Arc<[String]>,
        ordered: bool,
    },
    Matrix {
        width: usize,
    },
}

/// What a [`Frozen`] evaluates to.
#[derive(Clone)]
pub(crate) enum Values {
    Column(Column),
    Matrix(Vec<Buffer<f64>>),
}

/// What an expression is wanted for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// One column of its own type.
    Column,
    /// Labels, whatever its type.
    Labels,
    /// Numbers that may be infinite.
    Bound,
    /// A variable of a design, in which truth values are labels.
    Term,
}

/// What to do with a label that the model has not seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unseen {
    /// Refuse, naming the column, the label and the row.
    Refuse,
    /// Take it as missing, unless it is a known one in another spelling.
    Missing,
}

impl Frozen {
    /// Learns `expr` as one column: numbers, truth values, or labels with the levels that occur.
    pub fn learn(expr: &Expr, table: &Table) -> Result<(Self, Column)> {
        Self::learn_column(expr, table, Role::Column)
    }

    /// Learns `expr` as labels, whatever its type: a group, or a categorical response.
    pub fn learn_factor(expr: &Expr, table: &Table) -> Result<(Self, Factor)> {
        match Self::learn_column(expr, table, Role::Labels)? {
            (frozen, Column::Text(factor)) => Ok((frozen, factor)),
            (frozen, column) => Ok((frozen, column.to_factor())),
        }
    }

    /// Learns `expr` as numbers, refusing labels. Truth values are 0 and 1.
    pub fn learn_numbers(expr: &Expr, table: &Table) -> Result<(Self, Numbers)> {
        let (frozen, column) = Self::learn(expr, table)?;
        Ok((frozen, to_numbers(expr, table, column)?))
    }

    /// Learns `expr` as an end of an interval: numbers that may be infinite.
    pub fn learn_bound(expr: &Expr, table: &Table) -> Result<(Self, Numbers)> {
        let (frozen, column) = Self::learn_column(expr, table, Role::Bound)?;
        Ok((frozen, to_numbers(expr, table, column)?))
    }

    fn learn_column(expr: &Expr, table: &Table, role: Role) -> Result<(Self, Column)> {
        match Self::learn_with(expr, table, role)? {
            (frozen, Values::Column(column)) => Ok((frozen, column)),
            (_, Values::Matrix(_)) => Err(eval::several_columns(expr)),
        }
    }

    pub(crate) fn learn_with(expr: &Expr, table: &Table, role: Role) -> Result<(Self, Values)> {
        // Most variables of a wide formula are sound numbers, which there is nothing to learn of.
        if let Some(name) = expr.as_name().filter(|_| matches!(role, Role::Term | Role::Column))
            && let Ok(column @ Column::Numeric(numbers)) = table.column(name)
            && !numbers.has_infinite()
        {
            let (shape, learnt, has_pi) = (Shape::Numbers, Vec::new(), name == "pi");
            let frozen = Self { expr: expr.clone(), shape, learnt, has_pi };
            return Ok((frozen, Values::Column(column.clone())));
        }
        let mut evaluator = Evaluator::learning(table);
        let (values, ordered) = evaluate(&mut evaluator, expr, role)?;
        let shape = match &values {
            Values::Column(Column::Text(factor)) => {
                Shape::Factor { levels: factor.levels.clone(), ordered }
            }
            Values::Column(_) if role == Role::Bound => Shape::Bound,
            Values::Column(Column::Numeric(_)) => Shape::Numbers,
            Values::Column(Column::Logical(_)) => Shape::Logical,
            Values::Matrix(columns) => Shape::Matrix { width: columns.len() },
        };
        let has_pi = expr.mentions(|name| name == "pi") && table.has_column("pi");
        Ok((Self { expr: expr.clone(), shape, learnt: evaluator.into_tape(), has_pi }, values))
    }

    /// The expression.
    pub fn expr(&self) -> &Expr {
        &self.expr
    }

    /// The levels, if the expression gives labels. The first is the reference.
    pub fn levels(&self) -> Option<&[String]> {
        match &self.shape {
            Shape::Factor { levels, .. } => Some(levels),
            _ => None,
        }
    }

    /// The data columns that the expression reads, each once.
    pub fn columns(&self) -> Vec<&str> {
        eval::distinct_columns([&self.expr], self.has_pi)
    }

    /// The same with repeats, and without taking memory.
    pub(crate) fn column_uses(&self) -> impl Iterator<Item = &str> {
        eval::column_uses([&self.expr], self.has_pi).into_iter().map(|(name, _)| name)
    }

    /// Evaluates on new rows, to the type and the levels that were learnt. Refuses an unseen level.
    pub fn evaluate(&self, table: &Table) -> Result<Column> {
        self.evaluate_with(table, Unseen::Refuse)
    }

    /// Evaluates on new rows, with a choice of what an unseen level does.
    pub fn evaluate_with(&self, table: &Table, unseen: Unseen) -> Result<Column> {
        match self.replay(table, unseen)? {
            Values::Column(column) => Ok(column),
            Values::Matrix(_) => Err(corrupt(&self.expr)),
        }
    }

    /// Evaluates on new rows to numbers.
    pub fn numbers(&self, table: &Table) -> Result<Numbers> {
        to_numbers(&self.expr, table, self.evaluate(table)?)
    }

    pub(crate) fn replay(&self, table: &Table, unseen: Unseen) -> Result<Values> {
        let (expr, evaluator) =
            (&self.expr, &mut Evaluator::replaying(table, &self.learnt, self.has_pi));
        let role = match self.shape {
            Shape::Factor { .. } => Role::Labels,
            Shape::Bound => Role::Bound,
            _ => Role::Column,
        };
        let column = match (&self.shape, evaluate(evaluator, expr, role)?.0) {
            (Shape::Matrix { width }, Values::Matrix(columns)) if columns.len() == *width => {
                return Ok(Values::Matrix(columns));
            }
            (Shape::Factor { levels, .. }, Values::Column(Column::Text(found))) => {
                if levels.iter().collect::<HashSet<_>>().len() < levels.len() {
                    return Err(corrupt(expr));
                }
                let codes = match unseen {
                    Unseen::Refuse => eval::known_codes(table, expr, &found, levels)?,
                    Unseen::Missing => {
                        eval::check_respellings(table, expr, &found, levels)?;
                        eval::codes_among(&found, levels)
                    }
                };
                Column::Text(Factor { codes, levels: levels.clone() })
            }
            (Shape::Logical, Values::Column(x)) => Column::Logical(to_numbers(expr, table, x)?),
            (Shape::Numbers | Shape::Bound, Values::Column(x)) => {
                Column::Numeric(to_numbers(expr, table, x)?)
            }
            _ => return Err(corrupt(expr)),
        };
        Ok(Values::Column(column))
    }
}

fn to_numbers(expr: &Expr, table: &Table, column: Column) -> Result<Numbers> {
    match column {
        Column::Numeric(numbers) | Column::Logical(numbers) => Ok(numbers),
        Column::Text(factor) => {
            let labels = Value::Labels { factor, ordered: false };
            Ok(Numbers::new(Evaluator::learning(table).to_vector(expr, labels)?.values))
        }
    }
}

/// The checked values of `expr`, and whether they are ordered labels.
fn evaluate(evaluator: &mut Evaluator, expr: &Expr, role: Role) -> Result<(Values, bool)> {
    let open = role == Role::Bound;
    if !open {
        evaluator.check_columns(expr)?;
    }
    let plain = expr.unwrapped().as_name().and_then(|name| evaluator.table().column(name).ok());
    let (factor, ordered) = match (plain, role) {
        (Some(Column::Text(_)), _) | (Some(Column::Logical(_)), Role::Term) | (_, Role::Labels) => {
            evaluator.labels(expr)?
        }
        (Some(column), _) => return Ok((Values::Column(column.clone()), false)),
        (None, _) => match evaluator.value(expr)? {
            Value::Matrix(columns) => {
                columns.iter().try_for_each(|column| evaluator.check_values(expr, column, open))?;
                return Ok((Values::Matrix(columns), false));
            }
            Value::Numbers(vector) if !(vector.logical && role == Role::Term) => {
                let wrap = vector.column_type();
                let numbers = Numbers::new(evaluator.to_rows(expr, vector)?);
                if numbers.has_missing() || numbers.has_infinite() {
                    evaluator.check_values(expr, numbers.values(), open)?;
                }
                return Ok((Values::Column(wrap(numbers)), false));
            }
            Value::Labels { factor, ordered } => (factor, ordered),
            value => (evaluator.to_factor(expr, value)?, false),
        },
    };
    let factor = if plain.is_some() { factor } else { factor.without_unused_levels() };
    Ok((Values::Column(Column::Text(factor)), ordered))
}
