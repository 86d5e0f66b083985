//! A model formula, split into its response and its fixed, random and smooth terms.

mod algebra;
mod random;
mod response;
mod smooth;

use std::fmt;

use foldhash::HashSet;
use loglik_table::Table;
use serde::{Deserialize, Serialize};

use crate::arguments::Call;
use crate::error::{ErrorKind, Result};
use crate::eval::{self, value::rows_where};
use crate::expr::{BinaryOp, Expr, ExprKind, Sign, UnaryOp};
use crate::limits::MAX_SPECIAL_TERMS;
use crate::rows::{drop_missing, with_gaps_only};

pub(crate) use algebra::Product;
pub use algebra::Terms;
pub use random::RandomTerm;
pub use response::Response;
pub use smooth::{BasisKind, SmoothMargin, SmoothTerm};

/// A parsed formula. Parsing needs no data; [`Formula::expand`] then resolves the dot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Formula {
    /// What stands before the `~`, if anything does.
    pub response: Option<Response>,
    /// The fixed effects and the offsets.
    pub fixed: Terms,
    /// The random terms, with nesting written out.
    pub random: Vec<RandomTerm>,
    /// The smooth terms.
    pub smooths: Vec<SmoothTerm>,
    tree: Expr,
    /// Whether the data have a column `pi`.
    has_pi: bool,
}

/// The summands of a right-hand side, by kind.
#[derive(Default)]
struct Parts<'a> {
    fixed: Vec<(Sign, &'a Expr)>,
    offsets: Vec<Expr>,
    random: Vec<RandomTerm>,
    smooths: Vec<SmoothTerm>,
}

impl<'a> Parts<'a> {
    fn add(&mut self, expr: &'a Expr) -> Result<()> {
        match (&expr.unwrapped().kind, Call::of(expr.unwrapped())) {
            (ExprKind::Sum(operands), _) if !matches!(expr.kind, ExprKind::Paren(_)) => {
                for (sign, operand) in operands {
                    match sign {
                        Sign::Plus => self.add(operand)?,
                        Sign::Minus => self.fixed.push((Sign::Minus, operand)),
                    }
                }
            }
            (ExprKind::Binary(bar @ (BinaryOp::Or | BinaryOp::DoubleOr), effects, groups), _)
                if matches!(expr.kind, ExprKind::Paren(_)) =>
            {
                let terms = RandomTerm::parse(effects, groups, *bar == BinaryOp::Or)?;
                if terms.iter().any(|term| self.random.contains(term)) {
                    return Err(expr.misuse(format!("`{expr}` repeats a random term; remove it")));
                }
                self.random.extend(terms);
            }
            (_, Some(call)) if call.function == "offset" => {
                let [offset] = call.bind(["object"])?;
                let offset = call.required(offset, "object")?;
                eval::check_functions(offset)?;
                if !self.offsets.contains(offset) {
                    self.offsets.push(offset.clone());
                }
            }
            (_, Some(call)) if matches!(call.function, "s" | "te") => {
                let term = SmoothTerm::parse(call)?;
                if self
                    .smooths
                    .iter()
                    .any(|other| other.expressions().eq(term.expressions()) && other.by == term.by)
                {
                    return Err(expr
                        .misuse(format!("`{}` is in the formula twice; remove one", term.label)));
                }
                self.smooths.push(term);
            }
            _ => self.fixed.push((Sign::Plus, expr)),
        }
        if self.offsets.len() + self.random.len() + self.smooths.len() > MAX_SPECIAL_TERMS {
            let message = format!(
                "a formula holds at most {MAX_SPECIAL_TERMS} offsets, random and smooth terms; use fewer"
            );
            return Err(expr.error(ErrorKind::Limit, message));
        }
        Ok(())
    }
}

impl Formula {
    /// Parses `response ~ terms` or `~ terms`.
    pub fn parse(text: &str) -> Result<Self> {
        Self::build(Expr::parse(text)?, None)
    }

    /// Checks every name against the data's `columns`, and writes out the dot: each column that
    /// is not in the response and does not form the groups of a random term.
    pub fn expand(self, columns: &[String]) -> Result<Self> {
        self.expand_without(columns, &[])
    }

