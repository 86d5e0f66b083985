//! Additive models: smooths whose smoothness maximises the restricted likelihood.
//!
//! A penalty is a normal prior on a curve's coefficients. Integrating the coefficients out by
//! Laplace's method leaves a function of the smoothing parameters, the family's constants and the
//! covariances of any random terms, and that function is maximised.
//! Source: Wood (2017), Generalized Additive Models, 2nd ed., chapter 6.

mod existence;
mod grouped;
mod laplace;
mod objectives;
mod quasi;
mod random;
mod report;
mod rivals;
mod rows;
mod search;
mod significance;
mod space;
#[cfg(test)]
mod tests;

use loglik_families::{Dispersion, Information};
use loglik_likelihood::{
    Code, Error, Estimate, Estimator, Fit, Formulas, Frame, Method, Model, Problem, RandomEffects,
    Refit, Regression, Resampling, Result, Settings, Vcov,
};
use loglik_mixed::effects::SavedEffects;
use loglik_mixed::generalised::diagnose_pure_groups;
use loglik_table::Table;
use serde::{Deserialize, Serialize};

use grouped::Grouped;
use quasi::Dispersed;
use random::Random;
use report::Outcome;
use rows::Rows;
use search::{Found, Search};
use space::Space;

/// Each step of the search inverts a dense matrix of this size.
const MOST_COLUMNS: usize = 4_000;
/// Random effects start at this share of one row's noise.
const FIRST_DEVIATION: f64 = 0.5;
const NO_REFITS: &str = "a model with smooths has no profiles, likelihood-ratio tests or bootstrap, since its smoothness \
                         is chosen from the data; use Wald tests and intervals, or write the curves with ns()";

/// A fitted additive model. The regression's own columns hold the smooths.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AdditiveModel {
    regression: Regression,
    effects: Option<SavedEffects>,
}

impl Model for AdditiveModel {
    fn regression(&self) -> Option<&Regression> {
        Some(&self.regression)
    }

    fn random_effects(&self) -> Option<&dyn RandomEffects> {
        self.effects.as_ref().map(|effects| effects as &dyn RandomEffects)
    }

    fn suits(&self, fit: &Fit) -> bool {
        self.effects.as_ref().is_none_or(|effects| effects.suits(&fit.theta))
    }
}

/// An additive model with its rows.
///
/// ```
/// use loglik_families::FamilySpec;
/// use loglik_likelihood::{RegressionSpec, Settings};
/// use loglik_penalized::Additive;
/// use loglik_table::Table;
///
/// let table = Table::read("example:mcycle")?;
/// let formulas = RegressionSpec::new("accel ~ s(times, k = 20)", FamilySpec::default()).parse(table.names())?;
/// let (fit, _) = Additive::new(&formulas, &table)?.fit(&Settings::default(), false)?;
/// assert!((fit.smooths[0].edf - 11.785).abs() < 1e-3);
/// # Ok::<(), loglik_likelihood::Error>(())
/// ```
pub struct Additive {
    problem: Problem,
    random: Option<Random>,
}

impl Additive {
    /// Chooses the rows of `table`, and learns the knots, the designs and the groups.
    pub fn new(formulas: &Formulas, table: &Table) -> Result<Self> {
        let problem = Problem::new(formulas, table)?;
        let columns = problem.predictors.dimension();
        if columns > MOST_COLUMNS {
            return Err(Error::Limit(format!(
                "the model has {columns} columns, and the limit with smooths is {MOST_COLUMNS}; lower k, give `by` fewer \
                 levels, or make a factor of many levels a random term such as (1 | group)"
            )));
        }
        let terms = Some(&formulas.mean.random[..]).filter(|terms| !terms.is_empty());
        let random = terms.map(|terms| Random::learn(terms, &problem)).transpose()?;
        Ok(Self { problem, random })
    }

    /// Fits the model. The fit lists the random effects if `list_effects` is set.
    pub fn fit(&self, settings: &Settings, list_effects: bool) -> Result<(Fit, AdditiveModel)> {
        let is_quasi = !self.problem.family.properties().likelihood;
        let mut fit = self.problem.blank_fit(if is_quasi { Method::Quasi } else { Method::Reml });
        fit.vcov = self.vcov(settings)?;
        let start = fit.start_at(&self.problem.likelihood().start(), &settings.start)?;
        let effects = self.with_search(start, settings, |mut search, start, grouped| {
            let found = search.run(start)?;
            Ok(self.conclude(&search, &found, grouped, (start, list_effects), &mut fit))
        })?;
        fit.summarise(settings.level);
        Ok((fit, AdditiveModel { regression: self.problem.regression.clone(), effects }))
    }

