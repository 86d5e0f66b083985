//! Arithmetic, comparisons and three-valued logic, as in R.

use std::cmp::Ordering;

use foldhash::{HashMap, HashSet};
use loglik_blocks::Buffer;
use loglik_table::{Factor, iso_days};

use super::Evaluator;
use super::value::{Value, Vector, is_missing, is_undefined, strict, zip};
use crate::error::{Error, ErrorKind, Result};
use crate::expr::{BinaryOp, Expr, Sign, UnaryOp};

pub(super) fn stray_tilde(expr: &Expr) -> Error {
    expr.misuse("~ stands only once, between a model's response and its terms; remove it")
}

impl Evaluator<'_> {
    pub(super) fn unary(&mut self, operator: UnaryOp, operand: &Expr) -> Result<Vector> {
        let x = self.vector(operand)?;
        Ok(match operator {
            UnaryOp::Minus => x.apply(|x| -x),
            UnaryOp::Not => x.apply(|x| f64::from(x == 0.0)).logical(true),
            UnaryOp::Plus | UnaryOp::Tilde => x.logical(false),
        })
    }

    pub(super) fn sum(&mut self, at: &Expr, operands: &[(Sign, Expr)]) -> Result<Vector> {
        let mut total: Option<Vector> = None;
        for (sign, operand) in operands {
            let x = self.vector(operand)?;
            let sign = if *sign == Sign::Minus { -1.0 } else { 1.0 };
            total = Some(match total {
                Some(total) => arithmetic(at, &total, &x, |a, b| a + sign * b)?,
                None => x,
            });
        }
        Ok(total.unwrap_or_else(|| Vector::constants(vec![0.0])))
    }

    pub(super) fn binary(&mut self, at: &Expr, op: BinaryOp, a: &Expr, b: &Expr) -> Result<Vector> {
        use BinaryOp::*;
        match op {
            Multiply => arithmetic(at, &self.vector(a)?, &self.vector(b)?, |a, b| a * b),
            Divide => arithmetic(at, &self.vector(a)?, &self.vector(b)?, |a, b| a / b),
            Power => arithmetic(at, &self.vector(a)?, &self.vector(b)?, power),
            Modulo => arithmetic(at, &self.vector(a)?, &self.vector(b)?, modulo),
            IntegerDivide => arithmetic(at, &self.vector(a)?, &self.vector(b)?, quotient),
            And => connect(at, &self.vector(a)?, &self.vector(b)?, false),
            Or | DoubleOr => connect(at, &self.vector(a)?, &self.vector(b)?, true),
            Equal => self.compare(at, a, b, Ordering::is_eq),
            NotEqual => self.compare(at, a, b, Ordering::is_ne),
            Less => self.compare(at, a, b, Ordering::is_lt),
            LessEqual => self.compare(at, a, b, Ordering::is_le),
            Greater => self.compare(at, a, b, Ordering::is_gt),
            GreaterEqual => self.compare(at, a, b, Ordering::is_ge),
            In => self.membership(a, b),
            Colon => self.range(at, a, b),
            Tilde => Err(stray_tilde(at)),
            Assign => Err(at.misuse("a single = does not compare; write ==")),
        }
    }

    fn compare(&mut self, at: &Expr, a: &Expr, b: &Expr, holds: Test) -> Result<Vector> {
        let (left, right) = (self.value(a)?, self.value(b)?);
        let is_labels =
            |x: &Value| matches!(x, Value::Labels { factor, .. } if !factor.levels.is_empty());
        let orders = if is_labels(&left) || is_labels(&right) {
            let ranks = holds(Ordering::Less) != holds(Ordering::Greater);
            self.order_labels(at, [(a, left), (b, right)], ranks)?
        } else {
            let (a, b) = (self.comparable(a, left)?, self.comparable(b, right)?);
            arithmetic(at, &a, &b, |a, b| f64::from(a > b) - f64::from(a < b))?
        };
        let answers = [Ordering::Less, Ordering::Equal, Ordering::Greater].map(holds);
        Ok(orders.apply(|order| f64::from(answers[(order + 1.0) as usize])).logical(true))
    }

    /// Beside numbers, a quoted constant is read as a number or an ISO date.
    fn comparable(&self, expr: &Expr, value: Value) -> Result<Vector> {
        let Value::Words(words) = value else { return self.to_vector(expr, value) };
        let read = |word: &String| {
            let logical = ["FALSE", "TRUE"].iter().position(|name| name == word).map(|x| x as f64);
            word.parse().ok().or(logical).or_else(|| iso_days(word)).ok_or_else(|| {
                expr.misuse(format!(
                    "\"{word}\" is compared with numbers; give a number, or a date as \"2024-01-31\""
                ))
            })
        };
        Ok(Vector::constants(words.iter().map(read).collect::<Result<_>>()?))
    }

    /// -1, 0 or 1 for each row: by the levels of an ordered factor, and otherwise by code point.
    fn order_labels(&self, at: &Expr, sides: [(&Expr, Value); 2], ranks: bool) -> Result<Vector> {
        let scale = sides.iter().find_map(|(_, value)| match value {
            Value::Labels { factor, ordered: true } if ranks => Some(factor.levels.clone()),
            _ => None,
        });
        if ranks && scale.is_none() && sides.iter().any(|side| matches!(side.1, Value::Numbers(_)))
        {
            let message = format!("`{at}` ranks labels against numbers; use == or %in% on labels");
            return Err(at.misuse(message));
        }
        if let [(_, Value::Labels { factor, .. }), (expr, Value::Words(words))]
        | [(expr, Value::Words(words)), (_, Value::Labels { factor, .. })] = &sides
        {
            self.check_spelling(expr, words, factor)?;
        }
        let [(a, left), (b, right)] = sides;
        let factors = [self.to_factor(a, left)?, self.to_factor(b, right)?];
        let scale = scale.unwrap_or_else(|| super::factors::sorted_union(&factors).into());
        let [a, b] = factors.map(|factor| super::codes_among(&factor, &scale));
        Ok(Vector::rows(Buffer::from_fn(a.len(), |row| match (a[row], b[row]) {
            (Factor::MISSING, _) | (_, Factor::MISSING) => f64::NAN,
            (a, b) => f64::from(a.cmp(&b) as i8),
        })))
    }

    /// A label that no row has may be meant, but not if the rows have it in another case.
    fn check_spelling(&self, at: &Expr, words: &[String], factor: &Factor) -> Result<()> {
        if !self.is_learning() {
            return Ok(());
        }
        let mut absent: HashSet<&String> = words.iter().collect();
        factor.levels.iter().for_each(|level| _ = absent.remove(level));
        if absent.is_empty() {
            return Ok(());
        }
        let by_lower_case: HashMap<String, &String> =
            factor.levels.iter().rev().map(|level| (level.to_lowercase(), level)).collect();
        for word in words.iter().filter(|word| absent.contains(word)) {
            if let Some(level) = by_lower_case.get(&word.trim().to_lowercase()) {
                let message = format!("no row has the label `{word}`; did you mean `{level}`?");
                return Err(at.error(ErrorKind::Unknown, message));
            }
        }
        Ok(())
    }

    /// As in R, a missing value is in a set only if the set holds `NA`.
    fn membership(&mut self, a: &Expr, b: &Expr) -> Result<Vector> {
        let (x, set) = (self.value(a)?, self.value(b)?);
        if let Value::Labels { factor, .. } = &x {
            let words = super::factors::to_words(b, set)?;
            self.check_spelling(b, &words, factor)?;
            let words: HashSet<&String> = words.iter().collect();
            let found: Vec<bool> =
                factor.levels.iter().map(|level| words.contains(level)).collect();
            let is_in =
                |row: usize| f64::from(found.get(factor.codes[row] as usize) == Some(&true));
            return Ok(Vector::rows(Buffer::from_fn(factor.codes.len(), is_in)).logical(true));
        }
        let (x, set) = (self.to_vector(a, x)?, self.comparable(b, set)?);
        if !set.constant {
            return Err(b.misuse(format!("`{b}` should be constants, as in c(1, 2)")));
        }
        let key = |x: f64| if is_missing(x) { u64::MAX } else { (x + 0.0).to_bits() };
        let mut keys: Vec<u64> = set.values.iter().map(|&x| key(x)).collect();
        keys.sort_unstable();
        let is_in =
            |x| if is_undefined(x) { x } else { f64::from(keys.binary_search(&key(x)).is_ok()) };
        Ok(x.map(is_in).logical(true))
    }

    fn range(&mut self, at: &Expr, from: &Expr, to: &Expr) -> Result<Vector> {
        let (Some(from), Some(to)) = (self.scalar(from)?, self.scalar(to)?) else {
            let message = "inside a function, : makes a range such as 1:5; multiply columns with *";
            return Err(at.misuse(message));
        };
        super::functions::sequence(at, from, to, if to < from { -1.0 } else { 1.0 })
    }

    fn scalar(&mut self, expr: &Expr) -> Result<Option<f64>> {
        Ok(match self.value(expr)? {
            Value::Numbers(vector) => vector.scalar(),
            _ => None,
        })
    }
}

