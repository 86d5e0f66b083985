//! What each of the independent rows adds to the likelihood, and how much it moves the estimate.
//! Source: Pregibon (1981), Annals of Statistics 9(4).

use loglik_likelihood::{Change, Likelihood, Method};

use loglik_optim::{Options, maximise};

use super::{Residuals, each_row};
use crate::refitting::dispersion;
use crate::replay::Replay;

fn has_independent_rows(replay: &Replay) -> bool {
    replay.effects().is_none() && replay.inference.model.residual_correlation().is_none()
}

/// Each row's log-likelihood, where the model's is their sum.
pub(super) fn row_likelihoods(
    replay: &Replay,
    likelihood: &Likelihood<'_>,
    usable: &[bool],
    fitted_rows: bool,
) -> Option<Vec<f64>> {
    if !has_independent_rows(replay) || !replay.family.properties().likelihood {
        return None;
    }
    let mut theta = replay.theta[..replay.dimension()].to_vec();
    // Least squares reports the likelihood at its own best dispersion, not at Pearson's.
    if fitted_rows && replay.inference.fit.method == Method::LeastSquares {
        let hold = |k| if k == 0 { Change::Hold } else { Change::Keep };
        let held = likelihood.predictors.changed(replay.coordinates.len(), &theta, hold);
        let scale = replay.coordinates[0].end;
        let at_mean = likelihood.with(likelihood.family, &held);
        let best = maximise(&at_mean, &theta[scale..], &Options::default()).ok()?;
        theta[scale..].copy_from_slice(&best.theta);
    }
    Some(each_row(likelihood, &theta, usable, &|block| {
        likelihood.family.evaluate(block.response, block.eta, 0, block.derivatives);
        block.derivatives.value().to_vec()
    }))
}

/// Whether the estimate is a weighted least-squares projection, as a generalised linear model's is.
pub(super) fn has_leverage(replay: &Replay) -> bool {
    let (fit, family) = (replay.inference.fit, &replay.family);
    let free = fit.smooths.is_empty()
        && fit.statistics.lambda.is_none()
        && !fit.coefficients.iter().any(|coefficient| coefficient.on_bound);
    let uncensored = family.properties().censoring == loglik_families::Censoring::None;
    let one_mean = family.predictors().len() == 1 || family.quasi().is_some();
    has_independent_rows(replay) && free && uncensored && one_mean && replay.classes().is_empty()
}

/// Adds the leverages and Cook's distances, given Pearson's residuals.
pub(super) fn measure(
    replay: &Replay,
    likelihood: &Likelihood<'_>,
    usable: &[bool],
    pearson: &[f64],
    out: &mut Residuals,
) {
    // The variance function gives the same weights by a formula, where the family may need an integral.
    let quasi = replay.family.quasi().filter(|_| replay.regression.scale.is_none());
    let alone = likelihood.predictors.changed(1, &[], |_| Change::Keep);
    let likelihood =
        &quasi.as_ref().map_or(*likelihood, |quasi| likelihood.with(quasi.as_ref(), &alone));
    let Some(leverages) = likelihood.leverages(replay.theta) else { return };
    let (leverage, width) =
        (each_row(likelihood, replay.theta, usable, &leverages), replay.coordinates[0].len());
    let scale = dispersion(replay.inference.fit, replay.regression, replay.family.as_ref());
    let distance = |(&leverage, residual): (&f64, &f64)| match leverage < 1.0 - 1e-10 {
        true => (residual / (1.0 - leverage)).powi(2) * leverage / (scale * width as f64),
        false => f64::NAN,
    };
    out.cooks_distance = Some(leverage.iter().zip(pearson).map(distance).collect());
    out.leverage = Some(leverage);
}
