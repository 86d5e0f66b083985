//! The minimum at one weight of a path, from a start that the earlier ones suggest.

use loglik_families::Limit;
use loglik_likelihood::{Likelihood, Result, Ridged, RowBlock};
use loglik_optim::{
    Objective, Options, Order, Solution, Solver, Step, maximise, maximise_penalised,
};

use super::step::NetStep;
use super::subset::{Point, Subset};

/// A logarithm at which a likelihood still has a slope.
const FAR_FROM_BOUNDARY: f64 = 7.0;

/// The minimum at `lambda` on `subset`, after the `earlier` points.
pub(super) fn minimum(
    subset: &Subset,
    step: &mut NetStep<'_>,
    lambda: f64,
    earlier: &[Point],
    options: &Options,
) -> Result<(Point, Solution)> {
    let (likelihood, weight, alpha) = (step.likelihood, subset.nobs * lambda, subset.alpha);
    let ridge: Vec<f64> =
        subset.factors.iter().map(|factor| weight * (1.0 - alpha) * factor * factor).collect();
    step.weigh(subset.factors.iter().map(|factor| weight * alpha * factor).collect(), &ridge);
    let objective = Ridged { objective: step.objective, ridge: &ridge, centre: None };
    let last = earlier.last().map(|last| subset.narrow(last)).unwrap_or_default();
    // Where the likelihood is not concave the path may jump, and a curve through a jump overshoots.
    let height = |step: &NetStep<'_>, theta: &[f64]| match likelihood.family.is_concave() {
        true => 0.0,
        false => objective.evaluate(theta, Order::Value).value - step.penalty(theta),
    };
    let floor = height(step, &last);
    let ahead = extrapolated(subset, earlier, lambda).filter(|ahead| height(step, ahead) >= floor);
    let climb = |step: &mut NetStep<'_>, start: &[f64]| {
        let start = recalled_from_boundaries(&likelihood, start);
        match options.solver {
            Solver::Bfgs if weight * alpha == 0.0 => maximise(&objective, &start, options),
            _ => maximise_penalised(&objective, step, &start, options),
        }
    };
    let solution = match climb(step, ahead.as_ref().unwrap_or(&last)) {
        Ok(solution) if solution.converged() => solution,
        _ => climb(step.afresh(), &last)?,
    };
    let mut point = subset.point(lambda, &solution);
    let first = earlier.first().map(|first| subset.narrow(first)).unwrap_or_default();
    point.converged &= !reaches_edge(&likelihood, &solution.theta)
        && !likelihood.has_collapsed(&first, &solution.theta);
    point.loglik += step.penalty(&solution.theta) + objective.penalty(&solution.theta);
    Ok((point, solution))
}

/// Continues the last solutions to `lambda`, along a parabola where a coordinate has been in use
/// for three of them, and never across zero.
fn extrapolated(subset: &Subset, earlier: &[Point], lambda: f64) -> Option<Vec<f64>> {
    let [oldest, older, last] = earlier.last_chunk()?;
    let [a, b, c] = [oldest, older, last].map(|point| (point.lambda / lambda).ln());
    let [at_a, at_b, at_c] = [oldest, older, last].map(|point| subset.narrow(point));
    let ahead = |j: usize| {
        let (before, slope) = ((at_b[j] - at_a[j]) / (b - a), (at_c[j] - at_b[j]) / (c - b));
        let bend = if at_a[j] == 0.0 { 0.0 } else { (slope - before) / (c - a) };
        let value = at_c[j] - c * slope + b * c * bend;
        if subset.factors[j] > 0.0 && value * at_c[j] <= 0.0 { 0.0 } else { value }
    };
    (a > b && b > c && c.is_finite()).then(|| (0..at_c.len()).map(ahead).collect())
}

/// A parameter at a boundary, such as infinite degrees of freedom, has no slope left to bring it back
/// when more columns call for that.
fn recalled_from_boundaries(likelihood: &Likelihood<'_>, theta: &[f64]) -> Vec<f64> {
    let mut start = theta.to_vec();
    for (k, predictor) in likelihood.family.predictors().iter().enumerate() {
        if likelihood.predictors.design(k).is_constant() {
            let reach = |limit| if limit == Limit::Boundary { FAR_FROM_BOUNDARY } else { f64::MAX };
            let value = &mut start[likelihood.predictors.coordinates(k).start];
            *value = value.clamp(-reach(predictor.lower), reach(predictor.upper));
        }
    }
    start
}

/// Whether some row's mean is at the edge of its range. The steps cannot follow an edge, so a climb
/// that ends there has proved nothing.
fn reaches_edge(likelihood: &Likelihood<'_>, theta: &[f64]) -> bool {
    let (low, high) = likelihood.family.domain();
    let own = &theta[likelihood.predictors.coordinates(0)];
    let margin = 1e-6 * own.iter().fold(0.0, |size: f64, value| size.max(value.abs()));
    let visit = |found: &mut bool, block: RowBlock<'_>| {
        let counts = |row: usize| block.frequency.is_none_or(|times| times[row] > 0.0);
        let mut rows = block.eta[0].iter().enumerate();
        *found |= rows.any(|(row, eta)| counts(row) && (eta - low).min(high - eta) <= margin);
    };
    (low.is_finite() || high.is_finite())
        && likelihood.fold(theta, false, || false, visit, |left, right| left | right)
}
