//! Names and operators as nodes of a graph.

use loglik_formula::{BinaryOp, ErrorKind, Expr, ExprKind, Sign, UnaryOp};

use super::data::Input;
use super::names::{Names, Referent};
use crate::custom::compiler::{Degree, Graph, Node, Op, Step};
use crate::{Error, Result};

pub(super) struct Lowering<'a> {
    pub names: &'a Names,
    pub graph: Graph,
    pub inputs: Vec<Input>,
    pub origins: Vec<(Node, Expr)>,
    pub has_corners: bool,
    /// The node of each `--let` so far.
    definitions: Vec<Node>,
    /// The arguments of the derived function whose formula is being read, if one is.
    pub locals: Option<Vec<(&'static str, Node)>>,
}

pub(super) fn misuse(expr: &Expr, message: impl Into<String>) -> Error {
    expr.error(ErrorKind::Usage, message).into()
}

impl<'a> Lowering<'a> {
    pub(super) fn new(names: &'a Names) -> Self {
        let (inputs, origins, definitions) = (Vec::new(), Vec::new(), Vec::new());
        Lowering {
            names,
            graph: Graph::default(),
            inputs,
            origins,
            has_corners: false,
            definitions,
            locals: None,
        }
    }

    pub(super) fn define_all(&mut self) -> Result<()> {
        for value in &self.names.definitions {
            let node = self.lower(value)?;
            self.definitions.push(node);
        }
        Ok(())
    }

    /// Whether `name` holds no parameter.
    pub(super) fn is_fixed(&self, name: &str) -> bool {
        match self.names.referent(name) {
            Some(Referent::Parameter(_)) => false,
            Some(Referent::Definition(place)) => {
                self.graph[self.definitions[*place]].degree == Degree::Fixed
            }
            _ => true,
        }
    }

    pub(super) fn lower(&mut self, expr: &Expr) -> Result<Node> {
        if self.locals.is_some() {
            return self.operation(expr);
        }
        let node = match self.as_data(expr)? {
            Some(column) => column,
            None => self.operation(expr)?,
        };
        self.origins.push((node, expr.clone()));
        Ok(node)
    }

    fn operation(&mut self, expr: &Expr) -> Result<Node> {
        Ok(match &expr.kind {
            ExprKind::Number(value) => self.graph.constant(*value),
            ExprKind::Logical(truth) => self.graph.constant(f64::from(*truth)),
            ExprKind::Name(name) => self.name(name, expr),
            ExprKind::Paren(inner) | ExprKind::Unary(UnaryOp::Plus, inner) => self.lower(inner)?,
            ExprKind::Unary(UnaryOp::Minus, inner) => {
                let inner = self.lower(inner)?;
                self.graph.scale(-1.0, inner)
            }
            ExprKind::Unary(UnaryOp::Not, inner) => {
                let inner = self.lower(inner)?;
                self.not(inner)
            }
            ExprKind::Sum(operands) => {
                let term = |(sign, operand): &(Sign, Expr)| {
                    Ok((if *sign == Sign::Plus { 1.0 } else { -1.0 }, self.lower(operand)?))
                };
                let terms = operands.iter().map(term).collect::<Result<Vec<_>>>()?;
                self.graph.sum(0.0, &terms)
            }
            ExprKind::Binary(operator, left, right) => {
                let (a, b) = (self.lower(left)?, self.lower(right)?);
                self.binary(*operator, a, b).ok_or_else(|| {
                    let symbol = operator.symbol();
                    let hint = if symbol == "=" { "; compare with ==, or use --let" } else { "" };
                    misuse(expr, format!("`{symbol}` has no meaning here{hint}"))
                })?
            }
            ExprKind::Call(function, arguments) => self.call(expr, function, arguments)?,
            ExprKind::Unary(UnaryOp::Tilde, _) => {
                return Err(misuse(
                    expr,
                    "`~` needs a response before it, as in y ~ normal(mu, sigma)",
                ));
            }
            ExprKind::Missing | ExprKind::Text(_) => {
                return Err(misuse(expr, "this is not a number"));
            }
        })
    }

    fn name(&mut self, name: &str, expr: &Expr) -> Node {
        if let Some((_, node)) = self.locals.iter().flatten().find(|(local, _)| *local == name) {
            return *node;
        }
        match self.names.referent(name) {
            Some(Referent::Parameter(index)) => self.graph.push(Op::Parameter(*index), &[]),
            Some(Referent::Definition(place)) => self.definitions[*place],
            Some(Referent::Column(column, side)) => {
                let mut bare = expr.clone();
                bare.kind = ExprKind::Name(column.as_str().into());
                self.input(Input::numbers(bare, *side))
            }
            Some(Referent::Pi) | None => self.graph.constant(std::f64::consts::PI),
        }
    }

    pub(super) fn step(&mut self, step: Step, a: Node, b: Node) -> Node {
        let node = self.graph.step(step, a, b);
        self.has_corners |= self.graph[node].degree != Degree::Fixed;
        node
    }

    fn not(&mut self, node: Node) -> Node {
        let zero = self.graph.constant(0.0);
        self.step(Step::Equal, node, zero)
    }

    fn binary(&mut self, operator: BinaryOp, a: Node, b: Node) -> Option<Node> {
        let negated = |this: &mut Self, opposite: BinaryOp| {
            this.binary(opposite, a, b).map(|truth| this.graph.complement(truth))
        };
        Some(match operator {
            BinaryOp::Power => self.graph.power(a, b),
            BinaryOp::Multiply => self.graph.multiply(a, b),
            BinaryOp::Divide => self.graph.divide(a, b),
            BinaryOp::IntegerDivide => {
                let quotient = self.graph.divide(a, b);
                self.step(Step::Floor, quotient, quotient)
            }
            BinaryOp::Modulo => {
                let quotient = self.binary(BinaryOp::IntegerDivide, a, b)?;
                let whole = self.graph.multiply(quotient, b);
                self.graph.subtract(a, whole)
            }
            BinaryOp::Equal => self.step(Step::Equal, a, b),
            BinaryOp::Less => self.step(Step::Less, a, b),
            BinaryOp::Greater => self.step(Step::Less, b, a),
            BinaryOp::NotEqual => negated(self, BinaryOp::Equal)?,
            BinaryOp::LessEqual => negated(self, BinaryOp::Greater)?,
            BinaryOp::GreaterEqual => negated(self, BinaryOp::Less)?,
            BinaryOp::And => {
                let (not_a, not_b) = (self.not(a), self.not(b));
                let failures = self.graph.add(not_a, not_b);
                self.not(failures)
            }
            BinaryOp::Or | BinaryOp::DoubleOr => {
                let (not_a, not_b) = (self.not(a), self.not(b));
                let neither = self.graph.multiply(not_a, not_b);
                self.graph.complement(neither)
            }
            BinaryOp::Colon | BinaryOp::In | BinaryOp::Tilde | BinaryOp::Assign => return None,
        })
    }
}
