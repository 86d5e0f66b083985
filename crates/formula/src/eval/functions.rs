//! The catalogue of functions, and those of them that work on each row alone.

use loglik_blocks::Buffer;
use loglik_table::Factor;

use super::operators::arithmetic;
use super::value::{Value, Vector, is_missing, strict, zip};
use super::{Evaluator, factors};
use crate::arguments::{Call, flag};
use crate::error::{ErrorKind, Result};
use crate::expr::{BinaryOp, Expr, ExprKind};
use crate::limits::MAX_SEQUENCE;

#[derive(Clone, Copy)]
enum Function {
    /// A function of one number.
    Scalar(fn(f64) -> f64),
    General(fn(&mut Evaluator, Call) -> Result<Value>),
}

use Function::{General, Scalar};

const CATALOGUE: &[(&str, Function)] = &[
    ("I", General(|e, call| e.value(call.only()?))),
    ("log", General(|e, call| e.log(call))),
    ("log2", Scalar(f64::log2)),
    ("log10", Scalar(f64::log10)),
    ("log1p", Scalar(f64::ln_1p)),
    ("exp", Scalar(f64::exp)),
    ("expm1", Scalar(f64::exp_m1)),
    ("sqrt", Scalar(f64::sqrt)),
    ("abs", Scalar(f64::abs)),
    ("sign", Scalar(|x| f64::from(x > 0.0) - f64::from(x < 0.0))),
    ("floor", Scalar(f64::floor)),
    ("ceiling", Scalar(f64::ceil)),
    ("trunc", Scalar(f64::trunc)),
    ("round", General(|e, call| e.round(call))),
    ("sin", Scalar(f64::sin)),
    ("cos", Scalar(f64::cos)),
    ("tan", Scalar(f64::tan)),
    ("asin", Scalar(f64::asin)),
    ("acos", Scalar(f64::acos)),
    ("atan", Scalar(f64::atan)),
    ("sinh", Scalar(f64::sinh)),
    ("cosh", Scalar(f64::cosh)),
    ("tanh", Scalar(f64::tanh)),
    ("asinh", Scalar(f64::asinh)),
    ("acosh", Scalar(f64::acosh)),
    ("atanh", Scalar(f64::atanh)),
    ("plogis", Scalar(|x| 1.0 / (1.0 + (-x).exp()))),
    ("qlogis", Scalar(|p| (p / (1.0 - p)).ln())),
    ("pmin", General(|e, call| e.parallel(call, f64::min))),
    ("pmax", General(|e, call| e.parallel(call, f64::max))),
    ("ifelse", General(|e, call| e.ifelse(call))),
    ("is.na", General(|e, call| e.is_na(call))),
    ("as.numeric", General(|e, call| Ok(e.numeric(call)?.into()))),
    ("as.integer", General(|e, call| Ok(e.numeric(call)?.apply(f64::trunc).into()))),
    ("c", General(|e, call| e.concatenate(call))),
    ("seq", General(|e, call| e.seq(call))),
    ("factor", General(|e, call| e.factor(call))),
    ("as.factor", General(|e, call| e.factor(call))),
    ("ordered", General(|e, call| e.factor(call))),
    ("relevel", General(|e, call| e.relevel(call))),
    ("interaction", General(|e, call| e.interaction(call))),
    ("cut", General(|e, call| e.cut(call))),
    ("scale", General(|e, call| e.scale(call))),
    ("poly", General(|e, call| e.poly(call))),
    ("bs", General(|e, call| e.bs(call))),
    ("ns", General(|e, call| e.ns(call))),
    ("mean", General(|e, call| e.summary(call, |x| x.mean()))),
    ("sd", General(|e, call| e.summary(call, |x| x.variance().sqrt()))),
    ("var", General(|e, call| e.summary(call, |x| x.variance()))),
    ("median", General(|e, call| e.summary(call, |x| x.quantiles(&[0.5])[0]))),
    ("min", General(|e, call| e.summary(call, |x| x.range()[0]))),
    ("max", General(|e, call| e.summary(call, |x| x.range()[1]))),
    ("quantile", General(|e, call| e.quantile(call))),
];

