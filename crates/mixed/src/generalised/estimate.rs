//! From the start to the filled fit: the maximum, what is wrong with it, and its covariance.

use loglik_likelihood::{
    Code, Constraints, Criterion, Divergence, Error, Fit, Result, Sandwich, Separation, Settings,
    Vcov, Verdict,
};
use loglik_linalg::Matrix;
use loglik_optim::{Solution, Starts, jacobian, maximise_from_several};
use loglik_table::Factor;

use super::admission::{diagnose_divergence, ordered_grouping};
use super::integral::{ACCURATE, Integral, Maximum};
use super::laplace::Laplace;
use super::mode::Joint;
use super::refit::Peak;
use super::{FEW_ROWS, FixedEffects, Generalised, Integration, diagnose_pure_groups};
use crate::effects::{SavedEffects, clusters_of_groups};

/// A standard deviation that is so many times another is a start of its own.
const UNLIKE: f64 = 1.5;

impl Generalised {
    /// Tries `rules` in turn, and keeps the one that served.
    pub(super) fn estimate(
        &mut self,
        rules: &[usize],
        asked: Integration,
        settings: &Settings,
        fit: &mut Fit,
    ) -> Result<SavedEffects> {
        let (vcov, clusters) = self.covariance_kind(settings.vcov)?;
        let dimension = self.first() + self.terms.covariances.dimension();
        let constraints = Constraints::parse(&settings.constraints, fit, dimension)?;
        let ([start, even], separation) = self.begin(&constraints, dimension)?;
        let mut listing = fit.clone();
        self.report(&start, &mut listing);
        let start = self.working(&listing.start_at(&listing.theta, &settings.start)?);
        if diagnose_pure_groups(&self.problem, &self.terms, &self.effects, &mut listing) {
            *fit = listing;
            return Ok(self.saved(&start, &vec![0.0; self.effects.size()]));
        }

        let joint = Joint::new(self.problem.likelihood(), &self.effects);
        let laplace = Laplace { joint: &joint, covariances: &self.terms.covariances };
        let integral = Integral::new(&laplace, self.sorted.as_ref());
        let ordered = |at: &[f64]| {
            ordered_grouping(&self.problem, &laplace, at).filter(|_| separation.is_none())
        };
        let best = self.search(&joint, &start, settings, fit);
        let others = |end: &Solution| self.second_starts(&integral, [&start, &even], end);
        let mut maximum =
            self.highest(&integral, rules, &best, others, &|at| ordered(at).is_some(), fit)?;
        maximum.doubt_a_spike(&self.problem, fit);
        let (solution, working) = (&maximum.solution, self.settled(&maximum.solution));
        self.points = maximum.points;
        self.peak = solution
            .converged()
            .then(|| Peak::new(solution, self.working(&self.reported(&working))));
        self.report(&working, fit);
        constraints.report(solution, fit);
        if let Some(index) = ordered(&working) {
            let cause =
                "The fixed effects put the responses in perfect order within every group of";
            diagnose_divergence(&self.terms.name(index), cause, fit);
            return Ok(self.predict_effects(&laplace, &working));
        }
        maximum.describe(&self.effects, asked.points.is_some(), fit);
        fit.notes.extend(integral.edge_note(solution));

        let (bread, parameters) = self.judge(solution, &start, separation, fit);
        if let Some(bread) = &bread {
            let outermost = self.effects.outermost().filter(|_| needs_scores(vcov));
            let scores =
                outermost.and_then(|index| integral.scores(self.points, &solution.theta, index));
            let units = &scores.unwrap_or_else(|| Matrix::zeros(dimension, 0));
            Sandwich { bread, parameters, units, clusters: &clusters }.apply(vcov, fit)?;
            let slopes = jacobian(&|working| self.reported(working), &working);
            fit.covariance = fit.covariance.take().map(|covariance| slopes.around(&covariance));
        }
        let saved = self.predict_effects(&laplace, &working);
        if asked.effects {
            fit.random_effects = saved.listed();
        }
        Ok(saved)
    }

