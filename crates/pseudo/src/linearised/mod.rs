//! Generalised mixed models by linearisation: the response is replaced by its first-order image on
//! the scale of the link, which a weighted linear mixed model then fits.
//! Source: Wolfinger and O'Connell (1993), Journal of Statistical Computation and Simulation 48.

mod rounds;

use std::sync::{Arc, OnceLock};

use loglik_families::{Censoring, Family};
use loglik_likelihood::{
    Change, Code, Constraints, Criterion, Error, Estimate, Estimator, Fit, Formulas, Frame,
    Likelihood, Method, Predictors, Problem, Refit, Resampling, Result, Settings, Vcov, Verdict,
};
use loglik_linalg::Matrix;
use loglik_mixed::effects::{Effects, RandomTerms, SavedEffects};
use loglik_mixed::generalised::{
    FixedEffects, GeneralisedModel, Resample, diagnose_pure_groups, learn_effects,
};
use loglik_mixed::linear::{IndependentGroups, Variance};
use loglik_optim::{Constraint, Options, Solution, Status};
use loglik_table::Table;

use rounds::{Round, Rounds};

/// With fewer successes, failures or counts than this in an average group, the bias is plain to see.
const FEW_EVENTS: f64 = 20.0;

/// A generalised mixed model with its rows, fitted by linearisation.
pub struct Linearised {
    problem: Problem,
    /// The family's mean and variance alone, and the predictor of that mean.
    quasi: (Arc<dyn Family>, Predictors),
    terms: RandomTerms,
    effects: Arc<Effects>,
    method: Method,
    constraints: Vec<Constraint>,
    options: Options,
    groups: OnceLock<IndependentGroups>,
}

impl Linearised {
    /// Fits formulas that have a random term. Each linear model is fitted by restricted likelihood
    /// under [`Method::Pseudo`], and otherwise by maximum likelihood. With `list_effects` the fit
    /// lists the predicted effects.
    pub fn fit(
        formulas: &Formulas,
        table: &Table,
        (method, list_effects): (Method, bool),
        settings: &Settings,
    ) -> Result<(Fit, GeneralisedModel, Self)> {
        let problem = Problem::new(formulas, table)?;
        let (terms, effects) = learn_effects(&formulas.mean.random, &problem)?;
        let quasi = (
            variance_function(&problem, method)?,
            problem.predictors.changed(1, &[], |_| Change::Keep),
        );
        let (mut fit, options) = (problem.blank_fit(method), settings.options());
        let (effects, constraints, groups) = (Arc::new(effects), Vec::new(), OnceLock::new());
        let mut estimator =
            Self { problem, quasi, terms, effects, method, constraints, options, groups };
        let effects = estimator.estimate(settings, list_effects, &mut fit)?;
        estimator.add_notes(&mut fit);
        fit.summarise(settings.level);
        let regression = estimator.problem.regression.clone();
        Ok((fit, GeneralisedModel { regression, effects, points: None }, estimator))
    }

    fn estimate(
        &mut self,
        settings: &Settings,
        list_effects: bool,
        fit: &mut Fit,
    ) -> Result<SavedEffects> {
        let vcov = self.covariance_kind(settings.vcov)?;
        let rows = self.problem.likelihood().with(self.quasi.0.as_ref(), &self.quasi.1);
        let constraints = Constraints::parse(&settings.constraints, fit, self.width())?;
        let fixed = FixedEffects::fit(&rows, &constraints.on_theta)?;
        self.constraints = [&constraints.on_theta[..], &fixed.held].concat();
        let start = fit.start_at(&fixed.start, &settings.start)?;
        let (solution, round) =
            self.rounds(rows, &self.effects, &self.constraints).solve(&start)?;

        let options = Options { trace: false, ..self.options.clone() };
        let summit =
            round.likelihood.search(Some(&round.working), Some(1), settings.seed, &options)?;
        summit.report(Some(&self.terms), &constraints, fit);
        fit.iterations = 0;
        if !vcov.is_model_based() && vcov != Vcov::Bootstrap {
            self.groups().apply(vcov, &summit.evaluation, fit)?;
        }
        let constant = round.likelihood.constant(&self.problem.regression.mean.basis, fit);
        (fit.vcov, fit.criterion) =
            (vcov, Criterion::Objective { value: summit.solution.value + constant });
        let status = if solution.converged() { Status::Converged } else { Status::Stalled };
        let solution = Solution { status, drift: Vec::new(), ..solution };
        let mut verdict = Verdict::new(&solution, &[]);
        verdict.conclude(fit);
        if let Some(separation) = fixed.separation {
            verdict.separate(separation, fit);
            fit.criterion = Criterion::Equations;
        }
        if diagnose_pure_groups(&self.problem, &self.terms, &self.effects, fit) {
            fit.criterion = Criterion::Equations;
        }
        self.restate_scale(&mut fit.theta, fit.covariance.as_mut());
        if fit.has(Code::NotConverged) {
            fit.covariance = None;
        }
        let saved =
            summit.evaluation.saved_effects(self.terms.clone(), list_effects.then_some(fit));
        saved.ok_or_else(|| {
            Error::Refused("linearisation needs a random term, such as (1 | group)".into())
        })
    }

    fn width(&self) -> usize {
        self.quasi.1.dimension()
    }

    fn variance(&self, effects: &Arc<Effects>) -> Variance {
        let sigma = self.problem.family.properties().dispersion.is_none().then_some(1.0);
        Variance {
            random: Some((effects.clone(), self.terms.covariances.clone())),
            residual: None,
            sigma,
        }
    }

