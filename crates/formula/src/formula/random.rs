//! Random terms in the notation of Bates, Mächler, Bolker and Walker (2015), Journal of
//! Statistical Software 67(1), table 2.

use serde::{Deserialize, Serialize};

use super::algebra::{self, Terms};
use crate::error::Result;
use crate::eval::check_functions;
use crate::expr::{BinaryOp, Expr, ExprKind, Sign, joined};
use crate::limits::MAX_DEPTH;

/// Effects that vary between groups: `(terms | group)`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RandomTerm {
    /// What varies.
    pub terms: Terms,
    /// The variables whose combinations are the groups; see [`Grouping`](crate::Grouping).
    pub group: Vec<Expr>,
    /// Whether the effects may be correlated: `|` rather than `||`.
    pub correlated: bool,
}

impl RandomTerm {
    /// One term for each level of nesting: `a/b` gives the groups `a` and `a:b`.
    pub(super) fn parse(effects: &Expr, groups: &Expr, correlated: bool) -> Result<Vec<Self>> {
        if effects.mentions(|name| name == ".") {
            return Err(effects.misuse("a random term cannot hold a dot; name its effects"));
        }
        let terms = algebra::expand(&[(Sign::Plus, effects)], None)?;
        if !terms.intercept && terms.is_empty() {
            return Err(effects
                .misuse("this random term has no effect; write (1 | group) for an intercept"));
        }
        let term = |group| Self { terms: terms.clone(), group, correlated };
        Ok(nesting(groups)?.into_iter().map(term).collect())
    }

    /// The name of the groups, such as `batch:cask`.
    pub fn group_label(&self) -> String {
        joined(&self.group)
    }
}

/// The groupings that `expr` stands for, the finest last.
fn nesting(expr: &Expr) -> Result<Vec<Vec<Expr>>> {
    match &expr.unwrapped().kind {
        ExprKind::Name(_) | ExprKind::Call(..) if !expr.names().is_empty() => {
            check_functions(expr)?;
            Ok(vec![vec![expr.unwrapped().clone()]])
        }
        ExprKind::Binary(operator @ (BinaryOp::Colon | BinaryOp::Divide), outer, inner) => {
            let (mut groups, inner) = (nesting(outer)?, nesting(inner)?);
            let finest =
                if *operator == BinaryOp::Colon { groups.pop() } else { groups.last().cloned() };
            let finest = finest.unwrap_or_default();
            groups.extend(inner.iter().map(|inner| [&finest[..], inner].concat()));
            match groups.last() {
                Some(group) if group.len() > MAX_DEPTH => {
                    Err(expr.misuse("the groups are nested too deeply; join some into one column"))
                }
                _ => Ok(groups),
            }
        }
        _ => Err(expr.misuse(format!(
            "`{expr}` is not a group; write a column, a:b or a/b, \
             and crossed groups as (1 | a) + (1 | b)"
        ))),
    }
}
