//! A model as the user states it.

use std::borrow::Cow;

use foldhash::HashSet;
use loglik_correlation::Dependence;
use loglik_families::{FamilySpec, Kind, Link};
use loglik_formula::Expr;
use loglik_inference::Refinement;
use loglik_likelihood::{Assumption, CustomSpec, Formulas, Method, RegressionSpec, Settings};
use loglik_mixed::linear::Ddf;
use loglik_penalized::Penalty;
use loglik_table::{ReadOptions, Selection, Source, Table};
use serde::{Deserialize, Serialize};

use crate::methods::Estimated;
use crate::used_rows::UsedRows;
use crate::{Error, Fitted, Result, methods};

/// A model and how to fit it. Start from [`Spec::new`] and set what differs from the defaults.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Spec {
    /// The formulas, the family and the rows.
    pub regression: RegressionSpec,
    /// A likelihood that the user writes, in place of the formulas and the family.
    pub custom: Option<CustomSpec>,
    /// The correlation of rows within groups or in space.
    pub dependence: Option<Dependence>,
    /// The likelihood; by default the usual one for the model.
    pub method: Option<Method>,
    /// Under [`Method::Quasi`], the variance as a function of `mu`, in place of the family's.
    pub variance: Option<String>,
    /// A penalty on the coefficients.
    pub penalty: Option<Penalty>,
    /// The quadrature points of a generalised mixed model; by default enough to be accurate.
    pub quadrature: Option<usize>,
    /// Whether the fit lists the predicted random effects.
    pub effects: bool,
    /// The degrees of freedom of a linear mixed model; by default Satterthwaite's under REML.
    pub ddf: Option<Ddf>,
    /// The solver, the covariance, constraints and starts.
    pub settings: Settings,
    /// Profile or bootstrap intervals, and the correction of bias.
    pub refinement: Refinement,
    /// The spellings of a missing value in the model's data, if they are not the usual ones. They
    /// are saved with the model, so that other files can be read in the same way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub na: Option<Vec<String>>,
}

impl Spec {
    /// The normal regression of `formula`.
    pub fn new(formula: impl Into<String>) -> Self {
        Self { regression: RegressionSpec::new(formula, FamilySpec::default()), ..Self::default() }
    }

    /// A likelihood that the user writes. Its parameters are those given a [`start`](Self::start).
    ///
    /// ```
    /// use loglik::{CustomSpec, Spec};
    ///
    /// let power = CustomSpec::new("mpg ~ normal(a * wt^b, sigma)");
    /// let spec = Spec::custom(power).start([("a", 40.0), ("b", -1.0), ("sigma", 3.0)]);
    /// assert!(spec.fit_file("example:mtcars")?.fit.converged);
    /// # Ok::<(), loglik::Error>(())
    /// ```
    pub fn custom(likelihood: CustomSpec) -> Self {
        Self { custom: Some(likelihood), ..Self::default() }
    }