    /// The same with a dot that leaves out the `reserved` columns, unless the formula names them.
    pub fn expand_without(mut self, columns: &[String], reserved: &[String]) -> Result<Self> {
        let mut hidden = Vec::from_iter(reserved.iter().map(String::as_str));
        hidden.retain(|&name| !self.tree.mentions(|written| written == name));
        let columns = columns.iter().map(String::as_str);
        let offered = Vec::from_iter(columns.filter(|name| !hidden.contains(name)));
        if self.fixed.variables.iter().any(|variable| variable.as_name() == Some(".")) {
            let groups = self.random.iter().flat_map(|term| &term.group);
            let response = self.response.iter().flat_map(Response::expressions);
            let taken: HashSet<&str> = response.chain(groups).flat_map(Expr::names).collect();
            let free = Vec::from_iter(offered.iter().copied().filter(|name| !taken.contains(name)));
            self = Self::build(self.tree, Some(&free))?;
        }
        self.has_pi = offered.contains(&"pi");
        // The text is what is checked: a slip in a term that is only removed would leave the
        // intended one in. A dot that is still there stood inside a function.
        let mut uses = eval::column_uses([&self.tree], self.has_pi);
        let count = uses.len();
        uses.retain(|(name, _)| *name != ".");
        if uses.len() < count {
            let dotted = self.expressions().filter(|expr| expr.mentions(|name| name == "."));
            uses.insert_many(0, eval::column_uses(dotted, self.has_pi));
        }
        eval::check_names(&uses, &offered)?;
        drop(uses);
        Ok(self)
    }

    fn build(tree: Expr, dot: Option<&[&str]>) -> Result<Self> {
        let (response, right) = match &tree.kind {
            ExprKind::Binary(BinaryOp::Tilde, left, right) => (Some(Response::parse(left)?), right),
            ExprKind::Unary(UnaryOp::Tilde, right) => (None, right),
            _ => return Err(tree.error(ErrorKind::Syntax, "a formula needs a ~, as in y ~ x + z")),
        };
        let mut parts = Parts::default();
        parts.add(right)?;
        let fixed = Terms { offsets: parts.offsets, ..algebra::expand(&parts.fixed, dot)? };
        if let Some(Response::Single(response)) = &response
            && let Some(same) = fixed.variables.iter().find(|variable| *variable == response)
        {
            return Err(same
                .misuse(format!("`{same}` is the response; remove it from the right-hand side")));
        }
        let (random, smooths) = (parts.random, parts.smooths);
        Ok(Self { response, fixed, random, smooths, tree, has_pi: false })
    }

    /// The variables and offsets of the right-hand side, groups included.
    fn predictors(&self) -> impl Iterator<Item = &Expr> {
        let random =
            self.random.iter().flat_map(|term| term.terms.expressions().chain(&term.group));
        let smooth = self.smooths.iter().flat_map(SmoothTerm::expressions);
        self.fixed.expressions().chain(smooth).chain(random)
    }

    /// Everything that is evaluated: the response's parts, then the predictors.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.response.iter().flat_map(Response::expressions).chain(self.predictors())
    }

    /// The data columns that the formula reads, each once.
    pub fn columns(&self) -> Vec<String> {
        self.read_by(self.expressions())
    }

    fn read_by<'a>(&self, exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<String> {
        eval::distinct_columns(exprs, self.has_pi).into_iter().map(String::from).collect()
    }

    /// The columns that are read as labels whatever they hold: groups, and arguments of `factor()`.
    pub fn label_columns(&self) -> Vec<String> {
        let mut labelled: Vec<&Expr> = self.random.iter().flat_map(|term| &term.group).collect();
        for expr in self.expressions() {
            expr.walk(&mut |part| {
                if part.as_call().is_some_and(|(function, _)| eval::takes_labels(function)) {
                    labelled.extend(part.children());
                }
            });
        }
        if labelled.is_empty() {
            return Vec::new();
        }
        let used: HashSet<&str> =
            eval::distinct_columns(self.expressions(), self.has_pi).into_iter().collect();
        labelled.retain(|expr| expr.as_name().is_some_and(|name| used.contains(name)));
        self.read_by(labelled)
    }

    /// The rows of `table` that miss nothing that the formula or the `others` need.
    /// An interval needs only one of its bounds.
    pub fn drop_missing<'a>(
        &'a self,
        table: &Table,
        others: impl IntoIterator<Item = &'a Expr>,
    ) -> Result<Table> {
        let Some(Response::Interval { low, high }) = &self.response else {
            return drop_missing(self.expressions().chain(others), table);
        };
        let table = drop_missing(self.predictors().chain(others), table)?;
        let (low, high) = (with_gaps_only(low, &table)?, with_gaps_only(high, &table)?);
        let is_bounded = |row| !(low.is_missing(row) && high.is_missing(row));
        Ok(table.select(&rows_where(table.rows(), is_bounded)))
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.tree.fmt(f)
    }
}
