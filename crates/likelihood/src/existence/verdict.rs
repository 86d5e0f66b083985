//! Turns the end of a climb into diagnostics, and into the directions that have no variance.

use loglik_families::{Limit, Predictor};
use loglik_linalg::Matrix;
use loglik_optim::{Constraint, Solution, Status, restricted_covariance};

use super::Separation;

use crate::{Code, Divergence, Estimand, Fit, Likelihood, Problem, Summit, listed};

/// A solver's drift and flat directions are good to about this share of their size.
const APPROXIMATE: f64 = 1e-4;
/// A scale that ends this far below its start, in logarithms, is on its way to zero.
const COLLAPSE: f64 = 15.0;
/// With less information than this on its logarithm, a constant cannot be told from its limit.
const FADED: f64 = 1e-9;

/// Judges one [`Solution`] and writes what it finds into a [`Fit`], which must already list its
/// coefficients and parameters.
pub struct Verdict<'a> {
    solution: &'a Solution,
    constraints: &'a [Constraint],
    /// Directions along which the estimate is not determined.
    held: Vec<Vec<f64>>,
    /// What is left of the solver's drift once the known limits are taken out.
    drift: Vec<f64>,
    explained: bool,
    /// Whether the model could take a penalty, which is then a way out of separation.
    independent: bool,
}

impl<'a> Verdict<'a> {
    /// Begins to judge a climb that was made under `constraints`.
    pub fn new(solution: &'a Solution, constraints: &'a [Constraint]) -> Self {
        Self {
            solution,
            constraints,
            held: Vec::new(),
            drift: solution.drift.clone(),
            explained: false,
            independent: false,
        }
    }

    /// Judges the likelihood of independent rows, whose climb began at `start`.
    pub(crate) fn of_rows(
        likelihood: &Likelihood<'_>,
        summit: &'a Summit,
        start: &[f64],
        fit: &mut Fit,
    ) -> Self {
        let mut verdict =
            Self { independent: true, ..Self::new(&summit.solution, &summit.constraints) };
        if let Some(separation) = likelihood.separation(summit) {
            verdict.separate(separation, fit);
        }
        if !summit.solution.converged() || likelihood.has_leapt_to_boundary(&summit.solution, start)
        {
            verdict.limit_constants(likelihood, start, fit);
        }
        verdict.conclude(fit);
        verdict
    }

    /// Records a separation that linear programming has proved.
    pub fn separate(&mut self, mut separation: Separation, fit: &mut Fit) {
        let terms = mark(fit, |estimand| separation.fate(estimand));
        self.report_separation(fit, terms);
        self.held.extend_from_slice(separation.directions());
        for direction in separation.directions() {
            self.drift
                .iter_mut()
                .zip(direction)
                .filter(|(_, along)| **along != 0.0)
                .for_each(|(drift, _)| *drift = 0.0);
        }
        self.explained = true;
    }

    /// Recognises a family's own parameter running to a limit that has a meaning.
    pub fn limit_constants(&mut self, likelihood: &Likelihood<'_>, start: &[f64], fit: &mut Fit) {
        for (k, predictor) in likelihood.family.predictors().iter().enumerate() {
            let coordinates = likelihood.predictors.coordinates(k);
            let theta = &self.solution.theta;
            let moved = |j: usize| (theta[j] - start[j]).abs() > COLLAPSE;
            let drifts = |j: usize| self.drift.get(j).is_some_and(|drift| *drift != 0.0);
            let Some(j) = coordinates.clone().find(|&j| drifts(j) || moved(j)) else { continue };
            let rising = if drifts(j) { self.drift[j] > 0.0 } else { theta[j] > start[j] };
            let constant = likelihood.predictors.design(k).is_constant();
            let name = predictor.name;
            let rises_forever = !self.solution.status.is_at_rest();

            let collapses = limit(predictor, rising) == Limit::Unbounded
                || !constant && predictor.lower == Limit::Unbounded;
            // A family that stops a parameter short of its extreme makes the likelihood flat beyond.
            if collapses && (rises_forever || constant && self.solution.status == Status::Singular)
            {
                let message = format!(
                    "The likelihood grows without limit as {name} goes to its extreme, since some rows are fitted \
                     exactly. Simplify the model, or check the response for constant values."
                );
                fit.diagnose(Code::Unbounded, message, vec![name.to_owned()]);
                self.explained = true;
            } else if likelihood.has_boundary(k, rising) {
                let mut direction = vec![0.0; theta.len()];
                direction[j] = if rising { 1.0 } else { -1.0 };
                let terms = mark(fit, |estimand| heading(estimand, &direction));
                let edge = predictor.transform.natural(direction[j] * f64::MAX);
                let edge = if edge.is_finite() { edge.to_string() } else { "infinity".to_owned() };
                let message = format!(
                    "The likelihood is highest as {name} goes to {edge}, so the data give no evidence for it. The \
                     other estimates are those of the simpler model at that limit."
                );
                fit.diagnose(Code::Boundary, message, terms);
                self.held.push(direction);
                self.drift.iter_mut().skip(j).take(1).for_each(|drift| *drift = 0.0);
                self.explained |= !rises_forever;
            }
        }
    }

