//! Expands `+ - : * / ^ %in% .` into an ordered set of terms.
//!
//! Source: Wilkinson and Rogers (1973), Applied Statistics 22, 392-399, with the order of terms
//! of Chambers and Hastie (1992), Statistical Models in S, chapter 2.

use std::borrow::Cow;

use foldhash::HashMap;
use loglik_table::Table;
use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind, Result};
use crate::eval::check_functions;
use crate::expr::{BinaryOp, Expr, ExprKind, Sign, UnaryOp, joined};
use crate::limits::MAX_TERMS;

/// The most steps that expanding one formula may take, so that a refusal comes at once.
const MAX_WORK: usize = 100 * MAX_TERMS;

/// The expanded terms of one linear predictor, in the order of their columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    /// Whether there is an intercept.
    pub intercept: bool,
    /// The variables, in order of first appearance.
    pub variables: Vec<Expr>,
    /// Each term's variables, as ascending indices.
    pub terms: Vec<Vec<usize>>,
    /// The arguments of `offset()`, which are added up.
    pub offsets: Vec<Expr>,
}

impl Terms {
    /// Each term's label, such as `x:group`. The intercept is not among them.
    pub fn labels(&self) -> Vec<String> {
        let label = |term: &Vec<usize>| {
            joined(term.iter().filter_map(|&variable| self.variables.get(variable)))
        };
        self.terms.iter().map(label).collect()
    }

    /// The variables and the offsets.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.variables.iter().chain(&self.offsets)
    }
}

/// A term's variables, as ascending indices.
type Term = Vec<usize>;

/// Terms without repeats, each with the time at which it was added.
#[derive(Default)]
struct TermSet {
    added: HashMap<Term, usize>,
    clock: usize,
}

impl TermSet {
    fn insert(&mut self, term: Term) {
        self.added.entry(term).or_insert(self.clock);
        self.clock += 1;
    }

    fn into_list(self) -> Vec<Term> {
        let mut terms: Vec<(Term, usize)> = self.added.into_iter().collect();
        terms.sort_unstable_by_key(|&(_, time)| time);
        terms.into_iter().map(|(term, _)| term).collect()
    }
}

fn union<'a>(terms: impl IntoIterator<Item = &'a Term>) -> Term {
    let mut variables: Term = terms.into_iter().flatten().copied().collect();
    variables.sort_unstable();
    variables.dedup();
    variables
}

fn not_a_term(expr: &Expr) -> Error {
    expr.misuse(format!("`{expr}` is not a term; do arithmetic inside I(), as in I(2 * x)"))
}

/// Expands the signed summands of a right-hand side. `dot` is what `.` stands for, if known.
pub(super) fn expand(summands: &[(Sign, &Expr)], dot: Option<&[Expr]>) -> Result<Terms> {
    let mut expansion = Expansion {
        dot,
        intercept: true,
        variables: Vec::new(),
        index: HashMap::default(),
        work: 0,
    };
    let mut terms = match summands {
        // A dot alone may stand for very many terms, and they are distinct already.
        [(Sign::Plus, only)] => expansion.terms(only, Sign::Plus)?,
        _ => expansion.sum(summands.iter().copied(), Sign::Plus)?,
    };
    terms.sort_by_key(Vec::len);
    let used = union(&terms);
    let mut places = vec![0; expansion.variables.len()];
    used.iter().enumerate().for_each(|(place, &variable)| places[variable] = place);
    terms.iter_mut().flatten().for_each(|variable| *variable = places[*variable]);
    Ok(Terms {
        intercept: expansion.intercept,
        variables: used.iter().map(|&variable| expansion.variables[variable].clone()).collect(),
        terms,
        offsets: Vec::new(),
    })
}

struct Expansion<'a> {
    dot: Option<&'a [Expr]>,
    intercept: bool,
    variables: Vec<&'a Expr>,
    index: HashMap<Cow<'a, str>, usize>,
    work: usize,
}

impl<'a> Expansion<'a> {
    /// `sign` is minus within what is being removed, where `1` means no intercept.
    fn terms(&mut self, expr: &'a Expr, sign: Sign) -> Result<Vec<Term>> {
        use BinaryOp::{Colon, Divide, In, Multiply};
        match &expr.kind {
            ExprKind::Number(value @ (0.0 | 1.0)) => {
                self.intercept = (*value == 1.0) == (sign == Sign::Plus);
                Ok(Vec::new())
            }
            ExprKind::Name(name)
                if name == "."
                    && let Some(columns) = self.dot =>
            {
                self.spend(expr, 0, columns.len())?;
                self.index.reserve(columns.len());
                Ok(columns.iter().map(|column| self.variable(column)).collect())
            }
            ExprKind::Name(_) | ExprKind::Call(..) => {
                check_functions(expr)?;
                if expr.names().is_empty() {
                    // Evaluation has the better word for a slip such as I(x = 1).
                    expr.evaluate(&Table::default())?;
                    return Err(expr.misuse(format!("`{expr}` uses no column; remove it")));
                }
                Ok(vec![self.variable(expr)])
            }
            ExprKind::Paren(inner) | ExprKind::Unary(UnaryOp::Plus, inner) => {
                self.terms(inner, sign)
            }
            ExprKind::Unary(UnaryOp::Minus, inner) => self.sum([(Sign::Minus, &**inner)], sign),
            ExprKind::Sum(operands) => self.sum(operands.iter().map(|(s, e)| (*s, e)), sign),
            ExprKind::Binary(BinaryOp::Power, base, exponent) => {
                self.power(expr, base, exponent, sign)
            }
            ExprKind::Binary(operator @ (Colon | Multiply | Divide | In), left, right) => {
                let (left, right) = (self.factor(left, sign)?, self.factor(right, sign)?);
                let mut set = TermSet::default();
                let (alone, a, b) = match operator {
                    Colon => (Vec::new(), left, right),
                    Multiply => ([&left[..], &right[..]].concat(), left, right),
                    Divide => (left.clone(), vec![union(&left)], right),
                    _ => (Vec::new(), left, vec![union(&right)]),
                };
                alone.into_iter().try_for_each(|term| self.add(expr, &mut set, term))?;
                self.interact(expr, set, &a, &b)
            }
            _ => self.other(expr),
        }
    }

