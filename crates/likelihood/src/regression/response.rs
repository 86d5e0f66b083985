//! Turns the left-hand side of a formula into the responses that a family takes.

use loglik_blocks::Buffer;
use loglik_families::{Family, Kind, Labels, Rows};
use loglik_formula::{Expr, Frozen, Response};
use loglik_linalg::Pass;
use loglik_table::{Column, Factor, Table};
use serde::{Deserialize, Serialize};

use crate::frame::first_row;
use crate::{Error, Result, listed};

/// A response, with the levels that it learnt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ResponseSpec {
    /// Numbers, or truth values.
    Numbers(Frozen),
    /// Labels, each standing for the index of its level.
    Levels(Frozen),
    /// Successes and failures.
    Trials(Frozen, Frozen),
    /// A time, and whether the event was seen then.
    Survival(Frozen, Option<Frozen>),
    /// A lower and an upper bound.
    Interval(Frozen, Frozen),
}

/// The responses and prior weights of some rows. A missing response is NaN.
#[derive(Clone, Debug)]
pub struct Observed {
    /// The response: a proportion, a level's index, or a lower bound.
    pub y: Buffer<f64>,
    /// The upper bound of a censored response.
    pub upper: Option<Buffer<f64>>,
    /// The prior weights, times the trials.
    pub weight: Option<Buffer<f64>>,
}

impl Observed {
    /// The responses of these rows, which may repeat.
    pub fn select(&self, rows: &[u32]) -> Self {
        let pick = |values: &Option<Buffer<f64>>| values.as_ref().map(|all| all.select(rows));
        Self { y: self.y.select(rows), upper: pick(&self.upper), weight: pick(&self.weight) }
    }

    /// The rows as a family takes them.
    pub fn rows(&self) -> Rows<'_> {
        Rows { y: &self.y, upper: self.upper.as_deref(), weight: self.weight.as_deref() }
    }
}

impl ResponseSpec {
    pub(crate) fn learn(response: &Response, kind: Kind, table: &Table) -> Result<Self> {
        let numbers = |expr: &Expr| Ok::<_, Error>(Frozen::learn_numbers(expr, table)?.0);
        let bound = |expr: &Expr| Ok::<_, Error>(Frozen::learn_bound(expr, table)?.0);
        match response {
            Response::Single(expr) => Self::learn_single(expr, kind, table),
            Response::Cbind(columns) => match &columns[..] {
                [successes, failures] if kind.takes_trials() => {
                    Ok(Self::Trials(numbers(successes)?, numbers(failures)?))
                }
                _ => Err(Error::Refused(format!(
                    "cbind() is no response for --family {kind}: use cbind(successes, failures) with binomial, or \
                     cbind() of 0/1 columns with ising"
                ))),
            },
            Response::Surv { time, event } => {
                Ok(Self::Survival(numbers(time)?, event.as_ref().map(numbers).transpose()?))
            }
            Response::Interval { low, high } => Ok(Self::Interval(bound(low)?, bound(high)?)),
        }
    }

    fn learn_single(expr: &Expr, kind: Kind, table: &Table) -> Result<Self> {
        let (frozen, column) = Frozen::learn(expr, table)?;
        let bare = expr.unwrapped().as_name().is_some();
        let states_order =
            lists_levels(expr) || expr.names().iter().all(|name| is_numeric(table, name));
        match (kind.labels(), column) {
            (Labels::Ordered, Column::Text(factor)) if bare || !states_order => {
                Err(Error::Refused(format!(
                    "`{expr}` is text, which has no order of its own; give its levels from lowest to highest, as in \
                 factor({expr}, levels = c(\"{}\"))",
                    factor.levels[..factor.levels.len().min(6)].join("\", \"")
                )))
            }
            (Labels::Ordered | Labels::Unordered, Column::Text(_)) => Ok(Self::Levels(frozen)),
            (Labels::Ordered | Labels::Unordered, _) => {
                Ok(Self::Levels(Frozen::learn_factor(expr, table)?.0))
            }
            (Labels::Two, Column::Text(factor)) if factor.levels.len() == 2 => {
                Ok(Self::Levels(frozen))
            }
            (Labels::Two, Column::Text(factor)) => Err(Error::Data(format!(
                "--family {kind} needs a response of two levels, and `{expr}` has {}; compare it with one level, as \
                 in I({expr} == \"{}\"), or use --family multinomial or ordinal",
                listed(&factor.levels),
                factor.levels.last().map_or("", String::as_str)
            ))),
            (Labels::Refused, Column::Text(factor)) => Err(Error::Data(format!(
                "--family {kind} needs a response of numbers, and `{expr}` holds the text {}; use --family binomial, \
                 multinomial or ordinal",
                listed(&factor.levels)
            ))),
            _ => Ok(Self::Numbers(frozen)),
        }
    }

    /// The expressions that the response is made of.
    pub fn parts(&self) -> Vec<&Frozen> {
        match self {
            Self::Numbers(only) | Self::Levels(only) | Self::Survival(only, None) => vec![only],
            Self::Trials(first, second)
            | Self::Survival(first, Some(second))
            | Self::Interval(first, second) => vec![first, second],
        }
    }

