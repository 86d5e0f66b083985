//! The compiled derivatives against finite differences, and values against closed forms.

use loglik_distributions::Named;
use loglik_linalg::Pass;
use loglik_optim::{Objective, Order, check_derivatives};
use loglik_table::{Column, Table};

use super::compiler::Summand;
use super::language::{Meaning, Names};
use super::objective::Total;
use super::terms::{Pairs, Terms};
use super::{CustomModel, CustomSpec};

const THETA: [f64; 3] = [0.3, 0.6, 1.7];

/// More than one block of rows: `x` is within (0, 1), `k` is a count, and `g` a group.
fn table(rows: usize) -> Table {
    let column = |value: fn(f64) -> f64| {
        Column::from(loglik_blocks::Buffer::from_fn(rows, |row| value(row as f64)))
    };
    let columns = [
        ("x", column(|row| 0.05 + 0.9 * (0.618 * row).fract())),
        ("k", column(|row| row % 4.0)),
        ("g", column(|row| (row * row) % 11.0)),
    ];
    Table::new(columns).unwrap()
}

struct Compiled {
    summand: Summand,
    terms: Terms,
}

impl Compiled {
    /// The sum of `text`, whose parameters are a, b and c.
    fn new(text: &str, pairs: bool, table: &Table) -> Self {
        let spec = CustomSpec { pairs: pairs.then(|| "g".into()), ..CustomSpec::new(text) };
        let parameters = ["a", "b", "c"].map(String::from);
        let names = Names::new(&spec, &parameters, table.names()).unwrap();
        let mut meaning = Meaning::new(&names, None).unwrap();
        let (_, mut terms) =
            CustomModel::learn(&spec, &parameters, None, &names, &meaning, table).unwrap();
        terms.pairs = pairs.then(|| Pairs::new("g", &table.factor("g").unwrap()).unwrap());
        terms.store(&mut meaning.graph, &[meaning.loglik]);
        Self { summand: Summand::new(&mut meaning.graph, meaning.loglik).unwrap(), terms }
    }

    fn total(&self) -> Total<'_> {
        let (summand, terms, pass) = (&self.summand, &self.terms, Pass::over(self.terms.count()));
        Total { dimension: 3, summand, terms, frequency: None, bonus: None, profiled: None, pass }
    }

    #[track_caller]
    fn check(&self, text: &str, value: f64) {
        let found = self.total().evaluate(&THETA, Order::Value).value;
        assert!((found - value).abs() <= 1e-12 * value.abs(), "{text}: {found} is not {value}");
        let discrepancy = check_derivatives(&self.total(), &THETA);
        assert!(discrepancy.largest() < 1e-5, "{text}: {discrepancy:?}");
    }
}

fn rows(table: &Table) -> Vec<[f64; 3]> {
    let value = |j: usize, row: usize| table.columns()[j].numbers().unwrap().values()[row];
    (0..table.rows()).map(|row| [0, 1, 2].map(|j| value(j, row))).collect()
}

/// Checks the sum of `text` against that of `direct`, a function of x and k.
#[track_caller]
fn check(text: &str, count: usize, direct: impl Fn(f64, f64) -> f64) {
    let table = table(count);
    let value = rows(&table).iter().map(|&[x, k, _]| direct(x, k)).sum();
    Compiled::new(text, false, &table).check(text, value);
}

#[test]
fn functions_of_one_number() {
    let [a, b, c] = THETA;
    type Function = fn(f64) -> f64;
    let functions: &[(&str, Function)] = &[
        ("exp", f64::exp),
        ("log", f64::ln),
        ("log2", f64::log2),
        ("log10", f64::log10),
        ("log1p", f64::ln_1p),
        ("expm1", f64::exp_m1),
        ("sqrt", f64::sqrt),
        ("abs", f64::abs),
        ("sin", f64::sin),
        ("cos", f64::cos),
        ("tan", f64::tan),
        ("asin", f64::asin),
        ("acos", f64::acos),
        ("atan", f64::atan),
        ("sinh", f64::sinh),
        ("cosh", f64::cosh),
        ("tanh", f64::tanh),
        ("asinh", f64::asinh),
        ("atanh", f64::atanh),
        ("ceiling", f64::ceil),
        ("plogis", |x| 1.0 / (1.0 + (-x).exp())),
        ("qlogis", |p| (p / (1.0 - p)).ln()),
    ];
    for (name, function) in functions {
        check(&format!("c^2 * {name}(a + b * x)"), 9, |x, _| c * c * function(a + b * x));
    }
    check("acosh(c + a * x) + tanh(-b) * asinh(-c)", 9, |x, _| {
        (c + a * x).acosh() + (-b).tanh() * (-c).asinh()
    });
    check("gamma(c + 2) / gamma(c) + choose(a + 2, 2) + beta(b, 1)", 1, |_, _| {
        c * (c + 1.0) + (a + 2.0) * (a + 1.0) / 2.0 + 1.0 / b
    });
}

