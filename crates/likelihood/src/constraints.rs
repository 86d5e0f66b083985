//! Linear constraints on named coefficients, such as `a + 2 * b <= 1`.

use loglik_families::Transform;
use loglik_formula::{BinaryOp, ErrorKind, Expr, ExprKind, Sign, UnaryOp};
use loglik_optim::{Constraint, Solution};
use loglik_table::nearest;

use crate::{Code, Coefficient, Error, Fit, Result, listed};

/// The user's constraints, restated on a fit's `theta`.
#[derive(Clone, Debug, Default)]
pub struct Constraints {
    /// One for each text, in order.
    pub on_theta: Vec<Constraint>,
    texts: Vec<String>,
    /// The coefficients that each names.
    named: Vec<Vec<usize>>,
}

impl Constraints {
    /// Parses constraints on the coefficients of `fit`, whose estimands weigh `dimension` coordinates.
    /// Those that contradict each other are refused by name.
    pub fn parse(texts: &[String], fit: &Fit, dimension: usize) -> Result<Self> {
        let mut out = Self { texts: texts.to_vec(), ..Self::default() };
        for text in texts {
            let (constraint, named) = parse_one(&Expr::parse(text)?, fit, dimension)?;
            out.on_theta.push(constraint);
            out.named.push(named);
        }
        match loglik_optim::project(&vec![0.0; dimension], &out.on_theta) {
            Err(loglik_optim::Error::ContradictoryConstraints { indices }) => {
                let culprits: Vec<String> =
                    indices.iter().map(|&index| texts[index].clone()).collect();
                Err(Error::Refused(format!(
                    "no estimate can meet {}; drop or change a --constraint",
                    listed(&culprits)
                )))
            }
            _ => Ok(out),
        }
    }

    /// Marks the coefficients that the constraints fix or hold at a bound, and notes those that bind.
    pub fn report(&self, solution: &Solution, fit: &mut Fit) {
        let mut binding = Vec::new();
        for &index in solution.active.iter().filter(|&&index| index < self.texts.len()) {
            let equality = self.on_theta[index].is_equality();
            if !equality || self.named[index].len() == 1 {
                self.named[index].iter().for_each(|&named| fit.coefficients[named].on_bound = true);
            }
            binding.extend((!equality).then(|| self.texts[index].clone()));
        }
        if !binding.is_empty() {
            let binding = listed(&binding);
            fit.notes.push(format!(
                "The estimate is held by {binding}; standard errors take that as an equality."
            ));
        }
    }
}

/// The place of the coefficient that `name` stands for in a hypothesis or a constraint.
pub fn find_coefficient(name: &Expr, fit: &Fit) -> Result<usize> {
    let wanted = name.as_name().map_or_else(|| name.to_string(), str::to_owned);
    let squeezed = |text: &str| text.replace([' ', '`'], "").replace('\'', "\"");
    let names: Vec<String> = fit.coefficients.iter().map(Coefficient::name).collect();
    let exact = names.iter().position(|name| *name == wanted);
    if let Some(place) =
        exact.or_else(|| names.iter().position(|name| squeezed(name) == squeezed(&wanted)))
    {
        return Ok(place);
    }
    let in_parts: Vec<usize> =
        (0..names.len()).filter(|&place| fit.coefficients[place].term == wanted).collect();
    let mut collinear = fit.diagnostics.iter().filter(|found| found.code == Code::Collinear);
    let was_dropped =
        collinear.any(|found| found.terms.iter().any(|term| squeezed(term) == squeezed(&wanted)));
    let advice = match in_parts[..] {
        [only] => return Ok(only),
        [] if was_dropped => {
            "it was dropped as collinear with earlier columns, so write the formula without the \
 redundancy, as I(a + b) gives two columns one coefficient"
                .into()
        }
        [first, ..] => format!("name its part too, as in `{}`", names[first]),
        [] => match nearest(&wanted, names.iter().map(String::as_str)) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!(
                "the coefficients are {}; one that is not a plain name goes in backticks",
                listed(&names)
            ),
        },
    };
    Err(name
        .error(ErrorKind::Unknown, format!("the model has no coefficient `{wanted}`; {advice}"))
        .into())
}

