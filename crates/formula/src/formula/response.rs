//! The left-hand side of a formula.

use serde::{Deserialize, Serialize};

use crate::arguments::{Call, word};
use crate::error::Result;
use crate::eval::check_functions;
use crate::expr::Expr;

/// What a model explains.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    /// A column or an expression.
    Single(Expr),
    /// `cbind(successes, failures)`, or the several columns of a joint model.
    Cbind(Vec<Expr>),
    /// `Surv(time, event)`: lifetimes that are censored on the right.
    Surv {
        /// The time of the event or of censoring.
        time: Expr,
        /// Whether the event was seen; if absent, it always was.
        event: Option<Expr>,
    },
    /// `Surv(low, high, type = "interval2")`, in which a missing bound is an open end.
    Interval {
        /// The lower bound.
        low: Expr,
        /// The upper bound.
        high: Expr,
    },
}

impl Response {
    pub(super) fn parse(expr: &Expr) -> Result<Self> {
        let response = match Call::of(expr) {
            Some(call) if call.function == "cbind" => Self::cbind(call)?,
            Some(call) if call.function == "Surv" => Self::surv(call)?,
            _ => Self::Single(expr.clone()),
        };
        response.expressions().into_iter().try_for_each(check_functions)?;
        if expr.names().is_empty() {
            let message =
                format!("the response `{expr}` uses no column; write one bare, or in backticks");
            return Err(expr.misuse(message));
        }
        Ok(response)
    }

    fn cbind(call: Call) -> Result<Self> {
        match call.expr.children() {
            columns if columns.len() >= 2 => {
                Ok(Self::Cbind(columns.into_iter().cloned().collect()))
            }
            _ => Err(call
                .expr
                .misuse("cbind() needs two or more columns, as in cbind(successes, failures)")),
        }
    }

    fn surv(call: Call) -> Result<Self> {
        let [time, second, event, kind] = call.bind(["time", "time2", "event", "type"])?;
        let time = call.required(time, "time")?.clone();
        match (kind.map_or(Ok("right"), word)?, second, event) {
            ("right", event, None) | ("right", None, event) => {
                Ok(Self::Surv { time, event: event.cloned() })
            }
            ("interval2", Some(high), None) => Ok(Self::Interval { low: time, high: high.clone() }),
            _ => Err(call.expr.misuse(
                "write Surv(time, event) for right censoring, \
                 or Surv(low, high, type = \"interval2\") for any other, \
                 with an empty bound for an open end",
            )),
        }
    }

    /// The expressions that the response is made of.
    pub fn expressions(&self) -> Vec<&Expr> {
        match self {
            Self::Single(expr) => vec![expr],
            Self::Cbind(columns) => columns.iter().collect(),
            Self::Surv { time, event } => std::iter::once(time).chain(event).collect(),
            Self::Interval { low, high } => vec![low, high],
        }
    }
}