    /// Lends `run` a search of the right kind of rows, with the regression's `start` extended to
    /// all its coordinates.
    fn with_search<T>(
        &self,
        mut start: Vec<f64>,
        settings: &Settings,
        run: impl FnOnce(Search<'_>, &[f64], Option<&Grouped<'_>>) -> Result<T>,
    ) -> Result<T> {
        let (problem, likelihood) = (&self.problem, self.problem.likelihood());
        let (properties, nobs) = (problem.family.properties(), problem.frame.nobs());
        let search = |rows, sample, size: usize| -> Result<Search<'_>> {
            let dispersion = match properties.likelihood {
                true => properties.dispersion.filter(|_| problem.regression.scale.is_none()),
                false => Some(Dispersion::Plain),
            };
            let space = Space::new(problem, size - problem.predictors.dimension())?;
            Ok(Search {
                rows,
                sample,
                space,
                dispersion,
                random: self.random.as_ref(),
                nobs,
                options: settings.options(),
            })
        };
        let sample = likelihood.sample();
        if let Some(random) = &self.random {
            let rows = random.rows(problem, &start);
            start.extend(random.terms.covariances.start(FIRST_DEVIATION));
            return run(search(&rows, None, start.len())?, &start, Some(&rows));
        }
        if properties.likelihood {
            let sample = sample.as_ref().map(|(rows, ratio)| (rows as &dyn Rows, *ratio));
            return run(search(&likelihood, sample, start.len())?, &start, None);
        }
        let rows = Dispersed { likelihood, nobs };
        let sample =
            sample.map(|(likelihood, ratio)| (Dispersed { likelihood, nobs: nobs / ratio }, ratio));
        let sample = sample.as_ref().map(|(rows, ratio)| (rows as &dyn Rows, *ratio));
        start.push(rows.start(&start));
        run(search(&rows, sample, start.len())?, &start, None)
    }

    /// Fisher's information is the usual one for smooths, where it has a formula and only the mean is modelled.
    fn vcov(&self, settings: &Settings) -> Result<Vcov> {
        if !settings.constraints.is_empty() {
            return Err(Error::Refused(
                "--constraint does not combine with smooths; write the curves with ns()".into(),
            ));
        }
        let information = self.problem.family.properties().information;
        let is_usual =
            information == Information::Closed && self.problem.regression.parts().count() == 1;
        let default = if is_usual { Vcov::Expected } else { Vcov::Observed };
        match self.problem.frame.vcov(settings.vcov, default)? {
            vcov if vcov == Vcov::Observed
                || (vcov == Vcov::Expected && information != Information::Unknown) =>
            {
                Ok(vcov)
            }
            vcov => Err(Error::Refused(format!(
                "a model with smooths has no {vcov} covariance, since its bands allow for the bias of smoothing; use \
                 --vcov observed, a term such as (1 | group) for grouped rows, or curves written with ns()"
            ))),
        }
    }

    /// Writes all that the search found into `fit`.
    fn conclude(
        &self,
        search: &Search<'_>,
        found: &Found,
        grouped: Option<&Grouped<'_>>,
        (start, list_effects): (&[f64], bool),
        fit: &mut Fit,
    ) -> Option<SavedEffects> {
        let (space, rows) = (&search.space, self.problem.likelihood());
        existence::report_confounded(&found.confounded, space, fit);
        let mut lost = vec![false; space.curves.len()];
        if let Some((astray, whole)) = &found.astray {
            fit.theta.clone_from(&astray.theta);
            lost = existence::explain(astray, &rows, whole, fit);
        }
        let (outer, expansion) = found.summit.as_ref()?;
        let peak = expansion.peak(space, &outer.theta)?;
        let coordinates = space.coordinates(&peak.point);
        fit.theta.clone_from(&coordinates);
        let mode = grouped.and_then(|grouped| grouped.mode(&coordinates));
        let likelihood =
            rows.with(rows.family, mode.as_ref().map_or(rows.predictors, |mode| &mode.predictors));
        let theta = &coordinates[..rows.predictors.dimension()];
        let is_perfect =
            existence::check_perfect_fit(rows.family.properties(), expansion.value, space, fit);
        let at_limit = existence::judge(
            (outer, expansion),
            &likelihood,
            search,
            (start, theta),
            is_perfect,
            fit,
        );
        let random = self.random.as_ref().zip(grouped).zip(mode.as_ref());
        let effects = random.map(|((random, grouped), mode)| {
            random.report(
                grouped,
                (&coordinates, mode),
                &outer.information.diagonal(),
                list_effects,
                fit,
            )
        });
        // Under separation the other terms have limits, and so errors.
        let adrift = [Code::Unbounded, Code::NotConverged, Code::NotIdentified];
        if !outer.status.is_at_rest() || adrift.into_iter().any(|code| fit.has(code)) {
            return effects;
        }
        if (Outcome { search, likelihood, expansion, peak: &peak, at_limit, lost })
            .report(fit)
            .is_none()
        {
            let message = "Nothing is left to estimate errors from, since the smooths fit the rows exactly. Lower k.";
            fit.diagnose(Code::NotIdentified, message, Vec::new());
            return effects;
        }
        let parameters = fit.criterion.parameters();
        let trusted = parameters.is_some();
        self.problem.measure_fit(&likelihood, None, parameters.unwrap_or(0.0), trusted, fit);
        if let Some(((random, grouped), _)) = random {
            random.complete(search, grouped.unit, (outer, expansion), fit);
            diagnose_pure_groups(&self.problem, &random.terms, &random.effects, fit);
        }
        effects
    }
}

impl Estimator for Additive {
    fn frame(&self) -> &Frame {
        &self.problem.frame
    }

    fn refit(&self, _: &Refit<'_>) -> Result<Estimate> {
        Err(Error::Refused(NO_REFITS.into()))
    }

    fn resampling(&self) -> Resampling<'_> {
        Resampling::Refused(NO_REFITS)
    }
}
