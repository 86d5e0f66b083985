//! The expression tree, which formulas, filters, hypotheses and likelihoods share.
//!
//! The grammar and precedence are those of the R Language Definition, section 10.

mod deparse;
mod lexer;
mod parser;

use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashSet, HashSetExt};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::error::{Error, ErrorKind, Result};

pub(crate) use deparse::joined;

/// An expression that remembers its place in the text that it came from.
///
/// It displays as R would print it, and serialises as text. Equality ignores the place.
/// No parsed tree is deeper than [`MAX_DEPTH`](crate::limits::MAX_DEPTH), so recursion is safe.
#[derive(Clone, Debug)]
pub struct Expr {
    /// What the expression is.
    pub kind: ExprKind,
    /// Its bytes in [`Expr::source`].
    pub span: Range<usize>,
    source: Arc<str>,
}

/// The forms of an [`Expr`].
#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    /// A number without a sign, or `Inf`.
    Number(f64),
    /// `TRUE` or `FALSE`.
    Logical(bool),
    /// `NA`.
    Missing,
    /// A quoted string, without its quotes.
    Text(String),
    /// A column or parameter, without its backticks.
    Name(Arc<str>),
    /// `(inner)`.
    Paren(Box<Expr>),
    /// An operator before its operand.
    Unary(UnaryOp, Box<Expr>),
    /// `a + b - c`: two or more operands, left to right. The first has the sign [`Sign::Plus`].
    Sum(Vec<(Sign, Expr)>),
    /// Any other operator between two operands.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// A function's name and its arguments.
    Call(String, Vec<Argument>),
}

/// One argument of a call.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    /// The name before `=`, if there is one.
    pub name: Option<String>,
    /// The value.
    pub value: Expr,
}

/// Whether an operand of a sum is added or subtracted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// `+`
    Plus,
    /// `-`
    Minus,
}

/// The operators that take one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    /// `+`
    Plus,
    /// `-`
    Minus,
    /// `!`
    Not,
    /// `~`, of a one-sided formula
    Tilde,
}

/// The operators that take two operands, other than `+` and `-`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    /// `^`, also written `**`
    Power,
    /// `:`
    Colon,
    /// `%in%`
    In,
    /// `%%`
    Modulo,
    /// `%/%`
    IntegerDivide,
    /// `*`
    Multiply,
    /// `/`
    Divide,
    /// `==`
    Equal,
    /// `!=`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterEqual,
    /// `&`, also written `&&`
    And,
    /// `|`
    Or,
    /// `||`
    DoubleOr,
    /// `~`
    Tilde,
    /// A single `=` outside a call, as in a hypothesis or a constraint
    Assign,
}

impl BinaryOp {
    /// The operator as it is written.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Power => "^",
            Self::Colon => ":",
            Self::In => "%in%",
            Self::Modulo => "%%",
            Self::IntegerDivide => "%/%",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessEqual => "<=",
            Self::Greater => ">",
            Self::GreaterEqual => ">=",
            Self::And => "&",
            Self::Or => "|",
            Self::DoubleOr => "||",
            Self::Tilde => "~",
            Self::Assign => "=",
        }
    }
}

impl Expr {
    /// Parses one expression. Functions and names are not looked up.
    pub fn parse(text: &str) -> Result<Self> {
        parser::parse(text)
    }

    /// The expression that stands for one column, whatever characters its name holds.
    pub fn column(name: &str) -> Self {
        let name: Arc<str> = name.into();
        let source = deparse::quote_shared(&name);
        Self { kind: ExprKind::Name(name), span: 0..source.len(), source }
    }

    /// The whole text that was parsed.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The name, if the expression is nothing else.
    pub fn as_name(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Name(name) => Some(name),
            _ => None,
        }
    }

    /// The expression without its outer parentheses.
    pub fn unwrapped(&self) -> &Self {
        match &self.kind {
            ExprKind::Paren(inner) => inner.unwrapped(),
            _ => self,
        }
    }

    /// The operands or arguments, left to right.
    pub fn children(&self) -> Vec<&Self> {
        match &self.kind {
            ExprKind::Paren(inner) | ExprKind::Unary(_, inner) => vec![inner],
            ExprKind::Sum(operands) => operands.iter().map(|(_, operand)| operand).collect(),
            ExprKind::Binary(_, left, right) => vec![left, right],
            ExprKind::Call(_, arguments) => arguments.iter().map(|a| &a.value).collect(),
            _ => Vec::new(),
        }
    }

    /// Calls `visit` on the expression and on every part of it, parents first.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Self)) {
        visit(self);
        if self.as_name().is_none() {
            self.children().into_iter().for_each(|child| child.walk(visit));
        }
    }

    /// Each name once, in order of first use. Functions are not among them.
    pub fn names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        self.walk(&mut |part| names.extend(part.as_name()));
        if names.len() > 1 {
            let mut seen = HashSet::with_capacity(names.len());
            names.retain(|&name| seen.insert(name));
        }
        names
    }

    /// Whether it holds any name that passes `test`.
    pub(crate) fn mentions(&self, test: impl Fn(&str) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |part| found = found || part.as_name().is_some_and(&test));
        found
    }

    /// The function and its arguments, if the expression is a call.
    pub fn as_call(&self) -> Option<(&str, &[Argument])> {
        match &self.kind {
            ExprKind::Call(function, arguments) => Some((function, arguments)),
            _ => None,
        }
    }

    pub(crate) fn misuse(&self, message: impl Into<String>) -> Error {
        self.error(ErrorKind::Usage, message)
    }

    /// An error that points at this expression.
    pub fn error(&self, kind: ErrorKind, message: impl Into<String>) -> Error {
        Error::new(kind, message).at(&self.source, self.span.clone())
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}

impl Serialize for Expr {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Expr {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