    /// Sets starting values, by name.
    #[must_use]
    pub fn start<'a>(mut self, values: impl IntoIterator<Item = (&'a str, f64)>) -> Self {
        self.settings.start = values.into_iter().map(|(name, x)| (name.into(), x)).collect();
        self
    }

    /// Sets the family.
    #[must_use]
    pub fn family(mut self, kind: Kind) -> Self {
        self.regression.family.kind = kind;
        self
    }

    /// Sets the link.
    #[must_use]
    pub fn link(mut self, link: Link) -> Self {
        self.regression.family.link = Some(link);
        self
    }

    /// Sets the method.
    #[must_use]
    pub fn method(mut self, method: Method) -> Self {
        self.method = Some(method);
        self
    }

    /// The columns that the model reads from data that have those `available`.
    pub fn selection(&self, available: &[String]) -> Result<Selection> {
        Ok(match &self.custom {
            Some(custom) => custom.selection(&self.regression.rows, &self.settings, available)?,
            None => self.formulas(available)?.selection(available)?,
        })
    }

    /// Fits the model to a file, to standard input (`-`) or to `example:NAME`.
    pub fn fit_file(&self, location: &str) -> Result<Fitted> {
        let options = ReadOptions { na: self.na.clone(), ..ReadOptions::default() };
        let source = Source::open(location, &options)?;
        let selection = self.selection(source.names())?;
        self.fit(&source.read(&selection)?)
    }

    /// Regresses a named response on named columns and an intercept, in place of the formula.
    /// NaN marks a missing value. The numbers are copied once.
    ///
    /// ```
    /// let (x, y) = ([0.0, 1.0, 2.0], [1.0, 2.0, 6.0]);
    /// let model = loglik::Spec::default().fit_slices(("y", &y), &[("x", &x)])?;
    /// let slope = model.fit.coefficients[1].summary.estimate;
    /// assert!(slope.is_some_and(|slope| (slope - 2.5).abs() < 1e-12));
    /// # Ok::<(), loglik::Error>(())
    /// ```
    pub fn fit_slices(
        &self,
        response: (&str, &[f64]),
        columns: &[(&str, &[f64])],
    ) -> Result<Fitted> {
        let all = std::iter::once(&response).chain(columns);
        let table = Table::new(all.map(|&(name, values)| (name, values.into())))?;
        let mut spec = self.clone();
        let terms = if columns.is_empty() { "1" } else { "." };
        spec.regression.formula = format!("{} ~ {terms}", Expr::column(response.0));
        spec.fit(&table)
    }

    /// Fits the model to a table. An estimate that does not exist is no error: see
    /// [`Fit::failure`](crate::Fit::failure).
    pub fn fit(&self, table: &Table) -> Result<Fitted> {
        self.settings.check()?;
        let (Estimated { mut fit, structure, estimator }, read) = methods::estimate(self, table)?;
        let (model, seed) = (structure.model(), self.settings.seed);
        self.refinement.apply(&mut fit, model, estimator.as_ref(), seed)?;
        let rows = UsedRows::fresh(read, estimator.frame().clone());
        Ok(Fitted { spec: self.clone(), structure, fit, rows })
    }

    /// The columns of `table`, and any of its source that a formula names only to remove them.
    pub(crate) fn names_in<'a>(&self, table: &'a Table) -> Cow<'a, [String]> {
        let mut names = Cow::Borrowed(table.names());
        if table.unread().is_empty() {
            return names;
        }
        let RegressionSpec { formula, scale, zero, hurdle, .. } = &self.regression;
        let texts = std::iter::once(formula).chain(scale).chain(zero).chain(hurdle);
        let mut removed: HashSet<&str> = HashSet::default();
        let trees: Vec<Expr> = texts.filter_map(|text| Expr::parse(text).ok()).collect();
        for tree in &trees {
            tree.walk(&mut |part| removed.extend(part.as_name().filter(|x| !table.has_column(x))));
        }
        for name in table.unread().iter().filter(|name| removed.contains(name.as_str())) {
            names.to_mut().push(name.clone());
        }
        names
    }

    pub(crate) fn formulas(&self, available: &[String]) -> Result<Formulas> {
        self.dependence
            .iter()
            .try_for_each(Dependence::check)
            .map_err(loglik_likelihood::Error::from)?;
        let mut further = self.dependence.as_ref().map(Dependence::columns).unwrap_or_default();
        if let Some(Penalty::Net(options)) = &self.penalty {
            further.labels.extend(options.fold_column.clone());
        }
        let mut formulas = self.regression.parse_with(available, further)?;
        formulas.assumption = match (self.method, &self.variance) {
            (Some(Method::Quasi), Some(variance)) => {
                Assumption::UserVariance(Expr::parse(variance)?)
            }
            (Some(Method::Quasi), None) => Assumption::Variance,
            (_, Some(_)) => {
                return Err(Error::refused(
                    "--variance states no distribution, so it needs --method quasi",
                ));
            }
            (_, None) => Assumption::Distribution,
        };
        Ok(formulas)
    }
}
