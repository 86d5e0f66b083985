//! Expands `+ - : * / ^ %in% .` into an ordered set of terms.
//!
//! Source: Wilkinson and Rogers (1973), Applied Statistics 22, 392-399, with the order of terms
//! of Chambers and Hastie (1992), Statistical Models in S, chapter 2.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;
use loglik_table::Table;
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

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
    pub(crate) terms: Vec<Product>,
    /// The arguments of `offset()`, which are added up.
    pub offsets: Vec<Expr>,
}

impl Terms {
    /// Whether there is no term beside any intercept and offsets.
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// Each term's label, such as `x:group`. The intercept is not among them.
    pub fn labels(&self) -> Vec<String> {
        let label = |term: &Product| {
            joined(term.iter().filter_map(|&variable| self.variables.get(variable)))
        };
        self.terms.iter().map(label).collect()
    }

    /// The variables and the offsets.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.variables.iter().chain(&self.offsets)
    }
}

/// A term's variables, as ascending indices. Those of a main effect or a pair take no heap.
pub(crate) type Product = SmallVec<[usize; 2]>;

/// Terms without repeats, in the order in which they were added.
#[derive(Default)]
struct TermSet {
    /// One that was removed is left empty.
    list: Vec<Product>,
    places: HashMap<Product, usize>,
}

impl TermSet {
    fn reserve(&mut self, terms: usize) {
        self.list.reserve(terms);
        self.places.reserve(terms);
    }

    fn insert(&mut self, term: Product) {
        if let Entry::Vacant(place) = self.places.entry(term) {
            self.list.push(Product::from_slice(place.key()));
            place.insert(self.list.len() - 1);
        }
    }

    fn remove(&mut self, term: &Product) {
        if let Some(place) = self.places.remove(term) {
            self.list[place].clear();
        }
    }

    fn into_list(mut self) -> Vec<Product> {
        self.list.retain(|term| !term.is_empty());
        self.list
    }
}

fn union<'a>(terms: impl IntoIterator<Item = &'a Product>) -> Product {
    let mut variables: Product = terms.into_iter().flatten().copied().collect();
    variables.sort_unstable();
    variables.dedup();
    variables
}

fn not_a_term(expr: &Expr) -> Error {
    expr.misuse(format!("`{expr}` is not a term; do arithmetic inside I(), as in I(2 * x)"))
}

/// Expands the signed summands of a right-hand side. `dot` is what `.` stands for, if known.
pub(super) fn expand(summands: &[(Sign, &Expr)], dot: Option<&[&str]>) -> Result<Terms> {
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
        _ => {
            expansion.reserve(summands.len());
            expansion.sum(summands.iter().copied(), Sign::Plus)?
        }
    };
    terms.sort_by_key(Product::len);
    let Expansion { intercept, mut variables, .. } = expansion;
    drop_unused(&mut variables, &mut terms);
    let variables = variables.into_iter().map(Cow::into_owned).collect();
    Ok(Terms { intercept, variables, terms, offsets: Vec::new() })
}

/// Leaves out the variables whose terms were all removed, and numbers the others anew.
fn drop_unused(variables: &mut Vec<Cow<Expr>>, terms: &mut [Product]) {
    let mut used = vec![false; variables.len()];
    terms.iter().flatten().for_each(|&variable| used[variable] = true);
    if !used.contains(&false) {
        return;
    }
    let (mut places, mut kept) = (Vec::with_capacity(used.len()), 0);
    variables.retain(|_| {
        let is_used = used[places.len()];
        places.push(kept);
        kept += usize::from(is_used);
        is_used
    });
    terms.iter_mut().flatten().for_each(|variable| *variable = places[*variable]);
}

struct Expansion<'a> {
    dot: Option<&'a [&'a str]>,
    intercept: bool,
    variables: Vec<Cow<'a, Expr>>,
    index: HashMap<Arc<str>, usize>,
    work: usize,
}

impl<'a> Expansion<'a> {
    /// `sign` is minus within what is being removed, where `1` means no intercept.
    fn terms(&mut self, expr: &'a Expr, sign: Sign) -> Result<Vec<Product>> {
        use BinaryOp::{Colon, Divide, In, Multiply};
        match &expr.kind {
            ExprKind::Number(value @ (0.0 | 1.0)) => {
                self.intercept = (*value == 1.0) == (sign == Sign::Plus);
                Ok(Vec::new())
            }
            ExprKind::Name(name)
                if &**name == "."
                    && let Some(columns) = self.dot =>
            {
                self.spend(expr, 0, columns.len())?;
                self.reserve(columns.len());
                Ok(columns
                    .iter()
                    .map(|name| self.variable(Cow::Owned(Expr::column(name))))
                    .collect())
            }
            ExprKind::Name(_) | ExprKind::Call(..) => {
                check_functions(expr)?;
                if !expr.mentions(|_| true) {
                    // Evaluation has the better word for a slip such as I(x = 1).
                    expr.evaluate(&Table::default())?;
                    return Err(expr.misuse(format!("`{expr}` uses no column; remove it")));
                }
                Ok(vec![self.variable(Cow::Borrowed(expr))])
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
    fn other(&mut self, expr: &'a Expr) -> Result<Vec<Product>> {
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
            ExprKind::Binary(..) | ExprKind::Unary(..) if expr.mentions(|_| true) => {
                check_functions(expr)?;
                return Ok(vec![self.variable(Cow::Borrowed(expr))]);
            }
            _ => return Err(not_a_term(expr)),
        };
        Err(expr.misuse(message))
    }

    /// An operand of an interaction.
    fn factor(&mut self, expr: &'a Expr, sign: Sign) -> Result<Vec<Product>> {
        match expr.unwrapped().kind {
            ExprKind::Number(_) | ExprKind::Unary(UnaryOp::Minus, _) => Err(not_a_term(expr)),
            _ => self.terms(expr, sign),
        }
    }

    fn reserve(&mut self, variables: usize) {
        self.index.reserve(variables);
        self.variables.reserve(variables);
    }

    fn variable(&mut self, expr: Cow<'a, Expr>) -> Product {
        let index = *self.index.entry(expr.text()).or_insert(self.variables.len());
        if index == self.variables.len() {
            self.variables.push(expr);
        }
        smallvec![index]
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

    fn add(&mut self, at: &Expr, set: &mut TermSet, term: Product) -> Result<()> {
        self.spend(at, 1 + term.len(), set.places.len())?;
        set.insert(term);
        Ok(())
    }

    fn sum(
        &mut self,
        operands: impl IntoIterator<Item = (Sign, &'a Expr)>,
        outer: Sign,
    ) -> Result<Vec<Product>> {
        let mut set = TermSet::default();
        let operands = operands.into_iter();
        set.reserve(operands.size_hint().0);
        for (sign, operand) in operands {
            let terms =
                self.terms(operand, if sign == outer { Sign::Plus } else { Sign::Minus })?;
            if sign == Sign::Plus && terms.len() > 1 {
                set.reserve(terms.len());
            }
            for term in terms {
                match sign {
                    Sign::Plus => self.add(operand, &mut set, term)?,
                    Sign::Minus => {
                        self.spend(operand, 1, 0)?;
                        set.remove(&term);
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
        left: &[Product],
        right: &[Product],
    ) -> Result<Vec<Product>> {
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
    ) -> Result<Vec<Product>> {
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
