//! The parts of a likelihood that the formula language evaluates: columns, and whatever is made
//! from them with text, factors or summaries.

use loglik_formula::limits::MAX_DEPTH;
use loglik_formula::{BinaryOp, ErrorKind, Expr, ExprKind};

use super::lower::Lowering;
use super::names::Referent;
use crate::Result;
use crate::custom::compiler::{Node, Op, Step};

/// The most pieces of an expression once each `--let` in it is written out.
const MOST_PIECES: usize = 10_000;

/// One row of a pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    First,
    Second,
}

/// What a column of the graph holds.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Input {
    pub expr: Expr,
    pub side: Option<Side>,
    /// Whether only the equality of its values matters, so that they may be text.
    pub labels: bool,
}

impl Input {
    pub(super) fn numbers(expr: Expr, side: Option<Side>) -> Input {
        Input { expr, side, labels: false }
    }
}

impl Lowering<'_> {
    pub(super) fn input(&mut self, input: Input) -> Node {
        let column = self.inputs.iter().position(|known| *known == input).unwrap_or_else(|| {
            self.inputs.push(input);
            self.inputs.len() - 1
        });
        self.graph.push(Op::Column(column), &[])
    }

    fn column(&self, expr: &Expr) -> Option<(&String, Option<Side>)> {
        match self.names.referent(expr.unwrapped().as_name()?)? {
            Referent::Column(name, side) => Some((name, *side)),
            _ => None,
        }
    }

    /// `expr` as a column, if it holds only data and needs more than arithmetic.
    pub(super) fn as_data(&mut self, expr: &Expr) -> Result<Option<Node>> {
        let (mut foreign, mut fixed) = (false, true);
        expr.walk(&mut |part| {
            foreign |= self.is_foreign(part);
            fixed &= part.as_name().is_none_or(|name| self.is_fixed(name));
        });
        if !(foreign && fixed) {
            return Ok(None);
        }
        let (mut copy, mut sides) = (expr.clone(), Vec::new());
        self.spell_out(&mut copy, &mut sides, &mut 0, 0)?;
        sides.dedup();
        let known = sides.len() <= 1 && copy.columns(&self.names.columns).is_ok();
        Ok(match known {
            true => Some(self.input(Input::numbers(copy, sides.pop().flatten()))),
            false => self.same_label(expr),
        })
    }

    /// Whether the graph has no such operation. Two columns that are compared may be text.
    fn is_foreign(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Text(_) | ExprKind::Binary(BinaryOp::In, ..) => true,
            ExprKind::Binary(BinaryOp::Equal | BinaryOp::NotEqual, left, right) => {
                self.column(left).is_some() && self.column(right).is_some()
            }
            ExprKind::Call(function, _) => !super::calls::is_known(function),
            _ => false,
        }
    }

    /// Whether the two rows of a pair have, or do not have, the same label.
    fn same_label(&mut self, expr: &Expr) -> Option<Node> {
        let ExprKind::Binary(relation @ (BinaryOp::Equal | BinaryOp::NotEqual), left, right) =
            &expr.kind
        else {
            return None;
        };
        let ((name, left), (other, right)) = (self.column(left)?, self.column(right)?);
        let expr = (name == other).then(|| Expr::column(name))?;
        let [left, right] =
            [left, right].map(|side| self.input(Input { expr: expr.clone(), side, labels: true }));
        let same = self.graph.step(Step::Equal, left, right);
        Some(if *relation == BinaryOp::Equal { same } else { self.graph.complement(same) })
    }

    /// `expr` in terms of columns alone.
    pub(super) fn spelt_out(&self, expr: &Expr) -> Result<Expr> {
        let mut copy = expr.clone();
        self.spell_out(&mut copy, &mut Vec::new(), &mut 0, 0)?;
        Ok(copy)
    }

    fn spell_out(
        &self,
        expr: &mut Expr,
        sides: &mut Vec<Option<Side>>,
        pieces: &mut usize,
        depth: usize,
    ) -> Result<()> {
        *pieces += 1;
        if *pieces > MOST_PIECES || depth >= MAX_DEPTH {
            let message = "this is too large once each --let is written out; make it a column";
            return Err(expr.error(ErrorKind::Usage, message).into());
        }
        match expr.as_name().and_then(|name| self.names.referent(name)) {
            Some(Referent::Definition(place)) => {
                expr.kind = ExprKind::Paren(Box::new(self.names.definitions[*place].clone()));
            }
            Some(Referent::Column(name, side)) => {
                expr.kind = ExprKind::Name(name.as_str().into());
                sides.push(*side);
            }
            _ => {}
        }
        let children: Vec<&mut Expr> = match &mut expr.kind {
            ExprKind::Paren(inner) | ExprKind::Unary(_, inner) => vec![inner],
            ExprKind::Sum(operands) => operands.iter_mut().map(|(_, operand)| operand).collect(),
            ExprKind::Binary(_, left, right) => vec![left, right],
            ExprKind::Call(_, arguments) => arguments.iter_mut().map(|a| &mut a.value).collect(),
            _ => Vec::new(),
        };
        children.into_iter().try_for_each(|child| self.spell_out(child, sides, pieces, depth + 1))
    }
}