fn look_up(call: Call) -> Result<Function> {
    let name = call.function;
    if let Some(&(_, function)) = CATALOGUE.iter().find(|(known, _)| *known == name) {
        return Ok(function);
    }
    let misplaced = |place: &str| Err(call.expr.misuse(format!("{name}() stands only {place}")));
    let advice = match name {
        "offset" => return misplaced("as a term of its own; add it with +"),
        "s" | "te" => {
            return misplaced("as a term of its own; for a curve in each group write s(x, by = g)");
        }
        "cbind" | "Surv" => return misplaced("as the whole response; move it before the ~"),
        "ln" => "write log()".to_owned(),
        "C" => "write factor()".to_owned(),
        _ => match loglik_table::nearest(
            name,
            CATALOGUE.iter().map(|entry| entry.0).chain(["offset"]),
        ) {
            Some(near) => format!("did you mean `{near}`?"),
            None => {
                "use one such as log, sqrt, factor, poly, ns or I, or compute a column".to_owned()
            }
        },
    };
    Err(call.expr.error(ErrorKind::Unknown, format!("there is no function `{name}`; {advice}")))
}

/// Refuses an unknown function before any data are read.
pub(crate) fn check_functions(expr: &Expr) -> Result<()> {
    if expr.as_name().is_some() {
        return Ok(());
    }
    Call::of(expr).map(look_up).transpose()?;
    expr.children().into_iter().try_for_each(check_functions)
}

/// Whether `function` reads a column that is its argument as labels.
pub(crate) fn takes_labels(function: &str) -> bool {
    matches!(function, "factor" | "as.factor" | "ordered" | "relevel" | "interaction")
}

/// Whether `expr` can be missing in other rows than those where one of its columns is.
pub(crate) fn may_change_missing(expr: &Expr) -> bool {
    use BinaryOp::{And, DoubleOr, In, Or};
    let here = match &expr.kind {
        ExprKind::Name(_) => return false,
        ExprKind::Missing | ExprKind::Binary(And | Or | DoubleOr | In, ..) => true,
        ExprKind::Call(name, arguments) => match name.as_str() {
            "is.na" | "ifelse" | "cut" | "pmin" | "pmax" => true,
            "factor" | "as.factor" | "ordered" => arguments.len() > 1,
            _ => false,
        },
        _ => false,
    };
    here || expr.children().into_iter().any(may_change_missing)
}

/// `from`, `from + by`, ... as far as `to`.
pub(super) fn sequence(at: &Expr, from: f64, to: f64, by: f64) -> Result<Vector> {
    // The allowance lets seq(0, 0.3, 0.1) reach its end.
    let steps = if from == to { 0.0 } else { ((to - from) / by + 1e-10).floor() };
    if !(0.0..MAX_SEQUENCE as f64).contains(&steps) {
        let message =
            format!("`{at}` should have from 1 to {MAX_SEQUENCE} values; change its step or ends");
        return Err(
            at.error(if steps > 0.0 { ErrorKind::Limit } else { ErrorKind::Usage }, message)
        );
    }
    let value = |step| (from + step as f64 * by).max(from.min(to)).min(from.max(to));
    Ok(Vector::constants((0..=steps as usize).map(value).collect()))
}

