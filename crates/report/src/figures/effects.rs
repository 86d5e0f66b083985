//! Figures of what moves the response: each predictor, and the groups.

use loglik_inference::EffectCurves;
use loglik_likelihood::{Fit, RandomEffect, wald};

use super::checks::normal_scores;
use super::{MOST_NAMED, figure, forest};
use crate::number::{grouped, percent};
use crate::{Axis, Figure, Plot};

/// The share of a level's width over which the estimates of several curves are set apart.
const DODGE: f64 = 0.5;

/// Each predictor's effect with its band.
pub fn effects(effects: &[EffectCurves], fit: &Fit) -> Vec<Figure> {
    let held = effects.iter().all(|effect| effect.observed.is_empty());
    let mixed = fit.parameters.iter().any(|parameter| parameter.group.is_some());
    let intervals = format!("Bands and bars are pointwise {} intervals.", percent(fit.level));
    let guide = [
        (held, "Any other numbers are at their medians, and factors at their commonest levels."),
        (mixed, "Random effects are zero."),
        (fit.covariance.is_some(), &intervals),
    ];
    let one = |(place, effect): (usize, &EffectCurves)| {
        let abridged = (effect.abridged, "Only the first levels are shown.");
        let sentences = guide.iter().filter(|_| place == 0).chain([&abridged]);
        let caption: Vec<&str> = sentences.filter(|pair| pair.0).map(|pair| pair.1).collect();
        figure("Effects", effect_plot(effect), caption.join(" "))
    };
    effects.iter().enumerate().map(one).collect()
}

fn effect_plot(effect: &EffectCurves) -> Plot {
    let axis = Axis::categories(&effect.predictor, &effect.labels);
    let mut plot = Plot::new(format!("Effect of {}", effect.predictor), axis, &effect.outcome);
    plot = plot.points("", effect.observed.iter().copied());
    for (place, curve) in effect.curves.iter().enumerate() {
        let points =
            |shift: f64| effect.values.iter().map(move |value| value + shift).zip(&curve.points);
        plot = if effect.labels.is_empty() {
            plot.band(&curve.label, points(0.0).map(|(x, &[_, low, high])| (x, low, high)))
                .line(&curve.label, points(0.0).map(|(x, &[estimate, ..])| (x, estimate)))
        } else {
            let shift = DODGE * ((place as f64 + 0.5) / effect.curves.len() as f64 - 0.5);
            plot.segments(
                &curve.label,
                points(shift).map(|(x, &[_, low, high])| [(x, low), (x, high)]),
            )
            .points(&curve.label, points(shift).map(|(x, &[estimate, ..])| (x, estimate)))
        };
    }
    plot
}

/// The predicted effects of each random term: by name if there are few groups, and else against
/// normal quantiles.
pub fn random_effects(effects: &[RandomEffect], level: f64) -> Vec<Figure> {
    let mut terms: Vec<Vec<&RandomEffect>> = Vec::new();
    for effect in effects {
        match terms
            .iter_mut()
            .find(|term| term[0].group == effect.group && term[0].term == effect.term)
        {
            Some(term) => term.push(effect),
            None => terms.push(vec![effect]),
        }
    }
    terms.into_iter().map(|term| random_term(term, level)).collect()
}

fn random_term(mut effects: Vec<&RandomEffect>, level: f64) -> Figure {
    const TOPIC: &str = "Random effects";
    effects.sort_by(|a, b| b.estimate.total_cmp(&a.estimate));
    let title = format!("{} by {}", effects[0].term, effects[0].group);
    if effects.len() > MOST_NAMED {
        let scores = normal_scores(effects.iter().map(|effect| effect.estimate).collect());
        let plot = Plot::new(title, "Normal quantile", "Predicted effect")
            .horizontal(0.0)
            .points("", scores);
        return figure(
            TOPIC,
            plot,
            format!(
                "The {} groups lie near a line if their effects are normal.",
                grouped(effects.len() as f64)
            ),
        );
    }
    let critical = wald::critical_value(level, None);
    let row = |effect: &&RandomEffect| {
        let margin = critical * effect.std_error.unwrap_or(f64::NAN);
        [effect.estimate, effect.estimate - margin, effect.estimate + margin]
    };
    let plot = Plot::new(
        title,
        "Predicted effect",
        Axis::categories("", effects.iter().map(|effect| &effect.level)),
    );
    let caption = effects[0]
        .std_error
        .map(|_| format!("Conditional modes, with {} intervals.", percent(level)));
    figure(
        TOPIC,
        forest(plot, &effects.iter().map(row).collect::<Vec<_>>()),
        caption.unwrap_or_default(),
    )
}