    fn rounds<'a>(
        &'a self,
        rows: Likelihood<'a>,
        effects: &Arc<Effects>,
        constraints: &'a [Constraint],
    ) -> Rounds<'a> {
        let (variance, restricted) = (self.variance(effects), self.method == Method::Pseudo);
        Rounds {
            rows,
            effects: effects.clone(),
            variance,
            restricted,
            constraints,
            options: &self.options,
            latest: None,
        }
    }

    fn groups(&self) -> &IndependentGroups {
        self.groups.get_or_init(|| {
            IndependentGroups::new(&self.variance(&self.effects), &self.problem.frame)
        })
    }

    fn covariance_kind(&self, asked: Option<Vcov>) -> Result<Vcov> {
        match self.problem.frame.vcov(asked, Vcov::Expected)? {
            vcov @ (Vcov::Expected | Vcov::Model) => Ok(vcov),
            vcov @ (Vcov::Observed | Vcov::Opg) => Err(Error::Refused(format!(
                "--vcov {vcov} does not apply: linearisation has no likelihood; leave it out, or use --cluster"
            ))),
            vcov => self.groups().check(vcov).map(|()| vcov),
        }
    }

    /// Turns the linear model's log sigma into the family's own predictor, which is a multiple of it.
    fn restate_scale(&self, theta: &mut [f64], covariance: Option<&mut Matrix>) {
        let Some(dispersion) = self.problem.family.properties().dispersion else { return };
        let (place, multiple) = (self.width(), dispersion.predictor(2.0_f64.exp()));
        theta[place] *= multiple;
        if let Some(covariance) = covariance {
            for other in 0..theta.len() {
                covariance[(place, other)] *= multiple;
                covariance[(other, place)] *= multiple;
            }
        }
    }

    fn add_notes(&self, fit: &mut Fit) {
        fit.notes.push(
            "Inference rests on the last linearised model. The objective is that model's normal likelihood of \
             pseudo-data that differ from fit to fit, so it gives no AIC and no likelihood-ratio test."
                .into(),
        );
        if self.problem.family.properties().support.is_discrete()
            && self.events_per_group() < FEW_EVENTS
        {
            fit.notes.push(
                "With binary data or small counts in small groups, linearisation is biased towards zero however many \
                 groups there are: a slope of 1 comes out near 0.89 with groups of 4, and the standard deviation is \
                 further off. The default, --method ml, avoids this."
                    .into(),
            );
        }
    }

    /// The counts, or the rarer of successes and failures, in an average group of the finest grouping.
    fn events_per_group(&self) -> f64 {
        let (rows, frequency) =
            (self.problem.observed.rows(), self.problem.frame.frequency.as_deref());
        let size = |row: usize| rows.row(row).weight * frequency.map_or(1.0, |all| all[row]);
        let total = |value: &dyn Fn(f64) -> f64| {
            (0..rows.len()).map(|row| size(row) * value(rows.y[row])).sum::<f64>()
        };
        let most = self.problem.family.properties().support.range().1;
        let groups =
            self.effects.groupings().iter().map(|grouping| grouping.levels).max().unwrap_or(1);
        total(&|y| y).min(total(&|y| most - y)) / groups as f64
    }
}

/// The family's mean and variance, if a dispersion is all else that it has.
fn variance_function(problem: &Problem, method: Method) -> Result<Arc<dyn Family>> {
    let properties = problem.family.properties();
    let plain = properties.predictors.len() == 1 + usize::from(properties.dispersion.is_some())
        && properties.censoring == Censoring::None
        && problem.regression.scale.is_none();
    problem.family.quasi().filter(|_| plain).ok_or_else(|| {
        Error::Refused(format!(
            "--method {method} needs a variance that the mean settles up to a constant, as in binomial, poisson, \
             gamma, inverse-gaussian and normal without censoring, --scale or a zero part: use --method ml"
        ))
    })
}

impl Estimator for Linearised {
    fn frame(&self) -> &Frame {
        &self.problem.frame
    }

    fn refit(&self, request: &Refit<'_>) -> Result<Estimate> {
        let mut constraints = self.constraints.clone();
        for given in request.constraints {
            if given.weights.iter().skip(self.width()).any(|&weight| weight != 0.0) {
                return Err(Error::Refused(
                    "linearisation cannot hold a variance fixed: use --method ml".into(),
                ));
            }
            constraints.push(given.resized(self.width()));
        }
        let resample = request
            .frequency
            .map(|times| Resample::new(&self.problem, &self.effects, times))
            .transpose()?;
        let rows = resample
            .as_ref()
            .map_or(self.problem.likelihood(), |own| own.likelihood(self.problem.family.as_ref()));
        let (mean, effects) = (
            rows.predictors.changed(1, &[], |_| Change::Keep),
            resample.as_ref().map(|own| &own.effects),
        );
        let rounds = self.rounds(
            rows.with(self.quasi.0.as_ref(), &mean),
            effects.unwrap_or(&self.effects),
            &constraints,
        );
        let (solution, Round { likelihood, working, .. }) =
            rounds.solve(&request.start[..self.width()])?;
        let mut theta =
            likelihood.at(&working).map_or_else(|| request.start.to_vec(), |here| here.theta());
        self.restate_scale(&mut theta, None);
        Ok(Estimate { theta, ..solution.into() })
    }

    fn resampling(&self) -> Resampling<'_> {
        self.groups().resampling()
    }
}
