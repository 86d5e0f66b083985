//! Figures of the estimates: coefficients, the path of a penalty, and profiles.

use std::collections::BTreeMap;

use loglik_inference::Profile;
use loglik_likelihood::{Coefficient, Fit};

use super::{MOST_NAMED, figure, forest};
use crate::number::percent;
use crate::{Axis, Figure, Plot};

const TOPIC: &str = "Estimates";
/// The most coefficients on a path that are named, and the most that are drawn.
const MOST_COLOURED: usize = 7;
const MOST_TRACED: usize = 60;

fn is_intercept(coefficient: &Coefficient) -> bool {
    coefficient.term == "(Intercept)" || coefficient.part == "threshold"
}

/// The coefficients with their intervals. Intercepts would dwarf the rest, and are left out if
/// there is anything else.
pub fn coefficients(fit: &Fit) -> Vec<Figure> {
    let exists =
        |coefficient: &&Coefficient| coefficient.summary.estimate.is_some_and(|value| value != 0.0);
    let mut shown: Vec<&Coefficient> = fit.coefficients.iter().filter(exists).collect();
    if !fit.smooths.is_empty() || !shown.iter().all(|coefficient| is_intercept(coefficient)) {
        shown.retain(|coefficient| !is_intercept(coefficient));
    }
    let mut caption = match shown.iter().any(|coefficient| coefficient.summary.conf_low.is_some()) {
        true => format!(
            "Estimates with {} intervals, each in the units of its own column.",
            percent(fit.level)
        ),
        false => "Estimates, each in the units of its own column.".into(),
    };
    if shown.len() > MOST_NAMED {
        caption +=
            &format!(" These are the {MOST_NAMED} of {} that are furthest from zero.", shown.len());
        let size = |one: &Coefficient| {
            one.summary.statistic.or(one.summary.estimate).map_or(0.0, f64::abs)
        };
        shown.sort_by(|a, b| size(b).total_cmp(&size(a)));
        shown.truncate(MOST_NAMED);
    }
    let row = |one: &&Coefficient| {
        [one.summary.estimate, one.summary.conf_low, one.summary.conf_high]
            .map(|value| value.unwrap_or(f64::NAN))
    };
    let plot = Plot::new(
        "Coefficients",
        "Estimate",
        Axis::categories("", shown.iter().map(|one| one.name())),
    );
    let plot = forest(plot, &shown.iter().map(row).collect::<Vec<_>>());
    Vec::from_iter((!shown.is_empty()).then(|| figure(TOPIC, plot, caption)))
}

/// The coefficients along a penalty's path, and its cross-validation.
pub fn path(fit: &Fit) -> Vec<Figure> {
    if fit.path.len() < 2 {
        return Vec::new();
    }
    let chosen = fit.statistics.lambda.unwrap_or(f64::NAN);
    let mut traces: BTreeMap<usize, (usize, Vec<(f64, f64)>)> = BTreeMap::new();
    for (step, point) in fit.path.iter().enumerate() {
        for &(place, value) in &point.coefficients {
            let zeros = || (step, fit.path.iter().map(|point| (point.lambda, 0.0)).collect());
            traces.entry(place).or_insert_with(zeros).1[step].1 = value;
        }
    }
    let named =
        |(place, (entry, trace))| Some((entry, fit.coefficients.get::<usize>(place)?, trace));
    let mut traces: Vec<_> =
        traces.into_iter().filter_map(named).filter(|trace| !is_intercept(trace.1)).collect();
    traces.sort_by_key(|trace| trace.0);
    let mut caption =
        "The dashed line is the reported lambda. The first coefficients to enter are named"
            .to_owned();
    caption += &if traces.len() > MOST_TRACED {
        format!(", and {MOST_TRACED} of {} are drawn.", traces.len())
    } else {
        ".".into()
    };

    let mut plot =
        Plot::new("Path of the coefficients", Axis::log("Lambda"), "Estimate").vertical(chosen);
    for (_, _, trace) in traces.iter().take(MOST_TRACED).skip(MOST_COLOURED) {
        plot = plot.line("", trace.iter().copied());
    }
    for (_, coefficient, trace) in traces.iter().take(MOST_COLOURED) {
        plot = plot.line(&coefficient.name(), trace.iter().copied());
    }
    [figure(TOPIC, plot, caption)].into_iter().chain(cross_validation(fit, chosen)).collect()
}

fn cross_validation(fit: &Fit, chosen: f64) -> Option<Figure> {
    let points = fit
        .path
        .iter()
        .filter_map(|point| Some((point.lambda, point.cv_deviance?, point.cv_std_error)));
    let points: Vec<_> =
        points.map(|(lambda, mean, error)| (lambda, mean, error.unwrap_or(f64::NAN))).collect();
    let plot = Plot::new("Cross-validation", Axis::log("Lambda"), "Held-out deviance of a row")
        .band("", points.iter().map(|&(lambda, mean, error)| (lambda, mean - error, mean + error)))
        .line("", points.iter().map(|&(lambda, mean, _)| (lambda, mean)))
        .vertical(chosen);
    (!points.is_empty())
        .then(|| figure(TOPIC, plot, "The band is one standard error on each side."))
}

/// Each profile, with the height at which the interval of this `level` ends.
pub fn profiles(profiles: &[Profile], level: f64) -> Vec<Figure> {
    let caption = format!(
        "The {} interval is where the curve lies below the dashed line. A Wald interval takes the curve for a parabola.",
        percent(level)
    );
    let one = |(place, profile): (usize, &Profile)| {
        let plot = Plot::new(
            format!("Profile of {}", profile.name),
            &profile.name,
            "Twice the fall from the maximum",
        )
        .horizontal(profile.threshold)
        .line("", profile.points.iter().copied());
        figure("Profile likelihoods", plot, if place == 0 { &caption } else { "" })
    };
    profiles.iter().filter(|profile| profile.points.len() > 2).enumerate().map(one).collect()
}
