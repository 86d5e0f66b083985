//! Makes factors, and matches their levels by label.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use loglik_blocks::Buffer;
use loglik_table::{Factor, Numbers, Table};

use super::value::{Value, find_row, recode};
use super::{Evaluator, column, not_one_for_each_row, several_columns};
use crate::arguments::{Call, flag, word};
use crate::error::{ErrorKind, Result, choices};
use crate::expr::Expr;
use crate::grouping::cross;

/// Where each of `levels` stands `among` others; [`Factor::MISSING`] if it does not.
pub(crate) fn level_positions(levels: &[String], among: &[String]) -> Vec<u32> {
    let positions: HashMap<&String, u32> = among.iter().zip(0..).collect();
    levels.iter().map(|level| positions.get(level).copied().unwrap_or(Factor::MISSING)).collect()
}

/// The rows of `factor` coded by `levels`, in which other labels are missing.
pub(crate) fn codes_among(factor: &Factor, levels: &[String]) -> Buffer<u32> {
    recode(&factor.codes, &level_positions(&factor.levels, levels))
}

/// Refuses a new label that is one of `levels` in another spelling, as `7` is of `007`.
pub(crate) fn check_respellings(
    table: &Table,
    at: &Expr,
    factor: &Factor,
    levels: &[String],
) -> Result<()> {
    if at.names().iter().any(|name| table.is_verbatim(name)) {
        return Ok(());
    }
    let Some((level, known)) = factor.respelling(levels) else { return Ok(()) };
    let row = find_row(factor.codes.len(), |row| factor.codes[row] as usize == level);
    let message = format!(
        "`{at}` is `{}` in row {}, and the model knows `{known}`, which differs only in spelling; \
         spell them alike, or keep them apart with --text {at}",
        factor.levels[level],
        table.row_number(row.unwrap_or(0)),
    );
    Err(at.error(ErrorKind::Value, message))
}

/// The rows of `factor` coded by `levels`. A row with another label is refused.
pub(crate) fn known_codes(
    table: &Table,
    at: &Expr,
    factor: &Factor,
    levels: &[String],
) -> Result<Buffer<u32>> {
    let positions = level_positions(&factor.levels, levels);
    let is_new = |row: usize| positions.get(factor.codes[row] as usize) == Some(&Factor::MISSING);
    if positions.contains(&Factor::MISSING)
        && let Some(row) = find_row(factor.codes.len(), is_new)
    {
        let label = factor.label(row).unwrap_or_default();
        let message = format!(
            "`{at}` is `{label}` in row {}, a level that the model has not seen; correct it ({}) \
             or, when predicting, pass --unseen null",
            table.row_number(row),
            choices(label, levels.iter().map(String::as_str))
        );
        return Err(at.error(ErrorKind::Unknown, message));
    }
    Ok(recode(&factor.codes, &positions))
}

pub(super) fn sorted_union(factors: &[Factor]) -> Vec<String> {
    let labels: BTreeSet<&String> =
        factors.iter().flat_map(|factor| factor.levels.iter()).collect();
    labels.into_iter().cloned().collect()
}

/// Constants as labels.
pub(super) fn to_words(expr: &Expr, value: Value) -> Result<Vec<String>> {
    match value {
        Value::Words(words) => Ok(words),
        Value::Numbers(x) if x.constant => {
            Ok(x.values.iter().filter(|x| !x.is_nan()).map(|&value| x.label(value)).collect())
        }
        _ => Err(expr.misuse(format!("`{expr}` should be constants; put a label in quotes"))),
    }
}

/// Gives the levels new `labels`, joining those that get the same one.
pub(super) fn relabel(factor: &Factor, labels: &[String]) -> Factor {
    let mut seen = HashSet::default();
    let levels: Vec<String> = labels.iter().filter(|&label| seen.insert(label)).cloned().collect();
    Factor::new(recode(&factor.codes, &level_positions(labels, &levels)), levels)
}

