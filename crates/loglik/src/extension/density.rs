//! Fits a formula with a family that the caller states as a log-density.

use loglik_families::{Censoring, Density, FamilySpec, Role};
use loglik_likelihood::{Formulas, Independent, Interval, Method, Problem, Vcov};
use loglik_report::tables::Description;
use loglik_table::Table;

use super::Estimates;
use crate::{Error, Result, Spec};

impl Spec {
    /// Fits the formula to independent rows by maximum likelihood, with `density` in place of the
    /// family. The link, a formula for the scale, the choice of rows and the settings all apply.
    pub fn fit_density<D: Density>(&self, density: D, table: &Table) -> Result<Estimates> {
        self.settings.check()?;
        let mut formulas = self.formulas(&self.names_in(table))?;
        let family = density.family(formulas.family.link);
        let has_scale = family.predictors().iter().any(|predictor| predictor.role == Role::Scale);
        if let Some(option) = self.beyond_a_density(&formulas, has_scale) {
            return Err(Error::refused(format!(
                "the density `{}` cannot be fitted with {option}; leave that out, or use a built-in family",
                D::NAME
            )));
        }
        // The normal family takes any response, so it serves to choose the rows and learn the designs.
        formulas.family = FamilySpec { scale: formulas.family.scale, ..FamilySpec::default() };
        let mut problem = Problem::new(&formulas, table)?;
        let Problem { regression, observed, frame, encoded, .. } = &problem;
        regression.response.check(observed, family.as_ref(), &frame.table)?;
        problem.predictors = regression.predictors(family.as_ref(), encoded);
        let link = family.link();
        problem.family = family;
        let (fit, _) = Independent::fit(problem, Method::Ml, &self.settings)?;
        let description = Description {
            title: format!("{} model with {link} link, by maximum likelihood", D::NAME),
            formula: self.regression.formula.clone(),
            family: Some(D::NAME.into()),
            link: Some(link.name().into()),
            choices: self.choices(None),
        };
        Ok(Estimates { description, fit })
    }

    /// The first option that needs more of a family than its log-density.
    fn beyond_a_density(&self, formulas: &Formulas, has_scale: bool) -> Option<&'static str> {
        let (family, refinement) = (&formulas.family, &self.refinement);
        let options = [
            (self.method.is_some_and(|method| method != Method::Ml), "a method other than ml"),
            (self.custom.is_some(), "a custom likelihood"),
            (self.penalty.is_some(), "a penalty"),
            (self.dependence.is_some(), "a correlation"),
            (!formulas.mean.random.is_empty(), "random effects"),
            (formulas.has_smooths(), "smooths"),
            (family.zero.is_some(), "a zero part"),
            (family.censoring != Censoring::None, "censoring"),
            (family.scale && !has_scale, "a formula for the scale, which it lacks"),
            (self.settings.vcov == Some(Vcov::Expected), "the expected information"),
            (self.settings.vcov == Some(Vcov::Bootstrap), "the bootstrap"),
            (refinement.interval != Interval::Wald, "intervals other than Wald's"),
            (refinement.bias_correct, "a correction of bias"),
        ];
        options.into_iter().find_map(|(given, name)| given.then_some(name))
    }
}
