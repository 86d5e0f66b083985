//! Tokens to a tree, by precedence climbing (Pratt 1973).

use std::ops::Range;
use std::sync::Arc;

use super::lexer::{Token, tokenise};
use super::{Argument, BinaryOp, Expr, ExprKind, Sign, UnaryOp};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::{MAX_DEPTH, MAX_LENGTH};

const TILDE: u8 = 2;
const NOT: u8 = 5;
const COMPARISON: u8 = 6;
const SUM: u8 = 7;
const SIGN: u8 = 11;

fn precedence(operator: BinaryOp) -> u8 {
    use BinaryOp::*;
    match operator {
        Assign => 1,
        Tilde => TILDE,
        Or | DoubleOr => 3,
        And => 4,
        Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual => COMPARISON,
        Multiply | Divide => 8,
        In | Modulo | IntegerDivide => 9,
        Colon => 10,
        Power => 12,
    }
}

pub(super) fn parse(text: &str) -> Result<Expr> {
    if text.len() > MAX_LENGTH {
        let message = format!(
            "the text has {} bytes, and the limit is {MAX_LENGTH}; write . for all other columns",
            text.len()
        );
        return Err(Error::new(ErrorKind::Limit, message));
    }
    let mut tokens = tokenise(text)?;
    tokens.reverse();
    let mut parser = Parser { source: text.into(), tokens, open: 0, end: 0 };
    let (tree, _) = parser.expression(0)?;
    match parser.peek(0) {
        Token::End => Ok(tree),
        _ => Err(parser.unexpected()),
    }
}

/// A tree and its height.
type Tree = (Expr, usize);

struct Parser {
    source: Arc<str>,
    /// The tokens that remain, the next being last.
    tokens: Vec<(Token, Range<usize>)>,
    /// How many calls of `expression` are under way.
    open: usize,
    /// Where the last token that was taken ends.
    end: usize,
}

impl Parser {
    fn peek(&self, ahead: usize) -> &Token {
        self.tokens.iter().rev().nth(ahead).map_or(&Token::End, |(token, _)| token)
    }

    fn next_span(&self) -> Range<usize> {
        self.tokens.last().map_or(self.end..self.end, |(_, span)| span.clone())
    }

    fn take(&mut self) -> Token {
        self.end = self.next_span().end;
        self.tokens.pop().map_or(Token::End, |(token, _)| token)
    }

    fn fault(&self, message: impl Into<String>, span: Range<usize>) -> Error {
        Error::new(ErrorKind::Syntax, message).at(&self.source, span)
    }

    fn too_deep(&self) -> Error {
        let message = format!(
            "the expression is nested more than {MAX_DEPTH} deep; compute a part of it as a column"
        );
        Error::new(ErrorKind::Limit, message).at(&self.source, self.next_span())
    }

    /// The error for a token that cannot follow a complete expression.
    fn unexpected(&self) -> Error {
        let span = self.next_span();
        let message = match self.peek(0) {
            Token::Close => "this ) closes nothing; remove it, or add its (".to_owned(),
            Token::Comma => {
                "a comma belongs between a function's arguments; join terms with +".to_owned()
            }
            _ => format!(
                "an operator is missing before {}; add one, or put a name with spaces in backticks",
                &self.source[span.clone()]
            ),
        };
        self.fault(message, span)
    }

    fn node(&self, kind: ExprKind, start: usize, below: usize) -> Result<Tree> {
        if below >= MAX_DEPTH {
            return Err(self.too_deep());
        }
        Ok((Expr { kind, span: start..self.end, source: self.source.clone() }, below + 1))
    }

    /// Parses as far as operators bind at least as tightly as `weakest`.
    fn expression(&mut self, weakest: u8) -> Result<Tree> {
        self.open += 1;
        if self.open > MAX_DEPTH {
            return Err(self.too_deep());
        }
        let mut left = self.operand()?;
        loop {
            left = match *self.peek(0) {
                Token::Sign(_) if SUM >= weakest => self.sum(left)?,
                Token::Operator(op) if precedence(op) >= weakest => self.binary(op, left)?,
                _ => break,
            };
        }
        self.open -= 1;
        Ok(left)
    }

