//! The minimum at one weight of a path, from a start that the earlier ones suggest.

use loglik_likelihood::{Likelihood, Result, Ridged, RowBlock};
use loglik_optim::{
    Objective, Options, Order, Solution, Solver, Step, maximise, maximise_penalised,
};

use super::boundaries::Boundaries;
use super::step::NetStep;
use super::subset::{Point, Subset};

/// A point that took no more steps lies on the curve through the earlier ones.
const FEW_STEPS: usize = 3;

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
    let height = |step: &NetStep<'_>, theta: &[f64]| {
        objective.evaluate(theta, Order::Value).value - step.penalty(theta)
    };
    // Where the likelihood is not concave the path may jump, and a curve through a jump overshoots.
    let is_smooth = likelihood.family.is_concave()
        || earlier.iter().rev().take(3).all(|point| point.iterations <= FEW_STEPS);
    let boundaries = step.boundaries.clone();
    let ahead = extrapolated(subset, &boundaries, earlier, lambda)
        .filter(|ahead| is_smooth || height(step, ahead) >= height(step, &last));
    let climb = |step: &mut NetStep<'_>, start: &[f64]| match options.solver {
        Solver::Bfgs if weight * alpha == 0.0 => maximise(&objective, start, options),
        _ => maximise_penalised(&objective, step, start, options),
    };
    // A point on the way may be rough, and cannot afford the whole climb to a boundary.
    let is_on_the_way = options.tolerance > 0.0;
    let start = match is_on_the_way {
        true => boundaries.recalled_or_held(ahead.as_ref().unwrap_or(&last)),
        false => boundaries.recalled(&last),
    };
    let mut solution = match climb(step, &start) {
        Ok(solution) if solution.converged() => solution,
        _ => climb(step.afresh(), &boundaries.recalled(&last))?,
    };
    let inside = boundaries.recalled(&solution.theta);
    if boundaries.held(&start).count() > 0 && height(step, &inside) > solution.value {
        solution = climb(step.afresh(), &inside)?;
    }
    if boundaries.outside(&solution.theta).ne(boundaries.held(&solution.theta)) {
        let edge = boundaries.settled(&solution.theta);
        if is_on_the_way && height(step, &edge) > solution.value {
            solution = climb(step.afresh(), &edge)?;
        }
    }
    let mut point = subset.point(lambda, &solution);
    let first =
        earlier.first().map(|first| boundaries.recalled(&subset.narrow(first))).unwrap_or_default();
    point.converged &= !reaches_edge(&likelihood, &solution.theta)
        && !likelihood.has_collapsed(&first, &solution.theta);
    point.loglik += step.penalty(&solution.theta) + objective.penalty(&solution.theta);
    Ok((point, solution))
}

/// Continues the last solutions to `lambda`, along a parabola where a coordinate has been in use
/// for three of them, and never across zero or to and from a boundary.
fn extrapolated(
    subset: &Subset,
    boundaries: &Boundaries,
    earlier: &[Point],
    lambda: f64,
) -> Option<Vec<f64>> {
    let [oldest, older, last] = earlier.last_chunk()?;
    let [a, b, c] = [oldest, older, last].map(|point| (point.lambda / lambda).ln());
    let [at_a, at_b, at_c] = [oldest, older, last].map(|point| subset.narrow(point));
    let ahead = |j: usize| {
        let (before, slope) = ((at_b[j] - at_a[j]) / (b - a), (at_c[j] - at_b[j]) / (c - b));
        let bend = if at_a[j] == 0.0 { 0.0 } else { (slope - before) / (c - a) };
        let value = at_c[j] - c * slope + b * c * bend;
        if subset.factors[j] > 0.0 && value * at_c[j] <= 0.0 { 0.0 } else { value }
    };
    let mut next = Vec::from_iter((0..at_c.len()).map(ahead));
    for j in [&at_a, &at_b, &at_c].into_iter().flat_map(|theta| boundaries.outside(theta)) {
        next[j] = at_c[j];
    }
    (a > b && b > c && c.is_finite()).then_some(next)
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
