//! Arithmetic on one name as a function of numbers, for callers that have no table.
//!
//! A quadrature calls it millions of times on a few points each, so it allocates nothing.

use super::functions::scalar;
use super::operators::power;
use crate::error::Result;
use crate::expr::{BinaryOp, Expr, ExprKind, Sign, UnaryOp};

/// The most points that go through a [`Curve`] together.
const RUN: usize = 16;

/// Replaces each of up to [`RUN`] points by its value.
type Curve = Box<dyn Fn(&mut [f64]) + Send + Sync>;

impl Expr {
    /// The expression as a function of `name`, which must be the only name in it. The function
    /// replaces each number in a slice by its value.
    pub fn function_of(&self, name: &str) -> Result<impl Fn(&mut [f64]) + Send + Sync + use<>> {
        let curve = compile(self, name)?;
        Ok(move |points: &mut [f64]| points.chunks_mut(RUN).for_each(&curve))
    }
}

fn compile(expr: &Expr, name: &str) -> Result<Curve> {
    let part = |expr| compile(expr, name);
    let refusal = || {
        let advice = "use numbers, + - * / ^ and functions such as log()";
        expr.misuse(format!("`{expr}` is not arithmetic on `{name}`; {advice}"))
    };
    Ok(match &expr.kind {
        &ExprKind::Number(value) => Box::new(move |points| points.fill(value)),
        ExprKind::Name(own) if &**own == name => Box::new(|_| {}),
        ExprKind::Paren(inner) | ExprKind::Unary(UnaryOp::Plus, inner) => part(inner)?,
        ExprKind::Unary(UnaryOp::Minus, inner) => unary(part(inner)?, |x| -x),
        ExprKind::Sum(operands) => {
            let signed = operands.iter().map(|(sign, operand)| match sign {
                Sign::Plus => part(operand),
                Sign::Minus => Ok(unary(part(operand)?, |x| -x)),
            });
            fold(signed.collect::<Result<_>>()?, |a, b| a + b)
        }
        ExprKind::Binary(BinaryOp::Multiply, a, b) => fold(vec![part(a)?, part(b)?], |a, b| a * b),
        ExprKind::Binary(BinaryOp::Divide, a, b) => fold(vec![part(a)?, part(b)?], |a, b| a / b),
        ExprKind::Binary(BinaryOp::Power, a, b) => fold(vec![part(a)?, part(b)?], power),
        ExprKind::Call(function, arguments) if arguments.len() == 1 => {
            let function = scalar(function).ok_or_else(refusal)?;
            unary(part(&arguments[0].value)?, function)
        }
        _ => return Err(refusal()),
    })
}

fn unary(operand: Curve, function: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Curve {
    Box::new(move |points| {
        operand(points);
        points.iter_mut().for_each(|x| *x = function(*x));
    })
}

/// Combines two or more operands from the left.
fn fold(operands: Vec<Curve>, combine: impl Fn(f64, f64) -> f64 + Send + Sync + 'static) -> Curve {
    Box::new(move |points| {
        let mut given = [0.0; RUN];
        given[..points.len()].copy_from_slice(points);
        operands[0](points);
        for operand in &operands[1..] {
            let mut values = given;
            operand(&mut values[..points.len()]);
            points.iter_mut().zip(values).for_each(|(a, b)| *a = combine(*a, b));
        }
    })
}
