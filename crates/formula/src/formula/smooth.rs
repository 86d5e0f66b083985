//! The syntax of smooth terms, in the notation of Wood (2017), Generalized Additive Models, 2nd ed.

use loglik_table::Table;
use serde::{Deserialize, Serialize};

use crate::arguments::{Call, flag};
use crate::error::{ErrorKind, Result};
use crate::eval::{Evaluator, check_functions, whole_number};
use crate::expr::Expr;
use crate::limits::MAX_BASIS;

/// The kinds of spline that a smooth can be made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BasisKind {
    /// `"cr"`: a natural cubic spline, with knots at quantiles.
    CubicRegression,
    /// `"ps"`: cubic B-splines on equally spaced knots, with a penalty on second differences.
    PSpline,
    /// `"cc"`: a periodic cubic spline, with knots at quantiles.
    Cyclic,
}

/// One variable of a smooth term, with its basis.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SmoothMargin {
    /// The variable.
    pub variable: Expr,
    /// The kind of spline.
    pub basis: BasisKind,
    /// The size of the basis, if the formula gives it.
    pub k: Option<usize>,
}

/// `s(x)`, which has one margin, or the tensor product `te(x, z)`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SmoothTerm {
    /// The term as it was written.
    pub expr: Expr,
    /// Its name in the output, such as `s(x)` or `te(x,z)`.
    pub label: String,
    /// The variables.
    pub margins: Vec<SmoothMargin>,
    /// A factor that gets a curve for each level, or a number that multiplies the curve.
    pub by: Option<Expr>,
    /// Each margin's smoothing parameter, where it is fixed.
    pub sp: Vec<Option<f64>>,
}

impl SmoothTerm {
    pub(super) fn parse(call: Call) -> Result<Self> {
        let (variables, [bs, k, by, sp, fx]) = call.variadic(["bs", "k", "by", "sp", "fx"])?;
        let count = variables.len();
        if !matches!((call.function, count), ("s", 1) | ("te", 1..=3)) {
            let message = "write s(x) for a curve or te(x, z) for a surface, \
                           and name the other arguments, as in k = 10";
            return Err(call.expr.misuse(message));
        }
        for variable in variables.iter().copied().chain(by) {
            check_functions(variable)?;
            if variable.names().is_empty() {
                return Err(variable
                    .misuse(format!("`{variable}` uses no column; a size is written k = 10")));
            }
        }
        let nothing = Table::default();
        let evaluator = &mut Evaluator::learning(&nothing);
        let bases = each_margin(bs, count, |bs| {
            evaluator.words(bs)?.iter().map(|name| basis(bs, name)).collect()
        })?;
        let sizes = each_margin(k, count, |k| {
            evaluator
                .constants(k)?
                .iter()
                .map(|&size| whole_number(k, size, "k", 3..=MAX_BASIS))
                .collect()
        })?;
        let given = each_margin(sp, count, |sp| match evaluator.constants(sp)? {
            values if values.iter().all(|value| value.is_finite()) => Ok(values),
            _ => Err(sp.misuse("`sp` should be finite; give a large number for a straight line")),
        })?;
        // A negative `sp` leaves that margin to be estimated.
        let unpenalised = flag(fx, false)?.then_some(0.0);
        let sp = given.into_iter().map(|sp| unpenalised.or(sp.filter(|&sp| sp >= 0.0))).collect();
        let names: Vec<String> = variables.iter().map(|variable| variable.to_string()).collect();
        let margin = |i: usize| SmoothMargin {
            variable: variables[i].clone(),
            basis: bases[i].unwrap_or(BasisKind::CubicRegression),
            k: sizes[i],
        };
        Ok(Self {
            expr: call.expr.clone(),
            label: format!("{}({})", call.function, names.join(",")),
            margins: (0..count).map(margin).collect(),
            by: by.cloned(),
            sp,
        })
    }

    /// The variables, and then `by`.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.margins.iter().map(|margin| &margin.variable).chain(&self.by)
    }
}

/// An argument's value for each of `count` margins: it gives one for all, or one for each.
fn each_margin<T: Copy>(
    argument: Option<&Expr>,
    count: usize,
    read: impl FnOnce(&Expr) -> Result<Vec<T>>,
) -> Result<Vec<Option<T>>> {
    let Some(argument) = argument else { return Ok(vec![None; count]) };
    match read(argument)?[..] {
        [value] => Ok(vec![Some(value); count]),
        ref values if values.len() == count => Ok(values.iter().copied().map(Some).collect()),
        _ => Err(argument
            .misuse(format!("`{argument}` should give one value, or one for each variable"))),
    }
}

fn basis(at: &Expr, name: &str) -> Result<BasisKind> {
    let advice = match name {
        "cr" => return Ok(BasisKind::CubicRegression),
        "ps" => return Ok(BasisKind::PSpline),
        "cc" => return Ok(BasisKind::Cyclic),
        "re" => "write a random intercept as (1 | group)",
        _ => "choose \"cr\" (cubic), \"ps\" (P-spline) or \"cc\" (cyclic)",
    };
    Err(at.error(ErrorKind::Unknown, format!("there is no basis \"{name}\"; {advice}")))
}
