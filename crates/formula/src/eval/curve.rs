//! Compiles arithmetic on one name into a function of a number, for use a row at a time.

use super::functions::scalar;
use super::operators::power;
use crate::error::{ErrorKind, Result};
use crate::expr::{BinaryOp, Expr, ExprKind, Sign, UnaryOp};

type Curve = Box<dyn Fn(f64) -> f64 + Send + Sync>;

impl Expr {
    /// The expression as a function of `name`, which must be the only name in it.
    pub fn function_of(&self, name: &str) -> Result<impl Fn(f64) -> f64 + Send + Sync + use<>> {
        compile(self, name)
    }
}

fn compile(expr: &Expr, name: &str) -> Result<Curve> {
    let unary = |function: fn(f64) -> f64, operand: &Expr| {
        let operand = compile(operand, name)?;
        Ok(Box::new(move |x| function(operand(x))) as Curve)
    };
    let refusal = || {
        expr.error(ErrorKind::Usage, format!("`{expr}` is not arithmetic on `{name}`; use numbers, + - * / ^ and functions such as log()"))
    };
    Ok(match &expr.kind {
        &ExprKind::Number(value) => Box::new(move |_| value),
        ExprKind::Name(own) if own == name => Box::new(|x| x),
        ExprKind::Paren(inner) | ExprKind::Unary(UnaryOp::Plus, inner) => compile(inner, name)?,
        ExprKind::Unary(UnaryOp::Minus, inner) => unary(|x| -x, inner)?,
        ExprKind::Sum(operands) => {
            let signed = |(sign, operand): &(Sign, Expr)| {
                Ok((if *sign == Sign::Plus { 1.0 } else { -1.0 }, compile(operand, name)?))
            };
            let operands = operands.iter().map(signed).collect::<Result<Vec<_>>>()?;
            Box::new(move |x| operands.iter().map(|(sign, operand)| sign * operand(x)).sum())
        }
        ExprKind::Binary(operator, left, right) => {
            let operation: fn(f64, f64) -> f64 = match operator {
                BinaryOp::Multiply => |a, b| a * b,
                BinaryOp::Divide => |a, b| a / b,
                BinaryOp::Power => power,
                _ => return Err(refusal()),
            };
            let (left, right) = (compile(left, name)?, compile(right, name)?);
            Box::new(move |x| operation(left(x), right(x)))
        }
        ExprKind::Call(function, arguments) if arguments.len() == 1 => {
            unary(scalar(function).ok_or_else(refusal)?, &arguments[0].value)?
        }
        _ => return Err(refusal()),
    })
}
