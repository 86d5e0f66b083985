//! Fits a linear mixed model to a table's rows, and fits it again for profiles and the bootstrap.

use std::sync::{Arc, OnceLock};

use loglik_blocks::Buffer;
use loglik_correlation::{Dependence, Kind, Layout};
use loglik_formula::RandomTerm;
use loglik_likelihood::{
    Code, Constraints, Correlated, Criterion, Error, Estimate, Estimator, Fit, Frame, Method,
    Problem, Refit, Resampling, Result, Settings, Vcov,
};
use loglik_linalg::Matrix;
use loglik_optim::{Constraint, Options, Sums};

use super::checks::{check_options, check_rows};
use super::likelihood::WithScale;
use super::sandwich::IndependentGroups;
use super::{Ddf, Evaluation, LinearLikelihood, LinearModel, Observations, Summit, Variance};
use crate::effects::{Pivot, RandomTerms, Replication};

/// The choices that only a linear mixed model has.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LinearOptions {
    /// The correlation of the errors.
    pub dependence: Option<Dependence>,
    /// The degrees of freedom; by default Satterthwaite's under REML, and none under ML.
    pub ddf: Option<Ddf>,
    /// Whether the fit lists the predicted random effects.
    pub effects: bool,
}

/// A normal regression with random effects, correlated errors or both, and its rows.
pub struct LinearMixed {
    problem: Problem,
    rows: Observations,
    likelihood: LinearLikelihood,
    constraints: Constraints,
    /// The solver's options for refits.
    options: Options,
    /// What turns a restricted likelihood of working columns into that of the data's own.
    constant: f64,
    groups: OnceLock<IndependentGroups>,
    rival_starts: OnceLock<Vec<Vec<f64>>>,
}

impl LinearMixed {
    /// Fits `problem`, whose frame has the columns of the `random` terms and of any dependence, by
    /// [`Method::Reml`] or [`Method::Ml`].
    pub fn fit(
        problem: Problem,
        random: &[RandomTerm],
        method: Method,
        options: &LinearOptions,
        settings: &Settings,
    ) -> Result<(Fit, LinearModel, Self)> {
        let vcov = problem.frame.vcov(settings.vcov, Vcov::Observed)?;
        let ddf = check_options(&problem, method, vcov, options)?;
        let (terms, variance) = learn(&problem, random, options.dependence.as_ref())?;
        let mut fit = Fit { vcov, ..problem.blank_fit(method) };
        let estimator = Self::new(problem, variance, &fit, settings)?;
        if !vcov.is_model_based() {
            estimator.groups().check(vcov)?;
        }
        let model = estimator.estimate(terms, (ddf, options.effects), settings, &mut fit)?;
        fit.summarise(settings.level);
        Ok((fit, model, estimator))
    }

    /// Finds the maximum and writes it into `fit`, which says what covariance it is to have.
    fn estimate(
        &self,
        terms: Option<RandomTerms>,
        (ddf, list_effects): (Option<Ddf>, bool),
        settings: &Settings,
        fit: &mut Fit,
    ) -> Result<LinearModel> {
        let (likelihood, vcov) = (&self.likelihood, fit.vcov);
        let start = self.named_start(terms.as_ref(), fit, &settings.start)?;
        let (count, seed, options) = (settings.starts, settings.seed, settings.options());
        let found = likelihood.search(start.as_deref(), count, seed, &options)?;
        let random = likelihood.variance.random.as_ref();
        let lopsided = random.is_some_and(|(_, own)| own.is_lopsided(&found.evaluation.working));
        let turned = match lopsided || !found.solution.status.is_at_rest() {
            true => self.turned(&found.evaluation)?,
            false => None,
        };
        let better = turned
            .as_ref()
            .and_then(|(turned, start)| turned.search(Some(start), count, seed, &options).ok());
        let mut unturned = None;
        let mut summit = match better.filter(|better| better.solution.converged()) {
            Some(_) if lopsided && ddf == Some(Ddf::KenwardRoger) => {
                return Err(Error::Refused(
                    "a random term's variance so dwarfs the residual one that Kenward and Roger's \
                     adjustment would be all rounding error; use --ddf satterthwaite"
                        .into(),
                ));
            }
            Some(better) => {
                let working = self.working(&better.evaluation.theta())?;
                unturned = Some(likelihood.at(&working).unwrap_or(found.evaluation));
                Summit { solution: better.solution.after(found.solution), ..better }
            }
            None => found,
        };
        summit.shift(self.constant);
        let freedom = summit.report_with(terms.as_ref(), &self.constraints, ddf, fit);

        let (loglik, parameters) =
            (summit.solution.value, (likelihood.mean.rank() + fit.parameters.len()) as f64);
        fit.criterion = match fit.method {
            _ if fit.has(Code::Unbounded) => Criterion::Equations,
            Method::Reml => Criterion::Restricted { loglik, parameters },
            _ => Criterion::Likelihood { loglik, parameters },
        };
        if !vcov.is_model_based() && vcov != Vcov::Bootstrap {
            self.groups().apply(vcov, &summit.evaluation, fit)?;
        }

        fit.notes.extend(note(vcov));
        // Predictions replay the terms' own columns.
        let effects = terms.and_then(|terms| {
            unturned
                .as_ref()
                .unwrap_or(&summit.evaluation)
                .saved_effects(terms, list_effects.then_some(fit))
        });
        let correlated =
            likelihood.variance.residual.as_ref().map(|(_, correlated)| correlated.clone());
        Ok(LinearModel {
            regression: self.problem.regression.clone(),
            effects,
            correlated,
            freedom,
        })
    }

