//! Decides how each factor is coded in each term, and names the columns.
//!
//! Source: Chambers and Hastie (1992), Statistical Models in S, section 2.4.1. A factor loses its
//! first level in a term if the rest of that term lies within an earlier one.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashSet;
use smallvec::SmallVec;

use crate::error::{ErrorKind, Result, corrupt};
use crate::expr::joined;
use crate::formula::Product;
use crate::frozen::{Frozen, Shape};
use crate::limits::{MAX_COLUMNS, MAX_DEGREE};

/// One term of a design.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    /// Its name, such as `x:group`.
    pub label: Arc<str>,
    /// Its columns, of which there may be none.
    pub columns: Range<usize>,
    pub(super) variables: Product,
    pub(super) codings: SmallVec<[Coding; 1]>,
}

impl Term {
    /// Its variables, as indices into [`DesignSpec::variables`](crate::DesignSpec::variables).
    pub fn variables(&self) -> &[usize] {
        &self.variables
    }

    /// The names of its columns. The first variable varies fastest.
    pub(super) fn column_names<'a>(&'a self, all: &'a [Frozen]) -> impl Iterator<Item = String> {
        let is_plain = self.codings.iter().all(|&coding| coding == Coding::Numbers(1));
        let labels: Vec<Arc<str>> = match is_plain {
            true => Vec::new(),
            false => self.variables.iter().map(|&variable| all[variable].expr().text()).collect(),
        };
        (0..self.columns.len()).map(move |mut column| {
            if is_plain {
                return String::from(&*self.label);
            }
            let mut name = String::with_capacity(self.label.len() + 8 * labels.len());
            for (place, coding) in self.codings.iter().enumerate() {
                name.push_str(if place == 0 { "" } else { ":" });
                name.push_str(&labels[place]);
                name.push_str(&coding.suffix(&all[self.variables[place]], column % coding.width()));
                column /= coding.width();
            }
            name
        })
    }
}

/// How one variable enters one term.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Coding {
    /// So many columns of numbers.
    Numbers(usize),
    /// An indicator for each of `levels` but the first `skipped`.
    Indicators { levels: usize, skipped: usize },
    /// Orthonormal polynomials in the rank of an ordered factor's level.
    Polynomial { levels: usize },
}

impl Coding {
    fn new(variable: &Frozen, full: bool) -> Result<Self> {
        Ok(match &variable.shape {
            Shape::Factor { levels, ordered: true } if !full && levels.len() > MAX_DEGREE + 1 => {
                let (expr, most) = (variable.expr(), MAX_DEGREE + 1);
                let message =
                    format!("`{expr}` is ordered and has more than {most} levels; use factor()");
                return Err(expr.error(ErrorKind::Limit, message));
            }
            Shape::Factor { levels, ordered: true } if !full => {
                Self::Polynomial { levels: levels.len() }
            }
            Shape::Factor { levels, .. } => {
                Self::Indicators { levels: levels.len(), skipped: usize::from(!full) }
            }
            Shape::Matrix { width } => Self::Numbers(*width),
            Shape::Numbers => Self::Numbers(1),
            Shape::Bound | Shape::Logical => return Err(corrupt(variable.expr())),
        })
    }

    pub(super) fn width(self) -> usize {
        match self {
            Self::Numbers(width) => width,
            Self::Indicators { levels, skipped } => levels.saturating_sub(skipped),
            Self::Polynomial { levels } => levels.saturating_sub(1),
        }
    }

    fn suffix(self, variable: &Frozen, column: usize) -> String {
        match self {
            Self::Numbers(1) => String::new(),
            Self::Numbers(_) => (column + 1).to_string(),
            Self::Indicators { skipped, .. } => {
                format!("[{}]", variable.levels().unwrap_or_default()[column + skipped])
            }
            Self::Polynomial { .. } => {
                [".L", ".Q", ".C"].get(column).map_or(format!("^{}", column + 1), |&s| s.into())
            }
        }
    }
}

/// The terms with their columns.
pub(super) fn lay_out(
    intercept: bool,
    variables: &[Frozen],
    terms: &[Product],
) -> Result<Vec<Term>> {
    let is_sound = |term: &Product| {
        term.is_sorted_by(|a, b| a < b) && term.last().is_some_and(|&v| v < variables.len())
    };
    if !terms.iter().all(is_sound) {
        return Err(corrupt("its terms"));
    }
    let has_factors = variables.iter().any(|variable| variable.levels().is_some());
    let mut full = if has_factors { full_codings(variables, terms) } else { Vec::new() };
    if !intercept {
        absorb_intercept(variables, terms, &mut full);
    }
    let mut end = usize::from(intercept);
    let mut laid_out = Vec::with_capacity(terms.len());
    for (index, term) in terms.iter().enumerate() {
        let is_full = |place: usize| full.get(index).is_some_and(|full| full[place]);
        let mut codings = SmallVec::<[Coding; 1]>::new();
        for (place, &variable) in term.iter().enumerate() {
            codings.push(Coding::new(&variables[variable], is_full(place))?);
        }
        let label = match term[..] {
            [only] => variables[only].expr().text(),
            _ => joined(term.iter().map(|&variable| variables[variable].expr())).into(),
        };
        let width =
            codings.iter().fold(1, |width: usize, coding| width.saturating_mul(coding.width()));
        let columns = end..end.saturating_add(width);
        end = columns.end;
        if columns.end > MAX_COLUMNS {
            let message = format!(
                "`{label}` has {width} columns, which takes the design past the limit of {MAX_COLUMNS}; \
                 join levels, cross fewer factors, or make it a random term such as (1 | group)"
            );
            return Err(variables[term[0]].expr().error(ErrorKind::Limit, message));
        }
        laid_out.push(Term { label, columns, variables: Product::from_slice(term), codings });
    }
    Ok(laid_out)
}

/// For each variable of each term, whether it keeps all its levels.
fn full_codings(variables: &[Frozen], terms: &[Product]) -> Vec<Vec<bool>> {
    let mut earlier: HashSet<&[usize]> = HashSet::default();
    let mut holding: Vec<Vec<&[usize]>> = vec![Vec::new(); variables.len()];
    let mut full = Vec::with_capacity(terms.len());
    for term in terms {
        let keeps_all = |&variable: &usize| {
            if variables[variable].levels().is_none() {
                return false;
            }
            let rest: Vec<usize> =
                term.iter().copied().filter(|&other| other != variable).collect();
            let covers = |other: &&[usize]| rest.iter().all(|v| other.binary_search(v).is_ok());
            let fewest = rest.iter().map(|&v| &holding[v]).min_by_key(|terms| terms.len());
            !earlier.contains(&rest[..]) && fewest.is_some_and(|terms| !terms.iter().any(covers))
        };
        full.push(term.iter().map(keeps_all).collect());
        earlier.insert(term);
        term.iter().for_each(|&variable| holding[variable].push(term));
    }
    full
}

/// Without an intercept the first factor keeps all its levels; one of a single level only if there is no other.
fn absorb_intercept(variables: &[Frozen], terms: &[Product], full: &mut [Vec<bool>]) {
    let first_with = |least: usize| {
        let has_levels =
            |&v: &usize| variables[v].levels().is_some_and(|levels| levels.len() >= least);
        terms.iter().enumerate().find_map(|(t, term)| Some((t, term.iter().position(has_levels)?)))
    };
    if let Some((term, position)) = first_with(2).or_else(|| first_with(1)) {
        full[term][position] = true;
    }
}