fn parse_one(expr: &Expr, fit: &Fit, dimension: usize) -> Result<(Constraint, Vec<usize>)> {
    let not_a_constraint =
        || expr.error(ErrorKind::Usage, "a constraint is two sides with =, >= or <= between them");
    let ExprKind::Binary(relation, left, right) = &expr.unwrapped().kind else {
        return Err(not_a_constraint().into());
    };
    let (below, above) = match relation {
        BinaryOp::Assign | BinaryOp::Equal => (0.0, 0.0),
        BinaryOp::GreaterEqual | BinaryOp::Greater => (0.0, f64::INFINITY),
        BinaryOp::LessEqual | BinaryOp::Less => (f64::NEG_INFINITY, 0.0),
        _ => return Err(not_a_constraint().into()),
    };
    let gap = Linear::of(left, fit)?.plus(Linear::of(right, fit)?.times(-1.0));
    let (mut weights, mut constant) = (vec![0.0; dimension], gap.constant);
    for &(place, multiple) in &gap.terms {
        let estimand = &fit.coefficients[place].estimand;
        estimand.weights.iter().for_each(|&(index, weight)| weights[index] += multiple * weight);
        constant += multiple * estimand.constant;
    }
    if weights.iter().all(|weight| *weight == 0.0)
        || !weights.iter().chain([&constant]).all(|x| x.is_finite())
    {
        return Err(expr
            .error(ErrorKind::Usage, "a constraint needs a coefficient, and finite numbers")
            .into());
    }
    let mut named: Vec<usize> = gap.terms.iter().map(|&(place, _)| place).collect();
    named.sort_unstable();
    named.dedup();
    Ok((Constraint { weights, lower: below - constant, upper: above - constant }, named))
}

/// A constant plus multiples of coefficients.
#[derive(Default)]
struct Linear {
    constant: f64,
    terms: Vec<(usize, f64)>,
}

impl Linear {
    fn of(expr: &Expr, fit: &Fit) -> Result<Self> {
        let of = |expr| Self::of(expr, fit);
        let nonlinear = || {
            let message = "this is not linear in the coefficients; a term that is not a plain name goes in backticks";
            Error::from(expr.error(ErrorKind::Usage, message))
        };
        match &expr.kind {
            ExprKind::Number(constant) => Ok(Self { constant: *constant, terms: Vec::new() }),
            ExprKind::Name(_) => {
                let place = find_coefficient(expr, fit)?;
                let linear = fit.coefficients[place].estimand.transform == Transform::Identity;
                linear
                    .then(|| Self { constant: 0.0, terms: vec![(place, 1.0)] })
                    .ok_or_else(nonlinear)
            }
            ExprKind::Paren(inner) | ExprKind::Unary(UnaryOp::Plus, inner) => of(inner),
            ExprKind::Unary(UnaryOp::Minus, inner) => Ok(of(inner)?.times(-1.0)),
            ExprKind::Sum(operands) => {
                operands.iter().try_fold(Self::default(), |sum, (sign, operand)| {
                    Ok(sum.plus(of(operand)?.times(if *sign == Sign::Plus { 1.0 } else { -1.0 })))
                })
            }
            ExprKind::Binary(operator, left, right) => match (operator, of(left)?, of(right)?) {
                (BinaryOp::Multiply, left, right) if left.terms.is_empty() => {
                    Ok(right.times(left.constant))
                }
                (BinaryOp::Multiply, left, right) if right.terms.is_empty() => {
                    Ok(left.times(right.constant))
                }
                (BinaryOp::Divide, left, right) if right.terms.is_empty() => {
                    Ok(left.times(1.0 / right.constant))
                }
                (BinaryOp::Power, left, right)
                    if left.terms.is_empty() && right.terms.is_empty() =>
                {
                    Ok(Self { constant: left.constant.powf(right.constant), ..left })
                }
                _ => Err(nonlinear()),
            },
            _ => Err(nonlinear()),
        }
    }

    fn times(mut self, factor: f64) -> Self {
        self.terms.iter_mut().for_each(|(_, multiple)| *multiple *= factor);
        Self { constant: self.constant * factor, ..self }
    }

    fn plus(mut self, other: Self) -> Self {
        self.terms.extend(other.terms);
        Self { constant: self.constant + other.constant, ..self }
    }
}
