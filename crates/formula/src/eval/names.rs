//! Which data columns expressions read.

use foldhash::{HashSet, HashSetExt};

use crate::arguments::as_flag;
use crate::error::{ErrorKind, Result};
use crate::expr::{Expr, ExprKind};

/// The parameters that take data, so that `T` or `F` given to them is a column, not a switch.
const DATA_PARAMETERS: [&str; 8] = ["x", "test", "yes", "no", "by", "time", "time2", "event"];

/// Each column that `exprs` read, with the place of its first use. `pi` is one only if `has_pi`.
pub(crate) fn column_uses<'e>(
    exprs: impl IntoIterator<Item = &'e Expr>,
    has_pi: bool,
) -> Vec<(&'e str, &'e Expr)> {
    let mut uses = Vec::new();
    exprs.into_iter().for_each(|expr| collect(expr, &mut uses));
    uses.retain(|&(name, _)| has_pi || name != "pi");
    if uses.len() > 1 {
        let mut seen = HashSet::with_capacity(uses.len());
        uses.retain(|&(name, _)| seen.insert(name));
    }
    uses
}

fn collect<'e>(expr: &'e Expr, uses: &mut Vec<(&'e str, &'e Expr)>) {
    match &expr.kind {
        ExprKind::Name(name) => uses.push((name, expr)),
        ExprKind::Call(_, arguments) => {
            for argument in arguments {
                let is_option =
                    argument.name.as_deref().is_some_and(|n| !DATA_PARAMETERS.contains(&n));
                if !(is_option && as_flag(&argument.value).is_some()) {
                    collect(&argument.value, uses);
                }
            }
        }
        _ => expr.children().into_iter().for_each(|child| collect(child, uses)),
    }
}

pub(crate) fn distinct_columns<'e>(
    exprs: impl IntoIterator<Item = &'e Expr>,
    has_pi: bool,
) -> Vec<&'e str> {
    column_uses(exprs, has_pi).into_iter().map(|(name, _)| name).collect()
}

/// Refuses a column that is not `available`, and tells whether `pi` is.
pub(crate) fn check_names<'e>(
    exprs: impl IntoIterator<Item = &'e Expr>,
    available: &[String],
) -> Result<bool> {
    let known: HashSet<&str> = available.iter().map(String::as_str).collect();
    let has_pi = known.contains("pi");
    let Some((name, at)) =
        column_uses(exprs, has_pi).into_iter().find(|(name, _)| !known.contains(name))
    else {
        return Ok(has_pi);
    };
    // A name such as `dose-1` or `weight (kg)` that was typed without its backticks.
    let rest = at.source().get(at.span.start..).unwrap_or_default();
    let message = match available
        .iter()
        .find(|column| column.len() > name.len() && rest.starts_with(*column))
    {
        Some(column) => format!("there is no column `{name}`; write `{column}` with its backticks"),
        None => loglik_table::Error::unknown_column(name, available).to_string(),
    };
    Err(at.error(ErrorKind::Unknown, message))
}