    /// Two starts, and any separation of the fixed effects, which the solver's constraints then hold.
    fn begin(
        &mut self,
        constraints: &Constraints,
        dimension: usize,
    ) -> Result<([Vec<f64>; 2], Option<Separation>)> {
        let likelihood = self.problem.likelihood();
        let fixed = FixedEffects::fit(&likelihood, &constraints.on_theta)?;
        let guesses = fixed.covariance_starts(&likelihood, &self.effects, &self.terms.covariances);
        self.unit = guesses[0].iter().copied().fold(0.0, f64::max);
        let held = fixed.held.iter().map(|held| held.resized(dimension));
        self.options.constraints = constraints.on_theta.iter().cloned().chain(held).collect();
        Ok((guesses.map(|guess| [&fixed.start[..], &guess].concat()), fixed.separation))
    }

    /// Climbs from `best`, and from any `others` that its end calls for unless that is `hopeless`.
    fn highest(
        &self,
        integral: &Integral<'_>,
        rules: &[usize],
        best: &[f64],
        others: impl Fn(&Solution) -> Vec<Vec<f64>>,
        hopeless: &dyn Fn(&[f64]) -> bool,
        fit: &mut Fit,
    ) -> Result<Maximum> {
        let climb = |from: &[f64]| integral.maximise(rules, from, &self.options, hopeless);
        let mut best = climb(best)?;
        if hopeless(&best.solution.theta) {
            return Ok(best);
        }
        let mut lower = Vec::new();
        for mut rival in others(&best.solution).iter().flat_map(|from| climb(from)) {
            if !hopeless(&rival.solution.theta) && rival.surpasses(&best) {
                std::mem::swap(&mut best, &mut rival);
            }
            if best.surpasses(&rival) && rival.solution.converged() {
                lower.push(rival.solution.value);
            }
        }
        if fit.maxima.is_empty() && best.solution.converged() {
            lower.push(best.solution.value);
            fit.note_maxima(distinct(lower));
        }
        Ok(best)
    }

    /// Further starts: small effects after a failure; for few rows large ones after that or a singular
    /// covariance, since a family's own dispersion can stand in for the groups' variation; and the `even`
    /// one and the end's opposites, where a few large groups are unlike the rest.
    fn second_starts(
        &self,
        integral: &Integral<'_>,
        [start, even]: [&[f64]; 2],
        end: &Solution,
    ) -> Vec<Vec<f64>> {
        let (covariances, first, settled) =
            (&self.terms.covariances, self.first(), self.settled(end));
        let mut terms = covariances.split(&settled[first..]);
        let failed = !end.status.is_at_rest();
        let doubtful = failed || terms.any(|(term, own)| term.is_singular(own));
        let multiples =
            [failed.then_some(0.1), (doubtful && self.effects.rows() <= FEW_ROWS).then_some(5.0)];
        let scaled =
            |multiple: f64| [&start[..first], &covariances.start(multiple * self.unit)].concat();
        let is_unlike = |j: usize| even[j] > UNLIKE * start[j].abs().max(settled[j].abs());
        let large = even[first..]
            .iter()
            .chain(&settled[first..])
            .fold(0.0, |most: f64, own| most.max(own.abs()));
        let opposites = covariances.opposites(&self.effects, &settled[first..], large);
        let opposites = opposites.iter().map(|own| [&start[..first], own].concat()).collect();
        let opposites = integral.other_summits(opposites, &end.theta, &self.options);
        let even = (first..even.len()).any(is_unlike).then(|| even.to_vec());
        multiples.into_iter().flatten().map(scaled).chain(even).chain(opposites).collect()
    }

    /// Records how the climb ended. Returns the inverse of the information and the number of parameters.
    fn judge(
        &self,
        solution: &Solution,
        start: &[f64],
        separation: Option<Separation>,
        fit: &mut Fit,
    ) -> (Option<Matrix>, usize) {
        let mut verdict = Verdict::new(solution, &self.options.constraints);
        let parameters =
            verdict.free() + separation.as_ref().map_or(0, |found| found.directions().len());
        if let Some(separation) = separation {
            verdict.separate(separation, fit);
            forget_undetermined(solution, fit);
        }
        if !solution.converged() {
            verdict.limit_constants(&self.problem.likelihood(), start, fit);
        }
        verdict.conclude(fit);
        if !fit.has(Code::Unbounded) {
            fit.criterion =
                Criterion::Likelihood { loglik: solution.value, parameters: parameters as f64 };
        }
        (verdict.inverse(&solution.information, fit), parameters)
    }