    fn sum(&mut self, (first, mut height): Tree) -> Result<Tree> {
        let start = first.span.start;
        let mut operands = vec![(Sign::Plus, first)];
        while let Token::Sign(sign) = *self.peek(0) {
            self.take();
            let (operand, below) = self.expression(SUM + 1)?;
            operands.push((sign, operand));
            height = height.max(below);
        }
        self.node(ExprKind::Sum(operands), start, height)
    }

    fn binary(&mut self, operator: BinaryOp, (left, height): Tree) -> Result<Tree> {
        let level = precedence(operator);
        let follows_its_like =
            matches!(left.kind, ExprKind::Binary(op, ..) if precedence(op) == level);
        if level == COMPARISON && follows_its_like {
            let message = "comparisons do not chain; write a < x & x < b";
            return Err(self.fault(message, self.next_span()));
        }
        self.take();
        let groups_leftward = operator != BinaryOp::Power;
        let (right, below) = self.expression(level + u8::from(groups_leftward))?;
        let start = left.span.start;
        self.node(ExprKind::Binary(operator, left.into(), right.into()), start, height.max(below))
    }

    fn operand(&mut self) -> Result<Tree> {
        let span = self.next_span();
        let (operator, level) = match self.take() {
            Token::Leaf(ExprKind::Name(name)) if *self.peek(0) == Token::Open => {
                return self.call(name.to_string(), span.start);
            }
            Token::Leaf(leaf) => return self.node(leaf, span.start, 0),
            Token::Open => {
                let (inner, height) = self.expression(0)?;
                self.close(span.clone())?;
                return self.node(ExprKind::Paren(inner.into()), span.start, height);
            }
            Token::Sign(Sign::Plus) => (UnaryOp::Plus, SIGN),
            Token::Sign(Sign::Minus) => (UnaryOp::Minus, SIGN),
            Token::Not => (UnaryOp::Not, NOT),
            Token::Operator(BinaryOp::Tilde) => (UnaryOp::Tilde, TILDE + 1),
            _ => return Err(self.missing_operand(span)),
        };
        let (operand, height) = self.expression(level)?;
        self.node(ExprKind::Unary(operator, operand.into()), span.start, height)
    }

    fn missing_operand(&self, span: Range<usize>) -> Error {
        let message = match &self.source[span.clone()] {
            "" if span.start == 0 => "the expression is empty; write a name or a number".to_owned(),
            "" => "the text ends too soon; add a name or a number".to_owned(),
            found => format!("a name or a number is missing before {found}"),
        };
        self.fault(message, span)
    }

    fn call(&mut self, function: String, start: usize) -> Result<Tree> {
        let opening = self.next_span();
        self.take();
        let (mut arguments, mut height) = (Vec::new(), 0);
        let mut more = *self.peek(0) != Token::Close;
        while more {
            let name = self.argument_name();
            let (value, below) = self.expression(0)?;
            arguments.push(Argument { name, value });
            height = height.max(below);
            more = *self.peek(0) == Token::Comma;
            if more {
                self.take();
            }
        }
        self.close(opening)?;
        self.node(ExprKind::Call(function, arguments), start, height)
    }

    fn argument_name(&mut self) -> Option<String> {
        let (Token::Leaf(ExprKind::Name(name)), Token::Operator(BinaryOp::Assign)) =
            (self.peek(0), self.peek(1))
        else {
            return None;
        };
        let name = name.to_string();
        self.take();
        self.take();
        Some(name)
    }

    fn close(&mut self, opening: Range<usize>) -> Result<()> {
        match self.peek(0) {
            Token::Close => {
                self.take();
                Ok(())
            }
            Token::End => Err(self.fault("this ( is never closed; add its )", opening)),
            _ => Err(self.unexpected()),
        }
    }
}