#[test]
fn operators_and_shared_parameters() {
    let [a, b, c] = THETA;
    check("(a + b * x) * (a - c * k) / (c + a * x)^3", 600, |x, k| {
        (a + b * x) * (a - c * k) / (c + a * x).powi(3)
    });
    check("(k / c)^b + (x * a)^(c * x) + b^-2.5", 300, |x, k| {
        (k / c).powf(b) + (x * a).powf(c * x) + b.powf(-2.5)
    });
    check("ifelse(k > 0 & !(x >= 0.5) | k %% 3 == 2, log(a * k), -b^2) * c", 300, |x, k| {
        c * if (k > 0.0 && x < 0.5) || k == 2.0 { (a * k).ln() } else { -b * b }
    });
    check("pmax(a, b * x)^2 + pmin(c, k, 2.5)^2 + b * (k %in% c(1, 3))", 20, |x, k| {
        a.max(b * x).powi(2) + c.min(k).powi(2) + b * (k % 2.0)
    });
}

#[test]
fn logarithms_keep_their_digits_in_the_tails() {
    let [a, b, c] = THETA;
    check("log(1 - plogis(900 * a + b * x))", 9, |x, _| -(900.0 * a + b * x));
    check("log(1 - 1 / (1 + exp(-200 * c - b * x)))", 9, |x, _| -(200.0 * c + b * x));
    check("0 ~ bernoulli(exp(500 * c) / (1 + exp(500 * c)))", 1, |_, _| -500.0 * c);
    check("log(1 - exp(-exp(a - 100 * b)))", 1, |_, _| a - 100.0 * b);
    check("log(a * dexp(x + 900, b) + (1 - a) * dexp(x + 900, c))", 9, |x, _| {
        (a * b).ln() - b * (x + 900.0)
    });
    check("log(plogis(100 * b + a) - plogis(100 * b))", 1, |_, _| {
        (-(-a).exp_m1()).ln() - 100.0 * b
    });
    check("log(a * exp(b * x) - exp(-c) / 10 + k)", 9, |x, k| {
        (a * (b * x).exp() - (-c).exp() / 10.0 + k).ln()
    });
}

#[test]
fn every_distribution_has_its_density_tails_and_quantile() {
    let [a, b, c] = THETA;
    for &law in Named::ALL {
        let (texts, values) = match law {
            Named::Binomial => (["5", "a * x + b / 2", ""], [5.0, f64::NAN, 0.0]),
            Named::Uniform => (["-a", "c", ""], [-a, c, 0.0]),
            Named::Bernoulli | Named::Geometric => {
                (["plogis(a)", "", ""], [1.0 / (1.0 + (-a).exp()), 0.0, 0.0])
            }
            _ => (["c", "b", "a"], [c, b, a]),
        };
        let values =
            |x: f64| values.map(|value| if value.is_nan() { a * x + b / 2.0 } else { value });
        let named =
            law.arguments().iter().zip(texts).map(|(x, text)| format!("{} = {text}", x.name));
        let (arguments, (long, short)) = (named.collect::<Vec<_>>().join(", "), law.names());
        let y = if law.is_discrete() { "k %% 2" } else { "x" };
        let at = |x: f64, k: f64| if law.is_discrete() { k % 2.0 } else { x };
        check(&format!("{y} ~ {long}({arguments})"), 8, |x, k| {
            law.log_density(at(x, k), &values(x))
        });
        check(&format!("p{short}({y}, {arguments}, lower.tail = FALSE)"), 8, |x, k| {
            law.log_tails(at(x, k), &values(x)).upper.exp()
        });
        if !law.is_discrete() {
            let text = format!("q{short}(p{short}(b * x, {arguments}), {arguments})^2 - a^2 - c^2");
            check(&text, 3, |x, _| (b * x).powi(2) - a * a - c * c);
        }
    }
}

#[test]
fn pairs_are_those_within_groups_in_the_order_of_their_rows() {
    let ([a, b, c], table) = (THETA, table(90));
    let (text, rows) = ("exp(a * x.1 - b * k.2) + c^2 * (k.1 == k.2) + (k.2 %in% 1)", rows(&table));
    let term = |(one, other): (&[f64; 3], &[f64; 3])| {
        (a * one[0] - b * other[1]).exp()
            + c * c * f64::from(one[1] == other[1])
            + f64::from(other[1] == 1.0)
    };
    let all = rows
        .iter()
        .enumerate()
        .flat_map(|(i, one)| rows[i + 1..].iter().map(move |other| (one, other)));
    let value = all.filter(|(one, other)| one[2] == other[2]).map(term).sum();
    Compiled::new(text, true, &table).check(text, value);
}