    fn new(problem: Problem, variance: Variance, fit: &Fit, settings: &Settings) -> Result<Self> {
        let (design, y) = (problem.predictors.design(0).clone(), &problem.observed.y);
        let response = problem.predictors.offset(0).map_or_else(
            || y.clone(),
            |offset| Buffer::from_fn(y.len(), |row| y[row] - offset[row]),
        );
        let constraints = Constraints::parse(&settings.constraints, fit, design.width())?;
        let (weights, frequency) =
            (problem.observed.weight.clone(), problem.frame.frequency.clone());
        let rows = Observations { design, response, weights, frequency };
        let likelihood = LinearLikelihood::new(
            &rows,
            variance,
            fit.method == Method::Reml,
            &constraints.on_theta,
        )?;
        let constant = likelihood.constant(&problem.regression.mean.basis, fit);
        let options = Options { trace: false, ..settings.options() };
        Ok(Self {
            problem,
            rows,
            likelihood,
            constraints,
            options,
            constant,
            groups: OnceLock::new(),
            rival_starts: OnceLock::new(),
        })
    }

    /// The working coordinates with the parameters that `--start` names. The mean needs no start.
    fn named_start(
        &self,
        terms: Option<&RandomTerms>,
        blank: &Fit,
        values: &[(String, f64)],
    ) -> Result<Option<Vec<f64>>> {
        let Some(here) =
            (!values.is_empty()).then(|| self.likelihood.at(&self.likelihood.start())).flatten()
        else {
            return Ok(None);
        };
        let mut named = Fit { theta: here.theta(), ..blank.clone() };
        here.list_parameters(terms, &mut named);
        Ok(Some(self.working(&named.start_at(&named.theta, values)?)?))
    }

    fn working(&self, theta: &[f64]) -> Result<Vec<f64>> {
        self.likelihood.variance.working(theta, self.rows.design.width())
    }

    fn groups(&self) -> &IndependentGroups {
        self.groups
            .get_or_init(|| IndependentGroups::new(&self.likelihood.variance, &self.problem.frame))
    }

    /// The likelihood of a resample, or with its random effects turned for a pivot.
    fn changed(&self, frequency: Option<&[f64]>, pivot: Option<Pivot>) -> Result<LinearLikelihood> {
        if frequency.is_none() && pivot.is_none() {
            return Ok(self.likelihood.clone());
        }
        let (mut rows, mut variance) =
            (self.rows.clone(), Variance::clone(&self.likelihood.variance));
        if let Some(frequency) = frequency {
            let replication = Replication::new(frequency, rows.frequency.as_deref());
            (rows, variance) =
                (rows.select(replication.rows()), variance.replicated(&replication)?);
        }
        if let Some((pivot, (effects, covariances))) = pivot.zip(variance.random.as_ref()) {
            let (effects, covariances) = pivot.turn(effects, covariances)?;
            variance.random = Some((Arc::new(effects), covariances));
        }
        self.likelihood_of(&rows, variance)
    }

    /// The likelihood with its random terms turned to their axes, and `here` in its coordinates.
    fn turned(&self, here: &Evaluation<'_>) -> Result<Option<(LinearLikelihood, Vec<f64>)>> {
        let Some((effects, covariances)) = &self.likelihood.variance.random else {
            return Ok(None);
        };
        let rotations = covariances.axes(&here.working);
        if rotations.is_empty() {
            return Ok(None);
        }
        let (effects, covariances) = covariances.turned(effects, &rotations)?;
        let random = Some((Arc::new(effects), covariances));
        let variance = Variance { random, ..Variance::clone(&self.likelihood.variance) };
        let start = variance.working(&here.theta(), self.rows.design.width())?;
        Ok(Some((self.likelihood_of(&self.rows, variance)?, start)))
    }

    fn likelihood_of(&self, rows: &Observations, variance: Variance) -> Result<LinearLikelihood> {
        LinearLikelihood::new(
            rows,
            variance,
            self.likelihood.restricted,
            &self.constraints.on_theta,
        )
    }

    fn rival_starts(&self, estimate: &[f64]) -> &[Vec<f64>] {
        // Waiting on the cell while it runs parallel tasks could block the very thread that holds them.
        self.rival_starts.get().unwrap_or_else(|| {
            let found = self.working(estimate).map(|best| self.likelihood.rival_starts(&best));
            self.rival_starts.get_or_init(|| found.unwrap_or_default())
        })
    }

