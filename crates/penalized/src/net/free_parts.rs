//! A zero part or a family's own parameter, which no penalty keeps from running to a limit.

use loglik_likelihood::{Change, Fit, Verdict};
use loglik_optim::{Objective, Options, Order, Solution, Status, maximise};

use super::Model;

/// Diagnoses those of a finished `fit`. Fitting them again, with the formula's predictors held, shows
/// which way they run.
pub(super) fn judge(model: &Model<'_>, fit: &mut Fit) {
    let (whole, count) = (model.problem.likelihood(), model.predictors.count());
    if count == model.penalised {
        return;
    }
    let change = |k| if k < model.penalised { Change::Hold } else { Change::Keep };
    let free = model.predictors.changed(count, &fit.theta, change);
    let likelihood = whole.with(whole.family, &free);
    let (held, own) = fit.theta.split_at(fit.theta.len() - free.dimension());
    let start = [held, &whole.start()[held.len()..]].concat();
    let Ok(end) = maximise(&likelihood, &start[held.len()..], &Options::default()) else { return };

    let is_as_high = end.value > likelihood.evaluate(own, Order::Value).value - 1e-6;
    // However large it is, a parameter that has a curvature is not at a limit.
    if is_as_high && end.converged() && end.information.diagonal().iter().all(|own| *own > 1e-9) {
        return;
    }
    let (own, status, drift) = match end.status {
        Status::Diverging if is_as_high => (&end.theta[..], end.status, &end.drift[..]),
        _ => (own, Status::Converged, &[][..]),
    };
    let (theta, drift) = ([held, own].concat(), [&vec![0.0; held.len()], drift].concat());
    let solution = Solution { theta, status, drift, iterations: 0, ..end };
    let mut verdict = Verdict::new(&solution, &[]);
    verdict.limit_constants(&whole, &start, fit);
    verdict.conclude(fit);
}
