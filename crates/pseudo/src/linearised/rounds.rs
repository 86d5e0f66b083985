//! The fixed point: the linear mixed model of the pseudo-data gives back the predictor that made them.

use std::sync::Arc;

use loglik_blocks::Buffer;
use loglik_likelihood::{Error, Likelihood, Result, RowBlock};
use loglik_mixed::effects::Effects;
use loglik_mixed::linear::{LinearLikelihood, Observations, Variance};
use loglik_optim::{Constraint, Equations, Options, Solution, Update, solve_equations};

/// The squared change in the predictor, in standard errors and for each row, at which to stop.
const TOLERANCE: f64 = 1e-14;
/// The rounds converge linearly, and slowly where groups are small and their variance is large.
const MOST_ROUNDS: usize = 500;

/// The rounds of linearisation, as equations in each row's linear predictor.
pub(super) struct Rounds<'a> {
    /// The rows, under the family that has only a mean and a variance.
    pub(super) rows: Likelihood<'a>,
    pub(super) effects: Arc<Effects>,
    pub(super) variance: Variance,
    pub(super) restricted: bool,
    pub(super) constraints: &'a [Constraint],
    pub(super) options: &'a Options,
    pub(super) latest: Option<Round>,
}

/// One linear mixed model, at its maximum.
pub(super) struct Round {
    pub(super) likelihood: LinearLikelihood,
    pub(super) working: Vec<f64>,
    update: Update,
}

impl Rounds<'_> {
    /// Solves from the fit of these `coefficients` without effects.
    pub(super) fn solve(mut self, coefficients: &[f64]) -> Result<(Solution, Round)> {
        let start = self.rows.predictors.values(0, coefficients);
        let tolerance = TOLERANCE * start.len().max(1000) as f64;
        let options = Options {
            tolerance,
            max_iterations: MOST_ROUNDS,
            trace: self.options.trace,
            ..Options::default()
        };
        let solution = solve_equations(&mut self, &start, &options).ok();
        let (mut solution, round) = solution.zip(self.latest).ok_or_else(|| {
            Error::Data(
                "the first linearised model cannot be fitted, or leaves the mean's range: use the family's default \
                 link, or --method ml"
                    .into(),
            )
        })?;
        solution.trace.iter_mut().for_each(|step| step.theta.clear());
        Ok((solution, round))
    }

    /// Each row's step (y - mu) g'(mu) to its pseudo-response, and the weight of that.
    fn linearise(&self, eta: &[f64]) -> Option<(Vec<f64>, Vec<f64>)> {
        let add = |sums: &mut Option<(Vec<f64>, Vec<f64>)>, block: RowBlock<'_>| {
            let (family, eta, out) = (self.rows.family, &[&eta[block.rows]], block.derivatives);
            family.evaluate(block.response, eta, 1, out);
            *sums = sums.take().filter(|_| out.value().iter().all(|value| value.is_finite()));
            let Some((steps, weights)) = sums else { return };
            let first = steps.len();
            steps.extend_from_slice(out.first(0));
            family.expected(block.response, eta, out);
            // A separated row keeps a weight too small to matter, where its own has underflowed.
            weights.extend(out.second(0, 0).iter().map(|second| (-second).max(1e-150)));
            steps[first..]
                .iter_mut()
                .zip(&weights[first..])
                .for_each(|(step, weight)| *step /= weight);
        };
        let bare = self.rows.predictors.changed(1, &[], |_| loglik_likelihood::Change::OffsetOnly);
        self.rows.with(self.rows.family, &bare).fold(
            &[],
            false,
            || Some(Default::default()),
            add,
            |left, right| {
                let ((mut steps, mut weights), right) = (left?, right?);
                steps.extend(right.0);
                weights.extend(right.1);
                Some((steps, weights))
            },
        )
    }

    fn round(&self, eta: &[f64]) -> Option<Round> {
        let (predictors, (steps, weights)) = (self.rows.predictors, self.linearise(eta)?);
        let (offset, weights) = (predictors.offset(0).map(|all| &all[..]), Buffer::from(weights));
        let observations = Observations {
            design: predictors.design(0).clone(),
            response: (0..eta.len())
                .map(|row| eta[row] + steps[row] - offset.map_or(0.0, |all| all[row]))
                .collect(),
            weights: Some(weights.clone()),
            frequency: self.rows.frequency.map(|all| all.to_vec().into()),
        };
        let likelihood = LinearLikelihood::new(
            &observations,
            self.variance.clone(),
            self.restricted,
            self.constraints,
        )
        .ok()?;
        let start = self
            .latest
            .as_ref()
            .map_or_else(|| likelihood.start(), |latest| latest.working.clone());
        let working =
            likelihood.climb(&start, &Options { trace: false, ..self.options.clone() }).ok()?.theta;
        let here = likelihood.at(&working)?;
        let (fixed, random) =
            (predictors.values(0, &here.coefficients()), self.effects.times(&here.modes()));
        let step: Vec<f64> = fixed
            .iter()
            .zip(random)
            .zip(eta)
            .map(|((fixed, random), eta)| fixed + random - eta)
            .collect();
        let precision = here.sigma().powi(-2);
        let score = step
            .iter()
            .zip(weights.iter())
            .map(|(step, weight)| precision * weight * step)
            .collect();
        drop(here);
        Some(Round { likelihood, working, update: Update::Step { score, step } })
    }
}

impl Equations for Rounds<'_> {
    fn dimension(&self) -> usize {
        self.effects.rows()
    }

    fn refresh(&mut self, eta: &[f64]) -> bool {
        self.round(eta).map(|round| self.latest = Some(round)).is_some()
    }

    fn update(&self, _: &[f64]) -> Option<Update> {
        self.latest.as_ref().map(|round| round.update.clone())
    }
}