    fn pivot(&self, equalities: &[Constraint]) -> Option<Pivot> {
        let [only] = equalities else { return None };
        Pivot::new(
            &self.likelihood.variance.random.as_ref()?.1,
            only.sole_parameter()?.checked_sub(1)?,
        )
    }

    fn maximum(
        &self,
        likelihood: &LinearLikelihood,
        start: &[f64],
        options: &Options,
    ) -> Result<Estimate> {
        let solution = likelihood.climb(&self.working(start)?, options)?;
        let here = likelihood
            .at(&solution.theta)
            .ok_or_else(|| Error::Data("the constraints cannot hold together".into()))?;
        let converged = solution.status.is_at_rest();
        Ok(Estimate { theta: here.theta(), value: converged.then(|| here.value()), converged })
    }
}

impl Estimator for LinearMixed {
    fn frame(&self) -> &Frame {
        &self.problem.frame
    }

    fn refit(&self, request: &Refit<'_>) -> Result<Estimate> {
        let (on_mean, on_variance) = split(request.constraints, self.rows.design.width())?;
        let pivot = self.pivot(&on_variance);
        let mut likelihood = self.changed(request.frequency, pivot)?;
        likelihood.mean = likelihood.mean.holding(&on_mean);
        let options = &self.options.roughly(request.enough);
        let found = match on_variance.is_empty() {
            true => self.maximum(&likelihood, request.start, options)?,
            false => likelihood.profile(request.start, &on_variance, pivot, options)?,
        };
        Ok(Estimate { value: found.value.map(|value| value + self.constant), ..found })
    }

    fn search(&self, request: &Refit<'_>) -> Option<Estimate> {
        let width = self.rows.design.width();
        let pivot = self.pivot(&split(request.constraints, width).ok()?.1);
        let vanishing =
            pivot.into_iter().flat_map(|pivot| pivot.vanishing(request.start, width + 1));
        let starts = self.rival_starts(request.start).iter().cloned().chain(vanishing);
        Estimate::highest(starts.flat_map(|start| self.refit(&Refit { start: &start, ..*request })))
    }

    fn is_rugged(&self, estimate: &[f64]) -> bool {
        !self.rival_starts(estimate).is_empty()
    }

    fn resampling(&self) -> Resampling<'_> {
        self.groups().resampling()
    }

    fn score(&self, theta: &[f64]) -> Option<Sums> {
        // The expected information joins the mean to no variance, whose score at a refit is zero.
        let (width, scaled) = (self.rows.design.width(), WithScale(&self.likelihood));
        let here = scaled.at(&self.likelihood.variance.whole(theta, width).ok()?)?;
        let (mut gradient, mean) = here.mean_sums(&theta[..width]);
        let mut information = Matrix::identity(theta.len());
        information.set_block(0, 0, &mean);
        gradient.resize(theta.len(), 0.0);
        Some(Sums { value: here.value() + self.constant, gradient, information: Some(information) })
    }
}

fn learn(
    problem: &Problem,
    random: &[RandomTerm],
    dependence: Option<&Dependence>,
) -> Result<(Option<RandomTerms>, Variance)> {
    let (table, width) = (&problem.frame.table, problem.predictors.design(0).width());
    let (terms, effects) =
        (!random.is_empty()).then(|| RandomTerms::learn(random, table)).transpose()?.unzip();
    let random = effects.map(Arc::new).zip(terms.as_ref().map(|terms| terms.covariances.clone()));
    let mut variance = Variance { random, ..Variance::default() };
    if let Some(layout) =
        dependence.map(|dependence| Layout::read(dependence, table)).transpose()?
    {
        let varying =
            layout.dependence().heteroskedastic || layout.dependence().corr == Kind::Unstructured;
        let offset = width + 1 + variance.random_dimension();
        let correlated = Correlated::new(&layout, layout.structure(), varying, Some(width), offset);
        variance.residual = Some((layout, correlated));
    }
    check_rows(problem, &variance)?;
    Ok((terms, variance))
}

/// The constraints on the mean's `width` coordinates, and the equalities on the rest.
fn split(constraints: &[Constraint], width: usize) -> Result<(Vec<Constraint>, Vec<Constraint>)> {
    let (mut on_mean, mut on_variance) = (Vec::new(), Vec::new());
    for constraint in constraints {
        let (mean, variance) = constraint.weights.split_at(width.min(constraint.weights.len()));
        let part = |weights: &[f64]| Constraint { weights: weights.to_vec(), ..*constraint };
        match [mean, variance].map(|weights| weights.iter().all(|weight| *weight == 0.0)) {
            [_, true] => on_mean.push(part(mean)),
            [true, _] if constraint.is_equality() => on_variance.push(part(variance)),
            _ => return Err(Error::Refused("a constraint may bound coefficients or fix variance parameters, but not join the two".into())),
        }
    }
    Ok((on_mean, on_variance))
}

fn note(vcov: Vcov) -> Option<String> {
    let partial = !matches!(vcov, Vcov::Observed | Vcov::Bootstrap | Vcov::Model);
    partial.then(|| format!("--vcov {vcov} applies to the coefficients; the variance parameters keep the observed information."))
}
