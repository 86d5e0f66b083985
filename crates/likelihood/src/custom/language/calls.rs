//! The functions that may take parameters, by R's names.

use loglik_formula::{Argument, ErrorKind, Expr};
use loglik_table::nearest;

use super::laws;
use super::lower::{Lowering, misuse};
use crate::custom::compiler::{Function, Node, Step};
use crate::{Error, Result, listed};

#[derive(Clone, Copy)]
enum Definition {
    Special(Function),
    /// A formula in the function's arguments.
    Derived(&'static str),
    Exp,
    Log,
    Floor,
    IfElse,
}

use Definition::{Derived, Special};

const X: &[&str] = &["x"];

/// Of two entries with one name, the number of arguments chooses.
const CATALOGUE: &[(&str, &[&str], Definition)] = &[
    ("exp", X, Definition::Exp),
    ("log", X, Definition::Log),
    ("log", &["x", "base"], Derived("log(x) / log(base)")),
    ("floor", X, Definition::Floor),
    ("ifelse", &["test", "yes", "no"], Definition::IfElse),
    ("sqrt", X, Special(Function::Sqrt)),
    ("log1p", X, Special(Function::Log1p)),
    ("expm1", X, Special(Function::Expm1)),
    ("sin", X, Special(Function::Sin)),
    ("cos", X, Special(Function::Cos)),
    ("atan", X, Special(Function::Atan)),
    ("lgamma", X, Special(Function::LogGamma)),
    ("I", X, Derived("x")),
    ("log2", X, Derived("log(x) / log(2)")),
    ("log10", X, Derived("log(x) / log(10)")),
    ("abs", X, Derived("ifelse(x < 0, -x, x)")),
    ("sign", X, Derived("(x > 0) - (x < 0)")),
    ("ceiling", X, Derived("-floor(-x)")),
    ("trunc", X, Derived("ifelse(x < 0, ceiling(x), floor(x))")),
    ("pmin", &["x", "y"], Derived("ifelse(y < x, y, x)")),
    ("pmin", &["x", "y", "z"], Derived("pmin(pmin(x, y), z)")),
    ("pmax", &["x", "y"], Derived("ifelse(y > x, y, x)")),
    ("pmax", &["x", "y", "z"], Derived("pmax(pmax(x, y), z)")),
    ("tan", X, Derived("sin(x) / cos(x)")),
    ("asin", X, Derived("2 * atan(x / (1 + sqrt((1 - x) * (1 + x))))")),
    ("acos", X, Derived("2 * atan(sqrt((1 - x) / (1 + x)))")),
    ("sinh", X, Derived("(expm1(x) - expm1(-x)) / 2")),
    ("cosh", X, Derived("(exp(x) + exp(-x)) / 2")),
    ("tanh", X, Derived("ifelse(x < 0, 1, -1) * expm1(-2 * abs(x)) / (expm1(-2 * abs(x)) + 2)")),
    ("asinh", X, Derived("ifelse(x < 0, -1, 1) * log1p(abs(x) + x^2 / (1 + sqrt(1 + x^2)))")),
    ("acosh", X, Derived("log(x + sqrt(x - 1) * sqrt(x + 1))")),
    ("atanh", X, Derived("(log1p(x) - log1p(-x)) / 2")),
    ("gamma", X, Derived("exp(lgamma(x))")),
    ("lfactorial", X, Derived("lgamma(x + 1)")),
    ("factorial", X, Derived("gamma(x + 1)")),
    ("lbeta", &["a", "b"], Derived("lgamma(a) + lgamma(b) - lgamma(a + b)")),
    ("beta", &["a", "b"], Derived("exp(lbeta(a, b))")),
    ("lchoose", &["n", "k"], Derived("lfactorial(n) - lfactorial(k) - lfactorial(n - k)")),
    ("choose", &["n", "k"], Derived("exp(lchoose(n, k))")),
];

pub(super) fn is_known(function: &str) -> bool {
    CATALOGUE.iter().any(|(name, ..)| *name == function) || laws::find(function).is_some()
}

/// Gives each of `names` its argument, first by name and then in order, as R does.
pub(super) fn bind<'a>(
    call: &Expr,
    arguments: &'a [Argument],
    names: &[&str],
) -> Result<Vec<Option<&'a Expr>>> {
    let mut bound = vec![None; names.len()];
    let named = arguments.iter().filter(|argument| argument.name.is_some());
    for Argument { name, value } in named.chain(arguments.iter().filter(|x| x.name.is_none())) {
        let suits = |k: usize| name.as_ref().is_none_or(|name| name == names[k]);
        let Some(place) = (0..names.len()).find(|&k| bound[k].is_none() && suits(k)) else {
            let function = call.as_call().map_or("", |(function, _)| function);
            let message = format!("{function}() has no place for this; it takes {}", listed(names));
            return Err(misuse(value, message));
        };
        bound[place] = Some(value);
    }
    Ok(bound)
}

pub(super) fn lacks(call: &Expr, name: &str) -> Error {
    let function = call.as_call().map_or("", |(function, _)| function);
    misuse(call, format!("{function}() needs its argument `{name}`"))
}

impl Lowering<'_> {
    pub(super) fn call(
        &mut self,
        call: &Expr,
        function: &str,
        arguments: &[Argument],
    ) -> Result<Node> {
        if let Some((kind, law)) = laws::find(function) {
            return self.distribution_function(call, kind, law, arguments);
        }
        let forms = || CATALOGUE.iter().filter(|(name, ..)| *name == function);
        let form = forms().find(|(_, names, _)| names.len() >= arguments.len());
        let &(_, names, definition) =
            form.or_else(|| forms().next_back()).ok_or_else(|| unknown(call, function))?;
        let mut inputs = Vec::new();
        for (name, argument) in names.iter().zip(bind(call, arguments, names)?) {
            inputs.push(self.lower(argument.ok_or_else(|| lacks(call, name))?)?);
        }
        Ok(match definition {
            Definition::Exp => self.graph.exp(inputs[0]),
            Definition::Log => self.graph.log(inputs[0]),
            Definition::Floor => self.step(Step::Floor, inputs[0], inputs[0]),
            Definition::IfElse => self.graph.select(inputs[0], inputs[1], inputs[2]),
            Special(function) => self.graph.apply(function, &inputs),
            Derived(formula) => {
                let outer = self.locals.replace(names.iter().copied().zip(inputs).collect());
                let node = self.lower(&Expr::parse(formula)?);
                self.locals = outer;
                node?
            }
        })
    }
}

fn unknown(call: &Expr, function: &str) -> Error {
    let columns: Vec<String> = call.names().into_iter().map(String::from).collect();
    let names = CATALOGUE.iter().map(|(name, ..)| (*name).to_owned()).chain(laws::functions());
    let names: Vec<String> = names.collect();
    let message = if let Some(law) = laws::named(function) {
        let short = law.names().1;
        format!(
            "write `response ~ {function}(...)` as the whole expression, or use d{short}(x, ..., log = TRUE)"
        )
    } else if call.columns(&columns).is_ok() {
        let way_out = match function {
            "min" | "max" => format!("use p{function}(), which works row by row"),
            "sum" => "write one row's term, since the rows are summed for you".to_owned(),
            _ => "give it columns only, and of one row of a pair".to_owned(),
        };
        format!("{function}() cannot take parameters; {way_out}")
    } else {
        let near = nearest(function, names.iter().map(String::as_str));
        let guess = near.map(|near| format!("; did you mean {near}()?")).unwrap_or_default();
        format!("there is no function {function}(){guess}")
    };
    call.error(ErrorKind::Unknown, message).into()
}
