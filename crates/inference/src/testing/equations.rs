//! Hypotheses as equations in named coefficients and parameters, linear or not.

use loglik_families::Transform;
use loglik_formula::{BinaryOp, ErrorKind, Expr, ExprKind};
use loglik_likelihood::{Constraints, Estimand, Fit, Result, find_coefficient, listed};
use loglik_linalg::dot;
use loglik_optim::Constraint;
use loglik_table::Table;

use crate::Inference;
use crate::inference::refused;

/// A derivative's step, as a share of the lesser of a value and its standard error.
const STEP: f64 = 1e-3;

/// Several equations, each taken as its left side minus its right.
pub(super) struct Equations<'a> {
    pub(super) label: String,
    pub(super) names_coefficient: bool,
    pub(super) names_parameter: bool,
    fit: &'a Fit,
    all: Vec<Equation<'a>>,
}

enum Equation<'a> {
    /// Exact weights on `theta`.
    Linear(Constraint),
    Curved {
        left: Expr,
        right: Expr,
        named: Vec<(String, &'a Estimand)>,
    },
}

/// An equation's left side minus its right at some `theta`, and the gradient there.
pub(super) struct Gap {
    pub(super) value: f64,
    pub(super) gradient: Vec<f64>,
}

impl<'a> Equations<'a> {
    pub(super) fn parse(
        inference: &Inference<'a>,
        texts: &[String],
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        if texts.is_empty() {
            return Err(refused("give a hypothesis, such as 'x = 0', or --terms"));
        }
        let label = texts.iter().map(|text| text.trim()).collect::<Vec<_>>().join(", ");
        let (fit, all) = (inference.fit, Vec::new());
        let mut out = Self { label, names_coefficient: false, names_parameter: false, fit, all };
        let mut names = Vec::new();
        for text in texts {
            let (left, right) = sides(&Expr::parse(text)?)?;
            let named = out.resolve(&left, &right)?;
            names.extend(named.iter().map(|(name, _)| name.clone()));
            let linear = Constraints::parse(&[format!("{left} = {right}")], fit, fit.theta.len());
            out.all.push(match linear.ok().and_then(|mut linear| linear.on_theta.pop()) {
                Some(constraint) => Equation::Linear(constraint),
                None => Equation::Curved { left, right, named },
            });
        }
        notes.extend(confounding(inference, &names));
        Ok(out)
    }

    /// The estimand behind each name of an equation.
    fn resolve(&mut self, left: &Expr, right: &Expr) -> Result<Vec<(String, &'a Estimand)>> {
        let mut uses: Vec<&Expr> = Vec::new();
        for side in [left, right] {
            side.walk(&mut |part| uses.extend(part.as_name().map(|_| part)));
        }
        let (fit, mut named) = (self.fit, Vec::<(String, &Estimand)>::new());
        for (at, name) in uses.into_iter().filter_map(|at| Some((at, at.as_name()?))) {
            let parameter = fit.parameters.iter().find(|parameter| parameter.label() == name);
            let (estimand, on_bound) = match (find_coefficient(at, fit), parameter) {
                (Ok(place), _) => {
                    self.names_coefficient = true;
                    let coefficient = &fit.coefficients[place];
                    (&coefficient.estimand, coefficient.on_bound || coefficient.diverges.is_some())
                }
                (_, Some(parameter)) => {
                    self.names_parameter = true;
                    (&parameter.estimand, parameter.on_bound)
                }
                _ if name == "pi" => continue,
                (Err(error), None) => return Err(error),
            };
            if on_bound {
                let message = format!(
                    "`{name}` is on a bound, where no such test is valid; fit the simpler model, and use compare"
                );
                return Err(at.error(ErrorKind::Usage, message).into());
            }
            if named.iter().all(|(earlier, _)| earlier != name) {
                named.push((name.to_owned(), estimand));
            }
        }
        match &named[..] {
            [] => Err(left.error(ErrorKind::Usage, "a hypothesis needs a coefficient").into()),
            [(_, only)] => check_interior(left, right, only).map(|()| named),
            _ => Ok(named),
        }
    }

    pub(super) fn is_linear(&self) -> bool {
        self.all.iter().all(|equation| matches!(equation, Equation::Linear(_)))
    }

    pub(super) fn gaps(&self, theta: &[f64]) -> Result<Vec<Gap>> {
        let gap = |equation: &Equation| match equation {
            Equation::Linear(Constraint { weights, lower, .. }) => {
                Ok(Gap { value: dot(weights, theta) - lower, gradient: weights.clone() })
            }
            Equation::Curved { left, right, named } => self.curved_gap(left, right, named, theta),
        };
        self.all.iter().map(gap).collect()
    }

