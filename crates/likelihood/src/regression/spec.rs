//! A regression as the user states it, and the same with its formulas parsed.

use loglik_families::{Censoring, FamilySpec, ZeroPart};
use loglik_formula::{Expr, Formula, Response};
use loglik_table::{Selection, Table};
use serde::{Deserialize, Serialize};

use crate::{Error, Frame, Result, RowChoice};

/// A response, its family, and a formula for each part that is modelled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RegressionSpec {
    /// The formula of the mean, such as `y ~ x + group`.
    pub formula: String,
    /// The family, its link, a fixed power and any censoring limits. The rest of it follows from
    /// the formulas and the data.
    pub family: FamilySpec,
    /// A one-sided formula for the family's own parameter.
    pub scale: Option<String>,
    /// A one-sided formula for the chance of an excess zero.
    pub zero: Option<String>,
    /// A one-sided formula for the chance of a positive response.
    pub hurdle: Option<String>,
    /// Which rows count, and how much.
    pub rows: RowChoice,
}

/// How much of a family is assumed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Assumption {
    /// The whole distribution.
    #[default]
    Distribution,
    /// Only the mean and the family's variance function.
    Variance,
    /// Only the mean, and a variance that is this function of `mu`.
    UserVariance(Expr),
}

/// A [`RegressionSpec`] whose formulas are parsed and checked against the data's column names.
#[derive(Clone, Debug)]
pub struct Formulas {
    /// The formula of the mean, with its response, random terms and smooths.
    pub mean: Formula,
    /// The formula of the scale.
    pub scale: Option<Formula>,
    /// The formula of the zero or hurdle part.
    pub zero: Option<Formula>,
    /// The family with its wrappers, but not yet its levels.
    pub family: FamilySpec,
    /// How much of the family is assumed.
    pub assumption: Assumption,
    /// Which rows count, and how much.
    pub rows: RowChoice,
    /// Further columns that a method needs in every row, such as groups and times.
    pub further: Selection,
}

impl RegressionSpec {
    /// The regression of `formula` under `family`, on every row.
    pub fn new(formula: impl Into<String>, family: FamilySpec) -> Self {
        Self { formula: formula.into(), family, ..Self::default() }
    }

    /// Parses the formulas, for data with these column names.
    pub fn parse(&self, names: &[String]) -> Result<Formulas> {
        self.parse_with(names, Selection::default())
    }

    /// The same for a method that needs `further` columns in every row, such as groups and times.
    /// A dot stands for none of them, nor for the weights, frequencies or clusters.
    pub fn parse_with(&self, names: &[String], further: Selection) -> Result<Formulas> {
        let rows = self.rows.weights.iter().chain(&self.rows.frequency).chain(&self.rows.clusters);
        let mut reserved: Vec<String> =
            rows.chain(&further.columns).chain(&further.labels).cloned().collect();
        let mean = expand(&self.formula, names, &reserved)?;
        let Some(response) = &mean.response else {
            return Err(Error::Refused(format!(
                "the formula needs a response before the ~, as in y {}",
                self.formula
            )));
        };
        reserved.extend(response.expressions().into_iter().flat_map(Expr::names).map(String::from));
        let part = |flag: &str, text: &Option<String>| {
            text.as_deref().map(|text| one_sided(flag, text, names, &reserved)).transpose()
        };
        let (scale, zero, hurdle) = (
            part("--scale", &self.scale)?,
            part("--zero", &self.zero)?,
            part("--hurdle", &self.hurdle)?,
        );

        let mut family = FamilySpec { scale: scale.is_some(), ..self.family.clone() };
        family.zero = match (&zero, &hurdle) {
            (Some(_), Some(_)) => {
                return Err(Error::Refused(
                    "--zero and --hurdle are two models of the same zeros; use one".into(),
                ));
            }
            (Some(_), None) => Some(ZeroPart::Inflated),
            (None, Some(_)) => Some(ZeroPart::Hurdle),
            (None, None) => None,
        };
        if matches!(response, Response::Surv { .. } | Response::Interval { .. }) {
            if matches!(family.censoring, Censoring::Limits { .. }) {
                return Err(Error::Refused("Surv() says itself which rows are censored; leave out --censor-below and --censor-above".into()));
            }
            family.censoring = Censoring::Intervals;
        }
        let (assumption, rows) = (Assumption::Distribution, self.rows.clone());
        Ok(Formulas { mean, scale, zero: zero.or(hurdle), family, assumption, rows, further })
    }
}

fn expand(text: &str, names: &[String], reserved: &[String]) -> Result<Formula> {
    Ok(Formula::parse(text)?.expand_without(names, reserved)?)
}

fn one_sided(flag: &str, text: &str, names: &[String], reserved: &[String]) -> Result<Formula> {
    let text = if text.contains('~') { text.to_owned() } else { format!("~ {text}") };
    let formula = expand(&text, names, reserved)?;
    if formula.response.is_some() || !formula.random.is_empty() {
        return Err(Error::Refused(format!(
            "{flag} takes a one-sided formula without random terms, as in {flag} '~ x'"
        )));
    }
    Ok(formula)
}

impl Formulas {
    fn all(&self) -> impl Iterator<Item = &Formula> {
        std::iter::once(&self.mean).chain(&self.scale).chain(&self.zero)
    }

    /// Whether any formula has a smooth term.
    pub fn has_smooths(&self) -> bool {
        self.all().any(|formula| !formula.smooths.is_empty())
    }

    fn model_columns(&self) -> Vec<String> {
        let further = self.further.columns.iter().chain(&self.further.labels).cloned();
        self.all().flat_map(Formula::columns).chain(further).collect()
    }

    /// The columns to read from data that have those `available`.
    pub fn selection(&self, available: &[String]) -> Result<Selection> {
        let Selection { mut columns, mut labels } = self.rows.selection(available)?;
        columns.extend(self.model_columns());
        labels.extend(
            self.all().flat_map(Formula::label_columns).chain(self.further.labels.iter().cloned()),
        );
        Ok(Selection { columns, labels })
    }

    /// The rows of `table` that the model can use.
    pub fn frame(&self, table: &Table) -> Result<Frame> {
        let further = self.further.columns.iter().chain(&self.further.labels);
        let further: Vec<Expr> = further
            .map(|name| table.column(name).map(|_| Expr::column(name)))
            .collect::<Result<_, _>>()?;
        let others = self.all().skip(1).flat_map(Formula::expressions).chain(&further);
        Frame::new(
            table,
            &self.rows,
            || self.model_columns(),
            |table| Ok(self.mean.drop_missing(table, others)?),
        )
    }
}