    /// The modes of the effects, with their conditional covariances and their slopes in the mean.
    fn predict_effects(&self, laplace: &Laplace<'_>, working: &[f64]) -> SavedEffects {
        let (coefficients, factors) = laplace.split(working);
        let saved = laplace.joint.at_mode(coefficients, &factors, |mode| {
            let mut saved = self.saved(working, mode.effects);
            let width = self.problem.predictors.coordinates(0).len();
            saved.keep_errors_at_mode(mode.factorisation, width, || {
                laplace.shared_information(coefficients, mode)
            });
            saved
        });
        saved.unwrap_or_else(|| self.saved(working, &vec![0.0; self.effects.size()]))
    }

    /// The covariance in force, with the clusters of the independent groups.
    fn covariance_kind(&self, asked: Option<Vcov>) -> Result<(Vcov, Vec<Factor>)> {
        let vcov = self.problem.frame.vcov(asked, Vcov::Observed)?;
        if vcov == Vcov::Expected {
            let reason = "a generalised mixed model's expected information has no formula: use --vcov observed";
            return Err(Error::Refused(reason.into()));
        }
        match self.effects.outermost() {
            Some(index) => {
                let (outer, name) = (&self.effects.groupings()[index], self.terms.name(index));
                let split = || {
                    Error::Refused(format!(
                        "--cluster splits a group of `{name}`, whose rows share an effect: cluster by `{name}`, or by a \
                     column that its groups lie within"
                    ))
                };
                let clusters =
                    clusters_of_groups(&self.problem.frame.clusters, &outer.codes, outer.levels);
                Ok((vcov, clusters.ok_or_else(split)?))
            }
            None if needs_scores(vcov) => Err(Error::Refused(format!(
                "--vcov {vcov} needs independent groups, and crossed random effects leave none: use --vcov observed \
                 without --cluster"
            ))),
            None => Ok((vcov, Vec::new())),
        }
    }

    /// The highest maximum of Laplace's approximation from several starts, if they were asked for.
    fn search(
        &self,
        joint: &Joint<'_>,
        start: &[f64],
        settings: &Settings,
        fit: &mut Fit,
    ) -> Vec<f64> {
        let Some(count) = settings.starts.filter(|&count| count > 1) else { return start.to_vec() };
        let laplace = Laplace { joint: &joint.forgetful(), covariances: &self.terms.covariances };
        let starts = Starts { count, seed: settings.seed, ..Starts::default() };
        let Ok(search) = maximise_from_several(&laplace, start, &starts, &self.options) else {
            return start.to_vec();
        };
        let maxima = search.maxima.iter().map(|maximum| maximum.value).collect();
        fit.note_maxima(distinct(maxima));
        search.best.theta
    }

    fn report(&self, working: &[f64], fit: &mut Fit) {
        fit.theta = self.reported(working);
        self.terms.report(&working[self.first()..], self.first(), fit);
    }

    fn saved(&self, working: &[f64], modes: &[f64]) -> SavedEffects {
        SavedEffects::new(
            self.terms.clone(),
            &self.effects,
            modes,
            (&working[self.first()..], 1.0),
            self.first(),
        )
    }
}

fn needs_scores(vcov: Vcov) -> bool {
    !matches!(vcov, Vcov::Observed | Vcov::Model | Vcov::Bootstrap)
}

/// Where every row is separated, none is left to determine the other parameters.
fn forget_undetermined(solution: &Solution, fit: &mut Fit) {
    if solution.value.abs() < 1e-6 {
        fit.diagnostics.retain(|found| found.code != Code::Boundary);
        for parameter in &mut fit.parameters {
            (parameter.diverges, parameter.on_bound) = (Some(Divergence::Either), true);
        }
    }
}

/// The distinct `values` of some maxima, best first.
fn distinct(mut values: Vec<f64>) -> Vec<f64> {
    // The signs of Λ's columns are free, so one maximum may appear several times, and under several rules.
    values.sort_by(|a, b| b.total_cmp(a));
    values.dedup_by(|a, b| (*a - *b).abs() < 2.0 * ACCURATE);
    values
}
