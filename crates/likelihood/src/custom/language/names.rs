//! The parsed texts of a custom likelihood, and what each name in them stands for.

use foldhash::HashMap;
use loglik_formula::{BinaryOp, ErrorKind, Expr, ExprKind};
use loglik_table::nearest;

use super::Side;
use crate::custom::CustomSpec;
use crate::{Error, Result};

/// Their information matrix is dense.
const MOST_PARAMETERS: usize = 1_000;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Referent {
    Parameter(usize),
    /// The `--let` at this place.
    Definition(usize),
    /// A column, of one row of the pair if there are pairs.
    Column(String, Option<Side>),
    Pi,
}

#[derive(Clone, Debug)]
pub(crate) struct Names {
    pub expression: Expr,
    pub definitions: Vec<Expr>,
    pub penalty: Option<Expr>,
    /// The columns that the texts name, in order.
    pub columns: Vec<String>,
    referents: HashMap<String, Referent>,
}

impl Names {
    /// Parses `spec` for data with the columns `available`, refusing a name that means nothing or
    /// two things.
    pub(crate) fn new(
        spec: &CustomSpec,
        parameters: &[String],
        available: &[String],
    ) -> Result<Names> {
        let mut names = Names {
            expression: Expr::parse(&spec.expression)?,
            definitions: Vec::new(),
            penalty: spec.subtract.as_deref().map(Expr::parse).transpose()?,
            columns: Vec::new(),
            referents: HashMap::default(),
        };
        if parameters.len() > MOST_PARAMETERS {
            return Err(Error::Limit(format!(
                "`custom` takes at most {MOST_PARAMETERS} parameters; use `fit` for a larger model"
            )));
        }
        let scope = Scope { available, paired: spec.pairs.is_some() };
        for (index, name) in parameters.iter().enumerate() {
            names.declare(name, Referent::Parameter(index), "--start", &scope)?;
        }
        for text in &spec.lets {
            let whole = Expr::parse(text)?;
            let (name, value) = match &whole.kind {
                ExprKind::Binary(BinaryOp::Assign, name, value) => name.as_name().zip(Some(value)),
                _ => None,
            }
            .ok_or_else(|| {
                whole.error(ErrorKind::Usage, "--let takes a name and its value: 'mu = a + b * x'")
            })?;
            names.resolve(value, &scope)?;
            names.declare(name, Referent::Definition(names.definitions.len()), "--let", &scope)?;
            names.definitions.push((**value).clone());
        }
        for text in [names.expression.clone()].iter().chain(&names.penalty.clone()) {
            names.resolve(text, &scope)?;
        }
        Ok(names)
    }

    /// An expression without parameters, in which only `column` and `pi` have a meaning.
    pub(super) fn of_one_column(expression: &Expr, column: &str) -> Names {
        let own = (column.to_owned(), Referent::Column(column.to_owned(), None));
        Names {
            expression: expression.clone(),
            definitions: Vec::new(),
            penalty: None,
            columns: vec![column.to_owned()],
            referents: [own, ("pi".to_owned(), Referent::Pi)].into_iter().collect(),
        }
    }

    pub(crate) fn referent(&self, name: &str) -> Option<&Referent> {
        self.referents.get(name)
    }

    fn declare(&mut self, name: &str, referent: Referent, flag: &str, scope: &Scope) -> Result<()> {
        let taken = match self.referents.insert(name.to_owned(), referent) {
            _ if scope.column(name).is_some() => "is a column of the data",
            Some(_) => "already has a meaning",
            None => return Ok(()),
        };
        Err(Error::Refused(format!("`{name}` in {flag} {taken}; give it another name")))
    }

    fn resolve(&mut self, text: &Expr, scope: &Scope) -> Result<()> {
        let mut uses = Vec::new();
        text.walk(&mut |part| uses.extend(part.as_name().zip(Some(part))));
        for (name, place) in uses {
            if self.referents.contains_key(name) {
                continue;
            }
            let referent = match scope.column(name) {
                Some((column, side)) => {
                    self.columns.extend((!self.columns.contains(&column)).then(|| column.clone()));
                    Referent::Column(column, side)
                }
                None if name == "pi" => Referent::Pi,
                None => {
                    return Err(place.error(ErrorKind::Unknown, self.unknown(name, scope)).into());
                }
            };
            self.referents.insert(name.to_owned(), referent);
        }
        Ok(())
    }

    fn unknown(&self, name: &str, scope: &Scope) -> String {
        if scope.paired && scope.available.iter().any(|column| column == name) {
            return format!("with --pairs, say which row of the pair: `{name}.1` or `{name}.2`");
        }
        let mut known: Vec<&str> = self.referents.keys().map(String::as_str).collect();
        known.sort_unstable();
        let near = nearest(name, scope.available.iter().map(String::as_str).chain(known));
        let guess = near.map(|near| format!("did you mean `{near}`? If not, ")).unwrap_or_default();
        format!(
            "`{name}` is not a column, a parameter or an earlier --let; {guess}give its starting \
             value, as in --start {name}=1"
        )
    }
}

struct Scope<'a> {
    available: &'a [String],
    paired: bool,
}

impl Scope<'_> {
    fn column(&self, name: &str) -> Option<(String, Option<Side>)> {
        let (column, side) = match name.rsplit_once('.') {
            _ if !self.paired => (name, None),
            Some((column, "1")) => (column, Some(Side::First)),
            Some((column, "2")) => (column, Some(Side::Second)),
            _ => return None,
        };
        self.available.iter().find(|known| *known == column).map(|known| (known.clone(), side))
    }
}