    /// A comparison is a variable, as in R; anything else here is a slip.
    fn other(&mut self, expr: &'a Expr) -> Result<Vec<Term>> {
        let message = match &expr.kind {
            ExprKind::Binary(BinaryOp::Or | BinaryOp::DoubleOr, ..) => {
                "a random term is added on its own, in parentheses, as in x + (1 | group); \
                 for a logical or, write I(a | b)"
                    .to_owned()
            }
            ExprKind::Binary(BinaryOp::Tilde, ..) | ExprKind::Unary(UnaryOp::Tilde, _) => {
                "a formula has one ~; remove the other".to_owned()
            }
            ExprKind::Binary(BinaryOp::Assign, ..) => {
                "a single = has no meaning here; compare with I(a == b)".to_owned()
            }
            ExprKind::Text(name) => {
                format!("\"{name}\" is text; write a column bare, or in backticks")
            }
            ExprKind::Binary(..) | ExprKind::Unary(..) if !expr.names().is_empty() => {
                check_functions(expr)?;
                return Ok(vec![self.variable(expr)]);
            }
            _ => return Err(not_a_term(expr)),
        };
        Err(expr.misuse(message))
    }

    /// An operand of an interaction.
    fn factor(&mut self, expr: &'a Expr, sign: Sign) -> Result<Vec<Term>> {
        match expr.unwrapped().kind {
            ExprKind::Number(_) | ExprKind::Unary(UnaryOp::Minus, _) => Err(not_a_term(expr)),
            _ => self.terms(expr, sign),
        }
    }

    fn variable(&mut self, expr: &'a Expr) -> Term {
        let index = *self.index.entry(expr.text()).or_insert(self.variables.len());
        if index == self.variables.len() {
            self.variables.push(expr);
        }
        vec![index]
    }

    fn spend(&mut self, at: &Expr, work: usize, terms: usize) -> Result<()> {
        self.work += work;
        if terms <= MAX_TERMS && self.work <= MAX_WORK {
            return Ok(());
        }
        let message = format!(
            "the formula expands to too many terms (the limit is {MAX_TERMS}); \
             lower the power, or cross fewer variables"
        );
        Err(at.error(ErrorKind::Limit, message))
    }

    fn add(&mut self, at: &Expr, set: &mut TermSet, term: Term) -> Result<()> {
        self.spend(at, 1 + term.len(), set.added.len())?;
        set.insert(term);
        Ok(())
    }

    fn sum(
        &mut self,
        operands: impl IntoIterator<Item = (Sign, &'a Expr)>,
        outer: Sign,
    ) -> Result<Vec<Term>> {
        let mut set = TermSet::default();
        for (sign, operand) in operands {
            for term in self.terms(operand, if sign == outer { Sign::Plus } else { Sign::Minus })? {
                match sign {
                    Sign::Plus => self.add(operand, &mut set, term)?,
                    Sign::Minus => {
                        self.spend(operand, 1, 0)?;
                        set.added.remove(&term);
                    }
                }
            }
        }
        Ok(set.into_list())
    }

    /// `set`, and after it every term of `left` joined to every term of `right`.
    fn interact(
        &mut self,
        at: &Expr,
        mut set: TermSet,
        left: &[Term],
        right: &[Term],
    ) -> Result<Vec<Term>> {
        for a in left {
            for joined in right.iter().map(|b| union([a, b])).filter(|term| !term.is_empty()) {
                self.add(at, &mut set, joined)?;
            }
        }
        Ok(set.into_list())
    }

    fn power(
        &mut self,
        at: &Expr,
        base: &'a Expr,
        exponent: &Expr,
        sign: Sign,
    ) -> Result<Vec<Term>> {
        let degree = match exponent.unwrapped().kind {
            ExprKind::Number(degree) if degree >= 1.0 && degree.fract() == 0.0 => degree as usize,
            _ => {
                let message = format!(
                    "outside I(), ^ crosses terms up to a whole order; for a power write I({at})"
                );
                return Err(exponent.misuse(message));
            }
        };
        let base = self.factor(base, sign)?;
        let mut terms = base.clone();
        for _ in 1..degree.min(base.len()) {
            terms = self.interact(at, TermSet::default(), &base, &terms)?;
        }
        Ok(terms)
    }
}