type Test = fn(Ordering) -> bool;

pub(super) fn arithmetic(
    at: &Expr,
    a: &Vector,
    b: &Vector,
    f: impl Fn(f64, f64) -> f64 + Sync,
) -> Result<Vector> {
    zip(at, [a, b], |[a, b]| strict(a, b, f(a, b)))
}

/// `&` or `|`: an operand that equals `decisive` settles the answer even if the other is missing.
fn connect(at: &Expr, a: &Vector, b: &Vector, decisive: bool) -> Result<Vector> {
    let decides = |x: f64| !x.is_nan() && (x != 0.0) == decisive;
    let answer = |[a, b]: [f64; 2]| match decides(a) || decides(b) {
        true => f64::from(decisive),
        false => strict(a, b, f64::from(!decisive)),
    };
    Ok(zip(at, [a, b], answer)?.logical(true))
}

fn power(base: f64, exponent: f64) -> f64 {
    if exponent == 2.0 { base * base } else { base.powf(exponent) }
}

/// The remainder, with the sign of the divisor.
fn modulo(a: f64, b: f64) -> f64 {
    let remainder = a % b;
    if remainder != 0.0 && (remainder < 0.0) != (b < 0.0) { remainder + b } else { remainder }
}

fn quotient(a: f64, b: f64) -> f64 {
    if b == 0.0 { a / b } else { ((a - modulo(a, b)) / b).round() }
}
