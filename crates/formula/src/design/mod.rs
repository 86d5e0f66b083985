//! The frozen specification of a design: learnt once, and replayed on any rows.

mod encode;
mod inputs;
mod layout;
mod single_terms;

use std::sync::{Arc, OnceLock};

use loglik_table::{Column, Table};
use serde::{Deserialize, Serialize, Serializer};

use crate::error::{Error, ErrorKind, Result, corrupt};
use crate::eval::describe_row;
use crate::eval::value::check_room;
use crate::formula::{Product, SmoothTerm, Terms};
use crate::frozen::{Frozen, Role, Shape, Unseen, Values};
use crate::limits::MAX_COLUMNS;
use crate::smooth::Smooth;

pub use encode::Encoded;
pub use inputs::{Input, InputKind};
pub use layout::Term;
pub use single_terms::Summand;

/// What is saved of a specification. Its layout follows from this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Saved {
    intercept: bool,
    variables: Vec<Frozen>,
    terms: Vec<Product>,
    offsets: Vec<Frozen>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    smooths: Vec<Smooth>,
    inputs: Vec<Input>,
}

/// How terms become columns, with all that was learnt from the data: levels, centres and knots.
/// Cloning shares them.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Saved")]
pub struct DesignSpec {
    saved: Arc<Saved>,
    terms: Arc<Vec<Term>>,
    /// Spelt out when they are first asked for.
    names: Arc<OnceLock<Vec<String>>>,
}

/// A categorical variable of a design.
#[derive(Clone, Debug, PartialEq)]
pub struct FactorSpec<'a> {
    /// Its name, such as `factor(cyl)`.
    pub label: String,
    /// Its levels.
    pub levels: &'a [String],
    /// The level that the others are compared with, unless every level has its own columns.
    pub reference: Option<&'a str>,
}

impl PartialEq for DesignSpec {
    fn eq(&self, other: &Self) -> bool {
        self.saved == other.saved
    }
}

impl Serialize for DesignSpec {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.saved.serialize(serializer)
    }
}

impl TryFrom<Saved> for DesignSpec {
    type Error = Error;

    fn try_from(saved: Saved) -> Result<Self> {
        if let Some(empty) =
            saved.variables.iter().find(|v| v.levels().is_some_and(<[_]>::is_empty))
        {
            return Err(corrupt(empty.expr()));
        }
        saved.smooths.iter().try_for_each(Smooth::check)?;
        let terms = layout::lay_out(saved.intercept, &saved.variables, &saved.terms)?;
        let spec = Self { saved: saved.into(), terms: terms.into(), names: Arc::default() };
        if spec.width() > MAX_COLUMNS {
            let message =
                format!("the smooths take the design past {MAX_COLUMNS} columns; lower k");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Ok(spec)
    }
}

impl DesignSpec {
    /// Learns the coding from `table`, and encodes it. No row may miss a value: see
    /// [`drop_missing`](crate::drop_missing). Plain columns and codes are shared, not copied.
    pub fn learn(terms: &Terms, table: &Table) -> Result<(Self, Encoded)> {
        Self::learn_with_smooths(terms, &[], table)
    }

    /// The same with the banded columns of `smooths` after the others. Only a penalty identifies them.
    pub fn learn_with_smooths(
        terms: &Terms,
        smooths: &[SmoothTerm],
        table: &Table,
    ) -> Result<(Self, Encoded)> {
        let rows = table.rows();
        if rows == 0 {
            let message =
                "no rows are left to fit; check --where, and the columns for missing values";
            return Err(Error::new(ErrorKind::Value, message));
        }
        let (variables, mut values) = learn_variables(terms, table)?;
        let offsets = terms.offsets.iter().map(|offset| Frozen::learn_numbers(offset, table));
        let (offsets, offset_values): (Vec<Frozen>, Vec<_>) = offsets.collect::<Result<_>>()?;
        let (smooths, smooth_values): (Vec<Smooth>, Vec<_>) =
            Smooth::learn_all(smooths, table)?.into_iter().unzip();
        let smoothed = || smooths.iter().flat_map(Smooth::variables);
        for (variable, own) in smoothed().zip(smooth_values.into_iter().flatten()) {
            check_complete(variable, &own, table)?;
            values.push(own);
        }
        let inputs = inputs::describe(variables.iter().chain(smoothed()).chain(&offsets), table);
        let saved = Saved {
            intercept: terms.intercept,
            variables,
            terms: terms.terms.clone(),
            offsets,
            smooths,
            inputs,
        };
        for (offset, values) in saved.offsets.iter().zip(&offset_values) {
            check_complete(offset, &Values::Column(Column::Numeric(values.clone())), table)?;
        }
        let spec = Self::try_from(saved)?;
        let encoded = encode::encode(&spec, rows, &values, &offset_values)?;
        Ok((spec, encoded))
    }

