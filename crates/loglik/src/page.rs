//! The HTML page of a fitted model: which figures it gets, and from what.

use loglik_inference::ResidualOptions;
use loglik_likelihood::{Error as ModelError, RandomEffect};
use loglik_report::{Figure, Page, figures};
use loglik_table::Table;

use crate::{Error, Fitted, Result, Structure};

/// More effects than this are too many to look at.
const MOST_EFFECTS: usize = 24;
/// More profiles than this are too many to look at.
const MOST_PROFILES: usize = 12;
/// Profiles take some hundreds of fits. They are drawn unasked while the work of one, counted as
/// rows times squared parameters, is below this.
const CHEAP_FIT: f64 = 2e6;
/// About the number of quadrature points for each random effect.
const NODES: f64 = 10.0;

/// What goes on a [`Page`].
#[derive(Clone, Copy, Debug)]
pub struct PageOptions {
    /// Whether to draw profile likelihoods even for a model that is slow to fit.
    pub profiles: bool,
    /// The seed of randomised quantile residuals.
    pub seed: u64,
}

impl Default for PageOptions {
    fn default() -> Self {
        Self { profiles: false, seed: ResidualOptions::default().seed }
    }
}

impl Fitted {
    /// The model's tables with every plot that has a meaning for it, from the rows of `table`.
    /// A model without an estimate gets only its tables and coefficients.
    ///
    /// ```
    /// use loglik::{PageOptions, Spec, Table};
    ///
    /// let cars = Table::read("example:mtcars")?;
    /// let page = Spec::new("mpg ~ wt").fit(&cars)?.page(&cars, &PageOptions::default())?;
    /// assert!(page.html(None)?.contains("Effect of wt"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn page(&self, table: &Table, options: &PageOptions) -> Result<Page> {
        let mut figures = [figures::coefficients(&self.fit), figures::path(&self.fit)].concat();
        let mut document = self.document();
        if self.fit.failure().is_none() {
            let cheap = self.is_cheap(table.rows() as f64);
            figures.extend(unless_refused(self.figures_of_rows(table, options.seed))?);
            figures.extend(figures::random_effects(
                &self.random_effects(table, cheap),
                self.fit.level,
            ));
            if cheap || options.profiles {
                let profiles = if options.profiles {
                    self.profiles(table, MOST_PROFILES)?
                } else {
                    unless_refused(self.profiles(table, MOST_PROFILES))?
                };
                figures.extend(figures::profiles(&profiles, self.fit.level));
            } else if self.fit.criterion.loglik().is_some() {
                document.subtitles.push(
                    "Profile likelihoods would take long, and are drawn with --profiles.".into(),
                );
            }
        }
        // The plots show these, which may have a row for each of a million groups.
        document.sections.retain(|section| section.key() != "random_effects");
        Ok(Page { document, figures })
    }

    fn figures_of_rows(&self, table: &Table, seed: u64) -> Result<Vec<Figure>> {
        // Differences do not estimate the level of the response, which each of these shows.
        if self.fit.method == crate::Method::Differences {
            return Ok(Vec::new());
        }
        let (inference, frame) = (self.inference()?, self.frame(table)?);
        let effects = inference
            .effect_curves(&frame, MOST_EFFECTS)
            .map(|all| figures::effects(&all, &self.fit));
        let residuals = self.residuals(table, &ResidualOptions { kind: None, seed });
        let calibration =
            inference.calibration(&frame).map(|classes| figures::calibration(&classes));
        let distribution = inference
            .distribution(&frame)
            .map(|one| one.iter().map(figures::distribution).collect());
        Ok([
            unless_refused(effects)?,
            unless_refused(residuals.map(|all| figures::residuals(&all, self.structure.model())))?,
            unless_refused(calibration)?,
            unless_refused(distribution)?,
        ]
        .concat())
    }

    /// A saved model has only the modes, so their errors take another fit.
    fn random_effects(&self, table: &Table, cheap: bool) -> Vec<RandomEffect> {
        let Some(effects) = self.structure.model().random_effects() else { return Vec::new() };
        let mut listing = self.clone();
        listing.spec.effects = true;
        let again = || listing.fit_again(table).ok().map(|again| again.fit.random_effects);
        match &self.fit.random_effects[..] {
            [] => cheap.then(again).flatten().unwrap_or_else(|| effects.modes()),
            listed => listed.to_vec(),
        }
    }

    fn is_cheap(&self, rows: f64) -> bool {
        let model = self.structure.model();
        let groups = self.fit.sample.groupings.iter().map(|grouping| grouping.groups as f64);
        // Crossed effects, and correlation without groups, factorise a matrix that grows with the data.
        let coupled = match model.residual_correlation() {
            Some(_) if self.fit.sample.groupings.is_empty() => rows,
            _ => groups.clone().sum::<f64>() - groups.fold(0.0, f64::max),
        };
        // Quadrature visits each row at every node, and the nodes multiply with the effects.
        let spreads =
            self.fit.parameters.iter().filter(|one| one.group.is_some() && one.with.is_none());
        let nodes = match self.structure {
            Structure::Generalised(_) => NODES.powi(spreads.count() as i32),
            _ => 1.0,
        };
        let width = self.fit.theta.len() as f64 + 5.0;
        rows * nodes * width.powi(2) + coupled.powi(3) < CHEAP_FIT
    }
}

/// A plot that has no meaning for the model is left out, while a fault in the data is an error.
fn unless_refused<T: Default>(result: Result<T, impl Into<Error>>) -> Result<T> {
    match result.map_err(Into::into) {
        Err(Error::Model(ModelError::Refused(_))) => Ok(T::default()),
        other => other,
    }
}