    /// Records whatever the solver's status says that nothing else has explained.
    pub fn conclude(&mut self, fit: &mut Fit) {
        let Solution { status, iterations, trace, flat, .. } = self.solution;
        fit.iterations += iterations;
        fit.trace.extend_from_slice(trace);
        match status {
            Status::Diverging
                if !self.explained || self.drift.iter().any(|drift| *drift != 0.0) =>
            {
                let terms = mark(fit, |estimand| heading(estimand, &self.drift));
                self.report_separation(fit, terms);
                self.held.push(self.drift.clone());
            }
            _ if self.explained => {}
            Status::Converged | Status::Diverging => {}
            Status::Singular => {
                let moves = |estimand: &Estimand| {
                    flat.iter().any(|direction| heading(estimand, direction).is_some())
                };
                let terms = mark(fit, |estimand| moves(estimand).then_some(Divergence::Either));
                let message = format!(
                    "The data do not determine {}: the likelihood stays the same along a ridge. Remove or fix a \
                     parameter.",
                    listed(&terms)
                );
                fit.diagnose(Code::NotIdentified, message, terms);
                self.held.extend_from_slice(flat);
            }
            Status::Unbounded => {
                let message = "The likelihood grows without limit, so it has no maximum. Check for a missing \
                               term, or a scale that can shrink to zero.";
                fit.diagnose(Code::Unbounded, message, Vec::new());
            }
            Status::Stalled | Status::IterationLimit => {
                let message = format!(
                    "The solver stopped after {iterations} steps without reaching a maximum, so these are not \
                     estimates. Try other values in --start, --solver bfgs, or a simpler model."
                );
                fit.diagnose(Code::NotConverged, message, Vec::new());
            }
        }
    }

    fn report_separation(&self, fit: &mut Fit, terms: Vec<String>) {
        let named = fit.coefficients.iter().filter(|own| own.diverges.is_some());
        let parts: Vec<&str> = named.map(|own| own.part.as_str()).collect();
        let has_flag = |part: &&str| ["scale", "zero", "hurdle"].contains(part);
        let way_out = match parts.first() {
            None => "Simplify the model".into(),
            Some(part) if parts.iter().all(has_flag) => {
                format!("Simplify the formula of --{part}, or leave it out")
            }
            Some(_) if self.independent => {
                "Merge or drop the levels or columns concerned, or use --penalty firth \
                 (binomial and Poisson) or --penalty ridge"
                    .into()
            }
            Some(_) => "Merge or drop the levels or columns concerned".into(),
        };
        let message = format!(
            "No finite estimate exists for {}: some rows are fitted ever better as they go to infinity. Any other \
             terms are shown at their limits. {way_out}.",
            listed(&terms)
        );
        fit.diagnose(Code::Separation, message, terms);
    }