    /// The response as it is written in messages.
    pub fn label(&self) -> String {
        let inner =
            self.parts().iter().map(|part| part.expr().to_string()).collect::<Vec<_>>().join(", ");
        match self {
            Self::Numbers(_) | Self::Levels(_) => inner,
            Self::Trials(..) => format!("cbind({inner})"),
            Self::Survival(..) | Self::Interval(..) => format!("Surv({inner})"),
        }
    }

    /// The levels of a response of labels; otherwise none.
    pub fn levels(&self) -> &[String] {
        self.parts()[0].levels().unwrap_or_default()
    }

    /// The responses of the rows of `table`, which have these prior `weights`.
    pub fn observe(&self, table: &Table, weights: Option<&Buffer<f64>>) -> Result<Observed> {
        let values = |frozen: &Frozen| Ok::<_, Error>(frozen.numbers(table)?.values().clone());
        let (rows, weight) = (table.rows(), weights.cloned());
        Ok(match self {
            Self::Numbers(y) => Observed { y: values(y)?, upper: None, weight },
            Self::Levels(labels) => {
                let codes = match labels.evaluate(table)? {
                    Column::Text(factor) => factor.codes,
                    other => other.to_factor().codes,
                };
                let codes: &[u32] = &codes;
                let index = |row: usize| {
                    if codes[row] == Factor::MISSING { f64::NAN } else { f64::from(codes[row]) }
                };
                Observed { y: Buffer::from_fn(rows, index), upper: None, weight }
            }
            Self::Trials(successes, failures) => {
                let (s, f) = (count(successes, table)?, count(failures, table)?);
                let trials =
                    |row: usize| (s[row] + f[row]) * weights.map_or(1.0, |weights| weights[row]);
                let y = Buffer::from_fn(rows, |row| s[row] / (s[row] + f[row]));
                Observed { y, upper: None, weight: Some(Buffer::from_fn(rows, trials)) }
            }
            Self::Survival(time, None) => {
                Observed { y: values(time)?, upper: Some(values(time)?), weight }
            }
            Self::Survival(time, Some(event)) => {
                let (time, seen) = (values(time)?, events(event, table)?);
                let lower = |row: usize| if seen[row].is_nan() { f64::NAN } else { time[row] };
                let upper = |row: usize| if seen[row] == 0.0 { f64::INFINITY } else { lower(row) };
                let (y, upper) = (Buffer::from_fn(rows, lower), Buffer::from_fn(rows, upper));
                Observed { y, upper: Some(upper), weight }
            }
            Self::Interval(low, high) => {
                let (low, high) = (values(low)?, values(high)?);
                let end = |own: &[f64], other: &[f64], open: f64| {
                    Buffer::from_fn(rows, |row| {
                        if own[row].is_nan() && !other[row].is_nan() { open } else { own[row] }
                    })
                };
                Observed {
                    y: end(&low, &high, f64::NEG_INFINITY),
                    upper: Some(end(&high, &low, f64::INFINITY)),
                    weight,
                }
            }
        })
    }

    /// Refuses the first row whose response the family cannot take.
    pub fn check(&self, observed: &Observed, family: &dyn Family, table: &Table) -> Result<()> {
        let check = |fault: &mut Option<Error>, rows: std::ops::Range<usize>| {
            if let (None, Err(bad)) = (&fault, family.check(observed.rows().slice(rows.clone()))) {
                *fault = Some(Error::value(
                    self.label(),
                    table,
                    rows.start + bad.row,
                    bad.value,
                    bad.reason,
                ));
            }
        };
        Pass::over(table.rows()).costing(16, 0).fold(|| None, check, Option::or).map_or(Ok(()), Err)
    }
}

fn lists_levels(expr: &Expr) -> bool {
    let mut found = false;
    expr.walk(&mut |part| {
        let arguments = part.as_call().map_or(&[][..], |(_, arguments)| arguments);
        found |= arguments.iter().any(|argument| argument.name.as_deref() == Some("levels"));
    });
    found
}

fn is_numeric(table: &Table, name: &str) -> bool {
    table.column(name).is_ok_and(|column| column.numbers().is_some())
}

fn count(frozen: &Frozen, table: &Table) -> Result<Buffer<f64>> {
    let values = frozen.numbers(table)?.values().clone();
    let reason =
        "successes and failures cannot be negative; write cbind(successes, total - successes)";
    match first_row(&values, |value| value < 0.0) {
        Some(row) => Err(Error::value(frozen.expr(), table, row, values[row], reason)),
        None => Ok(values),
    }
}

fn events(frozen: &Frozen, table: &Table) -> Result<Buffer<f64>> {
    let values = frozen.numbers(table)?.values().clone();
    let Some(row) = first_row(&values, |value| value != 0.0 && value != 1.0 && !value.is_nan())
    else {
        return Ok(values);
    };
    let reason = format!(
        "an event is 1 or TRUE, and censoring 0 or FALSE; say which value is the event, as in Surv(time, {} == {})",
        frozen.expr(),
        values[row]
    );
    Err(Error::value(frozen.expr(), table, row, values[row], reason))
}
