//! A regression with its rows: what every method starts from.

use std::borrow::Cow;
use std::sync::Arc;

use loglik_families::{Dispersion, Family, FamilySpec, Link, Role};
use loglik_formula::{DesignSpec, Encoded, Formula};
use loglik_linalg::{Basis, Design};

use loglik_table::Table;

use crate::regression::build_family;
use crate::{
    Criterion, Error, Fit, Formulas, Frame, Likelihood, Method, Observed, Part, Predictors,
    Regression, ResponseSpec, Result,
};

/// The information matrix of this many coefficients takes 800 MB.
const MOST_COEFFICIENTS: usize = 10_000;

/// The fixed effects of a model over the rows that it uses. Cloning copies no column.
#[derive(Clone, Debug)]
pub struct Problem {
    /// What was learnt from the rows.
    pub regression: Regression,
    /// The rows.
    pub frame: Frame,
    /// The family.
    pub family: Arc<dyn Family>,
    /// The responses and their prior weights.
    pub observed: Observed,
    /// The columns of each of the regression's parts, as the formulas give them.
    pub encoded: Vec<Encoded>,
    /// The family's linear predictors.
    pub predictors: Predictors,
}

impl Problem {
    /// Chooses the rows of `table`, learns the designs and checks the response.
    pub fn new(formulas: &Formulas, table: &Table) -> Result<Self> {
        let problem = Self::with_basis(formulas, table, &|design, _| learn_basis(design))?;
        check_width(problem.predictors.dimension())?;
        Ok(problem)
    }

    /// The same with the caller's coordinates for the mean, as a penalty needs.
    pub fn with_basis(
        formulas: &Formulas,
        table: &Table,
        basis: &dyn Fn(&Design, &Frame) -> Result<Basis>,
    ) -> Result<Self> {
        let written = formulas
            .mean
            .response
            .as_ref()
            .ok_or_else(|| Error::Refused("the formula has no response".into()))?;
        let mut frame = formulas.frame(table)?;
        let response = ResponseSpec::learn(written, formulas.family.kind, &frame.table)?;
        let mut observed = response.observe(&frame.table, frame.weights.as_ref())?;
        if let (ResponseSpec::Trials(..), Some(trials)) = (&response, &observed.weight) {
            frame = frame.without_zeros(trials)?;
            observed = response.observe(&frame.table, frame.weights.as_ref())?;
        }
        let levels =
            if formulas.family.kind.is_categorical() { response.levels().len() } else { 0 };
        let spec = FamilySpec { levels, ..formulas.family.clone() };
        let family = build_family(&spec, &formulas.assumption)?;
        response.check(&observed, family.as_ref(), &frame.table)?;

        let mut encoded = Vec::new();
        let mut learn = |formula: &Formula, role: Role| {
            let identified = family
                .predictors()
                .iter()
                .all(|predictor| predictor.role != role || predictor.intercept);
            // Without an intercept of its own, a part is still coded, and judged for rank, beside one.
            let mut terms = Cow::Borrowed(&formula.fixed);
            if !identified && !terms.intercept {
                terms.to_mut().intercept = true;
            }
            let (design, columns) =
                DesignSpec::learn_with_smooths(&terms, &formula.smooths, &frame.table)?;
            let basis = if role == Role::Mean {
                basis(&columns.design, &frame)?
            } else {
                learn_basis(&columns.design)?
            };
            let basis =
                if identified { basis } else { basis.without_intercept(role == Role::Mean) };
            if role == Role::Scale && !identified && basis.width() == 0 && columns.offset.is_none()
            {
                return Err(constant_latent_scale());
            }
            encoded.push(columns);
            Ok(Part { design, basis })
        };
        let regression = Regression {
            mean: learn(&formulas.mean, Role::Mean)?,
            scale: formulas
                .scale
                .as_ref()
                .map(|formula| learn(formula, Role::Scale))
                .transpose()?,
            zero: formulas.zero.as_ref().map(|formula| learn(formula, Role::Zero)).transpose()?,
            family: spec,
            assumption: formulas.assumption.clone(),
            response,
            weights: formulas.rows.weights.clone(),
        };
        let predictors = regression.predictors(family.as_ref(), &encoded);
        Ok(Self { regression, frame, family, observed, encoded, predictors })
    }

    /// Whether the response is normal and uncensored, with a linear mean and one variance.
    pub fn is_linear(&self) -> bool {
        is_linear(self.family.as_ref()) && self.regression.scale.is_none()
    }

    /// Whether the mean minimises a deviance, whatever the dispersion is.
    pub(crate) fn has_least_squares(&self) -> bool {
        self.family.properties().dispersion.is_some() && self.regression.scale.is_none()
    }

    /// The likelihood of the rows taken as independent.
    pub fn likelihood(&self) -> Likelihood<'_> {
        Likelihood::new(
            self.family.as_ref(),
            &self.predictors,
            self.observed.rows(),
            self.frame.frequency.as_deref(),
        )
    }

    /// A fit that lists the regression's coefficients, parameters and notes, for a method to complete.
    pub fn blank_fit(&self, method: Method) -> Fit {
        let mut fit = Fit::new(method, Vec::new(), Criterion::Equations, self.frame.sample());
        (fit.coefficients, fit.parameters) = self.regression.estimands(self.family.as_ref());
        self.regression.describe(&mut fit);
        fit.notes.extend(self.frame.note());
        fit
    }
}

impl Formulas {
    /// Whether the whole distribution would be [linear](Problem::is_linear), before any row is read.
    pub fn is_linear(&self) -> bool {
        self.scale.is_none() && self.family.build().is_ok_and(|family| is_linear(family.as_ref()))
    }
}

fn is_linear(family: &dyn Family) -> bool {
    family.properties().dispersion == Some(Dispersion::Sigma) && family.link() == Link::Identity
}

fn learn_basis(design: &Design) -> Result<Basis> {
    check_width(design.width).map(|()| Basis::learn(design))
}

fn check_width(coefficients: usize) -> Result<()> {
    if coefficients <= MOST_COEFFICIENTS {
        return Ok(());
    }
    Err(Error::Limit(format!(
        "the model has {coefficients} coefficients, and the limit is {MOST_COEFFICIENTS}; make a factor of many \
         levels a random effect, as in (1 | id), or use --penalty lasso"
    )))
}

fn constant_latent_scale() -> Error {
    Error::Refused(
        "a constant latent scale is not identified, since multiplying it and every coefficient by the same number \
         changes no probability; give --scale a column that varies, as in --scale '~ z'"
            .into(),
    )
}