    /// The inverse of `information` in the directions that are determined and that the constraints
    /// leave free. None where the fit has not come to rest, so that no error would be valid.
    pub fn inverse(&self, information: &Matrix, fit: &Fit) -> Option<Matrix> {
        if fit.has(Code::Unbounded) || fit.has(Code::NotConverged) {
            return None;
        }
        let active = self.solution.active.iter().map(|&index| self.constraints[index].clone());
        let held = self.held.iter().map(|direction| Constraint::equality(direction.clone(), 0.0));
        let fixed: Vec<Constraint> = active.chain(held).collect();
        restricted_covariance(information, &fixed, &(0..fixed.len()).collect::<Vec<_>>())
    }

    /// The number of parameters that the constraints leave free.
    pub fn free(&self) -> usize {
        self.solution.theta.len().saturating_sub(self.solution.active.len())
    }
}

impl Likelihood<'_> {
    /// Whether some constant has gone far from `start`, the way in which the likelihood has no bound.
    pub fn has_collapsed(&self, start: &[f64], theta: &[f64]) -> bool {
        self.family.predictors().iter().enumerate().any(|(k, predictor)| {
            let mut moves = self.predictors.coordinates(k).map(|j| theta[j] - start[j]);
            self.predictors.design(k).is_constant()
                && moves.any(|moved| {
                    moved.abs() > COLLAPSE && limit(predictor, moved > 0.0) == Limit::Unbounded
                })
        })
    }

    /// Whether one long step took a constant so near a boundary that the solver saw no drift.
    fn has_leapt_to_boundary(&self, solution: &Solution, start: &[f64]) -> bool {
        (0..self.predictors.count()).any(|k| {
            self.predictors.coordinates(k).any(|j| {
                let moved = solution.theta[j] - start[j];
                moved.abs() > COLLAPSE
                    && self.has_boundary(k, moved > 0.0)
                    && solution.information[(j, j)].abs() < FADED
            })
        })
    }

    /// Whether predictor `k` is a constant whose limit, as it is `rising` or not, is a proper model.
    pub fn has_boundary(&self, k: usize, rising: bool) -> bool {
        let predictor = &self.family.predictors()[k];
        limit(predictor, rising) == Limit::Boundary && self.predictors.design(k).is_constant()
    }
}

impl Problem {
    /// Whether a climb reached a maximum, or a limit at which only a boundary parameter still moves.
    pub fn has_come_to_rest(&self, solution: &Solution) -> bool {
        let only_boundaries = |direction: &[f64], rising: &dyn Fn(usize) -> bool| {
            (0..self.predictors.count()).all(|k| {
                let mut moving = self.predictors.coordinates(k).filter(|&j| direction[j] != 0.0);
                moving.all(|j| self.likelihood().has_boundary(k, rising(j)))
            })
        };
        let Solution { theta, drift, flat, .. } = solution;
        match solution.status {
            Status::Diverging => only_boundaries(drift, &|j| drift[j] > 0.0),
            // One long step can reach a limit, where the likelihood is flat.
            Status::Singular => flat.iter().all(|flat| only_boundaries(flat, &|j| theta[j] > 0.0)),
            _ => solution.converged(),
        }
    }
}

fn limit(predictor: &Predictor, rising: bool) -> Limit {
    if rising { predictor.upper } else { predictor.lower }
}

fn heading(estimand: &Estimand, direction: &[f64]) -> Option<Divergence> {
    let rate = estimand.rate_along(direction, APPROXIMATE)?;
    Some(if rate > 0.0 { Divergence::Up } else { Divergence::Down })
}

/// Gives each coefficient and parameter its fate, and names those that have one.
fn mark(fit: &mut Fit, mut fate: impl FnMut(&Estimand) -> Option<Divergence>) -> Vec<String> {
    let mut terms = Vec::new();
    for coefficient in &mut fit.coefficients {
        if let Some(fate) = fate(&coefficient.estimand) {
            coefficient.diverges = Some(fate);
            terms.push(coefficient.name());
        }
    }
    for parameter in &mut fit.parameters {
        if let Some(fate) = fate(&parameter.estimand) {
            (parameter.diverges, parameter.on_bound) = (Some(fate), true);
            terms.push(parameter.label());
        }
    }
    terms
}