impl Evaluator<'_> {
    pub(super) fn call(&mut self, call: Call) -> Result<Value> {
        match look_up(call)? {
            Scalar(f) => Ok(self.vector(call.only()?)?.apply(f).into()),
            General(f) => f(self, call),
        }
    }

    fn log(&mut self, call: Call) -> Result<Value> {
        let [x, base] = call.bind(["x", "base"])?;
        let x = self.vector(call.required(x, "x")?)?;
        let Some(base) = base else { return Ok(x.apply(f64::ln).into()) };
        let log = |x: f64, base: f64| match base {
            2.0 => x.log2(),
            10.0 => x.log10(),
            _ => x.log(base),
        };
        Ok(arithmetic(call.expr, &x, &self.vector(base)?, log)?.into())
    }

    fn round(&mut self, call: Call) -> Result<Value> {
        let [x, digits] = call.bind(["x", "digits"])?;
        let x = self.vector(call.required(x, "x")?)?;
        let digits = digits.map_or(Ok(0.0), |digits| self.number(digits))?;
        // A negative power of ten is inexact, so tens and hundreds divide by a positive one.
        let unit = 10f64.powi(digits.abs().min(300.0) as i32);
        let (times, over) = if digits < 0.0 { (1.0, unit) } else { (unit, 1.0) };
        // The nearer of the two candidates, as they are represented, and the even one in a tie.
        let round = |x: f64| {
            let steps = x * times / over;
            let [down, up] = [steps.floor(), steps.ceil()].map(|steps| steps * over / times);
            let (below, above) = (x - down, up - x);
            let rounds_down = below < above || (below == above && steps.floor() % 2.0 == 0.0);
            match (steps.is_finite(), rounds_down) {
                (false, _) => x,
                (true, true) => down,
                (true, false) => up,
            }
        };
        Ok(x.apply(round).into())
    }

    fn parallel(&mut self, call: Call, pick: fn(f64, f64) -> f64) -> Result<Value> {
        let (operands, [skip_missing]) = call.variadic(["na.rm"])?;
        let skip_missing = flag(skip_missing, false)?;
        let mut result = self.vector(call.required(operands.first().copied(), "x")?)?;
        for operand in &operands[1..] {
            result = zip(call.expr, [&result, &self.vector(operand)?], |pair| match pair {
                [gap, other] | [other, gap] if skip_missing && is_missing(gap) => other,
                [a, b] => strict(a, b, pick(a, b)),
            })?;
        }
        Ok(result.logical(false).into())
    }

    fn ifelse(&mut self, call: Call) -> Result<Value> {
        let [test, yes, no] = call.bind(["test", "yes", "no"])?;
        let (test, yes) = (call.required(test, "test")?, call.required(yes, "yes")?);
        let no = call.required(no, "no")?;
        let choice = self.vector(test)?;
        let (a, b) = match (self.value(yes)?, self.value(no)?) {
            (Value::Numbers(a), Value::Numbers(b)) => {
                let choose = |[test, a, b]: [f64; 3]| match test {
                    _ if test.is_nan() => test,
                    0.0 => b,
                    _ => a,
                };
                let chosen = zip(call.expr, [&choice, &a, &b], choose)?;
                return Ok(chosen.logical(a.logical && b.logical).into());
            }
            (a, b) => (a, b),
        };
        let choice = self.to_rows(test, choice)?;
        self.check_values(test, &choice, true)?;
        let branches = [self.to_factor(yes, a)?, self.to_factor(no, b)?];
        let levels = factors::sorted_union(&branches);
        let [a, b] = branches.map(|branch| factors::codes_among(&branch, &levels));
        let codes = Buffer::from_fn(choice.len(), |row| match choice[row] {
            test if test.is_nan() => Factor::MISSING,
            0.0 => b[row],
            _ => a[row],
        });
        Ok(Value::labels(Factor::new(codes, levels)))
    }

    fn is_na(&mut self, call: Call) -> Result<Value> {
        let x = call.only()?;
        let answers = match self.value(x)? {
            Value::Numbers(vector) => vector.map(|x| f64::from(x.is_nan())),
            value => {
                let codes = self.to_factor(x, value)?.codes;
                Vector::rows(Buffer::from_fn(codes.len(), |row| {
                    f64::from(codes[row] == Factor::MISSING)
                }))
            }
        };
        Ok(answers.logical(true).into())
    }

    /// A factor that the formula made gives its codes from 1; a column of text has no numbers.
    fn numeric(&mut self, call: Call) -> Result<Vector> {
        let x = call.only()?;
        match self.value(x)? {
            Value::Labels { factor, .. } if x.unwrapped().as_name().is_none() => {
                let levels = self.recall_levels(x, &factor)?;
                let codes = factors::known_codes(self.table, x, &factor, &levels)?;
                Ok(Vector::ranks(&codes))
            }
            value => Ok(self.to_vector(x, value)?.logical(false)),
        }
    }

    fn concatenate(&mut self, call: Call) -> Result<Value> {
        let (mut numbers, mut words) = (Vec::new(), Vec::new());
        let (mut logical, mut quoted) = (true, false);
        for part in call.variadic([])?.0 {
            let value = self.value(part)?;
            match &value {
                Value::Numbers(x) if x.constant => {
                    numbers.extend_from_slice(&x.values);
                    logical &= x.logical;
                }
                _ => quoted = true,
            }
            words.extend(factors::to_words(part, value)?);
            if words.len() > 10 * MAX_SEQUENCE {
                let message = format!("c() holds at most {} values; list fewer", 10 * MAX_SEQUENCE);
                return Err(call.expr.error(ErrorKind::Limit, message));
            }
        }
        Ok(if quoted {
            Value::Words(words)
        } else {
            Vector::constants(numbers).logical(logical).into()
        })
    }

    fn seq(&mut self, call: Call) -> Result<Value> {
        let [from, to, by, length] = call.bind(["from", "to", "by", "length.out"])?;
        let from = self.number(call.required(from, "from")?)?;
        let to = self.number(call.required(to, "to")?)?;
        let by = match (by, length) {
            (Some(by), None) => self.number(by)?,
            (None, Some(n)) => {
                (to - from) / (self.count(n, "length.out", 2..=MAX_SEQUENCE)? - 1) as f64
            }
            (None, None) => (to - from).signum(),
            _ => return Err(call.expr.misuse("seq() takes `by` or `length.out`; remove one")),
        };
        Ok(sequence(call.expr, from, to, by)?.into())
    }
}
