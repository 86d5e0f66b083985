//! A tree back to text, spaced as R names its terms.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use super::lexer::is_bare;
use super::{BinaryOp, Expr, ExprKind, Sign, UnaryOp};

/// A name as a formula spells it: in backticks if it needs them.
fn quote_name(name: &str) -> Cow<'_, str> {
    if is_bare(name) { name.into() } else { quote(name, '`').into() }
}

pub(super) fn quote_shared(name: &Arc<str>) -> Arc<str> {
    if is_bare(name) { name.clone() } else { quote(name, '`').into() }
}

impl Expr {
    /// The expression as it displays. A formula may have many thousand plain names, which are not copied.
    pub(crate) fn text(&self) -> Arc<str> {
        match &self.kind {
            ExprKind::Name(name) => quote_shared(name),
            _ => self.to_string().into(),
        }
    }
}

/// The name of a product of variables, such as `x:group`.
pub(crate) fn joined<'a>(variables: impl IntoIterator<Item = &'a Expr>) -> String {
    variables.into_iter().map(Expr::text).collect::<Vec<_>>().join(":")
}

fn quote(text: &str, mark: char) -> String {
    let escaped = text.replace('\\', "\\\\").replace(mark, &format!("\\{mark}"));
    format!("{mark}{escaped}{mark}")
}

/// The fewest digits that read back as `value`, with an exponent only where that is shorter.
fn format_number(value: f64) -> String {
    let scientific = format!("{value:e}");
    let Some((digits, exponent)) = scientific.split_once('e') else {
        return scientific.replace("inf", "Inf");
    };
    let scientific = format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0));
    let fixed = value.to_string();
    if fixed.len() <= scientific.len() { fixed } else { scientific }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.kind {
            ExprKind::Number(value) => f.write_str(&format_number(*value)),
            ExprKind::Logical(value) => f.write_str(if *value { "TRUE" } else { "FALSE" }),
            ExprKind::Missing => f.write_str("NA"),
            ExprKind::Text(text) => f.write_str(&quote(text, '"')),
            ExprKind::Name(name) => f.write_str(&quote_name(name)),
            ExprKind::Paren(inner) => write!(f, "({inner})"),
            ExprKind::Unary(UnaryOp::Plus, operand) => write!(f, "+{operand}"),
            ExprKind::Unary(UnaryOp::Minus, operand) => write!(f, "-{operand}"),
            ExprKind::Unary(UnaryOp::Not, operand) => write!(f, "!{operand}"),
            ExprKind::Unary(UnaryOp::Tilde, operand) => write!(f, "~{operand}"),
            ExprKind::Sum(operands) => {
                operands.iter().enumerate().try_for_each(|(i, (sign, operand))| match (i, sign) {
                    (0, _) => write!(f, "{operand}"),
                    (_, Sign::Plus) => write!(f, " + {operand}"),
                    (_, Sign::Minus) => write!(f, " - {operand}"),
                })
            }
            ExprKind::Binary(operator, left, right) => {
                use BinaryOp::{Colon, Divide, IntegerDivide, Modulo, Power};
                let tight = matches!(operator, Power | Colon | Divide | Modulo | IntegerDivide);
                let space = if tight { "" } else { " " };
                write!(f, "{left}{space}{}{space}{right}", operator.symbol())
            }
            ExprKind::Call(function, arguments) => {
                write!(f, "{}(", quote_name(function))?;
                for (i, argument) in arguments.iter().enumerate() {
                    f.write_str(if i == 0 { "" } else { ", " })?;
                    if let Some(name) = &argument.name {
                        write!(f, "{} = ", quote_name(name))?;
                    }
                    write!(f, "{}", argument.value)?;
                }
                f.write_str(")")
            }
        }
    }
}