impl Evaluator<'_> {
    /// Evaluates to labels, and tells whether they are ordered.
    pub(crate) fn labels(&mut self, expr: &Expr) -> Result<(Factor, bool)> {
        if let Some(name) = expr.unwrapped().as_name() {
            column(self.table, expr, name)?;
            let refusal =
                |error: loglik_table::Error| expr.error(ErrorKind::Value, error.to_string());
            return Ok((self.table.factor(name).map_err(refusal)?, false));
        }
        let value = self.value(expr)?;
        let ordered = matches!(value, Value::Labels { ordered: true, .. });
        Ok((self.to_factor(expr, value)?, ordered))
    }

    pub(crate) fn to_factor(&self, expr: &Expr, value: Value) -> Result<Factor> {
        match value {
            Value::Labels { factor, .. } => Ok(factor),
            Value::Matrix(_) => Err(several_columns(expr)),
            Value::Words(words) if words.len() == 1 => {
                Ok(Factor::new(vec![0; self.table.rows()], words))
            }
            Value::Words(_) => Err(not_one_for_each_row(expr)),
            Value::Numbers(vector) => {
                let wrap = vector.column_type();
                let values = self.to_rows(expr, vector)?;
                self.check_values(expr, &values, false)?;
                let factor = wrap(Numbers::new(values)).to_factor();
                // Computed values that agree to 15 digits are one level, as 0.1 + 0.2 and 0.3 are.
                let labels: Vec<String> = factor.levels.iter().map(|x| to_15_digits(x)).collect();
                Ok(relabel(&factor, &labels))
            }
        }
    }

    pub(crate) fn words(&mut self, expr: &Expr) -> Result<Vec<String>> {
        to_words(expr, self.value(expr)?)
    }

    pub(super) fn factor(&mut self, call: Call) -> Result<Value> {
        let [x, levels, labels, ordered] = call.bind(["x", "levels", "labels", "ordered"])?;
        let x = call.required(x, "x")?;
        let (found, was_ordered) = self.labels(x)?;
        let ordered = flag(ordered, was_ordered || call.function == "ordered")?;
        let mut wanted = match (levels, labels) {
            (Some(levels), _) => self.given_levels(x, levels, &found)?,
            (None, Some(_)) => self.recall_levels(x, &found)?.to_vec(),
            (None, None) => return Ok(Value::Labels { factor: found, ordered }),
        };
        let mut names = labels.map_or(Ok(wanted.clone()), |labels| self.words(labels))?;
        if names.len() != wanted.len() {
            let message = format!("`{x}` has {} levels; give as many labels", wanted.len());
            return Err(labels.unwrap_or(x).misuse(message));
        }
        if !self.is_learning() && self.names_result {
            // In new rows an unlisted label is kept, to be refused by name rather than lost.
            let positions = level_positions(&found.levels, &wanted);
            let unlisted =
                found.levels.iter().zip(positions).filter(|pair| pair.1 == Factor::MISSING);
            let unlisted: Vec<String> = unlisted.map(|pair| pair.0.clone()).collect();
            names.extend_from_slice(&unlisted);
            wanted.extend(unlisted);
        }
        let factor = relabel(&Factor::new(codes_among(&found, &wanted), wanted), &names);
        Ok(Value::Labels { factor, ordered })
    }

    /// Rows with an unlisted label become missing, so a slip in the list must not pass.
    fn given_levels(&mut self, x: &Expr, list: &Expr, found: &Factor) -> Result<Vec<String>> {
        let levels = self.words(list)?;
        if levels.is_empty() {
            return Err(list.misuse("`levels` lists no level; name some, or leave it out"));
        }
        let mut seen = HashSet::default();
        if let Some(twice) = levels.iter().find(|&level| !seen.insert(level)) {
            return Err(list.misuse(format!("the level `{twice}` is listed twice; remove one")));
        }
        let mut unlisted = found.levels.iter().filter(|level| !seen.contains(level)).peekable();
        let absent =
            level_positions(&levels, &found.levels).iter().position(|&p| p == Factor::MISSING);
        match absent {
            Some(absent) if self.is_learning() && unlisted.peek().is_some() => {
                let advice = choices(&levels[absent], unlisted.map(String::as_str));
                let message = format!("`{x}` has no level `{}`; {advice}", levels[absent]);
                Err(list.error(ErrorKind::Unknown, message))
            }
            _ => Ok(levels),
        }
    }

    pub(super) fn relevel(&mut self, call: Call) -> Result<Value> {
        let [x, reference] = call.bind(["x", "ref"])?;
        let (x, reference) = (call.required(x, "x")?, call.required(reference, "ref")?);
        let (factor, _) = self.labels(x)?;
        let value = self.value(reference)?;
        let number = if let Value::Numbers(x) = &value { x.scalar() } else { None };
        let [label] = &to_words(reference, value)?[..] else {
            return Err(reference.misuse("`ref` should be one level, as in ref = \"b\""));
        };
        if !self.is_learning() {
            return Ok(Value::labels(factor));
        }
        let position = reference_position(x, reference, &factor.levels, label, number)?;
        let mut levels = factor.levels.to_vec();
        levels[..=position].rotate_right(1);
        Ok(Value::labels(Factor::new(codes_among(&factor, &levels), levels)))
    }

    pub(super) fn interaction(&mut self, call: Call) -> Result<Value> {
        let (parts, [separator, drop]) = call.variadic(["sep", "drop"])?;
        call.required(parts.first().copied(), "x")?;
        flag(drop, true)?;
        let separator = separator.map_or(Ok("."), word)?;
        // The first factor varies fastest.
        let factors = parts.iter().rev().map(|part| Ok(self.labels(part)?.0));
        let factors = factors.collect::<Result<Vec<Factor>>>()?;
        let (codes, cells) = cross(&factors);
        let label = |cell: &Vec<u32>| {
            let labels =
                cell.iter().zip(&factors).map(|(&code, f)| f.levels[code as usize].as_str());
            labels.rev().collect::<Vec<_>>().join(separator)
        };
        let levels: Vec<String> = cells.iter().map(label).collect();
        if levels.iter().collect::<HashSet<_>>().len() < levels.len() {
            let message =
                format!("two cells of `{}` get the same label; set another `sep`", call.expr);
            return Err(call.expr.error(ErrorKind::Value, message));
        }
        Ok(Value::labels(Factor::new(codes, levels)))
    }
}

/// A quoted reference is a label. A bare number is a position in R, and often meant as a label.
fn reference_position(
    x: &Expr,
    at: &Expr,
    levels: &[String],
    label: &str,
    number: Option<f64>,
) -> Result<usize> {
    let by_label = levels.iter().position(|level| level == label);
    let by_position = (0..levels.len()).find(|&i| number == Some(i as f64 + 1.0));
    match (by_label, by_position) {
        (Some(a), Some(b)) if a != b && at.to_string() == label => Err(at.misuse(format!(
            "ref = {label} may mean the level \"{label}\" or the level in that place, \"{}\"; \
             put the label in quotes",
            levels[b]
        ))),
        (Some(position), _) | (None, Some(position)) => Ok(position),
        (None, None) => {
            let advice = choices(label, levels.iter().map(String::as_str));
            Err(at.error(ErrorKind::Unknown, format!("`{x}` has no level `{label}`; {advice}")))
        }
    }
}

fn to_15_digits(label: &str) -> String {
    match label.parse::<f64>() {
        Ok(x) if x.fract() != 0.0 => {
            loglik_table::number_label(format!("{x:.14e}").parse().unwrap_or(x))
        }
        _ => label.to_owned(),
    }
}