    /// Evaluates at the estimate and at four points along each name, as the rows of one table.
    fn curved_gap(
        &self,
        left: &Expr,
        right: &Expr,
        named: &[(String, &Estimand)],
        theta: &[f64],
    ) -> Result<Gap> {
        let step = |estimand: &Estimand| {
            let error = self.fit.covariance.as_ref().map_or(0.0, |all| estimand.form_error(all));
            let size = match estimand.transform {
                Transform::Identity => estimand.form(theta).abs().max(1e-4 * error),
                _ => 1.0,
            };
            STEP * size.min(error).max(1e-4 * size).max(f64::MIN_POSITIVE)
        };
        let column = |(place, (name, estimand)): (usize, &(String, &Estimand))| {
            let mut forms = vec![estimand.form(theta); 1 + 4 * named.len()];
            let moved = forms[1 + 4 * place..].iter_mut().zip([-2.0, -1.0, 1.0, 2.0]);
            moved.for_each(|(form, steps)| *form += steps * step(estimand));
            let values: Vec<f64> = forms.iter().map(|&x| estimand.transform.natural(x)).collect();
            (name.clone(), values.into())
        };
        let table = Table::new(named.iter().enumerate().map(column))?;
        let (lefts, rights) = (numbers(left, &table)?, numbers(right, &table)?);
        let mut gradient = vec![0.0; theta.len()];
        for (place, (_, estimand)) in named.iter().enumerate() {
            let slope = |values: &[f64]| {
                let at = &values[1 + 4 * place..];
                (8.0 * (at[2] - at[1]) - (at[3] - at[0])) / (12.0 * step(estimand))
            };
            let slope = slope(&lefts) - slope(&rights);
            estimand.weights.iter().for_each(|&(index, weight)| gradient[index] += slope * weight);
        }
        Ok(Gap { value: lefts[0] - rights[0], gradient })
    }
}

/// The two sides of an equation. An expression alone is set equal to zero.
fn sides(expr: &Expr) -> Result<(Expr, Expr)> {
    use BinaryOp::{Assign, Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual};
    match &expr.unwrapped().kind {
        ExprKind::Binary(Assign | Equal, left, right) => {
            let mut chained = false;
            for side in [left, right] {
                side.walk(&mut |part| chained |= matches!(part.kind, ExprKind::Binary(Assign, ..)));
            }
            let message = "a hypothesis has one =; give each equation as its own argument";
            match chained {
                true => Err(expr.error(ErrorKind::Usage, message).into()),
                false => Ok((*left.clone(), *right.clone())),
            }
        }
        ExprKind::Binary(Greater | GreaterEqual | Less | LessEqual | NotEqual, ..) => {
            let message =
                "a hypothesis is an equation; for a one-sided test use = and halve the p-value";
            Err(expr.error(ErrorKind::Usage, message).into())
        }
        _ => Ok((expr.clone(), Expr::parse("0")?)),
    }
}

fn numbers(side: &Expr, table: &Table) -> Result<Vec<f64>> {
    let column = side.evaluate(table)?;
    let values = column.numbers().map(|numbers| numbers.values().to_vec());
    values.filter(|values| values.iter().all(|value| value.is_finite())).ok_or_else(|| {
        side.error(ErrorKind::Value, format!("`{side}` is not a finite number near the estimate"))
            .into()
    })
}

/// Refuses to set a lone parameter equal to a value on or beyond the edge of its range.
fn check_interior(left: &Expr, right: &Expr, estimand: &Estimand) -> Result<()> {
    let (name, other) = match (left.unwrapped().as_name(), right.unwrapped().as_name()) {
        (Some(name), _) if right.names().is_empty() => (name, right),
        (_, Some(name)) if left.names().is_empty() => (name, left),
        _ => return Ok(()),
    };
    let value = numbers(other, &Table::with_rows(1))?[0];
    if estimand.transform.predictor(value).is_finite() {
        return Ok(());
    }
    let message = format!(
        "{value} is not inside the range of `{name}`, so this test is not valid; fit the simpler model, and use compare"
    );
    Err(other.error(ErrorKind::Usage, message).into())
}

/// Warns of named coefficients that stand in for a dropped column.
fn confounding(inference: &Inference, names: &[String]) -> Option<String> {
    let part = &inference.model.regression()?.mean;
    let involved = part.basis.aliases().iter().flat_map(|alias| &alias.combination);
    let involved: Vec<&String> =
        involved.map(|&(column, _)| &part.design.names()[column]).collect();
    let named: Vec<&String> = names.iter().filter(|name| involved.contains(name)).collect();
    (!named.is_empty()).then(|| {
        format!(
            "A column that is confounded with {} was dropped, so this is a test within the model without it.",
            listed(&named)
        )
    })
}
