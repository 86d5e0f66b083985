//! Matches a call's arguments to a function's parameters: by name first, then by position.

use crate::error::{Error, ErrorKind, Result, choices};
use crate::expr::{Argument, Expr, ExprKind};

/// One call of a function.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub(crate) expr: &'a Expr,
    pub(crate) function: &'a str,
    arguments: &'a [Argument],
}

impl<'a> Call<'a> {
    pub(crate) fn of(expr: &'a Expr) -> Option<Self> {
        expr.as_call().map(|(function, arguments)| Self { expr, function, arguments })
    }

    /// The argument for each parameter, where one was given.
    pub(crate) fn bind<const N: usize>(&self, names: [&str; N]) -> Result<[Option<&'a Expr>; N]> {
        let (positional, mut bound) = self.variadic(names)?;
        let mut free = bound.iter_mut().filter(|slot| slot.is_none());
        for value in positional {
            let Some(slot) = free.next() else {
                let (function, names) = (self.function, names.join(", "));
                return Err(value.misuse(format!("too many arguments; write {function}({names})")));
            };
            *slot = Some(value);
        }
        Ok(bound)
    }

    /// The unnamed arguments, and the argument for each parameter that can only be named.
    pub(crate) fn variadic<const N: usize>(
        &self,
        names: [&str; N],
    ) -> Result<(Vec<&'a Expr>, [Option<&'a Expr>; N])> {
        let (mut positional, mut bound) = (Vec::new(), [None; N]);
        for Argument { name, value } in self.arguments {
            let Some(name) = name else {
                positional.push(value);
                continue;
            };
            let Some(position) = names.iter().position(|parameter| parameter == name) else {
                return Err(self.unknown_argument(name, &names));
            };
            if bound[position].replace(value).is_some() {
                return Err(value.misuse(format!("`{name}` is given twice; remove one")));
            }
        }
        Ok((positional, bound))
    }

    fn unknown_argument(&self, name: &str, names: &[&str]) -> Error {
        let advice = match names {
            [] | ["x"] | ["test", ..] => "to compare, write ==".to_owned(),
            _ => choices(name, names.iter().copied()),
        };
        let message = format!("{}() has no argument `{name}`; {advice}", self.function);
        self.expr.error(ErrorKind::Unknown, message)
    }

    /// An argument that has no default.
    pub(crate) fn required(&self, argument: Option<&'a Expr>, name: &str) -> Result<&'a Expr> {
        let missing = || format!("{}() needs its argument `{name}`; add it", self.function);
        argument.ok_or_else(|| self.expr.misuse(missing()))
    }

    /// The argument of a function that takes just one.
    pub(crate) fn only(&self) -> Result<&'a Expr> {
        let [x] = self.bind(["x"])?;
        self.required(x, "x")
    }
}

/// The value of a switch.
pub(crate) fn flag(argument: Option<&Expr>, default: bool) -> Result<bool> {
    let Some(expr) = argument else { return Ok(default) };
    as_flag(expr).ok_or_else(|| expr.misuse(format!("`{expr}` should be TRUE or FALSE")))
}

pub(crate) fn as_flag(expr: &Expr) -> Option<bool> {
    match &expr.kind {
        ExprKind::Logical(value) => Some(*value),
        ExprKind::Name(name) if matches!(&**name, "T" | "F") => Some(&**name == "T"),
        _ => None,
    }
}

/// The value of an argument that is a quoted word.
pub(crate) fn word(expr: &Expr) -> Result<&str> {
    match &expr.kind {
        ExprKind::Text(text) => Ok(text),
        _ => Err(expr.misuse(format!("`{expr}` should be a word in quotes"))),
    }
}
