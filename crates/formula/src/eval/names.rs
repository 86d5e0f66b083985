//! Which data columns expressions read.

use foldhash::{HashSet, HashSetExt};
use smallvec::SmallVec;

use crate::arguments::as_flag;
use crate::error::{ErrorKind, Result};
use crate::expr::{Expr, ExprKind};

/// The parameters that take data, so that `T` or `F` given to them is a column, not a switch.
const DATA_PARAMETERS: [&str; 8] = ["x", "test", "yes", "no", "by", "time", "time2", "event"];

/// The columns that an expression reads, each with its place. Most read one, which takes no heap.
type Uses<'e> = SmallVec<[(&'e str, &'e Expr); 2]>;

/// Each use of a column by `exprs`, in order and with repeats. `pi` is one only if `has_pi`.
pub(crate) fn column_uses<'e>(exprs: impl IntoIterator<Item = &'e Expr>, has_pi: bool) -> Uses<'e> {
    let mut uses = Uses::new();
    exprs.into_iter().for_each(|expr| collect(expr, has_pi, &mut uses));
    uses
}

fn collect<'e>(expr: &'e Expr, has_pi: bool, uses: &mut Uses<'e>) {
    match &expr.kind {
        ExprKind::Name(name) if has_pi || &**name != "pi" => uses.push((name, expr)),
        ExprKind::Call(_, arguments) => {
            for argument in arguments {
                let is_option =
                    argument.name.as_deref().is_some_and(|n| !DATA_PARAMETERS.contains(&n));
                if !(is_option && as_flag(&argument.value).is_some()) {
                    collect(&argument.value, has_pi, uses);
                }
            }
        }
        _ => expr.children().into_iter().for_each(|child| collect(child, has_pi, uses)),
    }
}

pub(crate) fn distinct_columns<'e>(
    exprs: impl IntoIterator<Item = &'e Expr>,
    has_pi: bool,
) -> Vec<&'e str> {
    let mut names = Vec::from_iter(column_uses(exprs, has_pi).iter().map(|&(name, _)| name));
    if names.len() > 1 {
        let mut seen = HashSet::with_capacity(names.len());
        names.retain(|&name| seen.insert(name));
    }
    names
}

/// Refuses the first of `uses` whose column is not `available`.
pub(crate) fn check_names(uses: &[(&str, &Expr)], available: &[&str]) -> Result<()> {
    let mut absent: HashSet<&str> = uses.iter().map(|&(name, _)| name).collect();
    for name in available {
        if absent.is_empty() {
            break;
        }
        absent.remove(name);
    }
    let Some(&(name, at)) = uses.iter().find(|(name, _)| absent.contains(name)) else {
        return Ok(());
    };
    let available = Vec::from_iter(available.iter().map(|&name| name.to_owned()));
    // A name such as `dose-1` or `weight (kg)` that was typed without its backticks.
    let rest = at.source().get(at.span.start..).unwrap_or_default();
    let message = match available
        .iter()
        .find(|column| column.len() > name.len() && rest.starts_with(*column))
    {
        Some(column) => format!("there is no column `{name}`; write `{column}` with its backticks"),
        None => loglik_table::Error::unknown_column(name, &available).to_string(),
    };
    Err(at.error(ErrorKind::Unknown, message))
}
