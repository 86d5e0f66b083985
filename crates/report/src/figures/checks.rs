//! Figures that set the model against the data.

use loglik_distributions::{Normal, Univariate};
use loglik_inference::{Calibration, Distribution, ResidualKind, Residuals};
use loglik_likelihood::Model;

use super::figure;
use crate::escape::capitalised;
use crate::plot::SAMPLE;
use crate::{Figure, Plot};

const TOPIC: &str = "Checks";
/// The most runs of rows over which residuals are averaged.
const MOST_RUNS: usize = 30;

/// Residuals against fitted values, against normal quantiles, and against leverage. The first is
/// left out for a categorical response, whose fitted value depends on the row's own class.
pub fn residuals(residuals: &Residuals, model: &dyn Model) -> Vec<Figure> {
    // A log-likelihood that is written out has no response to take a residual of.
    if !residuals.residual.iter().any(|residual| residual.is_finite()) {
        return Vec::new();
    }
    let categorical = model.regression().is_some_and(|own| own.family.kind.is_categorical());
    let shrunk = model.random_effects().is_some();
    let name = format!("{} residual", capitalised(residuals.kind.name()));
    let against = |values: &[f64]| -> Vec<(f64, f64)> {
        let pairs = values.iter().copied().zip(residuals.residual.iter().copied());
        pairs.filter(|(x, y)| x.is_finite() && y.is_finite()).collect()
    };
    let trend = (!categorical).then(|| against_fitted(against(&residuals.fitted), &name, shrunk));
    let influence = residuals.leverage.as_deref().map(|leverage| {
        let plot = Plot::new("Residuals against leverage", "Leverage", &name).horizontal(0.0);
        let caption = "Rows far to the right and far from zero move the estimates most.";
        figure(TOPIC, plot.points("", against(leverage)), caption)
    });
    [trend, Some(against_normal(residuals, &name)), influence].into_iter().flatten().collect()
}

fn against_fitted(mut pairs: Vec<(f64, f64)>, name: &str, shrunk: bool) -> Figure {
    let mut caption = "A sound model leaves no trend, and an even spread.".to_owned();
    if shrunk {
        caption += " Random effects are shrunk, though, which tilts the mean a little upwards.";
    }
    if pairs.len() > SAMPLE {
        caption += " The dots are a sample of the rows, with some from every outlying region.";
    }
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let trend = running_means(&pairs);
    let plot = Plot::new("Residuals against fitted values", "Fitted value", name).horizontal(0.0);
    figure(TOPIC, plot.points("Rows", pairs).path("Local mean", trend), caption)
}

fn against_normal(residuals: &Residuals, name: &str) -> Figure {
    let plot = Plot::new("Normal Q-Q plot", "Normal quantile", name);
    let (plot, caption) = match residuals.kind {
        ResidualKind::Quantile => {
            (plot.diagonal(), "Under the right distribution the dots follow the line.")
        }
        _ => (plot, "The method assumes no distribution, so a bend is no fault."),
    };
    figure(TOPIC, plot.points("", normal_scores(residuals.residual.clone())), caption)
}

/// The means of runs of sorted pairs. A run never parts equal fitted values, whose order is the
/// data's and may follow the response.
fn running_means(mut sorted: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let (length, mut means) =
        (sorted.len().div_ceil(MOST_RUNS).max(2 * sorted.len().isqrt()).max(1), Vec::new());
    while let Some(last) = sorted.get(length - 1) {
        let end = sorted.partition_point(|pair| pair.0 <= last.0);
        let (run, rest) =
            sorted.split_at(if sorted.len() - end < length { sorted.len() } else { end });
        let (x, y) = run.iter().fold((0.0, 0.0), |sum, pair| (sum.0 + pair.0, sum.1 + pair.1));
        means.push((x / run.len() as f64, y / run.len() as f64));
        sorted = rest;
    }
    means
}

/// Each finite value, in rising order, after the normal quantile of its rank.
pub(super) fn normal_scores(mut values: Vec<f64>) -> Vec<(f64, f64)> {
    values.retain(|value| value.is_finite());
    values.sort_by(f64::total_cmp);
    let count = values.len() as f64;
    let score = |(rank, value): (usize, f64)| {
        (Normal::standard().quantile((rank as f64 + 0.5) / count), value)
    };
    values.into_iter().enumerate().map(score).collect()
}

/// The observed shares against the fitted probabilities.
pub fn calibration(classes: &[Calibration]) -> Vec<Figure> {
    let mut plot = Plot::new("Calibration", "Fitted probability", "Observed share").diagonal();
    if let [only] = classes {
        let bars = only
            .groups
            .iter()
            .map(|group| [(group.fitted, group.limits.0), (group.fitted, group.limits.1)]);
        plot = plot.segments("", bars);
    }
    for class in classes {
        plot = plot
            .path(&class.class, class.groups.iter().map(|group| (group.fitted, group.observed)));
    }
    let caption = "Each dot is a group of rows of like probability; in a sound model they follow the dashed line.";
    Vec::from_iter((!classes.is_empty()).then(|| figure(TOPIC, plot, caption)))
}

/// The fitted density over the response's histogram.
pub fn distribution(distribution: &Distribution) -> Figure {
    let bars = distribution.observed.iter().map(|bin| (bin.low, bin.high, bin.density));
    let fitted = distribution.fitted.iter().map(|bin| (bin.low.midpoint(bin.high), bin.density));
    let plot =
        Plot::new("Fitted distribution", &distribution.response, "Density").bars("Observed", bars);
    let plot =
        if distribution.smooth { plot.line("Fitted", fitted) } else { plot.path("Fitted", fitted) };
    figure(
        TOPIC,
        plot,
        "The fitted distributions of the rows, mixed, over the histogram of the response.",
    )
}