    /// Encodes new rows as the first were, learning nothing. Refuses an unseen level.
    pub fn encode(&self, table: &Table) -> Result<Encoded> {
        self.encode_with(table, Unseen::Refuse)
    }

    /// Encodes new rows, with a choice of what an unseen level does.
    pub fn encode_with(&self, table: &Table, unseen: Unseen) -> Result<Encoded> {
        let smoothed = self.saved.smooths.iter().flat_map(Smooth::variables);
        let values =
            self.variables().iter().chain(smoothed).map(|variable| variable.replay(table, unseen));
        let offsets = self.offsets().iter().map(|offset| offset.numbers(table));
        encode::encode(
            self,
            table.rows(),
            &values.collect::<Result<Vec<_>>>()?,
            &offsets.collect::<Result<Vec<_>>>()?,
        )
    }

    /// The names of the columns, such as `(Intercept)` and `x:group[B]`. Those of smooths have none.
    pub fn names(&self) -> &[String] {
        self.names.get_or_init(|| self.spell_names().collect())
    }

    /// The same names made afresh, for a caller that keeps them.
    pub fn spell_names(&self) -> impl Iterator<Item = String> {
        let intercept = self.has_intercept().then(|| "(Intercept)".to_owned());
        let own = self.terms.iter().flat_map(|term| term.column_names(self.variables()));
        intercept.into_iter().chain(own)
    }

    fn named_width(&self) -> usize {
        self.terms.last().map_or(usize::from(self.has_intercept()), |term| term.columns.end)
    }

    /// The number of columns: the named ones, and then those of the smooths.
    pub fn width(&self) -> usize {
        self.smooths().last().map_or(self.named_width(), |(_, columns)| columns.end)
    }

    /// The smooths, each with its columns.
    pub fn smooths(&self) -> impl Iterator<Item = (&Smooth, std::ops::Range<usize>)> {
        self.saved.smooths.iter().scan(self.named_width(), |end, smooth| {
            let start = std::mem::replace(end, *end + smooth.width());
            Some((smooth, start..*end))
        })
    }

    /// Whether the first column is an intercept.
    pub fn has_intercept(&self) -> bool {
        self.saved.intercept
    }

    /// The terms, in the order of their columns. The intercept is not among them.
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// The variables that the terms are products of.
    pub fn variables(&self) -> &[Frozen] {
        &self.saved.variables
    }

    /// The offsets.
    pub fn offsets(&self) -> &[Frozen] {
        &self.saved.offsets
    }

    /// The data columns that the variables, smooths and offsets read, each once.
    pub fn inputs(&self) -> &[Input] {
        &self.saved.inputs
    }

    /// The categorical variables.
    pub fn factors(&self) -> Vec<FactorSpec<'_>> {
        let mut contrasted = vec![false; self.variables().len()];
        for (&variable, coding) in
            self.terms.iter().flat_map(|term| term.variables.iter().zip(&term.codings))
        {
            contrasted[variable] |= matches!(coding, layout::Coding::Indicators { skipped: 1, .. });
        }
        let factors =
            self.variables().iter().zip(contrasted).filter_map(|(variable, contrasted)| {
                let levels = variable.levels()?;
                let reference = levels.first().filter(|_| contrasted).map(String::as_str);
                Some(FactorSpec { label: variable.expr().to_string(), levels, reference })
            });
        factors.collect()
    }
}

fn learn_variables(terms: &Terms, table: &Table) -> Result<(Vec<Frozen>, Vec<Values>)> {
    let mut derived = 0;
    let count = terms.variables.len();
    let (mut variables, mut all) = (Vec::with_capacity(count), Vec::with_capacity(count));
    for expr in &terms.variables {
        let (variable, values) = Frozen::learn_with(expr, table, Role::Term)?;
        check_complete(&variable, &values, table)?;
        inputs::check_bare_levels(&variable, table)?;
        derived += match variable.shape {
            Shape::Matrix { width } => width,
            _ => usize::from(expr.as_name().is_none()),
        };
        check_room(expr, table.rows(), derived)?;
        variables.push(variable);
        all.push(values);
    }
    Ok((variables, all))
}

fn check_complete(variable: &Frozen, values: &Values, table: &Table) -> Result<()> {
    if matches!(values, Values::Column(column) if !column.has_missing()) {
        return Ok(());
    }
    let Some(&row) = encode::unusable_rows(table.rows(), std::slice::from_ref(values), &[]).first()
    else {
        return Ok(());
    };
    let expr = variable.expr();
    let advice = match expr.as_call() {
        Some(("cut", _)) => "add include.lowest = TRUE, or widen the breaks",
        _ => "leave such rows out with --where",
    };
    let message =
        format!("`{expr}` is missing in {}; {advice}", describe_row(table, expr, row as usize));
    Err(expr.error(ErrorKind::Value, message))
}
